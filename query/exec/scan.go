package exec

// A scan applies its filter itself. It skips the granules that the bounds rule out, reads a column only when
// a condition reaches it or rows have passed, and copies nothing when all rows pass.

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// leastPrunedRows is the size of table from which bounds and hints are worth consulting.
	leastPrunedRows = 256
	// longestMorsel is the most granules that a worker takes at once.
	longestMorsel = 8
)

type tableScan struct {
	*execution
	node     *plan.Scan
	conds    []plan.Expr
	outputs  []int
	sieves   []sievePredicate
	cutoff   cutoffPredicate // unset if there is none
	scanners local[scanner]
	counts   *plan.Measures // nil unless profiling
	out      sink
}

type granule struct {
	part   scan.Part
	number uint32
	// bounds are those of the part for the column of the cutoff, if there is one.
	bounds *scan.Bounds
}

// scanner is one worker's view of a granule.
type scanner struct {
	*tableScan
	filter           *eval.Filter
	current          granule
	rows             int
	vectors, scratch []*column.Vector
	live             []uint32
	output           assembler
}

func (e *execution) scan(n *plan.Scan, conds []plan.Expr, r request, out sink) error {
	table, err := e.open(n.Source)
	if err != nil {
		return err
	}
	table = e.inBuckets(table, n, conds)
	if indexed, ok := table.(scan.Indexed); ok && n.Access.Searches() {
		return e.scanIndexed(indexed, n, conds, r, out)
	}
	return e.scanTable(table, n, conds, r, out)
}

// scanTable reads the table of a scan, or some of its rows.
func (e *execution) scanTable(table scan.Table, n *plan.Scan, conds []plan.Expr, r request, out sink) error {
	t := &tableScan{execution: e, node: n, conds: conds, outputs: positions(n.Cols, r.columns), out: out}
	t.scanners, t.counts = make(local[scanner], e.workers), e.measures(n)
	if streamed, ok := table.(scan.Streamed); ok {
		return t.stream(streamed, r.hints)
	}
	parts, err := table.Parts(e.ctx)
	if err != nil || len(parts) == 0 {
		return err
	}
	rows := table.Rows()
	if rows >= leastPrunedRows {
		t.adopt(r.hints, rows)
	}
	granules, err := t.candidates(parts, rows >= leastPrunedRows)
	if err != nil || len(granules) == 0 {
		return err
	}
	if rows <= serialRows {
		return e.serially(len(granules), func(worker, task int) error { return t.read(worker, granules[task]) })
	}
	if t.cutoff.cutoff != nil {
		if granules, err = t.bestFirst(granules); err != nil {
			return err
		}
	}
	return t.readInParallel(granules)
}

func (t *tableScan) adopt(hints []hint, rows int64) {
	for _, h := range hints {
		switch position := slices.Index(t.node.Cols, h.column); {
		case position < 0:
		case h.cutoff != nil:
			t.cutoff = cutoffPredicate{position, h.cutoff}
		case h.keys.sieveFor(rows) != nil:
			t.sieves = append(t.sieves, sievePredicate{position, h.keys.sieve, hashtable.Hasher{}})
		}
	}
}

func (t *tableScan) scanner(worker int) (_ *scanner, err error) {
	s := t.scanners.get(worker)
	if s.filter != nil {
		return s, nil
	}
	s.tableScan, s.vectors, s.scratch = t, make([]*column.Vector, len(t.node.Cols)), make([]*column.Vector, len(t.node.Cols))
	s.live = []uint32{} // not nil, which would mean all rows
	s.filter, err = t.newFilter()
	return s, err
}

// candidates returns the granules that may hold rows that pass.
func (t *tableScan) candidates(parts []scan.Part, prune bool) ([]granule, error) {
	s, err := t.scanner(0)
	if err != nil {
		return nil, err
	}
	var granules []granule
	for _, part := range parts {
		numbers := selection.All(part.Granules())
		if prune {
			numbers = s.filter.Prune(func(i int) *scan.Bounds { return part.Bounds(t.node.IDs[i]) }, numbers)
		}
		var bounds *scan.Bounds
		if t.cutoff.cutoff != nil {
			bounds = part.Bounds(t.node.IDs[t.cutoff.position])
		}
		granules = slices.Grow(granules, len(numbers))
		for _, number := range numbers {
			granules = append(granules, granule{part, number, bounds})
		}
		if t.counts != nil {
			atomic.AddInt64(&t.counts.GranulesSkipped, int64(part.Granules()-len(numbers)))
		}
	}
	return granules, nil
}

