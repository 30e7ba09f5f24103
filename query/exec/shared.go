package exec

import (
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

// sharedResult is the output of a shared query, which is kept until the statement ends.
type sharedResult struct {
	reader *plan.Shared // the node that ran it
	space  *spill.Space
	chunks spill.Chunks
}

func (e *execution) readShared(n *plan.Shared, r request, out sink) error {
	chunks, err := e.sharedRows(n)
	if err != nil || len(chunks) == 0 {
		return err
	}
	return e.replay(chunks, e.arrange(n.Cols, r.columns, out))
}

// sharedRows runs a shared query, unless it has been run.
func (e *execution) sharedRows(n *plan.Shared) (_ spill.Chunks, err error) {
	if result := e.shared[n.Query]; result != nil {
		return result.chunks, nil
	}
	if e.shared == nil {
		e.shared = map[*plan.Query]*sharedResult{}
	}
	result := &sharedResult{reader: n, space: e.newSpace("a WITH query")}
	e.shared[n.Query] = result
	result.chunks, err = e.collect(result.space, func(out sink) error { return e.query(*n.Query, out) })
	return result.chunks, err
}

func (e *execution) dropShared() {
	for _, result := range e.shared {
		e.closeSpace(result.reader, result.space)
	}
}
