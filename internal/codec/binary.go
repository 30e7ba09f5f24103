package codec

import (
	"encoding/binary"
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// The binary format is big endian, and counts dates and timestamps from the year 2000.
var wire = binary.BigEndian

const (
	jsonbVersion   = 1
	timestampShift = datetime.PostgresEpoch * datetime.Day
)

// BinaryEncoder returns the encoder of t's binary format.
func BinaryEncoder(t types.Type) Encoder {
	if t.IsArray {
		return binaryArrayEncoder(t.Elem())
	}
	switch t.Kind {
	case types.Bool:
		return func(buf []byte, v *column.Vector, row int) []byte { return append(buf, v.Data[row]) }
	case types.Int2:
		return fixedEncoder(func(buf []byte, n int32) []byte { return wire.AppendUint16(buf, uint16(n)) })
	case types.Int4, types.Float4:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return wire.AppendUint32(buf, column.Values[uint32](v)[row])
		}
	case types.Int8, types.Float8, types.Time:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return wire.AppendUint64(buf, uint64(column.Values[int64](v)[row]))
		}
	case types.OID, types.RegClass, types.RegType, types.RegProc, types.RegNamespace:
		return fixedEncoder(func(buf []byte, n int64) []byte { return wire.AppendUint32(buf, uint32(n)) })
	case types.Numeric:
		return func(buf []byte, v *column.Vector, row int) []byte { return v.Decimal(row).AppendWire(buf) }
	case types.Date:
		return fixedEncoder(appendWireDate)
	case types.Timestamp, types.TimestampTZ:
		return fixedEncoder(appendWireTimestamp)
	case types.Interval:
		return fixedEncoder(func(buf []byte, v types.IntervalValue) []byte {
			return wire.AppendUint32(wire.AppendUint32(wire.AppendUint64(buf, uint64(v.Micros)), uint32(v.Days)), uint32(v.Months))
		})
	case types.JSONB:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return append(append(buf, jsonbVersion), v.Bytes(row)...)
		}
	case types.Int2Vector, types.OIDVector:
		return binaryVectorEncoder(t.Kind.VectorOf().Type())
	case types.Vector:
		return appendWireEmbedding
	case types.InternalChar:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return append(append(buf, v.Bytes(row)...), 0)[:len(buf)+1]
		}
	default:
		return bytesEncoder(t)
	}
}

func appendWireDate(buf []byte, date int32) []byte {
	if datetime.DateSign(date) == 0 {
		date -= datetime.PostgresEpoch
	}
	return wire.AppendUint32(buf, uint32(date))
}

func appendWireTimestamp(buf []byte, ts int64) []byte {
	if datetime.TimestampSign(ts) == 0 {
		ts -= timestampShift
	}
	return wire.AppendUint64(buf, uint64(ts))
}

// ParseBinary reads the binary format.
func ParseBinary(dst *column.Vector, data []byte) error {
	t := dst.Type
	switch {
	case t.IsArray:
		return endArray(dst, parseBinaryArray(dst.Elems, data))
	case t.Size() > 0 && len(data) != int(t.Size()) && t.Kind != types.Name && t.Kind != types.Void:
		return binaryError("type %s takes %d bytes, not %d", t, t.Size(), len(data))
	}
	switch t.Kind {
	case types.Bool:
		column.Append(dst, data[0] != 0)
	case types.Int2:
		column.Append(dst, int32(int16(wire.Uint16(data))))
	case types.Int4:
		column.Append(dst, int32(wire.Uint32(data)))
	case types.Int8:
		column.Append(dst, int64(wire.Uint64(data)))
	case types.Float4:
		column.Append(dst, math.Float32frombits(wire.Uint32(data)))
	case types.Float8:
		column.Append(dst, math.Float64frombits(wire.Uint64(data)))
	case types.OID, types.RegClass, types.RegType, types.RegProc, types.RegNamespace:
		column.Append(dst, int64(wire.Uint32(data)))
	case types.Numeric:
		value, err := decimal.ParseWire(data)
		return addDecimal(dst, value, err)
	case types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
		return parseBinaryTemporal(dst, data)
	case types.Bytea, types.UUID:
		dst.AppendBytes(data)
	case types.Vector:
		return parseBinaryEmbedding(dst, data)
	case types.Roaring:
		return addBitmap(dst, data)
	case types.JSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return binaryError("unsupported jsonb version")
		}
		return addText(dst, asString(data[1:]))
	case types.Int2Vector, types.OIDVector:
		return parseBinaryVector(dst, data)
	case types.InternalChar:
		return addText(dst, asString(data[:min(data[0], 1)]))
	default:
		return addText(dst, asString(data))
	}
	return nil
}

func parseBinaryTemporal(dst *column.Vector, data []byte) error {
	if dst.Type.Kind == types.Date {
		date := int32(wire.Uint32(data))
		if datetime.DateSign(date) == 0 {
			if !datetime.ValidDate(int64(date) + datetime.PostgresEpoch) {
				return datetime.ErrDateRange
			}
			date += datetime.PostgresEpoch
		}
		return add(dst, date, nil)
	}
	micros := int64(wire.Uint64(data))
	switch kind := dst.Type.Kind; {
	case kind == types.Interval:
		return addInterval(dst, types.IntervalValue{Micros: micros, Days: int32(wire.Uint32(data[8:])), Months: int32(wire.Uint32(data[12:]))}, nil)
	case kind == types.Time:
		if micros < 0 || micros > datetime.Day {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
	case datetime.TimestampSign(micros) == 0:
		if micros += timestampShift; !datetime.ValidTimestamp(micros) {
			return datetime.ErrTimestampRange
		}
	}
	return addMicros(dst, micros, nil)
}

func binaryError(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format: "+format, args...)
}
