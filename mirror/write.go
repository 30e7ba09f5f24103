package mirror

import (
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/key"
)

// writeRows is the most rows that are probed at once, so that a probe's lists stay in cache.
const writeRows = 4 * column.BatchRows

// write is rows on their way into a table.
type write struct {
	batch *column.Batch
	// ids has the id of each row, or is nil for new rows.
	ids []int64
	// replace says that a row takes the place of one with its key, which is otherwise an error.
	replace bool
	deletes []bool
	// distinct says that the keys are known to be new, and to differ.
	distinct bool
}

// Insert adds rows. It checks the key, and no other constraint.
func (t *Txn) Insert(id catalog.ID, batch *column.Batch) error {
	return t.edit(id, func(d *draft) error { return d.write(write{batch: batch}) })
}

// InsertDistinct is Insert for rows whose keys the caller knows to be new, and to differ from each other. It need not
// search or build the key's index.
func (t *Txn) InsertDistinct(id catalog.ID, batch *column.Batch) error {
	return t.edit(id, func(d *draft) error { return d.write(write{batch: batch, distinct: true}) })
}

// Upsert writes rows by key, keeping their ids; the last for each key wins. A row flagged in deletes, which
// may be nil, removes its key, and its other values do not matter.
func (t *Txn) Upsert(id catalog.ID, batch *column.Batch, deletes []bool) error {
	return t.edit(id, func(d *draft) error {
		if len(d.def.Key) == 0 {
			return sqlerr.New(sqlerr.InternalError, "upsert into %s, which has no key", d.def.Name)
		}
		return d.write(write{batch: batch, replace: true, deletes: deletes})
	})
}

// Update replaces the rows at the positions with those of the batch, keeping their ids. A row that the
// transaction has already replaced or deleted is skipped.
func (t *Txn) Update(id catalog.ID, positions []int64, batch *column.Batch) error {
	return t.edit(id, func(d *draft) error {
		if len(positions) != batch.Rows {
			return sqlerr.New(sqlerr.InternalError, "update of %d rows of %s with %d", len(positions), d.def.Name, batch.Rows)
		}
		ids := make([]int64, len(positions))
		if err := d.remove(positions, ids); err != nil {
			return err
		}
		if slices.Contains(ids, 0) {
			found := column.NewBatch(batch.Types())
			found.AppendRows(batch, rowsWhere(len(ids), func(i int) bool { return ids[i] != 0 }))
			batch, ids = found, slices.DeleteFunc(ids, func(id int64) bool { return id == 0 })
		}
		return d.write(write{batch: batch, ids: ids})
	})
}

// Delete removes the rows at the positions, skipping any that are already gone.
func (t *Txn) Delete(id catalog.ID, positions []int64) error {
	return t.edit(id, func(d *draft) error { return d.remove(positions, nil) })
}

// Truncate removes every row that the transaction sees.
func (t *Txn) Truncate(id catalog.ID) error {
	return t.edit(id, func(d *draft) error {
		d.truncate()
		return nil
	})
}

func (t *Txn) edit(id catalog.ID, change func(*draft) error) error {
	state, ok := t.stateOf(id)
	if !ok {
		return t.err
	}
	d := t.drafts[id]
	if d == nil {
		if t.drafts == nil {
			t.drafts = map[catalog.ID]*draft{}
		}
		d = newDraft(t, state.snapshot)
		t.drafts[id] = d
	}
	return t.fail(change(d))
}

// write adds rows in pieces that are small beside the buffer.
func (d *draft) write(w write) error {
	if err := checkShape(d.def, w.batch); err != nil || w.batch.Rows == 0 {
		return err
	}
	limits, rows := &d.txn.store.limits, w.batch.Rows
	step := max(min(writeRows, limits.bufferRows, rows/(w.batch.Size()/(limits.bufferBytes/4+1)+1)), 1)
	for lo := 0; lo < rows; lo += step {
		piece := w
		if step < rows {
			piece = w.slice(lo, min(lo+step, rows))
		}
		if err := d.add(piece); err != nil {
			return err
		}
		if err := d.boundMemory(); err != nil {
			return err
		}
	}
	return nil
}

func (w write) slice(lo, hi int) write {
	w.batch = w.batch.Slice(lo, hi)
	if w.ids != nil {
		w.ids = w.ids[lo:hi]
	}
	if w.deletes != nil {
		w.deletes = w.deletes[lo:hi]
	}
	return w
}

