package query

// What a session keeps between statements is weighed, so that it has a bound, and so that a client which sits on it can
// be told from one that holds nothing.

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// A statement's trees and plan are taken to need statementWeight bytes, and textWeight for each of its text.
	statementWeight, textWeight = 4 << 10, 64
	// partWeight is for a node or an expression of a plan, and cursorWeight for a query that is suspended.
	partWeight, cursorWeight = 128, 128 << 10
	// heaviestPlan is the most that a plan may weigh beyond its text and still be kept.
	heaviestPlan = 4 << 20
	// commonWeight is what a driver's cache of statements comes to, most of which sessions share.
	commonWeight = 8 << 20
)

// weighText bounds the memory of a parsed statement. Most of a long one is literals.
func weighText(text string) int {
	return statementWeight + textWeight*min(len(text), maxCachedText) + 8*len(text)
}

func weighValues(values []*column.Vector) (weight int) {
	for _, v := range values {
		weight += partWeight + v.Size()
	}
	return weight
}

// weighPlan counts the constants that have been computed, and the views that have been expanded, too.
func weighPlan(q plan.Query) (weight int) {
	count := func(e plan.Expr) bool {
		if weight += partWeight; plan.IsConst(e) {
			weight += e.(*plan.Const).Value.Size()
		}
		return false
	}
	plan.Walk(q.Root, func(n plan.Node) {
		weight += partWeight
		for _, e := range plan.ExprsOf(n) {
			plan.Contains(e, count)
		}
	})
	return weight
}

// keepings is the weight of a session's prepared statements and portals.
type keepings struct {
	weight int
	gauge  memory.Gauge
}

// takeOn adds to what the session keeps. It has a quarter of the budget at most, besides one of any size.
func (s *Session) takeOn(weight int) error {
	const purpose = "prepared statements and cursors"
	if most := s.Memory().Limit() / 4; int64(s.kept.weight) > max(most, commonWeight) {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s", purpose).
			WithDetail("Those of one session may take %d bytes.", most).WithHint("Close those that are no longer needed.")
	}
	if err := s.kept.gauge.Reach((s.kept.weight+weight)/4, purpose); err != nil {
		return err
	}
	s.kept.weight += weight
	return nil
}

// Memory returns the budget, through which what is taken counts as this session's.
func (s *Session) Memory() *memory.Budget { return s.share.Budget() }

// Wait says that the session waits for its client until Resume, and that its driver holds some bytes meanwhile. If that
// goes on while others lack memory, the session may be terminated.
func (s *Session) Wait(held int) {
	if s.tx.store != nil {
		held += s.tx.store.Buffered()
	}
	s.share.Wait(held + max(s.kept.weight-commonWeight, 0))
}

// Resume ends a wait.
func (s *Session) Resume() { s.share.Resume() }
