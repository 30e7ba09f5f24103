package datafile

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Writer makes a file of some rows, a whole column at a time.
type Writer interface {
	// Add takes a column in a type that package portable gives: boolean, an integer, a float, numeric with a precision
	// of up to 38, text, bytea, date, time, a timestamp, uuid, or an array of one.
	Add(label Label, v *column.Vector) error
	// EndColumns writes what is left of the file but its footer.
	EndColumns() error
	// Footer returns the rest of the file, with some keys and their values, which are UTF-8. The last pair, if it is
	// short, lies there as it is.
	Footer(metadata ...[2]string) []byte
}

// Label is what a file calls a column. ElementID is the field id of an array's elements.
type Label struct {
	Name          string
	ID, ElementID int32
	// Required says, in Parquet, that a column which is no array can have no NULL.
	Required bool
}

// Present returns the rows of v that are not NULL. It may share v's memory.
func Present(v *column.Vector) *column.Vector {
	if !slices.Contains(v.Nulls, true) {
		all := v.Slice(0, v.Len())
		all.Nulls = nil
		return all
	}
	rows := make([]uint32, 0, v.Len())
	for row, isNull := range v.Nulls {
		if !isNull {
			rows = append(rows, uint32(row))
		}
	}
	present := column.New(v.Type)
	present.Gather(v, rows)
	present.Nulls = nil
	return present
}

// Elements returns the elements of all the arrays of a vector that has no NULLs.
func Elements(arrays *column.Vector) *column.Vector {
	return arrays.Elems.Slice(int(arrays.Offsets[0]), int(arrays.Offsets[arrays.Len()]))
}

// A dictionary is kept small, since a reader must decode all of it for any one row.
const (
	maxDictionaryValues = 16 << 10
	maxDictionaryBytes  = 128 << 10
	leastUsesOfValue    = 4
)

// Distinct returns the distinct values of a vector with no NULLs, and the place among them of each row. It returns nil if
// they are too many for a dictionary. Floats are distinct if their bits are.
func Distinct(v *column.Vector) (dictionary *column.Vector, codes []uint32) {
	limit := min(v.Len()/leastUsesOfValue, maxDictionaryValues)
	if limit == 0 || v.Width() == 1 {
		return nil, nil
	}
	type slot struct {
		key  uint64
		code uint32 // plus one
	}
	shift := 64 - bits.Len(uint(2*limit))
	slots, firsts, size := make([]slot, 1<<(64-shift)), []uint32(nil), 0
	isBytes, wide, narrow := v.Width() == 0 || v.Dict != nil, column.Values[int64](v), column.Values[uint32](v)
	for row := range v.Len() {
		var key uint64
		var value []byte
		switch {
		case isBytes:
			value = v.Bytes(row)
			key = xxh3.Hash(value)
		case v.Width() == 8:
			key = uint64(wide[row])
		default:
			key = uint64(narrow[row])
		}
		at := key * 0x9e3779b97f4a7c15 >> shift
		for s := slots[at]; s.code != 0 && (s.key != key || isBytes && !bytes.Equal(value, v.Bytes(int(firsts[s.code-1])))); s = slots[at] {
			at = (at + 1) & uint64(len(slots)-1)
		}
		if slots[at].code == 0 {
			if size += len(value) + 4; len(firsts) == limit || size > maxDictionaryBytes {
				return nil, nil
			}
			firsts = append(firsts, uint32(row))
			slots[at] = slot{key, uint32(len(firsts))}
		}
		if row == 4*maxDictionaryValues {
			codes = slices.Grow(codes, v.Len()-row)
		}
		codes = append(codes, slots[at].code-1)
	}
	dictionary = column.New(v.Type)
	dictionary.AppendRows(v, firsts)
	return dictionary, codes
}

