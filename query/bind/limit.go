package bind

import (
	"math"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// limit is LIMIT, OFFSET and FETCH. Either expression may be nil.
type limit struct {
	count, offset plan.Expr
	ties          bool
}

func (s *scope) limit(stmt *pg.SelectStmt) limit {
	l := limit{ties: stmt.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES}
	if stmt.LimitOffset != nil {
		l.offset = s.demand(s.invariant(stmt.LimitOffset, "OFFSET", "OFFSET"), types.Int8, "OFFSET", stmt.LimitOffset)
	}
	if stmt.LimitCount != nil {
		l.count = s.demand(s.invariant(stmt.LimitCount, "LIMIT", "LIMIT"), types.Int8, "LIMIT", stmt.LimitCount)
	}
	if l.ties && stmt.LimitCount.GetAConst().GetIsnull() {
		fail(nowhere, sqlerr.InvalidRowCountInLimit, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	return l
}

// invariant binds an expression that must not read the columns of its own level.
func (s *scope) invariant(node *pg.Node, place, construct string) plan.Expr {
	s.clause = clause{name: place}
	references := s.references
	e := s.expr(node)
	if s.references > references {
		fail(location(node), sqlerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
	return e
}

func (l limit) plan(s *scope, input plan.Node, order []plan.SortKey) plan.Node {
	switch {
	case l.count == nil && l.offset == nil:
		return input
	case l.count != nil && !readsNothing(l.count), l.offset != nil && !readsNothing(l.offset):
		return l.planByNumbering(s, input, order)
	case l.ties:
		return &plan.Limit{Input: input, Count: l.count, Offset: l.offset, Ties: order}
	}
	return &plan.Limit{Input: input, Count: l.count, Offset: l.offset}
}

// planByNumbering serves for bounds that come from a subquery or an enclosing query.
func (l limit) planByNumbering(s *scope, input plan.Node, order []plan.SortKey) plan.Node {
	number := numbering("row_number")
	window := &plan.Window{Input: input, Order: order, Funcs: []plan.WindowCall{number}}
	last := number
	if l.ties {
		last = numbering("rank")
		window.Funcs = append(window.Funcs, last)
	}
	bound := func(e plan.Expr, guard *function.Function, absent int64) plan.Expr {
		if e == nil {
			return plan.Bigint(absent)
		}
		return plan.OrElse(&plan.Call{Func: guard, Args: []plan.Expr{e}}, plan.Bigint(absent))
	}
	p := project(window)
	offset, count := p.column(bound(l.offset, offsetGuard, 0)), p.column(bound(l.count, countGuard, math.MaxInt64))
	kept := plan.Where(p.node(),
		s.apply(">", nowhere, number.Result, offset),
		s.apply("<=", nowhere, s.apply("-", nowhere, last.Result, offset), count))
	if len(order) == 0 {
		return kept
	}
	return &plan.Sort{Input: kept, Keys: order}
}

var (
	countGuard  = nonNegative("LIMIT", sqlerr.InvalidRowCountInLimit)
	offsetGuard = nonNegative("OFFSET", sqlerr.InvalidRowCountInOffset)
)

// nonNegative returns the function that passes a bigint on, or refuses it.
func nonNegative(construct string, code sqlerr.Code) *function.Function {
	f := &function.Function{Name: strings.ToLower(construct), Args: []types.Type{types.Int8.Type()}, Result: types.Int8.Type(), Strict: true}
	impl := function.Map1(func(n int64) (int64, error) {
		if n < 0 {
			return 0, sqlerr.New(code, "%s must not be negative", construct)
		}
		return n, nil
	})
	f.NewKernel = func() function.Kernel { return function.OnceForConstants(f, impl(f)) }
	return f
}
