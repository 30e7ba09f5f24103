// Package exec runs plans.
package exec

import (
	"context"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Env is what a plan runs against.
type Env struct {
	// Open returns the rows of a table. It is never called concurrently.
	Open      func(plan.Source) (scan.Table, error)
	Functions *function.Env
	// Params holds a vector of one row for each parameter.
	Params []*column.Vector
	// Memory is the budget that operators draw on; nil is unlimited.
	Memory *memory.Budget
	// SpillDir takes what does not fit in Memory. If it is empty, the query fails instead.
	SpillDir string
	// Profile, if not nil, receives the measures of each node.
	Profile plan.Profile
}

// Run executes a query. It calls emit serially, in order, with batches of q.Output.
func Run(ctx context.Context, q plan.Query, env *Env, emit func(*column.Batch) error) error {
	return sqlerr.Unsupported("execution")
}
