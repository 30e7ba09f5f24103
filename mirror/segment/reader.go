package segment

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// Open maps a file that should hold the given number of rows, and verifies its footer. If the file is
// missing or damaged, the error has the code DataCorrupted, and comes with a segment whose reads all fail.
func Open(fs vfs.FS, path string, form Form, rows int) (*Segment, error) {
	local, err := load(fs, path)
	if errors.Is(err, os.ErrNotExist) {
		s := &Segment{rows: rows, file: &file{name: path, form: form}}
		s.err = s.file.damage("the file is missing")
		return s, s.err
	} else if err != nil {
		return nil, err
	}
	return OpenSource(context.Background(), local, path, form, rows)
}

// OpenSource is Open for a file that is read by range. The segment closes the source, at once if there is an error.
// After this it needs the source for values and dictionaries only. If the source fails, there is no segment.
func OpenSource(ctx context.Context, source Source, name string, form Form, rows int) (*Segment, error) {
	s := &Segment{rows: rows, file: &file{name: name, form: form, rows: rows, source: source}}
	if local, ok := source.(mapping); ok {
		s.file.view = local.data
	}
	if s.err = s.readFooter(ctx); s.err == nil {
		return s, nil
	}
	s.stripes = nil
	err := errors.Join(s.err, s.Close())
	if !s.Damaged() {
		return nil, err
	}
	return s, err
}

// Verify reads every value of a file anew, and returns the first damage that it finds.
func Verify(fs vfs.FS, path string, form Form, rows int) error {
	s, err := Open(fs, path, form, rows)
	if err != nil {
		return err
	}
	return errors.Join(s.Verify(context.Background()), s.Close())
}

// VerifyPages checks that a file that has just been opened has the bytes that were written, and decodes none.
func (s *Segment) VerifyPages(ctx context.Context) error {
	if s.err != nil {
		return s.err
	}
	var buffer []byte
	for at := int64(0); at < s.file.covered; at += outputBytes {
		if _, err := s.file.bytes(ctx, at, int(min(outputBytes, s.file.covered-at)), &buffer); err != nil {
			return err
		}
	}
	return nil
}

// Verify reads every page and every value of a file that has just been opened, and returns the first damage that it finds.
func (s *Segment) Verify(ctx context.Context) error {
	if err := s.VerifyPages(ctx); err != nil {
		return err
	}
	scratch := make([]column.Vector, len(s.stripes))
	for granule := range s.Granules() {
		for i := range s.stripes {
			c, err := s.stripe(s.stripes[i].id)
			if err != nil {
				return err
			}
			scratch[i].Type = c.stored
			if err := c.reader.read(ctx, granule, &scratch[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close lets go of the file. No view of the segment may be used afterwards.
func (s *Segment) Close() error {
	if s.file == nil || s.file.source == nil {
		return nil
	}
	s.file.forgetBlocks()
	source := s.file.source
	s.file.source, s.file.view = nil, nil
	if s.kept != nil {
		return errors.Join(source.Close(), s.kept.Close())
	}
	return source.Close()
}

func (s *Segment) readFooter(ctx context.Context) error {
	f, m := s.file, models[s.file.form.Model]
	footer, err := m.footer(ctx, f)
	if err != nil {
		return err
	}
	end := len(footer) - 4
	if end < 0 || field.Checksum(0, footer[:end]) != binary.LittleEndian.Uint32(footer[end:]) {
		return f.damage("its footer fails its checksum")
	}
	r := field.NewReader(footer[:end])
	if found := r.Uint(); found != format {
		return f.damage("it has the unknown format %d", found)
	}
	s.nonce = r.Uint()
	r.Check(r.Int(MaxRows) == s.rows)
	s.firstRowID = int64(r.Uint())
	f.covered, f.sums = int64(r.Int(int(f.source.Size()))), r.Bytes()
	pages := int((f.covered + pageBytes - 1) / pageBytes)
	r.Check(len(f.sums) == 4*pages)
	layout := r.Bytes()
	s.stripes = make([]stripe, r.Count())
	for i := range s.stripes {
		c := &s.stripes[i]
		c.id, c.size, c.description = readColumnID(r), r.Int(math.MaxInt), r.Bytes()
	}
	if r.Err() != nil {
		return f.damage("its footer does not describe the expected rows")
	}
	if f.view != nil {
		f.verified = make([]atomic.Bool, pages)
	}
	s.fileBytes = f.source.Size()
	s.decoder, err = m.decode(ctx, f, layout)
	return err
}

// describe decodes the description of a column.
func (s *Segment) describe(ordinal int) (err error) {
	c := &s.stripes[ordinal]
	r := field.NewReader(c.description)
	c.stored = readType(r)
	layout := r.Bytes()
	if r.Err() == nil {
		c.summary = readSummary(r, c.stored, s.Granules())
	}
	if r.Err() != nil {
		return s.file.damage("the description of column %d is malformed", c.id)
	}
	c.reader, err = s.decoder.column(ordinal, c.stored, layout)
	return err
}
