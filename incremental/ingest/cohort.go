package ingest

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// A cohort is the tables that one goroutine writes, in common commits. A table with no transaction topic is one by
// itself. Of those that share a transaction topic, the ones that have joined are one cohort. Any other is catching
// up, together with those at the same offset, and holds no one back until it has joined.

// retryAfter is the pause when the store cannot take a commit, as when the disk is full.
const retryAfter = 2 * time.Second

// pause comes between an attempt that failed and the next.
type pause struct {
	// tried is when that attempt began.
	tried time.Time
	end   context.CancelFunc
}

// errAgain asks for the reading to start over from what is stored.
var errAgain = errors.New("the records must be read again")

// stopError is a failure that trying again would repeat. It lies with one table, or with all if that is nil.
type stopError struct {
	culprit *follower
	error
}

func (e stopError) Unwrap() error { return e.error }

type cohort struct {
	*Manager
	followers []*follower // by ID
	joined    bool
	ctx       context.Context
	stop      context.CancelFunc
	done      chan struct{}
	// aside is set for a load that commits nothing.
	aside *aside
}

// regroupLocked starts and stops cohorts to match the followers.
func (m *Manager) regroupLocked(version *mirror.Version) {
	type key struct {
		alone  catalog.ID
		topic  string
		joined bool
		offset int64
	}
	wanted := map[key][]*follower{}
	for id, f := range m.followers {
		k := key{topic: f.transactionTopic()}
		position, _ := changelog.ParsePosition(version.Progress(id)) // The cohort meets the same error.
		switch t := position.Transactions; {
		case k.topic == "":
			k.alone = id
		case t != nil && t.Topic == k.topic && t.Joined:
			k.joined = true
		case t != nil:
			k.offset = t.Read.Next(0)
		}
		wanted[k] = append(wanted[k], f)
	}
	cohorts := map[catalog.ID]*cohort{}
	for k, followers := range wanted {
		slices.SortFunc(followers, func(a, b *follower) int { return cmp.Compare(a.table.ID, b.table.ID) })
		c := m.cohorts[followers[0].table.ID]
		if c == nil || c.joined != k.joined || !slices.Equal(c.followers, followers) {
			c = m.startCohortLocked(followers, k.joined)
		}
		for _, f := range followers {
			cohorts[f.table.ID] = c
		}
	}
	for id, old := range m.cohorts {
		if cohorts[id] != old {
			old.stop()
		}
	}
	m.cohorts = cohorts
}

// startCohortLocked starts one that takes over once those that had its tables have ended.
func (m *Manager) startCohortLocked(followers []*follower, joined bool) *cohort {
	c := &cohort{Manager: m, followers: followers, joined: joined, done: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(m.ctx)
	var previous []*cohort
	for _, f := range followers {
		if old := m.cohorts[f.table.ID]; old != nil {
			previous = append(previous, old)
		}
	}
	c.forgetTroubles()
	m.running.Go(func() {
		defer close(c.done)
		for _, old := range previous {
			<-old.done
		}
		c.forgetTroubles()
		c.run()
	})
	return c
}

// forgetTroubles clears what earlier cohorts have said of the tables, since they are now tried again.
func (c *cohort) forgetTroubles() {
	for _, f := range c.followers {
		f.update(func(s *state) { s.failure, s.stall = nil, nil })
	}
}

// leadingOffset returns how far the tables that have joined are in a transaction topic, or 0 if there are none.
func (m *Manager) leadingOffset(topic string) (offset int64) {
	version := m.options.Store.Pin()
	defer version.Release()
	for id, f := range m.current() {
		if f.transactionTopic() != topic {
			continue
		}
		if position, _ := changelog.ParsePosition(version.Progress(id)); position.Transactions != nil && position.Transactions.Joined {
			offset = max(offset, position.Transactions.Read.Next(0))
		}
	}
	return offset
}

func (c *cohort) run() {
	for c.ctx.Err() == nil {
		tried := time.Now()
		err := c.follow()
		stop, isFinal := errors.AsType[stopError](err)
		switch {
		case c.ctx.Err() != nil, errors.Is(err, errAgain):
		case isFinal:
			c.fail(stop.culprit, stop.error, nil)
			return
		case sqlerr.Is(err, sqlerr.SerializationFailure):
			c.regroup() // stops this cohort if a table has been altered, or has joined
		default:
			paused, end := context.WithTimeout(c.ctx, retryAfter)
			c.fail(nil, err, &pause{tried, end})
			<-paused.Done()
			end()
		}
	}
}

// fail stops one table, for which the others then wait, or all of them. With no pause, that is for good.
func (c *cohort) fail(culprit *follower, err error, next *pause) {
	for _, f := range c.followers {
		switch culprit {
		case nil:
			f.fail(f.cannotFollow(err), next)
		case f:
			f.fail(err, next)
		default:
			stall := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s waits for %s, which shares its transactions and has stopped", f.table.Name, culprit.table.Name).
				WithHint("tarn.sources says why. ALTER TABLE %s RESET (transaction_topic) lets the others go on without it.", culprit.sqlName())
			f.update(func(s *state) { s.failure, s.stall = nil, stall })
		}
	}
}

// follow reads from the stored positions until something goes wrong.
func (c *cohort) follow() (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			c.options.Logger.Error("ingestion panicked", zap.Any("cause", cause), zap.Stack("stack"))
			err = stopError{nil, fault.Error(cause)}
		}
	}()
	s, err := c.newSession()
	if err != nil {
		return err
	}
	defer s.close()
	if c.followers[0].transactionTopic() != "" {
		return s.followTransactions()
	}
	return s.followAlone()
}