// bestFirst orders granules by the best value that they may hold, so that the cutoff soon rules out the rest.
func (t *tableScan) bestFirst(granules []granule) ([]granule, error) {
	direction := column.Order{Descending: t.cutoff.cutoff.keys[0].Descending, NullsFirst: true}
	best := column.New(t.node.Cols[t.cutoff.position].DataType)
	for _, g := range granules {
		switch bounds := g.bounds; {
		case bounds == nil:
			best.AppendNull()
		case direction.Descending:
			best.AppendRow(bounds.Max, int(g.number))
		default:
			best.AppendRow(bounds.Min, int(g.number))
		}
	}
	ranking, err := new(order.Sorter).Sort(t.ctx, column.BatchOf(best), []order.Key{{Order: direction}})
	return selection.Pick(granules, ranking, make([]granule, len(granules))), err
}

// readInParallel reads the first granule before it starts other workers: a Limit is often content with it.
func (t *tableScan) readInParallel(granules []granule) error {
	if err := t.read(0, granules[0]); err != nil {
		return err
	}
	rest := granules[1:]
	morsel := min(1+len(rest)/(16*t.workers), longestMorsel)
	return t.parallel((len(rest)+morsel-1)/morsel, func(worker, task int) error {
		for _, g := range rest[task*morsel : min((task+1)*morsel, len(rest))] {
			if err := t.check(); err != nil {
				return err
			}
			if err := t.read(worker, g); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tableScan) read(worker int, g granule) error {
	if g.bounds != nil && len(t.cutoff.Prune(func(int) *scan.Bounds { return g.bounds }, []uint32{g.number})) == 0 {
		if t.counts != nil {
			atomic.AddInt64(&t.counts.GranulesSkipped, 1)
		}
		return nil
	}
	s, err := t.scanner(worker)
	if err != nil {
		return err
	}
	rows, err := s.filter.SelectFrom(s, s.moveTo(g))
	if err != nil || len(rows) == 0 {
		return err
	}
	return s.push(worker, rows)
}

// push yields rows that have passed, in halves if a copy of them would be too large.
func (s *scanner) push(worker int, rows []uint32) error {
	s.output.begin(len(rows))
	for _, position := range s.outputs {
		err := s.emit(position, rows)
		if half := len(rows) / 2; err != nil && errors.Is(err, function.ErrWide) {
			if err := s.push(worker, rows[:half]); err != nil {
				return err
			}
			return s.push(worker, rows[half:])
		} else if err != nil {
			return err
		}
	}
	return s.out(worker, &s.output.batch)
}

// picker is a part that must decode what it reads, and may find some rows of a granule sooner than all.
type picker interface {
	// Pick replaces the content of dst with the listed rows, or reports false and does nothing.
	Pick(granule int, id catalog.ColumnID, rows []uint32, dst *column.Vector) (bool, error)
}

// emit adds the rows that passed, of one column, to the output.
func (s *scanner) emit(i int, rows []uint32) error {
	if len(rows) == s.rows {
		v, err := s.Column(i)
		s.output.add(v)
		return err
	}
	dst := s.output.fresh(s.node.Cols[i].DataType)
	if part, ok := s.current.part.(picker); ok && s.vectors[i] == nil {
		if picked, err := part.Pick(int(s.current.number), s.node.IDs[i], rows, dst); picked || err != nil {
			s.countRead(dst)
			return err
		}
	}
	v, err := s.Column(i)
	if err != nil {
		return err
	}
	if size := v.Size() / s.rows * len(rows); size > dst.Held() {
		if err := function.CheckBatch(size, len(rows)); err != nil {
			return err
		}
	}
	dst.Gather(v, rows)
	return nil
}

func (s *scanner) countRead(v *column.Vector) {
	if s.counts != nil {
		atomic.AddInt64(&s.counts.BytesRead, int64(v.Size()))
	}
}

// moveTo makes a granule the current one, and returns its live rows.
func (s *scanner) moveTo(g granule) []uint32 {
	clear(s.vectors)
	rows, live := g.part.Live(int(g.number), s.live[:0])
	if s.current, s.rows = g, rows; live == nil {
		live = selection.All(rows)
	} else {
		s.live = live
	}
	if s.counts != nil {
		atomic.AddInt64(&s.counts.GranulesRead, 1)
		if s.conds != nil {
			atomic.AddInt64(&s.counts.Rows, int64(len(live)))
		}
	}
	return live
}

func (s *scanner) Len() int { return s.rows }

func (s *scanner) Column(i int) (_ *column.Vector, err error) {
	if s.vectors[i] != nil {
		return s.vectors[i], nil
	}
	if s.scratch[i] == nil {
		s.scratch[i] = column.New(s.node.Cols[i].DataType)
	}
	s.vectors[i], err = s.current.part.Read(int(s.current.number), s.node.IDs[i], s.scratch[i])
	if err == nil {
		s.countRead(s.vectors[i])
	}
	return s.vectors[i], err
}
