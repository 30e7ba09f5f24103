package ingest

import (
	"bytes"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// A stream that has caught up commits at once. One that is behind goes on for maxCommitAge, since large commits
// cost less per row. The reader fetches and decodes meanwhile, and during the commit too.
const maxCommitAge = time.Second

// errOvertaken says that the table's definition or position is no longer the one that a stream began with.
var errOvertaken = sqlerr.New(sqlerr.SerializationFailure, "the table has changed")

// stream is one reading of the topic, and the transaction that it has open.
type stream struct {
	*follower
	reader *changelog.Reader
	writer *writer
	// stored is the table's progress as of the last commit, and position includes the open transaction.
	stored   []byte
	position changelog.Position

	txn     *mirror.Txn
	due     *time.Timer // fires when txn is as old as it may be
	records int
}

func (f *follower) newStream() (s *stream, err error) {
	if f.cluster == nil {
		return nil, f.noCluster
	}
	version := f.options.Store.Pin()
	defer version.Release()
	s = &stream{follower: f, stored: version.Progress(f.table.ID), due: time.NewTimer(maxCommitAge)}
	if s.position, err = changelog.ParsePosition(s.stored); err != nil {
		return nil, err
	}
	start, _ := changelog.ParseOffsets(f.table.Options[changelog.StartOption])
	s.position.SkipTo(start)
	if s.writer, err = newWriter(version.Catalog(), f.table, changelog.Position{}.Behind(start) > 0); err != nil {
		return nil, err
	}
	s.reader, err = f.cluster.Read(f.table, s.position)
	return s, err
}

func (s *stream) close() {
	if s.txn != nil {
		s.txn.Rollback()
	}
	s.reader.Close()
}

func (s *stream) run() error {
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
			err = s.commit()
		case chunk, open := <-s.reader.Chunks():
			if !open {
				return s.finish(inPieces, s.cannotFollow(s.reader.Err()))
			}
			if chunk.Piece && !inPieces {
				err = s.commit()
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
	if s.txn == nil {
		s.txn = s.options.Store.Begin()
		s.due.Reset(maxCommitAge)
		if view := s.txn.View(); view.Catalog().Table(s.table.ID) != s.table || !bytes.Equal(view.Progress(s.table.ID), s.stored) {
			return errOvertaken
		}
	}
	if err := s.writer.write(s.ctx, s.txn, chunk); err != nil {
		return err
	}
	s.position.Advance(chunk)
	s.records += chunk.Records
	switch {
	case chunk.Err != nil:
		return s.finish(chunk.Piece, s.cannotApply(chunk))
	case chunk.More || len(s.reader.Chunks()) > 0:
		return nil
	}
	return s.commit()
}

// finish commits what has been applied, unless it is part of a commit, and stops the table.
func (s *stream) finish(inPieces bool, failure error) error {
	if !inPieces {
		if err := s.commit(); err != nil {
			return err
		}
	}
	return stopError{failure}
}

func (s *stream) commit() error {
	txn, progress := s.txn, s.position.Marshal()
	if txn == nil {
		return nil
	}
	s.txn = nil
	txn.SetProgress(s.table.ID, progress)
	if err := s.options.Commit(s.ctx, txn); err != nil {
		return err
	}
	s.update(func(latest *state) {
		latest.position, latest.records, latest.failure = s.position.Clone(), latest.records+int64(s.records), nil
	})
	s.stored, s.records = progress, 0
	return nil
}
