package arithmetic

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	registerSeries("int4", func(*function.Function) function.Generator { return new(integerSeries[int32]) })
	registerSeries("int8", func(*function.Function) function.Generator { return new(integerSeries[int64]) })
	registerSeries("numeric", func(*function.Function) function.Generator { return new(numericSeries) })
}

func registerSeries(t string, impl func(*function.Function) function.Generator) {
	function.RegisterSet("generate_series("+t+", "+t+") "+t, impl)
	function.RegisterSet("generate_series("+t+", "+t+", "+t+") "+t, impl)
}

func errZeroStep() error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
}

type integerSeries[T function.Integer] struct {
	next, step T
	steps      uint64 // how many values follow next
	done       bool
}

func (s *integerSeries[T]) Start(env *function.Env, args []*column.Vector, row int) error {
	r := function.NewRow(env, args, row)
	if s.done = r.HasNull(); s.done {
		return nil
	}
	stop := function.Arg[T](&r, 1)
	if s.next, s.step = function.Arg[T](&r, 0), 1; len(args) == 3 {
		s.step = function.Arg[T](&r, 2)
	}
	switch {
	case s.step > 0:
		s.steps, s.done = (uint64(stop)-uint64(s.next))/uint64(s.step), s.next > stop
	case s.step < 0:
		s.steps, s.done = (uint64(s.next)-uint64(stop))/-uint64(s.step), s.next < stop
	default:
		return errZeroStep()
	}
	return nil
}

func (s *integerSeries[T]) Next(out []*column.Vector, limit int) (int, error) {
	if s.done {
		return 0, nil
	}
	if s.done = s.steps < uint64(limit); s.done {
		limit = int(s.steps) + 1
	}
	values, next, step := column.Extend[T](out[0], limit), s.next, s.step
	for i := range values {
		values[i], next = next, next+step
	}
	s.next, s.steps = next, s.steps-uint64(limit)
	return limit, nil
}

type numericSeries struct {
	next, stop, step numeric
	done             bool
}

func (s *numericSeries) Start(env *function.Env, args []*column.Vector, row int) error {
	r := function.NewRow(env, args, row)
	if s.done = r.HasNull(); s.done {
		return nil
	}
	for i, role := range []string{"start value", "stop value", "step size"}[:len(args)] {
		if d := r.Decimal(i); d.Class() == decimal.NaN {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", role)
		} else if !isFinite(d) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", role)
		}
	}
	if s.next, s.stop, s.step = r.Decimal(0), r.Decimal(1), decimal.New(1, 0); len(args) == 3 {
		s.step = r.Decimal(2)
	}
	if s.step.Sign() == 0 {
		return errZeroStep()
	}
	return nil
}

func (s *numericSeries) Next(out []*column.Vector, limit int) (count int, err error) {
	for ; err == nil && count < limit && !s.done && s.next.Cmp(s.stop) != s.step.Sign(); count++ {
		out[0].AppendDecimal(s.next)
		s.next, err = s.next.Add(s.step)
	}
	return count, err
}
