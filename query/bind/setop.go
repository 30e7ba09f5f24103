package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

// A set operation other than UNION ALL groups the rows of both sides. INTERSECT and EXCEPT count each side's
// rows in a group, and with ALL repeat the group by a series.

func operationName(stmt *pg.SelectStmt) string { return strings.TrimPrefix(stmt.Op.String(), "SETOP_") }

func (s *scope) setOperation(stmt *pg.SelectStmt) *query {
	operand := func(side *pg.SelectStmt, monotone bool) *query {
		if !monotone {
			defer s.forbidSelfReference("within " + operationName(stmt))()
		}
		return s.query(side, asOperand)
	}
	union := stmt.Op == pg.SetOperation_SETOP_UNION
	left := operand(stmt.Larg, union || !stmt.All)
	right := operand(stmt.Rarg, union || !stmt.All && stmt.Op == pg.SetOperation_SETOP_INTERSECT)
	return s.orderResult(stmt, s.combine(stmt, left, right))
}

// matchColumns returns the types of a set operation's result.
func (s *scope) matchColumns(stmt *pg.SelectStmt, left, right *query) []types.Type {
	name := operationName(stmt)
	if len(left.fields) != len(right.fields) {
		fail(location(nodeAt(right.nodes, 0)), sqlerr.SyntaxError, "each %s query must have the same number of columns", name)
	}
	common := make([]types.Type, len(left.fields))
	for i := range common {
		common[i] = commonType(name, []plan.Expr{left.fields[i].expr, right.fields[i].expr}, []*pg.Node{left.nodes[i], right.nodes[i]})
		if stmt.Op != pg.SetOperation_SETOP_UNION || !stmt.All {
			requireOperator("equality", common[i], left.nodes[i])
		}
	}
	return common
}

// castOutput returns a query's outputs as the given types, and then any extra expressions.
func (s *scope) castOutput(q *query, to []types.Type, extra ...plan.Expr) plan.Query {
	p, output := project(q.Root), make([]*plan.Column, 0, len(to)+len(extra))
	for i, f := range q.fields {
		output = append(output, p.column(s.cast(f.expr, to[i], function.Implicit)))
	}
	output = append(output, p.columns(extra)...)
	return plan.Query{Root: p.node(), Output: output}
}

func (s *scope) combine(stmt *pg.SelectStmt, left, right *query) *query {
	common := s.matchColumns(stmt, left, right)
	if stmt.Op == pg.SetOperation_SETOP_UNION {
		all := unionAll(s.castOutput(left, common), s.castOutput(right, common))
		if !stmt.All {
			all.Root = groupRows(all.Root, all.Output)
		}
		return left.derive(all.Root, all.Output)
	}
	yes, no := plan.Bool(true), plan.Bool(false)
	all := plan.UnionOf(s.castOutput(left, common, yes, no), s.castOutput(right, common, no, yes))
	output := all.Output[:len(common):len(common)]
	count, err := aggregate.Resolve("count", nil)
	check(err, nowhere)
	groups := &plan.Aggregate{Input: all.Root, Keys: output}
	for _, side := range all.Output[len(common):] {
		groups.Funcs = append(groups.Funcs, plan.AggregateCall{Result: plan.NewColumn("count", count.Result), Func: count, Filter: side})
	}
	return left.derive(s.keepCopies(stmt, groups), output)
}

// keepCopies yields each group as many times as INTERSECT or EXCEPT does.
func (s *scope) keepCopies(stmt *pg.SelectStmt, groups *plan.Aggregate) plan.Node {
	left, right, zero := groups.Funcs[0].Result, groups.Funcs[1].Result, plan.Bigint(0)
	intersect := stmt.Op == pg.SetOperation_SETOP_INTERSECT
	var copies plan.Expr
	switch {
	case !stmt.All && intersect:
		return plan.Where(groups, s.apply(">", nowhere, left, zero), s.apply(">", nowhere, right, zero))
	case !stmt.All:
		return plan.Where(groups, s.apply(">", nowhere, left, zero), s.apply("=", nowhere, right, zero))
	case intersect:
		copies = s.apply("least", nowhere, left, right)
	default:
		copies = s.apply("-", nowhere, left, right)
	}
	p := project(groups)
	series := newSet(s.apply("generate_series", nowhere, plan.Bigint(1), copies)).over(p)
	return &plan.Expand{Input: p.node(), Funcs: []plan.ExpandCall{series}}
}

// groupRows removes duplicates.
func groupRows(input plan.Node, keys []*plan.Column) plan.Node {
	if len(keys) == 0 {
		return &plan.Limit{Input: input, Count: plan.Bigint(1)}
	}
	return &plan.Aggregate{Input: input, Keys: keys}
}

// unionAll keeps a chain of UNION ALL flat.
func unionAll(left, right plan.Query) plan.Query {
	if chain, ok := left.Root.(*plan.Union); ok && slices.Equal(chain.Cols, left.Output) {
		chain.Inputs, chain.From = append(chain.Inputs, right.Root), append(chain.From, right.Output)
		return left
	}
	return plan.UnionOf(left, right)
}
