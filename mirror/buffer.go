package mirror

import (
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// buffer is the segment that a draft is still appending to. Rows are only ever added, so a view of the
// rows so far shares its memory.
type buffer struct {
	serial uint64
	batch  *column.Batch // the table's columns, and then the row ids
	live   rowset.Set
	keys   key.Growing
	// heirs lists the rows of the last write that replace others of the buffer.
	heirs []heir
	// unindexed says that keys does not have the rows, and so that only InsertDistinct may add more.
	unindexed bool
	// charged is the bytes that count against the memory budget.
	charged int
	// lastView holds the first viewed rows. Once shared, the memory cannot be reused.
	lastView *storedSegment
	viewed   int
	shared   bool
}

type heir struct{ row, previous uint32 }

func (d *draft) openBuffer() *buffer {
	if d.buffer != nil {
		return d.buffer
	}
	store, columnTypes := d.txn.store, append(d.def.Types(), types.Int8.Type())
	b, _ := d.spares().Get().(*buffer)
	if b == nil || !slices.Equal(b.batch.Types(), columnTypes) {
		b = &buffer{batch: column.NewBatch(columnTypes)}
	}
	b.serial, d.buffer = store.lastSerial.Add(1), b
	return b
}

func (d *draft) spares() *sync.Pool {
	pools := &d.txn.store.spareBuffers
	return &pools[int(d.def.ID)%len(pools)]
}

func (d *draft) dropBuffer() {
	b, t := d.buffer, d.txn
	if b == nil {
		return
	}
	d.buffer = nil
	t.buffered -= b.charged
	t.store.memory.Release(int64(b.charged))
	if !b.shared {
		b.batch.Reset()
		b.keys.Reset()
		*b = buffer{batch: b.batch, keys: b.keys}
		d.spares().Put(b)
	}
}

func (b *buffer) ids() *column.Vector { return b.batch.Columns[len(b.batch.Columns)-1] }

// append adds the rows that are not flagged in skip, and returns their ids, all 0, for the caller to fill.
func (b *buffer) append(src *column.Batch, skip []bool, owner rowset.Owner) []int64 {
	values := column.Batch{Columns: b.batch.Columns[:len(src.Columns)]}
	if skip == nil {
		values.AppendBatch(src)
	} else {
		values.AppendRows(src, rowsWhere(src.Rows, func(i int) bool { return !skip[i] }))
	}
	b.live.AddRange(b.batch.Rows, b.batch.Rows+values.Rows, owner)
	b.batch.Rows += values.Rows
	ids := column.Extend[int64](b.ids(), values.Rows)
	clear(ids)
	return ids
}

// makeRoom grows a large buffer ahead of appending src, in fewer and longer steps than appending would take: copying to
// new memory costs more than all else that a write does. No step goes far beyond the size at which the buffer is sealed.
func (b *buffer) makeRoom(src *column.Batch, limits *limits) {
	const leastBytes, step, slack = 64 << 10, 6, 1.125
	for i, v := range b.batch.Columns[:len(src.Columns)] {
		need := len(v.Data) + len(src.Columns[i].Data)
		if need <= cap(v.Data) || len(v.Data) < leastBytes {
			continue
		}
		untilSealed := min(float64(limits.bufferBytes)/float64(b.batch.Size()), float64(limits.bufferRows)/float64(b.batch.Rows))
		if room := int(float64(len(v.Data)) * min(step, untilSealed*slack)); room > need {
			v.Data = append(make([]byte, 0, room), v.Data...)
		}
	}
}

// share returns the rows so far as a segment in memory.
func (b *buffer) share(def *catalog.Table) *segment.Segment {
	batch := b.batch.Slice(0, b.batch.Rows)
	if spare := cap(b.ids().Data) > 4*len(b.ids().Data)+64; spare && !b.shared {
		batch = batch.Clone() // a few rows must not hold on to a large buffer that was being reused
	} else {
		b.shared = true
	}
	return segment.InMemory(storedColumns(def), batch)
}

// view returns a segment of the rows so far, under the serial that the sealed buffer will have.
func (b *buffer) view(d *draft) *storedSegment {
	if b.viewed != b.batch.Rows || b.lastView == nil {
		b.lastView, b.viewed = d.txn.store.newSegment(b.serial, b.share(d.def), b.live), b.batch.Rows
	}
	return b.lastView
}
