package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

const (
	segmentsName, vaultName = "segments", "index"
)

// storedSegment is a segment with its place in the store.
type storedSegment struct {
	*segment.Segment
	serial uint64
	// visible holds every row that any snapshot may have.
	visible   rowset.Set
	recovered bool
	born      time.Time
	store     *Store
	// arrangement is set before any snapshot has the segment.
	arrangement arrangement
	// cold is nil unless the segment's file is in a tablespace.
	cold *coldFile

	refs     atomic.Int64
	moved    atomic.Pointer[move]
	indexes  atomic.Pointer[[]*key.Index]
	attached attachments
	// oldest is a row id that no live row of the latest version is below.
	oldest atomic.Int64
	// claimed is set while a merge is copying the segment.
	claimed atomic.Bool
	// sharesIndexes says that what the segment's indexes have stored belongs to a copy of it in another place.
	sharesIndexes atomic.Bool
	// shunned is the time, in nanoseconds, until which a mover leaves the segment alone.
	shunned atomic.Int64
	// deposited is set once the file is known to be in the depot.
	deposited atomic.Bool
}

func (s *Store) newSegment(serial uint64, data *segment.Segment, visible rowset.Set) *storedSegment {
	return &storedSegment{Segment: data, serial: serial, visible: visible, born: time.Now(), store: s}
}

// index returns the segment's index on the columns.
func (g *storedSegment) index(def *catalog.Table, columns []catalog.ColumnID) *key.Index {
	for {
		known := g.indexes.Load()
		var indexes []*key.Index
		if known != nil {
			indexes = *known
		}
		for _, x := range indexes {
			if x.Serves(def, columns) {
				return x
			}
		}
		x := g.store.cache.New(key.Source{Segment: g.Segment, Visible: g.visible, Recovered: g.recovered}, def, slices.Clone(columns))
		g.indexes.CompareAndSwap(known, new(append(slices.Clip(indexes), x)))
	}
}

// knownIndexes returns the indexes that have been asked for.
func (g *storedSegment) knownIndexes() []*key.Index {
	if known := g.indexes.Load(); known != nil {
		return *known
	}
	return nil
}

// young reports whether the segment, if its table is busy, is likely to be merged before an index of it would pay.
func (g *storedSegment) young() bool { return time.Since(g.born) < lasting*g.store.limits.quietAfter }

func (g *storedSegment) inMemory() bool { return g.Path() == "" }

func (s *Store) segmentDir() string { return s.fs.PathJoin(s.dir, segmentsName) }

func (s *Store) segmentPath(serial uint64, form segment.Form) string {
	return s.fs.PathJoin(s.segmentDir(), fmt.Sprintf("%010d%s", serial, form.Suffix()))
}

func (s *Store) createSegment(serial uint64, form segment.Form, def *catalog.Table, rows int) (*segment.Writer, error) {
	s.mu.Lock()
	err := s.refusalLocked()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return segment.Create(s.fs, s.segmentPath(serial, form), form, def, rows)
}

func (s *Store) retain(g *storedSegment) {
	switch {
	case g.refs.Add(1) > 1:
	case g.inMemory():
		size, _ := g.Size()
		s.memory.Charge(int64(size))
	default:
		g.UseCache(s.blocks)
		s.resident.Store(g.serial, g)
	}
}

func (s *Store) release(g *storedSegment) {
	switch {
	case g.refs.Add(-1) > 0:
	case g.inMemory():
		size, _ := g.Size()
		s.memory.Release(int64(size))
	case !s.janitor.take(g):
		s.unload(g)
	}
}

// janitor removes the files that nothing holds, so that the reader who lets go last does not wait for it.
type janitor struct {
	wake    chan struct{}
	mu      sync.Mutex
	garbage []*storedSegment
	// retired is set when the store closes. Files that are let go of after that are still needed.
	retired bool
}

func (j *janitor) take(g *storedSegment) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.retired {
		return false
	}
	j.garbage = append(j.garbage, g)
	select {
	case j.wake <- struct{}{}:
	default:
	}
	return true
}

func (j *janitor) collect(retire bool) []*storedSegment {
	j.mu.Lock()
	defer j.mu.Unlock()
	garbage := j.garbage
	j.garbage, j.retired = nil, retire
	return garbage
}

func (s *Store) runJanitor(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.janitor.wake:
			s.remove(s.janitor.collect(false))
		}
	}
}

func (s *Store) retireJanitor() { s.remove(s.janitor.collect(true)) }

func (s *Store) remove(garbage []*storedSegment) {
	for _, g := range garbage {
		err := errors.Join(s.forget(g), s.removeFiles(g))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			s.logger.Warn("an unused segment stays until the next start", zap.String("path", g.Path()), zap.Error(err))
		}
		s.resident.CompareAndDelete(g.serial, g)
	}
}

// forget unloads a segment, and removes its indexes.
func (s *Store) forget(g *storedSegment) error {
	owns := !g.sharesIndexes.Load()
	err := g.attached.discard(func(*attachment) bool { return owns })
	s.unload(g)
	if owns && s.vault != nil && (g.recovered || slices.ContainsFunc(g.knownIndexes(), (*key.Index).InVault)) {
		err = errors.Join(err, s.vault.Drop(g.Nonce()))
	}
	return err
}

func (s *Store) unload(g *storedSegment) {
	for _, x := range g.knownIndexes() {
		x.Close()
	}
	if err := errors.Join(g.attached.close(), g.Close()); err != nil {
		s.logger.Warn("could not unmap a segment", zap.String("path", g.Path()), zap.Error(err))
	}
}
