package write

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
)

// ON CONFLICT means what it would if rows were taken one by one. Rows with distinct keys cannot see each
// other, so each run of them is one look-up, one update and one insert.

var errSecondTime = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

func (w *Writer) insertOrResolve(rows *column.Batch) error {
	if w.bound.Conflict.Update == nil {
		return w.insertNew(rows)
	}
	if rows.Rows == 1 {
		return w.resolveRun(rows)
	}
	seen, run := keySet{keys: w.keys(w.bound.Conflict.Arbiters[0], rows)}, make([]uint32, 0, rows.Rows)
	for row := range rows.Rows {
		if seen.has(row) {
			if err := w.resolveRun(pick(rows, run)); err != nil {
				return err
			}
			run, seen.members = run[:0], nil
		}
		seen.add(row)
		run = append(run, uint32(row))
	}
	return w.resolveRun(pick(rows, run))
}

func (w *Writer) lookUp(in *mirror.Snapshot, arbiter []catalog.ColumnID, rows *column.Batch) (*scan.Matches, error) {
	var found scan.Matches
	return &found, in.LookupUnique(w.env.Functions.Context, arbiter, w.keys(arbiter, rows), &found)
}

// resolveRun writes proposed rows whose keys are distinct.
func (w *Writer) resolveRun(proposed *column.Batch) error {
	id := w.bound.Table.ID
	current := w.env.Txn.View().Table(id)
	found, err := w.lookUp(current, w.bound.Conflict.Arbiters[0], proposed)
	if err != nil {
		return err
	}
	var updated *column.Batch
	var updatedFrom []uint32
	if len(found.Keys) > 0 {
		if updated, updatedFrom, err = w.update(current, pick(proposed, found.Keys), found); err != nil {
			return err
		}
	}
	fresh, rest := make([]uint32, 0, proposed.Rows-len(found.Keys)), found.Keys
	for row := range uint32(proposed.Rows) {
		if len(rest) > 0 && rest[0] == row {
			rest = rest[1:]
		} else {
			fresh = append(fresh, row)
		}
	}
	inserted := pick(proposed, fresh)
	if inserted.Rows > 0 {
		if err := w.env.Txn.Insert(id, inserted); err != nil {
			return err
		}
	}
	switch {
	case updated == nil:
		return w.written(inserted)
	case w.bound.Returning == nil:
		w.rows += int64(inserted.Rows + updated.Rows)
		return nil
	}
	return w.written(interleave(inserted, updated, append(fresh, updatedFrom...)))
}

// interleave returns the rows of a and then b, in order of their ranks.
func interleave(a, b *column.Batch, ranks []uint32) *column.Batch {
	both, order := a.Clone(), make([]uint32, len(ranks))
	both.AppendBatch(b)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(i, j uint32) int { return int(ranks[i]) - int(ranks[j]) })
	result := column.NewBatch(a.Types())
	result.AppendRows(both, order)
	return result
}

// update applies DO UPDATE to the rows that the excluded ones found. It returns the new rows, or nil for
// none, and for each the proposed row that it came from.
func (w *Writer) update(current scan.Table, excluded *column.Batch, found *scan.Matches) (*column.Batch, []uint32, error) {
	table, width := w.bound.Table, len(w.bound.Table.Columns)
	existing := column.NewBatch(append(table.Types(), types.Int8.Type()))
	if err := current.Fetch(w.env.Functions.Context, found.Positions, append(table.ColumnIDs(), catalog.RowID), existing); err != nil {
		return nil, nil, err
	}
	ids := column.Values[int64](existing.Columns[width])
	if err := w.checkUntouched(excluded, ids); err != nil {
		return nil, nil, err
	}
	tags := make([]int64, excluded.Rows)
	for i := range tags {
		tags[i] = int64(i)
	}
	input := column.BatchOf(slices.Concat(existing.Columns[:width], excluded.Columns, []*column.Vector{column.Of(types.Int8.Type(), tags...)})...)
	input, err := w.wanted(input)
	if err != nil || input.Rows == 0 {
		return nil, nil, err
	}
	result, err := w.compute(w.bound.Conflict.Update, input)
	if err != nil {
		return nil, nil, err
	}
	rows, positions, from := leading(result, width), make([]int64, result.Rows), make([]uint32, result.Rows)
	for i, tag := range column.Values[int64](result.Columns[width]) {
		positions[i], from[i] = found.Positions[tag], found.Keys[tag]
		w.done.Add(uint64(ids[tag]))
	}
	if err := w.check(rows); err != nil {
		return nil, nil, err
	}
	return rows, from, w.env.Txn.Update(table.ID, positions, rows)
}

// checkUntouched refuses rows that this statement has inserted or updated.
func (w *Writer) checkUntouched(excluded *column.Batch, ids []int64) error {
	if w.rows == 0 {
		return nil
	}
	before, err := w.lookUp(w.env.Start.Table(w.bound.Table.ID), w.bound.Conflict.Arbiters[0], excluded)
	if err == nil && (len(before.Keys) < len(ids) || slices.ContainsFunc(ids, func(id int64) bool { return w.done.Contains(uint64(id)) })) {
		return errSecondTime
	}
	return err
}

// wanted applies the WHERE of DO UPDATE to its input, in which a row's tag is its number.
func (w *Writer) wanted(input *column.Batch) (*column.Batch, error) {
	if w.bound.Conflict.Where == nil {
		return input, nil
	}
	result, err := w.compute(w.bound.Conflict.Where, input)
	if err != nil {
		return nil, err
	}
	var rows []uint32
	verdicts, tags := result.Columns[0], column.Values[int64](result.Columns[1])
	for i, passed := range column.Values[bool](verdicts) {
		if passed && !verdicts.IsNull(i) {
			rows = append(rows, uint32(tags[i]))
		}
	}
	slices.Sort(rows)
	return pick(input, rows), nil
}
