package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// writtenLeaf is how a column is written.
type writtenLeaf struct {
	datafile.Label
	sqlType types.Type
	// width is the bytes in a physical value, a boolean taking one, or 0 if that varies.
	physical, width int
}

var physicalKinds = map[types.Kind]int{
	types.Bool: physicalBool, types.Int2: physicalInt32, types.Int4: physicalInt32, types.Date: physicalInt32,
	types.Int8: physicalInt64, types.Time: physicalInt64, types.Timestamp: physicalInt64, types.TimestampTZ: physicalInt64,
	types.Float4: physicalFloat, types.Float8: physicalDouble, types.Text: physicalBytes, types.Bytea: physicalBytes,
}

// newWrittenLeaf gives a decimal the narrowest physical type, as Iceberg requires.
func newWrittenLeaf(label datafile.Label, t types.Type) writtenLeaf {
	const int32Digits, uuidSize = 9, 16
	l := writtenLeaf{Label: label, sqlType: t, physical: physicalKinds[t.Kind]}
	switch {
	case t.Kind == types.UUID:
		return writtenLeaf{label, t, physicalFixed, uuidSize}
	case t.Kind != types.Numeric:
	case t.Precision <= int32Digits:
		l.physical = physicalInt32
	case t.Precision <= decimal.MaxPow10:
		l.physical = physicalInt64
	default:
		return writtenLeaf{label, t, physicalFixed, int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))}
	}
	l.width = physicalWidths[l.physical]
	return l
}

// appendPlain appends values, none of them NULL, in the plain encoding.
func (l *writtenLeaf) appendPlain(dst []byte, v *column.Vector) []byte {
	switch {
	case l.physical == physicalBool:
		return appendBits(dst, v.Data, 1)
	case l.sqlType.Kind == types.Numeric && (l.physical != physicalInt64 || !v.IsScaled()):
		for row := range v.Len() {
			dst = l.appendDecimal(dst, v.Decimal(row))
		}
	case v.Type.Layout() == types.LayoutBytes:
		for row := range v.Len() {
			value := v.Bytes(row)
			if l.width == 0 {
				dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
			}
			dst = append(dst, value...)
		}
	default:
		return append(dst, v.Data...)
	}
	return dst
}

func (l *writtenLeaf) appendDecimal(dst []byte, d decimal.Decimal) []byte {
	small, isSmall := d.Small()
	switch {
	case l.physical == physicalInt32:
		return binary.LittleEndian.AppendUint32(dst, uint32(small))
	case l.physical == physicalInt64:
		return binary.LittleEndian.AppendUint64(dst, uint64(small))
	case isSmall:
		for range l.width - 8 {
			dst = append(dst, byte(small>>63))
		}
		return binary.BigEndian.AppendUint64(dst, uint64(small))
	}
	coefficient := d.Big()
	if coefficient.Sign() < 0 {
		coefficient = new(big.Int).Add(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*l.width)))
	}
	dst = slices.Grow(dst, l.width)[:len(dst)+l.width]
	coefficient.FillBytes(dst[len(dst)-l.width:])
	return dst
}

// bounds returns extremes as statistics have them. A bound of zero on floats takes in both zeros.
func (l *writtenLeaf) bounds(extremes *column.Vector) (lower, upper []byte) {
	if extremes == nil {
		return nil, nil
	} else if l.physical == physicalBytes {
		return datafile.ShortBounds(extremes)
	}
	lower, upper = l.appendPlain(nil, extremes.Slice(0, 1)), l.appendPlain(nil, extremes.Slice(1, 2))
	if l.physical == physicalFloat || l.physical == physicalDouble {
		last := l.width - 1
		for i, bound := range [][]byte{upper, lower} {
			if slices.Max(bound[:last]) == 0 && bound[last]&0x7f == 0 {
				bound[last] = byte(i) << 7
			}
		}
	}
	return lower, upper
}

// The older annotations that are written beside the logical types.
const (
	convertedText            = 0
	convertedList            = 3
	convertedDecimal         = 5
	convertedDate            = 6
	convertedTimestampMicros = 10
	convertedInt16           = 16
)

var convertedKinds = map[types.Kind]int{
	types.Text: convertedText, types.Numeric: convertedDecimal, types.Date: convertedDate, types.TimestampTZ: convertedTimestampMicros, types.Int2: convertedInt16,
}

var logicalKinds = map[types.Kind]int{
	types.Text: logicalString, types.Numeric: logicalDecimal, types.Date: logicalDate, types.Time: logicalTime, types.Timestamp: logicalTimestamp,
	types.TimestampTZ: logicalTimestamp, types.Int2: logicalInteger, types.UUID: logicalUUID,
}

// path returns the names of the column's elements of the schema.
func (l *writtenLeaf) path() []string {
	if l.sqlType.IsArray {
		return []string{l.Name, "list", "element"}
	}
	return []string{l.Name}
}

func (l *writtenLeaf) writeElements(t *thriftWriter) {
	path, id := l.path(), l.ID
	if l.sqlType.IsArray {
		t.record(0, func() {
			t.int32(3, optional)
			t.string(4, path[0])
			t.int32(5, 1)
			t.int32(6, convertedList)
			t.int32(9, int(l.ID))
			t.record(10, func() { t.record(logicalList, nil) })
		})
		t.record(0, func() {
			t.int32(3, repeated)
			t.string(4, path[1])
			t.int32(5, 1)
		})
		id = l.ElementID
	}
	kind := l.sqlType.Kind
	t.record(0, func() {
		if t.int32(1, l.physical); l.physical == physicalFixed {
			t.int32(2, l.width)
		}
		if l.Required {
			t.int32(3, required)
		} else {
			t.int32(3, optional)
		}
		t.string(4, path[len(path)-1])
		if converted, has := convertedKinds[kind]; has {
			t.int32(6, converted)
		}
		if kind == types.Numeric {
			t.int32(7, int(l.sqlType.Scale))
			t.int32(8, int(l.sqlType.Precision))
		}
		t.int32(9, int(id))
		if logical, has := logicalKinds[kind]; has {
			t.record(10, func() { t.record(logical, func() { l.writeParameters(t, logical) }) })
		}
	})
}

func (l *writtenLeaf) writeParameters(t *thriftWriter, logical int) {
	switch logical {
	case logicalDecimal:
		t.int32(1, int(l.sqlType.Scale))
		t.int32(2, int(l.sqlType.Precision))
	case logicalTime, logicalTimestamp:
		t.bool(1, l.sqlType.Kind == types.TimestampTZ)
		t.record(2, func() { t.record(micros, nil) })
	case logicalInteger:
		t.byte(1, 16)
		t.bool(2, true)
	}
}
