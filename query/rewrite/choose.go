package rewrite

// A dynamic table that can answer does, unless planning shows something cheaper: another mirror of a lake table, or a
// table that has an index for the query.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// Costs, in rows scanned from the store.
const (
	lakeScanCost   = 1e12 // a usable mirror always beats the lake
	lakeFetchCost  = 2000
	indexedRowCost = 20
	coldRowCost    = 10
	// spared is the least share of a scan that an index is taken to do without.
	spared = 0.9
)

// steering is what sets one search apart from the others of its problem.
type steering struct {
	// preferred are mirrors that can fetch back, and are tried first, by any path. shunned are never tried.
	preferred, shunned []*definition
	// barred has why a use cannot fetch back.
	barred map[use]string
}

// choose returns the cheapest rewrite.
func (p *problem) choose() (*search, error) {
	mirrors := slices.DeleteFunc(slices.Clone(p.candidates), func(d *definition) bool { return !d.fetchesBack })
	if len(mirrors) == 0 {
		if s := p.search(steering{}); s.hidingAnIndex() == nil {
			return s, nil
		}
	}
	best, err := p.plan(steering{barred: map[use]string{}})
	for i := 0; err == nil && i < len(mirrors) && len(mirrors) > 1; i++ {
		var other *search
		if other, err = p.plan(steering{preferred: append(mirrors[i:i+1:i+1], best.preferred...), barred: best.barred}); err == nil {
			best = cheaper(best, other, "another mirror is at least as cheap")
		}
	}
	for last := best; err == nil && last.hidingAnIndex() != nil; {
		next := last.steering
		next.shunned = append(slices.Clip(next.shunned), last.hidingAnIndex())
		if last, err = p.plan(next); err == nil {
			best = cheaper(best, last, "another path is cheaper, by an index or by its size")
		}
	}
	return best, err
}

// hidingAnIndex returns a dynamic table that answers in place of an indexed table, or of an indexed rival, or nil.
func (s *search) hidingAnIndex() *definition {
	for _, d := range s.candidates {
		indexed := func(input catalog.ID) bool {
			return hasUsersIndex(s.version.Catalog().Table(input)) || slices.ContainsFunc(s.candidates, func(rival *definition) bool {
				return rival != d && hasUsersIndex(rival.table) && slices.Contains(rival.inputs, input)
			})
		}
		if !d.ofLake && slices.Contains(s.used, d.table.ID) && slices.ContainsFunc(d.inputs, indexed) {
			return d
		}
	}
	return nil
}

func hasUsersIndex(t *catalog.Table) bool {
	return slices.ContainsFunc(t.Indexes, func(index catalog.Index) bool { return index.Owner == 0 })
}

// cheaper returns the first of two searches unless the second costs less. It takes over what the choice depends on.
func cheaper(best, other *search, reason string) *search {
	if other.cost < best.cost {
		best, other = other, best
	}
	best.matched, best.Literal = append(best.matched, other.matched...), best.Literal || other.Literal
	for _, id := range other.used {
		best.reasons[id] = reason
	}
	return best
}

// plan searches until every fetch-back holds, and finds the cost.
func (p *problem) plan(way steering) (*search, error) {
	for {
		s := p.search(way)
		q, err := optimize.Query(s.Query, p.options.Open)
		if err != nil {
			return nil, err
		}
		// Whether a filter is selective enough depends on its constants.
		s.Literal = s.Literal || len(s.barred) > 0 || s.fetchBacks != nil && !hasLimit(q)
		if estimator := optimize.NewEstimator(p.options.Open); s.fetchBacksHold(q, estimator) {
			s.cost = costOf(q, estimator)
			q.Root = plan.Transform(q.Root, s.fetchFromSource)
			s.Optimized = &q
			return s, nil
		}
	}
}

func hasLimit(q plan.Query) (found bool) {
	plan.Walk(q.Root, func(n plan.Node) {
		_, limits := n.(*plan.Limit)
		found = found || limits
	})
	return found
}

func costOf(q plan.Query, estimator *optimize.Estimator) (cost float64) {
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			if cost += scanCost(n, estimator); n.Table.Kind == catalog.Lake {
				cost += lakeScanCost
			}
		case *plan.Filter:
			if table, ok := n.Input.(*plan.Scan); ok && table.Access.Searches() {
				cost -= max(0, scanCost(table, estimator)-indexedRowCost*estimator.Rows(n))
			}
		case *plan.Join:
			cost += estimator.Rows(n)
		case *plan.Search:
			if n.Index.Name != "" {
				cost -= spared * costOf(n.Filter.Passing, estimator)
			}
		case *plan.Fetch:
			if slices.ContainsFunc(n.IDs, plan.IsRemote) || isCold(n.Table) {
				cost += lakeFetchCost * estimator.Rows(n)
			}
		}
	})
	return cost
}

func scanCost(n *plan.Scan, estimator *optimize.Estimator) float64 {
	cost := estimator.Rows(n)
	if isCold(n.Table) {
		cost *= coldRowCost
	}
	if n.Access.Searches() {
		return (1 - spared) * cost
	}
	return cost
}
