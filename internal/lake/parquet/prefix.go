package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Fetching a wide value costs what decompressing its page does. Zstandard works in blocks, so the first gather from a
// large page of plain byte strings stops at the last row that it wants, which halves that on average. It keeps none of
// the values before the first that it wants, and reads no more of a local file than it decompresses.

const (
	zstdBlockSize = 128 << 10
	// maxStreamWindow bounds what a pooled decoder keeps. A page that needs more is decompressed whole.
	maxStreamWindow = 8 << 20
	// These are the sizes of the reads from the file and from the decoder.
	storedBuffer, plainBuffer = 96 << 10, 32 << 10
)

// rowSpan is the rows of a page from first up to end. The zero value asks for all.
type rowSpan struct{ first, end int }

// pageStream decompresses a page as far as it is read.
type pageStream struct {
	stored, plain *bufio.Reader
	decoder       *zstd.Decoder
}

var pageStreams sync.Pool

// allowsPrefix reports whether a chunk's pages may be worth decoding in part.
func allowsPrefix(l *leaf, c *chunk) bool {
	return c.codec == codecZstd && l.physical == physicalBytes && l.deepest.repetition == 0
}

// holds reports whether the page has the values of some rows.
func (p *page) holds(rows rowSpan) bool {
	return !p.isPrefix || p.skipped <= rows.first && rows.end <= p.rows
}

// readPrefix decodes a page up to the end of some rows, as far as their levels, and reports false if it must be decoded
// whole, which also finds what is wrong with a damaged one. Values before those rows read as empty.
func (p *page) readPrefix(l *leaf, h pageHeader, stored io.Reader, rows rowSpan) bool {
	bare := 0
	if h.kind == dataPageV2 {
		bare = int(h.repetitions) + int(h.definitions)
	}
	if h.encoding != encodingPlain || h.isRaw || h.plainSize < 2*zstdBlockSize || rows.end > int(h.values) ||
		rows.end-rows.first > int(h.values)/2 || min(h.repetitions, h.definitions) < 0 || bare > int(min(h.storedSize, h.plainSize)) {
		return false
	}
	stream, _ := pageStreams.Get().(*pageStream)
	if stream == nil {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStreamWindow))
		if err != nil {
			return false
		}
		stream = &pageStream{bufio.NewReaderSize(nil, storedBuffer), bufio.NewReaderSize(nil, plainBuffer), decoder}
	}
	defer pageStreams.Put(stream)
	stream.stored.Reset(stored)
	defer stream.stored.Reset(nil)
	s := prefixReader{source: stream.stored, left: int(h.plainSize)}
	if !s.take(bare) || stream.decoder.Reset(stream.stored) != nil {
		return false
	}
	stream.plain.Reset(stream.decoder)
	s.source = stream.plain
	if h.kind == dataPage && l.deepest.definition > 0 && (h.definitions != encodingRuns || !s.takeSized(true)) {
		return false
	}
	if p.plain = s.data; p.decodeLevels(l, h) != nil {
		return false
	}
	p.entries, p.rows, p.definitions = rows.end, rows.end, p.definitions[:min(rows.end, len(p.definitions))]
	start, unwanted := len(p.plain)-len(p.encoded), rows.first
	if len(p.definitions) > 0 {
		unwanted = bytes.Count(p.definitions[:rows.first], []byte{l.deepest.definition})
	}
	for value := range p.findNulls(l) {
		if !s.takeSized(value >= unwanted) {
			return false
		}
	}
	p.plain, p.encoded, p.isPrefix, p.skipped = s.data, s.data[start:], true, rows.first
	return true
}

// prefixReader holds what has been kept of a stream, of which so many bytes are left.
type prefixReader struct {
	source *bufio.Reader
	data   []byte
	left   int
}

func (s *prefixReader) take(n int) bool {
	have := len(s.data)
	if s.left -= n; s.left < 0 {
		return false
	}
	s.data = slices.Grow(s.data, n)[:have+n]
	_, err := io.ReadFull(s.source, s.data[have:])
	return err == nil
}

// takeSized reads bytes that follow their size. If they are not to be kept, it leaves a size of 0.
func (s *prefixReader) takeSized(keep bool) bool {
	if !s.take(4) {
		return false
	}
	word := s.data[len(s.data)-4:]
	size := int(binary.LittleEndian.Uint32(word))
	if keep {
		return s.take(size)
	}
	clear(word)
	if s.left -= size; s.left < 0 {
		return false
	}
	_, err := s.source.Discard(size)
	return err == nil
}

// ReadAt reads the file past the window.
func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	if err := w.file.readAt(w.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
