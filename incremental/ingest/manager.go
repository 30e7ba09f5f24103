// Package ingest keeps every source table following its topic.
package ingest

import (
	"context"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Options configures a Manager. Store and Commit are required.
type Options struct {
	Store *mirror.Store
	// Kafka may name no brokers; then no source table can be made, and any that exists is stopped.
	Kafka  changelog.Config
	Memory *memory.Budget
	Logger *zap.Logger
	// Commit commits a transaction that holds a table's changes and position, and ends it whatever the outcome.
	Commit func(ctx context.Context, txn *mirror.Txn) error
}

// Status is how a source table is doing.
type Status struct {
	Schema, Name, Topic string
	// Records counts those applied since the daemon started, and Lag the offsets known to be still unapplied.
	Records, Lag int64
	// Connected says that the latest attempt to read the topic worked.
	Connected bool
}

// Manager runs a follower for each source table in the catalog. It is safe for concurrent use.
type Manager struct{}

// New starts a manager.
func New(options Options) *Manager { return &Manager{} }

// Define checks a new or altered source table and puts it in the transaction's catalog.
func (m *Manager) Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, notice func(*sqlerr.Error)) error {
	return sqlerr.Unsupported("a source table")
}

// Wait returns once the table reflects everything that its topic held when Wait was called.
func (m *Manager) Wait(ctx context.Context, id catalog.ID) error {
	return sqlerr.Unsupported("a source table")
}

// Failure says why the table is stopped, or returns nil.
func (m *Manager) Failure(id catalog.ID) error { return nil }

// Statuses describes every source table.
func (m *Manager) Statuses() []Status { return nil }

// Close stops every follower.
func (m *Manager) Close() {}
