package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

// A DEFAULT, a CHECK or a view is kept as text, which must go on meaning what it did. So it has each time spelled out
// with its offset, since the clock and the session's zone move on.

// withFixedTimes checks a tree with bindTree, and returns a copy whose times are spelled out.
func (e *Env) withFixedTimes(tree *pg.Node, bindTree func(*bind.Env) error) (*pg.Node, error) {
	env := *e.names()
	env.Times = &bind.Times{Now: e.Functions.TransactionTime, Fixed: map[int32]string{}}
	if err := bindTree(&env); err != nil {
		return nil, err
	}
	tree = proto.CloneOf(tree)
	for _, constant := range nodesOf[*pg.A_Const](tree) {
		if text, ok := env.Times.Fixed[constant.Location]; ok && constant.GetSval() != nil {
			constant.GetSval().Sval = text
		}
	}
	return tree, nil
}

// storedText returns the text to keep for an expression. It names columns without their table, which may be renamed.
func (e *Env) storedText(expr *pg.Node, bindExpr func(*bind.Env) error) (string, error) {
	expr, err := e.withFixedTimes(expr, bindExpr)
	if err != nil {
		return "", err
	}
	for _, reference := range nodesOf[*pg.ColumnRef](expr) {
		reference.Fields = reference.Fields[len(reference.Fields)-1:]
	}
	return parse.DeparseExpr(expr)
}

// mentions returns the tree of a stored expression, and the places in it that name a column.
func mentions(text, name string) (expr *pg.Node, places []*pg.String, err error) {
	if expr, err = parse.Expr(text); err != nil {
		return nil, nil, err
	}
	for _, reference := range nodesOf[*pg.ColumnRef](expr) {
		if field := reference.Fields[0].GetString_(); field.GetSval() == name {
			places = append(places, field)
		}
	}
	return expr, places, nil
}

// nodesOf returns the nodes of one type in a tree.
func nodesOf[T proto.Message](tree *pg.Node) (nodes []T) {
	// The walk fails only if its callback does.
	_ = protorange.Range(tree.ProtoReflect(), func(path protopath.Values) error {
		if message, ok := path.Index(-1).Value.Interface().(interface{ Interface() proto.Message }); ok {
			if node, ok := message.Interface().(T); ok {
				nodes = append(nodes, node)
			}
		}
		return nil
	})
	return nodes
}
