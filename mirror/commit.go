package mirror

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
)

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the store is closed")

// pendingCommit is a version on its way to the log.
type pendingCommit struct {
	version *Version // held
	record  []byte
	marks   []mark
	// These are guarded by logMu.
	done bool
	err  error
}

// Commit rebases on the latest version, failing with 40001 on a conflict. Then it calls stage, unless that
// is nil, with no other commit able to come between. It returns when the result is durable and visible,
// and ends the transaction whatever the outcome.
func (t *Txn) Commit(ctx context.Context, stage func(*Txn) error) error {
	defer t.Rollback()
	if err := t.prepare(); err != nil || t.version == t.base && stage == nil {
		return err
	}
	if t.store.outbox != nil {
		if err := t.store.depositAhead(ctx, t.version.filesSince(t.base)...); err != nil {
			return err
		}
	}
	return t.store.commitOrLeave(ctx, func(head *Version) (*Version, error) {
		head.refs.Add(1)
		if err := t.rebase(head); err != nil || stage == nil {
			return t.version, err
		}
		if err := stage(t); err != nil {
			return nil, err
		}
		err := t.prepare()
		return t.version, err
	})
}

// prepare turns every buffer into a segment, and makes the files durable.
func (t *Txn) prepare() error {
	if t.err != nil {
		return t.err
	}
	if err := t.closeDrafts(func(*draft) bool { return true }); err != nil || t.syncs == nil {
		return err
	}
	err := errors.Join(commitlog.SyncDir(t.store.fs, t.store.segmentDir()), t.syncs.Wait())
	t.syncs = nil
	return ioError(err, "sync a segment")
}

// closeDrafts hands in every draft, and closes those chosen.
func (t *Txn) closeDrafts(chosen func(*draft) bool) error {
	for _, d := range t.drafts {
		if chosen(d) {
			if err := d.seal(); err != nil {
				return t.fail(err)
			}
		}
	}
	t.handIn()
	for id, d := range t.drafts {
		if chosen(d) {
			delete(t.drafts, id)
		}
	}
	return t.err
}

// commit makes the next version out of the latest, which may not be durable yet, and waits for it.
func (s *Store) commit(ctx context.Context, build func(head *Version) (*Version, error)) error {
	return s.await(s.takePlace(ctx, build))
}

