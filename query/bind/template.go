package bind

import (
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// Template lets one plan serve the texts of one shape. A literal becomes a parameter only where its value can
// affect neither types nor the matching of expressions: as an operand in the WHERE of a write or of a plain
// query on one table, or as a value to write. All other literals must stay as they were.
type Template struct {
	literals []parse.Literal
	lifted   []bool
	params   []liftedLiteral
}

type liftedLiteral struct {
	literal  int
	dataType types.Type
}

func newTemplate(literals []parse.Literal) *Template {
	own := mapped(literals, func(l parse.Literal) parse.Literal {
		return parse.Literal{Offset: l.Offset, Value: strings.Clone(l.Value)}
	})
	return &Template{literals: own, lifted: make([]bool, len(own))}
}

// Params returns the plan's parameters for the literals of a text of the same shape. It returns false if the
// plan does not serve that text, which then has to be bound itself.
func (t *Template) Params(literals []parse.Literal, zone *time.Location) ([]*column.Vector, bool) {
	for i, l := range t.literals {
		if !t.lifted[i] && literals[i].Value != l.Value {
			return nil, false
		}
	}
	values := make([]*column.Vector, len(t.params))
	for i, p := range t.params {
		text := literals[p.literal].Value
		if values[i] = column.New(p.dataType); codec.DependsOnNow(p.dataType, text) || codec.ParseText(values[i], text, zone) != nil {
			return nil, false
		}
	}
	return values, true
}

// lift returns a parameter in place of the literal at a location, or its value if the shape has none there.
func (t *Template) lift(at int32, value *plan.Const) plan.Expr {
	i, found := slices.BinarySearchFunc(t.literals, int(at), func(l parse.Literal, offset int) int { return l.Offset - offset })
	if !found {
		return value
	}
	t.lifted[i], t.params = true, append(t.params, liftedLiteral{i, value.Type()})
	return &plan.Param{Index: len(t.params) - 1, DataType: value.Type()}
}

// operand is value for a place where a literal may be lifted.
func (s *scope) operand(node *pg.Node) plan.Expr {
	e := s.value(node)
	if n := node.GetAConst(); n != nil && s.lifts && s.template != nil && !s.env.KeepLiterals {
		switch e := e.(type) {
		case *literal:
			e.lifted = true
		case *plan.Const:
			return s.template.lift(n.Location, e)
		}
	}
	return e
}
