package text

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/mirror/field"
)

// encoder writes the entries of a piece.
type encoder struct {
	*Builder
	scale   scale
	entries []byte
	// These hold the rows of one term, and where the occurrences in each start.
	holders, starts []uint32
	numbers         []uint32
}

// encode returns the piece of the rows that have been gathered.
func (b *Builder) encode() []byte {
	sorted, ends := b.invert()
	ids := b.inOrder(ends)
	e := encoder{Builder: b, scale: scaleOf(meanLength(b.tokens, b.rows))}
	e.entries = make([]byte, 1, 4*len(sorted)+24*len(ids)+2*padding) // no entry is at 0
	starts, slots := make([]uint32, len(ids)), make([]uint32, 1<<bits.Len(uint(len(ids)*3/2)))
	for i, id := range ids {
		term := b.text(id)
		starts[i] = uint32(len(e.entries))
		e.entries = append(binary.AppendUvarint(e.entries, uint64(len(term))), term...)
		e.appendPostings(sorted[startOf(ends, id):ends[id]])
		slot := int(uint32(xxh3.HashString(term))) & (len(slots) - 1)
		for slots[slot] != 0 {
			slot = (slot + 1) & (len(slots) - 1)
		}
		slots[slot] = starts[i]
	}
	e.reserve(padding)
	w := field.Writer{Data: make([]byte, 0, len(e.entries)+2*len(b.lengths)+4*len(starts)+4*len(slots)+128)}
	for _, n := range []int{format, int(b.first), int(b.first) + len(b.lengths), b.rows, b.tokens} {
		w.Int(n)
	}
	for _, numbers := range []any{b.lengths, starts, slots} {
		w.Int(binary.Size(numbers))
		w.Data, _ = binary.Append(w.Data, binary.LittleEndian, numbers) // it fails only for other types
	}
	w.Bytes(e.entries)
	return w.Data
}

func startOf(ends []uint32, id uint32) uint32 {
	if id == 0 {
		return 0
	}
	return ends[id-1]
}

// inOrder returns the terms that occur, in the order of their bytes.
func (v *vocabulary) inOrder(ends []uint32) []uint32 {
	type keyed struct {
		prefix uint64
		id     uint32
	}
	terms := make([]keyed, 0, len(v.spans))
	for id := range uint32(len(v.spans)) {
		if ends[id] > startOf(ends, id) {
			var prefix [8]byte
			copy(prefix[:], v.text(id))
			terms = append(terms, keyed{binary.BigEndian.Uint64(prefix[:]), id})
		}
	}
	slices.SortFunc(terms, func(a, b keyed) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return strings.Compare(v.text(a.id), v.text(b.id))
	})
	ids := make([]uint32, len(terms))
	for i, t := range terms {
		ids[i] = t.id
	}
	return ids
}

// reserve appends zeros, and returns where they start.
func (e *encoder) reserve(bytes int) int {
	e.entries = append(e.entries, make([]byte, bytes)...)
	return len(e.entries) - bytes
}

func (e *encoder) put(at int, n uint32) { binary.LittleEndian.PutUint32(e.entries[at:], n) }

func (e *encoder) appendPostings(occurrences []occurrence) {
	e.holders, e.starts = e.holders[:0], e.starts[:0]
	for i, o := range occurrences {
		if i == 0 || o.of != occurrences[i-1].of {
			e.holders, e.starts = append(e.holders, o.of), append(e.starts, uint32(i))
		}
	}
	e.starts = append(e.starts, uint32(len(occurrences)))
	count := len(e.holders)
	blocks, dense := (count+blockRows-1)/blockRows, isDense(uint32(count), uint32(len(e.lengths)))
	e.entries = binary.AppendUvarint(e.entries, uint64(count))
	head := e.reserve(4)
	if blocks > 1 {
		e.reserve(12 * blocks)
	}
	if dense {
		e.appendBitmap()
	}
	body, base, least := len(e.entries), e.first, float32(math.MaxFloat32)
	for i := range blocks {
		lo, hi, offset := i*blockRows, min((i+1)*blockRows, count), len(e.entries)-body
		cost := e.appendBlock(occurrences, lo, hi, base, dense)
		if base, least = e.holders[hi-1]+1, min(least, cost); blocks > 1 {
			e.put(head+4+4*i, math.Float32bits(cost))
			e.put(head+4+4*(blocks+i), e.holders[hi-1])
			e.put(head+4+4*(2*blocks+i), uint32(offset))
		}
	}
	e.put(head, math.Float32bits(least))
}

func (e *encoder) appendBitmap() {
	words := (len(e.lengths) + 63) / 64
	start := e.reserve(12 * words)
	for _, row := range e.holders {
		e.entries[start+int(row-e.first)/8] |= 1 << (row % 8)
	}
	rank := 0
	for i := range words {
		e.put(start+8*words+4*i, uint32(rank))
		rank += bits.OnesCount64(binary.LittleEndian.Uint64(e.entries[start+8*i:]))
	}
}

// appendBlock writes the postings from lo to hi, and returns their least cost.
func (e *encoder) appendBlock(occurrences []occurrence, lo, hi int, base uint32, dense bool) float32 {
	widths := e.reserve(3)
	pack := func(which int) {
		var width uint8
		e.entries, width = appendPacked(e.entries, e.numbers)
		e.entries[widths+which], e.numbers = width, e.numbers[:0]
	}
	for i := lo; i < hi && !dense; i++ {
		e.numbers = append(e.numbers, e.holders[i]-base)
	}
	pack(0)
	least, repeats := float32(math.MaxFloat32), uint32(0)
	e.numbers = append(e.numbers, 0)
	for i := lo; i < hi; i++ {
		frequency := e.starts[i+1] - e.starts[i]
		if e.detail == Rows {
			frequency = 1
		}
		repeats += frequency - 1
		e.numbers = append(e.numbers, repeats)
		if cost := e.scale.cost(frequency, e.lengths[e.holders[i]-e.first]); cost < least {
			least = cost
		}
	}
	pack(1)
	if e.detail == Positions {
		for _, o := range occurrences[e.starts[lo]:e.starts[hi]] {
			e.numbers = append(e.numbers, o.position)
		}
		pack(2)
	}
	return least
}
