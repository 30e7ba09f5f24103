package exec

// Runs are merged in rounds, not row by row. Of the chunks at the front of the runs, one ends first. No row
// that is yet to be read comes before its last row, so the rows up to that one are cut from every run and
// sorted together. Rounds are independent, and are sorted on all cores.

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/query/exec/spill"
)

// mergeFanIn is the most runs that are read at once.
const mergeFanIn = spill.Fanout * 2

// runCursor is the unread part of a run: the rows of front from next, and then rest.
type runCursor struct {
	front  *column.Batch
	next   int
	rest   spill.Chunks
	reader spill.Reader
}

type mergeRound struct {
	rows   *column.Batch
	sorter order.Sorter
	output assembler
	gauge  memory.Gauge
}

func (s *sorter) mergeAll(runs []spill.Chunks, out sink) error {
	// Each run has a chunk in memory, and so has each round in flight. A chunk of wide rows can be of any size.
	const chunksPerRun = 16
	largest := 1
	for _, chunk := range slices.Concat(runs...) {
		largest = max(largest, chunk.Bytes)
	}
	fanIn := int(min(max(s.Memory.Limit()/int64(chunksPerRun*largest), 2), mergeFanIn))
	for len(runs) > fanIn {
		var longer []spill.Chunks
		for group := range slices.Chunk(runs, fanIn) {
			run, err := s.collect(s.space, func(out sink) error { return s.merge(group, out) })
			if err != nil {
				return err
			}
			longer = append(longer, run)
		}
		runs = longer
	}
	return s.merge(runs, out)
}

func (s *sorter) merge(runs []spill.Chunks, out sink) error {
	push := func(worker int, b *column.Batch) error { return s.pushSliced(worker, b, column.BatchRows, out) }
	rounds := newRelay(s.execution, push, func(round *mergeRound) (*column.Batch, error) {
		sorted, err := round.sorter.Sort(s.ctx, round.rows, s.keys)
		round.output.begin(len(sorted))
		round.output.gather(round.rows.Columns, sorted)
		return &round.output.batch, err
	})
	defer rounds.close()
	cursors := make([]*runCursor, len(runs))
	for i, run := range runs {
		cursors[i] = &runCursor{rest: run}
	}
	for {
		for _, c := range cursors {
			if err := cmp.Or(c.refill(), s.check()); err != nil {
				return err
			}
		}
		if cursors = slices.DeleteFunc(cursors, func(c *runCursor) bool { return c.front == nil }); len(cursors) == 0 {
			return rounds.drain()
		}
		round, err := rounds.next()
		if err != nil {
			return err
		}
		if err := s.cut(cursors, round); err != nil {
			return err
		}
		rounds.start()
	}
}

// refill moves on to the next chunk if the front has been read. The front is nil at the end of the run.
func (c *runCursor) refill() (err error) {
	if c.front != nil && c.next < c.front.Rows {
		return nil
	}
	if c.front, c.next = nil, 0; len(c.rest) > 0 {
		c.front, err = c.reader.Read(c.rest[0])
		c.rest[:1].Release()
		c.rest = c.rest[1:]
	}
	return err
}

// cut moves the rows of one round out of the runs.
func (s *sorter) cut(cursors []*runCursor, round *mergeRound) error {
	first := slices.MinFunc(cursors, func(a, b *runCursor) int {
		return order.Compare(s.keys, a.front, a.front.Rows-1, b.front, b.front.Rows-1)
	}).front
	if round.rows == nil {
		round.rows = column.NewBatch(first.Types())
	}
	round.rows.Reset()
	for _, c := range cursors {
		end := c.next + sort.Search(c.front.Rows-c.next, func(i int) bool {
			return order.Compare(s.keys, c.front, c.next+i, first, first.Rows-1) > 0
		})
		if err := round.gauge.Reach(round.rows.Size()+c.front.Size()/c.front.Rows*(end-c.next), "a sort"); err != nil {
			return err
		}
		round.rows.AppendRange(c.front, c.next, end)
		c.next = end
	}
	return nil
}
