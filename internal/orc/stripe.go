package orc

import (
	"context"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
)

type stripe struct {
	rows            int64
	streams, footer extent
	// statistics has a ColumnStatistics message for each column, or is empty.
	statistics [][]byte
	layout     atomic.Pointer[layout]
}

// The kinds of stream.
const (
	presentStream = iota
	dataStream
	lengthStream
	dictionaryStream
	_
	secondaryStream
	indexStream
	streamKinds
)

// The encodings of a column.
const (
	directEncoding = iota
	dictionaryEncoding
	directV2Encoding
	dictionaryV2Encoding
)

// layout is a stripe's footer.
type layout struct {
	columns []columnLayout
	// zone is the time zone of the writer.
	zone string
}

type columnLayout struct {
	// streams has an empty extent for a stream that is left out.
	streams                  [streamKinds]extent
	hasPresent               bool
	encoding, dictionarySize uint64
	index                    atomic.Pointer[[]indexEntry]
	dictionary               atomic.Pointer[column.Vector]
}

// indexEntry describes a stride of a column.
type indexEntry struct {
	positions  []uint64
	statistics []byte
}

// layout returns the footer of a stripe, which is kept once it has been read.
func (f *file) layout(ctx context.Context, s *stripe) (*layout, error) {
	if known := s.layout.Load(); known != nil {
		return known, nil
	}
	data, err := f.section(ctx, s.footer)
	if err != nil {
		return nil, err
	}
	var p parser
	footer := p.parse(data)
	l := &layout{columns: make([]columnLayout, f.columns), zone: string(footer.bytes(3))}
	at := s.streams.start
	for m := range p.each(footer, 1) {
		kind, number, length := m.unsigned(1), m.unsigned(2), m.unsigned(3)
		if length > uint64(s.footer.start-at) {
			return nil, f.damaged("a stream lies outside its stripe")
		}
		if kind < streamKinds && number < uint64(f.columns) {
			c := &l.columns[number]
			c.streams[kind] = extent{at, int64(length)}
			c.hasPresent = c.hasPresent || kind == presentStream
		}
		at += int64(length)
	}
	encodings := footer.repeated(2)
	for i := range min(len(encodings), f.columns) {
		m := p.parse(encodings[i])
		l.columns[i].encoding, l.columns[i].dictionarySize = m.unsigned(1), m.unsigned(2)
	}
	if p.malformed || len(encodings) < f.columns {
		return nil, f.damaged("a stripe's footer does not parse")
	}
	s.layout.Store(l)
	return l, nil
}

// index returns a column's entry for each stride of a stripe, or nothing if it has no index. They are kept.
func (f *file) index(ctx context.Context, s *stripe, c *columnLayout) ([]indexEntry, error) {
	if known := c.index.Load(); known != nil {
		return *known, nil
	}
	data, err := f.section(ctx, c.streams[indexStream])
	if err != nil {
		return nil, err
	}
	var p parser
	var entries []indexEntry
	for m := range p.each(p.parse(data), 1) {
		entry := indexEntry{positions: p.integers(m, 1)}
		if f.bytes == nil {
			entry.statistics = m.bytes(2)
		}
		entries = append(entries, entry)
	}
	if p.malformed {
		return nil, f.damaged("a row index does not parse")
	}
	if f.stride == 0 || int64(len(entries)) != (s.rows+f.stride-1)/f.stride {
		entries = nil
	}
	c.index.Store(&entries)
	return entries, nil
}
