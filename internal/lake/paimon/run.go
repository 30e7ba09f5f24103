// Under data evolution a file holds some columns of a range of row ids. Ordinary files whose ranges overlap have the
// same range, and for each column the newest that holds it wins. Blob and vector files cover parts of a range.
//
// A run is named for its oldest ordinary file, under which its deletion vector is filed too. So neither an update of
// some columns nor new row ids make it another unit.

package paimon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// run is the files that hold the same rows. Without data evolution there is one.
type run struct {
	anchor *file
	// whole has the ordinary files, and pieces the blob and vector files, each with the newest first.
	whole, pieces []*file
}

func runOf(f *file) *run { return &run{anchor: f, whole: []*file{f}} }

func (v *view) evolvedRuns(files []*file) ([]lake.Unit, error) {
	if i := slices.IndexFunc(files, func(f *file) bool { return f.FirstRowID == nil }); i >= 0 {
		return nil, sqlerr.Unsupported("data evolution over a file with no first row id (%s)", files[i].Name)
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(slices.Compare(a.entry.Partition, b.entry.Partition), cmp.Compare(*a.FirstRowID, *b.FirstRowID))
	})
	var units []lake.Unit
	for len(files) > 0 {
		n, end := 1, *files[0].FirstRowID+files[0].Rows
		for ; n < len(files) && files[n].partition == files[0].partition && *files[n].FirstRowID < end; n++ {
			end = max(end, *files[n].FirstRowID+files[n].Rows)
		}
		r, err := overlay(files[:n], *files[0].FirstRowID, end)
		if err != nil {
			return nil, err
		}
		units, files = append(units, lake.UnitOf(r)), files[n:]
	}
	return units, nil
}

// overlay returns the run of the files that hold the row ids from first up to end.
func overlay(files []*file, first, end int64) (*run, error) {
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(b.MaxSequence, a.MaxSequence) })
	r := new(run)
	for _, f := range files {
		switch {
		case f.isBlob() || f.isVector():
			r.pieces = append(r.pieces, f)
		case *f.FirstRowID != first || f.Rows != end-first:
			return nil, corrupt("%s holds only some of the row ids %d to %d, whose files overlap", f.Name, first, end-1)
		default:
			r.whole = append(r.whole, f)
		}
	}
	if r.whole == nil {
		return nil, sqlerr.Unsupported("a range of row ids that has only blob or vector files")
	}
	r.anchor = slices.MinFunc(r.whole, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.MaxSequence, b.MaxSequence), cmp.Compare(a.Name, b.Name))
	})
	return r, nil
}

func (r *run) Name() string {
	return fmt.Sprintf("%sbucket-%d/%s", r.anchor.partition.folder, r.anchor.entry.Bucket, r.anchor.Name)
}

func (r *run) Stored() int64   { return r.anchor.Rows }
func (r *run) Deletes() string { return r.anchor.deletions.String() }
func (r *run) Bytes() int64    { return bytesOf(r.whole) + bytesOf(r.pieces) }

func bytesOf(files []*file) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// sources returns the ordinary file that supplies a column, or else the blob or vector files that do, or neither.
func (r *run) sources(want *field) (whole *file, pieces []*file) {
	if want == nil {
		return nil, nil
	}
	if slices.Contains(r.anchor.view.schema.partition, want) {
		return r.anchor, nil
	}
	for _, f := range r.whole {
		if want.ID >= rowIDField.ID || f.stored(want) != nil {
			return f, nil
		}
	}
	for _, f := range r.pieces {
		if f.stored(want) != nil {
			pieces = append(pieces, f)
		}
	}
	return nil, pieces
}

func (r *run) Content(columns []catalog.ColumnID) string {
	var text strings.Builder
	for _, id := range columns {
		want := r.anchor.view.columns[id]
		whole, pieces := r.sources(want)
		fmt.Fprint(&text, "\x00", r.anchor.view.content(id))
		if whole != nil {
			fmt.Fprint(&text, "/", whole.Name)
		}
		if want == rowIDField || want == sequenceField {
			fmt.Fprint(&text, "/", orZero(whole.FirstRowID), whole.MaxSequence)
		}
		for _, f := range pieces {
			fmt.Fprint(&text, "/", f.Name)
		}
	}
	return text.String()
}

