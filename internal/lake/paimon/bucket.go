// A bucket's files divide into sections, whose ranges of keys do not overlap. A section of one file is read as any
// file is. In a larger one only conditions on the key may prune, since a version that fails another condition can
// still replace one that passes it.

package paimon

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// minMergeRows is the least that is worth a split of its own.
const minMergeRows = 32 * column.BatchRows

// bucket is a unit whose files are merged by key.
type bucket struct {
	view    *view
	id      bucketID
	files   []*file
	ordered once[[]sortedFile]
}

func (v *view) buckets(files []*file) []lake.Unit {
	var units []lake.Unit
	byID := map[bucketID]*bucket{}
	for _, f := range files {
		id := f.entry.bucketID()
		if byID[id] == nil {
			byID[id] = &bucket{view: v, id: id}
			units = append(units, byID[id])
		}
		byID[id].files = append(byID[id].files, f)
	}
	return units
}

// Name has the partition's bytes, because different values can share a folder.
func (b *bucket) Name() string {
	return fmt.Sprintf("%sbucket-%d#%x", b.files[0].partition.folder, b.id.bucket, b.id.partition)
}

func (b *bucket) Bytes() int64 { return bytesOf(b.files) }

func (b *bucket) Rows() (rows int64) {
	for _, f := range b.files {
		rows += f.Rows
	}
	return rows
}

// keyBounds describes a key or partition column in a file, and returns nil for any other.
func (f *file) keyBounds(id catalog.ColumnID) *scan.Bounds {
	if want := f.view.columns[id]; want != nil && slices.Contains(f.view.schema.PrimaryKeys, want.Name) {
		return f.bounds(want)
	}
	return f.partitionBounds(f.view.columns[id])
}

func (b *bucket) Bounds(id catalog.ColumnID) *scan.Bounds {
	var all *scan.Bounds
	for _, f := range b.files {
		one := f.keyBounds(id)
		if one == nil {
			return nil
		}
		all = cmp.Or(all, one)
		if one.Min.IsNull(0) || !all.Min.IsNull(0) && column.Compare(one.Min, 0, all.Min, 0) < 0 {
			all.Min = one.Min
		}
		if column.Compare(one.Max, 0, all.Max, 0) > 0 {
			all.Max = one.Max
		}
		all.HasNulls[0] = all.HasNulls[0] || one.HasNulls[0]
	}
	return all
}

func (b *bucket) sorted() ([]sortedFile, error) {
	return b.ordered.get(func() ([]sortedFile, error) { return sortFiles(b.files) })
}

// sortFiles orders files by their first keys.
func sortFiles(files []*file) (sorted []sortedFile, err error) {
	sorted = make([]sortedFile, len(files))
	for i, f := range files {
		if sorted[i], err = f.sorted(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(sorted, func(a, b sortedFile) int { return bytes.Compare(a.first, b.first) })
	return sorted, nil
}

func (b *bucket) Splits(ctx context.Context, need scan.Need, parts int) ([]scan.Split, error) {
	files, err := b.sorted()
	if err != nil {
		return nil, err
	}
	var splits []scan.Split
	for total := b.Rows(); len(files) > 0; {
		n, last, rows := 1, files[0].last, files[0].Rows
		for ; n < len(files) && bytes.Compare(files[n].first, last) <= 0; n++ {
			if rows += files[n].Rows; bytes.Compare(files[n].last, last) > 0 {
				last = files[n].last
			}
		}
		more, err := b.sectionSplits(ctx, files[:n], need, int(min(int64(parts)*rows/total, rows/minMergeRows)))
		if err != nil {
			return nil, err
		}
		splits, files = append(splits, more...), files[n:]
	}
	return splits, nil
}

func (b *bucket) sectionSplits(ctx context.Context, files []sortedFile, need scan.Need, parts int) ([]scan.Split, error) {
	if len(files) == 1 {
		unit := lake.UnitOf(runOf(files[0].file))
		if need.Prune != nil && len(need.Prune(1, unit.Bounds)) == 0 {
			return nil, nil
		}
		return unit.Splits(ctx, need, max(parts, 1))
	}
	if !slices.ContainsFunc(b.view.schema.key, func(f *field) bool { return slices.Contains(need.Filtered, f.column()) }) {
		need.Prune = nil
	}
	if need.Prune != nil {
		files = slices.DeleteFunc(slices.Clone(files), func(f sortedFile) bool { return len(need.Prune(1, f.keyBounds)) == 0 })
	}
	cuts, err := cutKeys(ctx, files, parts)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	splits := make([]scan.Split, len(cuts)-1)
	for i := range splits {
		splits[i] = func(ctx context.Context, visit func(scan.Granule) error) error {
			m := newMerger(ctx, b.view, files)
			m.need, m.low, m.high = need, cuts[i], cuts[i+1]
			return m.each(func(w *window) error {
				if len(w.live) == 0 {
					return nil
				}
				return visit(w)
			})
		}
	}
	return splits, nil
}

// cutKeys divides all keys into about parts ranges, by the pages of the largest file and the starts of the others. Its
// result starts and ends with nil.
func cutKeys(ctx context.Context, files []sortedFile, parts int) ([][]byte, error) {
	if parts <= 1 || len(files) == 0 {
		return [][]byte{nil, nil}, nil
	}
	largest := &source{ctx: ctx, sortedFile: slices.MaxFunc(files, func(a, b sortedFile) int { return cmp.Compare(a.Rows, b.Rows) })}
	var keys [][]byte
	for _, f := range files {
		if f.Level > 0 && f.Level == largest.Level {
			keys = append(keys, f.first)
		}
	}
	if len(keys) < parts {
		if err := largest.loadZones(); err != nil {
			return nil, err
		}
		for i := range int64(parts) {
			if _, least, _, _ := largest.zoneAt(largest.Rows / int64(parts) * i); least != nil {
				keys = append(keys, least)
			}
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	cuts := [][]byte{nil}
	for i := 1; i < parts && len(keys) > 0; i++ {
		cuts = append(cuts, keys[len(keys)*i/parts])
	}
	return append(slices.CompactFunc(cuts, bytes.Equal), nil), nil
}

func (b *bucket) Fetch(ctx context.Context, locators [][]byte, columns []catalog.ColumnID, dst *column.Batch) error {
	files, err := b.sorted()
	if err != nil || len(locators) == 0 {
		return err
	}
	distinct := slices.CompactFunc(slices.SortedFunc(slices.Values(locators), bytes.Compare), bytes.Equal)
	keys := column.New(types.Bytea.Type())
	for _, key := range distinct {
		keys.AppendBytes(key)
	}
	m := newMerger(ctx, b.view, files)
	defer m.close()
	if err := m.find(keys); err != nil {
		return err
	}
	if dead := m.window.dead; len(dead) > 0 {
		return corrupt("%s has no row with the key %x", b.Name(), distinct[dead[0]])
	}
	rows, err := m.window.batch(columns)
	if err != nil {
		return err
	}
	order := make([]uint32, len(locators))
	for i, locator := range locators {
		at, _ := slices.BinarySearchFunc(distinct, locator, bytes.Compare)
		order[i] = uint32(at)
	}
	dst.AppendRows(rows, order)
	return nil
}
