package copydata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// chunkSize is about how much data one core parses at a time.
	chunkSize = 512 << 10
	// maxRecord bounds the data of one row.
	maxRecord = 256 << 20

	byteOrderMark = "\xef\xbb\xbf"
	// oidsFlag and criticalFlags are in the flags of a binary header.
	oidsFlag, criticalFlags = 1 << 16, 0xffff << 16
)

var errLongRecord = sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of COPY data exceeds %d bytes", maxRecord)

// splitter cuts a stream into chunks of whole records, without parsing them.
type splitter struct {
	*Format
	input  io.Reader
	memory *memory.Budget
	gauge  memory.Gauge
	// rest is the start of a record that the last chunk could not hold whole.
	rest         []byte
	begun, ended bool
}

// next returns the next chunk, built in the memory of data. The last one may end within a record.
func (s *splitter) next(data []byte) ([]byte, error) {
	data = append(data[:0], s.rest...)
	for {
		have, more := len(data), max(chunkSize, len(data))
		// The record's values take as much again.
		if err := s.gauge.Reach(have+more, "a row of COPY data"); err != nil {
			return nil, err
		}
		data = slices.Grow(data, more)
		s.memory.Charge(int64(2 * cap(data)))
		n, err := io.ReadFull(s.input, data[have:have+more])
		s.memory.Release(int64(2 * cap(data)))
		data = data[:have+n]
		if s.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !s.ended {
			return nil, err
		}
		if !s.begun {
			s.begun = true
			if data, err = s.dropPreamble(data); err != nil {
				return nil, err
			}
			s.chooseNewline(data)
		}
		if s.ended {
			return data, s.admit(len(data))
		}
		if end := s.lastRecordEnd(data); end > 0 {
			s.rest = append(s.rest[:0], data[end:]...)
			return data[:end], s.admit(end)
		}
		if len(data) >= maxRecord {
			return nil, errLongRecord
		}
	}
}

// admit sees that there is room to parse a chunk that has grown for a long record.
func (s *splitter) admit(size int) error {
	if size < 4*chunkSize {
		return nil
	}
	s.gauge = memory.Gauge{}
	return memory.Admit(3*size, "a row of COPY data")
}

// dropPreamble removes a byte-order mark, or the header of binary data.
func (s *splitter) dropPreamble(data []byte) ([]byte, error) {
	if !s.binary {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	header, found := bytes.CutPrefix(data, []byte(signature))
	if !found {
		return nil, badFormat("COPY file signature not recognized")
	}
	if len(header) < 8 {
		return nil, badFormat("invalid COPY file header (missing length)")
	}
	switch flags, extension := binary.BigEndian.Uint32(header), int(binary.BigEndian.Uint32(header[4:])); {
	case flags&oidsFlag != 0:
		return nil, badFormat("invalid COPY file header (WITH OIDS)")
	case flags&criticalFlags != 0:
		return nil, badFormat("unrecognized critical flags in COPY file header")
	case extension > len(header)-8:
		return nil, badFormat("invalid COPY file header (wrong length)")
	default:
		return header[8+extension:], nil
	}
}

// chooseNewline looks at how the first line ends. It runs before any chunk is parsed.
func (s *splitter) chooseNewline(data []byte) {
	feed := s.lineEnd(data)
	s.newline = '\r'
	if end := s.lineEnd(data); end < 0 || 0 <= feed && feed <= end+1 || end == len(data)-1 && !s.ended {
		s.newline = '\n'
	}
}

// lastRecordEnd returns the length of the whole records that data starts with.
func (f *Format) lastRecordEnd(data []byte) int {
	switch {
	case f.binary:
		return f.lastTupleEnd(data)
	case f.csv && f.quote != f.escape:
		end := 0
		for next := f.lineEnd(data); next >= 0; next = f.lineEnd(data[end:]) {
			end += next + 1
		}
		return end
	}
	quote, quotes, end := []byte{f.quote}, 0, len(data)
	if f.csv {
		quotes = bytes.Count(data, quote)
	}
	for {
		newline := bytes.LastIndexByte(data[:end], f.newline)
		if f.csv {
			quotes -= bytes.Count(data[newline+1:end], quote)
		}
		if newline < 0 || f.csv && quotes%2 == 0 || !f.csv && !endsInEscape(data[:newline]) {
			return newline + 1
		}
		end = newline
	}
}

// lineEnd returns the place of the newline that ends the first record of text or CSV data, or -1.
func (f *Format) lineEnd(data []byte) int {
	for at, quoted := 0, false; ; at++ {
		n := bytes.IndexByte(data[at:], f.newline)
		if n < 0 {
			return -1
		}
		if f.csv {
			quoted = f.endsQuoted(data[at:at+n], quoted)
		} else {
			quoted = endsInEscape(data[at : at+n])
		}
		if at += n; !quoted {
			return at
		}
	}
}

// endsQuoted reports whether CSV text ends within quotes, given whether it starts within them.
func (f *Format) endsQuoted(text []byte, quoted bool) bool {
	if f.quote == f.escape {
		return quoted != (bytes.Count(text, []byte{f.quote})%2 == 1)
	}
	for i := 0; i < len(text); i++ {
		if quoted && f.escapes(text, i) {
			i++
		} else if text[i] == f.quote {
			quoted = !quoted
		}
	}
	return quoted
}

// escapes reports whether byte i of quoted CSV text makes the next one data.
func (f *Format) escapes(text []byte, i int) bool {
	return text[i] == f.escape && i+1 < len(text) && (text[i+1] == f.escape || text[i+1] == f.quote)
}

// endsInEscape reports whether text ends in an odd number of backslashes.
func endsInEscape(text []byte) bool {
	n := 0
	for n < len(text) && text[len(text)-1-n] == '\\' {
		n++
	}
	return n%2 == 1
}

// lastTupleEnd takes all the data if it meets the trailer or a wrong count, for the parser to judge.
func (f *Format) lastTupleEnd(data []byte) int {
	end := 0
	for at := 0; at+2 <= len(data); end = at {
		if int(binary.BigEndian.Uint16(data[at:])) != len(f.names) {
			return len(data)
		}
		at += 2
		for range f.names {
			if at+4 > len(data) {
				return end
			}
			if at += 4 + max(0, int(int32(binary.BigEndian.Uint32(data[at:])))); at > len(data) {
				return end
			}
		}
	}
	return end
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}
