package query

import (
	"context"

	"github.com/tarndb/tarn/internal/column"
)

// stream is a query that runs only as far as its rows are asked for. It runs on a goroutine of its own,
// which lends out each batch and waits until the reader wants the next.
type stream struct {
	scope Scope
	run   producer
	stop  context.CancelFunc

	// batches is nil until the first Read, and is closed when the query has ended with err.
	batches chan *column.Batch
	resume  chan struct{}
	err     error

	// batch is the one on loan, or nil. It holds the rows from first up to end.
	batch      *column.Batch
	first, end int64
}

// producer computes rows in a scope.
type producer func(scope *Scope, emit func(*column.Batch) error) error

func rowsOf(p *compiled) producer {
	return func(scope *Scope, emit func(*column.Batch) error) error { return scope.executePlan(p, emit) }
}

// newStream returns a stream that outlives the statement whose scope it copies.
func newStream(scope *Scope, run producer) *stream {
	s := &stream{scope: *scope, run: run}
	own := &s.scope
	own.functions.Context, s.stop = context.WithCancel(context.Background())
	own.functions.Session, own.execution.Functions, own.execution.Open = own, &own.functions, own.open
	return s
}

func (s *stream) produce() {
	defer close(s.batches)
	defer func() {
		if cause := recover(); cause != nil {
			s.err = s.scope.session.engine.panicked(cause)
		}
	}()
	ctx := s.scope.ctx()
	s.err = s.run(&s.scope, func(batch *column.Batch) error {
		s.batches <- batch
		select {
		case <-s.resume:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// Read gives emit up to count rows after the first skip, which never goes back.
func (s *stream) Read(ctx context.Context, skip, count int64, emit func(*column.Batch) error) (int64, error) {
	at := skip
	for at-skip < count {
		if at >= s.end {
			if more, err := s.next(ctx); !more {
				return at - skip, err
			}
			continue
		}
		n := min(count-(at-skip), s.end-at)
		if err := emit(s.batch.Slice(int(at-s.first), int(at-s.first+n))); err != nil {
			return at - skip, err
		}
		at += n
	}
	return count, nil
}

func (s *stream) next(ctx context.Context) (more bool, err error) {
	if s.batches == nil {
		s.batches, s.resume = make(chan *column.Batch), make(chan struct{}, 1)
		go s.produce()
	}
	if s.batch != nil {
		s.batch = nil
		s.resume <- struct{}{}
	}
	select {
	case s.batch, more = <-s.batches:
		if !more {
			return false, s.err
		}
		s.first, s.end = s.end, s.end+int64(s.batch.Rows)
		return true, nil
	case <-ctx.Done():
		s.Close()
		// Rows may have been dropped, so the stream stays failed.
		s.err = context.Cause(ctx)
		return false, s.err
	}
}

// Rows returns the number of rows so far.
func (s *stream) Rows() int64 { return s.end }

// Close stops the query and waits for it.
func (s *stream) Close() {
	s.stop()
	if s.batches != nil {
		for range s.batches {
		}
	}
}
