package exec

import (
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/plan"
)

// prober joins one worker's left batches with a table. Its output keeps the order of the left rows.
type prober struct {
	*joinTable
	worker  int
	payload []*column.Vector // the right columns that are yielded
	yields  int              // the rows yielded so far

	batch    *column.Batch
	leftKeys []*column.Vector
	step     int // the most pairs that are handled at once

	finder     hashtable.Probe
	bands      bands
	filters    map[*search]*eval.Filter
	candidates pairs
	padded     pairs
	source     pairSource
	found      []bool
	open       []uint32
	output     assembler
}

// pairs lists left rows, each with a right row.
type pairs struct{ left, right []uint32 }

func (p pairs) resized(n int) pairs {
	return pairs{selection.Sized(p.left, n), selection.Sized(p.right, n)}
}

func (p pairs) first(n int) pairs { return pairs{p.left[:n], p.right[:n]} }

func (p *prober) push(b *column.Batch) error {
	p.batch, p.leftKeys, p.step = b, pick(p.leftKeys, b, p.left.keys), rowsOfWidth(p.width)
	if p.matches.index.Next != nil {
		p.step = rowsOfWidth(p.width + widest(b.Columns))
	}
	if p.edges != nil {
		if err := p.findBands(); err != nil {
			return err
		}
	}
	switch p.node.Kind {
	case plan.InnerJoin, plan.RightJoin:
		return p.eachMatch(p.pushPairs)
	case plan.LeftJoin, plan.FullJoin, plan.SingleJoin:
		return p.pushPadded()
	case plan.RightSemiJoin, plan.RightAntiJoin:
		return p.eachMatch(func(pairs) error { return nil })
	case plan.MarkJoin:
		return p.pushMarked()
	}
	rows, err := p.having(&p.matches, selection.All(b.Rows), p.node.Kind == plan.SemiJoin)
	if err != nil || len(rows) == 0 {
		return err
	}
	p.output.begin(len(rows))
	p.output.gather(b.Columns[:p.left.yielded], rows)
	return p.out(p.worker, &p.output.batch)
}

func (p *prober) pushPairs(matches pairs) error {
	before := p.yields
	if p.yields += len(matches.left); before == 0 {
		p.payload = p.rows.Columns[:p.right.yielded]
	}
	if before < column.BatchRows && p.yields >= column.BatchRows {
		p.payload = p.encodedColumns()
	}
	p.output.begin(len(matches.left))
	p.output.gather(p.batch.Columns[:p.left.yielded], matches.left)
	p.output.gather(p.payload, matches.right)
	return p.out(p.worker, &p.output.batch)
}

