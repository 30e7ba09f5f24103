package parquet

import (
	"context"

	"github.com/tarndb/tarn/internal/lake/datafile"
)

// How far a scan reads ahead of the page that it needs.
const localReadAhead, remoteReadAhead = 64 << 10, 4 << 20

// leafReader moves forward through the pages of a leaf.
type leafReader struct {
	window
	leaf *leaf

	group *rowGroup
	chunk *chunk
	page  *page
	// first is the file's first row that starts in the page.
	first      int64
	dictionary *dictionary
	// own is the page whose buffers a scan reuses.
	own     *page
	buffers datafile.Buffers
	// wantedEnd is the row at which a scan is known to pause, or 0.
	wantedEnd int64
	// gathered is set during a gather, and has the pages that were loaded for it.
	gathered map[int64]*page
}

func newLeafReader(ctx context.Context, f *file, l *leaf) *leafReader {
	return &leafReader{window: window{ctx: ctx, file: f}, leaf: l, buffers: f.cache.Buffers()}
}

func (r *leafReader) close() {
	if r.window.close(); r.own != nil {
		r.own.dictionary, r.own.values.Dict = nil, nil
		pagePool.Put(r.own)
	}
	r.own, r.page = nil, nil
	r.buffers.Hold(0)
}

// account charges for the reader's buffers. Its dictionary is the cache's to charge for.
func (r *leafReader) account() {
	bytes := r.size()
	if r.own != nil {
		bytes += r.own.bufferSize()
	}
	r.buffers.Hold(bytes)
}

// visit passes on the segments of n rows, a page at a time.
func (r *leafReader) visit(row int64, n int, segments func(p *page, lo, hi int)) error {
	for end := row + int64(n); row < end; {
		if err := r.seek(row); err != nil {
			return err
		}
		p := r.page
		lo := int(row - r.first)
		hi := min(p.rows, lo+int(end-row))
		segments(p, p.continued+lo, p.continued+hi)
		row += int64(hi - lo)
		// Without an offset index, a row may go on in the next pages.
		for more := hi == p.rows && r.leaf.deepest.repetition > 0 && !r.chunk.hasOffsetIndex(); more && r.page.end < r.chunk.end; {
			if err := r.load(r.page.end, 0, r.first+int64(r.page.rows)); err != nil {
				return err
			}
			if more = r.page.rows == 0; r.page.continued > 0 {
				segments(r.page, 0, 1)
			}
		}
	}
	return nil
}

// seek moves to the page in which a row starts.
func (r *leafReader) seek(row int64) error {
	for r.page == nil || row < r.first || row >= r.first+int64(r.page.rows) {
		if r.group == nil || row < r.group.first || row >= r.group.first+r.group.rows {
			r.group = r.file.groupOf(row)
			r.chunk, r.page, r.dictionary = r.group.chunks[r.leaf.number], nil, nil
		}
		var err error
		switch isScan := r.gathered == nil; {
		case isScan && r.page != nil && !r.page.isPrefix && row == r.first+int64(r.page.rows):
			err = r.load(r.page.end, 0, row)
		case isScan && row == r.group.first:
			err = r.load(r.chunk.start, 0, row)
		default:
			err = r.jump(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *leafReader) jump(row int64) error {
	found, err := findPage(&r.window, r.leaf, r.group, row-r.group.first)
	if err == nil {
		err = r.load(found.start, found.end, r.group.first+found.first)
	}
	if err == nil && row >= r.first+int64(r.page.rows) {
		return damaged("an offset index does not match its pages")
	}
	return err
}

// load makes current the first data page at or after an offset, which ends at end if that is known.
func (r *leafReader) load(offset, end, first int64) (err error) {
	r.page = nil
	p := r.gathered[offset]
	switch {
	case p != nil:
	case r.gathered != nil:
		p, err = loadCached(&r.window, r.leaf, r.chunk, offset, end, rowSpan{})
	default:
		p, err = r.loadOwn(offset)
	}
	if err != nil {
		return err
	}
	if first+int64(p.rows) > r.group.first+r.group.rows {
		return damaged("its pages hold more rows than their row group")
	}
	if p.continued > 0 && (first == r.group.first || r.chunk.hasOffsetIndex()) {
		return damaged("a page that must start a row starts within one")
	}
	r.chunk.note(offset, p.extent, p.rows)
	r.page, r.first = p, first
	return nil
}

func (r *leafReader) loadOwn(offset int64) (*page, error) {
	if r.own == nil {
		r.own = pagePool.Get().(*page)
	}
	defer r.account()
	limit, err := r.wantedBytesEnd()
	if err != nil {
		return nil, err
	}
	until, ahead := offset+localReadAhead, r.buffers.ReadAhead(remoteReadAhead)
	if r.file.isRemote {
		until = min(offset+ahead, limit)
	}
	if err := r.readLevels(r.own, r.leaf, r.chunk, offset, until, rowSpan{}); err != nil {
		return nil, err
	}
	err = r.own.decodeValues(r.leaf, func() (_ *dictionary, err error) {
		if r.dictionary == nil {
			r.dictionary, err = loadDictionary(&r.window, r.leaf, r.chunk)
		}
		return r.dictionary, err
	})
	if err == nil && r.file.isRemote && r.wantedEnd > 0 {
		if from := r.end(); from < limit {
			r.askEarly(extent{from, min(from+ahead, limit)})
		} else {
			r.askForGroup(r.group.first + r.group.rows)
		}
	}
	return r.own, err
}

// wantedBytesEnd returns where the bytes that a scan of a remote file wants of the chunk end, as far as is known.
func (r *leafReader) wantedBytesEnd() (int64, error) {
	last := r.wantedEnd - 1 - r.group.first
	if !r.file.isRemote || last < 0 || last >= r.group.rows-1 {
		return r.chunk.end, nil
	}
	if found, ok := r.chunk.pages.lookUp(last); ok {
		return found.end, nil
	}
	if !r.chunk.hasOffsetIndex() {
		return r.chunk.end, nil
	}
	found, err := findPage(&r.window, r.leaf, r.group, last)
	return found.end, err
}

// prefetch notes what a scan wants next.
func (r *leafReader) prefetch(first, end int64) {
	if r.wantedEnd = end; r.file.isRemote {
		r.askForGroup(first)
	}
}

// askForGroup asks early for the start of a group that begins at a row, if there is one and all of it is wanted.
func (r *leafReader) askForGroup(row int64) {
	if row < 0 || row >= r.file.rows {
		return
	}
	if g := r.file.groupOf(row); g.first == row && g.first+g.rows <= r.wantedEnd {
		c := g.chunks[r.leaf.number]
		r.askEarly(extent{c.start, min(c.start+r.buffers.ReadAhead(remoteReadAhead), c.end)})
		r.account()
	}
}
