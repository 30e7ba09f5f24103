// Package optimize turns a bound plan into one that the executor runs well. Each pass keeps the identity of
// the columns that the nodes above read, and may leave extra ones for the pruning pass to drop.
package optimize

import (
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// Opener gives the table behind a source, for its statistics.
type Opener func(plan.Source) (scan.Table, error)

// Query returns a plan with the same result as q, and no subqueries or lateral joins. The plan holds no
// snapshot, so it can run against any version with the same catalog.
func Query(q plan.Query, open Opener) (plan.Query, error) {
	q, err := Normalize(q)
	if err != nil {
		return plan.Query{}, err
	}
	e := NewEstimator(open)
	if q, err = scoreTexts(e.useSearch(eachTree(q, dropSummedZeros))); err != nil {
		return plan.Query{}, err
	}
	q = eachTree(q, e.orderJoins)
	q = eachTree(q, e.useIndexes)
	q = prune(q)
	q = eachTree(q, e.deferColumns)
	return eachTree(prune(q), e.chooseAccess), nil
}

// AsOrdered is Query for a plan that is already normalised and has its joins in the right order, as a delta plan has.
func AsOrdered(q plan.Query, open Opener) plan.Query {
	e := NewEstimator(open)
	e.lookupCost = deltaLookupCost
	q = eachTree(inlineSingleReaders(prune(q)), e.orientJoins)
	return prune(eachTree(q, e.useIndexes))
}

// Normalize applies the passes that need no statistics. In its result each condition is as low as it can
// go, and joins have no Keys yet.
func Normalize(q plan.Query) (plan.Query, error) {
	var d decorrelator
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node { return d.node(simplifyNode(n)) })
	if d.err != nil {
		return plan.Query{}, d.err
	}
	q = inlineSingleReaders(q)
	q = eachTree(q, func(n plan.Node) plan.Node { return pushDown(n, nil) })
	return prune(q), nil
}

// eachTree applies a pass, which takes Shared nodes for leaves, to the root and to each shared query.
func eachTree(q plan.Query, pass func(plan.Node) plan.Node) plan.Query {
	done := map[*plan.Query]bool{}
	q.Root = pass(plan.Transform(q.Root, func(n plan.Node) plan.Node {
		// Transform has made this copy of the query, so it can be changed in place.
		if shared, ok := n.(*plan.Shared); ok && !done[shared.Query] {
			done[shared.Query] = true
			shared.Query.Root = pass(shared.Query.Root)
		}
		return n
	}))
	return q
}

// inlineSingleReaders puts each shared query that has one reader in that reader's place, unless it must
// run exactly once.
func inlineSingleReaders(q plan.Query) plan.Query {
	readers, recursive := map[*plan.Column]int{}, false
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Shared:
			if len(n.Query.Output) > 0 {
				readers[n.Query.Output[0]]++
			}
		case *plan.Recursive:
			recursive = true
		}
	})
	if len(readers) == 0 || recursive {
		return q
	}
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		shared, ok := n.(*plan.Shared)
		if !ok || len(shared.Cols) == 0 || readers[shared.Query.Output[0]] != 1 {
			return n
		}
		return &plan.Project{Input: shared.Query.Root, Cols: shared.Cols, Exprs: plan.Exprs(shared.Query.Output)}
	})
	return q
}
