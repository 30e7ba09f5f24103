package order

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

func TestSortAgreesWithAStableComparisonSort(t *testing.T) {
	long := strings.Repeat("x", 2*longestPrefix)
	samples := []struct {
		t     types.Type
		texts []string
	}{
		{types.Bool.Type(), []string{"t", "f"}},
		{types.Int8.Type(), []string{"-9223372036854775808", "9223372036854775807", "0", "-1", "1", "4096"}},
		{types.Int4.Type(), []string{"-3", "0", "7", "1000", "2147483647"}},
		{types.Int8.Type(), []string{"-5000000000", "5000000000", "12"}},
		{types.Date.Type(), []string{"2024-01-01"}},
		{types.Float4.Type(), []string{"NaN", "-0", "0", "-Infinity", "Infinity", "1e-40", "-2"}},
		{types.Numeric.Type(), []string{"1", "1.0", "-1e40", "NaN", "0.5"}},
		{types.Bytea.Type(), []string{"", `\x00`, `\x0000`, "abcdefg", `abcdefg\000`, "abcdefgh", `\xff`}},
		{types.Text.Type(), []string{long, long + "a", long + "b", "x"}},
		{types.Interval.Type(), []string{"1 month", "30 days", "-1 day"}},
		{types.JSONB.Type(), []string{"10", "9", "9.0", `"a"`, "[1]"}},
		{types.Int4.Array(), []string{"{}", "{1}", "{1,NULL}", "{1,2}"}},
	}
	random := rand.New(rand.NewPCG(1, 2))
	var sorter Sorter
	for range 1000 {
		b, keys := &column.Batch{Rows: random.IntN(1 << random.IntN(12))}, []Key{}
		for k, i := range random.Perm(len(samples))[:1+random.IntN(4)] {
			v, texts := column.New(samples[i].t), samples[i].texts
			choices := len(texts) + random.IntN(3)/2
			for range b.Rows {
				if choice := random.IntN(choices); choice == len(texts) {
					v.AppendNull()
				} else if err := codec.ParseText(v, texts[choice], time.UTC); err != nil {
					t.Fatal(err)
				}
			}
			if random.IntN(4) == 0 {
				v = inOrder(v)
			}
			b.Columns = append(b.Columns, v)
			keys = append(keys, Key{k, column.Order{Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}})
		}
		want := slices.SortedStableFunc(slices.Values(selection.All(b.Rows)), func(i, j uint32) int { return Compare(keys, b, int(i), b, int(j)) })
		if got, err := sorter.Sort(context.Background(), b, keys); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%d rows of %v by %v are out of order, error %v", b.Rows, b.Types(), keys, err)
		}
	}
}

func inOrder(v *column.Vector) *column.Vector {
	sorted := column.New(v.Type)
	sorted.AppendRows(v, slices.SortedFunc(slices.Values(selection.All(v.Len())), func(i, j uint32) int { return column.Compare(v, int(i), v, int(j)) }))
	return sorted
}
