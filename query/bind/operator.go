package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// negations gives the operator that is true where a comparison is false.
var negations = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// apply calls the function or operator that fits the arguments.
func (s *scope) apply(name string, at int32, args ...plan.Expr) *plan.Call {
	for _, arg := range args {
		refuseRecord(arg, at)
	}
	f, err := function.Resolve(name, plan.Types(args))
	check(err, at)
	return &plan.Call{Func: f, Args: s.conform(args, f.Args)}
}

func (s *scope) operation(n *pg.A_Expr) plan.Expr {
	name, at := builtinName(n.Name), n.Location
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return s.quantified(name, n)
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negateIf(n.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT, s.same(s.value(n.Lexpr), s.value(n.Rexpr), at))
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return s.nullIf(n)
	case pg.A_Expr_Kind_AEXPR_IN:
		return s.in(name, n)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return s.between(name, n)
	}
	switch link := n.Rexpr.GetSubLink(); {
	case n.Lexpr == nil:
		return s.apply(name, at, s.value(n.Rexpr))
	case n.Lexpr.GetRowExpr() != nil && link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK:
		return s.compareWithSubquery(name, at, n.Lexpr, link)
	case negations[name] != "":
		return s.compare(name, at, s.operand(n.Lexpr), s.operand(n.Rexpr))
	case name == "+", name == "-", name == "*":
		return s.apply(name, at, s.operand(n.Lexpr), s.operand(n.Rexpr))
	}
	return s.apply(name, at, s.value(n.Lexpr), s.value(n.Rexpr))
}

// compare applies an operator that yields a boolean to two values or two rows.
func (s *scope) compare(operator string, at int32, left, right plan.Expr) plan.Expr {
	if pairs, ok := pairUp(left, right, at); ok {
		if l, r := left.(*record), right.(*record); !l.constructed || !r.constructed {
			return s.compareRecords(operator, at, l, r)
		}
		return s.compareRows(operator, at, pairs)
	}
	test := s.apply(operator, at, left, right)
	if !test.Type().Is(types.Bool) {
		fail(at, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type())
	}
	return test
}

// same is IS NOT DISTINCT FROM.
func (s *scope) same(left, right plan.Expr, at int32) plan.Expr {
	for _, sides := range [][2]plan.Expr{{left, right}, {right, left}} {
		if l, ok := sides[0].(*literal); ok && l.null {
			if row, ok := sides[1].(*record); ok {
				return row.isAbsent()
			}
			return s.nullTest(sides[1], true)
		}
	}
	if pairs, ok := pairUp(left, right, at); ok {
		tests := mapped(pairs, func(pair [2]plan.Expr) plan.Expr { return s.same(pair[0], pair[1], at) })
		if l, r := left.(*record), right.(*record); l.present != nil || r.present != nil {
			tests = append(tests, &plan.Same{Left: l.isAbsent(), Right: r.isAbsent()})
		}
		return plan.AllOf(tests...)
	}
	equal := s.apply("=", at, left, right)
	return &plan.Same{Left: equal.Args[0], Right: equal.Args[1]}
}

// nullIf has the type that its first argument is compared as, unless PostgreSQL compares the two directly.
func (s *scope) nullIf(n *pg.A_Expr) plan.Expr {
	left, right := s.once(s.expr(n.Lexpr), n.Location), s.expr(n.Rexpr)
	equal := s.apply("=", n.Location, left, right)
	result := equal.Args[0]
	switch {
	case left.Type().Is(types.Varchar) && result == left:
		result = s.cast(left, types.Text.Type(), function.Implicit)
	case comparesDirectly(left.Type(), equal.Args[1].Type()):
		result = left
	}
	return plan.If(equal, plan.Null(result.Type()), s.again(result))
}

// comparesDirectly reports whether PostgreSQL has comparisons between two types that need no cast.
func comparesDirectly(a, b types.Type) bool {
	families := [][]types.Kind{
		{types.Int2, types.Int4, types.Int8}, {types.Float4, types.Float8},
		{types.Date, types.Timestamp, types.TimestampTZ}, {types.Name, types.Text},
	}
	return slices.ContainsFunc(families, func(family []types.Kind) bool {
		return slices.ContainsFunc(family, a.Is) && slices.ContainsFunc(family, b.Is)
	})
}

// between makes each comparison before it binds the next bound, which may use a parameter that the comparison gives a type.
func (s *scope) between(name string, n *pg.A_Expr) plan.Expr {
	items, subject, bounds := n.Rexpr.GetList().Items, s.value(n.Lexpr), [2]plan.Expr{}
	compare := func(operator string, i int) plan.Expr {
		if bounds[i] == nil {
			bounds[i] = s.operand(items[i])
		} else {
			bounds[i] = s.again(s.inferred(bounds[i]))
		}
		return s.compare(operator, n.Location, s.again(s.inferred(subject)), bounds[i])
	}
	negated := strings.HasPrefix(name, "NOT")
	test := func(low, high int) plan.Expr {
		if negated {
			return plan.AnyOf(compare("<", low), compare(">", high))
		}
		return plan.AllOf(compare(">=", low), compare("<=", high))
	}
	switch {
	case !strings.HasSuffix(name, "SYMMETRIC"):
		return test(0, 1)
	case negated:
		return plan.AllOf(test(0, 1), test(1, 0))
	}
	return plan.AnyOf(test(0, 1), test(1, 0))
}

// in binds IN, whose operator is =, or NOT IN, whose operator is <>. Items that read no columns are compared
// together, as their common type, if there are several; the rest one by one.
func (s *scope) in(operator string, n *pg.A_Expr) plan.Expr {
	subject, items := s.value(n.Lexpr), mapped(n.Rexpr.GetList().Items, s.operand)
	var fixed, others, tests []plan.Expr
	for _, item := range items {
		if readsNothing(item) && !volatileExpr(item) {
			fixed = append(fixed, item)
		} else {
			others = append(others, item)
		}
	}
	if _, isRow := subject.(*record); isRow || len(fixed) < 2 {
		others = items
	} else if common, err := function.CommonType("IN", append([]types.Type{subject.Type()}, plan.Types(fixed)...)); err != nil {
		others = items
	} else {
		equal := s.apply("=", n.Location, subject, plan.Null(common.Base()))
		list := mapped(fixed, func(item plan.Expr) plan.Expr {
			return s.cast(s.cast(item, common.Base(), function.Implicit), equal.Func.Args[1], function.Implicit)
		})
		tests = append(tests, negateIf(operator != "=", &plan.In{Arg: equal.Args[0], List: list}))
	}
	for _, item := range others {
		tests = append(tests, s.compare(operator, n.Location, s.again(subject), item))
	}
	if operator == "=" {
		return plan.AnyOf(tests...)
	}
	return plan.AllOf(tests...)
}
