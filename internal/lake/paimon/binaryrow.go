// Manifests hold partitions, keys and bounds as Paimon's BinaryRow: a big-endian count of fields, and then, in
// little-endian, a byte for the row's kind, a NULL bit for each field, padding to 8 bytes, a slot of 8 bytes for each
// field, and the values that do not fit their slots.

package paimon

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// The greatest precisions at which values fit their slots.
const (
	compactDecimal   = 18
	compactTimestamp = 3
)

type binaryRow struct {
	fields int
	data   []byte
}

// parseRow checks that data is a row of so many fields.
func parseRow(data []byte, fields int) (binaryRow, bool) {
	if len(data) < 4 || int(binary.BigEndian.Uint32(data)) != fields {
		return binaryRow{}, false
	}
	row := binaryRow{fields, data[4:]}
	return row, len(row.data) >= row.slotOffset(fields)
}

func (r binaryRow) slotOffset(i int) int { return (r.fields+71)/64*8 + i*8 }

func (r binaryRow) isNull(i int) bool { return r.data[1+i/8]>>(i%8)&1 != 0 }

func (r binaryRow) slot(i int) uint64 { return binary.LittleEndian.Uint64(r.data[r.slotOffset(i):]) }

func (r binaryRow) span(offset, length uint64) ([]byte, bool) {
	if offset+length > uint64(len(r.data)) {
		return nil, false
	}
	return r.data[offset : offset+length], true
}

func (r binaryRow) bytes(i int) ([]byte, bool) {
	slot := r.slot(i)
	if slot>>63 != 0 {
		return r.span(uint64(r.slotOffset(i)), slot>>56&0x7f)
	}
	return r.span(slot>>32, slot&math.MaxUint32)
}

// timestamp returns milliseconds from 1970, and nanoseconds within the millisecond.
func (r binaryRow) timestamp(i, precision int) (millis, nanos int64, ok bool) {
	slot := r.slot(i)
	if precision <= compactTimestamp {
		return int64(slot), 0, true
	}
	data, ok := r.span(slot>>32, 8)
	if !ok {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(data)), int64(uint32(slot)), true
}

// appendTo appends field i, of a scalar type, and reports whether the row held such a value.
func (r binaryRow) appendTo(dst *column.Vector, i int, t *dataType) bool {
	if r.isNull(i) {
		dst.AppendNull()
		return true
	}
	slot := r.slot(i)
	switch scalarKinds[t.root] {
	case types.Bool:
		column.Append(dst, byte(slot) != 0)
	case types.Int2:
		if t.root == "TINYINT" {
			slot = uint64(int8(slot))
		}
		column.Append(dst, int32(int16(slot)))
	case types.Int4, types.Date:
		column.Append(dst, int32(slot))
	case types.Int8:
		column.Append(dst, int64(slot))
	case types.Time:
		column.Append(dst, int64(int32(slot))*1000)
	case types.Float4:
		column.Append(dst, math.Float32frombits(uint32(slot)))
	case types.Float8:
		column.Append(dst, math.Float64frombits(slot))
	case types.Timestamp, types.TimestampTZ:
		millis, nanos, ok := r.timestamp(i, t.precision)
		column.Append(dst, millis*1000+nanos/1000)
		return ok
	case types.Text, types.Bytea:
		data, ok := r.bytes(i)
		dst.AppendBytes(data)
		return ok
	case types.Numeric:
		if t.precision <= compactDecimal {
			dst.AppendDecimal(decimal.New(int64(slot), int32(t.scale)))
			break
		}
		data, ok := r.bytes(i)
		dst.AppendDecimal(decimal.NewBig(twosComplement(data), int32(t.scale)))
		return ok
	default:
		return false
	}
	return true
}

func twosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// decodeRow returns a vector of one row for each field.
func decodeRow(data []byte, fields []*field) ([]*column.Vector, bool) {
	row, ok := parseRow(data, len(fields))
	values := make([]*column.Vector, len(fields))
	for i, f := range fields {
		values[i] = column.New(f.Type.sql())
		ok = ok && row.appendTo(values[i], i, f.Type)
	}
	return values, ok
}
