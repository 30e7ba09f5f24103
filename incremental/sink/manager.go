// Package sink publishes the rows and then the changes of dynamic tables to Kafka, exactly once.
//
// A sink durably pins the snapshot that its topic has. A round takes the topic from there to the latest snapshot:
//
//  1. The difference is sent in a Kafka transaction, which is left open.
//  2. A commit of the store pins the new snapshot beside the old, and records the transaction as in doubt.
//  3. The Kafka transaction commits.
//  4. A commit of the store makes the new snapshot the published one.
//
// After a crash or any error, the sink fences its last producer, which ends that producer's transaction. One that was
// not in doubt was never asked to commit. For one that was, the topic's own marker says which of the two pins is the
// published one. Either way the next round starts from exactly what consumers have, however far the table has moved on.
package sink

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/mirror"
)

// Options configures a Manager. Store and Logger are required.
type Options struct {
	Store  *mirror.Store
	Kafka  changelog.Config
	Memory *memory.Budget
	Logger *zap.Logger
}

// Status is how a sink is doing.
type Status struct {
	Table *catalog.Table
	// Commit is the version that the topic is known to have, or 0. Behind says that the table has been written since.
	Commit uint64
	Behind bool
	// Failure is why the latest attempt to publish failed, or nil.
	Failure error
}

// Manager runs a worker for each sink in the catalog. It is safe for concurrent use.
type Manager struct {
	options Options
	running sync.WaitGroup

	mutex   sync.RWMutex
	workers map[catalog.ID]*worker // by the ID of the sink
}

// New returns a manager, which publishes nothing until Run.
func New(options Options) *Manager {
	options.Logger = options.Logger.Named("sink")
	return &Manager{options: options, workers: map[catalog.ID]*worker{}}
}

// Run publishes until the context ends.
func (m *Manager) Run(ctx context.Context) {
	defer m.running.Wait()
	var seen *catalog.Catalog
	for {
		changed := m.options.Store.Changed()
		version := m.options.Store.Pin()
		cat := version.Catalog()
		version.Release()
		if cat != seen {
			seen = cat
			m.match(ctx, cat)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// match starts and stops workers, and removes the sinks of dropped tables.
func (m *Manager) match(ctx context.Context, cat *catalog.Catalog) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for id, w := range m.workers {
		if cat.Table(id) == nil || cat.Table(w.table) == nil {
			w.stop()
			delete(m.workers, id)
		}
	}
	for _, sink := range cat.Tables() {
		switch table := tableOf(sink); {
		case table == 0 || m.workers[sink.ID] != nil:
		case cat.Table(table) == nil:
			m.running.Go(func() { m.removeOrphan(ctx, table) })
		default:
			own, stop := context.WithCancel(ctx)
			w := &worker{Options: m.options, id: sink.ID, table: table, stop: stop}
			m.workers[sink.ID] = w
			m.running.Go(func() { w.run(own) })
		}
	}
}

// removeOrphan may fail, since an orphan holds no pins and is tried again after the next DDL.
func (m *Manager) removeOrphan(ctx context.Context, table catalog.ID) {
	txn := m.options.Store.Begin()
	defer txn.Rollback()
	if remove(txn, table) == nil {
		_ = txn.Commit(ctx, nil)
	}
}

// Failure says why a table's changes are not being published, or returns nil.
func (m *Manager) Failure(table catalog.ID) error {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	for _, w := range m.workers {
		if w.table == table {
			return w.failed()
		}
	}
	return nil
}

// Statuses describes the sinks of a version, in order of their tables' IDs.
func (m *Manager) Statuses(version *mirror.Version) []Status {
	var statuses []Status
	for _, sink := range version.Catalog().Tables() {
		if table := version.Catalog().Table(tableOf(sink)); table != nil {
			p, err := progressOf(version, sink.ID)
			statuses = append(statuses, Status{table, p.Commit, version.Pending(p.Published, table.ID), cmp.Or(err, m.Failure(table.ID))})
		}
	}
	slices.SortFunc(statuses, func(a, b Status) int { return cmp.Compare(a.Table.ID, b.Table.ID) })
	return statuses
}
