package eval

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/plan"
)

// Predicate is a condition on rows.
type Predicate interface {
	// Select returns those of one or more ascending rows for which the condition is true. It returns rows
	// itself, or writes to out, which has room for them all and may be the same memory.
	Select(source Source, rows, out []uint32) ([]uint32, error)
	// Prune returns the granules in which the condition may be true, and leaves its argument as it was.
	Prune(bounds Bounds, granules []uint32) []uint32
}

// Bounds describes column i of a source in each granule, or returns nil.
type Bounds func(i int) *scan.Bounds

func (c *compiler) predicates(conds []plan.Expr) []Predicate {
	predicates := make([]Predicate, len(conds))
	for i, cond := range conds {
		predicates[i] = c.predicate(cond)
	}
	return predicates
}

func (c *compiler) predicate(e plan.Expr) Predicate {
	if p := c.nullTest(e); p != nil {
		return p
	}
	if in := inputsOf(e); c.suitsDictionary(in) {
		c.inDictionary = true
		inner := c.predicate(e)
		c.inDictionary = false
		return &dictionaryPredicate{Predicate: inner, watch: dictionaryWatch{position: c.position(in.column)}}
	}
	switch e := e.(type) {
	case *plan.And:
		return c.filter(e.Args)
	case *plan.Or:
		return &anyPredicate{alternatives: c.predicates(e.Args)}
	}
	if p := c.comparison(e); p != nil {
		return p
	}
	if p := c.inequality(e); p != nil {
		return p
	}
	return &computedPredicate{program: c.program(e), cover: func() []rangePredicate { return c.cover(e) }}
}

// rangePredicate tests that a column is in a range.
type rangePredicate struct {
	position int
	values   Range
}

func (p *rangePredicate) Select(source Source, rows, out []uint32) ([]uint32, error) {
	v, err := source.Column(p.position)
	if err != nil {
		return nil, err
	}
	return p.values.Select(v, rows, out), nil
}

func (p *rangePredicate) Prune(bounds Bounds, granules []uint32) []uint32 {
	return p.values.Prune(bounds(p.position), granules)
}

// anyPredicate is an OR. Each alternative sees only the rows that those before it did not take.
type anyPredicate struct {
	alternatives []Predicate
	open, taken  []uint32
}

func (p *anyPredicate) Select(source Source, rows, out []uint32) ([]uint32, error) {
	p.open, p.taken = append(p.open[:0], rows...), selection.Sized(p.taken, len(rows))
	for _, alternative := range p.alternatives {
		taken, err := alternative.Select(source, p.open, p.taken)
		if err != nil || len(taken) == len(p.open) {
			return rows, err
		}
		p.open = selection.Without(p.open, taken, p.open)
	}
	return selection.Without(rows, p.open, out), nil
}

func (p *anyPredicate) Prune(bounds Bounds, granules []uint32) []uint32 {
	var kept []uint32
	for _, alternative := range p.alternatives {
		kept = selection.Union(kept, alternative.Prune(bounds, granules), nil)
	}
	return kept
}

// computedPredicate is any boolean expression.
type computedPredicate struct {
	program *Program
	places  []uint32
	// cover returns ranges that between them hold every row that passes, or nil. It runs at most once.
	cover  func() []rangePredicate
	ranges []rangePredicate
}

func (p *computedPredicate) Select(source Source, rows, out []uint32) ([]uint32, error) {
	v, err := p.program.value(source, rows)
	switch {
	case err != nil:
		return nil, err
	case v.Len() == 1 && !v.IsNull(0) && column.Values[bool](v)[0]:
		return rows, nil
	case v.Len() == 1:
		return out[:0], nil
	case len(rows) == source.Len():
		return selection.True(v, rows, out), nil
	}
	p.places = selection.Sized(p.places, len(rows))
	return selection.Pick(rows, selection.True(v, selection.All(len(rows)), p.places), out), nil
}

func (p *computedPredicate) Prune(bounds Bounds, granules []uint32) []uint32 {
	if p.cover != nil {
		p.ranges, p.cover = p.cover(), nil
	}
	if p.ranges == nil {
		return granules
	}
	var kept []uint32
	for _, r := range p.ranges {
		kept = selection.Union(kept, r.Prune(bounds, granules), nil)
	}
	return kept
}
