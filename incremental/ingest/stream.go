package ingest

import (
	"cmp"
	"time"

	"github.com/tarndb/tarn/changelog"
)

// stream applies the chunks of a table that has no transaction topic, as they come.
type stream struct {
	*session
	member *member
	due    *time.Timer // fires when the open transaction is as old as it may be
}

func (s *session) followAlone() error {
	if err := s.announce(func(*state) {}); err != nil {
		return err
	}
	return (&stream{session: s, member: s.members[0], due: time.NewTimer(maxCommitAge)}).run()
}

func (s *stream) run() error {
	m := s.member
	// While the pieces of one commit arrive, nothing is committed.
	for inPieces := false; ; {
		due := s.due.C
		if s.txn == nil || inPieces {
			due = nil
		}
		var err error
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-due:
			err = s.commitIfOpen()
		case chunk, open := <-m.reader.Chunks():
			if !open && !inPieces {
				err = s.commitIfOpen()
			}
			if !open {
				return cmp.Or(err, error(stopError{m.follower, m.cannotFollow(m.reader.Err())}))
			}
			if chunk.Piece && !inPieces {
				err = s.commitIfOpen()
			}
			if inPieces = chunk.Piece; err == nil {
				err = s.take(chunk)
			}
			chunk.Release()
		}
		if err != nil {
			return err
		}
	}
}

// take applies a chunk, and commits if no other is to be expected at once.
func (s *stream) take(chunk *changelog.Chunk) error {
	m := s.member
	if s.txn == nil {
		s.due.Reset(maxCommitAge)
	}
	if err := s.begin(); err != nil {
		return err
	} else if err := s.write(chunk); err != nil {
		return err
	}
	m.position.Advance(chunk)
	m.records += chunk.Records
	at := changelog.Place{Partition: chunk.Partition, Offset: chunk.End.Next}
	switch {
	case chunk.Err != nil && chunk.Piece && m.setsAside(chunk.Err):
		m.condemned[at] = chunk.Err
		return errAgain
	case chunk.Err != nil && !chunk.Piece:
		if err := s.commitIfOpen(); err != nil {
			return err
		}
		fallthrough
	case chunk.Err != nil:
		return s.stopAt(m, at, chunk.Err)
	case chunk.More || len(m.reader.Chunks()) > 0:
		return nil
	}
	return s.commitIfOpen()
}

func (s *stream) write(chunk *changelog.Chunk) error {
	m := s.member
	if m.letters == nil || chunk.Piece {
		return m.writer.write(s.ctx, s.txn, chunk)
	}
	err := m.writer.writeAround(s.ctx, s.txn, chunk, func(offset int64, cause error) bool {
		if m.setsAside(cause) {
			m.setAside(chunk, offset, cause)
		}
		return m.setsAside(cause)
	})
	for _, event := range chunk.Events {
		if event.Offset < chunk.End.Next {
			m.setAside(chunk, event.Offset, event.Cause)
		}
	}
	return cmp.Or(err, m.writeLetters(s.txn))
}

func (s *stream) commitIfOpen() error {
	if s.txn == nil {
		return nil
	}
	return s.commit(func(*state) {})
}
