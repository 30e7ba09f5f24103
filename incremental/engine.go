// Package incremental keeps source and dynamic tables up to date. Package ingest follows the topics, and package
// delta says what a change to a query's inputs does to its result; this package decides when, and commits it.
//
// A refresh is one transaction. It brings every dynamic table that its target reads up to the transaction's
// version, and then the target, so no table ever mixes two versions of a source.
package incremental

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental/ingest"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/mirror"
)

// Options configures an Engine. Store is required.
type Options struct {
	Store *mirror.Store
	// Kafka may name no brokers, in which case there can be no source tables.
	Kafka  changelog.Config
	Memory *memory.Budget
	// SpillDir holds the temporary files of refreshes that exceed Memory.
	SpillDir string
	Logger   *zap.Logger
}

// Engine maintains the tables of one store. It is safe for concurrent use.
type Engine struct {
	options Options
	sources *ingest.Manager
	views   viewCache
	status  statusBoard

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts following topics and refreshing tables.
func New(options Options) *Engine {
	if options.Logger == nil {
		options.Logger = zap.NewNop()
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{options: options, stop: stop}
	e.sources = ingest.New(ingest.Options{Store: options.Store, Kafka: options.Kafka, Memory: options.Memory, Logger: options.Logger, Commit: e.Commit})
	e.running.Go(func() { e.schedule(ctx) })
	return e
}

// Close stops all background work. Statements must have ended.
func (e *Engine) Close() {
	e.stop()
	e.sources.Close()
	e.running.Wait()
}

// Failure says why a source table is stopped or a dynamic table's refreshes fail, or returns nil.
func (e *Engine) Failure(id catalog.ID) error {
	if err := e.status.failure(id); err != nil {
		return err
	}
	return e.sources.Failure(id)
}

// Sources describes every source table.
func (e *Engine) Sources() []ingest.Status { return e.sources.Statuses() }
