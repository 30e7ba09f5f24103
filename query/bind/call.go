package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/function/jsonfn"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

// maxArguments is PostgreSQL's limit.
const maxArguments = 100

func (s *scope) call(n *pg.FuncCall) plan.Expr {
	name, at := builtinName(n.Funcname), n.Location
	if len(n.Args) > maxArguments {
		fail(at, sqlerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	_, isWindowFunction := windowFunctions[name]
	switch {
	case n.FuncVariadic:
		unsupported(at, "VARIADIC")
	case searchParameters[name].names != nil:
		fail(at, sqlerr.FeatureNotSupported, "%s can be called only in FROM", name)
	case jsonfn.ReturnsRecord(name):
		fail(at, sqlerr.FeatureNotSupported, "%s can be called only in FROM, with a column definition list", name)
	case isWindowFunction && n.AggWithinGroup:
		unsupported(at, "the hypothetical-set aggregate %s", name)
	case n.Over != nil && (isWindowFunction || aggregate.Exists(name)):
		return s.windowCall(name, n)
	case isWindowFunction:
		fail(at, sqlerr.WrongObjectType, "window function %s requires an OVER clause", name)
	case aggregate.Exists(name):
		return s.aggregateCall(name, n)
	}
	e := s.plainCall(name, n)
	if syntax := aggregateSyntax(n); syntax == "OVER" {
		fail(at, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
	} else if syntax != "" {
		fail(at, sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", syntax, name)
	}
	return e
}

// aggregateSyntax names a part of a call that only aggregates and window functions have, or is empty.
func aggregateSyntax(n *pg.FuncCall) string {
	switch {
	case n.AggStar:
		return lastWord(n.Funcname) + "(*)"
	case n.AggDistinct:
		return "DISTINCT"
	case n.AggWithinGroup:
		return "WITHIN GROUP"
	case len(n.AggOrder) > 0:
		return "ORDER BY"
	case n.AggFilter != nil:
		return "FILTER"
	case n.Over != nil:
		return "OVER"
	}
	return ""
}

func (s *scope) plainCall(name string, n *pg.FuncCall) plan.Expr {
	args := s.arguments(name, n)
	returnsIndex, takesVector := vectorFunctions[name]
	if !takesVector || len(args) == 0 || !isVector(args[0]) {
		return s.resolvedCall(name, args, n)
	}
	args[0] = s.asArray(args[0])
	e := s.resolvedCall(name, args, n)
	if returnsIndex {
		return s.apply("-", n.Location, e, integer(1))
	}
	return e
}

func (s *scope) resolvedCall(name string, args []plan.Expr, n *pg.FuncCall) plan.Expr {
	names := argumentNames(n)
	unary := len(args) == 1 && names == nil
	switch {
	case unary && name == "pg_typeof":
		return &plan.Const{Value: column.Of(types.RegType.Type(), int64(args[0].Type().OID()))}
	case unary && name == "row_to_json" && args[0].Type().Is(types.JSON):
		return args[0]
	}
	f, err := function.ResolveNamed(name, plan.Types(args), names)
	if kind, isType := types.ByName(name); err != nil && unary && isType && function.CanCast(args[0].Type(), kind.Type(), function.Explicit) {
		return s.explicitCast(args[0], kind.Type(), n.Location)
	}
	check(err, n.Location)
	if distance, _ := vectorfn.DistanceOf(f); distance.Similarity {
		s.comparesVectors = true
	} else if name == fulltext.SearchName {
		if asQuery(args[1]); s.clause.standalone || s.clause == returningClause {
			unsupported(n.Location, "text_search in %s", s.clause.name)
		}
	}
	call := &plan.Call{Func: f, Args: s.conform(args, f.Args)}
	if f.NewGenerator != nil {
		return s.setResult(call, n.Location)
	}
	if name == fulltext.SearchName {
		return inDeclaredOrder(call, names)
	}
	return call
}

func undefinedFunction(name string, args []plan.Expr, at int32) {
	spelled := mapped(args, func(arg plan.Expr) string { return arg.Type().Base().String() })
	fail(at, sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(spelled, ", "))
}

func (s *scope) arguments(name string, n *pg.FuncCall) []plan.Expr {
	return mapped(n.Args, func(node *pg.Node) plan.Expr {
		if named := node.GetNamedArgExpr(); named != nil {
			if node = named.Arg; n.Over != nil {
				unsupported(named.Location, "a named argument of a window function")
			}
		}
		e := s.value(node)
		if row, ok := e.(*record); ok {
			return s.rowArgument(name, n, row, node)
		}
		return e
	})
}

// argumentNames returns a name or "" for each argument, or nil if none is named.
func argumentNames(n *pg.FuncCall) (names []string) {
	for i, node := range n.Args {
		named := node.GetNamedArgExpr()
		switch {
		case named == nil && names != nil:
			fail(location(node), sqlerr.SyntaxError, "positional argument cannot follow named argument")
		case named == nil:
			continue
		case slices.Contains(names, named.Name):
			fail(named.Location, sqlerr.SyntaxError, `argument name "%s" used more than once`, named.Name)
		case names == nil:
			names = make([]string, len(n.Args))
		}
		names[i] = named.Name
	}
	return names
}

// valueFunctions gives the function behind each keyword such as CURRENT_DATE, and the type that it is cast to.
var valueFunctions = map[string]struct {
	function string
	kind     types.Kind
}{
	"current_date":      {"now", types.Date},
	"current_timestamp": {"now", types.TimestampTZ},
	"localtime":         {"now", types.Time},
	"localtimestamp":    {"now", types.Timestamp},
	"current_role":      {"current_user", types.Name},
	"current_user":      {"current_user", types.Name},
	"user":              {"current_user", types.Name},
	"session_user":      {"session_user", types.Name},
	"current_catalog":   {"current_database", types.Name},
	"current_schema":    {"current_schema", types.Name},
}

func valueFunctionName(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}

func (s *scope) valueFunction(n *pg.SQLValueFunction) plan.Expr {
	f, ok := valueFunctions[valueFunctionName(n)]
	if !ok {
		unsupported(n.Location, "%s, of type time with time zone,", strings.ToUpper(valueFunctionName(n)))
	}
	to := f.kind.Type()
	if n.Typmod >= 0 {
		to = to.WithMod(min(int(n.Typmod), maxTimePrecision), 0)
	}
	return s.cast(s.apply(f.function, n.Location), to, function.Explicit)
}
