package orc

import (
	"context"
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
)

// The versions of the Java writer from which statistics can be trusted. Other writers start at 6, with both mended.
const (
	soundStatistics        = 1
	soundDecimalStatistics = 7
)

func (f *file) Zones(ctx context.Context, field int, fine bool) (*datafile.Zones, error) {
	n := f.top[field]
	if n.field.Shape != datafile.Scalar || n.field.Unsupported != "" || f.writerVersion < soundStatistics {
		return nil, nil
	}
	zones := &datafile.Zones{Bounds: scan.Bounds{Min: column.New(n.field.Type), Max: column.New(n.field.Type)}}
	for i := range f.stripes {
		s := &f.stripes[i]
		var entries []indexEntry
		inUTC := n.kind == kindInstant
		if fine {
			l, err := f.layout(ctx, s)
			if err != nil {
				return nil, err
			}
			if entries, err = f.index(ctx, s, &l.columns[n.column]); err != nil {
				return nil, err
			}
			inUTC = inUTC || isUTC(l.zone)
		}
		if len(entries) == 0 {
			entries = make([]indexEntry, 1)
			if n.column < len(s.statistics) {
				entries[0].statistics = s.statistics[n.column]
			}
		}
		for stride, entry := range entries {
			zones.Starts = append(zones.Starts, f.starts[i]+int64(stride)*f.stride)
			f.appendBounds(&zones.Bounds, n, entry.statistics, inUTC)
		}
	}
	return zones, nil
}

// appendBounds adds what a ColumnStatistics message says. One that does not parse says nothing.
func (f *file) appendBounds(b *scan.Bounds, n *node, statistics []byte, inUTC bool) {
	var p parser
	m := p.parse(statistics)
	b.HasNulls = append(b.HasNulls, !m.has(10) || m.unsigned(10) != 0)
	if m.unsigned(1) > 0 {
		switch n.kind {
		case kindByte, kindShort, kindInt:
			appendIntegerBounds[int32](b, p.parse(m.bytes(2)))
		case kindLong:
			appendIntegerBounds[int64](b, p.parse(m.bytes(2)))
		case kindDate:
			appendIntegerBounds[int32](b, p.parse(m.bytes(7)))
		case kindFloat:
			appendFloatBounds[float32](b, p.parse(m.bytes(3)))
		case kindDouble:
			appendFloatBounds[float64](b, p.parse(m.bytes(3)))
		case kindString, kindVarchar:
			appendStringBounds(b, p.parse(m.bytes(4)))
		case kindDecimal:
			if f.writer != javaWriter || f.writerVersion >= soundDecimalStatistics {
				appendDecimalBounds(b, p.parse(m.bytes(6)))
			}
		case kindTimestamp, kindInstant:
			appendTimestampBounds(b, p.parse(m.bytes(9)), inUTC)
		}
	}
	for _, bound := range []*column.Vector{b.Min, b.Max} {
		if bound.Len() < len(b.HasNulls) {
			bound.AppendNull()
		}
	}
}

func appendIntegerBounds[T int32 | int64](b *scan.Bounds, m message) {
	if m.has(1) && m.has(2) {
		column.Append(b.Min, T(m.signed(1)))
		column.Append(b.Max, T(m.signed(2)))
	}
}

// appendFloatBounds allows for NaN, which is the greatest value in SQL. Writers leave it out of the maximum, but it
// shows in the sum.
func appendFloatBounds[T float32 | float64](b *scan.Bounds, m message) {
	least, greatest, sum := math.Float64frombits(m.unsigned(1)), math.Float64frombits(m.unsigned(2)), math.Float64frombits(m.unsigned(3))
	if !m.has(1) || !m.has(2) || !(least <= greatest) {
		return
	}
	column.Append(b.Min, T(least))
	if m.has(3) && !math.IsNaN(sum) {
		column.Append(b.Max, T(greatest))
	}
}

// appendStringBounds takes the shortened bounds that stand in for long values.
func appendStringBounds(b *scan.Bounds, m message) {
	for _, field := range m {
		switch {
		case (field.number == 1 || field.number == 4) && b.Min.Len() < len(b.HasNulls):
			b.Min.AppendBytes(field.bytes)
		case (field.number == 2 || field.number == 5) && b.Max.Len() < len(b.HasNulls):
			b.Max.AppendBytes(field.bytes)
		}
	}
}

func appendDecimalBounds(b *scan.Bounds, m message) {
	least, leastErr := decimal.Parse(string(m.bytes(1)))
	greatest, greatestErr := decimal.Parse(string(m.bytes(2)))
	if leastErr == nil && greatestErr == nil {
		b.Min.AppendDecimal(least)
		b.Max.AppendDecimal(greatest)
	}
}

// appendTimestampBounds widens bounds that are in milliseconds. Writers differ in how they apply their time zone to
// them, so a day is added on each side unless it is known to be UTC.
func appendTimestampBounds(b *scan.Bounds, m message, inUTC bool) {
	const second, day = 1000, 86_400_000
	least, greatest := m.signed(3), m.signed(4)
	if !m.has(3) || !m.has(4) || least < -maxSeconds*second || greatest > maxSeconds*second || least > greatest {
		return
	}
	if least < 0 && greatest >= -second {
		// The format cannot tell the last second of 1969 from the first of 1970.
		greatest = max(greatest, second)
	}
	margin := int64(day)
	if inUTC {
		margin = 1
	}
	column.Append(b.Min, (least-margin)*datetime.Millisecond)
	column.Append(b.Max, (greatest+margin)*datetime.Millisecond)
}
