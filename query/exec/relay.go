package exec

import (
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
)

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
	err   error
	done  sync.WaitGroup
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

// start begins the job whose state next returned.
func (r *relay[T]) start() {
	job := &r.jobs[r.started%len(r.jobs)]
	r.started++
	job.done.Go(func() {
		job.err = fault.Catch(func() (err error) {
			job.batch, err = r.make(&job.state)
			return err
		})
	})
}

func (r *relay[T]) flush() error {
	job := &r.jobs[r.flushed%len(r.jobs)]
	r.flushed++
	if job.done.Wait(); job.err != nil {
		return job.err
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
		r.jobs[r.flushed%len(r.jobs)].done.Wait()
	}
}
