package pgwire

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// A large result is encoded a tile of rows at a time, small enough to stay in the processor's cache. Each
// column is first turned into cells, a length and the bytes of a value, by a loop that reads it in order and
// knows its type. The cells are then dealt out into rows.

const (
	// blockSize is the bytes that are moved at once, without regard to where a shorter cell ends.
	blockSize = 32
	// rowHeaderSize is that of a DataRow's type, length and number of values.
	rowHeaderSize = 7
	nullLength    = 0xffffffff
)

// cellLoop appends the cells of rows lo to hi. It may stop early once buf has more than limit bytes, and
// returns the next row, which is past lo.
type cellLoop func(buf []byte, v *column.Vector, lo, hi, limit int) ([]byte, int)

// loopFor returns the loop for values of a type in a format, whose encoder is given.
func loopFor(t types.Type, format int16, encode codec.Encoder) cellLoop {
	switch inBinary := format == pgproto3.BinaryFormat; {
	case t.Is(types.Text), t.Is(types.Varchar):
		return textCells
	case inBinary && (t.Is(types.Int4) || t.Is(types.Float4)):
		return wordCells[int32]
	case inBinary && (t.Is(types.Int8) || t.Is(types.Float8)):
		return wordCells[int64]
	case !inBinary && (t.Is(types.Int2) || t.Is(types.Int4)):
		return digitCells[int32]
	case !inBinary && t.Is(types.Int8):
		return digitCells[int64]
	}
	return func(buf []byte, v *column.Vector, lo, hi, limit int) ([]byte, int) {
		for row := lo; row < hi; row++ {
			if buf = binary.BigEndian.AppendUint32(buf, nullLength); !v.IsNull(row) {
				start := len(buf)
				buf = encode(buf, v, row)
				if binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start)); len(buf) > limit {
					return buf, row + 1
				}
			}
		}
		return buf, hi
	}
}

func textCells(buf []byte, v *column.Vector, lo, hi, limit int) ([]byte, int) {
	for row := lo; row < hi; row++ {
		if v.IsNull(row) {
			buf = binary.BigEndian.AppendUint32(buf, nullLength)
			continue
		}
		value := v.Bytes(row)
		if buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(value))), value...); len(buf) > limit {
			return buf, row + 1
		}
	}
	return buf, hi
}

// wordCells writes integers, or the bits of floats, in network order.
func wordCells[T int32 | int64](buf []byte, v *column.Vector, lo, hi, _ int) ([]byte, int) {
	at, width := len(buf), v.Width()
	buf = room(buf, (hi-lo)*12)
	for i, value := range column.Values[T](v)[lo:hi] {
		cell := buf[at : at+12]
		if v.IsNull(lo + i) {
			binary.BigEndian.PutUint32(cell, nullLength)
			at += 4
			continue
		}
		binary.BigEndian.PutUint32(cell, uint32(width))
		binary.BigEndian.PutUint64(cell[4:], uint64(value)<<((64-8*width)&63))
		at += 4 + width
	}
	return buf[:at], hi
}

// digitCells writes integers in decimal, eight digits at a time.
func digitCells[T int32 | int64](buf []byte, v *column.Vector, lo, hi, _ int) ([]byte, int) {
	const longestCell, group, zeros = 4 + len("-9223372036854775808"), 100_000_000, 0x3030303030303030
	at := len(buf)
	buf = room(buf, (hi-lo)*longestCell+8)
	for i, value := range column.Values[T](v)[lo:hi] {
		if at += 4; v.IsNull(lo + i) {
			binary.BigEndian.PutUint32(buf[at-4:], nullLength)
			continue
		}
		start, leading := at, uint64(value)
		if buf[at] = '-'; value < 0 {
			at, leading = at+1, -leading
		}
		var groups [2]uint64
		count := 0
		for ; leading >= group; count++ {
			leading, groups[count] = leading/group, leading%group
		}
		digits := eightDigits(leading)
		skipped := bits.TrailingZeros64(digits|1<<56) / 8
		binary.LittleEndian.PutUint64(buf[at:], (digits|zeros)>>(8*skipped))
		for at += 8 - skipped; count > 0; at, count = at+8, count-1 {
			binary.LittleEndian.PutUint64(buf[at:], eightDigits(groups[count-1])|zeros)
		}
		binary.BigEndian.PutUint32(buf[start-4:], uint32(at-start))
	}
	return buf[:at], hi
}

// eightDigits returns the decimal digits of a number below 10^8, one in each byte and the first in the lowest.
// It halves the number three times, dividing all the parts at once by multiplying with a reciprocal.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0xf_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// room lengthens buf by n bytes of any content.
func room(buf []byte, n int) []byte { return slices.Grow(buf, n)[:len(buf)+n] }

// tile is the working memory of one core.
type tile struct {
	cells []byte
	// next has the place in cells of each column's next cell.
	next     []int
	messages []byte
}

// encode sets messages to the DataRows from row lo until hi, or until they take about limit bytes, and
// returns the next row.
func (t *tile) encode(loops []cellLoop, columns []*column.Vector, lo, hi, limit int) int {
	t.cells, t.next = t.cells[:0], t.next[:0]
	for i, v := range columns {
		t.next = append(t.next, len(t.cells))
		t.cells, hi = loops[i](t.cells, v, lo, hi, max(limit, len(t.cells)+limit/len(columns)))
	}
	cells := room(t.cells, blockSize)
	out, at := room(t.messages[:0], len(cells)+(hi-lo)*rowHeaderSize), 0
	for range hi - lo {
		start := at
		at += rowHeaderSize
		for i, from := range t.next {
			block := (*[blockSize]byte)(cells[from:])
			size := 4 + max(0, int(int32(binary.BigEndian.Uint32(block[:]))))
			if size <= blockSize {
				moved := *block
				*(*[blockSize]byte)(out[at:]) = moved
			} else {
				copy(out[at:], cells[from:from+size])
			}
			t.next[i], at = from+size, at+size
		}
		out[start] = 'D'
		binary.BigEndian.PutUint32(out[start+1:], uint32(at-start-1))
		binary.BigEndian.PutUint16(out[start+5:], uint16(len(columns)))
	}
	t.cells, t.messages = cells, out[:at]
	return hi
}
