package rowdiff

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Rows are matched by a 128-bit digest of their identity, which is the key or else every column. The digests of the
// removed rows are held in memory. If they need more than a share of the budget, each of several passes takes some.
const (
	bytesPerRow = 80
	budgetShare = 8
	leastMemory = 64 << 10
)

var (
	positionType = types.Int8.Type()
	seeds        = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
)

type digest [2]uint64

// candidate is a removed row. Next is the place, counted from 1, of another with its digest, or 0.
type candidate struct {
	number, position int64
	next             int
}

type matcher struct {
	Observer
	removed, added *side
	emit           Emit
	identity       []catalog.Column

	pass, passes uint64
	heads        map[digest]int
	candidates   []candidate
}

func newMatcher(o Observer, removed, added *side, emit Emit) *matcher {
	m := &matcher{Observer: o, removed: removed, added: added, emit: emit, heads: map[digest]int{}}
	for _, i := range o.Key {
		m.identity = append(m.identity, o.Columns[i])
	}
	if len(o.Key) == 0 {
		m.identity = o.Columns
	}
	return m
}

func (m *matcher) run(ctx context.Context) error {
	need := m.removed.table.Rows() * bytesPerRow
	size := min(need, max(m.Memory.Limit()/budgetShare, leastMemory))
	for !m.Memory.TryReserve(size) {
		if size <= leastMemory {
			m.Memory.Charge(size)
			break
		}
		size /= 2
	}
	defer m.Memory.Release(size)
	for m.passes = uint64((need + size - 1) / size); m.pass < m.passes; m.pass++ {
		clear(m.heads)
		m.candidates = m.candidates[:0]
		if err := m.collect(ctx); err != nil {
			return err
		}
		if err := m.probe(ctx); err != nil {
			return err
		}
	}
	return nil
}

// digests visits the rows of a side that belong to this pass, and calls done after each batch.
func (m *matcher) digests(ctx context.Context, s *side, visit func(d digest, number, position int64), done func() error) error {
	rows, image := newFetcher(s.table, m.identity), newImager(m.identity)
	return s.scan(ctx, func(numbers, positions []int64) error {
		if err := rows.fetch(ctx, positions); err != nil {
			return err
		}
		for row, number := range numbers {
			data := image.of(rows.Batch, row)
			if first := maphash.Bytes(seeds[0], data); first%m.passes == m.pass {
				visit(digest{first, maphash.Bytes(seeds[1], data)}, number, positions[row])
			}
		}
		return done()
	})
}

func (m *matcher) collect(ctx context.Context) error {
	return m.digests(ctx, m.removed, func(d digest, number, position int64) {
		m.candidates = append(m.candidates, candidate{number, position, m.heads[d]})
		m.heads[d] = len(m.candidates)
	}, ctx.Err)
}

func (m *matcher) probe(ctx context.Context) error {
	var from, to []int64
	before, after := newFetcher(m.removed.table, m.Columns), newFetcher(m.added.table, m.Columns)
	return m.digests(ctx, m.added, func(d digest, number, position int64) {
		if head := m.heads[d]; head != 0 {
			c := m.candidates[head-1]
			m.heads[d] = c.next
			m.removed.match(c.number)
			m.added.match(number)
			from, to = append(from, c.position), append(to, position)
		}
	}, func() error {
		defer func() { from, to = from[:0], to[:0] }()
		if len(m.Key) == 0 || len(from) == 0 {
			return nil
		}
		if err := before.fetch(ctx, from); err != nil {
			return err
		}
		if err := after.fetch(ctx, to); err != nil {
			return err
		}
		return m.emitUpdates(before.Batch, after.Batch)
	})
}

// emitUpdates passes on the pairs of rows that differ.
func (m *matcher) emitUpdates(before, after *column.Batch) error {
	var differing []uint32
	was, is := newImager(m.Columns), newImager(m.Columns)
	for row := range before.Rows {
		if !bytes.Equal(was.of(before, row), is.of(after, row)) {
			differing = append(differing, uint32(row))
		}
	}
	switch len(differing) {
	case 0:
		return nil
	case before.Rows:
		return m.emit(before, after)
	}
	from, to := column.NewBatch(before.Types()), column.NewBatch(after.Types())
	from.AppendRows(before, differing)
	to.AppendRows(after, differing)
	return m.emit(from, to)
}

// imager writes rows as bytes that are the same only if nothing can tell the rows apart.
type imager struct {
	encoders []codec.Encoder
	data     []byte
}

func newImager(columns []catalog.Column) *imager {
	m := &imager{}
	for _, c := range columns {
		m.encoders = append(m.encoders, codec.BinaryEncoder(c.Type))
	}
	return m
}

// of returns the image of a row, which is valid until the next call. Each value is followed by its length plus one,
// and a NULL is a zero.
func (m *imager) of(batch *column.Batch, row int) []byte {
	m.data = m.data[:0]
	for i, v := range batch.Columns {
		start, length := len(m.data), 0
		if !v.IsNull(row) {
			m.data = m.encoders[i](m.data, v, row)
			length = len(m.data) - start + 1
		}
		m.data = binary.LittleEndian.AppendUint32(m.data, uint32(length))
	}
	return m.data
}
