package mirror

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

// A unique index is an ordinary one with two checks. A statement's new rows are checked against its own snapshot, and at
// commit a transaction's are checked against those that others have added since. A row with a NULL in the index equals none.

// CheckUnique fails with 23505 if a row that was written since an earlier view of the same transaction has the values of
// another in one of the indexes. If since is nil, every row is checked.
func (s *Snapshot) CheckUnique(ctx context.Context, since *Snapshot, indexes []catalog.Index) error {
	added, kept := s, &Snapshot{def: s.def}
	if since != nil {
		added, _ = diff(since, s)
		for _, p := range s.parts {
			if at := findPart(added.parts, p.segment.serial, 0); at >= 0 {
				p.live = p.live.Minus(added.parts[at].live)
			}
			kept.parts = appendPart(kept.parts, p)
		}
	}
	for _, x := range indexes {
		for _, among := range []*Snapshot{kept, added} {
			err := added.findEqual(ctx, among, x.Columns, func(keys *column.Batch, row int) error {
				return duplicateKey(s.def, x.Name, x.Columns, keys, row)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUniquesApart fails if two transactions have added rows that one unique index cannot both hold.
func checkUniquesApart(a, b *Snapshot) error {
	if a.Rows() > b.Rows() {
		a, b = b, a
	}
	for _, x := range a.def.Uniques() {
		if err := a.findEqual(context.Background(), b, x.Columns, func(*column.Batch, int) error { return rowConflict(a) }); err != nil {
			return err
		}
	}
	return nil
}

// findEqual returns the failure for a row of s that equals a different row of among, which is s or shares no row with it.
// It looks up one row for each value, so its cost does not grow with the number of duplicates.
func (s *Snapshot) findEqual(ctx context.Context, among *Snapshot, columns []catalog.ColumnID, failure func(keys *column.Batch, row int) error) error {
	if among.Rows() == 0 || among == s && s.Rows() == 1 {
		return nil
	}
	return s.eachBatch(append(slices.Clip(columns), catalog.Position), func(batch *column.Batch) error {
		keys, positions := &column.Batch{Columns: batch.Columns[:len(columns)], Rows: batch.Rows}, column.Values[int64](batch.Columns[len(columns)])
		var found scan.Matches
		if err := among.LookupUnique(ctx, columns, keys, &found); err != nil {
			return err
		}
		for i, row := range found.Keys {
			if found.Positions[i] != positions[row] {
				return failure(keys, int(row))
			}
		}
		return nil
	})
}

// LookupUnique adds to found, which is empty, one row for each key that has any and holds no NULL.
func (s *Snapshot) LookupUnique(ctx context.Context, columns []catalog.ColumnID, keys *column.Batch, found *scan.Matches) error {
	err := s.Lookup(ctx, scan.Probe{Index: columns, Keys: keys, Pick: scan.First}, found)
	n := 0
	for i, row := range found.Keys {
		if !slices.ContainsFunc(keys.Columns, func(v *column.Vector) bool { return v.IsNull(int(row)) }) {
			found.Keys[n], found.Positions[n] = row, found.Positions[i]
			n++
		}
	}
	found.Keys, found.Positions = found.Keys[:n], found.Positions[:n]
	return err
}
