package serverless

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

const (
	// pulses is how many times a worker sends news within the dispatcher's patience.
	pulses = 10
	// mostLosses is how many workers may fall silent over one job, which may be what kills them.
	mostLosses = 4
	// longestWait is how long a job may go untaken, if that is more than the patience. It covers a rebalance that waits
	// for the session of a killed worker to end.
	longestWait = 30 * time.Second
)

// Job is work for one worker.
type Job struct {
	// Input is what the worker's handler is given.
	Input [][]byte
	// Affinity is the same for jobs that read the same data, and Long says that this one will keep its worker busy.
	Affinity uint64
	Long     bool
	// Share numbers the jobs of one affinity that run together, and so should go to different workers.
	Share int
	// Cores and Memory are set aside for the job, as far as the worker has them. With 0 it shares the worker's.
	Cores  int
	Memory int64
	// Watch is told how the job stands, from time to time and at its end.
	Watch func(Status)
}

// Status says how a job stands.
type Status struct {
	// Worker is empty while none has the job, and Cores is 0 until it runs.
	Worker string
	Cores  int
	// Elapsed is the time for which it has been running.
	Elapsed  time.Duration
	Progress []int64
}

// Result is what a handler returned, and the segment files that it wrote.
type Result struct {
	Output [][]byte
	Files  mirror.Depot
}

// flight is a job that is being waited for.
type flight struct {
	posting
	job   Job
	start time.Time
	// member is the worker that it was last meant for. The dispatcher's mutex guards it.
	member string

	wake  chan struct{}
	mutex sync.Mutex
	// runs has the last news of each run that has not been given up.
	runs map[string]heard
}

type heard struct {
	news
	at time.Time
}

func (f *flight) hear(n news) {
	f.mutex.Lock()
	f.runs[n.Run] = heard{n, time.Now()}
	f.mutex.Unlock()
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Run has a worker run a job, and passes the result to use, once. The job's files last until that returns. An error of
// the handler's comes back with its SQLSTATE.
func (d *Dispatcher) Run(ctx context.Context, job Job, use func(Result) error) error {
	f := &flight{
		posting: posting{Owner: d.owner, Job: rand.Text(), Pulse: d.patience / pulses, Cores: job.Cores, Memory: job.Memory},
		job:     job, start: time.Now(), wake: make(chan struct{}, 1), runs: map[string]heard{},
	}
	d.mutex.Lock()
	d.wanted[f.Job] = f
	d.mutex.Unlock()
	defer func() {
		d.mutex.Lock()
		delete(d.wanted, f.Job)
		d.mutex.Unlock()
		d.sweepSoon()
	}()

	if err := d.options.put(ctx, f.jobFile(), job.Input); err != nil {
		return sqlerr.Prefix(err, "cannot write a job to the shared location")
	}
	last, err := d.await(ctx, f)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	result, err := d.collect(ctx, f, last)
	if err != nil {
		return err
	}
	return use(result)
}

// await posts a job as often as it takes, and returns the news of the first run to end.
func (d *Dispatcher) await(ctx context.Context, f *flight) (news, error) {
	// tended is when a worker was last known to have the job, and posted is zero unless a posting is on its way.
	tended, posted, losses := time.Now(), time.Time{}, 0
	var trouble error
	for pulse := time.Tick(f.Pulse); ; {
		best, lost := f.review(d.patience)
		f.job.Watch(Status{Worker: best.Worker, Cores: best.Cores, Elapsed: best.Elapsed, Progress: best.Progress})
		for _, n := range lost {
			if tended, posted = time.Now(), (time.Time{}); n.State == abandoned {
				continue
			}
			d.options.Logger.Warn("a worker has fallen silent over a job", zap.String("worker", n.Worker), zap.String("job", f.Job))
			if losses++; losses >= mostLosses && best.State == "" {
				return best, sqlerr.New(sqlerr.ConnectionFailure, "%d workers have fallen silent during the job, the last being %s", losses, n.Worker).
					WithHint("Their logs may say why. A worker that is killed for its memory needs a lower memory_limit.")
			}
		}
		switch best.State {
		case queued, running:
			tended, posted = time.Now(), time.Time{}
		case "":
			if time.Since(posted) > d.patience {
				if trouble = d.post(ctx, f); trouble == nil {
					posted = time.Now()
				}
			}
			if err := d.giveUp(time.Since(tended), trouble); err != nil {
				return best, err
			}
		default:
			return best, nil
		}
		select {
		case <-f.wake:
		case <-pulse:
		case <-ctx.Done():
			return best, context.Cause(ctx)
		}
	}
}

// giveUp returns the error for a job that no worker has had for some time, or nil to wait on. The trouble is that of the
// last attempt to post it.
func (d *Dispatcher) giveUp(untended time.Duration, trouble error) error {
	switch limit := max(longestWait, 2*d.patience); {
	case sqlerr.Is(trouble, sqlerr.ObjectNotInPrerequisiteState) && untended > d.patience:
		return trouble
	case untended <= limit:
		return nil
	default:
		d.disconnect()
		return cmp.Or[error](trouble, sqlerr.New(sqlerr.ConnectionFailure, "no worker has taken the job in %s", limit).
			WithHint("A worker needs the same TARN_SHARED_KEY as the daemon. Its log may say more."))
	}
}

// review returns the news of the run that has come furthest, if any, and gives up those that are silent or abandoned.
func (f *flight) review(patience time.Duration) (best news, lost []news) {
	progress := map[string]int{queued: 3, running: 4, ended: 5, withdrawn: 1, stranded: 2}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.runs, func(_ string, run heard) bool {
		if run.State == abandoned || (run.State == queued || run.State == running) && time.Since(run.at) > patience {
			lost = append(lost, run.news)
			return true
		}
		if progress[run.State] > progress[best.State] {
			best = run.news
		}
		return false
	})
	return best, lost
}

// collect reads what a run has left.
func (d *Dispatcher) collect(ctx context.Context, f *flight, last news) (Result, error) {
	const hint = "A worker needs the same shared location as the daemon, and the right to read and write it."
	switch last.State {
	case withdrawn:
		return Result{}, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "worker %s does not find the job in its shared location", last.Worker).WithHint(hint)
	case stranded:
		return Result{}, sqlerr.New(sqlerr.IOError, "worker %s cannot use the job's files: %s", last.Worker, last.Reason).WithHint(hint)
	}
	sections, err := d.options.get(ctx, f.resultFile(last.Run))
	if err != nil {
		return Result{}, sqlerr.New(sqlerr.IOError, "cannot read the result of worker %s: %v", last.Worker, err)
	} else if len(sections[0]) > 0 {
		return Result{}, parseFailure(sections[0])
	}
	return Result{Output: sections[1:], Files: d.options.depot(f.posting, last.Run)}, nil
}
