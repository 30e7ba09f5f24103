package bind

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

// innerQuery binds the query of a subquery expression.
func (s *scope) innerQuery(n *pg.SubLink) *query {
	if s.clause.standalone {
		fail(n.Location, sqlerr.FeatureNotSupported, "cannot use subquery in %s", strings.TrimSuffix(s.clause.name, "s"))
	}
	defer s.forbidSelfReference("within a subquery")()
	return s.query(n.Subselect.GetSelectStmt(), asValues)
}

func (s *scope) subquery(n *pg.SubLink) plan.Expr {
	q := s.innerQuery(n)
	if n.SubLinkType == pg.SubLinkType_ANY_SUBLINK || n.SubLinkType == pg.SubLinkType_ALL_SUBLINK {
		return s.quantifiedSubquery(n, q)
	}
	if s.subqueryLabels == nil {
		s.subqueryLabels = map[*pg.SubLink]string{}
	}
	switch {
	case n.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK:
		s.subqueryLabels[n] = "exists"
		return &plan.Subquery{Kind: plan.ExistsSubquery, Plan: q.Root}
	case len(q.Output) != 1:
		fail(n.Location, sqlerr.SyntaxError, "subquery must return only one column")
	case n.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK:
		s.subqueryLabels[n] = "array"
		return s.arraySubquery(q, n.Location)
	}
	s.subqueryLabels[n] = q.fields[0].name
	return &plan.Subquery{Kind: plan.ScalarSubquery, Plan: q.Root, Value: q.Output[0]}
}

// quantifiedSubquery binds IN, ANY and ALL. ALL is NOT ANY of the negated test.
func (s *scope) quantifiedSubquery(n *pg.SubLink, q *query) plan.Expr {
	operator, all := cmp.Or(builtinName(n.OperName), "="), n.SubLinkType == pg.SubLinkType_ALL_SUBLINK
	negation, negatable := negations[operator]
	if all && negatable {
		operator = negation
	}
	test := negateIf(all && !negatable, s.compareWithOutput(operator, n.Location, n.Testexpr, q))
	return negateIf(all, &plan.Subquery{Kind: plan.AnySubquery, Plan: q.Root, Value: test})
}

func (s *scope) compareWithOutput(operator string, at int32, subject *pg.Node, q *query) plan.Expr {
	left := s.value(subject)
	row, ok := left.(*record)
	if !ok || !row.constructed {
		row = &record{fields: []*field{{expr: left}}, constructed: true}
	}
	switch {
	case len(q.fields) > len(row.fields):
		fail(at, sqlerr.SyntaxError, "subquery has too many columns")
	case len(q.fields) < len(row.fields):
		fail(at, sqlerr.SyntaxError, "subquery has too few columns")
	}
	return s.compare(operator, at, row, &record{fields: q.fields, constructed: true})
}

// compareWithSubquery compares a row with the only row of a query.
func (s *scope) compareWithSubquery(operator string, at int32, row *pg.Node, n *pg.SubLink) plan.Expr {
	q := s.innerQuery(n)
	// The join has exactly one row, of NULLs if the query has none, so ANY gives the value of the test.
	only := &plan.Join{Kind: plan.SingleJoin, Left: plan.OneRow(), Right: q.Root}
	return &plan.Subquery{Kind: plan.AnySubquery, Plan: only, Value: s.compareWithOutput(operator, at, row, q)}
}

func (s *scope) arraySubquery(q *query, at int32) plan.Expr {
	element := q.Output[0].Type()
	if element.IsArray {
		unsupported(at, "an array of more than one dimension")
	}
	collect, err := aggregate.Resolve("array_agg", []types.Type{element})
	check(err, at)
	call := plan.AggregateCall{Result: plan.NewColumn("array", collect.Result), Func: collect, Args: q.Output, Order: q.order}
	array := &plan.Subquery{Kind: plan.ScalarSubquery, Plan: &plan.Aggregate{Input: q.Root, Funcs: []plan.AggregateCall{call}}, Value: call.Result}
	return s.cast(plan.OrElse(array, constantArray(nil, collect.Result)), element.ArrayOf(), function.Implicit)
}
