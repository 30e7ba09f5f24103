package exec

import "github.com/tarndb/tarn/internal/column"

// relay makes batches on all cores and pushes them in order, from worker 0. Each job in flight has a T to
// itself. The owner fills the T that next returns, starts it, and at the end calls drain and then close.
type relay[T any] struct {
	out  sink
	make func(*T) (*column.Batch, error)

	jobs             []relayJob[T]
	started, flushed int
}

type relayJob[T any] struct {
	state T
	batch *column.Batch
	done  chan error
}

func newRelay[T any](e *execution, out sink, makeBatch func(*T) (*column.Batch, error)) *relay[T] {
	return &relay[T]{out: out, make: makeBatch, jobs: make([]relayJob[T], min(e.workers, 8)+1)}
}

// next returns the state for another job, first waiting for the oldest if all are in use.
func (r *relay[T]) next() (*T, error) {
	if r.started-r.flushed == len(r.jobs) {
		if err := r.flush(); err != nil {
			return nil, err
		}
	}
	return &r.jobs[r.started%len(r.jobs)].state, nil
}

// start begins the job. One that is small and has none before it is simply done.
func (r *relay[T]) start(small bool) error {
	job := &r.jobs[r.started%len(r.jobs)]
	if small && r.started == r.flushed {
		b, err := r.make(&job.state)
		if err != nil {
			return err
		}
		return r.out(0, b)
	}
	if job.done == nil {
		job.done = make(chan error, 1)
	}
	r.started++
	go func() {
		job.done <- protect(func() (err error) {
			job.batch, err = r.make(&job.state)
			return err
		})
	}()
	return nil
}

func (r *relay[T]) flush() error {
	job := &r.jobs[r.flushed%len(r.jobs)]
	r.flushed++
	if err := <-job.done; err != nil {
		return err
	}
	return r.out(0, job.batch)
}

// drain pushes the batches of all the jobs that were started.
func (r *relay[T]) drain() error {
	for r.flushed < r.started {
		if err := r.flush(); err != nil {
			return err
		}
	}
	return nil
}

// close waits for the jobs that an error left running.
func (r *relay[T]) close() {
	for ; r.flushed < r.started; r.flushed++ {
		<-r.jobs[r.flushed%len(r.jobs)].done
	}
}
