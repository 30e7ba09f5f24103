package optimize

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// The shares of rows that conditions are taken to pass when statistics cannot say.
const (
	inequalityShare = 1.0 / 3
	patternShare    = 0.05
	otherShare      = 0.5
	leastShare      = 1e-9
)

// span is the part of a column's range that bounds leave, from 0 to 1.
type span struct {
	column *plan.Column
	lo, hi float64
}

// selectivity returns the share of rows that pass all the conditions. They are taken to be independent, except
// for the bounds on one column.
func (e *Estimator) selectivity(conds ...plan.Expr) float64 {
	share := 1.0
	var spans []span
next:
	for _, cond := range plan.Conjuncts(conds...) {
		s, ok := e.bound(cond)
		if !ok {
			share *= e.share(cond)
			continue
		}
		for i, other := range spans {
			if other.column == s.column {
				spans[i] = span{s.column, max(s.lo, other.lo), min(s.hi, other.hi)}
				continue next
			}
		}
		spans = append(spans, s)
	}
	for _, s := range spans {
		share *= max(s.hi-s.lo, 1/e.distinct(s.column))
	}
	return max(share, leastShare)
}

func (e *Estimator) share(cond plan.Expr) float64 {
	if value, list := pinned(cond); value != nil {
		if subject(value) == nil {
			return min(1, float64(len(list))*max(1/e.distinct(value), patternShare))
		}
		return min(1, float64(len(list))/e.distinct(value))
	}
	if key, ok := plan.AsEquality(cond); ok {
		return 1 / max(e.distinct(key.Left), e.distinct(key.Right))
	}
	switch cond := cond.(type) {
	case *plan.Const:
		return 0
	case *plan.Not:
		return 1 - e.selectivity(cond.Arg)
	case *plan.Or:
		failing := 1.0
		for _, arg := range cond.Args {
			failing *= 1 - e.selectivity(arg)
		}
		return 1 - failing
	case *plan.IsNull:
		return max(e.stats(subject(cond.Arg)).NullFraction, patternShare/10)
	case *plan.Call:
		switch cond.Func.Name {
		case "<", "<=", ">", ">=":
			return inequalityShare
		case "<>":
			return 1 - 1/max(2, e.distinct(cond.Args[0]), e.distinct(cond.Args[1]))
		case "~~", "~~*", "~", "~*":
			return patternShare
		case "!~~", "!~~*", "!~", "!~*":
			return 1 - patternShare
		}
	}
	return otherShare
}

// bound places a comparison of a column with a constant within the column's range.
func (e *Estimator) bound(cond plan.Expr) (span, bool) {
	call, ok := cond.(*plan.Call)
	if !ok || len(call.Args) != 2 {
		return span{}, false
	}
	below := call.Func.Name == "<" || call.Func.Name == "<="
	if !below && call.Func.Name != ">" && call.Func.Name != ">=" {
		return span{}, false
	}
	c, limit := subject(call.Args[0]), call.Args[1]
	if c == nil {
		c, limit, below = subject(call.Args[1]), call.Args[0], !below
	}
	constant, ok := limit.(*plan.Const)
	if c == nil || !ok {
		return span{}, false
	}
	stats := e.stats(c)
	at, okAt := magnitude(constant.Value)
	lo, okLo := magnitude(stats.Min)
	hi, okHi := magnitude(stats.Max)
	place := (at - lo) / (hi - lo)
	if !okAt || !okLo || !okHi || !(hi > lo) || !(place >= 0 || place < 0) {
		return span{}, false
	}
	if place = min(1, max(0, place)); below {
		return span{c, 0, place}, true
	}
	return span{c, place, 1}, true
}

// subject returns the column that e is, under any casts, or nil.
func subject(e plan.Expr) *plan.Column {
	if call, ok := e.(*plan.Call); ok && call.Func.Name == function.CastName {
		return subject(call.Args[0])
	}
	c, _ := e.(*plan.Column)
	return c
}

// magnitude places a number or a time on a line. Dates are in microseconds, like the timestamps that they meet.
func magnitude(v *column.Vector) (float64, bool) {
	const microsPerDay = 86_400e6
	if v == nil || v.IsNull(0) {
		return 0, false
	}
	switch v.Type.Layout() {
	case types.LayoutInt32:
		if v.Type.Kind == types.Date {
			return float64(column.Values[int32](v)[0]) * microsPerDay, true
		}
		return float64(column.Values[int32](v)[0]), true
	case types.LayoutInt64:
		return float64(column.Values[int64](v)[0]), true
	case types.LayoutFloat32:
		return float64(column.Values[float32](v)[0]), true
	case types.LayoutFloat64:
		return column.Values[float64](v)[0], true
	case types.LayoutNumeric:
		d := v.Decimal(0)
		coefficient, ok := d.Small()
		return float64(coefficient) / float64(decimal.Pow10[min(d.Scale(), decimal.MaxPow10)]), ok
	default:
		return 0, false
	}
}
