// Package exec runs plans.
//
// An operator is a function that is told which columns are wanted, runs its inputs, and pushes batches to a
// sink. There is no second tree of operators: what is never run, such as the far side of an empty join, costs
// nothing. These rules hold throughout:
//
//  1. Operators are called only on the statement's own goroutine, and never from within a sink.
//  2. A sink may be called concurrently, but only by different workers. It keeps its state by worker.
//  3. A batch has from 1 to column.BatchRows rows, and is valid until the sink returns.
//  4. Rows that have an order, and those of a small input, all come from worker 0.
//  5. An operator gives back its memory and its file before it returns, however it ends.
package exec

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/spill"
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
	// Workers is the most goroutines that work at once; 0 means one for each core.
	Workers int
	Search  SearchOptions
	// Profile, if not nil, receives the measures of each node.
	Profile plan.Profile
}

// Run executes a query. It calls emit serially, in order, with batches of q.Output, though not always on the
// caller's goroutine. An error from emit ends the query and is returned as it is.
func Run(ctx context.Context, q plan.Query, env *Env, emit func(*column.Batch) error) error {
	e := &execution{Env: env, ctx: ctx, workers: env.Workers, emit: emit}
	if env.Functions != nil {
		e.functions = *env.Functions
	}
	e.Functions, e.functions.Tables, e.functions.Memory = &e.functions, e, e
	if e.workers <= 0 {
		e.workers = runtime.GOMAXPROCS(0)
	}
	if env.Profile != nil {
		e.clocks = make([]clock, e.workers)
	}
	defer e.dropShared()
	defer e.releaseKept(0)
	return fault.Catch(func() error {
		if err := e.check(); err != nil {
			return err
		}
		return e.query(q, e.guarded(e.deliver))
	})
}

// execution is one run of a statement.
type execution struct {
	*Env
	ctx     context.Context
	workers int
	failure atomic.Pointer[error] // the first error of any worker

	emit      func(*column.Batch) error
	emitting  sync.Mutex
	emitError error

	// Functions hides that of the Env with a copy whose Tables is the execution.
	Functions    *function.Env
	functions    function.Env
	textSearches textSearches
	kept         atomic.Int64 // the bytes that Keep has charged

	opening   sync.Mutex // guards tables
	tables    []openTable
	shared    map[*plan.Query]*sharedResult
	emptiness map[*plan.Query]bool
	rounds    map[*plan.Work]spill.Chunks
	clocks    []clock // by worker, when profiling
	// bucket is nil unless this is the execution of one bucket.
	bucket bucketRows
}

type openTable struct {
	source plan.Source
	table  scan.Table
}

// sink takes the rows of an operator.
type sink func(worker int, b *column.Batch) error

// producer pushes rows to a sink.
type producer func(out sink) error

// request is what an operator is asked for.
type request struct {
	// columns are those that its batches hold, in order and without repeats.
	columns []*plan.Column
	// hints tell of rows that would be dropped further up, and so need not be yielded.
	hints []hint
	// first, if not nil, tells a sort that only its first rows will be read.
	first *prefix
	// ranks, if not 0, tells a window that rows of a greater rank will be dropped.
	ranks int
}

func (e *execution) deliver(_ int, b *column.Batch) error {
	e.emitting.Lock()
	defer e.emitting.Unlock()
	if e.emitError == nil {
		e.emitError = e.emit(b)
	}
	return e.emitError
}

func (e *execution) query(q plan.Query, out sink) error {
	return e.compute(q.Root, plan.Exprs(q.Output), request{}, out)
}

// run pushes the rows of n to out.
func (e *execution) run(n plan.Node, r request, out sink) error {
	if e.clocks != nil {
		parent := e.charge(0, e.measures(n))
		defer e.charge(0, parent)
		out = e.measured(n, parent, out)
	}
	defer e.releaseKept(e.kept.Load())
	out = e.guarded(out)
	switch n := n.(type) {
	case *plan.Scan:
		return e.scan(n, nil, r, out)
	case *plan.Values:
		return e.values(n, r, out)
	case *plan.Data:
		return e.data(n, r, out)
	case *plan.Filter:
		return e.filter(n, r, out)
	case *plan.Project:
		return e.project(n, r, out)
	case *plan.Join:
		return byBucket(e, (*execution).join, n, r, out)
	case *plan.Aggregate:
		return byBucket(e, (*execution).aggregate, n, r, out)
	case *plan.Sort:
		return e.sort(n, r, out)
	case *plan.Limit:
		return e.limit(n, r, out)
	case *plan.Window:
		return e.window(n, r, out)
	case *plan.Union:
		return e.union(n, r, out)
	case *plan.Expand:
		return e.expand(n, r, out)
	case *plan.Lookup:
		return e.lookup(n, r, out)
	case *plan.Fetch:
		return e.fetch(n, r, out)
	case *plan.Search:
		return e.search(n, r, out)
	case *plan.Shared:
		return e.readShared(n, r, out)
	case *plan.Recursive:
		return e.recursive(n, r, out)
	case *plan.WorkTable:
		return e.replay(e.rounds[n.Work], e.arrange(n.Cols, r.columns, out))
	}
	return sqlerr.New(sqlerr.InternalError, "a plan holds a node of type %T", n)
}

// open returns a table, which is the same throughout the statement.
func (e *execution) open(source plan.Source) (scan.Table, error) {
	e.opening.Lock()
	defer e.opening.Unlock()
	if i := slices.IndexFunc(e.tables, func(t openTable) bool { return t.source == source }); i >= 0 {
		return e.tables[i].table, nil
	}
	table, err := e.Open(source)
	if err == nil {
		e.tables = append(e.tables, openTable{source, table})
	}
	return table, err
}

func (e *execution) newSpace(purpose string) *spill.Space {
	return spill.NewSpace(e.Memory, e.SpillDir, purpose, e.workers)
}

// closeSpace ends a space that node n used.
func (e *execution) closeSpace(n plan.Node, space *spill.Space) {
	if written := space.Close(); e.clocks != nil {
		atomic.AddInt64(&e.measures(n).BytesSpilled, written)
	}
}
