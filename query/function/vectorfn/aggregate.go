package vectorfn

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

func init() {
	for _, name := range []string{"sum", "avg"} {
		aggregate.Register(name+"(vector) vector", func(f *aggregate.Function) error {
			f.Partial = []types.Type{types.Float8.Array(), types.Int8.Type()}
			f.NewState = func(*function.Env) aggregate.State { return &totals{average: name == "avg"} }
			return nil
		})
	}
}

// totals sums each group's vectors in double precision.
type totals struct {
	groups   []total
	average  bool
	elements int
}

type total struct {
	sums  []float64
	count int64
}

func (s *totals) Grow(groups int) {
	s.groups = append(s.groups, make([]total, max(groups-len(s.groups), 0))...)
}

func (s *totals) Reset() { s.groups, s.elements = nil, 0 }

func (s *totals) Size() int { return 32*len(s.groups) + 8*s.elements }

func (s *totals) Add(groups []uint32, args []*column.Vector, n int) (err error) {
	for i := 0; i < n && err == nil; i++ {
		if !args[0].IsNull(i) {
			err = add(s, groups, i, args[0].Floats(i), 1)
		}
	}
	return err
}

func (s *totals) Merge(groups []uint32, partial []*column.Vector, n int) (err error) {
	for i := 0; i < n && err == nil; i++ {
		if lo, hi := partial[0].Span(i); lo < hi {
			err = add(s, groups, i, column.Values[float64](partial[0].Elems)[lo:hi], column.Values[int64](partial[1])[i])
		}
	}
	return err
}

func add[T float32 | float64](s *totals, groups []uint32, row int, values []T, count int64) error {
	t := &s.groups[0]
	if groups != nil {
		t = &s.groups[groups[row]]
	}
	if t.count == 0 {
		t.sums, s.elements = make([]float64, len(values)), s.elements+len(values)
	}
	if len(values) != len(t.sums) {
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", len(t.sums), len(values))
	}
	for i, x := range values {
		t.sums[i] += float64(x)
	}
	t.count += count
	return nil
}

func (s *totals) Export(lo, hi int, out []*column.Vector) {
	for _, t := range s.groups[lo:hi] {
		copy(column.Extend[float64](out[0].Elems, len(t.sums)), t.sums)
		out[0].EndList()
		column.Append(out[1], t.count)
	}
}

func (s *totals) Result(lo, hi int, out *column.Vector) error {
	var result []float32
	for _, t := range s.groups[lo:hi] {
		if t.count == 0 {
			out.AppendNull()
			continue
		}
		result = result[:0]
		for _, sum := range t.sums {
			if s.average {
				sum /= float64(t.count)
			}
			if result = append(result, float32(sum)); math.IsInf(float64(float32(sum)), 0) {
				return errOverflow
			}
		}
		out.AppendFloats(result)
	}
	return nil
}
