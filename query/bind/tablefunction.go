package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/jsonfn"
	"github.com/tarndb/tarn/query/plan"
)

// tableFunction is a function in FROM, with the columns that the query defines for it.
type tableFunction struct {
	call        *pg.Node
	definitions []*pg.Node
}

// functionItem binds functions in FROM. Those of ROWS FROM, and of unnest(a, b), run side by side.
func (s *scope) functionItem(n *pg.RangeFunction) *fromItem {
	functions := tableFunctions(n)
	r, p, expand := new(relation), project(plan.OneRow()), new(plan.Expand)
	for _, f := range functions {
		sets := len(s.calls.sets)
		value := s.tableFunction(f)
		name := s.label(f.call)
		if r.alias = cmp.Or(r.alias, name); len(functions) == 1 && n.Alias != nil {
			name = n.Alias.Aliasname
		}
		set := s.takeSet(value, sets)
		if set == nil && len(functions) == 1 && !n.Ordinality {
			r.fields = []*field{{name: name, expr: p.column(s.typed(scalar(value, f.call)))}}
			break
		}
		if set == nil {
			set = s.singleton(s.typed(scalar(value, f.call)), location(f.call))
		}
		expand.Funcs = append(expand.Funcs, set.over(p))
		for _, result := range set.fields() {
			r.fields = append(r.fields, &field{name: cmp.Or(result.name, name), expr: result.expr})
		}
		checkTargetCount(len(r.fields))
	}
	r.scalar = len(r.fields) == 1 && !n.Ordinality && len(functions[0].definitions) == 0
	if n.Ordinality {
		expand.Ordinal = plan.NewColumn("ordinality", types.Int8.Type())
		r.fields = append(r.fields, &field{name: expand.Ordinal.Name, expr: expand.Ordinal})
	}
	item := &fromItem{node: p.node(), namespace: s.addRelation(r, n.Alias)}
	if len(expand.Funcs) > 0 {
		expand.Input, item.node = item.node, expand
	}
	return item
}

func tableFunctions(n *pg.RangeFunction) (functions []tableFunction) {
	for _, entry := range n.Functions {
		f := tableFunction{entry.GetList().Items[0], entry.GetList().Items[1].GetList().GetItems()}
		if len(n.Coldeflist) > 0 {
			if len(f.definitions) > 0 || len(n.Functions) > 1 || n.Ordinality {
				fail(location(n.Coldeflist[0]), sqlerr.SyntaxError, "the column definition list must be put inside ROWS FROM()")
			}
			f.definitions = n.Coldeflist
		}
		call := f.call.GetFuncCall()
		if !isPlainCall(call) || builtinName(call.Funcname) != "unnest" || len(call.Args) < 2 {
			functions = append(functions, f)
			continue
		}
		for _, arg := range call.Args {
			functions = append(functions, tableFunction{pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location), f.definitions})
		}
	}
	return functions
}

func isPlainCall(call *pg.FuncCall) bool {
	return call != nil && aggregateSyntax(call) == "" && !call.FuncVariadic
}

func (s *scope) tableFunction(f tableFunction) plan.Expr {
	call := f.call.GetFuncCall()
	name := builtinName(call.GetFuncname())
	switch returnsRecord := isPlainCall(call) && jsonfn.ReturnsRecord(name); {
	case len(f.definitions) > 0 && !returnsRecord:
		fail(location(f.definitions[0]), sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case !returnsRecord:
		return s.value(f.call)
	case len(f.definitions) == 0:
		fail(call.Location, sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	}
	defined, args := jsonfn.WithColumns(name, definedColumns(f.definitions)), mapped(call.Args, s.expr)
	if len(args) != 1 || !function.CanCast(args[0].Type(), defined.Args[0], function.Implicit) {
		undefinedFunction(name, args, call.Location)
	}
	return s.setResult(&plan.Call{Func: defined, Args: s.conform(args, defined.Args)}, call.Location)
}

func definedColumns(definitions []*pg.Node) (columns []function.Column) {
	checkTargetCount(len(definitions))
	for _, node := range definitions {
		definition := node.GetColumnDef()
		if definition.CollClause != nil {
			unsupported(definition.CollClause.Location, "COLLATE in a column definition list")
		}
		if slices.ContainsFunc(columns, func(c function.Column) bool { return c.Name == definition.Colname }) {
			fail(nowhere, sqlerr.DuplicateColumn, `column name "%s" specified more than once`, definition.Colname)
		}
		t := namedType(definition.TypeName)
		if t.Kind == types.Unknown || t.Kind == types.Void {
			fail(nowhere, sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, definition.Colname, t)
		}
		columns = append(columns, function.Column{Name: definition.Colname, Type: t})
	}
	return columns
}
