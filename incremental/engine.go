// Package incremental keeps source and dynamic tables up to date. Package ingest follows the topics, and package
// delta says what a change to a query's inputs does to its result; this package decides when, and commits it.
//
// A refresh is one transaction. It brings every dynamic table that its target reads up to the transaction's
// version, and then the target, so no table ever mixes two versions of a source.
package incremental

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental/ingest"
	"github.com/tarndb/tarn/incremental/publish"
	"github.com/tarndb/tarn/incremental/serverless"
	"github.com/tarndb/tarn/incremental/sink"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/mirror"
)

const saveHistoryEvery = 15 * time.Second

// Options configures an Engine. Store and Lakes are required.
type Options struct {
	Store *mirror.Store
	Lakes *warehouse.Pool
	// Identity tells the store from every other, its restored copies included, in the names that it uses outside.
	Identity string
	// Writer is set on a read replica.
	Writer Writer
	// Kafka may name no brokers, in which case there can be no source tables.
	Kafka  changelog.Config
	Memory *memory.Budget
	// Workers runs the serverless refreshes, whose inputs go through Depot. Without it they fail.
	Workers *serverless.Dispatcher
	Depot   mirror.Depot
	// SpillDir holds the temporary files of refreshes that exceed Memory.
	SpillDir string
	// HistoryFile keeps the history of refreshes across restarts, in FS. It may be empty.
	HistoryFile string
	FS          vfs.FS
	Logger      *zap.Logger
}

// Engine maintains the tables of one store. It is safe for concurrent use.
type Engine struct {
	options      Options
	sources      *ingest.Manager
	sinks        *sink.Manager
	publications *publish.Manager
	views        viewCache
	status       statusBoard
	jobs         jobList
	definitions  definitionList
	watch        *watch
	lakes        lakeWatch
	pins         pinBoard

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts following topics and refreshing tables.
func New(options Options) *Engine {
	if options.Logger == nil {
		options.Logger = zap.NewNop()
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{options: options, stop: stop, watch: newWatch(options.Store)}
	e.pins.held, e.pins.wake = map[string]*pin{}, make(chan struct{}, 1)
	if err := e.status.load(options.FS, options.HistoryFile); err != nil {
		options.Logger.Warn("the history of refreshes cannot be read, and starts empty", zap.Error(err))
	}
	// A commit may ask for the age of a source, so it waits until there is someone to ask.
	ready := make(chan struct{})
	defer close(ready)
	commit := func(ctx context.Context, txn *mirror.Txn) error {
		<-ready
		return e.Commit(ctx, txn)
	}
	e.sources = ingest.New(ingest.Options{
		Store: options.Store, Kafka: options.Kafka, Memory: options.Memory, Logger: options.Logger, Identity: options.Identity, Commit: commit,
		Idle: options.Writer != nil,
	})
	e.sinks = sink.New(sink.Options{Store: options.Store, Kafka: options.Kafka, Memory: options.Memory, Logger: options.Logger})
	e.publications = publish.New(ctx, publish.Options{Store: options.Store, Identity: options.Identity, FS: options.FS, Memory: options.Memory, Logger: options.Logger})
	if options.Writer != nil {
		e.watch.close()
		return e
	}
	e.running.Go(func() { e.sinks.Run(ctx) })
	e.running.Go(e.publications.Run)
	e.running.Go(func() { e.schedule(ctx) })
	e.running.Go(func() { e.keepHistory(ctx) })
	e.running.Go(func() { e.keepPins(ctx) })
	e.running.Go(func() { e.expireRows(ctx) })
	return e
}

// keepHistory saves the history from time to time, for what a crash would lose.
func (e *Engine) keepHistory(ctx context.Context) {
	for ticks := time.Tick(saveHistoryEvery); ; {
		select {
		case <-ticks:
			e.saveHistory()
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) saveHistory() {
	if err := e.status.save(e.options.FS, e.options.HistoryFile); err != nil {
		e.options.Logger.Warn("the history of refreshes cannot be saved", zap.Error(err))
	}
}

// Close stops all background work. Statements must have ended.
func (e *Engine) Close() {
	e.stop()
	e.sources.Close()
	e.running.Wait()
	e.watch.close()
	e.saveHistory()
}

// Failure says why a source table is stopped or a dynamic table's refreshes fail, or returns nil.
func (e *Engine) Failure(id catalog.ID) error {
	if e.options.Writer != nil {
		return e.options.Writer.Bulletin(math.MaxUint64).failure(id)
	}
	if err := e.status.failure(id); err != nil {
		return err
	}
	return e.sources.Failure(id)
}

// Sources describes every source table.
func (e *Engine) Sources() []ingest.Status { return e.sources.Statuses() }

// Refreshes returns the counts of a dynamic table's refreshes.
func (e *Engine) Refreshes(id catalog.ID) Counts { return e.status.of(id).counts }

// Running returns the number of refreshes under way.
func (e *Engine) Running() int { return len(e.jobs.list()) }
