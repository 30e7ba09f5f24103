package orc

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// utcEpoch is the second at which 2015 began.
const utcEpoch = 1_420_070_400

// encode writes the streams of values that are not NULL, given where each stride starts among them.
func (w *writer) encode(c *writtenColumn, v *column.Vector, starts []int) {
	wide, narrow := column.Values[int64](v), column.Values[int32](v)
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutList:
		w.open(c, lengthStream).writeIntegers(unsigned, starts, func(row int) int64 { return int64(v.Offsets[row+1] - v.Offsets[row]) })
	case layout == types.LayoutBool:
		c.encoding = directEncoding
		w.open(c, dataStream).writeBits(column.Values[bool](v), true, starts)
	case layout == types.LayoutInt32:
		w.open(c, dataStream).writeIntegers(signed, starts, func(row int) int64 { return int64(narrow[row]) })
	case v.Type.Kind == types.Timestamp || v.Type.Kind == types.TimestampTZ:
		w.open(c, dataStream).writeIntegers(signed, starts, func(row int) int64 { return storedSeconds(wide[row]) })
		w.open(c, secondaryStream).writeIntegers(unsigned, starts, func(row int) int64 { return storedNanos(wide[row]) })
	case layout == types.LayoutInt64:
		w.open(c, dataStream).writeIntegers(signed, starts, func(row int) int64 { return wide[row] })
	case layout == types.LayoutNumeric:
		w.open(c, dataStream).writeRows(starts, func(dst []byte, row int) []byte { return appendCoefficient(dst, v.Decimal(row)) })
		w.open(c, secondaryStream).writeIntegers(signed, starts, func(int) int64 { return int64(v.Type.Scale) })
	case layout == types.LayoutBytes:
		w.encodeStrings(c, v, starts)
	default:
		c.encoding = directEncoding
		data := w.open(c, dataStream)
		for i, start := range starts[:len(starts)-1] {
			data.mark()
			data.pending = append(data.pending, v.Slice(start, starts[i+1]).Data...)
		}
	}
}

// writeRows writes the bytes that appendRow gives for the rows of each stride.
func (s *outStream) writeRows(starts []int, appendRow func(dst []byte, row int) []byte) {
	for i, start := range starts[:len(starts)-1] {
		s.mark()
		for row := start; row < starts[i+1]; row++ {
			if s.pending = appendRow(s.pending, row); len(s.pending) >= writtenBlockSize {
				s.cut(writtenBlockSize)
			}
		}
	}
}

func (w *writer) encodeStrings(c *writtenColumn, v *column.Vector, starts []int) {
	writeStrings := func(kind int, strings *column.Vector, starts []int) {
		w.open(c, kind).writeRows(starts, func(dst []byte, row int) []byte { return append(dst, strings.Bytes(row)...) })
		w.open(c, lengthStream).writeIntegers(unsigned, starts, func(row int) int64 { return int64(len(strings.Bytes(row))) })
	}
	var dictionary *column.Vector
	var codes []uint32
	if v.Type.Kind == types.Text {
		dictionary, codes = datafile.Distinct(v)
	}
	if dictionary == nil {
		writeStrings(dataStream, v, starts)
		return
	}
	// The format wants its dictionaries in order.
	order, ranks, sorted := make([]uint32, dictionary.Len()), make([]int64, dictionary.Len()), column.New(v.Type)
	for code := range order {
		order[code] = uint32(code)
	}
	slices.SortFunc(order, func(a, b uint32) int { return bytes.Compare(dictionary.Bytes(int(a)), dictionary.Bytes(int(b))) })
	for rank, code := range order {
		ranks[code] = int64(rank)
	}
	sorted.AppendRows(dictionary, order)
	c.encoding, c.dictionarySize = dictionaryV2Encoding, sorted.Len()
	w.open(c, dataStream).writeIntegers(unsigned, starts, func(row int) int64 { return ranks[codes[row]] })
	writeStrings(dictionaryStream, sorted, []int{0, sorted.Len()})
	for _, s := range c.streams[len(c.streams)-2:] {
		s.positions = nil
	}
}

func storedSeconds(micros int64) int64 {
	return datetime.FloorDiv(micros, datetime.Millisecond)/1000 - utcEpoch
}

func storedNanos(micros int64) int64 {
	digits, zeros := datetime.FloorMod(micros, datetime.Second), int64(3)
	if digits == 0 {
		return 0
	}
	for ; digits%10 == 0; zeros++ {
		digits /= 10
	}
	return digits<<3 | (zeros - 1)
}

func appendCoefficient(dst []byte, d decimal.Decimal) []byte {
	if small, isSmall := d.Small(); isSmall {
		return binary.AppendVarint(dst, small)
	}
	zigzag := new(big.Int).Lsh(d.Big(), 1)
	if zigzag.Sign() < 0 {
		zigzag.Not(zigzag)
	}
	for ; zigzag.BitLen() > 7; zigzag.Rsh(zigzag, 7) {
		dst = append(dst, byte(zigzag.Bits()[0])|0x80)
	}
	return append(dst, byte(zigzag.Uint64()))
}