func (d *draft) add(w write) error {
	if !slices.Contains(w.deletes, true) {
		w.deletes = nil
	}
	if d.buffer != nil && d.buffer.unindexed && !w.distinct {
		if err := d.seal(); err != nil {
			return err
		}
	}
	b := d.openBuffer()
	first := b.batch.Rows
	b.unindexed = b.unindexed || w.distinct && first == 0
	b.makeRoom(w.batch, &d.txn.store.limits)
	ids := b.append(w.batch, w.deletes, d.owner)
	d.noteChange(len(ids) > 0)
	copy(ids, w.ids)
	if len(d.def.Key) > 0 && !b.unindexed {
		if err := d.displace(w, first); err != nil {
			return err
		}
	}
	fresh := uint64(0)
	for _, id := range ids {
		if id == 0 {
			fresh++
		}
	}
	last := int64(d.txn.takeRowIDs(fresh))
	for i, id := range ids {
		if id == 0 {
			last++
			ids[i] = last
		}
	}
	return nil
}

// displace deals with the rows that have the keys of a write, whose own rows are in the buffer from first on.
// A row that replaces another takes its id.
func (d *draft) displace(w write, first int) error {
	keys := &column.Batch{Columns: keyColumns(d.def, w.batch), Rows: w.batch.Rows}
	probe := key.NewProbe(keys)
	defer probe.Close()
	inherited, err := d.displaceSealed(w, keys, probe)
	if err != nil {
		return err
	}
	b, row := d.buffer, first
	ids := column.Values[int64](b.ids())
	b.keys.Prepare(probe, keyColumns(d.def, b.batch))
	b.heirs = b.heirs[:0]
	for i := range keys.Rows {
		if w.deletes != nil && w.deletes[i] {
			previous, found := b.keys.Get(probe, i)
			d.noteChange(found && b.live.Remove(previous, d.owner))
			continue
		}
		switch previous, found := b.keys.Add(probe, i); {
		case found && b.live.Remove(previous, d.owner):
			if !w.replace {
				return duplicateKey(d.def, d.def.KeyName, d.def.Key, keys, i)
			}
			b.heirs = append(b.heirs, heir{uint32(row), previous})
		case inherited != nil:
			ids[row] = inherited[i]
		}
		row++
	}
	for _, h := range b.heirs { // In a loop of their own, these loads overlap.
		ids[h.row] = ids[h.previous]
	}
	return nil
}

// displaceSealed removes the rows outside the buffer that have the keys, and returns their ids by key, or nil.
func (d *draft) displaceSealed(w write, keys *column.Batch, probe *key.Probe) (inherited []int64, err error) {
	var ids *column.Vector
	err = findUnique(d.def, d.parts, d.def.Key, probe, func(p *part, hits *key.Hits) error {
		if !w.replace {
			return duplicateKey(d.def, d.def.KeyName, d.def.Key, keys, int(slices.Min(hits.Keys)))
		}
		if inherited == nil {
			inherited, ids = make([]int64, keys.Rows), column.New(types.Int8.Type())
		}
		ids.Reset()
		if err := p.segment.Gather(ids, d.def, catalog.RowID, hits.Rows); err != nil {
			return err
		}
		for i, id := range column.Values[int64](ids) {
			inherited[hits.Keys[i]] = id
			p.live.Remove(hits.Rows[i], d.owner)
		}
		d.noteChange(true)
		return nil
	})
	return inherited, err
}

func keyColumns(def *catalog.Table, batch *column.Batch) []*column.Vector {
	columns := make([]*column.Vector, len(def.Key))
	for i, id := range def.Key {
		columns[i] = batch.Columns[def.Ordinal(id)]
	}
	return columns
}

func rowsWhere(n int, wanted func(int) bool) []uint32 {
	rows := make([]uint32, 0, n)
	for i := range n {
		if wanted(i) {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

// checkShape keeps a caller's mistake from being stored.
func checkShape(def *catalog.Table, batch *column.Batch) error {
	if len(batch.Columns) != len(def.Columns) {
		return sqlerr.New(sqlerr.InternalError, "%s has %d columns, and was given %d", def.Name, len(def.Columns), len(batch.Columns))
	}
	for i, v := range batch.Columns {
		if c := &def.Columns[i]; v.Len() != batch.Rows || v.Type.IsArray != c.Type.IsArray || v.Type.Elem().Layout() != c.Type.Elem().Layout() {
			return sqlerr.New(sqlerr.InternalError, "column %q of %s takes %d values of type %s, and was given %d of type %s",
				c.Name, def.Name, batch.Rows, c.Type, v.Len(), v.Type)
		}
	}
	return nil
}

func duplicateKey(def *catalog.Table, constraint string, columns []catalog.ColumnID, keys *column.Batch, row int) error {
	names, values := make([]string, len(columns)), make([]string, len(columns))
	for i, id := range columns {
		c, v := def.Column(id), keys.Columns[i]
		names[i], values[i] = c.Name, "null"
		if !v.IsNull(row) {
			values[i] = string(codec.TextEncoder(c.Type, time.UTC)(nil, v, row))
		}
	}
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", constraint).
		About(sqlerr.Subject{Schema: def.Schema, Table: def.Name, Constraint: constraint}).
		WithDetail("Key (%s)=(%s) already exists.", strings.Join(names, ", "), strings.Join(values, ", "))
}
