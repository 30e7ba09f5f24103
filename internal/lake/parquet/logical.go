package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
)

// physical is values as the file types them, none of them NULL. Byte strings, of fixed length too, have offsets from 0.
type physical struct {
	count   int
	data    []byte
	offsets []uint32
}

func (p physical) at(i int) []byte { return p.data[p.offsets[i]:p.offsets[i+1]] }

// converter returns values in the leaf's SQL type: as a view of them, which it may first change, or built in scratch,
// an empty vector of that type.
type converter func(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error)

const maxPrecision = 1000

var physicalWidths = [...]int{physicalBool: 1, physicalInt32: 4, physicalInt64: 8, physicalInt96: 12, physicalFloat: 4, physicalDouble: 8, physicalFixed: 0}

// chooseType sets the leaf's width, SQL type and converter, or else names the type that it has.
func (l *leaf) chooseType() (unsupported string) {
	if l.physical > physicalFixed || l.physical == physicalFixed && l.length <= 0 {
		return fmt.Sprintf("physical type %d of length %d", l.physical, l.length)
	}
	if l.width = physicalWidths[l.physical]; l.physical == physicalFixed {
		l.width = int(l.length)
	}
	var kind types.Kind
	switch {
	case l.logical == logicalNull:
		kind, l.convert = types.Unknown, toNothing
	case l.logical == logicalDecimal:
		return l.chooseDecimal()
	case l.physical == physicalInt32:
		kind, l.convert = l.chooseInt32()
	case l.physical == physicalInt64:
		kind, l.convert = l.chooseInt64()
	case l.isBytes():
		kind, l.convert = l.chooseBytes()
	case l.logical != logicalNone:
	case l.physical == physicalBool:
		kind, l.convert = types.Bool, asIs[bool]
	case l.physical == physicalFloat:
		kind, l.convert = types.Float4, asIs[float32]
	case l.physical == physicalDouble:
		kind, l.convert = types.Float8, asIs[float64]
	default:
		kind, l.convert = types.Timestamp, fromInt96
	}
	if l.convert == nil {
		return fmt.Sprintf("logical type %d on physical type %d", l.logical, l.physical)
	}
	if l.sqlType = kind.Type(); kind == types.Numeric {
		l.sqlType = l.sqlType.WithMod(len("18446744073709551615"), 0)
	}
	return ""
}

func (l *leaf) isBytes() bool { return l.physical == physicalBytes || l.physical == physicalFixed }

func (l *leaf) chooseDecimal() (unsupported string) {
	switch {
	case l.precision < 1 || l.precision > maxPrecision || l.scale < 0 || l.scale > l.precision:
	case l.physical == physicalInt32:
		l.convert = fromDecimal32
	case l.physical == physicalInt64:
		l.convert = fromDecimal64
	case l.isBytes():
		l.convert = fromDecimalBytes
	}
	if l.convert == nil {
		return fmt.Sprintf("decimal(%d,%d) on physical type %d", l.precision, l.scale, l.physical)
	}
	l.sqlType = types.Numeric.Type().WithMod(int(l.precision), int(l.scale))
	return ""
}

func (l *leaf) chooseInt32() (types.Kind, converter) {
	switch isInteger := l.logical == logicalInteger; {
	case isInteger && l.isUnsigned && l.bits == 32:
		return types.Int8, fromUint32
	case isInteger && (l.bits == 8 || l.bits == 16 && !l.isUnsigned):
		return types.Int2, asIs[int32]
	case isInteger || l.logical == logicalNone:
		return types.Int4, asIs[int32]
	case l.logical == logicalDate:
		return types.Date, toDate
	case l.logical == logicalTime && l.unit == millis:
		return types.Time, toTime[int32]
	}
	return 0, nil
}

func (l *leaf) chooseInt64() (types.Kind, converter) {
	switch hasUnit := l.unit >= millis && l.unit <= nanos; {
	case l.logical == logicalInteger && l.isUnsigned:
		return types.Numeric, fromUint64
	case l.logical == logicalInteger || l.logical == logicalNone:
		return types.Int8, asIs[int64]
	case l.logical == logicalTime && hasUnit:
		return types.Time, toTime[int64]
	case l.logical == logicalTimestamp && hasUnit && l.isUTC:
		return types.TimestampTZ, toTimestamp
	case l.logical == logicalTimestamp && hasUnit:
		return types.Timestamp, toTimestamp
	}
	return 0, nil
}

func (l *leaf) chooseBytes() (types.Kind, converter) {
	switch {
	case l.logical == logicalNone || l.logical == logicalBSON || l.logical == logicalGeometry || l.logical == logicalGeography:
		return types.Bytea, asBytes
	case l.logical == logicalString || l.logical == logicalEnum:
		return types.Text, toText
	case l.logical == logicalJSON:
		return types.JSONB, toJSONB
	case l.logical == logicalUUID && l.width == 16:
		return types.UUID, asBytes
	case l.logical == logicalFloat16 && l.width == 2:
		return types.Float4, fromFloat16
	case l.logical == logicalInterval && l.width == 12:
		return types.Interval, toInterval
	}
	return 0, nil
}

