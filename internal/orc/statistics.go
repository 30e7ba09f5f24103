package orc

import (
	"bytes"
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// summary is what is written of the values of a stride, or of a whole column.
type summary struct {
	rows, count int
	// extremes is nil for arrays, and if there are no values but NaN. total counts trues or bytes, and sum adds up floats.
	extremes *column.Vector
	total    int
	sum      float64
}

// summarize takes those of some rows that are not NULL.
func summarize(v *column.Vector, rows int) summary {
	s := summary{rows: rows, count: v.Len()}
	switch v.Type.Layout() {
	case types.LayoutList:
		return s
	case types.LayoutBool:
		s.total = bytes.Count(v.Data, []byte{1})
	case types.LayoutBytes:
		for row := range v.Len() {
			s.total += len(v.Bytes(row))
		}
	case types.LayoutFloat32:
		s.sum = sumOf[float32](v)
	case types.LayoutFloat64:
		s.sum = sumOf[float64](v)
	}
	s.extremes = datafile.Extremes(v)
	return s
}

func sumOf[T float32 | float64](v *column.Vector) (sum float64) {
	for _, value := range column.Values[T](v) {
		sum += float64(value)
	}
	return sum
}

func (s *summary) add(part summary) {
	s.rows, s.count, s.total, s.sum = s.rows+part.rows, s.count+part.count, s.total+part.total, s.sum+part.sum
	if s.extremes == nil {
		s.extremes = part.extremes
	} else if part.extremes != nil {
		both := s.extremes.Clone()
		both.AppendVector(part.extremes)
		s.extremes = datafile.Extremes(both)
	}
}

// counts starts a ColumnStatistics message.
func counts(values int, hasNull bool) (m builder) {
	m.unsigned(1, uint64(values))
	if hasNull {
		m.unsigned(10, 1)
	} else {
		m.unsigned(10, 0)
	}
	return m
}

// statistics returns the ColumnStatistics message. Readers ignore the bounds of floats whose sum is NaN.
func (s *summary) statistics(t types.Type) builder {
	m := counts(s.count, s.count < s.rows)
	if t.IsArray {
		return m
	}
	var detail builder
	if s.extremes != nil {
		s.writeBounds(&detail)
	}
	switch writtenKinds[t.Kind] {
	case kindBoolean:
		detail.packed(1, uint64(s.total))
		m.bytes(5, detail)
	case kindFloat, kindDouble:
		if s.count > 0 && math.IsNaN(s.sum) {
			detail = nil
			detail.double(1, math.Inf(-1))
			detail.double(2, math.Inf(1))
		}
		detail.double(3, s.sum)
		m.bytes(3, detail)
	case kindString:
		detail.signed(3, int64(s.total))
		m.bytes(4, detail)
	case kindBinary:
		detail.signed(1, int64(s.total))
		m.bytes(8, detail)
	case kindDecimal:
		m.bytes(6, detail)
	case kindDate:
		m.bytes(7, detail)
	case kindTimestamp, kindInstant:
		m.bytes(9, detail)
	default:
		m.bytes(2, detail)
	}
	return m
}

func (s *summary) writeBounds(m *builder) {
	v := s.extremes
	if v.Type.Kind == types.Text {
		lower, upper := datafile.ShortBounds(v)
		for i, bound := range [][]byte{lower, upper} {
			if bytes.Equal(bound, v.Bytes(i)) {
				m.bytes(fieldNumber(1+i), bound)
			} else {
				m.bytes(fieldNumber(4+i), bound)
			}
		}
		return
	}
	for i := range 2 {
		switch number := fieldNumber(1 + i); v.Type.Kind {
		case types.Int2, types.Int4, types.Date:
			m.signed(number, int64(column.Values[int32](v)[i]))
		case types.Int8, types.Time:
			m.signed(number, column.Values[int64](v)[i])
		case types.Float4:
			m.double(number, float64(column.Values[float32](v)[i]))
		case types.Float8:
			m.double(number, column.Values[float64](v)[i])
		case types.Numeric:
			m.bytes(number, v.Decimal(i).Append(nil))
		case types.Timestamp, types.TimestampTZ:
			// Milliseconds in UTC, and then the nanoseconds past them, plus one.
			micros := column.Values[int64](v)[i]
			m.signed(number+2, datetime.FloorDiv(micros, datetime.Millisecond))
			m.unsigned(number+4, uint64(1000*datetime.FloorMod(micros, datetime.Millisecond)+1))
		}
	}
}
