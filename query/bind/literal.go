package bind

import (
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// literal is a string or NULL whose context has not yet given it a type.
type literal struct {
	text string
	null bool
	at   int32
	// lifted says that the literal may become a parameter of the statement's Template.
	lifted bool
	// query says that it is what a text search looks for.
	query bool
}

// parameter is a use of a parameter whose type is not yet known.
type parameter struct {
	index int
	at    int32
}

func (*literal) Type() types.Type   { return types.Unknown.Type() }
func (*parameter) Type() types.Type { return types.Unknown.Type() }

func integer(n int32) *plan.Const { return &plan.Const{Value: column.Of(types.Int4.Type(), n)} }

func textConstant(text string) *plan.Const {
	return &plan.Const{Value: column.OfStrings(types.Text.Type(), text)}
}

func constant(n *pg.A_Const) plan.Expr {
	switch value := n.Val.(type) {
	case *pg.A_Const_Ival:
		return integer(value.Ival.Ival)
	case *pg.A_Const_Fval:
		return number(value.Fval.Fval, n.Location)
	case *pg.A_Const_Boolval:
		return plan.Bool(value.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return &literal{text: value.Sval.Sval, at: n.Location}
	case *pg.A_Const_Bsval:
		unsupported(n.Location, "type bit")
	}
	return &literal{null: true, at: n.Location}
}

// number gives a number the narrowest of the types integer, bigint and numeric that holds it.
func number(text string, at int32) *plan.Const {
	if v := column.New(types.Int8.Type()); !strings.Contains(text, ".") && codec.ParseText(v, text, time.UTC) == nil {
		if n := column.Values[int64](v)[0]; n == int64(int32(n)) {
			return integer(int32(n))
		}
		return &plan.Const{Value: v}
	}
	v := column.New(types.Numeric.Type())
	check(codec.ParseText(v, text, time.UTC), at)
	return &plan.Const{Value: v}
}

// readLiteral parses a literal now, unless its value depends on when, or against what catalog, it is read.
func (s *scope) readLiteral(l *literal, to types.Type) plan.Expr {
	if l.null {
		return plan.Null(to)
	}
	v := column.New(to)
	err := codec.ParseText(v, l.text, s.zone)
	if err != nil && to.Kind.NamesObject() {
		return s.cast(textConstant(l.text), to, function.Explicit)
	}
	check(err, l.at)
	switch moves := codec.DependsOnNow(to, l.text); {
	case s.env.Times != nil && s.viewDepth == 0 && (moves || to.Kind == types.TimestampTZ):
		return s.fixTime(l, to)
	case moves:
		read, err := function.Cast(l.Type(), to, function.Implicit)
		check(err, l.at)
		return &plan.Call{Func: read, Args: []plan.Expr{&plan.Const{Value: column.OfStrings(l.Type(), l.text)}}}
	case s.template != nil && !s.env.KeepLiterals && s.viewDepth == 0 && (l.query || !l.lifted && (to.Is(types.Vector) || to == types.Float4.Array())):
		return s.template.liftQuery(l.at, &plan.Const{Value: v})
	case l.lifted:
		return s.template.lift(l.at, &plan.Const{Value: v})
	}
	return &plan.Const{Value: v}
}

// fixTime reads a literal once and for all. If it is read as several types, the longest text says the most.
func (s *scope) fixTime(l *literal, to types.Type) plan.Expr {
	v, times := column.New(to), s.env.Times
	check(codec.ParseTextAt(v, l.text, s.zone, times.Now), l.at)
	if text := codec.TextEncoder(to, s.zone)(nil, v, 0); len(text) > len(times.Fixed[l.at]) {
		times.Fixed[l.at] = string(text)
	}
	return &plan.Const{Value: v}
}

func (s *scope) parameter(n *pg.ParamRef) plan.Expr {
	if s.env.NoParams || s.template != nil || s.viewDepth > 0 || n.Number < 1 || n.Number > maxParams {
		fail(n.Location, sqlerr.UndefinedParameter, "there is no parameter $%d", n.Number)
	}
	index := int(n.Number) - 1
	for len(s.params) <= index {
		s.params = append(s.params, types.Unknown.Type())
	}
	if s.params[index].Kind == types.Unknown {
		return &parameter{index, n.Location}
	}
	return &plan.Param{Index: index, DataType: s.params[index]}
}

// inferred returns an expression as it is, unless it is a parameter that has been given a type since it was bound.
func (s *scope) inferred(e plan.Expr) plan.Expr {
	if p, untyped := e.(*parameter); untyped && s.params[p.index].Kind != types.Unknown {
		return &plan.Param{Index: p.index, DataType: s.params[p.index]}
	}
	return e
}

// inferParameter gives a parameter the type that its first use calls for.
func (s *scope) inferParameter(p *parameter, t types.Type) plan.Expr {
	if known := s.params[p.index]; known.Kind != types.Unknown && known != t {
		raise(sqlerr.New(sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", p.index+1).
			WithDetail("%s versus %s", known, t).At(p.at))
	}
	s.params[p.index] = t
	return &plan.Param{Index: p.index, DataType: t}
}
