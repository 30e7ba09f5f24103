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
// query on one table, or as a value to write. So does what a search looks for, wherever it stands: equal ones share a
// parameter, which keeps their expressions alike. All other literals must stay as they were.
type Template struct {
	literals []parse.Literal
	lifted   []bool
	params   []liftedLiteral
	// repeats pairs literals that share a parameter, and so must be equal.
	repeats [][2]int
}

type liftedLiteral struct {
	literal  int
	dataType types.Type
	query    bool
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
	for _, pair := range t.repeats {
		if literals[pair[0]].Value != literals[pair[1]].Value {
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
	i, found := t.find(at)
	if !found {
		return value
	}
	t.lifted[i], t.params = true, append(t.params, liftedLiteral{literal: i, dataType: value.Type()})
	return &plan.Param{Index: len(t.params) - 1, DataType: value.Type()}
}

func (t *Template) find(at int32) (int, bool) {
	return slices.BinarySearchFunc(t.literals, int(at), func(l parse.Literal, offset int) int { return l.Offset - offset })
}

// liftQuery is lift for a vector or a text that may be searched for.
func (t *Template) liftQuery(at int32, value *plan.Const) plan.Expr {
	i, found := t.find(at)
	if !found {
		return value
	}
	for index, p := range t.params {
		if p.query && p.dataType == value.Type() && t.literals[p.literal].Value == t.literals[i].Value {
			t.lifted[i], t.repeats = true, append(t.repeats, [2]int{p.literal, i})
			return &plan.Param{Index: index, DataType: p.dataType}
		}
	}
	param := t.lift(at, value)
	t.params[len(t.params)-1].query = true
	return param
}

// asQuery marks a literal as the text that a search looks for.
func asQuery(e plan.Expr) plan.Expr {
	if l, ok := e.(*literal); ok {
		l.query = true
	}
	return e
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
