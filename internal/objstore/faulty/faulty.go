// Package faulty has an object store for tests, which fails, stalls and corrupts on demand.
package faulty

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Mode is what a Store does with requests.
type Mode int

// The modes.
const (
	Healthy Mode = iota
	Failing
	// Stalling holds each request until its context ends or the mode changes.
	Stalling
	// Corrupting changes a bit of each range that is read.
	Corrupting
	// Unacknowledging does what is asked, and fails uploads all the same.
	Unacknowledging
)

// ErrDown is the error of a request that is made to fail.
var ErrDown = sqlerr.New(sqlerr.IOError, "the service answered 503 ServiceUnavailable")

// Store passes requests to another. Its zero mode is Healthy.
type Store struct {
	objstore.Store
	// Requests counts them all, Reads and Uploads those of one kind, and Waiting those that are stalled now.
	Requests, Reads, Uploads, Waiting atomic.Int64

	mu      sync.Mutex
	mode    Mode
	changed chan struct{}
}

// New returns a healthy store before another.
func New(store objstore.Store) *Store { return &Store{Store: store, changed: make(chan struct{})} }

// Set changes the mode.
func (s *Store) Set(mode Mode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.mode, s.changed = mode, make(chan struct{})
}

func (s *Store) admit(ctx context.Context) (Mode, error) {
	s.Requests.Add(1)
	for ctx.Err() == nil {
		s.mu.Lock()
		mode, changed := s.mode, s.changed
		s.mu.Unlock()
		if mode == Failing {
			return mode, ErrDown
		} else if mode != Stalling {
			return mode, nil
		}
		s.Waiting.Add(1)
		select {
		case <-ctx.Done():
		case <-changed:
		}
		s.Waiting.Add(-1)
	}
	return Stalling, ctx.Err()
}

// Get implements objstore.Store.
func (s *Store) Get(ctx context.Context, location string) ([]byte, error) {
	if _, err := s.admit(ctx); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, location)
}

// ReadAt implements objstore.Store.
func (s *Store) ReadAt(ctx context.Context, object objstore.Object, p []byte, offset int64) error {
	s.Reads.Add(1)
	mode, err := s.admit(ctx)
	if err == nil {
		err = s.Store.ReadAt(ctx, object, p, offset)
	}
	if mode == Corrupting {
		p[len(p)/2] ^= 1
	}
	return err
}

// Stat implements objstore.Store.
func (s *Store) Stat(ctx context.Context, location string) (objstore.Object, error) {
	if _, err := s.admit(ctx); err != nil {
		return objstore.Object{}, err
	}
	return s.Store.Stat(ctx, location)
}

// List implements objstore.Store.
func (s *Store) List(ctx context.Context, folder string, recursive bool) ([]objstore.Object, error) {
	if _, err := s.admit(ctx); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, folder, recursive)
}

// Put implements objstore.Store.
func (s *Store) Put(ctx context.Context, location string, data []byte) error {
	if _, err := s.admit(ctx); err != nil {
		return err
	}
	return s.Store.Put(ctx, location, data)
}

// Upload implements objstore.Store.
func (s *Store) Upload(ctx context.Context, location string, content io.ReaderAt, size int64) error {
	s.Uploads.Add(1)
	mode, err := s.admit(ctx)
	if err == nil {
		err = s.Store.Upload(ctx, location, content, size)
	}
	if mode == Unacknowledging {
		return ErrDown
	}
	return err
}

// Delete implements objstore.Store.
func (s *Store) Delete(ctx context.Context, location string) error {
	if _, err := s.admit(ctx); err != nil {
		return err
	}
	return s.Store.Delete(ctx, location)
}
