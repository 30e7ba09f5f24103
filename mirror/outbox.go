package mirror

// With an outbox, a group of commits is written to the log, then shipped, and only then visible and acknowledged. So
// whoever takes over from the shipments has all that any client, sink or replica ever saw. The log may be ahead of
// the shipments, and is never behind: a group that was not shipped stays in it, and halts the store.

import (
	"context"
	"math"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// leaveAfter is how long a commit whose context has ended still waits to be shipped.
const leaveAfter = time.Second

// Outbox takes a store's commits to other machines. It outlasts outages: its Put and Send fail only when their
// context ends, or when it will never ship again.
type Outbox interface {
	Depot
	// Send returns when a shipment, whose files are in the depot, is durable elsewhere.
	Send(shipment *Shipment) error
	// Confirm fails if another writer has taken over, or if that cannot be ruled out.
	Confirm(ctx context.Context) error
	// Horizon is Confirm, and returns a commit number such that no other store reads an earlier version, or ever will.
	Horizon(ctx context.Context) (uint64, error)
}

var (
	errFollows   = sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot write to a read replica").WithHint("Connect to the writer.")
	errUnshipped = sqlerr.New(sqlerr.TransactionResolutionUnknown, "the commit was not yet shipped when the statement was canceled").
			WithDetail("It takes effect when it is shipped, unless another writer takes over first.")
)

// Follows reports whether the store is a replica, which only a Receiver changes.
func (s *Store) Follows() bool { return s.follows }

// Confirm returns nil if the store is still the one that writes its tables. Call it before changing anything
// outside the data directory in their name. It may cost a round trip to Kafka.
func (s *Store) Confirm(ctx context.Context) error {
	switch {
	case s.follows:
		return errFollows
	case s.outbox != nil:
		return s.outbox.Confirm(ctx)
	}
	return nil
}

// Horizon is Confirm for one who deletes files that replicas read. A file that the version with some number lacks, and
// that no later one can have, may go if the number is at most the horizon. To sweep, list the files first.
func (s *Store) Horizon(ctx context.Context) (uint64, error) {
	switch {
	case s.follows:
		return 0, errFollows
	case s.outbox != nil:
		return s.outbox.Horizon(ctx)
	}
	return math.MaxUint64, nil
}

// depositAhead ships the files of segments before their commit, so that no other commit waits for them.
func (s *Store) depositAhead(ctx context.Context, segments ...*storedSegment) error {
	if s.outbox == nil {
		return nil
	}
	_, err := s.deposit(ctx, s.outbox, segments)
	return err
}

// commitOrLeave is commit for those who may stop waiting during an outage.
func (s *Store) commitOrLeave(ctx context.Context, build func(head *Version) (*Version, error)) error {
	if s.outbox == nil {
		return s.commit(ctx, build)
	}
	pending, refusal := s.takePlace(ctx, build)
	done := make(chan error, 1)
	go func() { done <- s.await(pending, refusal) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(leaveAfter):
	}
	if pending == nil {
		return refusal
	}
	return errUnshipped
}

// shipLocked sends a group that is in the log.
func (s *Store) shipLocked(group []*pendingCommit) (err error) {
	if s.outbox == nil {
		return nil
	}
	last := group[len(group)-1].version
	shipment := &Shipment{Number: last.number, Records: recordsOf(group)}
	if shipment.Files, err = s.deposit(context.Background(), s.outbox, last.filesSince(s.visible)); err != nil {
		return err
	}
	return s.outbox.Send(shipment)
}
