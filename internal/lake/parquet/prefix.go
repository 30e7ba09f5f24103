package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Fetching a wide value costs what decompressing its page does. Zstandard works in blocks, so the first gather from a
// large page of plain byte strings stops at the last row that it wants, which halves that on average.

const (
	zstdBlockSize = 128 << 10
	// maxStreamWindow bounds what a pooled decoder keeps. A page that needs more is decompressed whole.
	maxStreamWindow = 8 << 20
)

var zstdStreams sync.Pool

// allowsPrefix reports whether a chunk's pages may be worth decoding in part.
func allowsPrefix(l *leaf, c *chunk) bool {
	return c.codec == codecZstd && l.physical == physicalBytes && l.deepest.repetition == 0
}

// readPrefix decodes the first rows of a page, as far as their levels, and reports false if it must be decoded whole,
// which also finds what is wrong with a damaged one.
func (p *page) readPrefix(l *leaf, h pageHeader, stored []byte, rows int) bool {
	bare := 0
	if h.kind == dataPageV2 {
		bare = int(h.repetitions) + int(h.definitions)
	}
	if h.encoding != encodingPlain || h.isRaw || h.plainSize < 2*zstdBlockSize || rows > int(h.values)-int(h.values)/8 ||
		min(h.repetitions, h.definitions) < 0 || bare > len(stored) || !h.matches(stored) {
		return false
	}
	stream, _ := zstdStreams.Get().(*zstd.Decoder)
	if stream == nil {
		var err error
		if stream, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStreamWindow)); err != nil {
			return false
		}
	}
	defer zstdStreams.Put(stream)
	if stream.Reset(bytes.NewReader(stored[bare:])) != nil {
		return false
	}
	expected := int(h.plainSize) / int(h.values) * rows
	s := prefixReader{source: stream, limit: int(h.plainSize), data: append(make([]byte, 0, bare+expected+expected/16+2*prefixStep), stored[:bare]...)}
	if h.kind == dataPage && l.deepest.definition > 0 && (h.definitions != encodingRuns || s.skipSized(0) < 0) {
		return false
	}
	if p.plain = s.data; p.decodeLevels(l, h) != nil {
		return false
	}
	p.entries, p.rows, p.definitions = rows, rows, p.definitions[:min(rows, len(p.definitions))]
	start := len(p.plain) - len(p.encoded)
	for end, count := start, p.findNulls(l); count > 0; count-- {
		if end = s.skipSized(end); end < 0 {
			return false
		}
	}
	p.plain, p.encoded, p.isPrefix = s.data, s.data[start:], true
	return true
}

// prefixStep is the least that is taken from a stream at a time.
const prefixStep = 8 << 10

// prefixReader holds as much of a stream as has been needed.
type prefixReader struct {
	source io.Reader
	data   []byte
	limit  int
}

func (s *prefixReader) reach(end int) bool {
	have := len(s.data)
	if end <= have || end > s.limit {
		return end <= have
	}
	end = min(max(end, have+prefixStep), s.limit)
	s.data = slices.Grow(s.data, end-have)[:end]
	_, err := io.ReadFull(s.source, s.data[have:])
	return err == nil
}

// skipSized reads bytes that follow their size, at an offset, and returns where they end, or -1.
func (s *prefixReader) skipSized(at int) int {
	if !s.reach(at + 4) {
		return -1
	}
	end := at + 4 + int(binary.LittleEndian.Uint32(s.data[at:]))
	if !s.reach(end) {
		return -1
	}
	return end
}
