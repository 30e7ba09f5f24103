package exec

// Where only the first n ranks of each partition are wanted, a row that n different values already beat need not be
// sorted. Values are compared by their first eight bytes in sort order, so ties there merely keep a row.

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/exec/window"
	"github.com/tarndb/tarn/query/plan"
)

// mostLeaders is the largest n for which the best values are tracked.
const mostLeaders = 128

// ranksWanted returns the rank beyond which a filter passes no row of the window under it, or 0.
func ranksWanted(n *plan.Filter) int {
	if w, ok := n.Input.(*plan.Window); ok && window.RanksOnly(w) {
		if rank, most := window.RankBound(w, n.Conds); rank != nil && most > 0 && most <= mostLeaders {
			return int(most)
		}
	}
	return 0
}

// leaders is what one worker has seen of the partitions.
type leaders struct {
	grouper *hashtable.Grouper
	// best has the n least different values of each partition, in order.
	best []uint64
	hold spill.Hold
	// Of the rows seen, so many were kept. Futile says that too few were dropped to pay for a large table.
	seen, kept int
	futile     bool

	values []uint64
	warmth uint64
	key    []byte
	rows   []uint32
	output assembler
}

// keepLeaders passes on at least the rows that rank among the first n. The leading columns are the partition's.
func (e *execution) keepLeaders(space *spill.Space, partition int, first order.Key, n int, out sink) sink {
	states := make(local[leaders], e.workers)
	return func(worker int, b *column.Batch) error {
		l := states.get(worker)
		if l.futile {
			return out(worker, b)
		} else if l.grouper == nil {
			l.grouper, l.hold = hashtable.NewGrouper(b.Types()[:partition]), space.Hold()
		}
		l.choose(b, partition, first, n)
		l.seen, l.kept = l.seen+b.Rows, l.kept+len(l.rows)
		// Rows that arrive worst first, as in a log of which the latest are wanted, each beat those before them.
		surplus := l.seen - len(l.best)
		l.futile = len(l.best) > cachedGroups && surplus > cachedGroups && l.seen-l.kept < surplus/3
		if l.futile || !l.hold.Try(l.grouper.Size()+8*cap(l.best)) {
			l.grouper, l.best, l.seen, l.kept = nil, nil, 0, 0
			l.hold.Release()
		}
		switch len(l.rows) {
		case 0:
			return nil
		case b.Rows:
			return out(worker, b)
		}
		l.output.begin(len(l.rows))
		l.output.gather(b.Columns, l.rows)
		return out(worker, &l.output.batch)
	}
}

// choose sets rows to those of b that n values seen so far do not beat.
func (l *leaders) choose(b *column.Batch, partition int, first order.Key, n int) {
	var groups []uint32
	if partition > 0 {
		groups = l.grouper.Assign(b.Columns[:partition], b.Rows)
	}
	for len(l.best) < n*max(l.grouper.Keys().Rows, 1) {
		l.best = append(l.best, math.MaxUint64)
	}
	l.values = selection.Sized(l.values, b.Rows)
	bestOf := func(row int) []uint64 {
		if groups == nil {
			return l.best
		}
		return l.best[int(groups[row])*n:][:n]
	}
	for row := range l.values {
		l.values[row] = l.abbreviate(b.Columns[first.Column], row, first.Order)
	}
	for _, group := range groups { // With no branch in this loop, its misses overlap.
		l.warmth += l.best[int(group)*n]
	}
	for row, value := range l.values {
		best := bestOf(row)
		if n == 1 {
			best[0] = min(best[0], value)
		}
		if value >= best[n-1] {
			continue
		}
		if at, found := slices.BinarySearch(best, value); !found {
			copy(best[at+1:], best[at:])
			best[at] = value
		}
	}
	l.rows = l.rows[:0]
	for row, value := range l.values {
		if value <= bestOf(row)[n-1] {
			l.rows = append(l.rows, uint32(row))
		}
	}
}

// abbreviate returns a number that is less for one row than another only if the row sorts before it.
func (l *leaders) abbreviate(v *column.Vector, row int, direction column.Order) uint64 {
	switch {
	case !v.IsNull(row) && v.Type.Layout() == types.LayoutInt64:
		return uint64(column.Values[int64](v)[row]) ^ 1<<63 ^ -uint64(branchless.Bit(direction.Descending))
	case !v.IsNull(row):
		// A key's first byte says only that the value is not NULL.
		l.key = binary.BigEndian.AppendUint64(v.AppendKey(l.key[:0], row, direction), 0)
		return binary.BigEndian.Uint64(l.key[1:])
	case direction.NullsFirst:
		return 0
	}
	return math.MaxUint64
}
