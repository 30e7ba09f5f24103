package iceberg

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/types"
)

type partitionSpec struct {
	ID     int32            `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	ID int `json:"field-id"`
	// Source is nil for a transform of several columns.
	Source    *int32 `json:"source-id"`
	Transform string `json:"transform"`
}

// numberFields gives ids to the fields of a version 1 table that has none.
func (s partitionSpec) numberFields() {
	const firstID = 1000
	for i := range s.Fields {
		s.Fields[i].ID = cmp.Or(s.Fields[i].ID, firstID+i)
	}
}

func (s partitionSpec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f partitionField) bool { return f.Transform != "void" })
}

// partition is the values that the rows of a file share.
type partition struct {
	spec partitionSpec
	// values has those of the spec's fields that the manifest holds, in Iceberg's binary form, or nil for NULL. Every
	// number takes 8 bytes, so that a promotion of its type changes nothing.
	values map[int][]byte
	// key is equal for equal partitions of a spec, and empty if the spec is unpartitioned.
	key string
}

func newPartition(spec partitionSpec, recorded map[int]any) (*partition, error) {
	p := &partition{spec: spec, values: map[int][]byte{}}
	if spec.isUnpartitioned() {
		return p, nil
	}
	key := strconv.AppendInt(nil, int64(spec.ID), 10)
	for _, f := range spec.Fields {
		value, found := recorded[f.ID]
		data, err := encodePartitionValue(value)
		if err != nil {
			return nil, err
		}
		if found {
			p.values[f.ID] = data
		}
		if key = append(key, '/'); data != nil {
			key = strconv.AppendQuote(key, string(data))
		}
	}
	p.key = string(key)
	return p, nil
}

func encodePartitionValue(value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case string:
		return append([]byte{}, value...), nil
	case bool:
		if value {
			return []byte{1}, nil
		}
		return []byte{0}, nil
	case iceberg.DecimalLiteral:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(value.Val.HighBits())), value.Val.LowBits()), nil
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return binary.LittleEndian.AppendUint64(nil, uint64(v.Int())), nil
	case v.CanFloat() && math.IsNaN(v.Float()):
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN())), nil
	case v.CanFloat():
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v.Float())), nil
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8:
		data := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(data), v)
		return data, nil
	}
	return nil, fmt.Errorf("a partition value has the type %T", value)
}

// constant returns the value of a column by which the table is partitioned, or nil.
func (p *partition) constant(c *tableColumn) *column.Vector {
	for _, f := range p.spec.Fields {
		if data, found := p.values[f.ID]; found && f.Transform == "identity" && f.Source != nil && *f.Source == c.ID {
			if data == nil {
				return column.Null(c.wanted.Type)
			}
			return c.decode(data)
		}
	}
	return nil
}

// bounds returns what a transform that keeps order says of a column. Either bound may be nil.
func (p *partition) bounds(c *tableColumn) (least, greatest *column.Vector) {
	for _, f := range p.spec.Fields {
		data := p.values[f.ID]
		if data == nil || f.Source == nil || *f.Source != c.ID {
			continue
		}
		if width, isTruncate := strings.CutPrefix(f.Transform, "truncate["); isTruncate {
			return truncatedBounds(c, data, strings.TrimSuffix(width, "]"))
		}
		if start := periodStarts[f.Transform]; start != nil && len(data) == 8 {
			return periodBounds(c, int64(binary.LittleEndian.Uint64(data)), start)
		}
	}
	return nil, nil
}

func truncatedBounds(c *tableColumn, data []byte, widthText string) (least, greatest *column.Vector) {
	switch c.wanted.Type.Kind {
	case types.Text:
		// No UTF-8 holds this byte.
		return c.decode(data), c.decode(append(slices.Clip(data), 0xff))
	case types.Int4, types.Int8:
		width, err := strconv.ParseInt(widthText, 10, 32)
		if err != nil || len(data) != 8 {
			return nil, nil
		}
		// The transform wraps around for the least values of a type, so a range that passes the greatest says nothing.
		first := int64(binary.LittleEndian.Uint64(data))
		if last := first + width - 1; last >= first && (first > math.MaxInt32 || last <= math.MaxInt32) {
			return c.fromInteger(first), c.fromInteger(last)
		}
		return nil, nil
	}
	return c.decode(data), nil
}

// periodStarts gives the hour at which a period begins. Both count from 1970.
var periodStarts = map[string]func(period int64) int64{
	"hour": func(hour int64) int64 { return hour },
	"day":  func(day int64) int64 { return 24 * day },
	"month": func(month int64) int64 {
		return 24 * datetime.Days(1970+int(datetime.FloorDiv(month, 12)), 1+int(datetime.FloorMod(month, 12)), 1)
	},
	"year": func(year int64) int64 { return 24 * datetime.Days(1970+int(year), 1, 1) },
}

func periodBounds(c *tableColumn, period int64, start func(int64) int64) (least, greatest *column.Vector) {
	const microsPerHour = datetime.Day / 24
	first, end := start(period), start(period+1)
	if period <= 0 {
		// Old writers put times before 1970 in the next period.
		first = start(period - 1)
	}
	switch {
	case period != int64(int32(period)) || max(end, -first) > math.MaxInt64/microsPerHour:
	case c.isTimestamp():
		return c.fromInteger(first * microsPerHour), c.fromInteger(end*microsPerHour - 1)
	case c.wanted.Type.Is(types.Date):
		return c.fromInteger(first / 24), c.fromInteger(end/24 - 1)
	}
	return nil, nil
}
