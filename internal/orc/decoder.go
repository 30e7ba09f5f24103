package orc

import (
	"bytes"
	"math"
	"math/big"
	"sync/atomic"
	"unicode/utf8"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// maxBytes bounds the byte strings of one vector.
const maxBytes = math.MaxInt32

// decoder yields the values of a scalar column that are not NULL. A failure is left in its source.
type decoder interface {
	// read appends n values, which are at most column.BatchRows.
	read(dst *column.Vector, n int)
	skip(n int)
	seek(p *positions)
}

// columnStreams opens the streams of a column in a stripe.
type columnStreams struct {
	*source
	*columnLayout
}

func (c columnStreams) stream(kind int) *stream { return c.open(c.columnLayout.streams[kind]) }

func (c columnStreams) integers(kind int, sign signedness) *runs[int64] {
	if c.encoding >= directV2Encoding {
		return &runs[int64]{stream: c.stream(kind), decode: sign.decodeV2}
	}
	return &runs[int64]{stream: c.stream(kind), decode: sign.decodeV1}
}

func (c columnStreams) decoder(n *node, zone string) decoder {
	switch n.kind {
	case kindBoolean:
		return &booleanDecoder{bits: bits{bytes: byteRuns(c.stream(dataStream))}}
	case kindByte:
		return &byteDecoder{runs: byteRuns(c.stream(dataStream))}
	case kindShort, kindInt, kindDate:
		return &narrowDecoder{runs: c.integers(dataStream, signed)}
	case kindLong:
		return longDecoder{c.integers(dataStream, signed)}
	case kindFloat:
		return floatDecoder{c.stream(dataStream), 4}
	case kindDouble:
		return floatDecoder{c.stream(dataStream), 8}
	case kindDecimal:
		return &decimalDecoder{coefficients: c.stream(dataStream), scales: c.integers(secondaryStream, signed)}
	case kindTimestamp, kindInstant:
		if n.kind == kindInstant {
			zone = "UTC"
		}
		d := newTimestampDecoder(c.integers(dataStream, signed), c.integers(secondaryStream, unsigned), zone)
		if n.field.Type.Is(types.Int4) {
			return nanosDecoder{d}
		}
		return d
	}
	lengths := c.integers(lengthStream, unsigned)
	if c.encoding == dictionaryEncoding || c.encoding == dictionaryV2Encoding {
		entries := &stringDecoder{data: c.stream(dictionaryStream), lengths: lengths}
		return &dictionaryDecoder{runs: c.integers(dataStream, unsigned), entries: entries, size: c.dictionarySize, kept: &c.dictionary}
	}
	return &stringDecoder{data: c.stream(dataStream), lengths: lengths}
}

type booleanDecoder struct {
	bits
	passed []bool
}

func (d *booleanDecoder) read(dst *column.Vector, n int) { d.bits.read(column.Extend[bool](dst, n), 1) }

func (d *booleanDecoder) skip(n int) {
	d.passed = sized(d.passed, n)
	d.bits.read(d.passed, 1)
}

type byteDecoder struct {
	*runs[byte]
	stored []byte
}

func (d *byteDecoder) read(dst *column.Vector, n int) {
	d.stored = sized(d.stored, n)
	d.runs.read(d.stored)
	values := column.Extend[int32](dst, n)
	for i, b := range d.stored {
		values[i] = int32(int8(b))
	}
}

// narrowDecoder yields the integers that a vector holds in 32 bits.
type narrowDecoder struct {
	*runs[int64]
	wide []int64
}

func (d *narrowDecoder) read(dst *column.Vector, n int) {
	d.wide = sized(d.wide, n)
	d.runs.read(d.wide)
	values := column.Extend[int32](dst, n)
	for i, value := range d.wide {
		values[i] = int32(value)
	}
	if dst.Type.Kind == types.Date {
		for _, days := range d.wide {
			if !datetime.ValidDate(days) {
				d.fail(d.file.outOfRange("date"))
				return
			}
		}
	}
}

type longDecoder struct{ *runs[int64] }

func (d longDecoder) read(dst *column.Vector, n int) { d.runs.read(column.Extend[int64](dst, n)) }

// floatDecoder copies values, which are stored as a vector holds them.
type floatDecoder struct {
	*stream
	width int64
}

func (d floatDecoder) read(dst *column.Vector, n int) {
	dst.Data = d.appendTo(dst.Data, int64(n)*d.width)
	padNulls(dst)
}

func (d floatDecoder) skip(n int) { d.stream.skip(int64(n) * d.width) }

// padNulls gives flags to the rows that were added straight to a vector's buffers.
func padNulls(v *column.Vector) {
	if v.HasNulls() {
		v.NullFlags()
	}
}

// decimalDecoder reads coefficients, which are zigzag varints of any length, each with its own scale.
type decimalDecoder struct {
	coefficients   *stream
	scales         *runs[int64]
	scratch, small []int64
}

func (d *decimalDecoder) read(dst *column.Vector, n int) {
	d.scratch = sized(d.scratch, n)
	d.scales.read(d.scratch)
	for _, scale := range d.scratch[d.readSmall(dst):] {
		if scale < -maxPrecision || scale > 2*maxPrecision {
			d.scales.damaged("a decimal has a scale of %d", scale)
			return
		}
		value := d.next(int32(scale))
		if declared := int32(dst.Type.Scale); dst.Type.HasMod && value.Scale() != declared {
			var err error
			if value, err = value.Round(declared); err != nil {
				d.scales.fail(err)
				return
			}
		}
		dst.AppendDecimal(value)
	}
}

// readSmall appends the first values for as long as they have the scale of a type that fits 64 bits, and returns their number.
func (d *decimalDecoder) readSmall(dst *column.Vector) int {
	if !dst.Type.HasMod || dst.Type.Precision > decimal.MaxPow10 {
		return 0
	}
	d.small = d.small[:0]
	for _, scale := range d.scratch {
		if scale != int64(dst.Type.Scale) {
			break
		}
		d.small = append(d.small, signed.value(d.coefficients.varint()))
	}
	dst.AppendVector(column.FromScaled(dst.Type, d.small, int32(dst.Type.Scale), nil))
	return len(d.small)
}

func (d *decimalDecoder) next(scale int32) decimal.Decimal {
	var low uint64
	for shift := 0; shift < 63; shift += 7 {
		b := d.coefficients.readByte()
		low |= uint64(b&0x7f) << shift
		if b < 0x80 {
			if scale < 0 {
				return scaledUp(big.NewInt(signed.value(low)), scale)
			}
			return decimal.New(signed.value(low), scale)
		}
	}
	// 38 digits and a sign take 128 bits.
	value := new(big.Int).SetUint64(low)
	var part big.Int
	for shift, b := uint(63), byte(0x80); b >= 0x80; shift += 7 {
		if shift > 128 {
			d.coefficients.damaged("a decimal is too long")
			break
		}
		b = d.coefficients.readByte()
		value.Or(value, part.Lsh(part.SetUint64(uint64(b&0x7f)), shift))
	}
	value.Rsh(value, 1)
	if low&1 != 0 {
		value.Not(value)
	}
	return scaledUp(value, scale)
}

// scaledUp returns a decimal whose scale is not negative.
func scaledUp(coefficient *big.Int, scale int32) decimal.Decimal {
	for ; scale < 0; scale++ {
		coefficient.Mul(coefficient, big.NewInt(10))
	}
	return decimal.NewBig(coefficient, scale)
}

func (d *decimalDecoder) skip(n int) {
	d.scales.skip(n)
	for n > 0 {
		if d.coefficients.readByte() < 0x80 {
			n--
		}
	}
}

func (d *decimalDecoder) seek(p *positions) {
	d.coefficients.seek(p)
	d.scales.seek(p)
}

type stringDecoder struct {
	data    *stream
	lengths *runs[int64]
	scratch []int64
}

// readLengths reads n lengths into scratch, and returns them with their sum. On failure they are all zero.
func readLengths(from *runs[int64], scratch []int64, n int) (lengths []int64, total int64) {
	lengths = sized(scratch, n)
	from.read(lengths)
	var all int64
	for _, length := range lengths {
		total, all = total+length, all|length
	}
	if uint64(all) > math.MaxInt32 {
		from.damaged("a value has an impossible length")
		clear(lengths)
		return lengths, 0
	}
	return lengths, total
}

func (d *stringDecoder) read(dst *column.Vector, n int) {
	var total int64
	d.scratch, total = readLengths(d.lengths, d.scratch, n)
	first, start := dst.Len(), len(dst.Data)
	if int64(start)+total > maxBytes {
		d.data.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of values in %s exceeds 2 GiB", d.data.file.object.Location))
		return
	}
	if dst.Data = d.data.appendTo(dst.Data, total); d.data.err != nil {
		return
	}
	dst.Reserve(n, 0)
	dst.Offsets = dst.Offsets[:first+1+n]
	end, ends := uint32(start), dst.Offsets[first+1:]
	for i, length := range d.scratch {
		end += uint32(length)
		ends[i] = end
	}
	padNulls(dst)
	switch dst.Type.Kind {
	case types.Bytea:
	case types.UUID:
		for _, length := range d.scratch {
			if length != 16 {
				d.data.damaged("a UUID has %d bytes", length)
			}
		}
	case types.Char:
		trimSpaces(dst, first)
		fallthrough
	default:
		if err := checkText(dst, first); err != nil {
			d.data.fail(sqlerr.Prefix(err, "%s", d.data.file.object.Location))
		}
	}
}

// checkText checks the rows from first on as one string, and then that no character spans two of them.
func checkText(v *column.Vector, first int) error {
	data := v.Data[v.Offsets[first]:]
	if err := codec.CheckText(unsafe.String(unsafe.SliceData(data), len(data))); err != nil {
		return err
	}
	for i, start := range v.Offsets[first:v.Len()] {
		if int(start) < len(v.Data) && !utf8.RuneStart(v.Data[start]) {
			return codec.CheckText(v.Str(first + i - 1))
		}
	}
	return nil
}

// trimSpaces removes the padding of the rows from first on.
func trimSpaces(v *column.Vector, first int) {
	start, end := v.Offsets[first], v.Offsets[first]
	for i := first + 1; i < len(v.Offsets); i++ {
		end += uint32(copy(v.Data[end:], bytes.TrimRight(v.Data[start:v.Offsets[i]], " ")))
		start, v.Offsets[i] = v.Offsets[i], end
	}
	v.Data = v.Data[:end]
}

func (d *stringDecoder) skip(n int) {
	var total int64
	d.scratch, total = readLengths(d.lengths, d.scratch, n)
	d.data.skip(total)
}

func (d *stringDecoder) seek(p *positions) {
	d.data.seek(p)
	d.lengths.seek(p)
}

// dictionaryDecoder yields codes into the stripe's dictionary, which it reads when the first value is wanted.
type dictionaryDecoder struct {
	*runs[int64]
	entries    *stringDecoder
	size       uint64
	dictionary *column.Vector
	// kept has the dictionary of a resident file, for all its cursors.
	kept  *atomic.Pointer[column.Vector]
	wide  []int64
	codes []uint32
}

func (d *dictionaryDecoder) read(dst *column.Vector, n int) {
	if d.readCodes(dst.Type, n); d.err == nil {
		dst.AppendRows(d.dictionary, d.codes)
	}
}

// readCodes sets codes to the next n.
func (d *dictionaryDecoder) readCodes(t types.Type, n int) {
	if d.dictionary == nil {
		d.dictionary = d.kept.Load()
	}
	if d.dictionary == nil {
		d.dictionary = column.New(t)
		for left := d.size; left > 0 && d.err == nil; left -= min(left, column.BatchRows) {
			d.entries.read(d.dictionary, int(min(left, column.BatchRows)))
		}
		if d.file.bytes != nil && d.err == nil {
			d.kept.CompareAndSwap(nil, d.dictionary)
			d.dictionary = d.kept.Load()
		}
	}
	d.wide, d.codes = sized(d.wide, n), sized(d.codes, n)
	d.runs.read(d.wide)
	for i, code := range d.wide {
		if uint64(code) >= d.size {
			d.damaged("a code lies outside its dictionary")
			break
		}
		d.codes[i] = uint32(code)
	}
}
