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

// value binds an expression. Besides the expressions of package plan, the result may be a *literal or a
// *parameter, which a cast must yet give a type, or a *record. None of those ever reaches a plan.
func (s *scope) value(node *pg.Node) plan.Expr {
	s.spend(1)
	switch n := node.Node.(type) {
	case *pg.Node_ColumnRef:
		return s.columnRef(n.ColumnRef).expr
	case *pg.Node_AConst:
		return constant(n.AConst)
	case *pg.Node_ParamRef:
		return s.parameter(n.ParamRef)
	case *pg.Node_TypeCast:
		return s.typeCast(n.TypeCast)
	case *pg.Node_CollateClause:
		return s.collate(n.CollateClause)
	case *pg.Node_AExpr:
		return s.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		return s.logic(n.BoolExpr)
	case *pg.Node_NullTest:
		return s.nullTest(s.value(n.NullTest.Arg), n.NullTest.Nulltesttype == pg.NullTestType_IS_NULL)
	case *pg.Node_BooleanTest:
		return s.booleanTest(n.BooleanTest)
	case *pg.Node_CaseExpr:
		return s.caseExpr(n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		return s.coalesce(n.CoalesceExpr)
	case *pg.Node_MinMaxExpr:
		return s.extreme(n.MinMaxExpr)
	case *pg.Node_FuncCall:
		return s.call(n.FuncCall)
	case *pg.Node_SqlvalueFunction:
		return s.valueFunction(n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return s.groupingCall(n.GroupingFunc)
	case *pg.Node_SubLink:
		return s.subquery(n.SubLink)
	case *pg.Node_AArrayExpr:
		return s.array(n.AArrayExpr, types.Type{})
	case *pg.Node_AIndirection:
		return s.indirection(n.AIndirection.Arg, n.AIndirection.Indirection)
	case *pg.Node_RowExpr:
		return s.row(n.RowExpr)
	case *pg.Node_SetToDefault:
		fail(n.SetToDefault.Location, sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	unsupportedNode(node)
	return nil
}

// expr binds an expression that is not a row.
func (s *scope) expr(node *pg.Node) plan.Expr { return scalar(s.value(node), node) }

func (s *scope) typedExpr(node *pg.Node) plan.Expr { return s.typed(s.expr(node)) }

// exprList binds a list in which table.* stands for the table's columns.
func (s *scope) exprList(nodes []*pg.Node) []plan.Expr {
	exprs := make([]plan.Expr, 0, len(nodes))
	for _, node := range nodes {
		if fields, ok := s.star(node); ok {
			for _, f := range fields {
				exprs = append(exprs, scalar(f.expr, node))
			}
		} else {
			exprs = append(exprs, s.expr(node))
		}
	}
	return exprs
}

// condition binds the boolean of a clause.
func (s *scope) condition(node *pg.Node, c clause, construct string) plan.Expr {
	s.clause = c
	return s.boolean(node, construct)
}

func (s *scope) boolean(node *pg.Node, construct string) plan.Expr {
	defer s.forbidSets(construct)()
	return s.demand(s.expr(node), types.Bool, construct, node)
}

func (s *scope) logic(n *pg.BoolExpr) plan.Expr {
	construct := strings.TrimSuffix(n.Boolop.String(), "_EXPR")
	args := mapped(n.Args, func(arg *pg.Node) plan.Expr { return s.boolean(arg, construct) })
	switch n.Boolop {
	case pg.BoolExprType_AND_EXPR:
		return plan.AllOf(args...)
	case pg.BoolExprType_OR_EXPR:
		return plan.AnyOf(args...)
	}
	return &plan.Not{Arg: args[0]}
}

func negateIf(negate bool, e plan.Expr) plan.Expr {
	if negate {
		return &plan.Not{Arg: e}
	}
	return e
}

// nullTest is IS NULL or IS NOT NULL. A row passes if all of its values do.
func (s *scope) nullTest(e plan.Expr, null bool) plan.Expr {
	switch e := e.(type) {
	case *record:
		return plan.AllOf(mapped(e.fields, func(f *field) plan.Expr {
			if inner, ok := f.expr.(*record); ok {
				return negateIf(!null, inner.isAbsent())
			}
			return s.nullTest(f.expr, null)
		})...)
	case *parameter:
		use := &plan.Param{Index: e.index}
		s.untyped = append(s.untyped, use)
		return negateIf(!null, &plan.IsNull{Arg: use})
	}
	return negateIf(!null, &plan.IsNull{Arg: s.typed(e)})
}

func (s *scope) booleanTest(n *pg.BooleanTest) plan.Expr {
	construct := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	arg := s.boolean(n.Arg, construct)
	var test plan.Expr = &plan.IsNull{Arg: arg}
	if !strings.HasSuffix(construct, "UNKNOWN") {
		test = plan.OrElse(negateIf(strings.HasSuffix(construct, "FALSE"), arg), plan.Bool(false))
	}
	return negateIf(strings.HasPrefix(construct, "IS NOT"), test)
}

func (s *scope) caseExpr(n *pg.CaseExpr) plan.Expr {
	defer s.forbidSets("CASE")()
	var subject plan.Expr
	if n.Arg != nil {
		if subject = s.typed(s.value(n.Arg)); len(n.Args) > 1 {
			subject = s.once(subject, n.Location)
		}
	}
	result := new(plan.Case)
	// ELSE comes first in the choice of a type.
	branches, nodes := []plan.Expr{&literal{null: true}}, []*pg.Node{n.Defresult}
	for _, node := range n.Args {
		when := node.GetCaseWhen()
		if subject == nil {
			result.When = append(result.When, s.boolean(when.Expr, "CASE/WHEN"))
		} else {
			result.When = append(result.When, s.compare("=", when.Location, s.again(subject), s.value(when.Expr)))
		}
		branches, nodes = append(branches, s.expr(when.Result)), append(nodes, when.Result)
	}
	if n.Defresult != nil {
		branches[0] = s.expr(n.Defresult)
	}
	branches = s.unify("CASE", branches, nodes)
	result.Else, result.Then, result.DataType = branches[0], branches[1:], branches[0].Type()
	return result
}

func (s *scope) coalesce(n *pg.CoalesceExpr) plan.Expr {
	defer s.forbidSets("COALESCE")()
	args := s.unify("COALESCE", mapped(n.Args, s.expr), n.Args)
	return &plan.Coalesce{Args: args, DataType: args[0].Type()}
}

func extremeName(n *pg.MinMaxExpr) string {
	return strings.ToLower(strings.TrimPrefix(n.Op.String(), "IS_"))
}

func (s *scope) extreme(n *pg.MinMaxExpr) plan.Expr {
	args := s.unify(strings.ToUpper(extremeName(n)), mapped(n.Args, s.expr), n.Args)
	return s.cast(s.apply(extremeName(n), nowhere, args...), args[0].Type(), function.Implicit)
}

// collate accepts the collations that order text as tarn does, by its bytes.
func (s *scope) collate(n *pg.CollateClause) plan.Expr {
	e := s.expr(n.Arg)
	if kind := e.Type().Kind; kind != types.Unknown && kind.Info().Category != 'S' {
		fail(n.Location, sqlerr.DatatypeMismatch, "collations are not supported by type %s", e.Type().Base())
	}
	if name := builtinName(n.Collname); !slices.Contains([]string{"default", "C", "POSIX", "ucs_basic"}, name) {
		unsupported(n.Location, `collation "%s"`, name)
	}
	return e
}
