package memory

// A client that keeps the server waiting holds its memory for as long as it likes. That is allowed until someone is
// refused memory. Then the stalled clients must together hold at most half of their budget, and the largest are evicted.

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// patience is how long a client may keep the server waiting before it counts as stalled.
	patience = time.Second
	// maxWait bounds the pauses of a request that waits for memory to come free.
	maxWait = 4 * patience
)

// backoff is the time for which a request has paused.
type backoff struct{ paused time.Duration }

// pause sleeps for longer each time, and reports whether it is worth trying again.
func (b *backoff) pause() bool {
	const shortest = 20 * time.Millisecond
	if b.paused >= maxWait {
		return false
	}
	length := max(b.paused/2, shortest)
	b.paused += length
	time.Sleep(length)
	return true
}

// ErrEvicted is what to tell a client that is evicted.
var ErrEvicted = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because it is stalled, and holds memory that others need")

// shares holds every open Share of the process as a key.
var shares sync.Map

var epoch = time.Now()

// Share is one client's use of a budget. It is safe for concurrent use. A nil Share is that of no budget.
type Share struct {
	budget Budget
	evict  func()
	// since is when the present wait began, counted from epoch, or 0. Besides is what is held outside the budget meanwhile.
	since, besides atomic.Int64
}

// Share returns a share, which the caller closes. Evict must make the client's holder let go, and must not block.
func (b *Budget) Share(evict func()) *Share {
	if b == nil {
		return nil
	}
	s := &Share{budget: Budget{limit: b.limit, whole: b}, evict: evict}
	shares.Store(s, nil)
	return s
}

// Budget returns the whole budget, through which what is taken counts as the client's.
func (s *Share) Budget() *Budget {
	if s == nil {
		return nil
	}
	return &s.budget
}

// Wait says that the server waits for the client until Resume, and holds some bytes for it besides those of its budget.
func (s *Share) Wait(besides int) {
	if s != nil {
		s.besides.Store(int64(besides))
		s.since.Store(int64(time.Since(epoch)))
	}
}

// Resume ends a wait.
func (s *Share) Resume() {
	if s != nil {
		s.since.Store(0)
	}
}

// Close forgets the client.
func (s *Share) Close() { shares.Delete(s) }

// evictStalled reports whether waiting clients hold more than they may, so that memory will soon come free.
func evictStalled() (excess bool) {
	type holder struct {
		*Share
		held   int64
		waited time.Duration
	}
	var holders []holder
	for key := range shares.Range {
		s := key.(*Share)
		if since := s.since.Load(); since != 0 {
			holders = append(holders, holder{s, s.budget.used.Load() + s.besides.Load(), time.Since(epoch) - time.Duration(since)})
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(a.held, b.held) })
	held := map[*Budget]int64{}
	for _, h := range holders {
		if held[h.budget.whole] += h.held; held[h.budget.whole] > h.budget.limit/2 {
			if excess = true; h.waited >= patience {
				h.evict()
			}
		}
	}
	return excess
}
