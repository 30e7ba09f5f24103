package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// A merger applies source transactions whole and in the order of their commits.
//
//  1. The transaction topic gives the order, and how many events each transaction has for each table.
//  2. Each partition has its events in that order too, except that a connector that restarts goes back and sends some
//     again. So the next event that is needed is at the head of a partition, once those sent again are dropped.
//  3. Events are picked until the counts are met. Only picks up to the end of a transaction are ever committed, with the
//     offsets that they reach, so nothing that waits needs to be stored.
//  4. Rows in no transaction, such as a snapshot's, are picked as they come to the head of their partition.
//
// Any gap or repeat in the transaction topic means that a connector has restarted, and an END may then be lost or count
// wrongly. So there, and at the start, nothing is complete until each partition is read to where it then ends, or to a
// later transaction.

const (
	// stallAfter is how long a transaction may be incomplete, with nothing arriving, before that is reported.
	stallAfter = 5 * time.Second
	// lookEvery is how often a merger that waits looks further than the heads of the partitions.
	lookEvery = 50 * time.Millisecond
	// Picks are written once there are this many, or once they hold chunks of this many bytes.
	mostPicks, mostPickedBytes = 8192, 8 << 20
	// clockEvery is how many transactions are picked between looks at the clock.
	clockEvery = 256
)

type merger struct {
	*session
	tables     []*merged
	byName     map[string][]*merged // of the source's tables, as they are met
	boundaries *changelog.Reader
	arrivals   chan arrival

	// queue has the chunks of the transaction topic that are not used up, and next is the first boundary that is not.
	queue []*changelog.Chunk
	next  int
	// read is the place in the transaction topic up to which all is picked.
	read changelog.Position
	// begun is the transaction whose BEGIN came last, if no END has since.
	begun changelog.Stamp
	// doubtful says that the partitions' ends must be listed before the next transaction.
	doubtful bool
	// current is the END whose events are being picked, or nil.
	current *changelog.Boundary

	picks       int
	pickedBytes int64
	// torn says that part of a transaction has been written, so that nothing can be committed.
	torn bool
	// since is when the first of the whole picks that are not committed was made, or zero if there are none.
	since time.Time
	// moved is when the merger was last seen to have picked or dropped something, or to have nothing to wait for.
	moved               time.Time
	progressed, stalled bool
	// lead is how far the tables that have joined were at ledAt.
	lead  int64
	ledAt time.Time
}

// arrival is a chunk for a table, or for the transaction topic if that is nil. Without a chunk, the reader has failed.
type arrival struct {
	table *merged
	chunk *changelog.Chunk
}

func (s *session) followTransactions() error {
	g := &merger{session: s, byName: map[string][]*merged{}, arrivals: make(chan arrival), doubtful: true, moved: time.Now()}
	for i, m := range s.members {
		t, err := g.newMerged(m)
		if err != nil {
			return err
		}
		if g.tables = append(g.tables, t); i == 0 || t.progress.Read.Next(0) < g.read.Next(0) {
			g.read = t.progress.Read.Clone()
		}
	}
	var err error
	if g.boundaries, err = s.cluster.ReadBoundaries(s.members[0].table, g.read); err != nil {
		return stopError{nil, err}
	}
	defer g.boundaries.Close()
	defer g.release()

	ctx, cancel := context.WithCancel(s.ctx)
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	defer cancel()
	forwarding.Go(func() { g.forward(ctx, nil, g.boundaries) })
	for _, t := range g.tables {
		forwarding.Go(func() { g.forward(ctx, t, t.reader) })
	}
	if err := g.announce(g.describe); err != nil {
		return err
	} else if err := g.listEnds(); err != nil {
		return err
	}
	g.doubtful = true
	return g.run()
}

func (g *merger) forward(ctx context.Context, t *merged, reader *changelog.Reader) {
	for open := true; open; {
		a := arrival{table: t}
		select {
		case a.chunk, open = <-reader.Chunks():
		case <-ctx.Done():
			return
		}
		select {
		case g.arrivals <- a:
		case <-ctx.Done():
			if open {
				a.chunk.Release()
			}
			return
		}
	}
}

func (g *merger) release() {
	for _, chunk := range g.queue {
		chunk.Release()
	}
	for _, t := range g.tables {
		t.release()
	}
}

// describe completes the state that is announced.
func (g *merger) describe(s *state) {
	level := !slices.ContainsFunc(g.tables, func(t *merged) bool { return t.progress.Read.Next(0) != g.tables[0].progress.Read.Next(0) })
	if s.boundaries, s.joining = g.boundaries, !g.joined || !level; !g.stalled {
		s.stall = nil
	}
}