// cast views memory as another type. Like the rest of tarn, it assumes a little-endian machine.
func cast[To, From any](from []From) []To {
	size := len(from) * int(unsafe.Sizeof(*new(From)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), size/int(unsafe.Sizeof(*new(To))))
}

func asIs[T column.Fixed](l *leaf, values physical, _ *column.Vector) (*column.Vector, error) {
	return column.FromValues(l.sqlType, cast[T](values.data), nil), nil
}

func asBytes(l *leaf, values physical, _ *column.Vector) (*column.Vector, error) {
	return column.FromBytes(l.sqlType, values.offsets, values.data, nil), nil
}

func toNothing(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	if values.count > 0 {
		return nil, damaged("its type is null, yet it has values")
	}
	return scratch, nil
}

// toText checks all the values at once: they are valid if their whole is, and each starts at a character.
func toText(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	isValid := isPlainASCII(values.data)
	if !isValid && utf8.Valid(values.data) && bytes.IndexByte(values.data, 0) < 0 {
		isValid = true
		for _, start := range values.offsets {
			isValid = isValid && (int(start) == len(values.data) || utf8.RuneStart(values.data[start]))
		}
	}
	for i := 0; !isValid && i < values.count; i++ {
		if err := codec.CheckText(string(values.at(i))); err != nil {
			return nil, err
		}
	}
	return asBytes(l, values, scratch)
}

// isPlainASCII reports whether every byte is from 1 to 127.
func isPlainASCII(data []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(data) >= 32 && seen&highs == 0; data = data[32:] {
		w := (*[4]uint64)(unsafe.Pointer(&data[0]))
		seen |= w[0] | (w[0] - ones) | w[1] | (w[1] - ones) | w[2] | (w[2] - ones) | w[3] | (w[3] - ones)
	}
	for i := 0; i < len(data) && seen&highs == 0; i++ {
		seen |= uint64(data[i] | (data[i] - 1))
	}
	return seen&highs == 0
}

func toJSONB(l *leaf, values physical, scratch *column.Vector) (_ *column.Vector, err error) {
	if _, err := toText(l, values, nil); err != nil {
		return nil, err
	}
	for i := range values.count {
		if scratch.Data, err = jsonb.Normalize(scratch.Data, values.at(i)); err != nil {
			return nil, err
		}
		scratch.EndValue()
	}
	return scratch, nil
}

func fromUint32(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	wide := column.Extend[int64](scratch, values.count)
	for i, value := range cast[uint32](values.data) {
		wide[i] = int64(value)
	}
	return scratch, nil
}

func fromUint64(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	for _, value := range cast[uint64](values.data) {
		if value <= math.MaxInt64 {
			scratch.AppendDecimal(decimal.New(int64(value), 0))
		} else {
			scratch.AppendDecimal(decimal.NewBig(new(big.Int).SetUint64(value), 0))
		}
	}
	return scratch, nil
}

func fromDecimal32(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	coefficients := scratch.ResetScaled(values.count, l.scale)
	for i, value := range cast[int32](values.data) {
		coefficients[i] = int64(value)
	}
	return scratch, nil
}

func fromDecimal64(l *leaf, values physical, _ *column.Vector) (*column.Vector, error) {
	return column.FromScaled(l.sqlType, cast[int64](values.data), l.scale, nil), nil
}

// fromDecimalBytes reads big-endian two's complement.
func fromDecimalBytes(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	coefficients, small := scratch.ResetScaled(values.count, l.scale), 0
	for ; small < values.count; small++ {
		var fits bool
		if coefficients[small], fits = smallInteger(values.at(small)); !fits {
			break
		}
	}
	scratch.Truncate(small)
	for i := small; i < values.count; i++ {
		digits := values.at(i)
		if coefficient, fits := smallInteger(digits); fits {
			scratch.AppendDecimal(decimal.New(coefficient, l.scale))
			continue
		}
		if len(digits) > maxPrecision {
			return nil, damaged("a decimal has %d bytes", len(digits))
		}
		coefficient := new(big.Int).SetBytes(digits)
		if int8(digits[0]) < 0 {
			coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		scratch.AppendDecimal(decimal.NewBig(coefficient, l.scale))
	}
	return scratch, nil
}

func smallInteger(digits []byte) (value int64, fits bool) {
	if len(digits) >= 8 {
		value = int64(binary.BigEndian.Uint64(digits[len(digits)-8:]))
		for _, b := range digits[:len(digits)-8] {
			if b != byte(value>>63) {
				return 0, false
			}
		}
		return value, true
	}
	if len(digits) > 0 {
		value = int64(int8(digits[0])) >> 7
	}
	for _, b := range digits {
		value = value<<8 | int64(b)
	}
	return value, true
}

func fromFloat16(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	floats := column.Extend[float32](scratch, values.count)
	for i, half := range cast[uint16](values.data) {
		sign, rest := uint32(half>>15)<<31, uint32(half&0x7fff)<<13
		if half&0x7c00 == 0x7c00 {
			floats[i] = math.Float32frombits(sign | 0xff<<23 | rest)
		} else {
			floats[i] = math.Float32frombits(sign|rest) * 0x1p112 // the difference between the exponents' biases
		}
	}
	return scratch, nil
}
