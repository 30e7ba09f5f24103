package ingest

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// clockSlack is how far the times of commits may be out of the commits' order.
const clockSlack = time.Minute

// merged is a table's part in a merger.
type merged struct {
	*member
	merger *merger
	// progress is as of the last whole transaction.
	progress *changelog.Transactions
	lanes    []*lane // by partition
	// horizon is where the partitions ended when they were last listed.
	horizon []int64

	// current is the merger's, unless the table has had that transaction.
	current           *changelog.Boundary
	expected, counted int64
	// lsn is the greatest of the transaction's events that have been picked, and lastLSN that of the transaction before.
	lsn, lastLSN uint64
	// lenient says that the transaction is taken with whichever of its events the topic has.
	lenient bool

	picking
}

// badRecord is a record that stops its table.
type badRecord struct {
	table *merged
	at    changelog.Place
	error
}

func (g *merger) newMerged(m *member) (*merged, error) {
	if p := m.position.Transactions; p == nil || p.Start != m.table.Options[changelog.StartOption] {
		err := g.persist(func() error {
			extent, err := g.cluster.Extent(g.ctx, m.transactionTopic(), waitPatience)
			if err != nil {
				return err
			}
			return g.beginTransactions(g.ctx, m.table, &m.position, extent)
		})
		if err != nil {
			return nil, err
		}
	}
	t := &merged{member: m, merger: g, progress: m.position.Transactions.Clone()}
	t.staged, t.reached, t.lastLSN = format.NewChanges(m.table), m.position.Clone(), t.progress.LSN
	return t, nil
}

// extentOf returns the offset that a position has in each partition.
func extentOf(position changelog.Position) []int64 {
	offsets := make([]int64, len(position.Offsets))
	for i, offset := range position.Offsets {
		offsets[i] = offset.Next
	}
	return offsets
}

var notInTopicNames = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// holds reports whether the table copies the one that an END calls by a name. Debezium ends a topic's name with that.
func (t *merged) holds(collection string) bool {
	endsWith := func(name, end string) bool { return name == end || strings.HasSuffix(name, "."+end) }
	if name, given := t.table.Options[format.SourceTableOption]; given {
		return endsWith(name, collection) || endsWith(collection, name)
	} else if strings.EqualFold(t.table.Options[changelog.FormatOption], "tarn") {
		return t.topic() == collection
	}
	return endsWith(t.topic(), notInTopicNames.ReplaceAllString(collection, "_"))
}

// needs reports whether an END is of a transaction that the table has not had.
func (t *merged) needs(b *changelog.Boundary) (bool, error) {
	switch p := t.progress; {
	case b.Offset < p.Read.Next(0) || b.Same(p.Last):
		return false, nil
	case !p.Covers(b.Stamp):
		return true, nil
	case p.Time != 0 && b.Time > p.Time+clockSlack.Milliseconds():
		return false, stopError{t.follower, t.cannotFollow(sqlerr.New(sqlerr.DataCorrupted,
			"transaction %s is later than all before it, and yet earlier in the source's log, as after a restore of the source", b.Name).
			WithHint("Take a new snapshot at the source; ALTER TABLE %s RESYNC WITH (start = ...) then loads the table afresh.", t.sqlName()))}
	}
	return false, nil
}

func (t *merged) enter(b *changelog.Boundary) {
	if needs, _ := t.needs(b); needs {
		t.current = b
	}
	t.expected, t.counted, t.lsn = 0, 0, 0
	t.lenient = b.Offset < t.progress.ExactFrom || b.Name == t.table.Options[parse.SkipTransactionOption]
}

func (t *merged) isComplete() bool {
	return !t.inPieces() && (t.current == nil || (t.counted >= t.expected || t.lenient) && t.settled())
}

func (t *merged) leave() {
	if t.current != nil {
		t.progress.Pass(t.current, t.expected > 0)
		t.lastLSN = t.lsn
	}
	t.current = nil
}

func (t *merged) settled() bool { return t.hasSeen(t.horizon) }

// hasSeen reports whether every partition has an event waiting, or has been read to a given end.
func (t *merged) hasSeen(ends []int64) bool {
	for partition, end := range ends {
		if t.reached.Next(partition) < end && (partition >= len(t.lanes) || len(t.lanes[partition].chunks) == 0) {
			return false
		}
	}
	return true
}

// fate is what becomes of the event at the head of a partition.
type fate uint8

