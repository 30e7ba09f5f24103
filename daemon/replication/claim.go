package replication

// Taking the transactional ID fences whoever has it, so a writer first looks at the stream without doing that, and keeps
// away if the last term is not its own. Only a data directory that has never been a writer's takes over from another.

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// successorPatience is how long a fenced writer waits for its successor's first message. With none, the successor has
// died, or the brokers have only timed a transaction out, and the writer goes on.
const successorPatience = changelog.JournalPatience

// Prepare makes the data directory fit to be opened with the writer as its outbox. One that is new, or a replica's, first
// takes over from the stream's writer, if there is one. Prepare returns the stream's identity, or nothing if it has none yet.
func (w *Writer) Prepare(ctx context.Context, openToFollow func() (*mirror.Store, error), acceptLoss bool) (identity string, err error) {
	s, err := readState(w.FS, w.StateFile)
	if err != nil || s.Role == writerRole {
		return s.Identity, err
	}
	store, err := openToFollow()
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	var end position
	err = w.persistAtStart(ctx, func() error {
		end, _, err = w.survey(ctx)
		return err
	})
	switch {
	case err != nil || len(end.Terms) == 0 && s.Identity == "":
		return "", err
	case len(end.Terms) == 0:
		return "", refuse("Give it the shared location and the topic prefix that it has followed.", "the data directory is a replica of a database that is not here")
	}
	r, err := newReplica(w.Options, store)
	if err != nil {
		return "", err
	}
	defer r.Close()
	w.Logger.Info("taking over", zap.String("from", end.term().Host), zap.Uint64("commit", end.Commit))
	if err := w.persistAtStart(ctx, func() error { return w.takeOver(ctx, r, acceptLoss) }); err != nil {
		return "", err
	}
	// Once the replica has stopped, nothing else writes the state.
	r.stop()
	r.running.Wait()
	return w.at.Identity, w.saveState(state{Role: writerRole, Identity: w.at.Identity, Term: w.own.ID})
}

func (w *Writer) persistAtStart(ctx context.Context, attempt func() error) error {
	waiting := trouble{logger: w.Logger, begins: "the writer waits to start"}
	return persist(ctx, waiting.note, attempt)
}

// survey finds the end of the stream, and fences nobody.
func (w *Writer) survey(ctx context.Context) (end position, lost bool, _ error) {
	// A writer may have trimmed the topic after a later checkpoint.
	for tried := ""; ; {
		latest, err := w.latestCheckpoint(ctx)
		if err != nil {
			return end, false, err
		}
		if end, lost, err = w.scan(ctx, latest.position); err != nil || !lost || latest.checkpointName() == tried {
			return end, lost, err
		}
		tried = latest.checkpointName()
	}
}

// fence takes the transactional ID, and then reads on from a position to the end of the stream.
func (w *Writer) fence(ctx context.Context, from position) (end position, lost bool, err error) {
	w.dropAppender()
	if err = w.journal.Create(ctx); err == nil {
		w.appender, err = w.journal.Claim(ctx)
	}
	if err == nil {
		end, lost, err = w.scan(ctx, from)
	}
	if err != nil {
		w.dropAppender()
	}
	return end, lost, err
}

// begin starts a term at the end of the stream. Its first message may bring commits that the last term did not ship.
func (w *Writer) begin(ctx context.Context, end position, id string, p parcel) error {
	w.own = term{ID: id, Epoch: end.term().Epoch + 1, Base: max(end.Commit, p.commit), Host: w.Host}
	w.moveTo(end, false)
	return w.append(ctx, p)
}

func newTermID() string { return strings.ToLower(rand.Text()[:16]) }

// takeOver lets a replica come close to the end, fences the writer, and begins a term once the replica has everything.
func (w *Writer) takeOver(ctx context.Context, r *Replica, acceptLoss bool) error {
	near, lost, err := w.survey(ctx)
	if err != nil {
		return err
	}
	reach := func(end position) error {
		if lost && !acceptLoss {
			return refuse("Start the last writer on its own data directory. If that is gone too, --accept-loss goes on from what is left.",
				"topic %s no longer has what came after the last checkpoint, so acknowledged commits may be missing", w.Topic)
		}
		return r.until(ctx, func(p progress) bool {
			return lost && p.lost || !p.lost && p.Journal == end.Journal && p.Offset >= end.Offset
		})
	}
	if err := reach(near); err != nil {
		return err
	}
	if !lost {
		near = r.look().position
	}
	end, lostSince, err := w.fence(ctx, near)
	if lost = lost || lostSince; err == nil {
		err = reach(end)
	}
	if err != nil {
		return err
	}
	if commit := r.commit(); lost {
		w.Logger.Warn("commits after this one may have been lost", zap.Uint64("commit", commit))
		end.Commit = commit
	} else if commit != end.Commit {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the replica has commit %d, and the stream ends at commit %d", commit, end.Commit)
	}
	return w.begin(ctx, end, newTermID(), parcel{})
}

