package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/plan"
)

// inDeclaredOrder returns a call of text_search with all its arguments, so that later stages find each in one place.
func inDeclaredOrder(call *plan.Call, names []string) plan.Expr {
	absent := plan.Expr(&plan.Const{Value: column.OfStrings(types.Text.Type(), "")})
	args := slices.Repeat([]plan.Expr{absent}, len(fulltext.SearchParameters))
	for i, arg := range call.Args {
		if names != nil && names[i] != "" {
			i = slices.Index(fulltext.SearchParameters, names[i])
		}
		args[i] = arg
	}
	return plan.Apply(fulltext.SearchName, args...)
}

// useTextColumns counts every column of text as read, since a query that arrives later may name any, and returns them
// as the Columns of a scan.TextQuery.
func (item *searchItem) useTextColumns() string {
	var names []string
	for _, f := range item.fields {
		if t := f.expr.Type(); !t.IsArray && t.Kind.Info().Category == 'S' {
			id := item.scan.IDs[slices.Index(plan.Exprs(item.scan.Cols), f.use())]
			names = append(names, strconv.Quote(item.scan.Table.Column(id).Name))
		}
	}
	return strings.Join(names, "\n")
}

// withColumns gives a call of text_search an eighth argument, which SQL cannot.
func withColumns(call *plan.Call, columns plan.Expr) plan.Expr {
	extended := *call.Func
	extended.Args = append(slices.Clip(extended.Args), columns.Type())
	return &plan.Call{Func: &extended, Args: append(call.Args, columns)}
}
