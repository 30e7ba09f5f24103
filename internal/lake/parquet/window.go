package parquet

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// headerProbe is the bytes read for a page header at first. One with statistics of long values may need more.
const headerProbe = 4 << 10

var bufferPool = sync.Pool{New: func() any { return new([]byte) }}

// window holds a run of a file's bytes, for one goroutine, and may have asked for another run early.
type window struct {
	ctx    context.Context
	file   *file
	start  int64
	data   []byte
	buffer *[]byte
	early  *request
}

// request is a read that is under way.
type request struct {
	extent
	buffer *[]byte
	cancel context.CancelFunc
	done   chan error
}

func (w *window) end() int64 { return w.start + int64(len(w.data)) }

// size returns the memory that the window holds.
func (w *window) size() (bytes int) {
	if w.buffer != nil {
		bytes = cap(*w.buffer)
	}
	if w.early != nil {
		bytes += cap(*w.early.buffer)
	}
	return bytes
}

func (w *window) holds(offset, n int64) bool { return offset >= w.start && offset+n <= w.end() }

// read returns the bytes from need.start, at least up to need.end. If it must ask the store, it asks for all up to
// until. The bytes are valid until the next read.
func (w *window) read(need extent, until int64) ([]byte, error) {
	if w.holds(need.start, need.end-need.start) {
		return w.data[need.start-w.start:], nil
	}
	if w.buffer == nil {
		w.buffer = bufferPool.Get().(*[]byte)
	}
	data := (*w.buffer)[:0]
	if w.holds(need.start, 0) {
		data = append(data, w.data[need.start-w.start:]...)
	}
	w.start, w.data = need.start, nil
	if from := need.start + int64(len(data)); w.early != nil && w.early.start <= from && from < w.early.end {
		early := w.early
		w.early = nil
		defer early.release()
		if err := <-early.done; err != nil {
			return nil, err
		}
		data = append(data, (*early.buffer)[from-early.start:]...)
	}
	if have := len(data); need.start+int64(have) < need.end {
		longer := resize(data, int(max(need.end, until)-need.start))
		if cap(longer) != cap(data) {
			copy(longer, data)
		}
		if err := w.file.readAt(w.ctx, longer[have:], need.start+int64(have)); err != nil {
			return nil, err
		}
		data = longer
	}
	*w.buffer, w.data = data, data
	return data, nil
}

// askEarly starts to read some bytes, in place of any others that were asked for and not used.
func (w *window) askEarly(e extent) {
	if e.start >= e.end || w.holds(e.start, 1) || w.early != nil && w.early.start == e.start {
		return
	}
	w.dropEarly()
	ctx, cancel := context.WithCancel(w.ctx)
	r := &request{extent: e, buffer: bufferPool.Get().(*[]byte), cancel: cancel, done: make(chan error, 1)}
	*r.buffer, w.early = resize(*r.buffer, int(e.end-e.start)), r
	go func() { r.done <- w.file.readAt(ctx, *r.buffer, r.start) }()
}

func (r *request) release() {
	r.cancel()
	bufferPool.Put(r.buffer)
}

func (w *window) dropEarly() {
	if w.early != nil {
		w.early.cancel()
		<-w.early.done // The read was canceled, and only its end is awaited.
		w.early.release()
		w.early = nil
	}
}

func (w *window) close() {
	if w.dropEarly(); w.buffer != nil {
		bufferPool.Put(w.buffer)
	}
	w.buffer, w.data = nil, nil
}

// readHeader returns the header of the page at an offset of a chunk, and where its body lies.
func (w *window) readHeader(c *chunk, offset, until int64) (pageHeader, extent, error) {
	// Some writers understate a chunk's plain size, so it bounds only those pages that would be costly to believe.
	const modestSize, maxHeaderSize = 16 << 20, 64 << 20
	if offset >= c.end {
		return pageHeader{}, extent{}, damaged("its pages hold fewer rows than their row group")
	}
	if until <= offset {
		until = offset + headerProbe
	}
	for need := offset + 1; ; {
		data, err := w.read(extent{offset, need}, min(until, c.end))
		if err != nil {
			return pageHeader{}, extent{}, err
		}
		t := newThrift(data)
		h := readPageHeader(&t)
		if have := offset + int64(len(data)); t.failed && have < c.end && len(data) < maxHeaderSize {
			need = min(c.end, have+max(headerProbe, 3*int64(len(data))))
			continue
		}
		body := extent{start: offset + int64(len(data)-len(t.rest))}
		if body.end = body.start + int64(h.storedSize); t.failed || min(h.storedSize, h.plainSize, h.values) < 0 || body.end > c.end ||
			int64(h.plainSize) > max(c.plainSize, modestSize) || h.values > maxPageValues || h.kind != dictionaryPage && int64(h.values) > c.values {
			return h, body, damaged("the header of the page at byte %d is damaged", offset)
		}
		return h, body, nil
	}
}

// readDataHeader is readHeader for the first data page at or after an offset. It also returns where that starts.
func (w *window) readDataHeader(c *chunk, offset, until int64) (h pageHeader, start int64, body extent, err error) {
	for ; ; offset = body.end {
		if h, body, err = w.readHeader(c, offset, until); err != nil || h.kind == dataPage || h.kind == dataPageV2 {
			return h, offset, body, err
		}
	}
}

func (w *window) readBody(c *chunk, body extent, until int64) ([]byte, error) {
	stored, err := w.read(body, min(until, c.end))
	if err != nil {
		return nil, err
	}
	return stored[:body.end-body.start], nil
}

// readLevels reads the first data page at or after an offset into p, as far as its levels. If some rows are given,
// those are enough.
func (w *window) readLevels(p *page, l *leaf, c *chunk, offset, until int64, rows rowSpan) error {
	inPart := rows.end > 0
	sparing := inPart && !w.file.isRemote
	if sparing {
		until = offset
	}
	h, start, body, err := w.readDataHeader(c, offset, until)
	if err != nil {
		return err
	}
	p.extent = extent{start, body.end}
	if sparing = sparing && !h.hasChecksum; sparing && p.readPrefix(l, h, io.NewSectionReader(w, body.start, body.end-body.start), rows) {
		return nil
	}
	stored, err := w.readBody(c, body, until)
	if err != nil {
		return err
	}
	if inPart && !sparing && h.matches(stored) && p.readPrefix(l, h, bytes.NewReader(stored), rows) {
		return nil
	}
	if err := p.inflate(c, h, stored); err != nil {
		return err
	}
	return p.decodeLevels(l, h)
}
