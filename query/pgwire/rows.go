package pgwire

import (
	"context"
	"encoding/binary"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/copydata"
)

const (
	// shareSize is the part of a batch, in bytes of its columns, that one core encodes and writes at a time.
	shareSize = 96 << 10
	// maxShareBuffer is the size at which an encoded share is written before it is complete.
	maxShareBuffer = 1 << 20
)

var tiles = sync.Pool{New: func() any { return new(tile) }}

// rowEncoder turns the rows of the running statement into DataRow messages, or CopyData messages if copying
// is set. It is safe for concurrent use.
type rowEncoder struct {
	fields  []query.Field
	formats []int16
	values  []codec.Encoder
	// loops is empty until a large batch comes.
	loops   []cellLoop
	copying *copydata.Encoder
	// header is the start of COPY data, until it is sent.
	header []byte
	gauge  memory.Gauge
}

// appetite returns about how many times its size a row takes to encode.
func (e *rowEncoder) appetite() int {
	if e.copying != nil {
		return 3
	}
	return 1
}

func (e *rowEncoder) reset(fields []query.Field, formats []int16, text func(types.Type) codec.Encoder) {
	*e = rowEncoder{fields: fields, formats: formats, values: e.values[:0]}
	for i := range fields {
		if formatOf(formats, i) == pgproto3.BinaryFormat {
			e.values = append(e.values, codec.BinaryEncoder(fields[i].Type))
		} else {
			e.values = append(e.values, text(fields[i].Type))
		}
	}
}

// appendRows encodes rows from lo until hi, or until buf holds limit bytes, and returns the next row.
func (e *rowEncoder) appendRows(buf []byte, batch *column.Batch, lo, hi, limit int) ([]byte, int) {
	for ; lo < hi && len(buf) < limit; lo++ {
		start := len(buf)
		if e.copying != nil {
			buf = e.copying.AppendRow(beginMessage(buf, 'd'), batch, lo)
		} else {
			buf = copydata.AppendTuple(beginMessage(buf, 'D'), e.values, batch.Columns, lo)
		}
		buf = endMessage(buf, start)
	}
	return buf, lo
}

// fill is appendRows for a large batch, into a tile.
func (e *rowEncoder) fill(t *tile, batch *column.Batch, lo, hi int) (next int) {
	if e.copying == nil {
		return t.encode(e.loops, batch.Columns, lo, hi, maxShareBuffer)
	}
	t.messages, next = e.appendRows(t.messages[:0], batch, lo, hi, maxShareBuffer)
	return next
}

// Describe announces the rows of a statement in the simple protocol.
func (c *conn) Describe(fields []query.Field, formats []int16) {
	c.describeRows(fields, formats)
	c.rows.reset(fields, formats, c.session.TextEncoder)
}

// describeRows sends RowDescription, or NoData for nil fields.
func (c *conn) describeRows(fields []query.Field, formats []int16) {
	if fields == nil {
		c.sendEmpty('n')
		return
	}
	start := len(c.out)
	out := binary.BigEndian.AppendUint16(beginMessage(c.out, 'T'), uint16(len(fields)))
	for i, field := range fields {
		out = append(append(out, field.Name...), 0)
		out = binary.BigEndian.AppendUint32(out, uint32(field.Table))
		out = binary.BigEndian.AppendUint16(out, uint16(field.Column))
		out = binary.BigEndian.AppendUint32(out, field.Type.OID())
		out = binary.BigEndian.AppendUint16(out, uint16(field.Type.Size()))
		out = binary.BigEndian.AppendUint32(out, uint32(field.Type.Typmod()))
		out = binary.BigEndian.AppendUint16(out, uint16(formatOf(formats, i)))
	}
	c.out = endMessage(out, start)
}

// Rows sends a batch of the running statement.
func (c *conn) Rows(ctx context.Context, batch *column.Batch) error {
	if err := c.rows.gauge.Reach(batch.Size()/max(batch.Rows, 1)*c.rows.appetite(), "a row of the result"); err != nil {
		return err
	}
	if c.rows.header != nil && batch.Rows > 0 {
		c.sendCopyData(c.rows.copying.AppendRow(nil, batch, 0))
		batch = batch.Slice(1, batch.Rows)
	}
	if batch.Rows > 1 {
		if shares := min(batch.Rows, batch.Size()/shareSize); shares > 1 {
			return c.sendShares(ctx, batch, shares)
		}
	}
	for row := 0; row < batch.Rows; {
		c.out, row = c.rows.appendRows(c.out, batch, row, batch.Rows, flushSize)
		if err := c.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sendShares encodes a large batch on all cores. Workers take its shares in rotation, and pass around the
// turn to write, so one writes while the others encode and the rows stay in order.
func (c *conn) sendShares(ctx context.Context, batch *column.Batch, shares int) error {
	if err := c.Flush(ctx); err != nil {
		return err
	}
	for i := len(c.rows.loops); i < len(c.rows.values); i++ {
		c.rows.loops = append(c.rows.loops, loopFor(c.rows.fields[i].Type, formatOf(c.rows.formats, i), c.rows.values[i]))
	}
	workers := min(shares, runtime.GOMAXPROCS(0))
	turns := make([]chan struct{}, workers)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() (err error) {
			debug.SetPanicOnFault(true)
			next := turns[(worker+1)%workers]
			// A worker that fails closes the next one's turn, which stops each of them in order.
			defer func() {
				if cause := recover(); cause != nil {
					err = fault.Error(cause)
				}
				close(next)
			}()
			for share := worker; share < shares; share += workers {
				sent, err := c.sendShare(ctx, batch, batch.Rows*share/shares, batch.Rows*(share+1)/shares, turns[worker])
				if !sent {
					return err
				}
				next <- struct{}{}
			}
			return nil
		})
	}
	return group.Wait()
}

// sendShare encodes rows lo to hi and writes them when its turn has come.
func (c *conn) sendShare(ctx context.Context, batch *column.Batch, lo, hi int, turn <-chan struct{}) (sent bool, err error) {
	t := tiles.Get().(*tile)
	defer func() {
		if cap(t.messages) <= 4*maxShareBuffer {
			tiles.Put(t)
		}
	}()
	lo = c.rows.fill(t, batch, lo, hi)
	if _, open := <-turn; !open {
		return false, nil
	}
	for err = c.write(ctx, t.messages); err == nil && lo < hi; err = c.write(ctx, t.messages) {
		lo = c.rows.fill(t, batch, lo, hi)
	}
	return err == nil, err
}