func (s *Store) takePlace(ctx context.Context, build func(head *Version) (*Version, error)) (*pendingCommit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.gate <- struct{}{}:
		return s.enqueue(build)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// await returns the outcome of a commit that has taken its place, or was refused one.
func (s *Store) await(pending *pendingCommit, err error) error {
	if pending == nil && !sqlerr.Is(err, sqlerr.SerializationFailure) {
		return err
	}
	// The loser of a conflict flushes too, so that a retry begins after the winner.
	s.logMu.Lock()
	defer s.logMu.Unlock()
	if pending == nil || !pending.done {
		s.flushLocked()
	}
	if pending == nil {
		return err
	}
	return pending.err
}

// enqueue opens the gate when it is done. It returns nil if build changed nothing.
func (s *Store) enqueue(build func(head *Version) (*Version, error)) (*pendingCommit, error) {
	defer func() { <-s.gate }()
	s.mu.Lock()
	if err := s.refusalLocked(); err != nil {
		s.mu.Unlock()
		return nil, err
	}
	head := s.headLocked()
	head.refs.Add(1)
	s.mu.Unlock()
	defer head.Release()

	next, err := build(head)
	if err != nil || next.catalog == head.catalog && slices.Equal(next.tables, head.tables) && next.marks == nil {
		return nil, err
	}
	if err := checkTablespaces(head, next); err != nil {
		return nil, err
	}
	marks := next.marks
	next = next.hold(head.number + 1)
	pending := &pendingCommit{version: next, marks: marks}
	if pending.record, err = s.encode(head, next, marks); err == nil {
		err = s.push(head, pending)
	}
	if err != nil {
		next.Release()
		return nil, err
	}
	return pending, nil
}

func (s *Store) push(head *Version, pending *pendingCommit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.halted != nil {
		return s.halted
	}
	if s.headLocked() != head {
		return sqlerr.New(sqlerr.IOError, "could not commit, because the commit before it could not be written")
	}
	s.queue = append(s.queue, pending)
	return nil
}

// refusalLocked says why nothing can be written, or returns nil.
func (s *Store) refusalLocked() error {
	if s.closed {
		return errClosed
	}
	return s.halted
}

func (s *Store) headLocked() *Version {
	if len(s.queue) > 0 {
		return s.queue[len(s.queue)-1].version
	}
	return s.visible
}

// flushLocked writes the queued commits as one group, and makes the last of them visible.
func (s *Store) flushLocked() {
	s.mu.Lock()
	group := slices.Clone(s.queue)
	s.mu.Unlock()
	if len(group) == 0 {
		return
	}
	last := group[len(group)-1].version
	if err := s.writeGroupLocked(group); err != nil {
		s.failQueueLocked(err)
		return
	}
	for _, pending := range group {
		s.counters.note(pending.marks...)
	}
	if err := s.shipLocked(group); err != nil {
		for _, pending := range s.dropQueueLocked(true, err) {
			pending.done, pending.err = true, err
		}
		return
	}
	previous := s.showLocked(last, len(group))
	for _, pending := range group {
		pending.done = true
		previous.Release()
		previous = pending.version
	}
}

// showLocked makes a held version visible, in place of some queued commits. The caller releases the version before.
func (s *Store) showLocked(v *Version, dequeued int) (previous *Version) {
	s.mu.Lock()
	previous, changed := s.visible, s.changed
	s.visible, s.changed = v, make(chan struct{})
	s.queue = slices.Delete(s.queue, 0, dequeued)
	s.mu.Unlock()
	close(changed)
	return previous
}

func (s *Store) writeGroupLocked(group []*pendingCommit) error {
	if s.log.NeedsCheckpoint(s.limits.logBytes) {
		var marks []mark
		for _, pending := range group {
			marks = append(marks, pending.marks...)
		}
		return s.checkpointLocked(group[len(group)-1].version, marks...)
	}
	return s.log.Append(recordsOf(group))
}

func recordsOf(group []*pendingCommit) [][]byte {
	records := make([][]byte, len(group))
	for i, pending := range group {
		records[i] = pending.record
	}
	return records
}

// checkpointLocked replaces the log with one version, after which no failed commit can come back. The marks are
// those that come with it, and are not yet durable.
func (s *Store) checkpointLocked(v *Version, marks ...mark) error {
	record, err := s.encode(nil, v, append(s.counters.marks(), marks...))
	if err == nil {
		err = s.log.Checkpoint(record)
	}
	if err == nil {
		s.releaseDoubtfulLocked()
	}
	return err
}

// dropQueueLocked takes every commit from the queue, since each is built on the one before. The caller fails them.
// Unless halt is nil, every later commit fails with it.
func (s *Store) dropQueueLocked(inDoubt bool, halt error) (failed []*pendingCommit) {
	s.mu.Lock()
	if failed, s.queue = s.queue, nil; halt != nil {
		s.halted = halt
	}
	s.mu.Unlock()
	for _, pending := range failed {
		if inDoubt {
			s.doubtful = append(s.doubtful, pending.version)
		} else {
			pending.version.Release()
		}
	}
	return failed
}

// failQueueLocked drops the queue, and takes out of the log whatever of it is there.
func (s *Store) failQueueLocked(cause error) {
	inDoubt, failure := errors.Is(cause, commitlog.ErrInDoubt), ioError(cause, "write the commit log")
	failed := s.dropQueueLocked(inDoubt, nil)
	if err := s.checkpointLocked(s.visible); err != nil {
		s.logger.Error("the commit log cannot be written; the next commit tries again", zap.Error(err))
		if inDoubt {
			failure = sqlerr.New(sqlerr.TransactionResolutionUnknown, "could not sync the commit log: %w", cause).
				WithDetail("The transaction does not show now. If tarn stops before another commit succeeds, it may be found committed.")
		}
	}
	for _, pending := range failed {
		pending.done, pending.err = true, failure
	}
}

func (s *Store) releaseDoubtfulLocked() {
	for _, v := range s.doubtful {
		v.Release()
	}
	s.doubtful = nil
}
