// Package spool keeps a result for later: in memory while it is small, and in a temporary file after that.
package spool

import (
	"context"
	"hash/crc32"
	"os"
	"sort"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// memoryLimit is the most that a spool with a directory holds in memory.
const memoryLimit = 4 << 20

const purpose = "a result that is kept"

// Spool is a list of rows.
type Spool struct {
	types  []types.Type
	budget *memory.Budget
	dir    string

	parts    []part
	rows     int64
	reserved int64
	gauge    memory.Gauge

	file     *os.File
	fileSize int64
	buffer   []byte
	// loaded holds the part that was last read from the file, which is loadedPart.
	loaded     *column.Batch
	loadedPart *part
}

// part is one appended batch: in memory, or at an offset of the file.
type part struct {
	end      int64 // the rows up to and in this part
	batch    *column.Batch
	offset   int64
	size     int
	checksum uint32
}

// New returns an empty spool. With no directory it fails when the budget does.
func New(columnTypes []types.Type, budget *memory.Budget, dir string) *Spool {
	return &Spool{types: columnTypes, budget: budget, dir: dir}
}

// Rows returns the number of rows.
func (s *Spool) Rows() int64 { return s.rows }

// Append adds a copy of the batch.
func (s *Spool) Append(batch *column.Batch) error {
	if err := s.gauge.Reach(batch.Size(), purpose); err != nil {
		return err
	}
	p := part{end: s.rows + int64(batch.Rows), batch: batch.Clone()}
	size := int64(p.batch.Size())
	switch {
	case s.dir == "":
		if err := s.budget.Reserve(size, purpose); err != nil {
			return err
		}
	case s.reserved+size > memoryLimit || !s.budget.TryReserve(size):
		if err := s.spill(&p); err != nil {
			return durable.Failure(err, "write a temporary file")
		}
		size = 0
	}
	s.parts, s.rows, s.reserved = append(s.parts, p), p.end, s.reserved+size
	return nil
}

func (s *Spool) spill(p *part) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "result-"); err != nil {
			return err
		}
		s.loaded = column.NewBatch(s.types)
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	s.buffer = p.batch.Marshal(s.buffer[:0])
	p.batch, p.offset, p.size = nil, s.fileSize, len(s.buffer)
	p.checksum, s.fileSize = crc32.ChecksumIEEE(s.buffer), s.fileSize+int64(p.size)
	_, err = s.file.WriteAt(s.buffer, p.offset)
	return err
}

// Read gives emit up to count rows after the first skip, and returns how many.
func (s *Spool) Read(ctx context.Context, skip, count int64, emit func(*column.Batch) error) (int64, error) {
	count = max(0, min(count, s.rows-skip))
	for at, end := skip, skip+count; at < end; {
		p := &s.parts[sort.Search(len(s.parts), func(i int) bool { return s.parts[i].end > at })]
		batch, err := s.load(p)
		if err != nil {
			return 0, durable.Failure(err, "read a temporary file")
		}
		first, next := p.end-int64(batch.Rows), min(end, p.end)
		if err = ctx.Err(); err == nil {
			err = emit(batch.Slice(int(at-first), int(next-first)))
		}
		if err != nil {
			return 0, err
		}
		at = next
	}
	return count, nil
}

func (s *Spool) load(p *part) (*column.Batch, error) {
	if p.batch != nil {
		return p.batch, nil
	}
	if s.loadedPart != p {
		s.loadedPart = nil
		// The buffer has held every part.
		data := s.buffer[:p.size]
		if _, err := s.file.ReadAt(data, p.offset); err != nil {
			return nil, err
		}
		if crc32.ChecksumIEEE(data) != p.checksum {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "the temporary file of a result is damaged at offset %d", p.offset)
		}
		if _, err := s.loaded.Unmarshal(data); err != nil {
			return nil, err
		}
		s.loadedPart = p
	}
	return s.loaded, nil
}

// Close empties the spool and frees what it holds. A nil spool may be closed too.
func (s *Spool) Close() {
	if s == nil {
		return
	}
	if s.file != nil {
		s.file.Close()
	}
	s.budget.Release(s.reserved)
	*s = Spool{types: s.types, budget: s.budget, dir: s.dir}
}
