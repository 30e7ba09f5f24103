package publish

import (
	"context"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/iceberg/author"
	"github.com/tarndb/tarn/internal/lake/portable"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
)

const (
	// A data file is made in memory. Its values take at most maxFileBytes, and a budgetShare of the memory budget.
	maxFileBytes, budgetShare = 128 << 20, 16
	maxFileRows               = 1 << 22
	// A file of up to smallDeletes positions is written again with the next deletes, and not kept beside them.
	smallDeletes = 4096
	// commitProperty, in a snapshot's summary, is the number of the version that it equals.
	commitProperty = "tarn.commit"
)

// update is one round's work on a copy, which is of no more use if the round fails.
type update struct {
	*tableCopy
	def *catalog.Table
	// holdings has the snapshot's rows, and order their keys, oldest first.
	holdings map[segmentKey]mirror.Holding
	order    []segmentKey
	change   author.Change
}

// update commits a snapshot that equals the given one, unless the current one does. sameRows says that it is known to, so
// that only the files can differ.
func (c *tableCopy) update(ctx context.Context, def *catalog.Table, snapshot *mirror.Snapshot, commit uint64, sameRows bool) error {
	if len(def.Visible()) == 0 {
		return sqlerr.New(sqlerr.DataException, "Iceberg cannot hold a table with no columns")
	}
	u := &update{tableCopy: c, def: def, change: author.Change{Removed: c.lost, SameRows: sameRows, Retention: Retention(def)}}
	next, added := c.mapping.follow(def, c.table.LastFieldID())
	c.mapping, c.lost = next, nil
	u.takeHoldings(snapshot)
	if err := u.deleteRows(ctx, added); err != nil {
		return err
	}
	if err := u.addRows(ctx); err != nil {
		return err
	}
	c.published = make(map[segmentKey]rowset.Set, len(u.holdings))
	for key, h := range u.holdings {
		c.published[key] = h.Live
	}
	if u.change.Added == nil && u.change.Removed == nil && next.String() == c.table.Property(mappingProperty) {
		return nil
	}
	u.change.Fields, u.change.Properties = next.fields(def), map[string]string{mappingProperty: next.String()}
	u.change.Summary = map[string]string{commitProperty: strconv.FormatUint(commit, 10)}
	return c.table.Commit(ctx, u.change)
}

func (u *update) takeHoldings(snapshot *mirror.Snapshot) {
	keys := map[uint64]segmentKey{}
	u.holdings = map[segmentKey]mirror.Holding{}
	for _, h := range snapshot.Holdings() {
		key, known := u.keys[h.Serial]
		if !known {
			if key = segmentKey(h.Segment.Nonce()); h.Segment.Path() == "" {
				var content field.Writer
				h.Segment.WriteInline(&content)
				key = segmentKey(xxh3.Hash(content.Data))
			}
		}
		// Segments with one content have the same row ids, so no row is live in two.
		if twin, found := u.holdings[key]; found {
			h.Live = h.Live.Union(twin.Live)
		} else {
			u.order = append(u.order, key)
		}
		keys[h.Serial], u.holdings[key] = key, h
	}
	u.keys = keys
}

// isUnchanged reports whether the files are known to have just the live rows of a segment.
func (u *update) isUnchanged(key segmentKey) bool {
	was, found := u.published[key]
	return found && was.Same(u.holdings[key].Live)
}

// deleteRows takes out of the files what the snapshot lacks, and the files that lack values of the added fields.
func (u *update) deleteRows(ctx context.Context, added []mappedColumn) error {
	var kept []*dataFile
	for _, f := range u.files {
		gone, alive := make([]rowset.Set, len(f.pieces)), 0
		for i := range f.pieces {
			p := &f.pieces[i]
			if !u.isUnchanged(p.key) {
				gone[i] = p.alive.Minus(u.holdings[p.key].Live)
				p.alive = p.alive.Minus(gone[i])
			}
			alive += p.alive.Len()
		}
		if 2*int64(alive) < f.Count() || u.lacksValues(f, added) {
			u.change.Removed = append(u.change.Removed, f.withDeletes()...)
			for _, p := range f.pieces {
				delete(u.published, p.key)
			}
			continue
		}
		kept = append(kept, f)
		if err := u.putDeletes(ctx, f, gone); err != nil {
			return err
		}
	}
	u.files = kept
	return nil
}

