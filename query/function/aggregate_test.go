package function_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function/aggregate"
)

func allAggregates() (all []*aggregate.Function) {
	for _, s := range aggregate.Signatures() {
		for _, args := range argumentLists(s) {
			if f, err := aggregate.Resolve(s.Name, args); err == nil {
				all = append(all, f)
			}
		}
	}
	return all
}

// sampleRows returns the arguments of one group. An ordered-set aggregate gets them sorted.
func sampleRows(random *rand.Rand, f *aggregate.Function) [][]string {
	rows := make([][]string, random.IntN(7))
	for r := range rows {
		for i, t := range f.Args {
			if text := sample(random, t); r > 0 && (f.OrderedSet && i < len(f.Args)-1 || random.IntN(4) == 0) {
				rows[r] = append(rows[r], rows[0][i])
			} else {
				rows[r] = append(rows[r], text)
			}
		}
	}
	if last := len(f.Args) - 1; f.OrderedSet {
		slices.SortStableFunc(rows, func(a, b []string) int {
			return column.Compare(vectorOf(f.Args[last], a[last]), 0, vectorOf(f.Args[last], b[last]), 0)
		})
	}
	return rows
}

func addRows(f *aggregate.Function, state aggregate.State, groups []uint32, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	args := make([]*column.Vector, len(f.Args))
	for i, t := range f.Args {
		var texts []string
		for _, row := range rows {
			texts = append(texts, row[i])
		}
		args[i] = vectorOf(t, texts...)
	}
	return state.Add(groups, args, len(rows))
}

func resultOf(f *aggregate.Function, state aggregate.State, group int, err error) string {
	out := column.New(f.Result)
	if err == nil {
		err = state.Result(group, group+1, out)
	}
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	return textOf(out, 0)
}

// aggregateOf gives all rows to a single group at once.
func aggregateOf(f *aggregate.Function, rows [][]string) string {
	state := f.NewState(env)
	state.Grow(1)
	return resultOf(f, state, 0, addRows(f, state, nil, rows))
}

func closeFloats(a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	return xErr == nil && yErr == nil && math.Abs(x-y) <= 1e-6*max(1, math.Abs(y))
}

func TestMergedStatesAgreeWithOneState(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, f := range allAggregates() {
		part, total := f.NewState(env), f.NewState(env)
		floats := f.Result.Is(types.Float4) || f.Result.Is(types.Float8)
		for range 60 {
			groups := [][][]string{sampleRows(random, f), sampleRows(random, f)}
			want := []string{aggregateOf(f, groups[0]), aggregateOf(f, groups[1])}
			if text := fmt.Sprint(groups, want); strings.Contains(text, "error") || floats && extremeFloats.MatchString(text) {
				continue
			}
			total.Reset()
			total.Grow(2)
			if err := mergeInParts(random, f, part, total, slices.Clone(groups)); err != nil {
				t.Fatalf("%s%v of %q: %v", f.Name, f.Args, groups, err)
			}
			for g, rows := range groups {
				if got := resultOf(f, total, g, nil); got != want[g] && (!floats || !closeFloats(got, want[g])) {
					t.Errorf("%s%v of %q = %s, want %s", f.Name, f.Args, rows, got, want[g])
				}
			}
		}
	}
}

// extremeFloats finds the samples whose sums depend much on their order.
var extremeFloats = regexp.MustCompile(`e-?3|16777216|2147483647`)

// mergeInParts deals the rows of two groups into a part, a few at a time, and merges that into the total.
func mergeInParts(random *rand.Rand, f *aggregate.Function, part, total aggregate.State, groups [][][]string) error {
	for len(groups[0])+len(groups[1]) > 0 {
		part.Reset()
		part.Grow(2)
		for range 2 {
			var ids []uint32
			var rows [][]string
			for range 3 {
				if g := random.IntN(2); len(groups[g]) > 0 {
					ids, rows, groups[g] = append(ids, uint32(1-g)), append(rows, groups[g][0]), groups[g][1:]
				}
			}
			if err := addRows(f, part, ids, rows); err != nil {
				return err
			}
		}
		partial := column.NewBatch(f.Partial)
		part.Export(0, 2, partial.Columns)
		if err := total.Merge([]uint32{1, 0}, partial.Columns, 2); err != nil {
			return err
		}
	}
	return nil
}

func TestSumOfBigintsIsExactPastSixtyFourBits(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	f, err := aggregate.Resolve("sum", []types.Type{types.Int8.Type()})
	if err != nil {
		t.Fatal(err)
	}
	for _, groups := range [][]uint32{nil, make([]uint32, column.BatchRows)} {
		state, want := f.NewState(env), new(big.Int)
		state.Grow(1)
		for round := range 60 {
			values := make([]int64, column.BatchRows)
			for i := range values {
				values[i] = []int64{1<<42 - 1, 1 << 42, random.Int64N(9), random.Int64(), -random.Int64(), int64(random.Uint64())}[round%6]
				want.Add(want, big.NewInt(values[i]))
			}
			err := state.Add(groups, []*column.Vector{column.Of(f.Args[0], values...)}, len(values))
			if got := resultOf(f, state, 0, err); got != want.String() {
				t.Fatalf("sum = %s, want %s", got, want)
			}
		}
	}
}

func TestMaxOfRisingTextHoldsLittleMemory(t *testing.T) {
	f, err := aggregate.Resolve("max", []types.Type{types.Text.Type()})
	if err != nil {
		t.Fatal(err)
	}
	state := f.NewState(env)
	state.Grow(3)
	for i := range 100_000 {
		err = errors.Join(err, addRows(f, state, []uint32{uint32(i % 2 * 2)}, [][]string{{fmt.Sprintf("%09d", i)}}))
	}
	got := []string{resultOf(f, state, 0, err), resultOf(f, state, 1, err), resultOf(f, state, 2, err)}
	if want := []string{"000099998", null, "000099999"}; !slices.Equal(got, want) || state.Size() > 128<<10 {
		t.Errorf("got %q in %d bytes, want %q", got, state.Size(), want)
	}
}