// Start begins a term for a store whose outbox is the writer, and writes a checkpoint. It refuses a store that is not
// the stream's latest. The context bounds only the start.
func (w *Writer) Start(ctx context.Context, store *mirror.Store, identity string) error {
	w.store, w.depot = store, w.Location.Segments(identity)
	v := store.Pin()
	defer v.Release()
	err := w.persistAtStart(ctx, func() error {
		whole, err := v.Ship(ctx, w.depot)
		if sqlerr.Is(err, sqlerr.DataCorrupted) {
			return refusal{sqlerr.From(err)}
		} else if err != nil {
			return err
		}
		if err := w.resume(ctx, whole, identity); err != nil {
			return err
		}
		w.saved = w.look().at
		return w.putCheckpoint(ctx, checkpoint{w.saved, whole})
	})
	if err != nil {
		w.Abandon()
		return err
	}
	w.Logger.Info("shipping", zap.String("topic", w.Topic), zap.Uint64("epoch", w.own.Epoch), zap.Uint64("commit", v.Number()))
	close(w.started)
	w.running.Go(w.deliver)
	w.running.Go(w.tend)
	return nil
}

// resume begins a term after the data directory's own last one, or the first of the stream.
func (w *Writer) resume(ctx context.Context, whole *mirror.Shipment, identity string) error {
	s, err := readState(w.FS, w.StateFile)
	if err != nil {
		return err
	}
	near, _, err := w.survey(ctx)
	if err == nil {
		err = s.mayResume(near, whole.Number)
	}
	if err != nil {
		return err
	}
	end, _, err := w.fence(ctx, near)
	if err == nil {
		err = s.mayResume(end, whole.Number)
	}
	if err != nil {
		return err
	}
	s = state{Role: writerRole, Identity: identity, Term: end.term().ID, Claim: newTermID()}
	if err := w.saveState(s); err != nil {
		return err
	}
	var p parcel
	if end.Identity, w.own.ID = identity, s.Claim; whole.Number > end.Commit {
		if p = (parcel{commit: whole.Number, body: whole.Marshal()}); len(p.body) > largestBody {
			if err := w.setAside(ctx, &p); err != nil {
				return err
			}
		}
	}
	return w.begin(ctx, end, s.Claim, p)
}

// mayResume refuses a data directory, whose latest commit is given, unless it was the last to write a stream.
func (s state) mayResume(end position, commit uint64) error {
	const hint = "Empty the data directory, and start it with --follow, or with --ship to take over again."
	switch last := end.term(); {
	case last.ID == "":
		return nil
	case s.Identity != end.Identity:
		return refuse("Give it a shared location and a topic prefix of its own.", "the shared location or the topic belongs to another database")
	case last.ID != s.Term && last.ID != s.Claim:
		return refuse(hint, "a writer on %s has taken over since this one ran, so this data directory is out of date, and may have diverged", last.Host)
	case commit < end.Commit:
		return refuse(hint, "the data directory ends at commit %d, and commit %d has been shipped, so it is an old copy", commit, end.Commit)
	}
	return nil
}

// reclaim takes the transactional ID again after a failure, unless another term has begun. It moves to the true end of
// the stream, which settles whether the commit that failed was shipped.
func (w *Writer) reclaim(failure error, commit uint64) error {
	at, deadline := w.look().at, time.Now()
	if errors.Is(failure, changelog.ErrFenced) {
		deadline = deadline.Add(successorPatience)
	}
	gapped := false
	// check also looks at the checkpoints if the topic cannot tell, since every term has written one.
	check := func(end position, lost bool, err error) error {
		if at = end; err == nil && lost {
			var latest checkpoint
			if latest, err = w.latestCheckpoint(w.life); latest.term().Epoch >= end.term().Epoch && latest.term().ID != w.own.ID {
				end = latest.position
			}
			gapped = true
		}
		if err == nil && end.term().ID != w.own.ID {
			return w.fenced(end, commit)
		}
		return err
	}
	for first := true; first || time.Now().Before(deadline); first = false {
		if !first {
			_ = sleep(w.life, 2*firstRetry) // The scan fails if the writer has ended.
		}
		if err := check(w.scan(w.life, at)); err != nil {
			return err
		}
	}
	if err := check(w.fence(w.life, at)); err != nil {
		w.dropAppender()
		return err
	}
	w.moveTo(at, gapped)
	return nil
}

// fenced is the verdict on a commit, or on 0 for none, that was being shipped when another writer took over.
func (w *Writer) fenced(end position, commit uint64) error {
	verdict := sqlerr.New(sqlerr.ReadOnlySQLTransaction, "this writer is fenced: one on %s has taken over", end.term().Host).WithHint("Connect to the new writer.")
	if commit != 0 && !slices.ContainsFunc(end.Terms, func(t term) bool { return t.Epoch == w.own.Epoch+1 && t.Base < commit }) {
		verdict.Code = sqlerr.TransactionResolutionUnknown
	}
	return refusal{verdict}
}
