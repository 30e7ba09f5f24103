package exec

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// isEmpty reports whether n is seen to have no rows without running it. If the caller is going to run it
// otherwise, shared queries that it would run are run now.
func (e *execution) isEmpty(n plan.Node, willRun bool) (bool, error) {
	switch n := n.(type) {
	case *plan.Scan:
		table, err := e.open(n.Source)
		return err == nil && table.Rows() == 0, err
	case *plan.Values:
		return len(n.Rows) == 0, nil
	case *plan.Data:
		return n.Batch.Rows == 0, nil
	case *plan.Shared:
		if !willRun && e.shared[n.Query] == nil {
			return e.isEmptyQuery(n.Query)
		}
		chunks, err := e.sharedRows(n)
		return len(chunks) == 0, err
	case *plan.Join:
		return e.isEmptyJoin(n, willRun)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return e.isEmpty(n.Input, willRun)
		}
	case *plan.Union:
		for _, input := range n.Inputs {
			if empty, err := e.isEmpty(input, willRun); !empty {
				return false, err
			}
		}
		return true, nil
	case *plan.Filter:
		return e.isEmpty(n.Input, willRun)
	case *plan.Project:
		return e.isEmpty(n.Input, willRun)
	case *plan.Lookup:
		return e.isEmpty(n.Input, willRun)
	case *plan.Fetch:
		return e.isEmpty(n.Input, willRun)
	case *plan.Sort, *plan.Limit, *plan.Window, *plan.Expand:
		return e.isEmpty(plan.Inputs(n)[0], willRun)
	}
	return false, nil
}

// isEmptyQuery examines a shared query only once, however many paths lead to it.
func (e *execution) isEmptyQuery(q *plan.Query) (empty bool, err error) {
	empty, examined := e.emptiness[q]
	if !examined {
		if e.emptiness == nil {
			e.emptiness = map[*plan.Query]bool{}
		}
		empty, err = e.isEmpty(q.Root, false)
		e.emptiness[q] = empty
	}
	return empty, err
}

func (e *execution) isEmptyJoin(n *plan.Join, willRun bool) (bool, error) {
	if !keepsLeft(n.Kind) {
		if empty, err := e.isEmpty(n.Right, false); empty || err != nil {
			return empty, err
		}
	}
	if keepsRight(n.Kind) {
		return false, nil
	}
	return e.isEmpty(n.Left, willRun && keepsLeft(n.Kind))
}

// keepsLeft reports whether a kind of join yields left rows that have no match.
func keepsLeft(kind plan.JoinKind) bool {
	return slices.Contains([]plan.JoinKind{plan.LeftJoin, plan.FullJoin, plan.AntiJoin, plan.SingleJoin, plan.MarkJoin}, kind)
}

// keepsRight reports whether a kind of join yields right rows that have no match.
func keepsRight(kind plan.JoinKind) bool {
	return kind == plan.RightJoin || kind == plan.FullJoin || kind == plan.RightAntiJoin
}
