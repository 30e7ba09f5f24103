// Package spill keeps an operator's rows in memory while the budget allows, and otherwise in a temporary file.
//
// Memory that an operator could do without is granted only while as much again stays free. Operators that
// start later therefore always find some, and the rest is there for what cannot spill.
package spill

import (
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Space is the memory and the file of one operator. It is safe for concurrent use.
type Space struct {
	budget  *memory.Budget
	dir     string
	purpose string
	// chunkBytes is small enough that the chunks which workers fill or read need no accounting.
	chunkBytes int

	// Chunks and holds are granted memory separately, so that neither starves the other.
	chunks, holds atomic.Int64

	mutex   sync.Mutex
	file    *os.File
	written int64
}

// NewSpace returns a space whose errors name its purpose. With no dir, nothing can spill.
func NewSpace(budget *memory.Budget, dir, purpose string, workers int) *Space {
	chunkBytes := min(max(budget.Limit()/int64(32*Fanout*workers), 4<<10), 2<<20)
	return &Space{budget: budget, dir: dir, purpose: purpose, chunkBytes: int(chunkBytes)}
}

// Close gives back all the memory, removes the file, and returns the bytes that were written to it.
func (s *Space) Close() (written int64) {
	s.budget.Release(s.chunks.Swap(0) + s.holds.Swap(0))
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	return s.written
}

// take adds n bytes to an account if that is fair to others. A small amount is granted however full the
// budget is, so that small queries always run.
func (s *Space) take(account *atomic.Int64, n int64) bool {
	total := account.Load() + n
	switch limit := s.budget.Limit(); {
	case n <= 0 || total <= min(limit/64, 1<<20):
		s.budget.Charge(n)
	case s.dir != "" && s.budget.Used()+n+total > limit, !s.budget.TryReserve(n):
		return false
	}
	account.Add(n)
	return true
}

// Hold is the memory of one structure, such as a hash table. It serves one goroutine.
type Hold struct {
	space *Space
	bytes int64
	// gauge sees that the heap has room for the structure's next step of growth.
	gauge memory.Gauge
}

// Hold returns a hold of no bytes.
func (s *Space) Hold() Hold { return Hold{space: s} }

// Try resizes the hold, unless its owner should spill instead.
func (h *Hold) Try(bytes int) bool {
	if int64(bytes) == h.bytes {
		return true
	}
	if h.gauge.Reach(bytes/2, h.space.purpose) != nil || !h.space.take(&h.space.holds, int64(bytes)-h.bytes) {
		return false
	}
	h.bytes = int64(bytes)
	return true
}

// Need resizes the hold of an owner that cannot spill.
func (h *Hold) Need(bytes int) error {
	if err := h.gauge.Reach(bytes/2, h.space.purpose); err != nil || h.Try(bytes) {
		return err
	}
	more := int64(bytes) - h.bytes
	if err := h.space.budget.Reserve(more, h.space.purpose); err != nil {
		return err
	}
	h.space.holds.Add(more)
	h.bytes = int64(bytes)
	return nil
}

// Release empties the hold.
func (h *Hold) Release() { h.Try(0) }

// extent locates some bytes in the file.
type extent struct {
	offset   int64
	length   int
	checksum uint32
}

func (s *Space) write(data []byte) (extent, error) {
	offset, err := s.allocate(len(data))
	if err != nil {
		return extent{}, err
	}
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return extent{}, s.failure("write", err)
	}
	return extent{offset, len(data), crc32.Checksum(data, castagnoli)}, nil
}

func (s *Space) allocate(length int) (offset int64, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.dir == "" {
		return 0, sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s", s.purpose).
			WithDetail("There is no directory to spill to.").WithHint("Raise --memory-limit.")
	}
	if s.file == nil {
		if err = os.MkdirAll(s.dir, 0o700); err == nil {
			s.file, err = os.CreateTemp(s.dir, "spill-")
		}
		if err != nil {
			return 0, s.failure("create", err)
		}
		// Where the system lets an open file be removed, not even a crash leaves it behind.
		os.Remove(s.file.Name())
	}
	s.written += int64(length)
	return s.written - int64(length), nil
}

// read fills data, which is as long as the extent.
func (s *Space) read(at extent, data []byte) error {
	if _, err := s.file.ReadAt(data, at.offset); err != nil {
		return s.failure("read", err)
	}
	if crc32.Checksum(data, castagnoli) != at.checksum {
		return sqlerr.New(sqlerr.DataCorrupted, "the temporary file for %s is damaged at offset %d", s.purpose, at.offset)
	}
	return nil
}

func (s *Space) failure(action string, err error) error {
	return durable.Failure(err, action+" the temporary file for "+s.purpose)
}
