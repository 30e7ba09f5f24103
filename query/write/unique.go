package write

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// Finish ends the statement, by holding the rows that it wrote to the table's unique indexes.
func (w *Writer) Finish() error {
	table := w.bound.Table
	uniques := table.Uniques()
	if uniques == nil || w.deleting || w.rows == 0 {
		return nil
	}
	return w.env.Txn.View().Table(table.ID).CheckUnique(w.env.Functions.Context, w.env.Start.Table(table.ID), uniques)
}

// insertNew is ON CONFLICT DO NOTHING. It inserts the rows that equal, in no arbiter, a stored row or one inserted before.
func (w *Writer) insertNew(rows *column.Batch) error {
	id, arbiters := w.bound.Table.ID, w.bound.Conflict.Arbiters
	current, stored := w.env.Txn.View().Table(id), make([]bool, rows.Rows)
	seen := make([]keySet, len(arbiters))
	for i, arbiter := range arbiters {
		found, err := w.lookUp(current, arbiter, rows)
		if err != nil {
			return err
		}
		for _, row := range found.Keys {
			stored[row] = true
		}
		seen[i].keys = w.keys(arbiter, rows)
	}
	fresh := make([]uint32, 0, rows.Rows)
	for row, conflicts := range stored {
		for i := range seen {
			conflicts = conflicts || seen[i].has(row)
		}
		if conflicts {
			continue
		}
		for i := range seen {
			seen[i].add(row)
		}
		fresh = append(fresh, uint32(row))
	}
	if len(fresh) == 0 {
		return nil
	}
	rows = pick(rows, fresh)
	if err := w.env.Txn.Insert(id, rows); err != nil {
		return err
	}
	return w.written(rows)
}

func (w *Writer) keys(columns []catalog.ColumnID, rows *column.Batch) *column.Batch {
	keys := &column.Batch{Rows: rows.Rows}
	for _, id := range columns {
		keys.Columns = append(keys.Columns, rows.Columns[w.bound.Table.Ordinal(id)])
	}
	return keys
}

// keySet is a set of the rows of keys, by value. It never holds one with a NULL.
type keySet struct {
	keys    *column.Batch
	members map[string]struct{}
	encoded []byte
}

func (s *keySet) encode(row int) (whole bool) {
	s.encoded = s.encoded[:0]
	for _, v := range s.keys.Columns {
		if v.IsNull(row) {
			return false
		}
		s.encoded = v.AppendKey(s.encoded, row, column.Order{})
	}
	return true
}

func (s *keySet) has(row int) bool {
	if len(s.members) == 0 || !s.encode(row) {
		return false
	}
	_, found := s.members[string(s.encoded)]
	return found
}

// add remembers a row, unless it is the last, which nothing can repeat.
func (s *keySet) add(row int) {
	if row == s.keys.Rows-1 || !s.encode(row) {
		return
	}
	if s.members == nil {
		s.members = map[string]struct{}{}
	}
	s.members[string(s.encoded)] = struct{}{}
}
