package codec

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// Encoder appends a row that is not NULL. It has no state, so goroutines may share it.
type Encoder func(buf []byte, v *column.Vector, row int) []byte

// TextEncoder returns the encoder of t's text format.
func TextEncoder(t types.Type, zone *time.Location) Encoder {
	if t.IsArray {
		return TextArrayEncoder(TextEncoder(t.Elem(), zone))
	}
	switch t.Kind {
	case types.Bool:
		return func(buf []byte, v *column.Vector, row int) []byte { return append(buf, "ft"[min(v.Data[row], 1)]) }
	case types.Int2, types.Int4:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return decimal.AppendInteger(buf, int64(column.Values[int32](v)[row]))
		}
	case types.RegType:
		return fixedEncoder(func(buf []byte, oid int64) []byte {
			if named, known := types.ByOID(uint32(oid)); known {
				return append(buf, named.String()...)
			}
			return strconv.AppendInt(buf, oid, 10)
		})
	case types.Int8, types.OID, types.RegClass, types.RegProc, types.RegNamespace:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return decimal.AppendInteger(buf, column.Values[int64](v)[row])
		}
	case types.Float4:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return AppendFloat(buf, float64(column.Values[float32](v)[row]), 32)
		}
	case types.Float8:
		return fixedEncoder(func(buf []byte, f float64) []byte { return AppendFloat(buf, f, 64) })
	case types.Numeric:
		return func(buf []byte, v *column.Vector, row int) []byte { return v.Decimal(row).Append(buf) }
	case types.Date:
		return fixedEncoder(datetime.AppendDate)
	case types.Time:
		return fixedEncoder(datetime.AppendTime)
	case types.Timestamp:
		return timestampEncoder(nil)
	case types.TimestampTZ:
		return timestampEncoder(cmp.Or(zone, time.UTC))
	case types.Interval:
		return fixedEncoder(datetime.AppendInterval)
	case types.Bytea, types.Roaring:
		return func(buf []byte, v *column.Vector, row int) []byte {
			return hex.AppendEncode(append(buf, `\x`...), v.Bytes(row))
		}
	case types.Vector:
		return appendEmbedding
	case types.UUID:
		return func(buf []byte, v *column.Vector, row int) []byte { return appendUUID(buf, v.Bytes(row)) }
	default:
		return bytesEncoder(t)
	}
}

func fixedEncoder[T column.Fixed](encode func([]byte, T) []byte) Encoder {
	return func(buf []byte, v *column.Vector, row int) []byte { return encode(buf, column.Values[T](v)[row]) }
}

func timestampEncoder(zone *time.Location) Encoder {
	return func(buf []byte, v *column.Vector, row int) []byte {
		return datetime.AppendTimestamp(buf, column.Values[int64](v)[row], zone)
	}
}

// bytesEncoder copies values, padding those of char(n).
func bytesEncoder(t types.Type) Encoder {
	if t.Kind != types.Char || !t.HasMod {
		return func(buf []byte, v *column.Vector, row int) []byte { return append(buf, v.Bytes(row)...) }
	}
	return func(buf []byte, v *column.Vector, row int) []byte {
		text := v.Bytes(row)
		buf = append(buf, text...)
		for range int(t.Precision) - utf8.RuneCount(text) {
			buf = append(buf, ' ')
		}
		return buf
	}
}
