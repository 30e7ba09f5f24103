package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// content returns the message that a node wraps.
func content(node *pg.Node) protoreflect.Message {
	message := node.ProtoReflect()
	return message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message()
}

// location returns the offset at which an expression starts.
func location(node *pg.Node) int32 {
	var first *pg.Node
	switch n := node.GetNode().(type) {
	case nil:
		return nowhere
	case *pg.Node_ColumnRef:
		return n.ColumnRef.Location
	case *pg.Node_AConst:
		return n.AConst.Location
	case *pg.Node_AIndirection:
		return location(n.AIndirection.Arg)
	case *pg.Node_AExpr:
		first = n.AExpr.Lexpr
	case *pg.Node_BoolExpr:
		first = n.BoolExpr.Args[0]
	case *pg.Node_NullTest:
		first = n.NullTest.Arg
	case *pg.Node_BooleanTest:
		first = n.BooleanTest.Arg
	case *pg.Node_SubLink:
		first = n.SubLink.Testexpr
	case *pg.Node_CollateClause:
		first = n.CollateClause.Arg
	case *pg.Node_TypeCast:
		return earlier(earlier(n.TypeCast.Location, n.TypeCast.TypeName.Location), location(n.TypeCast.Arg))
	}
	if located, ok := content(node).Interface().(interface{ GetLocation() int32 }); ok {
		return earlier(located.GetLocation(), location(first))
	}
	return nowhere
}

func earlier(a, b int32) int32 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}

// words returns the parts of a dotted name, or a list of names. A star is the empty string.
func words(nodes []*pg.Node) []string {
	return mapped(nodes, func(n *pg.Node) string { return n.GetString_().GetSval() })
}

// builtinName returns the name of a function, operator, type or collation, without pg_catalog.
func builtinName(nodes []*pg.Node) string {
	parts := words(nodes)
	if len(parts) == 2 && parts[0] == systemSchema {
		return parts[1]
	}
	return strings.Join(parts, ".")
}

func mapped[A, B any](list []A, f func(A) B) []B {
	results := make([]B, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}