func (g *merger) run() error {
	looks := time.NewTimer(lookEvery)
	for more := false; ; {
		if err := g.advance(); err != nil {
			return g.finish(err)
		}
		var a arrival
		select {
		case a = <-g.arrivals:
		default:
			if joins := g.canJoin(); joins || !g.since.IsZero() && !more {
				if err := g.commitWhole(joins); err != nil {
					return err
				}
			}
			if looks.Reset(lookEvery); g.joined && g.since.IsZero() && !g.stalled && g.awaited() == nil {
				looks.Stop()
			}
			select {
			case a = <-g.arrivals:
			case <-looks.C:
				if err := g.look(); err != nil {
					return err
				}
				more = false
				continue
			case <-g.ctx.Done():
				return g.ctx.Err()
			}
		}
		more = a.chunk != nil && a.chunk.More
		if err := g.receive(a); err != nil {
			return g.finish(err)
		}
	}
}

// finish commits the whole transactions before a record or a reader that has failed.
func (g *merger) finish(err error) error {
	bad, isBad := errors.AsType[*badRecord](err)
	if _, isFinal := errors.AsType[stopError](err); !isBad && !isFinal {
		return err
	} else if err := g.commitWhole(false); err != nil {
		return err
	} else if isBad {
		return g.stopAt(bad.table.member, bad.at, bad.error)
	}
	return err
}

func (g *merger) receive(a arrival) error {
	if g.awaited() == nil {
		g.moved = time.Now()
	}
	if a.table != nil {
		return a.table.receive(a.chunk)
	}
	var err error
	switch topic := g.members[0].transactionTopic(); {
	case a.chunk == nil:
		return stopError{nil, sqlerr.Prefix(g.boundaries.Err(), "its transaction topic %s", topic)}
	case a.chunk.Topic.Partitions() > 1:
		err = stopError{nil, errUnordered(topic)}
	}
	g.queue = append(g.queue, a.chunk)
	return err
}

func errUnordered(topic string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the transaction topic %s has several partitions, so it does not give the order of commits", topic).
		WithHint("Make it with one partition.")
}

// advance picks all that can be picked, and writes and commits on the way.
func (g *merger) advance() error {
	for _, t := range g.tables {
		if g.current == nil {
			if err := t.pick(); err != nil {
				return err
			}
		}
	}
	for n := 0; ; n++ {
		if g.checkpoint(); n%clockEvery == 0 && !g.since.IsZero() && time.Since(g.since) > maxCommitAge {
			if err := g.commitWhole(g.canJoin()); err != nil {
				return err
			}
		}
		if err := g.relieve(); err != nil {
			return err
		}
		if g.current == nil {
			if err := g.nextTransaction(); err != nil || g.current == nil {
				g.checkpoint()
				return err
			}
		}
		if complete, err := g.pickTransaction(); err != nil {
			return err
		} else if !complete {
			return g.relieve()
		}
	}
}

// nextTransaction moves on to the next END, if it has come and the rows that are in no transaction are picked.
func (g *merger) nextTransaction() error {
	for len(g.queue) > 0 {
		chunk := g.queue[0]
		if g.next == len(chunk.Boundaries) {
			if chunk.Err != nil {
				return stopError{nil, sqlerr.Prefix(chunk.Err, "its transaction topic %s offset %d", chunk.Topic.Name, chunk.End.Next)}
			}
			g.read.Advance(chunk)
			g.queue, g.next = g.queue[1:], 0
			chunk.Release()
			continue
		}
		b := &chunk.Boundaries[g.next]
		if !b.Ends {
			g.doubtful, g.begun = g.doubtful || g.begun.Domain != 0, b.Stamp
			g.next++
			continue
		}
		g.doubtful, g.begun = g.doubtful || !g.begun.Same(b.Stamp), b.Stamp
		if ready, err := g.prepare(b); err != nil || !ready || g.current != nil {
			return err
		}
		g.doubtful = true
		g.passBoundary()
	}
	return nil
}

func (g *merger) passBoundary() {
	g.read.Reach(g.queue[0], g.queue[0].Boundaries[g.next].Offset+1)
	g.begun, g.current = changelog.Stamp{}, nil
	g.next++
}

