package ingest

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// awaited returns the table for which the merger waits: one that lacks events of the current transaction, or else one
// with events whose END has not come. It is nil if there is none.
func (g *merger) awaited() *merged {
	i := slices.IndexFunc(g.tables, func(t *merged) bool {
		if g.current != nil {
			return !t.isComplete()
		}
		return slices.ContainsFunc(t.lanes, func(l *lane) bool { return len(l.chunks) > 0 })
	})
	if i < 0 {
		return nil
	}
	return g.tables[i]
}

func (g *merger) noteProgress() {
	if g.progressed = true; g.stalled {
		g.setStall(nil)
	}
}

func (g *merger) setStall(cause error) {
	g.stalled = cause != nil
	for _, t := range g.tables {
		t.update(func(s *state) { s.stall = cause })
	}
}

// look is what a merger does now and then while nothing arrives.
func (g *merger) look() error {
	t := g.awaited()
	if t != nil && g.current != nil {
		t.reachPastResent()
	}
	if g.progressed || t == nil || g.expectsMore() {
		g.moved, g.progressed = time.Now(), false
	}
	if g.stalled || time.Since(g.moved) < stallAfter {
		return nil
	}
	cause := g.explainStall(t)
	if g.aside != nil {
		return stopError{t.follower, cause}
	}
	g.options.Logger.Warn("a transaction is incomplete", zap.Error(cause), zap.String("hint", sqlerr.From(cause).Hint))
	g.setStall(cause)
	return nil
}

// expectsMore reports whether what is awaited may be in Kafka already, so that the delay is tarn's or the brokers'.
func (g *merger) expectsMore() bool {
	if !g.boundaries.Connected() || len(g.queue) == 0 && g.read.Behind(g.boundaries.Ends()) > 0 {
		return true
	}
	return slices.ContainsFunc(g.tables, func(t *merged) bool { return !t.reader.Connected() || !t.hasSeen(t.reader.Ends()) })
}

func (g *merger) explainStall(t *merged) error {
	if b := g.current; b != nil {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "transaction %s is incomplete: %s has %d of its %d events for %s",
			b.Name, t.topic(), t.counted, t.expected, t.table.Name).
			WithHint("It goes on when the connector sends the rest. If a filter or compaction has removed them, "+
				"ALTER TABLE %s SKIP TRANSACTION '%s' goes on without them.", t.sqlName(), b.Name)
	}
	l := t.lanes[slices.IndexFunc(t.lanes, func(l *lane) bool { return len(l.chunks) > 0 })]
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has no END for the transaction of %s partition %d offset %d",
		t.transactionTopic(), t.topic(), l.chunks[0].Partition, l.head().Offset).
		WithHint("It goes on when the connector sends it. Check that the connector runs, and that this is its transaction topic.")
}