// pushPadded pushes the matches, and in their places the left rows that have none.
func (p *prober) pushPadded() error {
	next, waiting := uint32(0), p.padded.first(0) // next is the first left row that has not been added
	add := func(left, right uint32) (err error) {
		waiting.left, waiting.right, next = append(waiting.left, left), append(waiting.right, right), left+1
		if len(waiting.left) == p.step {
			err, waiting = p.pushPairs(waiting), waiting.first(0)
		}
		return err
	}
	padTo := func(end uint32) (err error) {
		for next < end && err == nil {
			err = add(next, uint32(p.count))
		}
		return err
	}
	err := p.eachMatch(func(matches pairs) error {
		for i, left := range matches.left {
			if left < next && p.node.Kind == plan.SingleJoin {
				return sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
			}
			if err := padTo(left); err != nil {
				return err
			}
			if err := add(left, matches.right[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = padTo(uint32(p.batch.Rows))
	}
	if p.padded = waiting; err != nil || len(waiting.left) == 0 {
		return err
	}
	return p.pushPairs(waiting)
}

func (p *prober) pushMarked() error {
	b := p.batch
	p.output.begin(b.Rows)
	p.output.add(b.Columns[:p.left.yielded]...)
	marks := p.output.fresh(p.node.Mark.DataType)
	open, err := p.having(&p.matches, selection.All(b.Rows), false)
	if err != nil {
		return err
	}
	copy(column.Extend[bool](marks, b.Rows), p.found)
	if p.unknown.index != nil {
		err = p.markUnknown(&p.unknown, slices.Clone(open), marks)
	}
	if tested := p.leftKeys[len(p.node.Keys):]; err == nil && p.hashesTest && tested[0].HasNulls() {
		err = p.markUnknown(&p.unknownLeft, selection.Flagged(tested[0].Nulls, true, selection.All(b.Rows), make([]uint32, b.Rows)), marks)
	}
	if err != nil {
		return err
	}
	return p.out(p.worker, &p.output.batch)
}

func (p *prober) markUnknown(s *search, rows []uint32, marks *column.Vector) error {
	rows, err := p.having(s, rows, true)
	if len(rows) > 0 {
		nulls := marks.NullFlags()
		for _, row := range rows {
			nulls[row] = true
		}
	}
	return err
}

// eachMatch visits the matching pairs in the order of their left rows, and marks their right rows.
func (p *prober) eachMatch(visit func(pairs) error) error {
	s := &p.matches
	chains := p.chains(s, selection.All(p.batch.Rows))
	if kind := p.node.Kind; (kind == plan.RightSemiJoin || kind == plan.RightAntiJoin) && len(s.conds) == 0 {
		chains = p.unclaimed(chains)
	}
	for len(chains.left) > 0 {
		var candidates pairs
		candidates, chains = p.follow(s.index.Next, chains)
		matches, err := p.confirm(s, candidates)
		if err != nil {
			return err
		}
		if p.matched != nil {
			for _, right := range matches.right {
				p.mark(right)
			}
		}
		if len(matches.left) > 0 {
			if err := visit(matches); err != nil {
				return err
			}
		}
	}
	return nil
}

// unclaimed drops the left rows whose chain another with the same key has set out to mark.
func (p *prober) unclaimed(chains pairs) pairs {
	mismatches, kept := p.finder.Mismatches(p.matches.index, p.leftKeys, chains.left, chains.right), 0
	for i, head := range chains.right {
		chains.left[kept], chains.right[kept] = chains.left[i], head
		kept += branchless.Bit(mismatches != nil && mismatches[i] != 0 || p.mark(head))
	}
	return chains.first(kept)
}

// follow takes at most a step of pairs off the front of the chains.
func (p *prober) follow(next []uint32, chains pairs) (candidates, rest pairs) {
	if next == nil {
		n := min(p.step, len(chains.left))
		return chains.first(n), pairs{chains.left[n:], chains.right[n:]}
	}
	left, right, step := p.candidates.left[:0], p.candidates.right[:0], p.step
	done := 0
	for ; done < len(chains.left); done++ {
		row, stop := chains.right[done], p.stop(chains.left[done])
		for ; row != hashtable.End && row != stop && len(left) < step; row = next[row] {
			left, right = append(left, chains.left[done]), append(right, row)
		}
		if row != hashtable.End && row != stop {
			chains.right[done] = row
			break
		}
	}
	p.candidates = pairs{left, right}
	return p.candidates, pairs{chains.left[done:], chains.right[done:]}
}

// having returns the listed left rows for which the search finds a right row, or those for which it finds
// none, and flags the former in found. A row's chain is followed only until it has a match.
func (p *prober) having(s *search, rows []uint32, wanted bool) ([]uint32, error) {
	p.found, p.open = selection.Sized(p.found, p.batch.Rows), selection.Sized(p.open, len(rows))
	clear(p.found)
	for part := range slices.Chunk(rows, p.step) {
		chains := p.chains(s, part)
		for burst := 1; len(chains.left) > 0; burst = min(2*burst, p.step/max(len(chains.left), 1)) {
			matches, err := p.confirm(s, p.advance(s.index.Next, chains, burst))
			if err != nil {
				return nil, err
			}
			for _, left := range matches.left {
				p.found[left] = true
			}
			kept := 0
			for i, left := range chains.left {
				chains.left[kept], chains.right[kept] = left, chains.right[i]
				kept += branchless.Bit(!p.found[left]) & branchless.Bit(chains.right[i] != hashtable.End)
			}
			chains = chains.first(kept)
		}
	}
	return selection.Flagged(p.found, wanted, rows, p.open), nil
}

// advance takes at most burst pairs off each chain.
func (p *prober) advance(next []uint32, chains pairs, burst int) pairs {
	p.candidates = p.candidates.resized(len(chains.left) * burst)
	left, right, n := p.candidates.left, p.candidates.right, 0
	for i, row := range chains.right {
		for end := n + burst; n < end && row != hashtable.End; n++ {
			left[n], right[n] = chains.left[i], row
			if row = hashtable.End; next != nil && next[right[n]] != p.stop(left[n]) {
				row = next[right[n]]
			}
		}
		chains.right[i] = row
	}
	return p.candidates.first(n)
}

// confirm keeps, in place, the candidates whose keys are equal and that pass the search's conditions.
func (p *prober) confirm(s *search, candidates pairs) (_ pairs, err error) {
	if mismatches := p.finder.Mismatches(s.index, p.leftKeys[:s.keys], candidates.left, candidates.right); mismatches != nil {
		kept := 0
		for i, mismatch := range mismatches {
			candidates.left[kept], candidates.right[kept] = candidates.left[i], candidates.right[i]
			kept += branchless.Bit(mismatch == 0)
		}
		candidates = candidates.first(kept)
	}
	if len(s.conds) == 0 || len(candidates.left) == 0 {
		return candidates, p.check()
	}
	if p.filters[s] == nil {
		if p.filters == nil {
			p.filters = map[*search]*eval.Filter{}
		}
		columns := slices.Concat(p.left.columns, p.right.columns)
		if p.filters[s], err = eval.CompileFilter(s.conds, columns, p.Functions, p.Params); err != nil {
			return pairs{}, err
		}
	}
	p.source.reset(p.batch.Columns[:len(p.left.columns)], p.rows.Columns[:len(p.right.columns)], candidates)
	passed, err := p.filters[s].SelectFrom(&p.source, selection.All(len(candidates.left)))
	if err != nil {
		return pairs{}, err
	}
	return pairs{selection.Pick(candidates.left, passed, candidates.left), selection.Pick(candidates.right, passed, candidates.right)}, p.check()
}

// pairSource shows pairs to a filter as rows of the left columns and then the right.
type pairSource struct {
	left, right []*column.Vector
	pairs       pairs
	gathered    []*column.Vector
	current     []bool
}

func (s *pairSource) reset(left, right []*column.Vector, rows pairs) {
	if s.gathered == nil {
		s.gathered, s.current = make([]*column.Vector, len(left)+len(right)), make([]bool, len(left)+len(right))
	}
	s.left, s.right, s.pairs = left, right, rows
	clear(s.current)
}

func (s *pairSource) Len() int { return len(s.pairs.left) }

func (s *pairSource) Column(i int) (*column.Vector, error) {
	if s.current[i] {
		return s.gathered[i], nil
	}
	vectors, place, rows := s.left, i, s.pairs.left
	if i >= len(s.left) {
		vectors, place, rows = s.right, i-len(s.left), s.pairs.right
	}
	if s.gathered[i] == nil {
		s.gathered[i] = column.New(vectors[place].Type)
	}
	s.gathered[i].Gather(vectors[place], rows)
	s.current[i] = true
	return s.gathered[i], nil
}
