package serverless

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

const (
	// rejoinAfter is the time between attempts to join the group, each of which may take joinPatience.
	rejoinAfter, joinPatience = time.Second, 20 * time.Second
	// farewell is how long a stopping worker tries to say which jobs it leaves.
	farewell = 2 * time.Second
)

// Assignment is a run of a job, as a handler sees it.
type Assignment struct {
	Input [][]byte
	// Owner is the identity of the data directory that the job is for.
	Owner string
	// Files takes the segment files that the run writes.
	Files  mirror.Depot
	Cores  int
	Memory *memory.Budget
	// Progress may be given a function whose counts the dispatcher is to be told.
	Progress atomic.Pointer[func() []int64]
}

// Handler runs a job until the context ends, and returns its output.
type Handler func(context.Context, *Assignment) ([][]byte, error)

// Worker runs the jobs that come to it, several at a time.
type Worker struct {
	options Options
	name    string
	handle  Handler
	memory  *memory.Budget
	// A job takes one of places, and what it has asked to be set aside of cores and bytes.
	places, cores, bytes *semaphore.Weighted
	allCores             int
	allBytes             int64

	taker atomic.Pointer[changelog.JobTaker]
	// held has the names of the jobs that are queued or running.
	held sync.Map
}

// NewWorker returns a worker that has yet to be run.
func NewWorker(options Options, name string, budget *memory.Budget, handle Handler) *Worker {
	// A third of the memory is left for indexes, and for the jobs that have none of their own.
	cores, bytes := runtime.GOMAXPROCS(0), budget.Limit()/3*2
	return &Worker{
		options: options, name: name, handle: handle, memory: budget, allCores: cores, allBytes: bytes,
		places: semaphore.NewWeighted(int64(max(4, 2*cores))), cores: semaphore.NewWeighted(int64(cores)), bytes: semaphore.NewWeighted(bytes),
	}
}

// Run takes jobs until the context ends, and then leaves those that it has to other workers. It calls ready once it
// is in the group.
func (w *Worker) Run(ctx context.Context, ready func()) {
	var jobs sync.WaitGroup
	joined := sync.OnceFunc(ready)
	for ctx.Err() == nil {
		within, stop := context.WithTimeout(ctx, joinPatience)
		taker, err := changelog.JoinWorkers(within, w.options.Kafka, w.options.Prefix, w.name, joined)
		if stop(); err == nil {
			w.taker.Store(taker)
			err = taker.Take(ctx, func(message []byte) { w.take(ctx, message, &jobs) })
			if ctx.Err() != nil {
				jobs.Wait()
			}
			taker.Close()
		}
		if ctx.Err() == nil {
			w.options.Logger.Warn("cannot take jobs from Kafka, and will try again", zap.Error(err))
		}
		select {
		case <-time.After(rejoinAfter):
		case <-ctx.Done():
		}
	}
	jobs.Wait()
}

func (w *Worker) take(ctx context.Context, message []byte, jobs *sync.WaitGroup) {
	var p posting
	if !w.options.open(postingPurpose, message, &p) {
		w.options.Logger.Warn("a message is passed over, since it is no job or was sealed with another key")
		return
	}
	if _, repeated := w.held.LoadOrStore(p.Job, nil); repeated {
		return
	}
	r := &run{Worker: w, posting: p, id: rand.Text()}
	jobs.Go(func() {
		defer w.held.Delete(p.Job)
		r.attend(ctx)
	})
}

// run is a worker's part in one job.
type run struct {
	*Worker
	posting
	id         string
	assignment Assignment
	// started is nil while the run is queued.
	started atomic.Pointer[time.Time]
}

var errWithdrawn = errors.New("the job has been withdrawn")

