package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const anonymousLabel = "?column?"

// label returns the name that PostgreSQL gives an output with no AS.
func (s *scope) label(node *pg.Node) string {
	name, _ := s.rankedLabel(node)
	return cmp.Or(name, anonymousLabel)
}

// rankedLabel also reports whether the name is a good one, which an enclosing cast or CASE keeps.
func (s *scope) rankedLabel(node *pg.Node) (name string, good bool) {
	fallback := func(inner *pg.Node, otherwise string) (string, bool) {
		if name, good := s.rankedLabel(inner); good {
			return name, true
		}
		return otherwise, false
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		name = lastWord(n.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		if name = lastWord(n.AIndirection.Indirection); name == "" {
			return s.rankedLabel(n.AIndirection.Arg)
		}
	case *pg.Node_FuncCall:
		name = lastWord(n.FuncCall.Funcname)
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *pg.Node_TypeCast:
		return fallback(n.TypeCast.Arg, lastWord(n.TypeCast.TypeName.Names))
	case *pg.Node_CaseExpr:
		return fallback(n.CaseExpr.Defresult, "case")
	case *pg.Node_CollateClause:
		return s.rankedLabel(n.CollateClause.Arg)
	case *pg.Node_GroupingFunc:
		name = "grouping"
	case *pg.Node_SubLink:
		name = s.subqueryLabels[n.SubLink]
	case *pg.Node_AArrayExpr:
		name = "array"
	case *pg.Node_RowExpr:
		name = "row"
	case *pg.Node_CoalesceExpr:
		name = "coalesce"
	case *pg.Node_MinMaxExpr:
		name = extremeName(n.MinMaxExpr)
	case *pg.Node_SqlvalueFunction:
		name = valueFunctionName(n.SqlvalueFunction)
	}
	return name, name != ""
}

func lastWord(nodes []*pg.Node) string {
	for _, node := range slices.Backward(nodes) {
		if word := node.GetString_(); word != nil {
			return word.Sval
		}
	}
	return ""
}
