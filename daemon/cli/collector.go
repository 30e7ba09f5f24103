package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// minHeadroom is the garbage allowed between collections however small the live heap. Fetches make
	// hundreds of megabytes of it a second.
	minHeadroom = 128 << 20
	// minHeap is the heap that Go's collector assumes when the live one is smaller.
	minHeap = 4 << 20
)

// paceCollector sets Go's soft memory limit, and after each collection lets the heap grow by half of what
// is live, or by minHeadroom if that is more. GOMEMLIMIT and GOGC, if set, are left in force.
func paceCollector(ctx context.Context, limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		metrics.Read(live)
		debug.SetGCPercent(int(max(50, 100*minHeadroom/max(live[0].Value.Uint64(), minHeap))))
		select {
		case <-nextCollection():
		case <-ctx.Done():
			return
		}
	}
}

// nextCollection returns a channel that is closed when the collector has found a new object unreachable.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}
