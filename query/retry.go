package query

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// A statement that is a transaction by itself is tried again when it conflicts. So that it cannot lose for
// ever, every commit passes the gates of its tables together with others, while a second attempt has them
// to itself from its snapshot to its commit. Gates serve in order of arrival.

// gateCount is the number of gates, among which tables are spread by ID.
const gateCount = 1024

// How much of a gate is taken.
const shared, alone = 1, 1 << 30

type gates []*semaphore.Weighted

func newGates() gates {
	g := make(gates, gateCount)
	for i := range g {
		g[i] = semaphore.NewWeighted(alone)
	}
	return g
}

// enter takes the gates of some tables, always in one order.
func (g gates) enter(ctx context.Context, tables []catalog.ID, weight int64) (leave func(), err error) {
	numbers := make([]int, len(tables))
	for i, id := range tables {
		numbers[i] = int(id % gateCount)
	}
	slices.Sort(numbers)
	taken := numbers[:0]
	leave = func() {
		for _, number := range taken {
			g[number].Release(weight)
		}
	}
	for _, number := range slices.Compact(numbers) {
		if err := g[number].Acquire(ctx, weight); err != nil {
			leave()
			return nil, err
		}
		taken = append(taken, number)
	}
	return leave, nil
}

// writable refuses a command that writes in a read-only transaction.
func (sc *Scope) writable(command string) error {
	if sc.settings.Standby {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command).
			WithHint("This is a read replica. Connect to the writer.")
	}
	if sc.settings.ReadOnly {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

// alone reports whether a statement that has not yet begun is the whole of its transaction.
func (c *call) alone() bool {
	s := c.session
	return !s.tx.block && s.tx.store == nil && (c.last || c.portal != nil && s.client.SyncFollows())
}

// mutate runs work that writes, and that sends the client nothing but notices. If the statement is the whole
// of its transaction, mutate also commits it, and tries again after a conflict.
func (c *call) mutate(work func() error) error {
	s := c.session
	if !c.alone() {
		return work()
	}
	notices := len(s.notices)
	err := c.attempt(work, false)
	for sqlerr.Is(err, sqlerr.SerializationFailure) && c.ctx().Err() == nil {
		s.notices = s.notices[:notices]
		err = c.attempt(work, true)
	}
	return err
}

func (c *call) attempt(work func() error, again bool) error {
	s := c.session
	defer s.dropSnapshot()
	if again {
		leave, err := s.engine.gates.enter(c.ctx(), s.tx.touched, alone)
		if err != nil {
			return err
		}
		defer leave()
	}
	if err := work(); err != nil {
		return err
	}
	return s.publish(c.ctx(), again)
}
