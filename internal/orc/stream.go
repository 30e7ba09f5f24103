package orc

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/tarndb/tarn/internal/lake/datafile"
)

// How far a stream reads ahead. A scan of a remote file starts with remoteWindow and doubles it.
const (
	localWindow  = 128 << 10
	remoteWindow = 1 << 20
	maxWindow    = 8 << 20
	// longestRun is more than the bytes of any run of integers.
	longestRun = 5 << 10
)

// source is what the streams of one cursor share. After the first failure they yield zeros, so that decoders need
// check only once for each batch.
type source struct {
	ctx  context.Context
	file *file
	err  error
	// sparse says that single rows are wanted, so that a stream should not read past the stride that it is in.
	sparse  bool
	streams []*stream
	buffers datafile.Buffers
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *source) damaged(format string, args ...any) {
	if s.err == nil {
		s.err = s.file.damaged(format, args...)
	}
}

// open returns a stream over some bytes of the file. It does no I/O.
func (s *source) open(place extent) *stream {
	opened := &stream{source: s, extent: place, chunkAt: -1}
	s.streams = append(s.streams, opened)
	return opened
}

// release gives back the buffers of all the streams, which must not be used again.
func (s *source) release() {
	for _, opened := range s.streams {
		opened.window.release()
		opened.block.release()
	}
	s.streams = nil
	s.buffers.Hold(0)
}

// buffer is memory on loan from a pool.
type buffer struct{ loan *[]byte }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// resize returns n bytes of any content, and accounts for the growth.
func (b *buffer) resize(n int, account *datafile.Buffers) []byte {
	if b.loan == nil {
		b.loan = buffers.Get().(*[]byte)
		account.Add(cap(*b.loan))
	}
	if cap(*b.loan) < n {
		account.Add(n - cap(*b.loan))
		*b.loan = make([]byte, n)
	}
	return (*b.loan)[:n]
}

func (b *buffer) release() {
	if b.loan != nil {
		buffers.Put(b.loan)
		b.loan = nil
	}
}

// extent is a range of the file.
type extent struct{ start, length int64 }

// stream yields the uncompressed bytes of an extent. Its offsets count from the start of the extent.
type stream struct {
	*source
	extent
	// unread is the rest of chunk, which is stored at chunkAt. The chunk after it is at next.
	unread, chunk []byte
	chunkAt, next int64
	// stored is what was last read from the file, at storedAt. It lies in window, and chunk in either buffer.
	stored        []byte
	storedAt      int64
	window, block buffer
	// strideEnd is an offset past the last byte of the stride last sought, or 0.
	strideEnd int64
	joined    []byte
}

// fetch returns at least n stored bytes from an offset, or nil.
func (s *stream) fetch(at int64, n int) []byte {
	if at+int64(n) > s.length {
		s.damaged("a stream ends early")
	}
	if s.err != nil {
		return nil
	}
	if s.file.bytes != nil {
		return s.view(at, n)
	}
	if at >= s.storedAt && at+int64(n) <= s.storedAt+int64(len(s.stored)) {
		return s.stored[at-s.storedAt:]
	}
	ahead := int64(localWindow)
	switch {
	case s.sparse && s.strideEnd > at:
		ahead = min(s.strideEnd-at, maxWindow)
	case s.file.store.Remote():
		ahead = s.buffers.ReadAhead(min(max(remoteWindow, 2*int64(len(s.stored))), maxWindow))
	}
	s.stored, s.storedAt = s.window.resize(int(min(max(ahead, int64(n)), s.length-at)), &s.buffers), at
	if err := s.file.readAt(s.ctx, s.stored, s.start+at); err != nil {
		s.fail(err)
		return nil
	}
	return s.stored
}

// view is fetch for a resident file. It reads no further ahead than a chunk.
func (s *stream) view(at int64, n int) []byte {
	if s.file.expand == nil {
		n = int(min(writtenBlockSize, s.length-at))
	}
	data, err := s.file.bytes(s.ctx, s.start+at, n, &s.stored)
	if err != nil {
		s.fail(err)
		return nil
	}
	return data
}

