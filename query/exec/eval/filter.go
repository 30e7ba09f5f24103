package eval

import (
	"math"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// leastTimedRows is the size from which a batch is worth reading the clock for.
	leastTimedRows = 256
	// reviewPeriod is the number of timed batches between changes of order.
	reviewPeriod = 8
	// A hint that passes more than uselessShare of its rows rests for restingReviews.
	uselessShare   = 0.8
	restingReviews = 8
)

// Filter finds the rows that pass a list of conditions. It serves one goroutine and one statement.
//
// It learns to try first the conditions that drop the most rows for their time. One that can fail stays
// behind all those that were listed before it.
type Filter struct {
	conjunction
	rows []uint32
	pace pace
}

type conjunction struct {
	terms   []*term // in the order in which they are tried
	batches int
}

type term struct {
	Predicate
	listed           int
	canFail, hint    bool
	resting          int
	seen, kept, time float64
}

// CompileFilter prepares conds for batches that hold the given columns, in that order.
func CompileFilter(conds []plan.Expr, columns []*plan.Column, env *function.Env, params []*column.Vector) (*Filter, error) {
	c := newCompiler(columns, env, params)
	return &Filter{conjunction: *c.filter(conds)}, c.err
}

func (c *compiler) filter(conds []plan.Expr) *conjunction {
	all := new(conjunction)
	for _, cond := range conds {
		p := c.predicate(cond)
		r, isRange := p.(*rangePredicate)
		if !isRange || !all.absorb(r) {
			canFail := !isRange && (plan.CanFail(cond) || inputsOf(cond).volatile)
			all.terms = append(all.terms, &term{Predicate: p, listed: len(all.terms), canFail: canFail})
		}
	}
	return all
}

func (c *conjunction) absorb(r *rangePredicate) bool {
	return slices.ContainsFunc(c.terms, func(t *term) bool {
		earlier, ok := t.Predicate.(*rangePredicate)
		return ok && earlier.absorb(r)
	})
}

// AddHint adds a condition that cannot fail, and that the filter applies only while that pays.
func (f *Filter) AddHint(p Predicate) {
	f.terms = append(f.terms, &term{Predicate: p, listed: len(f.terms), hint: true})
}

// Select returns, in ascending order, the rows of b for which every condition is true. The result is
// valid until the next call.
func (f *Filter) Select(b *column.Batch) ([]uint32, error) {
	return f.SelectFrom(batchSource{b}, selection.All(b.Rows))
}

// SelectFrom is Select for some ascending rows of a source.
func (f *Filter) SelectFrom(source Source, rows []uint32) ([]uint32, error) {
	if len(f.terms) == 0 {
		return rows, nil
	}
	f.rows = selection.Sized(f.rows, len(rows))
	passed := f.rows[:0]
	for rest := rows; len(rest) > 0; {
		var part []uint32
		n, err := f.pace.fit(len(rest), func(n int) (err error) {
			part, err = f.conjunction.Select(source, rest[:n], f.rows[len(passed):len(passed)+n])
			return err
		})
		if err != nil || n == len(rows) {
			return part, err
		}
		passed, rest = append(passed, part...), rest[n:]
	}
	return passed, nil
}

func (c *conjunction) Select(source Source, rows, out []uint32) (_ []uint32, err error) {
	timed := len(rows) >= leastTimedRows && (len(c.terms) > 1 || len(c.terms) == 1 && c.terms[0].hint)
	var start time.Time
	var spent time.Duration
	if timed {
		if c.batches++; c.batches%reviewPeriod == 0 || c.batches == 2 {
			c.review()
		}
		start = time.Now()
	}
	for _, t := range c.terms {
		seen := len(rows)
		if seen == 0 || t.resting > 0 {
			continue
		}
		if rows, err = t.Select(source, rows, out); err != nil {
			return nil, err
		}
		if timed {
			now := time.Since(start)
			t.seen, t.kept, t.time = t.seen+float64(seen), t.kept+float64(len(rows)), t.time+float64(now-spent)
			spent = now
		}
	}
	return rows, nil
}

// Prune returns the granules in which every condition may be true.
func (c *conjunction) Prune(bounds Bounds, granules []uint32) []uint32 {
	for _, t := range c.terms {
		granules = t.Prune(bounds, granules)
	}
	return granules
}

// review orders the terms by their record, and lets that record fade.
func (c *conjunction) review() {
	for _, t := range c.terms {
		if t.resting > 0 {
			t.resting--
		} else if t.hint && t.kept > uselessShare*t.seen {
			t.resting = restingReviews
		}
		t.seen, t.kept, t.time = t.seen/2, t.kept/2, t.time/2
	}
	for placed := range c.terms {
		rest := c.terms[placed:]
		earliest := slices.MinFunc(rest, func(a, b *term) int { return a.listed - b.listed })
		best := slices.Index(rest, earliest)
		for i, t := range rest {
			if !t.canFail && t.price() < rest[best].price() {
				best = i
			}
		}
		rest[0], rest[best] = rest[best], rest[0]
	}
}

// price is the time that the term takes to drop a row.
func (t *term) price() float64 {
	if t.kept >= t.seen {
		return math.Inf(1)
	}
	return t.time / (t.seen - t.kept)
}