// Extremes returns a vector of the least and the greatest value of one with no NULLs, or nil if it is empty or has a
// float that is NaN. Negative zero is less than zero.
func Extremes(v *column.Vector) *column.Vector {
	switch layout := v.Type.Layout(); {
	case v.Len() == 0:
		return nil
	case layout == types.LayoutBool:
		return column.Of(v.Type, slices.Min(v.Data) != 0, slices.Max(v.Data) != 0)
	case layout == types.LayoutInt32:
		return numberExtremes[int32](v)
	case layout == types.LayoutInt64, v.IsScaled():
		return numberExtremes[int64](v)
	case layout == types.LayoutFloat32:
		return numberExtremes[float32](v)
	case layout == types.LayoutFloat64:
		return numberExtremes[float64](v)
	}
	compare := func(a, b int) int { return bytes.Compare(v.Bytes(a), v.Bytes(b)) }
	if v.Type.Is(types.Numeric) {
		compare = func(a, b int) int { return v.Decimal(a).Cmp(v.Decimal(b)) }
	}
	least, greatest := 0, 0
	for row := range v.Len() {
		if compare(row, least) < 0 {
			least = row
		} else if compare(row, greatest) > 0 {
			greatest = row
		}
	}
	extremes := column.New(v.Type)
	extremes.AppendRows(v, []uint32{uint32(least), uint32(greatest)})
	return extremes
}

func numberExtremes[T int32 | int64 | float32 | float64](v *column.Vector) *column.Vector {
	values := column.Values[T](v)
	least, greatest := values[0], values[0]
	for _, value := range values {
		least, greatest = min(least, value), max(greatest, value)
	}
	if math.IsNaN(float64(least)) {
		return nil
	}
	extremes := column.Of(v.Type, least, greatest)
	extremes.Scale = v.Scale
	return extremes
}

// boundBytes is where a bound on byte strings is cut short.
const boundBytes = 64

// ShortBounds returns bounds on text or bytea that are cut short where they can be, and are still UTF-8 if they were.
func ShortBounds(extremes *column.Vector) (lower, upper []byte) {
	lower, upper = extremes.Bytes(0), extremes.Bytes(1)
	if end := boundBytes; len(lower) > end {
		for end > 0 && !utf8.RuneStart(lower[end]) {
			end--
		}
		lower = lower[:end]
	}
	if len(upper) <= boundBytes {
		return lower, upper
	}
	for end := boundBytes - 1; end >= 0; end-- {
		if !extremes.Type.Is(types.Text) {
			if upper[end] < math.MaxUint8 {
				return lower, append(upper[:end:end], upper[end]+1)
			}
		} else if last, _ := utf8.DecodeRune(upper[end:]); utf8.RuneStart(upper[end]) && utf8.ValidRune(last+1) {
			return lower, utf8.AppendRune(upper[:end:end], last+1)
		}
	}
	return lower, upper
}

// The compressors fail only on bad options, or if their destination does.
var (
	zstdEncoders = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
		return encoder
	}}
	gzipWriters    = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}
)

// Compress returns src compressed, in the memory of buffer if that has room. Snappy and LZ4 give bare blocks.
func Compress(compression catalog.Compression, buffer, src []byte) []byte {
	switch compression {
	case catalog.Snappy:
		return s2.EncodeSnappy(buffer[:cap(buffer)], src)
	case catalog.Zstd:
		encoder := zstdEncoders.Get().(*zstd.Encoder)
		defer zstdEncoders.Put(encoder)
		return encoder.EncodeAll(src, buffer[:0])
	case catalog.Gzip:
		writer, out := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(buffer[:0])
		defer gzipWriters.Put(writer)
		writer.Reset(out)
		_, _ = writer.Write(src)
		_ = writer.Close()
		return out.Bytes()
	case catalog.LZ4:
		compressor := lz4Compressors.Get().(*lz4.Compressor)
		defer lz4Compressors.Put(compressor)
		buffer = slices.Grow(buffer[:0], lz4.CompressBlockBound(len(src)))
		n, _ := compressor.CompressBlock(src, buffer[:cap(buffer)])
		return buffer[:n]
	}
	return append(buffer[:0], src...)
}
