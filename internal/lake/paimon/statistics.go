package paimon

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// statistics is what a manifest says of some columns of a file.
type statistics struct {
	Min   raw       `avro:"_MIN_VALUES"  json:"_MIN_VALUES"`
	Max   raw       `avro:"_MAX_VALUES"  json:"_MAX_VALUES"`
	Nulls *[]*int64 `avro:"_NULL_COUNTS" json:"_NULL_COUNTS"`
}

// bounds describes column i of n, or returns nil.
func (s *statistics) bounds(i, n int, t *dataType) *scan.Bounds {
	least, hasLeast := parseRow(s.Min, n)
	greatest, hasGreatest := parseRow(s.Max, n)
	kind, isScalar := scalarKinds[t.root]
	if i < 0 || !hasLeast || !hasGreatest || !isScalar || kind == types.Bytea || t.root == "CHAR" {
		return nil
	}
	nulls := orZero(s.Nulls)
	b := &scan.Bounds{
		Min: column.New(t.sql()), Max: column.New(t.sql()),
		HasNulls: []bool{i >= len(nulls) || nulls[i] == nil || *nulls[i] != 0},
	}
	if !least.appendTo(b.Min, i, t) || !greatest.appendTo(b.Max, i, t) {
		return nil
	}
	switch kind {
	case types.Float4, types.Float8: // Writers pass over NaN, which SQL puts after every number.
		b.Max = column.Null(t.sql())
		if kind == types.Float4 && math.IsNaN(float64(column.Values[float32](b.Min)[0])) ||
			kind == types.Float8 && math.IsNaN(column.Values[float64](b.Min)[0]) {
			b.Min = b.Max
		}
	case types.Timestamp, types.TimestampTZ: // Some writers keep only the milliseconds.
		column.Values[int64](b.Min)[0] -= 1000
		column.Values[int64](b.Max)[0] += 1000
	}
	return b
}

// bounds describes a column in the file, or returns nil.
func (f *file) bounds(want *field) *scan.Bounds {
	if b := f.partitionBounds(want); b != nil {
		return b
	}
	stored := f.stored(want)
	if stored == nil || stored.Type.sql() != want.Type.sql() || !castsAlike(stored.Type, want.Type) {
		return nil
	}
	if i := slices.Index(f.schema.key, stored); i >= 0 {
		return f.KeyStats.bounds(i, len(f.schema.key), stored.Type)
	}
	for _, names := range []*[]string{f.StatsColumns, f.Columns} {
		if names != nil {
			return f.ValueStats.bounds(slices.Index(*names, stored.Name), len(*names), stored.Type)
		}
	}
	return f.ValueStats.bounds(slices.Index(f.schema.Fields, stored), len(f.schema.Fields), stored.Type)
}

// partitionBounds describes a partition column, and returns nil for any other.
func (f *file) partitionBounds(want *field) *scan.Bounds {
	i := slices.Index(f.view.schema.partition, want)
	if i < 0 {
		return nil
	}
	value := f.partition.values[i]
	return &scan.Bounds{Min: value, Max: value, HasNulls: []bool{value.IsNull(0)}}
}