// lacksValues reports whether some of the fields, which a file does not have, may not be NULL in its rows.
func (u *update) lacksValues(f *dataFile, fields []mappedColumn) bool {
	return slices.ContainsFunc(fields, func(c mappedColumn) bool {
		return c.Older != 0 || slices.ContainsFunc(f.pieces, func(p piece) bool { return p.alive.Len() > 0 && u.holdings[p.key].Segment.Stores(c.ID) })
	})
}

// putDeletes deletes some rows of each piece. It takes in the earlier files of deletes that are not much larger, so a data
// file has few, and a position is written again only a few times.
func (u *update) putDeletes(ctx context.Context, f *dataFile, gone []rowset.Set) error {
	positions := roaring.New()
	for i, p := range f.pieces {
		for _, row := range gone[i].Rows() {
			positions.Add(p.first + uint32(p.rows.Rank(row)) - 1)
		}
	}
	if positions.IsEmpty() {
		return nil
	}
	for n := len(f.deletes); n > 0 && f.deletes[n-1].Count() <= max(smallDeletes, 4*int64(positions.GetCardinality())); n-- {
		positions.Or(f.deletes[n-1].positions)
		u.change.Removed, f.deletes = append(u.change.Removed, f.deletes[n-1].File), f.deletes[:n-1]
	}
	file, err := u.table.PutDeletes(ctx, f.File, positions, u.def.Storage.Compression)
	u.change.Added, f.deletes = append(u.change.Added, file), append(f.deletes, deleteFile{file, positions})
	return err
}

// addRows writes the live rows that no file has. Small segments share a file, and large ones are spread over several.
func (u *update) addRows(ctx context.Context) error {
	missing := map[segmentKey]rowset.Set{}
	for key, h := range u.holdings {
		if !u.isUnchanged(key) {
			missing[key] = h.Live
		}
	}
	for _, f := range u.files {
		for _, p := range f.pieces {
			if rows, found := missing[p.key]; found {
				missing[p.key] = rows.Minus(p.alive)
			}
		}
	}
	limit := int(min(maxFileBytes, u.memory.Limit()/budgetShare))
	var pieces []piece
	rows, bytes := 0, 0
	for _, key := range u.order {
		g := u.holdings[key].Segment
		size, _ := g.Size()
		rowBytes := size/g.Rows() + 1
		for rest := missing[key]; rest.Len() > 0; {
			if len(pieces) > 0 && (bytes+rest.Len()*rowBytes > limit || rows+rest.Len() > maxFileRows) {
				if err := u.putData(ctx, pieces, rows, bytes); err != nil {
					return err
				}
				pieces, rows, bytes = nil, 0, 0
			}
			taken := firstRows(rest, min(max(limit/rowBytes, 1), maxFileRows))
			pieces = append(pieces, newPiece(key, uint32(rows), taken))
			rows, bytes, rest = rows+taken.Len(), bytes+taken.Len()*rowBytes, rest.Minus(taken)
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	return u.putData(ctx, pieces, rows, bytes)
}

func firstRows(rows rowset.Set, n int) rowset.Set {
	if rows.Len() <= n {
		return rows
	}
	end, _ := rows.Bitmap().Select(uint32(n)) // There is such a row.
	return rows.Minus(rows.Minus(rowset.First(int(end))))
}

// putData writes a data file, whose values take about so many bytes. It holds one column of them, and the file.
func (u *update) putData(ctx context.Context, pieces []piece, rows, bytes int) error {
	if err := u.memory.Reserve(2*int64(bytes), "a published file"); err != nil {
		return err
	}
	defer u.memory.Release(2 * int64(bytes))
	w, numbers := author.NewFileWriter(rows, u.def.Storage.Compression), make([][]uint32, len(pieces))
	for i, p := range pieces {
		numbers[i] = p.alive.Rows()
	}
	for _, c := range u.mapping.Columns {
		values := column.New(c.Type)
		for i, p := range pieces {
			for batch := range slices.Chunk(numbers[i], column.BatchRows) {
				if err := ctx.Err(); err != nil {
					return err
				} else if err := u.holdings[p.key].Segment.Within(ctx).Gather(values, u.def, c.ID, batch); err != nil {
					return err
				}
			}
		}
		stored, err := portable.Iceberg.Lower(values)
		if err != nil {
			return sqlerr.Prefix(err, "column %q", c.Name).WithHint("Update or delete the rows that have such a value. Publishing then goes on by itself.")
		}
		if err := w.Add(c.label(), stored); err != nil {
			return err
		}
	}
	file, err := u.table.PutData(ctx, w, noteOf(pieces))
	u.change.Added, u.files = append(u.change.Added, file), append(u.files, &dataFile{File: file, pieces: pieces})
	return err
}
