package aggregate

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/types"
)

func init() {
	partial := []types.Kind{types.Interval, types.Int8}
	define("sum(interval) interval", partial, func() State { return new(intervalSum) })
	define("avg(interval) interval", partial, func() State { return &intervalSum{average: true} })
	definePercentile("percentile_cont(float8, interval) interval", continuousPercentile(interpolateIntervals))
	definePercentile("percentile_cont(float8[], interval) interval[]", continuousPercentile(interpolateIntervals))
}

func interpolateIntervals(a, b types.IntervalValue, part float64) (types.IntervalValue, error) {
	step, err := datetime.SubtractIntervals(b, a)
	if err != nil {
		return step, err
	}
	if step, err = datetime.MultiplyInterval(step, part); err != nil {
		return step, err
	}
	return datetime.AddIntervals(step, a)
}

type intervalSum struct {
	perGroup[intervalTotal]
	average bool
}

type intervalTotal struct {
	sum   types.IntervalValue
	count int64
}

func (s *intervalSum) Add(groups []uint32, args []*column.Vector, n int) error {
	return s.add(groups, args[0], n, func(int) int64 { return 1 })
}

func (s *intervalSum) Merge(groups []uint32, partial []*column.Vector, n int) error {
	return s.add(groups, partial[0], n, func(i int) int64 { return column.Values[int64](partial[1])[i] })
}

func (s *intervalSum) add(groups []uint32, v *column.Vector, n int, count func(row int) int64) (err error) {
	for i, x := range column.Values[types.IntervalValue](v)[:n] {
		if v.IsNull(i) {
			continue
		}
		t := &s.of[groupOf(groups, i)]
		if t.sum, err = datetime.AddIntervals(t.sum, x); err != nil {
			return err
		}
		t.count += count(i)
	}
	return nil
}

func (s *intervalSum) Export(lo, hi int, out []*column.Vector) {
	for _, t := range s.of[lo:hi] {
		column.Append(out[0], t.sum)
		column.Append(out[1], t.count)
	}
}

func (s *intervalSum) Result(lo, hi int, out *column.Vector) (err error) {
	for _, t := range s.of[lo:hi] {
		if t.count == 0 {
			out.AppendNull()
			continue
		}
		if s.average {
			if t.sum, err = datetime.DivideInterval(t.sum, float64(t.count)); err != nil {
				return err
			}
		}
		column.Append(out, t.sum)
	}
	return nil
}
