// Package ingest keeps every source table following its topic.
//
// A table's rows and its position in the topic are written in one commit, so after any crash it goes on from
// exactly where its rows left off. Each table has a follower of its own, and a record that cannot be applied
// stops only that one. A follower lasts as long as the table's definition: any ALTER starts another.
package ingest

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// waitPatience is how long Wait tries to reach the brokers: long enough for one to restart.
const waitPatience = 20 * time.Second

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
	ID                  catalog.ID
	Schema, Name, Topic string
	// Records counts those applied since the table was last altered or the daemon started, and Lag the offsets
	// known to be still unapplied.
	Records, Lag int64
	// Connected says that the latest attempt to read the topic worked.
	Connected bool
}

// Manager runs a follower for each source table in the catalog. It is safe for concurrent use.
type Manager struct {
	options Options
	// cluster is nil if there is none, and then noCluster says why.
	cluster   *changelog.Cluster
	noCluster error

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex     sync.Mutex
	catalog   *catalog.Catalog // that the followers match
	followers map[catalog.ID]*follower
}

// New starts a manager.
func New(options Options) *Manager {
	if options.Logger == nil {
		options.Logger = zap.NewNop()
	}
	options.Logger = options.Logger.Named("ingest")
	m := &Manager{options: options}
	m.cluster, m.noCluster = changelog.NewCluster(options.Kafka, options.Memory, options.Logger)
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.running.Go(m.watchCatalog)
	return m
}

// Close stops every follower.
func (m *Manager) Close() {
	m.mutex.Lock()
	m.stop()
	m.mutex.Unlock()
	m.running.Wait()
	if m.cluster != nil {
		m.cluster.Close()
	}
}

func (m *Manager) watchCatalog() {
	for {
		changed := m.options.Store.Changed()
		m.current()
		select {
		case <-changed:
		case <-m.ctx.Done():
			return
		}
	}
}

// current returns a follower for each source table of the latest catalog, starting and stopping them to match.
// The map never changes.
func (m *Manager) current() map[catalog.ID]*follower {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.ctx.Err() != nil {
		return nil
	}
	version := m.options.Store.Pin()
	defer version.Release()
	if version.Catalog() == m.catalog {
		return m.followers
	}
	followers := map[catalog.ID]*follower{}
	for _, table := range version.Catalog().Tables() {
		if old := m.followers[table.ID]; old != nil && old.table == table {
			followers[table.ID] = old
		} else if table.Kind == catalog.Source {
			followers[table.ID] = m.startFollower(table, old)
		}
	}
	for id, old := range m.followers {
		if followers[id] != old {
			old.stop()
		}
	}
	m.catalog, m.followers = version.Catalog(), followers
	return followers
}

// Wait returns once the table reflects everything that its topic held when Wait was called.
func (m *Manager) Wait(ctx context.Context, id catalog.ID) error {
	f, err := m.follower(id)
	if err != nil {
		return err
	} else if m.cluster == nil {
		return f.cannotFollow(m.noCluster)
	}
	called := time.Now()
	hadTopic := f.state().position.Name != ""
	topic, ends, err := m.cluster.Ends(ctx, f.topic(), waitPatience)
	if err == nil && hadTopic && !topic.Exists() {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic no longer exists")
	}
	if err != nil {
		return f.cannotFollow(err)
	}
	for woken := false; ; woken = true {
		s := f.state()
		if s.failure != nil {
			return s.failure
		} else if err := s.position.Check(topic); err != nil {
			return f.cannotFollow(err)
		} else if s.started && s.position.Behind(ends) == 0 {
			f.update(func(latest *state) { latest.caughtUp = checkpoint{s.position, called} })
			return nil
		}
		if !woken && s.reader != nil && (!s.reader.Connected() || topic.Partitions() > len(s.position.Offsets)) {
			s.reader.Wake()
		}
		select {
		case <-s.changed:
		case <-f.ctx.Done():
			if f, err = m.follower(id); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *Manager) follower(id catalog.ID) (*follower, error) {
	if f := m.current()[id]; f != nil {
		return f, nil
	} else if m.ctx.Err() != nil {
		return nil, sqlerr.New(sqlerr.AdminShutdown, "tarn is shutting down")
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "the table has been dropped, or its creation has not been committed")
}

// Failure says why the table is stopped, or returns nil.
func (m *Manager) Failure(id catalog.ID) error {
	m.mutex.Lock()
	f := m.followers[id]
	m.mutex.Unlock()
	if f == nil || f.state().failure == nil {
		return nil
	}
	// An ALTER that has just been committed may have cured it.
	if f = m.current()[id]; f == nil {
		return nil
	}
	return f.state().failure
}

// Statuses describes every source table, in no order.
func (m *Manager) Statuses() []Status {
	var statuses []Status
	for _, f := range m.current() {
		s := f.state()
		status := Status{ID: f.table.ID, Schema: f.table.Schema, Name: f.table.Name, Topic: f.topic(), Records: s.records}
		if s.reader != nil {
			status.Lag, status.Connected = s.position.Behind(s.reader.Ends()), s.failure == nil && s.reader.Connected()
		}
		statuses = append(statuses, status)
	}
	return statuses
}
