package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// DEFAULT and CHECK are kept as text, which must go on meaning what it did: so it names columns without their
// table, which may be renamed, and gives each time with its offset, since the session's zone may change.

// storedText checks an expression with bindExpr, and returns the text to keep.
func (e *Env) storedText(expr *pg.Node, bindExpr func(*pg.Node) (plan.Expr, error)) (string, error) {
	bound, err := bindExpr(expr)
	if err != nil {
		return "", err
	}
	expr = proto.CloneOf(expr)
	for _, reference := range nodesOf[*pg.ColumnRef](expr) {
		reference.Fields = reference.Fields[len(reference.Fields)-1:]
	}
	constants := constantsOf(bound)
	for _, constant := range nodesOf[*pg.A_Const](expr) {
		literal := constant.GetSval()
		if literal == nil {
			continue
		}
		written := literal.Sval
		for _, t := range []types.Type{types.TimestampTZ.Type(), types.TimestampTZ.Array()} {
			value := column.New(t)
			if codec.ParseText(value, written, e.Names.Zone) != nil || !slices.ContainsFunc(constants, sameAs(value)) {
				continue
			}
			// The same text may also stand for something else, which must then stay as it was.
			literal.Sval = string(codec.TextEncoder(t, e.Names.Zone)(nil, value, 0))
			again, err := bindExpr(expr)
			if err != nil || !slices.EqualFunc(constants, constantsOf(again), func(a, b *column.Vector) bool { return sameAs(a)(b) }) {
				literal.Sval = written
			}
		}
	}
	return parse.DeparseExpr(expr)
}

func constantsOf(e plan.Expr) (constants []*column.Vector) {
	plan.Contains(e, func(e plan.Expr) bool {
		if constant, ok := e.(*plan.Const); ok {
			constants = append(constants, constant.Value)
		}
		return false
	})
	return constants
}

func sameAs(a *column.Vector) func(*column.Vector) bool {
	return func(b *column.Vector) bool { return a.Type.Base() == b.Type.Base() && column.Compare(a, 0, b, 0) == 0 }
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
