package mirror

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// Sequences stand outside transactions, so writers never conflict over them. A value is handed out only once the log
// has a mark at or past it. Marks are set ahead, which spares most values a sync: a crash skips values, and repeats none.

// A mark is set as far ahead as its counter has come since the store opened, within these bounds, and by no more than
// one part in aheadShare of the values that are left.
const leastAhead, mostAhead, aheadShare = 32, 1 << 16, 1024

// mark is a place in a sequence.
type mark struct {
	counter catalog.ID
	value   int64
	// used says that value itself has been handed out.
	used bool
}

type counter struct {
	mutex sync.Mutex
	mark
	// spare is how many more values the logged mark covers, and taken how many have been handed out.
	spare, taken uint64
}

// counters has the state of every sequence that has been used.
type counters struct {
	mutex  sync.Mutex
	live   map[catalog.ID]*counter
	logged map[catalog.ID]mark
}

func (cs *counters) of(q *catalog.Sequence) *counter {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	c := cs.live[q.Counter]
	if c == nil {
		at, logged := cs.logged[q.Counter]
		if !logged {
			at = mark{counter: q.Counter, value: q.Start}
		}
		c = &counter{mark: at}
		cs.live[q.Counter] = c
	}
	return c
}

func (cs *counters) note(marks ...mark) {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	for _, m := range marks {
		cs.logged[m.counter] = m
	}
}

func (cs *counters) marks() []mark {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	return slices.Collect(maps.Values(cs.logged))
}

// keepOnly forgets the counters that a catalog lacks. It is for recovery, when no transaction has another catalog.
func (cs *counters) keepOnly(cat *catalog.Catalog) {
	kept := map[catalog.ID]bool{}
	for _, t := range cat.Tables() {
		for _, q := range t.Sequences() {
			kept[q.Counter] = true
		}
	}
	maps.DeleteFunc(cs.logged, func(id catalog.ID, _ mark) bool { return !kept[id] })
}

// NextValues fills values, which is not empty, with the next ones of a sequence. It fails with 2200H if too few are left.
func (s *Store) NextValues(ctx context.Context, q *catalog.Sequence, values []int64) error {
	c := s.counters.of(q)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	first, steps := c.value, uint64(len(values))-1
	if c.used {
		first, steps = first+q.Increment, steps+1
	}
	left := stepsLeft(q, c.value)
	if steps > left {
		return exhausted(q)
	}
	n, last := uint64(len(values)), c.value+int64(steps)*q.Increment
	if n > c.spare {
		ahead := min(max(c.taken, leastAhead), mostAhead, (left-steps)/aheadShare)
		if err := s.logMarks(ctx, mark{q.Counter, last + int64(ahead)*q.Increment, true}); err != nil {
			return err
		}
		c.spare = n + ahead
	}
	c.value, c.used, c.spare, c.taken = last, true, c.spare-n, c.taken+n
	for i := range values {
		values[i] = first + int64(i)*q.Increment
	}
	return nil
}

// stepsLeft counts the values that follow one. Unsigned arithmetic holds any distance between two of them.
func stepsLeft(q *catalog.Sequence, value int64) uint64 {
	if q.Increment > 0 {
		return uint64(q.Max-value) / uint64(q.Increment)
	}
	return uint64(value-q.Min) / uint64(-q.Increment)
}

func exhausted(q *catalog.Sequence) error {
	end, bound := "maximum", q.Max
	if q.Increment < 0 {
		end, bound = "minimum", q.Min
	}
	return sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "nextval: reached %s value of sequence %q (%d)", end, q.Name, bound)
}

// SetValue durably moves a sequence to a value, which is the next one unless it counts as used.
func (s *Store) SetValue(ctx context.Context, q *catalog.Sequence, value int64, used bool) error {
	if value < q.Min || value > q.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, q.Name, q.Min, q.Max)
	}
	c, at := s.counters.of(q), mark{q.Counter, value, used}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.spare = 0
	err := s.logMarks(ctx, at)
	if err == nil {
		c.mark = at
	}
	return err
}

// logMarks commits marks and nothing else. The caller holds their counters.
func (s *Store) logMarks(ctx context.Context, marks ...mark) error {
	return s.commitOrLeave(ctx, func(head *Version) (*Version, error) {
		next := head.clone()
		next.marks = marks
		return next, nil
	})
}

// returnSpareValues moves the marks back to the counters, so that a clean restart skips no values.
func (s *Store) returnSpareValues() error {
	s.counters.mutex.Lock()
	live := slices.Collect(maps.Values(s.counters.live))
	s.counters.mutex.Unlock()
	var marks []mark
	for _, c := range live {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.spare > 0 {
			marks, c.spare = append(marks, c.mark), 0
		}
	}
	if marks == nil {
		return nil
	}
	return s.logMarks(context.Background(), marks...)
}

// markTag stands in a record where a table's ID would, before each mark.
const markTag = 0

func (m mark) write(w *field.Writer) {
	w.Int(markTag)
	w.Int(int(m.counter))
	w.Uint(uint64(m.value))
	w.Flag(m.used)
}

func readMark(r *field.Reader) mark {
	return mark{counter: catalog.ID(r.Int(math.MaxUint32)), value: int64(r.Uint()), used: r.Flag()}
}
