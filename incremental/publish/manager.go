// Package publish keeps an Iceberg table equal to each table that has publish = 'iceberg'.
//
// A published data file holds some rows of some segments, and says which in its footer. A round compares what the files
// hold with what the latest snapshot does, and commits the difference:
//
//  1. Rows that a snapshot no longer has in their segment become position deletes.
//  2. A file that has lost more than half of its rows, or lacks values that a new column has, is removed.
//  3. Rows that no file holds are written to new files.
//
// So the Iceberg table is all the state that there is, and the store pins nothing for it. A round after a crash, an outage or
// the restore of an older backup is like any other, and compaction in the store compacts the published files too.
package publish

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/iceberg/author"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Options configures a Manager. Store and Logger are required.
type Options struct {
	Store *mirror.Store
	// Identity tells the store from every other, its restored copies included.
	Identity string
	// FS holds the locations that are folders. Nil means the operating system's.
	FS     vfs.FS
	Memory *memory.Budget
	Logger *zap.Logger
}

// Status is how the publishing of a table is doing.
type Status struct {
	author.Description
	// Commit is the latest version of the store that the Iceberg table is known to equal, or 0.
	Commit uint64
	// Behind says that the table may have changed since.
	Behind bool
	// Failure is why the latest round failed, or nil.
	Failure error
}

// Manager runs a worker for each published table that is not paused. It is safe for concurrent use.
type Manager struct {
	options Options
	ctx     context.Context
	running sync.WaitGroup

	mutex sync.Mutex
	// matched is the catalog that the workers suit. ending has the last worker of a location, until that has ended.
	matched *catalog.Catalog
	workers map[catalog.ID]*worker
	ending  map[string]*worker
}

// New returns a manager whose workers last until the context ends.
func New(ctx context.Context, options Options) *Manager {
	options.Logger = options.Logger.Named("publish")
	return &Manager{options: options, ctx: ctx, workers: map[catalog.ID]*worker{}, ending: map[string]*worker{}}
}

// Run follows the catalog, and returns when the manager's context and all its workers have ended.
func (m *Manager) Run() {
	for m.ctx.Err() == nil {
		changed := m.options.Store.Changed()
		m.match()
		select {
		case <-changed:
		case <-m.ctx.Done():
		}
	}
	m.match() // No worker starts once this has had the lock.
	m.running.Wait()
}

// destination is where a worker writes.
type destination struct {
	location string
	// access has the options by which the location is reached.
	access map[string]string
}

// destinationOf takes the options of the innermost tablespace or warehouse that holds the location, if there is one.
func destinationOf(cat *catalog.Catalog, table *catalog.Table) (d destination, wanted bool) {
	if table == nil || table.Storage.Publish == "" || table.Storage.Publication.Paused {
		return d, false
	}
	longest := 0
	d.location = table.Storage.Publication.Location
	consider := func(root string, options map[string]string) {
		if root = strings.TrimRight(root, "/"); len(root) > longest && strings.HasPrefix(d.location, root+"/") {
			longest, d.access = len(root), options
		}
	}
	for _, database := range cat.Databases() {
		consider(database.Options["warehouse"], database.Options)
	}
	for _, tablespace := range cat.Tablespaces() {
		consider(tablespace.Location, tablespace.Options)
	}
	return d, true
}

func (d destination) open(fs vfs.FS) (objstore.Store, error) {
	options, err := objstore.ParseOptions(d.access)
	if err != nil {
		return nil, err
	}
	options.FS = fs
	return objstore.Open(d.location, options)
}

// match starts and stops workers to suit the latest catalog. Two never write at one location at once.
func (m *Manager) match() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	version := m.options.Store.Pin()
	cat := version.Catalog()
	if version.Release(); cat == m.matched || m.ctx.Err() != nil {
		return
	}
	m.matched = cat
	maps.DeleteFunc(m.ending, func(_ string, w *worker) bool { return w.hasEnded() })
	for id, w := range m.workers {
		if d, wanted := destinationOf(cat, cat.Table(id)); !wanted || d.location != w.location || !maps.Equal(d.access, w.access) {
			w.stop()
			m.ending[w.location] = w
			delete(m.workers, id)
		}
	}
	for _, table := range cat.Tables() {
		if d, wanted := destinationOf(cat, table); wanted && m.workers[table.ID] == nil {
			ctx, stop := context.WithCancel(m.ctx)
			w, before := newWorker(m.options, table.ID, d, stop), m.ending[d.location]
			m.workers[table.ID] = w
			m.running.Go(func() {
				defer close(w.ended)
				if before != nil {
					<-before.ended
				}
				w.run(ctx)
			})
		}
	}
}

func (m *Manager) worker(table catalog.ID) *worker {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.workers[table]
}

// Publish returns once a table's Iceberg table has all that was committed before the call, or at once if the table is not
// being published.
func (m *Manager) Publish(ctx context.Context, table catalog.ID) error {
	for m.ctx.Err() == nil {
		m.match()
		w := m.worker(table)
		if w == nil {
			return nil
		}
		outcome := make(chan error, 1)
		select {
		case w.requests <- outcome:
		case <-w.ended:
			continue
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		select {
		case err := <-outcome:
			return err
		case <-w.ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return sqlerr.New(sqlerr.AdminShutdown, "the table was not published, because tarn is shutting down")
}

// Status describes the publishing of a table in a version.
func (m *Manager) Status(version *mirror.Version, table *catalog.Table) Status {
	w := m.worker(table.ID)
	if w == nil {
		return Status{Behind: true}
	}
	s := w.state.Load()
	status := s.Status
	status.Behind = s.Commit == 0 || s.Commit < version.Number() && !s.equals(version, table.ID)
	return status
}

// Failure says why a table is not being published, or returns nil.
func (m *Manager) Failure(table catalog.ID) error {
	if w := m.worker(table); w != nil {
		return w.state.Load().Failure
	}
	return nil
}

// Detach pauses the publishing of every table, and returns those tables.
func Detach(cat *catalog.Catalog) (_ *catalog.Catalog, paused []*catalog.Table) {
	for _, table := range cat.Tables() {
		if table.Storage.Publish != "" {
			table = table.Clone()
			table.Storage.Publication.Paused = true
			cat, paused = cat.Put(table), append(paused, table)
		}
	}
	return cat, paused
}
