package plan

import (
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// TextOrigin is a column of text in a table, against all of whose rows a score is weighed.
type TextOrigin struct {
	Source
	Column catalog.ColumnID
}

// OriginShift places the number of an origin above a position.
const OriginShift = 56

// TextScorer is what the Tables of a function.Env must be for a TextScore.
type TextScorer interface {
	// TextKernel returns a kernel whose arguments are the subject and the arguments of text_search after the column.
	TextKernel(origins []TextOrigin) function.Kernel
}

// TextScore returns the score of a text_search, of which args are the arguments after the column, or some of the first.
// The subject is a bigint: the row's position, plus the place of its origin in the list shifted by OriginShift. For a
// lone origin whose rows have no positions, it is the text itself.
func TextScore(origins []TextOrigin, subject Expr, args []Expr) Expr {
	// The first argument tells apart the calls on different columns of one row.
	names := make([]string, len(origins))
	for i, o := range origins {
		names[i] = o.Table.Column(o.Column).Name
	}
	args = append([]Expr{&Const{Value: column.OfStrings(types.Text.Type(), strings.Join(names, ", "))}, subject}, args...)
	f := &function.Function{Name: "text_score", Args: Types(args), Result: types.Float4.Type(), Volatility: function.Stable}
	f.NewKernel = func() function.Kernel {
		var kernel function.Kernel
		return func(env *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
			if kernel == nil {
				kernel = env.Tables.(TextScorer).TextKernel(origins)
			}
			return kernel(env, args[1:], n)
		}
	}
	return &Call{Func: f, Args: args}
}
