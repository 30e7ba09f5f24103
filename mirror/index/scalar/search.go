package scalar

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Costs are in the units of scan.Narrowing.Effort.
const (
	// seekCost is that of finding a span, and entryCost that of putting an entry of a btree in a bitmap.
	seekCost  = 200
	entryCost = 12
	// recheckCost is that of testing a row that an index has found.
	recheckCost = 30
)

// Searcher is an index of one segment. Its methods report false if it is not built, or turns out to be damaged.
type Searcher interface {
	// Cost returns about what Find would take, its seeks aside.
	Cost(spans scan.Spans) (float64, bool)
	// Find returns the rows, live or not, that have an entry in the spans. The caller must not change them.
	Find(spans scan.Spans) (*roaring.Bitmap, bool)
}

// Segment is the indexes of one segment.
type Segment struct {
	Rows int
	// Open returns an index, or nil if it is not there.
	Open func(catalog.Index) Searcher
}

// Search is a Step as far as it can be afforded in one segment.
type Search struct {
	step *Step
	// Cost is the least that Find takes.
	Cost     float64
	args     []*Search
	searcher Searcher
	rows     int
}

// Price returns the search of a step, or nil if it is impossible or would cost more than an allowance.
func (g Segment) Price(step *Step, allowance float64) *Search {
	if step == nil {
		return nil
	}
	s := &Search{step: step, rows: g.Rows}
	for _, arg := range step.Args {
		if next := g.Price(arg, allowance); next != nil {
			s.args, s.Cost = append(s.args, next), s.Cost+next.Cost
		} else if step.Operator != scan.And {
			return nil
		}
	}
	switch {
	case step.Operator == scan.And:
		if s.args == nil {
			return nil
		}
		slices.SortFunc(s.args, func(a, b *Search) int { return cmp.Compare(a.Cost, b.Cost) })
		s.Cost = s.args[0].Cost
	case step.Operator == scan.Not:
		s.Cost += float64(g.Rows) / 8
	case step.Columns != nil:
		if s.Cost = seekCost * float64(len(step.Spans)); s.Cost > allowance {
			return nil
		}
		if s.searcher = g.Open(step.Index); s.searcher == nil {
			return nil
		}
		cost, ok := s.searcher.Cost(step.Spans)
		if s.Cost += cost; !ok {
			return nil
		}
	}
	if s.Cost > allowance {
		return nil
	}
	return s
}

// Find returns the rows, live or not, among which are all that the condition holds for, and whether it holds for
// them all. It returns nil if an index has failed.
func (s *Search) Find() (rows *roaring.Bitmap, exact bool) { return s.find(false) }

// find spares no search if it must be thorough.
func (s *Search) find(thorough bool) (rows *roaring.Bitmap, exact bool) {
	switch s.step.Operator {
	case scan.And:
		return s.findAll(thorough)
	case scan.Or:
		found, exact := make([]*roaring.Bitmap, len(s.args)), true
		for i, arg := range s.args {
			rows, ok := arg.find(thorough)
			if found[i], exact = rows, exact && ok; rows == nil {
				return nil, false
			}
		}
		return union(found), exact
	case scan.Not:
		if rows, exact = s.args[0].find(true); !exact {
			return nil, false
		}
		return roaring.Flip(rows, 0, uint64(s.rows)), true
	default:
		return s.searcher.Find(s.step.Spans)
	}
}

// findAll stops when the rows that are left cost less to test than the next index does to search.
func (s *Search) findAll(thorough bool) (rows *roaring.Bitmap, exact bool) {
	exact = !s.step.Loose && len(s.args) == len(s.step.Args)
	for _, arg := range s.args {
		if rows != nil && !thorough && arg.Cost > recheckCost*float64(rows.GetCardinality()) {
			return rows, false
		}
		next, ok := arg.find(thorough)
		switch exact = exact && ok; {
		case next == nil:
		case rows == nil:
			rows = next
		default:
			rows = roaring.And(rows, next)
		}
	}
	return rows, exact
}

// BTree searches a sorted index of a segment with so many rows.
type BTree struct {
	*key.Index
	Rows int
}

// Cost implements Searcher.
func (x BTree) Cost(spans scan.Spans) (float64, bool) {
	entries, err := x.Estimate(spans)
	return entryCost * float64(entries), err == nil
}

// Find implements Searcher.
func (x BTree) Find(spans scan.Spans) (*roaring.Bitmap, bool) {
	var found []uint32
	for _, span := range spans {
		if !x.Walk(span, false, func(rows []uint32) bool {
			found = append(found, rows...)
			return true
		}) {
			return nil, false
		}
	}
	return rowset.BitmapOf(found, x.Rows), true
}