const (
	waits fate = iota
	dropped
	picked
	counted
	// overtakes is for an event of the current transaction that comes after one that is missing.
	overtakes
	// uncounted is for an event of a transaction whose END does not name the table.
	uncounted
)

func (t *merged) fateOf(e *changelog.Event) fate {
	switch p := t.progress; {
	case e.Domain == 0:
		return picked
	case t.current != nil && e.Same(t.current.Stamp):
		switch {
		case t.expected == 0 && !p.Counted:
			return uncounted
		case e.Order == t.counted+1 || e.Order == 0:
			return counted
		case e.Order > t.counted:
			return overtakes
		case e.LSN > t.lsn: // The connector restarted within the transaction, and counts afresh.
			return picked
		}
		return dropped
	case !e.Same(p.Last) && !p.Covers(e.Stamp):
		// An event may be of a transaction whose END was lost, or was cut from the topic.
		if t.current != nil && e.Domain == t.current.Domain && e.Position <= t.current.Position {
			return picked
		}
		return waits
	case !p.Counted && e.Position > p.First:
		return uncounted
	case e.Same(p.Last) && e.LSN > t.lastLSN:
		return picked
	}
	return dropped
}

// pick goes through the heads of the partitions until each is one that must wait.
func (t *merged) pick() error {
	for again := true; again; {
		again = false
		var nearest *changelog.Event
		for _, l := range t.lanes {
			before := t.counted
			e, err := t.pickFrom(l)
			if err != nil {
				return err
			}
			if again = again || t.counted != before; e != nil && (nearest == nil || e.Order < nearest.Order) {
				nearest = e
			}
		}
		if again = again && nearest != nil; !again && nearest != nil && t.lenient && t.settled() {
			t.counted, again = nearest.Order-1, true
		}
	}
	return nil
}

// pickFrom returns the event at which it stops, if that overtakes another.
func (t *merged) pickFrom(l *lane) (*changelog.Event, error) {
	for len(l.chunks) > 0 {
		e := l.head()
		switch fate := t.fateOf(e); {
		case fate == waits:
			return nil, nil
		case fate == overtakes:
			return e, nil
		case fate == dropped:
			t.merger.noteProgress()
			t.step(l)
		case fate == uncounted:
			return nil, &badRecord{t, l.place(), sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the END of its transaction counts no events for a table that %s could be", t.table.Name).
				WithHint("Set the option %s to the table's name in the data_collections of %s.", format.SourceTableOption, t.transactionTopic())}
		case e.Cause != nil && !t.setsAside(e.Cause):
			return nil, &badRecord{t, l.place(), e.Cause}
		default:
			if fate == counted && !e.Piece {
				t.counted++
			}
			if e.Domain != 0 && t.current != nil && e.Same(t.current.Stamp) {
				t.lsn = max(t.lsn, e.LSN)
			} else if e.Domain != 0 && e.Same(t.progress.Last) {
				t.lastLSN = e.LSN
			}
			t.merger.noteProgress()
			t.add(l)
			t.step(l)
		}
	}
	return nil, nil
}

// reachPastResent finds the next event if later ones stand before it. That happens where events have no key, since a
// connector that restarts sends them to other partitions than before. It sends those later ones again too.
func (t *merged) reachPastResent() {
	for _, l := range t.lanes {
		for i, chunk := range l.chunks {
			from := 0
			if i == 0 {
				from = l.next
			}
			if at := slices.IndexFunc(chunk.Events[from:], func(e changelog.Event) bool { return t.fateOf(&e) == counted }); at >= 0 {
				for wanted := &chunk.Events[from+at]; l.head() != wanted; t.step(l) {
					if l.head().Domain == 0 && l.head().Cause == nil {
						t.add(l)
					}
				}
				return
			}
		}
	}
}

// receive queues a chunk. It is nil if the reader has failed.
func (t *merged) receive(chunk *changelog.Chunk) error {
	if chunk == nil {
		return stopError{t.follower, t.cannotFollow(t.reader.Err())}
	}
	for len(t.lanes) < chunk.Topic.Partitions() {
		t.lanes = append(t.lanes, new(lane))
	}
	at := changelog.Place{Partition: chunk.Partition, Offset: chunk.End.Next}
	if cause := chunk.Err; cause != nil {
		inPieces := chunk.Piece
		if chunk.Release(); inPieces {
			t.condemned[at] = cause
			return errAgain
		}
		return &badRecord{t, at, cause}
	}
	l := t.lanes[chunk.Partition]
	l.chunks = append(l.chunks, chunk)
	t.passUsed(l)
	return nil
}
