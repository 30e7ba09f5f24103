package ingest

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/parse"
)

// A session that has caught up commits at once. One that is behind goes on for maxCommitAge, since large commits
// cost less per row. The readers fetch and decode meanwhile, and during the commit too.
const maxCommitAge = time.Second

// errOvertaken says that a table's definition or position is no longer the one that a session began with.
var errOvertaken = sqlerr.New(sqlerr.SerializationFailure, "the table has changed")

// session is one reading of a cohort's topics, and the transaction of the store that it has open.
type session struct {
	*cohort
	members []*member
	txn     *mirror.Txn
}

// member is a table's part in a session.
type member struct {
	*follower
	reader *changelog.Reader
	writer *writer
	// stored is the table's progress as of the last commit, and position and records include the open transaction.
	stored   []byte
	position changelog.Position
	records  int
	// letters has the dead letters that are not yet written, and is nil if the table keeps none.
	letters *column.Batch
}

func (c *cohort) newSession() (*session, error) {
	if c.cluster == nil {
		return nil, stopError{nil, c.noCluster}
	}
	version := c.options.Store.Pin()
	defer version.Release()
	if c.aside != nil {
		version = c.aside.txn.View()
	}
	s := &session{cohort: c}
	for _, f := range c.followers {
		if version.Catalog().Table(f.table.ID) != f.table {
			s.close()
			return nil, errOvertaken
		}
		m, err := f.newMember(version)
		if err != nil {
			s.close()
			return nil, stopError{f, f.cannotFollow(err)}
		}
		s.members = append(s.members, m)
	}
	return s, nil
}

func (f *follower) newMember(version *mirror.Version) (m *member, err error) {
	m = &member{follower: f, stored: version.Progress(f.table.ID)}
	if m.position, err = changelog.ParsePosition(m.stored); err != nil {
		return nil, err
	}
	start, _ := changelog.ParseOffsets(f.table.Options[changelog.StartOption])
	m.position.SkipTo(start)
	if t := m.position.Transactions; t != nil && t.Topic != f.transactionTopic() {
		m.position.Transactions = nil
	}
	if m.writer, err = newWriter(version.Catalog(), f.table, changelog.Position{}.Behind(start) > 0); err != nil {
		return nil, err
	}
	reading := changelog.Reading{Transactional: f.transactionTopic() != "", SetAside: deadletter.Wanted(f.table), Verdicts: maps.Clone(f.condemned)}
	if reading.SetAside {
		m.letters = column.NewBatch(version.Catalog().DeadLettersOf(f.table.ID).Types())
	}
	skipped, _ := parsePlaces(f.table.Options[parse.SkipOption])
	for _, place := range skipped {
		reading.Verdicts[place] = nil
	}
	m.reader, err = f.cluster.Read(f.table, m.position, reading)
	return m, err
}

func (s *session) close() {
	if s.txn != nil && s.aside != nil {
		s.txn.RollbackTo(s.aside.savepoint)
	} else if s.txn != nil {
		s.txn.Rollback()
	}
	for _, m := range s.members {
		m.reader.Close()
	}
}

// announce tells others where the members stand.
func (s *session) announce(change func(*state)) error {
	for _, m := range s.members {
		m.update(func(latest *state) {
			latest.started, latest.position, latest.reader = true, m.position.Clone(), m.reader
			latest.records += int64(m.records)
			change(latest)
		})
		m.records = 0
	}
	if s.aside != nil && s.aside.goal.isReached(s.members[0].position) {
		return errLoaded
	}
	return nil
}

// begin opens a transaction if none is open.
func (s *session) begin() error {
	switch {
	case s.txn != nil:
		return nil
	case s.aside != nil:
		s.txn, s.aside.savepoint = s.aside.txn, s.aside.txn.Savepoint()
		return nil
	}
	s.txn = s.options.Store.Begin()
	view := s.txn.View()
	for _, m := range s.members {
		if view.Catalog().Table(m.table.ID) != m.table || !bytes.Equal(view.Progress(m.table.ID), m.stored) {
			return errOvertaken
		}
	}
	return nil
}

// commit stores what has been written, together with the members' positions.
func (s *session) commit(change func(*state)) error {
	txn := s.txn
	for _, m := range s.members {
		m.stored = m.position.Marshal()
		txn.SetProgress(m.table.ID, m.stored)
	}
	if s.txn = nil; s.aside == nil {
		if err := s.options.Commit(s.ctx, txn); err != nil {
			return err
		}
	}
	return s.announce(func(latest *state) {
		latest.failure = nil
		change(latest)
	})
}

// setAside makes a dead letter of one of a chunk's records.
func (m *member) setAside(chunk *changelog.Chunk, offset int64, cause error) {
	record := &deadletter.Record{Partition: chunk.Partition, Offset: offset}
	record.Key, record.Value = chunk.Record(offset)
	deadletter.Letter{Time: time.Now(), Cause: cause, Source: m.topic(), Record: record}.AppendTo(m.letters)
}

func (m *member) setsAside(cause error) bool {
	return m.letters != nil && changelog.IsRecordsFault(cause)
}

func (m *member) writeLetters(txn *mirror.Txn) error {
	if m.letters == nil || m.letters.Rows == 0 {
		return nil
	}
	defer m.letters.Reset()
	return txn.Insert(txn.View().Catalog().DeadLettersOf(m.table.ID).ID, m.letters)
}

// stopAt deals with a record that cannot be applied, once all before it is committed.
func (s *session) stopAt(m *member, at changelog.Place, cause error) error {
	if change, ok := errors.AsType[*format.SchemaChange](cause); ok && s.aside == nil {
		return m.evolve(change)
	} else if ok {
		return change
	} else if s.aside != nil {
		hint := sqlerr.From(cause).Hint + " RESYNC takes the options start, skip = 'partition:offset' and on_error = 'dead_letter'."
		return sqlerr.From(m.cannotApply(at, cause)).WithHint("%s", strings.TrimSpace(hint))
	}
	return stopError{m.follower, m.cannotApply(at, cause)}
}
