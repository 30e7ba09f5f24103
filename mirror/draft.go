package mirror

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

const (
	// A view gets its own indexes on the buffer's rows, at a cost that grows with them. So a buffer is sealed
	// once it is past a granule, and viewed each time that it grows by as little as one part in viewGrowth, or at all if
	// it has no index of its key to hand on.
	viewGrowth = 32
	// inlineSegments is how many of the largest inline segments one transaction may hold in memory.
	inlineSegments = 16
)

// draft is a table that a transaction is writing: sealed segments, and a buffer that takes new rows.
type draft struct {
	txn    *Txn
	def    *catalog.Table
	parts  []part  // some may have no live rows
	buffer *buffer // may be nil
	// owner owns the sets that no snapshot has been given yet.
	owner rowset.Owner
	stamp uint64
	// dirty says that the draft differs from the last snapshot of it; changed, that its rows do.
	dirty, changed bool
}

func newDraft(t *Txn, s *Snapshot) *draft {
	return &draft{txn: t, def: s.def, parts: slices.Clone(s.parts), owner: rowset.NewOwner(), stamp: s.stamp}
}

func (d *draft) noteChange(changed bool) {
	if changed {
		d.dirty, d.changed = true, true
	}
}

// freeze returns the draft's rows as a snapshot, which later writes leave alone.
func (d *draft) freeze() *Snapshot {
	if b := d.buffer; b != nil && b.batch.Rows > max(b.viewed, column.BatchRows) &&
		(b.unindexed || b.batch.Rows > viewGrowth*(b.batch.Rows-b.viewed)) {
		_ = d.txn.fail(d.seal()) // the error stays with the transaction, and the rows in the buffer
	}
	if d.changed {
		d.stamp = d.txn.store.lastSerial.Add(1)
	}
	d.parts = slices.DeleteFunc(d.parts, func(p part) bool { return p.live.Len() == 0 })
	parts := append(make([]part, 0, len(d.parts)+1), d.parts...)
	if b := d.buffer; b != nil && b.live.Len() > 0 {
		parts = append(parts, part{b.view(d), b.live})
	}
	d.owner, d.dirty, d.changed = rowset.NewOwner(), false, false
	return &Snapshot{def: d.def, parts: parts, stamp: d.stamp}
}

func (d *draft) truncate() {
	d.noteChange(d.buffer != nil || len(d.parts) > 0)
	d.dropBuffer()
	d.parts = nil
}

// remove takes out the rows at the positions. Unless ids is nil, it gets the id of each that was there.
func (d *draft) remove(positions, ids []int64) error {
	var (
		at    int
		rowID = column.New(types.Int8.Type())
		rows  = make([]uint32, 1)
	)
	for i, position := range positions {
		serial, row := splitPosition(position)
		if b := d.buffer; b != nil && b.serial == serial {
			removed := b.live.Remove(row, d.owner)
			if d.noteChange(removed); removed && ids != nil {
				ids[i] = column.Values[int64](b.ids())[row]
			}
			continue
		}
		if at = findPart(d.parts, serial, at); at < 0 {
			at, row = d.relocate(serial, row)
		}
		if at < 0 || !d.parts[at].live.Remove(row, d.owner) {
			continue
		}
		if d.noteChange(true); ids != nil {
			rowID.Reset()
			rows[0] = row
			if err := d.parts[at].segment.Gather(rowID, d.def, catalog.RowID, rows); err != nil {
				return err
			}
			ids[i] = column.Values[int64](rowID)[0]
		}
	}
	return nil
}

// relocate finds a row whose position was read before the transaction was rebased over a compaction.
func (d *draft) relocate(serial uint64, row uint32) (at int, moved uint32) {
	origin := d.txn.origin.Table(d.def.ID)
	if origin == nil {
		return -1, 0
	}
	if at = findPart(origin.parts, serial, 0); at < 0 {
		return -1, 0
	}
	at, way := trace(origin.parts[at].segment, d.parts, 0)
	for _, m := range way {
		if !m.Kept.Has(row) {
			return -1, 0
		}
		row = m.Row(row)
	}
	return at, row
}

// boundMemory seals a buffer if this one has too many rows, or the transaction's take too much memory.
func (d *draft) boundMemory() error {
	t, limits := d.txn, &d.txn.store.limits
	grown := d.buffer.batch.Size() - d.buffer.charged
	d.buffer.charged += grown
	t.buffered += grown
	t.store.memory.Charge(int64(grown))
	if d.buffer.batch.Rows >= limits.bufferRows {
		return d.seal()
	}
	pressed := t.store.memory.Used() > t.store.memory.Limit()
	if t.buffered < limits.bufferBytes && (!pressed || t.buffered < limits.bufferBytes/8) {
		return nil
	}
	largest := d
	for _, other := range t.drafts {
		if other.buffer != nil && other.buffer.charged > largest.buffer.charged {
			largest = other
		}
	}
	return largest.seal()
}

// seal turns the buffer into a segment, in which its rows keep their positions.
func (d *draft) seal() error {
	b, t := d.buffer, d.txn
	if b == nil || b.live.Len() == 0 {
		d.dropBuffer()
		return nil
	}
	var data *segment.Segment
	if size, inline := b.batch.Size(), t.store.limits.inlineBytes; size <= inline && t.inlined < inlineSegments*inline {
		data = b.share(d.def)
		t.inlined += size
	} else {
		var err error
		if data, err = t.writeFile(b.serial, d.def, b.batch); err != nil {
			return ioError(err, "write a segment")
		}
	}
	g := t.store.newSegment(b.serial, data, b.live)
	t.store.retain(g)
	t.segments = append(t.segments, g)
	if len(d.def.Key) > 0 && !b.unindexed {
		g.index(d.def, d.def.Key).Adopt(&b.keys)
	}
	d.parts = append(d.parts, part{g, b.live})
	d.owner, d.dirty = rowset.NewOwner(), true
	d.dropBuffer()
	return nil
}

// writeFile writes a segment, and leaves it to be synced while the transaction goes on.
func (t *Txn) writeFile(serial uint64, def *catalog.Table, batch *column.Batch) (*segment.Segment, error) {
	form := segment.FormOf(def)
	form.Hasty = true
	w, err := t.store.createSegment(serial, form, def, batch.Rows)
	if err != nil {
		return nil, err
	}
	if err := w.AddAll(storedColumns(def), batch.Columns); err != nil {
		w.Abort()
		return nil, err
	}
	data, makeDurable, err := w.Finish()
	if err != nil {
		return nil, err
	}
	t.syncLater(makeDurable)
	return data, nil
}

// syncLater has the commit wait for a new file to be made durable, and then sync its directory.
func (t *Txn) syncLater(makeDurable func() error) {
	if t.syncs == nil {
		t.syncs = new(errgroup.Group)
		t.syncs.SetLimit(2)
	}
	t.syncs.Go(makeDurable)
}

// storedColumns returns the columns that a new segment of the table has.
func storedColumns(def *catalog.Table) []catalog.ColumnID {
	return append(def.ColumnIDs(), catalog.RowID)
}
