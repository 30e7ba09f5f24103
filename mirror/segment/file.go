package segment

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// pageBytes is the span of one checksum. Pages take no notice of what a model keeps in them.
const pageBytes = 8 << 10

// file is a segment's source as a model sees it. A page of a mapped file is verified when it is first read, and a page of
// any other source at every read.
type file struct {
	name string
	form Form
	rows int

	source Source
	// view is the whole of a mapped file, and nil for any other source.
	view []byte
	// sums has a checksum for each page of the first covered bytes.
	covered int64
	sums    []byte
	// verified has a flag for each page of a mapped file, unless this process wrote it.
	verified []atomic.Bool
	trusted  bool
	damaged  atomic.Bool

	cache     atomic.Pointer[Cache]
	hasCached atomic.Bool
}

// bytes returns a range of what the encoder wrote before it called seal, verified. The result is a view if the file is
// mapped. Otherwise it may lie in *scratch, which grows as needed, or is new memory if scratch is nil. It is aligned
// as its offset is, up to 8.
func (f *file) bytes(ctx context.Context, offset int64, length int, scratch *[]byte) ([]byte, error) {
	end := offset + int64(length)
	if offset < 0 || length < 0 || end < offset || end > f.covered {
		return nil, f.damage("it names bytes that it does not have")
	}
	if length == 0 {
		return nil, nil
	}
	first, last := offset/pageBytes, (end-1)/pageBytes
	if f.view != nil {
		for page := first; page <= last && !f.trusted; page++ {
			if !f.verified[page].Load() {
				if err := f.verify(page, f.view[page*pageBytes:f.covered]); err != nil {
					return nil, err
				}
				f.verified[page].Store(true)
			}
		}
		return f.view[offset:end:end], nil
	}
	start := first * pageBytes
	data, err := f.unverified(ctx, start, int(min((last+1)*pageBytes, f.covered)-start), scratch)
	for page := first; page <= last && err == nil; page++ {
		err = f.verify(page, data[page*pageBytes-start:])
	}
	if err != nil {
		return nil, err
	}
	return data[offset-start : end-start : end-start], nil
}

// unverified is like bytes for any range of the file, and checks nothing. It is for finding the footer.
func (f *file) unverified(ctx context.Context, offset int64, length int, scratch *[]byte) ([]byte, error) {
	if offset < 0 || length < 0 || int64(length) > f.source.Size()-offset {
		return nil, f.damage("it is cut short")
	}
	if f.view != nil {
		return f.view[offset:][:length:length], nil
	}
	if scratch == nil {
		scratch = new([]byte)
	}
	if cap(*scratch) < length {
		*scratch = alignedBytes(length)
	}
	data, err := f.source.Bytes(ctx, offset, length, (*scratch)[:length])
	if err == nil && len(data) != length {
		return nil, f.damage("it is cut short")
	}
	return data, err
}

// verify checks the page with which data starts.
func (f *file) verify(page int64, data []byte) error {
	if field.Checksum(0, data[:min(len(data), pageBytes)]) != binary.LittleEndian.Uint32(f.sums[4*page:]) {
		return f.damage("the page at byte %d fails its checksum", page*pageBytes)
	}
	return nil
}

func (f *file) damage(format string, args ...any) error {
	f.damaged.Store(true)
	return sqlerr.Prefix(sqlerr.New(sqlerr.DataCorrupted, format, args...), "segment %s is damaged", f.name).
		WithHint("Restore the data directory from a copy, or drop the table and make it again.")
}
