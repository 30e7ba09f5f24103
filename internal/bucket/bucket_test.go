package bucket

import (
	"math"
	"slices"
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

func bucketsOf(buckets int, key ...*column.Vector) []int32 {
	dst := make([]int32, key[0].Len())
	new(Hasher).Assign(dst, key, buckets)
	return dst
}

func numerics(t *testing.T, texts ...string) *column.Vector {
	v := column.New(types.Numeric.Type())
	for _, text := range texts {
		d, err := decimal.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		v.AppendDecimal(d)
	}
	return v
}

func TestEqualValuesShareABucketInEveryTypeAndEncoding(t *testing.T) {
	words := column.OfStrings(types.Text.Type(), "a", "", "a", "bc")
	for name, alike := range map[string][]*column.Vector{
		"whole numbers": {
			column.Of[int32](types.Int2.Type(), 0, -7, 300),
			column.Of[int64](types.Int8.Type(), 0, -7, 300),
			column.Of(types.Float4.Type(), float32(math.Copysign(0, -1)), -7, 300),
			column.Of[float64](types.Float8.Type(), 0, -7, 300),
			numerics(t, "0", "-7", "300"),
			numerics(t, "0.00", "-7.00", "300.00"),
			numerics(t, "0.0", "-7.000000000000000000000000", "3e2"),
		},
		"the ends of bigint": {
			column.Of[int64](types.Int8.Type(), math.MinInt64, math.MaxInt64),
			numerics(t, "-9223372036854775808.0", "9223372036854775807.000"),
		},
		"fractions": {numerics(t, "1.5", "-0.25", "1e30", "NaN"), numerics(t, "1.500", "-0.2500000000000000000000", "1000000000000000000000000000000.0", "NaN")},
		"text":      {words, words.Encode(), words.As(types.Varchar.Type())},
		"NULL":      {column.Null(types.Int4.Type()), column.Null(types.Numeric.Type()), column.Null(types.Text.Type())},
	} {
		want := bucketsOf(4096, alike[0])
		for _, v := range alike[1:] {
			if got := bucketsOf(4096, v); !slices.Equal(got, want) {
				t.Errorf("%s: %s has buckets %v, and %s has %v", name, v.Type, got, alike[0].Type, want)
			}
		}
	}
}

func TestBucketsFillEvenlyAndNest(t *testing.T) {
	const rows, coarse, fine = 60_000, 6, 30
	for _, stride := range []int64{1, fine, 1 << 32} {
		v := column.New(types.Int8.Type())
		for i := range int64(rows) {
			column.Append(v, i*stride)
		}
		counts, wide := make([]int, fine), bucketsOf(coarse, v)
		for i, b := range bucketsOf(fine, v) {
			if counts[b]++; b/(fine/coarse) != wide[i] {
				t.Fatalf("bucket %d of %d is not within bucket %d of %d", b, fine, wide[i], coarse)
			}
		}
		if mean := rows / fine; slices.Min(counts) < mean*9/10 || slices.Max(counts) > mean*11/10 {
			t.Errorf("keys %d apart fill the buckets with %v", stride, counts)
		}
	}
}
