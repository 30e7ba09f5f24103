package bind

import (
	"math"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// array binds ARRAY[...]. Under a cast, to is the array's type; otherwise it is Unknown.
func (s *scope) array(n *pg.A_ArrayExpr, to types.Type) plan.Expr {
	elements := mapped(n.Elements, s.expr)
	if slices.ContainsFunc(elements, func(e plan.Expr) bool { return e.Type().IsArray }) {
		unsupported(n.Location, "an array of more than one dimension")
	}
	switch {
	case to.IsArray:
		for i, e := range elements {
			elements[i] = s.explicitCast(e, to.Elem(), location(n.Elements[i]))
		}
	case len(elements) == 0:
		raise(sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].").At(n.Location))
	default:
		elements = s.unify("ARRAY", elements, n.Elements)
		to = elements[0].Type().ArrayOf()
	}
	if constant := constantArray(elements, to); constant != nil {
		return constant
	}
	return s.cast(s.apply(function.ArrayName, n.Location, elements...), to, function.Explicit)
}

// constantArray returns nil unless all the elements are constants.
func constantArray(elements []plan.Expr, t types.Type) plan.Expr {
	v := column.New(t)
	for _, e := range elements {
		constant, ok := e.(*plan.Const)
		if !ok {
			return nil
		}
		v.Elems.AppendRow(constant.Value, 0)
	}
	v.EndList()
	return &plan.Const{Value: v}
}

// quantified binds x op ANY (array) and x op ALL (array).
func (s *scope) quantified(operator string, n *pg.A_Expr) plan.Expr {
	subject, array := s.expr(n.Lexpr), s.asArray(s.expr(n.Rexpr))
	if t := array.Type(); !t.IsArray && t.Kind != types.Unknown {
		fail(n.Location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	f, err := function.Resolve(operator, []types.Type{subject.Type(), array.Type().Elem()})
	check(err, n.Location)
	switch {
	case !f.Result.Is(types.Bool):
		fail(n.Location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	case f.Args[1].IsArray:
		fail(n.Location, sqlerr.UndefinedObject, "could not find array type for data type %s", f.Args[1])
	}
	f = function.Quantified(f, n.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL)
	return &plan.Call{Func: f, Args: s.conform([]plan.Expr{subject, array}, f.Args)}
}

// indirection applies subscripts and the names of fields.
func (s *scope) indirection(arg *pg.Node, steps []*pg.Node) plan.Expr {
	e, at := s.value(arg), location(arg)
	for i, step := range steps {
		indices := step.GetAIndices()
		switch {
		case step.GetAStar() != nil:
			unsupported(at, `row expansion via "*" in this place`)
		case indices == nil:
			e = selectField(e, step.GetString_().Sval, at)
		case e.Type().Is(types.JSONB):
			e = s.jsonSubscript(e, indices, at)
		case isVector(e) && indices.IsSlice:
			unsupported(at, "a slice of %s", e.Type())
		case isVector(e):
			e = s.apply(function.SubscriptName, at, s.asArray(e), s.apply("+", at, s.subscript(indices.Uidx, 0), integer(1)))
		case !e.Type().IsArray:
			fail(at, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", e.Type().Base())
		case i+1 < len(steps) && steps[i+1].GetAIndices() != nil:
			unsupported(at, "an array of more than one dimension")
		case indices.IsSlice:
			e = s.apply(function.SliceName, at, e, s.subscript(indices.Lidx, 1), s.subscript(indices.Uidx, math.MaxInt32))
		default:
			e = s.cast(s.apply(function.SubscriptName, at, e, s.subscript(indices.Uidx, 0)), e.Type().Elem(), function.Implicit)
		}
	}
	return e
}

func (s *scope) subscript(node *pg.Node, absent int32) plan.Expr {
	if node == nil {
		return integer(absent)
	}
	e := s.expr(node)
	if !function.CanCast(e.Type(), types.Int4.Type(), function.Assignment) {
		fail(location(node), sqlerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return s.cast(e, types.Int4.Type(), function.Assignment)
}

func (s *scope) jsonSubscript(e plan.Expr, indices *pg.A_Indices, at int32) plan.Expr {
	if indices.IsSlice {
		fail(at, sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	index := s.typedExpr(indices.Uidx)
	if t := index.Type(); !function.CanCast(t, types.Int4.Type(), function.Implicit) && !function.CanCast(t, types.Text.Type(), function.Implicit) {
		fail(location(indices.Uidx), sqlerr.DatatypeMismatch, "subscript type %s is not supported", t.Base())
	}
	return s.apply("jsonb_subscript", at, e, index)
}
