package arrowlog

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/formattest"
	"github.com/tarndb/tarn/internal/types"
)

// commitOf returns the one record of a commit that has a column v, whose values are given as JSON.
func commitOf(t testing.TB, arrowType arrow.DataType, values string) []byte {
	t.Helper()
	v, _, err := array.FromJSON(memory.DefaultAllocator, arrowType, strings.NewReader("["+values+"]"))
	if err != nil {
		t.Fatal(err)
	}
	w := NewWriter(nil)
	if err := w.Write(array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "V", Type: arrowType, Nullable: true}}, nil), []arrow.Array{v}, -1), false); err != nil {
		t.Fatal(err)
	}
	value, _ := w.Finish(nil)
	return value
}

func TestArrowTypesConvertOrSayWhyNot(t *testing.T) {
	primitive, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, c := range []struct {
		arrow  arrow.DataType
		values string
		column types.Type
		want   string
	}{
		{primitive.Int64, `1, 9007199254740993`, types.Int8.Type(), "9007199254740993"},
		{primitive.Int64, `1, null`, types.Int8.Type(), "NULL"},
		{primitive.Int64, `null, 2`, types.Int2.Type(), "2"},
		{primitive.Int64, `2147483648`, types.Int4.Type(), "error 22003"},
		{primitive.Int8, `-3`, types.Numeric.Type().WithMod(5, 2), "-3.00"},
		{primitive.Uint64, `18446744073709551615`, types.Numeric.Type(), "18446744073709551615"},
		{primitive.Uint64, `18446744073709551615`, types.Int8.Type(), "error 22003"},
		{primitive.Int64, `1`, types.Timestamp.Type(), "error 42804"},
		{primitive.Int64, `1`, types.Text.Type(), "error 42804"},
		{primitive.Int64, `1`, types.Int8.Array(), "error 42804"},
		{primitive.Float32, `0.1`, types.Numeric.Type(), "0.1"},
		{primitive.Float64, `1e39`, types.Float4.Type(), "error 22003"},
		{primitive.Float64, `1.5`, types.Int4.Type(), "error 22P02"},
		{&arrow.Decimal128Type{Precision: 12, Scale: 2}, `"-1.50"`, types.Numeric.Type(), "-1.50"},
		{&arrow.Decimal128Type{Precision: 30, Scale: 1}, `"-12345678901234567890123.5"`, types.Numeric.Type(), "-12345678901234567890123.5"},
		{&arrow.Decimal128Type{Precision: 12, Scale: 2}, `"100.00"`, types.Numeric.Type().WithMod(3, 1), "error 22003"},
		{arrow.FixedSizeListOf(2, primitive.Float32), `[1, 2], [0.5, 3]`, types.Vector.Type().WithMod(2, 0), "[0.5,3]"},
		{arrow.ListOf(primitive.Float64), `[1, 2, 3]`, types.Vector.Type().WithMod(2, 0), "error 22000"},
		{arrow.ListOf(primitive.Float32), `[1, null]`, types.Vector.Type(), "error 22004"},
		{fixed.Boolean, `false, true`, types.Bool.Type(), "t"},
		{arrow.Null, `null`, types.Int4.Type(), "NULL"},
		{arrow.BinaryTypes.String, `"a", "é"`, types.Text.Type(), "é"},
		{arrow.BinaryTypes.String, `"a\u0000"`, types.Text.Type(), "error 22021"},
		{arrow.BinaryTypes.LargeString, `"abc"`, types.Varchar.Type().WithMod(2, 0), "error 22001"},
		{arrow.BinaryTypes.StringView, `"{\"b\":1,\"a\":2}"`, types.JSONB.Type(), `{"a": 2, "b": 1}`},
		{&arrow.DictionaryType{IndexType: primitive.Int8, ValueType: arrow.BinaryTypes.String}, `"x", null, "y", "x"`, types.Text.Type(), "x"},
		{arrow.BinaryTypes.Binary, `"AP8="`, types.Bytea.Type(), `\x00ff`},
		{arrow.BinaryTypes.Binary, `"AP8="`, types.Text.Type(), "error 42804"},
		{extensions.NewUUIDType(), `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, types.UUID.Type(), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{fixed.Date32, `"1969-12-31"`, types.Date.Type(), "1969-12-31"},
		{fixed.Date64, `"1969-12-31"`, types.Date.Type(), "1969-12-31"},
		{fixed.Timestamp_ms, `"2024-02-29T01:02:03.456Z"`, types.TimestampTZ.Type(), "2024-02-29 01:02:03.456+00"},
		{fixed.Timestamp_ns, `"2024-02-29T01:02:03.456789600Z"`, types.Timestamp.Type(), "2024-02-29 01:02:03.45679"},
		{fixed.Time32s, `"13:14:15"`, types.Time.Type(), "13:14:15"},
		{fixed.Duration_s, `90`, types.Interval.Type(), "00:01:30"},
		{fixed.MonthDayNanoInterval, `{"months":14,"days":3,"nanoseconds":1000}`, types.Interval.Type(), "1 year 2 mons 3 days 00:00:00.000001"},
		{arrow.ListOf(primitive.Int64), `[9], [1, null, 3]`, types.Int4.Array(), "{1,NULL,3}"},
		{arrow.FixedSizeListOf(2, primitive.Float32), `[0, 0], [1.5, 2]`, types.Float4.Array(), "{1.5,2}"},
		{arrow.ListOf(arrow.ListOf(primitive.Int64)), `[[1]]`, types.Int8.Array(), "error 42804"},
	} {
		if got := formattest.Value(NewDecoder, formattest.Table(c.column, nil), commitOf(t, c.arrow, c.values)); got != c.want {
			t.Errorf("%s %s into %s: got %s, want %s", c.arrow, c.values, c.column, got, c.want)
		}
	}
}

func TestDamagedRecordsAreErrorsAndNotPanics(t *testing.T) {
	table, random := formattest.Table(types.Text.Array(), nil), rand.New(rand.NewPCG(5, 6))
	whole := commitOf(t, arrow.ListOf(arrow.BinaryTypes.StringView), `["a", null], null, ["too long to be held in a view"]`)
	for cut := range whole {
		if got := formattest.Value(NewDecoder, table, whole[:cut]); got != "error 22P03" && got != "no row" {
			t.Fatalf("cut at %d: got %s", cut, got)
		}
	}
	for range 30000 {
		damaged, changes := slices.Clone(whole), format.NewChanges(table)
		damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
		if (decoder{table}).Decode(&format.Record{Value: damaged}, changes) == nil && changes.Rows.Columns[0].Len() != changes.Rows.Rows {
			t.Fatalf("%q gives a ragged batch", damaged)
		}
	}
}
