// Package ingest keeps every source table following its topic.
//
// A table's rows and its position in the topic are written in one commit, so after any crash it goes on from
// exactly where its rows left off. A record that cannot be applied stops its table, and holds up only those that share
// its transactions. A follower lasts as long as the table's definition: any ALTER starts another.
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

// stallPatience is how long Wait gives a table that has stalled to move again.
const stallPatience = time.Second

// Options configures a Manager. Store and Commit are required.
type Options struct {
	Store *mirror.Store
	// Kafka may name no brokers; then no source table can be made, and any that exists is stopped.
	Kafka  changelog.Config
	Memory *memory.Budget
	Logger *zap.Logger
	// Identity tells this store from others in the names of consumer groups.
	Identity string
	// Idle makes a manager that follows no topic.
	Idle bool
	// Commit commits a transaction that holds a table's changes and position, and ends it whatever the outcome.
	Commit func(ctx context.Context, txn *mirror.Txn) error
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
	cohorts   map[catalog.ID]*cohort // by each of their tables

	heartbeats heartbeats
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
	if options.Idle {
		m.stop()
		return m
	}
	m.running.Go(m.watchCatalog)
	if m.cluster != nil {
		m.running.Go(m.report)
	}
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
			followers[table.ID] = m.newFollower(m.ctx, table, old)
		}
	}
	for id, old := range m.followers {
		if followers[id] != old {
			old.stop()
		}
	}
	m.catalog, m.followers = version.Catalog(), followers
	m.regroupLocked(version)
	return followers
}

// regroup also takes account of the tables that have joined others.
func (m *Manager) regroup() {
	m.current()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	version := m.options.Store.Pin()
	defer version.Release()
	if m.ctx.Err() == nil {
		m.regroupLocked(version)
	}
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
	goal, err := f.findGoal(ctx)
	if err == nil && hadTopic && !goal.topic.Exists() {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic no longer exists")
	}
	if err != nil {
		return f.cannotFollow(err)
	}
	for woken := false; ; woken = true {
		s := f.state()
		var patience <-chan time.Time
		// The cause of an earlier attempt's failure may be gone, as when the disk has space again.
		outdated := s.failure != nil && s.pause != nil && s.pause.tried.Before(called)
		if outdated {
			s.pause.end()
		}
		if s.failure != nil && !outdated {
			return s.failure
		} else if err := s.position.Check(goal.topic); err != nil {
			return f.cannotFollow(err)
		} else if s.started && !s.joining && goal.isReached(s.position) {
			f.update(func(latest *state) { latest.caughtUp = checkpoint{s.position, called} })
			return nil
		} else if s.stall != nil && woken {
			return s.stall
		} else if s.stall != nil {
			// What was awaited may have just come.
			patience = time.After(stallPatience)
		}
		if !woken && s.failure == nil && s.reader != nil && (!s.reader.Connected() || goal.topic.Partitions() > len(s.position.Offsets)) {
			s.reader.Wake()
		}
		select {
		case <-s.changed:
		case <-patience:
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
