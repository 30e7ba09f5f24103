package column_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

var testTypes = []types.Type{
	types.Bool.Type(), types.Int4.Type(), types.Int8.Type(), types.Float8.Type(), types.Numeric.Type(), types.Text.Type(),
	types.Interval.Type(), types.Text.Array(), types.Numeric.Array(),
}

// appendDrawn appends a random value to v, and returns how show must print it.
func appendDrawn(t *rapid.T, v *column.Vector) string {
	if rapid.IntRange(0, 5).Draw(t, "null") == 0 {
		v.AppendNull()
		return "NULL"
	}
	switch v.Type.Layout() {
	case types.LayoutBool:
		return appendFixed(v, rapid.Bool().Draw(t, "bool"))
	case types.LayoutInt32:
		return appendFixed(v, rapid.Int32().Draw(t, "int4"))
	case types.LayoutInt64:
		return appendFixed(v, rapid.Int64().Draw(t, "int8"))
	case types.LayoutFloat64:
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0})
		return appendFixed(v, rapid.OneOf(rapid.Float64(), odd).Draw(t, "float8"))
	case types.LayoutInterval:
		part := rapid.Int32Range(-31, 31)
		return appendFixed(v, types.IntervalValue{Months: part.Draw(t, "months") / 16, Days: part.Draw(t, "days"), Micros: int64(part.Draw(t, "hours")) * 3600e6})
	case types.LayoutNumeric:
		d := drawDecimal(t)
		v.AppendDecimal(d)
		return d.String()
	case types.LayoutList:
		elems := make([]string, rapid.IntRange(0, 3).Draw(t, "length"))
		for i := range elems {
			elems[i] = appendDrawn(t, v.Elems)
		}
		v.EndList()
		return fmt.Sprintf("%q", elems)
	default:
		s := rapid.StringOfN(rapid.SampledFrom([]rune{0, 'a', 'b', 'é'}), 0, 20, -1).Draw(t, "text")
		v.AppendString(s)
		return s
	}
}

func appendFixed[T column.Fixed](v *column.Vector, value T) string {
	column.Append(v, value)
	return fmt.Sprint(value)
}

func drawDecimal(t *rapid.T) decimal.Decimal {
	coefficient := rapid.Int64Range(-1100, 1100).Draw(t, "coefficient")
	switch rapid.IntRange(0, 12).Draw(t, "form") {
	case 12:
		return decimal.Special(rapid.SampledFrom([]decimal.Class{decimal.NaN, decimal.Infinity, decimal.NegativeInfinity}).Draw(t, "class"))
	case 11:
		return decimal.NewBig(new(big.Int).Lsh(big.NewInt(coefficient), 70), 2)
	case 10:
		return decimal.New(coefficient, 1)
	}
	return decimal.New(coefficient, 2)
}

func show(v *column.Vector) []string {
	rows := make([]string, v.Len())
	for i := range rows {
		switch layout := v.Type.Layout(); {
		case v.IsNull(i):
			rows[i] = "NULL"
		case layout == types.LayoutBool:
			rows[i] = fmt.Sprint(column.Values[bool](v)[i])
		case layout == types.LayoutInt32:
			rows[i] = fmt.Sprint(column.Values[int32](v)[i])
		case layout == types.LayoutInt64:
			rows[i] = fmt.Sprint(column.Values[int64](v)[i])
		case layout == types.LayoutFloat64:
			rows[i] = fmt.Sprint(column.Values[float64](v)[i])
		case layout == types.LayoutInterval:
			rows[i] = fmt.Sprint(column.Values[types.IntervalValue](v)[i])
		case layout == types.LayoutNumeric:
			rows[i] = v.Decimal(i).String()
		case layout == types.LayoutList:
			rows[i] = fmt.Sprintf("%q", show(v.Elems.Slice(v.Span(i))))
		default:
			rows[i] = string(v.Bytes(i))
		}
	}
	return rows
}

