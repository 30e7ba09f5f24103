package exec

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/query/exec/spill"
)

// serialRows is the size up to which an input is read by one worker, and so in order.
const serialRows = 8 * column.BatchRows

// stop is the error with which an operator that has enough rows ends its input. Its address is its identity.
type stop struct{ _ byte }

func (*stop) Error() string { return "no more rows are wanted" }

// check returns an error if the statement is cancelled or has failed elsewhere. Every loop that makes
// batches calls it.
func (e *execution) check() error {
	if failure := e.failure.Load(); failure != nil {
		return *failure
	}
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return nil
}

// serially does the tasks in order, as worker 0.
func (e *execution) serially(tasks int, do func(worker, task int) error) error {
	for task := range tasks {
		if err := e.check(); err != nil {
			return err
		}
		if err := do(0, task); err != nil {
			return err
		}
	}
	return nil
}

// parallel does the tasks on all workers, each of which takes them in ascending order. The caller is worker 0.
func (e *execution) parallel(tasks int, do func(worker, task int) error) error {
	if min(tasks, e.workers) <= 1 {
		return e.serially(tasks, do)
	}
	var next atomic.Int64
	var stopped atomic.Pointer[stop]
	work := func(worker int) {
		err := fault.Catch(func() error {
			for task := int(next.Add(1)) - 1; task < tasks && stopped.Load() == nil; task = int(next.Add(1)) - 1 {
				if err := e.check(); err != nil {
					return err
				}
				if err := do(worker, task); err != nil {
					return err
				}
			}
			return nil
		})
		if enough, ok := errors.AsType[*stop](err); ok {
			stopped.Store(enough)
		} else if err != nil {
			e.failure.CompareAndSwap(nil, &err)
		}
	}
	var helpers sync.WaitGroup
	node := e.charge(0, nil)
	for worker := 1; worker < min(tasks, e.workers); worker++ {
		helpers.Go(func() {
			defer e.charge(worker, e.charge(worker, node))
			work(worker)
		})
	}
	e.charge(0, node)
	work(0)
	e.charge(0, nil)
	helpers.Wait()
	e.charge(0, node)
	if failure := e.failure.Load(); failure != nil {
		return *failure
	}
	if enough := stopped.Load(); enough != nil {
		return enough
	}
	return nil
}

// spread does tasks that between them handle the given number of rows, in parallel if that is many.
func (e *execution) spread(rows, tasks int, do func(worker, task int) error) error {
	if rows <= serialRows {
		return e.serially(tasks, do)
	}
	return e.parallel(tasks, do)
}

// local holds a T for each worker that has needed one.
type local[T any] []*T

// get returns a worker's T, which starts as the zero value.
func (l local[T]) get(worker int) *T {
	if l[worker] == nil {
		l[worker] = new(T)
	}
	return l[worker]
}

// started returns the Ts that exist.
func (l local[T]) started() []*T {
	var started []*T
	for _, state := range l {
		if state != nil {
			started = append(started, state)
		}
	}
	return started
}

// collect runs a producer and keeps its rows.
func (e *execution) collect(space *spill.Space, input producer) (spill.Chunks, error) {
	buffers := make(local[spill.Buffer], e.workers)
	err := input(func(worker int, b *column.Batch) error {
		if buffers[worker] == nil {
			buffers[worker] = space.Buffer(b.Types())
		}
		return buffers[worker].Append(b)
	})
	var all spill.Chunks
	for _, buffer := range buffers {
		if buffer != nil && err == nil {
			var chunks spill.Chunks
			chunks, err = buffer.Finish()
			all = append(all, chunks...)
		}
	}
	return all, err
}

// replay pushes rows that were kept.
func (e *execution) replay(chunks spill.Chunks, out sink) error {
	return e.pushChunks(chunks, func(spill.Chunks) {}, out)
}

// pushChunks pushes rows that were kept, and passes each chunk to done afterwards.
func (e *execution) pushChunks(chunks spill.Chunks, done func(spill.Chunks), out sink) error {
	readers := make(local[spill.Reader], e.workers)
	rows, _ := chunks.Size()
	return e.spread(rows, len(chunks), func(worker, task int) error {
		b, err := readers.get(worker).Read(chunks[task])
		if err != nil {
			return err
		}
		defer done(chunks[task : task+1])
		return out(worker, b)
	})
}
