// Package query runs SQL statements in sessions: it parses, binds, plans and executes them inside
// transactions, with PostgreSQL's behaviour. It knows nothing of sockets; package pgwire puts it on the wire.
package query

import (
	"context"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Maintainer keeps source and dynamic tables up to date.
type Maintainer interface {
	// Define checks a new or altered Source or Dynamic table, completes it (hidden columns, key, state
	// tables), puts it in the transaction's catalog and, for a new dynamic table with auto refresh on,
	// fills it. The caller has set ID, names, Kind, visible Columns, Checks, Options, Query and Mirrors.
	Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, notice func(*sqlerr.Error)) error
	// Refresh returns once a stored table reflects everything that its inputs held when it was called.
	Refresh(ctx context.Context, id catalog.ID, overwrite bool) error
	// Commit commits a transaction that has written, and ends it whatever the outcome.
	Commit(ctx context.Context, txn *mirror.Txn) error
	// Failure says why the table is stopped or its refreshes fail, or returns nil.
	Failure(id catalog.ID) error
}

// Options configures an Engine. Store and Maintainer are required.
type Options struct {
	Store      *mirror.Store
	Maintainer Maintainer
	Memory     *memory.Budget
	// SpillDir holds the temporary files of statements that exceed Memory.
	SpillDir string
	Logger   *zap.Logger
}

// Engine is what the sessions of one database share. It is safe for concurrent use, and needs no closing
// beyond that of its sessions.
type Engine struct {
	options Options
}

// NewEngine returns an engine.
func NewEngine(options Options) *Engine { return &Engine{options: options} }

// Stats counts what an engine has done since it was made.
type Stats struct {
	// Sessions is the number now open.
	Sessions int64
	// Statements counts those that ran, and Failures those of them that ended in an error.
	Statements, Failures int64
}

// Stats returns the engine's counters.
func (e *Engine) Stats() Stats { return Stats{} }
