package replication

import (
	"context"
	"slices"
	"time"

	"github.com/tarndb/tarn/mirror"
)

// idleIntervals is how many intervals pass between checkpoints while nothing is committed.
const idleIntervals = 60

// Horizon returns the oldest commit that the latest checkpoint or a replica has, after proving that the writer is not fenced.
func (w *Writer) Horizon(ctx context.Context) (uint64, error) {
	horizon, _, err := w.readLeases(ctx)
	if err != nil {
		return 0, err
	}
	return horizon, w.Confirm(ctx)
}

func (w *Writer) readLeases(ctx context.Context) (horizon uint64, expired []string, _ error) {
	if err := w.awaitStart(ctx); err != nil {
		return 0, nil, err
	}
	horizon = w.look().saved.Commit
	held, expired, err := w.leases.read(ctx, w.stream)
	for name, l := range held {
		if !slices.Contains(expired, name) {
			horizon = min(horizon, l.Oldest)
		}
	}
	return horizon, expired, err
}

// tend writes checkpoints, and removes what they have made needless, until the writer ends.
func (w *Writer) tend() {
	// needless lists the checkpoints, before the latest, up to which nothing has been removed yet.
	var needless []position
	for savedAt := time.Now(); sleep(w.life, min(w.CheckpointInterval, slowestRenewal)) == nil; {
		p := w.look()
		var err error
		if age := time.Since(savedAt) / w.CheckpointInterval; p.gapped || age >= idleIntervals || age >= 1 && p.at.Commit > p.saved.Commit {
			if err = w.checkpoint(); err == nil {
				needless, savedAt = append(needless, p.saved), time.Now()
			}
		}
		if err == nil {
			needless, err = w.clear(needless)
		}
		if w.life.Err() == nil {
			w.tending.note(err)
		}
	}
}

func (w *Writer) checkpoint() error {
	v, p, err := w.pinShipped()
	if err != nil {
		return err
	}
	whole, err := v.Ship(w.life, w.depot)
	if v.Release(); err == nil {
		err = w.putCheckpoint(w.life, checkpoint{p.at, whole})
	}
	if err == nil {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.saved, w.gapped = p.at, w.gapped && !p.gapped
	}
	return err
}

// pinShipped pins the version at the end of the stream, which is visible a moment after it is shipped.
func (w *Writer) pinShipped() (*mirror.Version, standing, error) {
	for {
		v := w.store.Pin()
		if p := w.look(); v.Number() == p.at.Commit {
			return v, p, nil
		}
		v.Release()
		if err := sleep(w.life, time.Millisecond); err != nil {
			return nil, standing{}, err
		}
	}
}

// clear removes expired leases, and what comes before the last of some checkpoints that no replica is behind. It returns
// the checkpoints after that one.
func (w *Writer) clear(needless []position) ([]position, error) {
	horizon, expired, err := w.readLeases(w.life)
	passed := 0
	for passed < len(needless) && needless[passed].Commit <= horizon {
		passed++
	}
	if err != nil || passed == 0 && len(expired) == 0 {
		return needless, err
	}
	if err = w.Confirm(w.life); err == nil {
		err = w.removeLeases(w.life, expired)
	}
	if err != nil || passed == 0 {
		return needless, err
	}
	kept := needless[passed-1]
	if err = w.removeBefore(w.life, checkpointsFolder, kept.checkpointName()); err == nil {
		err = w.removeBefore(w.life, recordsFolder, recordsName(kept.Commit+1, ""))
	}
	if err != nil {
		return needless, err
	}
	if kept.Journal == w.look().at.Journal {
		if err := w.journal.Trim(w.life, kept.Offset); w.life.Err() == nil {
			w.trimming.note(err)
		}
	}
	return needless[passed:], nil
}
