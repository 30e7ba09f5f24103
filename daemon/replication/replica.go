package replication

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/mirror"
)

const (
	// startPatience is how long a replica that has tables waits to catch up before it serves them as they are.
	startPatience = 10 * time.Second
	// bulletinsKept bounds the bulletins that are kept for old snapshots.
	bulletinsKept = 64

	startAfresh = "Start it on an empty data directory."
)

// Replica keeps a store in step with the stream. It implements incremental.Writer.
type Replica struct {
	*stream
	store    *mirror.Store
	receiver *mirror.Receiver
	// state belongs to the goroutine that follows. leaseName never changes.
	state     state
	leaseName string

	following, leasing trouble
	stop               context.CancelFunc
	running            sync.WaitGroup
	// done is closed when following has ended, and verdict says why.
	done    chan struct{}
	verdict error

	mutex    sync.Mutex
	progress progress
	changed  chan struct{}
}

// progress is how far a replica has come.
type progress struct {
	// position is the place in the stream up to which everything is applied.
	position
	// synced is the last time at which the store is known to have had all that was shipped, by this machine's clock, and
	// heard is the time of the last message, by the writer's.
	synced, heard time.Time
	// lost says that the topic no longer has what follows the position.
	lost      bool
	bulletins []incremental.Bulletin
}

// Follow starts applying the stream to a store that was opened to follow. It returns once the store has caught up with a
// writer, or, if it has tables already, after a short time. The context bounds only that wait.
func Follow(ctx context.Context, options Options, store *mirror.Store) (*Replica, error) {
	r, err := newReplica(options, store)
	if err != nil {
		return nil, err
	}
	limited := ctx
	if r.commit() > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, startPatience)
		defer cancel()
	}
	err = r.until(limited, func(p progress) bool { return !p.synced.IsZero() && len(p.Terms) > 0 })
	if err != nil && (ctx.Err() != nil || limited.Err() == nil) {
		r.Close()
		return nil, err
	}
	return r, nil
}

func newReplica(options Options, store *mirror.Store) (r *Replica, err error) {
	r = &Replica{store: store, done: make(chan struct{}), changed: make(chan struct{})}
	switch r.state, err = readState(options.FS, options.StateFile); {
	case err != nil:
		return nil, err
	case r.state.Role == writerRole:
		return nil, refuse(startAfresh, "the data directory is that of a writer, and may have commits that were never shipped")
	case r.state.Role == "" && r.commit() > 0:
		return nil, refuse(startAfresh, "the data directory has tables of its own")
	}
	if r.stream, err = openStream(options); err != nil {
		return nil, err
	}
	if r.state.Role == "" {
		r.state = state{Role: replicaRole, Lease: strings.ToLower(rand.Text())}
		if err := r.saveState(r.state); err != nil {
			r.journal.Close()
			return nil, err
		}
	}
	r.receiver, r.leaseName, r.progress.Identity = store.NewReceiver(), r.state.Lease, r.state.Identity
	r.following = trouble{logger: r.Logger, begins: "the writer's commits cannot be applied for now", ends: "the writer's commits are applied again"}
	r.leasing = trouble{logger: r.Logger, begins: "the lease cannot be renewed for now", ends: "the lease is renewed again"}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	r.running.Go(func() {
		defer close(r.done)
		r.verdict = persist(ctx, r.following.note, func() error { return r.follow(ctx) })
		r.following.cause.Store(&r.verdict)
	})
	r.running.Go(func() {
		for sleep(ctx, min(r.Lease/4, slowestRenewal)) == nil {
			if err := r.renew(ctx); ctx.Err() == nil {
				r.leasing.note(err)
			}
		}
	})
	return r, nil
}

// Close stops following, and gives up the lease. Statements must have ended.
func (r *Replica) Close() {
	r.stop()
	r.running.Wait()
	r.receiver.Close()
	r.journal.Close()
	ctx, cancel := context.WithTimeout(context.Background(), slowestRetry)
	defer cancel()
	_ = r.Location.Objects.Delete(ctx, r.Location.Join(leasesFolder, r.leaseName)) // or else it expires
}

// Wait returns why the replica can never follow again, or nil once it is closed.
func (r *Replica) Wait() error {
	if <-r.done; errors.Is(r.verdict, context.Canceled) {
		return nil
	}
	return r.verdict
}

// Identity returns that of the writer's data directory.
func (r *Replica) Identity() string { return r.look().Identity }

func (r *Replica) commit() uint64 {
	v := r.store.Pin()
	defer v.Release()
	return v.Number()
}

func (r *Replica) renew(ctx context.Context) error {
	status := r.Status()
	l := lease{Oldest: r.receiver.Oldest(), Duration: r.Lease, Written: time.Now(), Host: r.Host, Commit: status.Commit, Lag: status.Lag}
	if err := r.following.err(); err != nil {
		l.Failure = err.Error()
	}
	return r.putLease(ctx, r.leaseName, l)
}

// withBulletin adds a bulletin to a list in order of commit, and leaves out those that no version from oldest on needs.
func withBulletin(list []incremental.Bulletin, latest incremental.Bulletin, oldest uint64) []incremental.Bulletin {
	if len(list) > 0 && list[len(list)-1].Commit > latest.Commit {
		return list
	}
	list = append(slices.DeleteFunc(slices.Clone(list), func(b incremental.Bulletin) bool { return b.Commit == latest.Commit }), latest)
	for len(list) > 1 && list[1].Commit <= oldest {
		list = list[1:]
	}
	if len(list) > bulletinsKept {
		list = slices.Delete(list, 1, 2)
	}
	return list
}

func (r *Replica) update(change func(*progress)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change(&r.progress)
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *Replica) look() progress {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.progress
}

// until returns when the progress is as wanted.
func (r *Replica) until(ctx context.Context, wanted func(progress) bool) error {
	for {
		r.mutex.Lock()
		p, changed := r.progress, r.changed
		r.mutex.Unlock()
		if wanted(p) {
			return nil
		}
		select {
		case <-changed:
		case <-r.done:
			return r.verdict
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Await returns once the store has every commit that had been acknowledged at the call.
func (r *Replica) Await(ctx context.Context) error {
	called := time.Now()
	goal, err := r.journal.Bounds(ctx)
	if err != nil {
		return err
	}
	return r.until(ctx, func(p progress) bool { return p.reached(goal) || p.synced.After(called) })
}

func (p progress) reached(goal changelog.Bounds) bool {
	return !p.lost && p.Journal == goal.Topic && p.Offset >= goal.End
}

// Bulletin returns the writer's latest that is of the given commit or an earlier one, or an empty one.
func (r *Replica) Bulletin(commit uint64) incremental.Bulletin {
	for _, b := range slices.Backward(r.look().bulletins) {
		if b.Commit <= commit {
			return b
		}
	}
	return incremental.Bulletin{}
}