// prepare makes an END the current one, unless every table has had its transaction, or it is not yet its turn.
func (g *merger) prepare(b *changelog.Boundary) (ready bool, err error) {
	wanted := false
	for _, t := range g.tables {
		needs, err := t.needs(b)
		if err != nil {
			return false, err
		}
		wanted = wanted || needs
	}
	if !wanted {
		return true, nil
	}
	if g.doubtful {
		if err := g.listEnds(); err != nil {
			return false, err
		}
	}
	if !g.settled() {
		return false, nil
	}
	g.current = b
	for _, t := range g.tables {
		t.enter(b)
	}
	for _, count := range b.Counts {
		for _, t := range g.tablesOf(count.Collection) {
			t.expected += count.Events
		}
	}
	return true, nil
}

func (g *merger) listEnds() error {
	// The brokers may be slow to answer, so what is whole does not wait for them.
	if err := g.commitWhole(false); err != nil {
		return err
	}
	for _, t := range g.tables {
		err := g.persist(func() (err error) {
			_, t.horizon, err = g.cluster.Ends(g.ctx, t.topic(), waitPatience)
			return err
		})
		if err != nil {
			return err
		}
	}
	g.doubtful = false
	return nil
}

// persist repeats a request to the brokers until it works. The readers meet the same trouble, and report it.
func (g *merger) persist(request func() error) error {
	for request() != nil {
		select {
		case <-time.After(retryAfter):
		case <-g.ctx.Done():
			return g.ctx.Err()
		}
	}
	return nil
}

func (g *merger) settled() bool {
	return !slices.ContainsFunc(g.tables, func(t *merged) bool { return !t.settled() })
}

func (g *merger) tablesOf(collection string) []*merged {
	tables, known := g.byName[collection]
	if !known {
		tables = slices.DeleteFunc(slices.Clone(g.tables), func(t *merged) bool { return !t.holds(collection) })
		g.byName[collection] = tables
	}
	return tables
}

// pickTransaction reports whether the current transaction is complete, and if so ends it.
func (g *merger) pickTransaction() (complete bool, err error) {
	complete = true
	for _, t := range g.tables {
		if err := t.pick(); err != nil {
			return false, err
		}
		complete = complete && t.isComplete()
	}
	if complete {
		for _, t := range g.tables {
			t.leave()
		}
		g.passBoundary()
		g.noteProgress()
	}
	return complete, nil
}

// checkpoint makes all picks whole, unless they end within a record.
func (g *merger) checkpoint() {
	if g.current != nil || slices.ContainsFunc(g.tables, (*merged).inPieces) {
		return
	}
	changed := false
	for _, t := range g.tables {
		changed = t.checkpoint() || changed
	}
	if g.torn = false; changed && g.since.IsZero() {
		g.since = time.Now()
	}
}

// relieve writes the picks if there are many. Those of an incomplete transaction go into a commit of their own.
func (g *merger) relieve() error {
	if g.picks < mostPicks && g.pickedBytes < mostPickedBytes {
		return nil
	}
	tears := slices.ContainsFunc(g.tables, func(t *merged) bool { return t.picked > t.whole })
	if err := g.write(false); err != nil || !tears || g.picks < mostPicks/2 && g.pickedBytes < mostPickedBytes/2 {
		return err
	} else if err := g.commitWhole(false); err != nil {
		return err
	}
	g.torn = true
	return g.write(true)
}

func (g *merger) write(all bool) error {
	if err := g.begin(); err != nil {
		return err
	}
	for _, t := range g.tables {
		if all {
			t.whole = t.picked
		}
		if err := t.writeWhole(); err != nil {
			return err
		}
	}
	return nil
}

// commitWhole commits the whole transactions that have been picked. With joins, the tables then go to their cohort.
func (g *merger) commitWhole(joins bool) error {
	if g.torn || g.since.IsZero() && !joins {
		return nil
	} else if err := g.write(false); err != nil {
		return err
	}
	for _, t := range g.tables {
		t.progress.Joined = t.progress.Joined || joins
		t.position.Transactions = t.progress.Clone()
	}
	g.since = time.Time{}
	if err := g.commit(g.describe); err != nil || !joins {
		return err
	}
	return errOvertaken
}

// canJoin reports whether the tables have loaded what is in no transaction, and are where the others lately were.
func (g *merger) canJoin() bool {
	if g.joined || g.aside != nil || g.torn || !g.settled() {
		return false
	}
	if g.ledAt.IsZero() || g.read.Next(0) < g.lead && time.Since(g.ledAt) > maxCommitAge {
		g.lead, g.ledAt = g.leadingOffset(g.members[0].transactionTopic()), time.Now()
	}
	return g.read.Next(0) >= g.lead
}
