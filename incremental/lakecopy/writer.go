package lakecopy

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
)

// commitEvery is about how much of a first fill a crash can lose, besides the units that were being read.
const commitEvery = time.Second

var errOvertaken = sqlerr.New(sqlerr.SerializationFailure, "the table was redefined or refreshed during its first fill")

// writer is the transaction of an update, which the readers of units take turns at.
type writer struct {
	*Copy
	Options
	// letters is the table of dead letters, or nil. setsAside says that a bad row goes there, and is no error.
	letters   *catalog.Table
	setsAside bool

	mutex sync.Mutex
	txn   *mirror.Txn
	// base is the transaction's view before the update wrote to it, and began is when that was.
	base  *mirror.Version
	began time.Time
	// cleared has the units whose rows in base are to go. That waits until the end of the transaction, so that one scan
	// finds them all, and a row that has been written again meanwhile keeps its id.
	cleared []int64
	moves   moves
	// failure is why nothing more can be written.
	failure error
}

func newWriter(c *Copy, txn *mirror.Txn, options Options) (*writer, error) {
	cat := txn.View().Catalog()
	w := &writer{Copy: c, Options: options, letters: cat.DeadLettersOf(c.Table.ID), moves: moves{memory: options.Memory}}
	w.setsAside = w.letters != nil && deadletter.Wanted(cat.Table(c.Table.ID))
	if options.Afresh {
		for _, table := range append(w.addressed(), c.units) {
			if err := txn.Truncate(table.ID); err != nil {
				return nil, err
			}
		}
	}
	w.begin(txn)
	return w, nil
}

// addressed returns the tables whose key is the address of a row in the lake.
func (w *writer) addressed() []*catalog.Table {
	if w.letters == nil {
		return []*catalog.Table{w.Table}
	}
	return []*catalog.Table{w.Table, w.letters}
}

// begin starts on a transaction. Setting the progress of the units makes it conflict with any other update.
func (w *writer) begin(txn *mirror.Txn) {
	w.txn, w.base, w.began = txn, txn.View(), time.Now()
	txn.SetProgress(w.units.ID, w.stamp())
}

func (w *writer) stamp() []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(w.began.UnixNano()))
}

// write runs change while no other reader has the transaction, and then commits if that is due.
func (w *writer) write(ctx context.Context, change func() error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failure == nil {
		w.failure = change()
	}
	if w.failure == nil && w.Commit != nil && time.Since(w.began) >= commitEvery {
		w.failure = w.commit(ctx)
	}
	return w.failure
}

func (w *writer) commit(ctx context.Context) error {
	if err := w.finish(ctx); err != nil {
		return err
	}
	txn, err := w.Commit()
	if err != nil {
		return err
	}
	if !bytes.Equal(txn.View().Progress(w.units.ID), w.stamp()) {
		return errOvertaken
	}
	w.begin(txn)
	return nil
}

// finish removes the rows of the units that were cleared.
func (w *writer) finish(ctx context.Context) error {
	units := w.cleared
	w.cleared = nil
	return w.clear(ctx, w.base, units)
}

// clear removes the rows that some units have in a view of the transaction, unless they have been replaced since.
func (w *writer) clear(ctx context.Context, version *mirror.Version, units []int64) error {
	if len(units) == 0 {
		return nil
	}
	for _, table := range w.addressed() {
		err := eachRowOf(ctx, table, version.Table(table.ID), units, func(positions []int64) error { return w.txn.Delete(table.ID, positions) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) setState(unit int64, state []byte, gone bool) error {
	row := column.BatchOf(column.Of(types.Int8.Type(), unit), column.OfStrings(types.Bytea.Type(), string(state)))
	return w.txn.Upsert(w.units.ID, row, []bool{gone})
}

// remove takes a unit's rows with some locators out of one of the addressed tables.
func (w *writer) remove(table *catalog.Table, unit int64, locators *column.Vector) error {
	n := locators.Len()
	if n == 0 {
		return nil
	}
	rows := &column.Batch{Rows: n}
	for _, c := range table.Columns[:len(table.Columns)-len(address)] {
		nulls := column.New(c.Type)
		nulls.AppendRepeat(column.Null(c.Type), 0, n)
		rows.Columns = append(rows.Columns, nulls)
	}
	rows.Columns = append(rows.Columns, column.Of(types.Int8.Type(), slices.Repeat([]int64{unit}, n)...), locators)
	return w.txn.Upsert(table.ID, rows, slices.Repeat([]bool{true}, n))
}

// eachRowOf passes on the positions of the rows whose key begins with one of some units, or with nil of all rows. It
// sorts the units. A unit's rows lie together, so the bounds of granules rule most of them out, and no index is needed.
func eachRowOf(ctx context.Context, table *catalog.Table, rows *mirror.Snapshot, units []int64, visit func(positions []int64) error) error {
	slices.Sort(units)
	parts, err := rows.Parts(ctx)
	if err != nil {
		return err
	}
	var found []int64
	buffer := make([]uint32, 0, column.BatchRows)
	keyScratch, positionScratch := column.New(types.Int8.Type()), column.New(types.Int8.Type())
	for _, part := range parts {
		bounds := part.Bounds(table.Key[0])
		for g := range part.Granules() {
			if units != nil && bounds != nil && !bounds.Min.IsNull(g) && !bounds.Max.IsNull(g) {
				next, _ := slices.BinarySearch(units, column.Values[int64](bounds.Min)[g])
				if next == len(units) || units[next] > column.Values[int64](bounds.Max)[g] {
					continue
				}
			}
			keys, err := part.Read(g, table.Key[0], keyScratch)
			if err != nil {
				return err
			}
			positions, err := part.Read(g, catalog.Position, positionScratch)
			if err != nil {
				return err
			}
			_, live := part.Live(g, buffer)
			if found = appendMatches(found[:0], column.Values[int64](keys), column.Values[int64](positions), live, units); len(found) > 0 {
				if err := visit(found); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

func appendMatches(found, keys, positions []int64, live []uint32, units []int64) []int64 {
	n, last, wanted := len(keys), -1, units == nil
	if live != nil {
		n = len(live)
	}
	for i := range n {
		if live != nil {
			i = int(live[i])
		}
		if units != nil && (last < 0 || keys[i] != keys[last]) {
			_, wanted = slices.BinarySearch(units, keys[i])
		}
		if last = i; wanted {
			found = append(found, positions[i])
		}
	}
	return found
}
