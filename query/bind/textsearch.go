package bind

import (
	"slices"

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
