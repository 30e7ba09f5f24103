// Package aggregate holds the aggregate functions. Each keeps the state of many groups in columns.
package aggregate

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// Function is one overload with its types settled. It is immutable. DISTINCT, FILTER and ORDER BY are the
// executor's work.
type Function struct {
	Name string
	// Args is empty for count(*). An ordered-set aggregate has its direct arguments and then those of
	// WITHIN GROUP, and is given its rows in that clause's order.
	Args   []types.Type
	Result types.Type
	// OrderedSet says that the function is called with WITHIN GROUP.
	OrderedSet bool
	// OrderSensitive says that the result depends on the order of the rows.
	OrderSensitive bool
	// Unsorted, if set, gives for rows in any order what this function gives for them in ascending order.
	Unsorted *Function
	// Partial lists the columns in which a state is exported.
	Partial []types.Type
	// NewState returns a state with no groups, for one goroutine.
	NewState func(env *function.Env) State
}

// State is the running state of one aggregate for the groups numbered from 0. It copies what it keeps.
type State interface {
	// Grow raises the number of groups; the new ones have seen no rows.
	Grow(groups int)
	// Add adds row i of args to group groups[i], for each i < n, in order. Nil groups means group 0 for
	// every row. Every argument has n rows.
	Add(groups []uint32, args []*column.Vector, n int) error
	// Export appends the states of groups lo to hi to out, a vector for each of the Partial types.
	Export(lo, hi int, out []*column.Vector)
	// Merge is Add for exported states. The same group may occur more than once.
	Merge(groups []uint32, partial []*column.Vector, n int) error
	// Result appends the results of groups lo to hi to out. It leaves the state as it was.
	Result(lo, hi int, out *column.Vector) error
	// Reset drops all groups, keeping buffers.
	Reset()
	// Size returns the bytes held, in constant time.
	Size() int
}
