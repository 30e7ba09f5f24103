package memory

// A Budget counts what is held for long, by its holders' own estimates. Values in flight are too many and too brief to
// count, so whoever is about to allocate a large one asks the heap itself, whose limit is Go's soft memory limit. Small
// allocations never ask, and so small statements run however full the heap is.

import (
	"math"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// Large is the size from which an allocation needs the heap's consent.
	Large = 1 << 20
	// promiseLife is how long an admitted allocation is taken to be still to come.
	promiseLife = 200 * time.Millisecond
)

var heap struct {
	mutex sync.Mutex
	// promised is what has been admitted, and may not yet have been allocated.
	promised int64
	// collecting is held during a collection, and collected is when the last one began.
	collecting sync.Mutex
	collected  time.Time
}

// Expect admits n bytes that will be allocated before done is called, or fails with an error that names what they were for.
func Expect(n int, purpose string) (done func(), err error) {
	if n < Large {
		return func() {}, nil
	}
	size := int64(n)
	room, ceiling, granted := promise(size)
	for wait, evicting := (backoff{}), false; !granted; {
		if size <= ceiling {
			collect()
			if room, ceiling, granted = promise(size); granted {
				break
			}
		}
		// Memory may come from promises that were too large, and from clients that are evicted.
		evicting = size <= ceiling && size > room && evictStalled() || evicting
		if size > room && !evicting || !wait.pause() {
			return nil, shortage(purpose).WithDetail("%d more bytes were needed, with %d free.", n, max(room, 0))
		}
		_, _, granted = promise(size)
	}
	return func() {
		heap.mutex.Lock()
		defer heap.mutex.Unlock()
		heap.promised -= size
	}, nil
}

// Admit is Expect for bytes that are about to be allocated.
func Admit(n int, purpose string) error {
	if n < Large {
		return nil
	}
	done, err := Expect(n, purpose)
	if err == nil {
		time.AfterFunc(promiseLife, done)
	}
	return err
}

// HeapLimit returns Go's soft memory limit.
func HeapLimit() int64 { return debug.SetMemoryLimit(-1) }

// Grow is slices.Grow, with the heap's consent.
func Grow(data []byte, n int, purpose string) ([]byte, error) {
	if n <= cap(data)-len(data) {
		return data, nil
	}
	size := max(len(data)+n, cap(data)+cap(data)/4)
	done, err := Expect(size, purpose)
	if err != nil {
		return data, err
	}
	defer done()
	return slices.Grow(data, n), nil
}

// Gauge follows something that grows by appends, and asks the heap each time that it has grown by half.
type Gauge struct{ admitted int }

// Reach is told the present size.
func (g *Gauge) Reach(size int, purpose string) error {
	if size < Large/2 || size <= g.admitted {
		return nil
	}
	return g.ask(size, purpose)
}

func (g *Gauge) ask(size int, purpose string) error {
	err := Admit(2*size, purpose)
	if err == nil {
		g.admitted = size + size/2
	}
	return err
}

// promise grants size bytes if they fit under the ceiling beside the other promises. The ceiling lies above the limit,
// up to which the collector lets garbage gather, and is lower for a large request, so that smaller ones still find room.
func promise(size int64) (room, ceiling int64, granted bool) {
	samples := [...]metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	heap.mutex.Lock()
	defer heap.mutex.Unlock()
	metrics.Read(samples[:])
	limit := int64(min(samples[0].Value.Uint64(), math.MaxInt64/2))
	ceiling = limit + limit/8 + max(limit/16-size, 0)
	room = ceiling - int64(samples[1].Value.Uint64()-samples[2].Value.Uint64())
	if granted = heap.promised+size <= room; granted {
		heap.promised += size
	}
	return room, ceiling, granted
}

// collect returns once all that was garbage at the call has gone back to the system. Callers share collections.
func collect() {
	called := time.Now()
	heap.collecting.Lock()
	defer heap.collecting.Unlock()
	if heap.collected.Before(called) {
		heap.collected = time.Now()
		debug.FreeOSMemory()
	}
}

func shortage(purpose string) *sqlerr.Error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s", purpose).WithHint("Raise --memory-limit.")
}
