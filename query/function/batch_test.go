package function_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// A batch must give what its rows give one at a time, however its vectors are encoded and whatever lies
// under its NULLs, and the flags that the optimiser trusts must be true.
func TestBatchesAgreeWithSingleRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range repeatableFunctions() {
		if f.NewKernel == nil {
			continue
		}
		kernel := f.NewKernel()
		for range 12 {
			checkBatch(t, random, f, kernel)
		}
	}
}

func checkBatch(t *testing.T, random *rand.Rand, f *function.Function, kernel function.Kernel) {
	n := 1 + random.IntN(5)
	args := make([]*column.Vector, len(f.Args))
	for i, argType := range f.Args {
		args[i] = randomVector(random, argType, n)
	}
	var want, failures []string
	var rows [][]string
	for row := range n {
		texts := make([]string, len(args))
		for i, arg := range args {
			texts[i] = textOf(arg, row&function.Mask(arg))
		}
		result := call(f, texts)
		if code, failed := strings.CutPrefix(result, "error "); failed {
			failures = append(failures, code)
		}
		if f.Strict && slices.Contains(texts, null) && result != null {
			t.Errorf("%s%v is strict, but %q gives %s", f.Name, f.Args, texts, result)
		}
		rows, want = append(rows, texts), append(want, result)
	}
	out, err := kernel(env, args, n)
	if err != nil {
		code := sqlerr.From(err).Code
		if !slices.Contains(failures, string(code)) || f.Total && code != sqlerr.InvalidEscapeSequence {
			t.Errorf("%s%v (total: %t) of %q: %v; single rows give %q", f.Name, f.Args, f.Total, rows, err, want)
		}
		return
	}
	got := make([]string, out.Len())
	for row := range got {
		got[row] = textOf(out, row)
	}
	if !slices.Equal(got, want) || out.Type != f.Result {
		t.Errorf("%s%v of %q = %s %q, want %s %q", f.Name, f.Args, rows, out.Type, got, f.Result, want)
	}
}

// randomVector returns n rows or one: a slice of a longer vector, perhaps as a dictionary, with values left
// under its NULLs.
func randomVector(random *rand.Rand, t types.Type, n int) *column.Vector {
	if random.IntN(3) == 0 {
		n = 1
	}
	texts := make([]string, n+1)
	for i := range texts {
		if texts[i] = sample(random, t); i > 0 && random.IntN(2) == 0 {
			texts[i] = texts[i-1]
		}
	}
	v := vectorOf(t, texts...)
	if t.Layout() == types.LayoutBytes && !v.HasNulls() && random.IntN(3) == 0 {
		entries := slices.Compact(slices.Sorted(slices.Values(texts)))
		codes := make([]uint32, len(texts))
		for i, text := range texts {
			codes[i] = uint32(slices.Index(entries, text))
		}
		v = column.FromDict(t, codes, vectorOf(t, entries...), nil)
	}
	if random.IntN(3) == 0 {
		v.NullFlags()[1+random.IntN(n)] = true
	}
	return v.Slice(1, n+1)
}
