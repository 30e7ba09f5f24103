package exec

import (
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

// recursive pushes each round's rows as they come, so that a Limit can end a recursion that never would.
func (e *execution) recursive(n *plan.Recursive, r request, out sink) error {
	space := e.newSpace("a recursive query")
	defer e.closeSpace(n, space)
	if e.rounds == nil {
		e.rounds = map[*plan.Work]spill.Chunks{}
	}
	defer delete(e.rounds, n.Work)
	out = e.arrange(n.Cols, r.columns, out)
	var seen *seenRows
	if n.Distinct {
		seen = &seenRows{groups: hashtable.NewGrouper(plan.Types(n.Cols)), hold: space.Hold()}
	}
	for q := n.Initial; ; q = n.Step {
		round, err := e.collect(space, func(keep sink) error {
			return e.query(q, seen.dropping(func(worker int, b *column.Batch) error {
				if err := keep(worker, b); err != nil {
					return err
				}
				return out(worker, b)
			}))
		})
		if err != nil || len(round) == 0 {
			return err
		}
		e.rounds[n.Work].Release()
		e.rounds[n.Work] = round
	}
}

// seenRows is the distinct rows of a recursion so far.
type seenRows struct {
	mutex  sync.Mutex
	groups *hashtable.Grouper
	hold   spill.Hold
}

// dropping returns a sink that passes on only new rows, or all rows if s is nil.
func (s *seenRows) dropping(out sink) sink {
	if s == nil {
		return out
	}
	return func(worker int, b *column.Batch) error {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		rows := s.groups.Keys()
		known := rows.Rows
		s.groups.Assign(b.Columns, b.Rows)
		if err := s.hold.Need(s.groups.Size()); err != nil || rows.Rows == known {
			return err
		}
		return out(worker, rows.Slice(known, rows.Rows))
	}
}