// drawVector returns at least one row in any of the type's encodings.
func drawVector(t *rapid.T, typ types.Type) (*column.Vector, []string) {
	v, model := column.New(typ), make([]string, rapid.IntRange(2, 8).Draw(t, "rows"))
	if typ.Is(types.Text) && rapid.Bool().Draw(t, "dictionary") {
		words := []string{"", "red", "a value of more than sixteen bytes"}
		codes, nulls := make([]uint32, len(model)), make([]bool, len(model))
		for i := range model {
			codes[i], nulls[i] = rapid.Uint32Range(0, 2).Draw(t, "code"), rapid.Bool().Draw(t, "null")
			if model[i] = words[codes[i]]; nulls[i] {
				model[i] = "NULL"
			}
		}
		return column.FromDict(typ, codes, column.OfStrings(typ, words...), nulls), model
	}
	for i := range model {
		model[i] = appendDrawn(t, v)
	}
	return v.Slice(1, len(model)), model[1:]
}

func TestCopiesKeepValuesAcrossEncodings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom(testTypes).Draw(t, "type")
		v, model := column.New(typ), []string{}
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			src, values := drawVector(t, typ)
			row := rapid.IntRange(0, len(values)-1).Draw(t, "row")
			rows := rapid.SliceOfN(rapid.Uint32Range(0, uint32(len(values)-1)), 0, 6).Draw(t, "selection")
			var selected []string
			for _, r := range rows {
				selected = append(selected, values[r])
			}
			switch rapid.IntRange(0, 5).Draw(t, "operation") {
			case 0:
				v.AppendRange(src, row, len(values))
				model = append(model, values[row:]...)
			case 1:
				v.AppendRows(src, rows)
				model = append(model, selected...)
			case 2:
				v.AppendRepeat(src, row, 3)
				model = append(model, values[row], values[row], values[row])
			case 3:
				v.Gather(src, rows)
				v, model = v.Clone(), selected
			case 4:
				v.Truncate(len(model) / 2)
				model = model[:len(model)/2]
			case 5:
				if rest, err := column.BatchOf(v).Unmarshal(column.BatchOf(src).Marshal(nil)); err != nil || len(rest) != 0 {
					t.Fatalf("Unmarshal left %d bytes, with error %v", len(rest), err)
				}
				model = slices.Clone(values)
			}
			if got := show(v); !slices.Equal(got, model) {
				t.Fatalf("got %q, want %q", got, model)
			}
		}
	})
}

func TestKeysSortAsCompareDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, _ := drawVector(t, rapid.SampledFrom(testTypes).Draw(t, "type"))
		order := column.Order{Descending: rapid.Bool().Draw(t, "descending"), NullsFirst: rapid.Bool().Draw(t, "nulls first")}
		for i := range v.Len() {
			for j := range v.Len() {
				want := column.Compare(v, i, v, j)
				if null := v.IsNull(i) || v.IsNull(j); null && order.NullsFirst || !null && order.Descending {
					want = -want
				}
				// The suffixes would decide if one key were a prefix of the other.
				got := bytes.Compare(append(v.AppendKey(nil, i, order), 0xff), append(v.AppendKey(nil, j, order), 0))
				if got != cmp.Or(want, 1) {
					t.Fatalf("rows %d and %d of %q: keys compare %d, values %d", i, j, show(v), got, want)
				}
			}
		}
	})
}

func TestOrderIsPostgreSQLs(t *testing.T) {
	floats := column.Of(types.Float8.Type(), math.Inf(-1), -1, math.Copysign(0, -1), 0, math.Inf(1), math.NaN(), math.NaN())
	intervals := column.Of(types.Interval.Type(), types.IntervalValue{Days: 29}, types.IntervalValue{Months: 1}, types.IntervalValue{Micros: 720 * 3600e6})
	for v, want := range map[*column.Vector][]int{floats: {-1, -1, 0, -1, -1, 0}, intervals: {-1, 0}} {
		for i := range want {
			if got := column.Compare(v, i, v, i+1); got != want[i] {
				t.Errorf("%s against %s: got %d, want %d", show(v)[i], show(v)[i+1], got, want[i])
			}
		}
	}
}

func TestUnmarshalRefusesCutInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, _ := drawVector(t, rapid.SampledFrom(testTypes).Draw(t, "type"))
		whole := column.BatchOf(v).Marshal(nil)
		cut := whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "length")]
		if _, err := column.NewBatch([]types.Type{v.Type}).Unmarshal(cut); err == nil {
			t.Fatalf("%d of %d bytes were accepted", len(cut), len(whole))
		}
	})
}
