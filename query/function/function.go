// Package function holds the scalar and set-returning functions, the operators and the casts, and picks
// among them by PostgreSQL's rules. An operator is a function named by its symbol.
//
// Comparisons and the casts among numbers and strings are defined here. Each other family is a subpackage
// that registers its functions when it is imported; package builtin imports them all.
package function

import (
	"context"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Volatility says what a result depends on besides the arguments.
type Volatility uint8

// The volatilities, from least to most.
const (
	Immutable Volatility = iota // nothing
	Zoned                       // the session's time zone
	Stable                      // the statement's time, session or catalog
	Volatile                    // anything: each call may differ
)

// Function is one overload with its types settled. It is immutable, and its address is its identity.
type Function struct {
	// Name is the SQL name, an operator's symbol, or CastName.
	Name       string
	Args       []types.Type
	Result     types.Type
	Volatility Volatility
	// Strict says that a NULL argument gives a NULL result. The kernel sees to that itself.
	Strict bool
	// Total says that no argument makes the function fail, so it may run on rows that a filter or a
	// CASE would have kept from it.
	Total bool
	// Relabel marks a cast whose result is its argument under another type.
	Relabel bool
	// ArgNames is nil unless the call named some arguments; then it has "" for each positional one.
	ArgNames []string

	// NewKernel returns a kernel for one goroutine. It is nil for a set-returning function.
	NewKernel func() Kernel
	// NewGenerator returns a generator for one goroutine. It is nil for a scalar function.
	NewGenerator func() Generator
	// Columns lists the results of a set-returning function; a single unnamed one has type Result.
	Columns []Column
}

// The names of the functions that stand for syntax.
const (
	CastName      = "::"    // every cast
	ArrayName     = "array" // ARRAY[a, b, ...], of one or more elements
	SubscriptName = "[]"    // array[i]
	SliceName     = "[:]"   // array[i:j]; an omitted bound is 1 or the greatest integer
)

// Column is one result of a set-returning function.
type Column struct {
	Name string
	Type types.Type
}

// Kernel computes a function for n rows, n >= 1. Each argument has n rows, or one row that stands for all
// of them. The result has n rows and is valid until the next call; it may be a view of an argument.
type Kernel func(env *Env, args []*column.Vector, n int) (*column.Vector, error)

// Generator yields the rows of a set-returning function for one input row at a time.
type Generator interface {
	// Start begins on the given row of the arguments, each of which may instead have a single row. The
	// arguments stay valid until the next Start.
	Start(env *Env, args []*column.Vector, row int) error
	// Next appends at most limit rows to out, a vector for each of the function's Columns, and returns
	// how many. Fewer than limit means that there are no more.
	Next(out []*column.Vector, limit int) (int, error)
}

// Env is what a statement's functions may read. It does not change while the statement runs.
type Env struct {
	// Context ends when the statement is cancelled.
	Context context.Context
	Zone    *time.Location
	// TransactionTime and StatementTime are timestamptz values.
	TransactionTime, StatementTime int64
	// Session is nil where no Stable function can occur, such as in a refresh.
	Session Session
	// Tables is set by the executor, for the functions that read tables. They assert an interface of their own.
	Tables any
	// Memory, if not nil, is told of the large buffers that expressions keep.
	Memory interface{ Keep(bytes int) }
}

// Session is the connection that a statement runs in. Functions that need more of it, such as those on
// the catalog, assert an interface of their own.
type Session interface {
	// Setting returns the value that SHOW gives.
	Setting(name string) (string, error)
}
