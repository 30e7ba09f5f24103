package bind

import (
	"cmp"
	"slices"
	"sort"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// cast converts e to exactly the given type.
func (s *scope) cast(e plan.Expr, to types.Type, context function.CastContext) plan.Expr {
	switch untyped := e.(type) {
	case *literal:
		if !to.HasMod || context != function.Explicit && to.Kind.Info().Category != 'S' || untyped.null {
			return s.readLiteral(untyped, to)
		}
		e = s.readLiteral(untyped, to.Base())
	case *parameter:
		e = s.inferParameter(untyped, to.Base())
	}
	if e.Type() == to {
		return e
	}
	f, err := function.Cast(e.Type(), to, context)
	check(err, nowhere)
	return &plan.Call{Func: f, Args: []plan.Expr{e}}
}

// typed makes text of what has no type.
func (s *scope) typed(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *literal, *parameter:
		return s.cast(e, types.Text.Type(), function.Implicit)
	case *record:
		return e.mapValues(s.typed)
	}
	return e
}

// conform casts the arguments of a function to the types that it takes.
func (s *scope) conform(args []plan.Expr, params []types.Type) []plan.Expr {
	conformed := make([]plan.Expr, len(args))
	for i, arg := range args {
		switch {
		case params[i].Is(types.Varchar) && is[*parameter](arg): // PostgreSQL compares varchar as text
			conformed[i] = s.cast(s.typed(arg), params[i], function.Implicit)
		case params[i].Kind == types.Unknown:
			conformed[i] = s.typed(arg)
		case arg.Type().Base() == params[i].Base():
			conformed[i] = arg
		default:
			conformed[i] = s.cast(arg, params[i], function.Implicit)
		}
	}
	return conformed
}

// demand casts the argument of a construct to the one type that it takes.
func (s *scope) demand(e plan.Expr, kind types.Kind, construct string, node *pg.Node) plan.Expr {
	if !function.CanCast(e.Type(), kind.Type(), function.Assignment) {
		fail(location(node), sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, kind.Type(), e.Type().Base())
	}
	return s.cast(e, kind.Type(), function.Assignment)
}

// assign casts a value for a column. What describes the value, for the error.
func (s *scope) assign(e plan.Expr, c catalog.Column, what string, node *pg.Node) plan.Expr {
	if !function.CanCast(e.Type(), c.Type, function.Assignment) {
		raise(sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`, c.Name, c.Type.Base(), what, e.Type().Base()).
			WithHint("You will need to rewrite or cast the expression.").At(location(node)))
	}
	return s.cast(e, c.Type, function.Assignment)
}

// commonType chooses the type of a construct's branches. An error points at the first that does not fit.
func commonType(construct string, exprs []plan.Expr, nodes []*pg.Node) types.Type {
	branches := plan.Types(exprs)
	// Padding belongs to the type, so a NULL must not cost a char(n) its length.
	if i := slices.IndexFunc(branches, func(t types.Type) bool { return t.Kind == types.Char }); i >= 0 {
		for j, e := range exprs {
			if untyped, ok := e.(*literal); ok && untyped.null {
				branches[j] = branches[i]
			}
		}
	}
	common, err := function.CommonType(construct, branches)
	if err != nil {
		misfit := sort.Search(len(branches), func(i int) bool {
			_, err := function.CommonType(construct, branches[:i+1])
			return err != nil
		})
		check(err, location(nodeAt(nodes, misfit)))
	}
	return common
}

// unify casts the branches of a construct to their common type.
func (s *scope) unify(construct string, exprs []plan.Expr, nodes []*pg.Node) []plan.Expr {
	common := commonType(construct, exprs, nodes)
	return mapped(exprs, func(e plan.Expr) plan.Expr { return s.cast(e, common, function.Implicit) })
}

func withoutRelabel(e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && call.Func.Relabel {
		return call.Args[0]
	}
	return e
}

func (s *scope) typeCast(n *pg.TypeCast) plan.Expr {
	if text := n.Arg.GetAConst().GetSval(); text != nil && intervalFields(n.TypeName) != datetime.AllFields {
		return s.qualifiedInterval(text.Sval, n)
	}
	to := namedType(n.TypeName)
	if array := n.Arg.GetAArrayExpr(); array != nil && to.IsArray {
		return s.array(array, to)
	}
	return s.explicitCast(s.expr(n.Arg), to, cmp.Or(max(n.Location, 0), n.TypeName.Location))
}

func (s *scope) explicitCast(e plan.Expr, to types.Type, at int32) plan.Expr {
	if to.IsArray {
		e = s.asArray(e)
	}
	if to.Kind == types.Unknown && e.Type() == to {
		return e
	}
	if to.Kind == types.Unknown || !function.CanCast(e.Type(), to, function.Explicit) {
		fail(at, sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type().Base(), to.Base())
	}
	return s.cast(e, to, function.Explicit)
}

// qualifiedInterval reads a literal such as INTERVAL '90' DAY.
func (s *scope) qualifiedInterval(text string, n *pg.TypeCast) plan.Expr {
	value, err := datetime.ParseIntervalFields(text, intervalFields(n.TypeName))
	check(err, location(n.Arg))
	to := withModifiers(types.Interval.Type(), n.TypeName.Typmods[1:], n.TypeName.Location)
	return s.cast(&plan.Const{Value: column.Of(to.Base(), value)}, to, function.Explicit)
}