func (r *run) Bounds(id catalog.ColumnID) *scan.Bounds {
	want := r.anchor.view.columns[id]
	whole, _ := r.sources(want)
	switch {
	case whole == nil:
		return nil
	case want == rowIDField && whole.FirstRowID != nil && !slices.Contains(orZero(whole.Columns), want.Name):
		t, first := want.Type.sql(), *whole.FirstRowID
		return &scan.Bounds{Min: column.Of(t, first), Max: column.Of(t, first+whole.Rows-1), HasNulls: []bool{false}}
	}
	return whole.bounds(want)
}

func (r *run) Open(ctx context.Context) (lake.RunReader, error) {
	footer, err := r.anchor.footer(ctx)
	if err != nil {
		return nil, err
	}
	return &runReader{run: r, groups: footer.Groups()}, nil
}

type runReader struct {
	*run
	groups  []int64
	deleted once[*lake.Positions]
}

func (r *runReader) Groups() []int64 { return r.groups }

func (r *runReader) Type(id catalog.ColumnID) types.Type {
	if f := r.anchor.view.columns[id]; f != nil {
		return f.Type.sql()
	}
	return types.Type{}
}

// Deleted counts the retractions in a file of a primary-key table as deleted too.
func (r *runReader) Deleted(ctx context.Context) (*lake.Positions, error) {
	return r.deleted.get(func() (*lake.Positions, error) {
		deleted, err := r.anchor.deleted(ctx)
		if err != nil || !r.anchor.mayRetract() {
			return deleted, err
		}
		retracted, err := r.anchor.retractions(ctx)
		if err != nil || deleted == nil {
			return retracted, err
		}
		return roaring64.Or(deleted, retracted), nil
	})
}

// retractions returns the positions of the rows that delete others. They are shared.
func (f *file) retractions(ctx context.Context) (*lake.Positions, error) {
	return lake.Load(ctx, f.view.cache, f.view.store, f.object().Location, func() (*lake.Positions, int, error) {
		cursor, err := f.column(ctx, kindField)
		if err != nil {
			return nil, 0, err
		}
		defer cursor.Close()
		positions, kinds := roaring64.New(), column.New(kindField.Type.sql())
		for first := int64(0); first < f.Rows; first += column.BatchRows {
			kinds.Reset()
			if err := cursor.Read(kinds, first, int(min(column.BatchRows, f.Rows-first))); err != nil {
				return nil, 0, err
			}
			for i, kind := range column.Values[int32](kinds) {
				if retracts(kind) {
					positions.Add(uint64(first) + uint64(i))
				}
			}
		}
		return positions, int(positions.GetSizeInBytes()) + 256, nil
	})
}

func (r *runReader) Zones(ctx context.Context, id catalog.ColumnID, fine bool) (*datafile.Zones, error) {
	want, err := r.anchor.view.field(id)
	if whole, _ := r.sources(want); whole != nil {
		return whole.zones(ctx, want, fine)
	}
	return nil, err
}

func (r *runReader) Column(ctx context.Context, id catalog.ColumnID) (datafile.Cursor, error) {
	want, err := r.anchor.view.field(id)
	if err != nil {
		return nil, err
	}
	whole, files := r.sources(want)
	if whole != nil {
		return whole.column(ctx, want)
	}
	if files == nil {
		return datafile.Constant(column.Null(want.Type.sql())), nil
	}
	cursor := &pieceCursor{ctx: ctx, field: want}
	for _, f := range files {
		cursor.pieces = append(cursor.pieces, &piece{file: f, first: *f.FirstRowID - *r.anchor.FirstRowID})
	}
	return cursor, nil
}