// advance moves to the next chunk, and reports whether there is one.
func (s *stream) advance() bool {
	s.unread, s.chunk, s.chunkAt = nil, nil, s.next
	if s.file.expand == nil {
		s.chunk = s.fetch(s.next, 1)
		s.unread, s.next = s.chunk, s.next+int64(len(s.chunk))
		return s.err == nil
	}
	end, isOriginal := s.chunkLength()
	stored := s.fetch(s.next, end)
	if stored == nil {
		return false
	}
	s.next += int64(end)
	chunk := stored[chunkHeader:end]
	if !isOriginal {
		var err error
		// The spare bytes let the decompressors copy in whole words.
		if chunk, err = s.file.expand(s.block.resize(s.file.blockSize+64, &s.buffers), chunk); err != nil {
			s.damaged("a chunk does not decompress: %v", err)
			return false
		}
	}
	s.unread, s.chunk = chunk, chunk
	return true
}

func (s *stream) readByte() byte {
	for len(s.unread) == 0 {
		if !s.advance() {
			return 0
		}
	}
	b := s.unread[0]
	s.unread = s.unread[1:]
	return b
}

func (s *stream) varint() uint64 {
	if value, n := binary.Uvarint(s.unread); n > 0 {
		s.unread = s.unread[n:]
		return value
	}
	var value uint64
	for shift := 0; shift < 64; shift += 7 {
		b := s.readByte()
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
	s.damaged("an integer is too long")
	return 0
}

// take returns the next n bytes, which are few, and valid until the stream is used again.
func (s *stream) take(n int) []byte {
	if n <= len(s.unread) {
		taken := s.unread[:n]
		s.unread = s.unread[n:]
		return taken
	}
	s.joined = s.appendTo(s.joined[:0], int64(n))
	s.joined = append(s.joined, make([]byte, n-len(s.joined))...)
	return s.joined
}

// appendTo appends the next n bytes, or fewer on failure.
func (s *stream) appendTo(dst []byte, n int64) []byte {
	for n > int64(len(s.unread)) {
		dst, n = append(dst, s.unread...), n-int64(len(s.unread))
		if !s.advance() {
			return dst
		}
	}
	dst, s.unread = append(dst, s.unread[:n]...), s.unread[n:]
	return dst
}

func (s *stream) skip(n int64) {
	for n > int64(len(s.unread)) {
		n -= int64(len(s.unread))
		if s.file.expand == nil {
			s.unread, s.next = nil, s.next+n
			return
		}
		// In a resident file a chunk that has another after it is full, so it need not be decompressed to be passed over.
		for s.unread = nil; s.file.bytes != nil && n > int64(s.file.blockSize); n -= int64(s.file.blockSize) {
			length, _ := s.chunkLength()
			if s.next += int64(length); s.err != nil {
				return
			}
		}
		if !s.advance() {
			return
		}
	}
	s.unread = s.unread[n:]
}

// chunkLength returns the bytes of the next chunk with its header, and whether it was left as it is.
func (s *stream) chunkLength() (length int, isOriginal bool) {
	stored := s.fetch(s.next, chunkHeader)
	if stored == nil {
		return 0, false
	}
	header := int(stored[0]) | int(stored[1])<<8 | int(stored[2])<<16
	return chunkHeader + header>>1, header&1 != 0
}

// maxSection bounds a footer or an index, once decompressed.
const maxSection = 256 << 20

// all returns a copy of the whole stream.
func (s *stream) all() []byte {
	var data []byte
	for s.next < s.length && s.advance() {
		if data = append(data, s.chunk...); len(data) > maxSection {
			s.damaged("a footer or index is longer than %d MiB", maxSection>>20)
		}
	}
	return data
}

// positions are the numbers of a row index entry, which a column's streams take in turn, and those of the next entry.
type positions struct {
	source    *source
	at, after []uint64
}

// take returns the next number, which may not exceed limit.
func (p *positions) take(limit int64) int64 {
	if len(p.at) == 0 || p.at[0] > uint64(limit) {
		p.source.damaged("a row index does not fit its column")
		return 0
	}
	value := p.at[0]
	p.at, p.after = p.at[1:], p.after[min(1, len(p.after)):]
	return int64(value)
}

func (s *stream) seek(p *positions) {
	s.strideEnd = s.length
	if len(p.after) > 0 && p.after[0] < uint64(s.length) {
		s.strideEnd = int64(p.after[0]) + int64(max(s.file.blockSize+chunkHeader, longestRun))
	}
	at := p.take(s.length)
	if s.file.expand == nil {
		s.unread, s.next = nil, at
		return
	}
	within := p.take(int64(s.file.blockSize))
	if at == s.chunkAt {
		s.unread = s.chunk
	} else {
		s.unread, s.chunk, s.chunkAt, s.next = nil, nil, -1, at
	}
	s.skip(within)
}