// attend runs the job, and sends news of it meanwhile and at the end.
func (r *run) attend(worker context.Context) {
	ctx, cancel := context.WithCancelCause(worker)
	var watchers sync.WaitGroup
	began := make(chan struct{}, 1)
	watchers.Go(func() { r.everyPulse(ctx, began, func() { _ = r.tell(ctx, r.news()) }) }) // The next pulse tries again.
	watchers.Go(func() {
		r.everyPulse(ctx, nil, func() {
			if _, err := r.options.Shared.Objects.Stat(ctx, r.options.Shared.Join(r.jobFile())); errors.Is(err, objstore.ErrGone) {
				cancel(errWithdrawn)
			}
		})
	})
	err := r.perform(ctx, began)
	cancel(err)
	watchers.Wait()

	last := r.news()
	switch {
	case err == nil:
		last.State = ended
	case worker.Err() != nil:
		last.State = abandoned
	case errors.Is(context.Cause(ctx), errWithdrawn):
		last.State = withdrawn
	default:
		last.State, last.Reason = stranded, err.Error()
	}
	r.options.Logger.Debug("a run has ended", zap.String("job", r.Job), zap.String("state", last.State), zap.Error(err))
	// If this is never heard, the job is posted again.
	within, stop := context.WithTimeout(context.WithoutCancel(worker), longestWait)
	defer stop()
	defer context.AfterFunc(worker, func() { time.AfterFunc(farewell, stop) })()
	if err := r.tell(within, last); err != nil {
		r.options.Logger.Warn("the end of a job cannot be reported", zap.String("job", r.Job), zap.Error(err))
	}
}

func (r *run) everyPulse(ctx context.Context, sooner <-chan struct{}, do func()) {
	for pulse := time.Tick(r.Pulse); ; do() {
		select {
		case <-pulse:
		case <-sooner:
		case <-ctx.Done():
			return
		}
	}
}

func (r *run) tell(ctx context.Context, n news) error {
	return r.taker.Load().Tell(ctx, r.options.Shared.Seal(newsPurpose, marshal(n)))
}

func (r *run) news() news {
	n := news{Owner: r.Owner, Job: r.Job, Run: r.id, Worker: r.name, State: queued}
	if started := r.started.Load(); started != nil {
		n.State, n.Cores, n.Elapsed = running, r.assignment.Cores, time.Since(*started)
	}
	if progress := r.assignment.Progress.Load(); progress != nil {
		n.Progress = (*progress)()
	}
	return n
}

// perform returns nil once it has written a result, even one that holds the handler's error.
func (r *run) perform(ctx context.Context, began chan<- struct{}) error {
	release, err := r.admit(ctx)
	if err != nil {
		return err
	}
	defer release()
	a := &r.assignment
	if a.Input, err = r.options.get(ctx, r.jobFile()); errors.Is(err, objstore.ErrGone) {
		return errWithdrawn
	} else if err != nil {
		return err
	}
	a.Owner, a.Files = r.Owner, r.options.depot(r.posting, r.id)
	r.started.Store(new(time.Now()))
	began <- struct{}{}

	var output [][]byte
	err = fault.Catch(func() (err error) {
		output, err = r.handle(ctx, a)
		return err
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if sqlerr.Is(err, sqlerr.InternalError) {
		r.options.Logger.Error("a job has failed", zap.String("job", r.Job), zap.Error(err))
	}
	return r.options.put(ctx, r.resultFile(r.id), append([][]byte{failureOf(err)}, output...))
}

// admit waits until the worker can spare what the job needs, and gives it that.
func (r *run) admit(ctx context.Context) (release func(), err error) {
	cores, bytes := min(r.Cores, r.allCores), min(r.Memory, r.allBytes)
	pools, amounts := []*semaphore.Weighted{r.cores, r.bytes, r.places}, []int64{int64(cores), bytes, 1}
	taken := 0
	giveBack := func() {
		for i := range taken {
			pools[i].Release(amounts[i])
		}
	}
	for ; taken < len(pools); taken++ {
		if amounts[taken] == 0 {
			continue // Even a request for nothing would queue behind the others.
		}
		if err := pools[taken].Acquire(ctx, amounts[taken]); err != nil {
			giveBack()
			return nil, err
		}
	}
	r.assignment.Cores, r.assignment.Memory = r.allCores, r.memory
	if cores > 0 {
		r.assignment.Cores = cores
	}
	if bytes > 0 {
		r.assignment.Memory = memory.NewBudget(bytes)
	}
	r.memory.Charge(bytes)
	return func() {
		r.memory.Release(bytes)
		giveBack()
	}, nil
}
