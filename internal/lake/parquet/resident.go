package parquet

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/memory"
)

// resident reads a file of Writer's a page at a time, straight from its bytes. It keeps the places of the pages, and the
// dictionaries of the columns that have been read.
type resident struct {
	*file
	bytes        datafile.Bytes
	places       []atomic.Pointer[[]place]
	dictionaries []atomic.Pointer[dictionary]
}

// OpenResident reads the footer of a file that Writer made. The checksums of its pages are left to bytes.
func OpenResident(ctx context.Context, name string, size int64, bytes datafile.Bytes) (datafile.Resident, error) {
	f := &file{name: name, size: size}
	f.readAt = func(ctx context.Context, p []byte, offset int64) error {
		data, err := bytes(ctx, offset, len(p), nil)
		copy(p, data)
		return err
	}
	if _, err := f.open(ctx); err != nil {
		return nil, err
	}
	for _, n := range f.columns {
		if len(f.groups) != 1 || n.field.Unsupported != "" || n.leaf == nil && !n.field.Type.IsArray || !f.groups[0].chunks[leafOf(n).number].hasOffsetIndex() {
			return nil, damaged("it was not written by tarn")
		}
		// They would keep all the footer's bytes in memory.
		f.groups[0].chunks[leafOf(n).number].statistics = statistics{}
	}
	n := len(f.columns)
	return &resident{file: f, bytes: bytes, places: make([]atomic.Pointer[[]place], n), dictionaries: make([]atomic.Pointer[dictionary], n)}, nil
}

func leafOf(n *node) *leaf {
	if n.leaf != nil {
		return n.leaf
	}
	return n.members[0].leaf
}

// load reads the header of a page and decompresses its body.
func (r *resident) load(ctx context.Context, p *page, c *chunk, place extent) (pageHeader, error) {
	data, err := r.bytes(ctx, place.start, int(place.end-place.start), &p.stored)
	if err != nil {
		return pageHeader{}, err
	}
	t := newThrift(data)
	h := readPageHeader(&t)
	if t.failed || int(h.storedSize) != len(t.rest) || min(h.plainSize, h.values) < 0 || int64(h.plainSize) > c.plainSize || h.values > maxPageValues {
		return h, damaged("the header of the page at byte %d is damaged", place.start)
	}
	if err := memory.Admit(int(h.plainSize), "a page of a Parquet file"); err != nil {
		return h, err
	}
	h.hasChecksum = false
	return h, p.inflate(c, h, t.rest)
}

func (r *resident) dictionary(ctx context.Context, field int, l *leaf, c *chunk) (*dictionary, error) {
	kept := &r.dictionaries[field]
	if kept.Load() == nil {
		p := new(page)
		h, err := r.load(ctx, p, c, extent{c.start, c.dataStart})
		if err != nil {
			return nil, err
		}
		p.encoded = p.plain
		values, err := p.decodePlain(l, int(h.values))
		if err != nil {
			return nil, err
		}
		kept.CompareAndSwap(nil, &dictionary{values: values.Clone()})
	}
	return kept.Load(), nil
}

// eachPage decodes the page that holds a row, and has visit use it and name the next row that is wanted, or -1.
func (r *resident) eachPage(ctx context.Context, field, row int, visit func(p *page, first int) (next int)) (err error) {
	defer datafile.CatchLimit(&err)
	l := leafOf(r.columns[field])
	c := r.groups[0].chunks[l.number]
	if r.places[field].Load() == nil {
		places, err := r.readPlaces(ctx, c, r.rows)
		if err != nil {
			return err
		}
		r.places[field].Store(&places)
	}
	places := *r.places[field].Load()
	p := pagePool.Get().(*page)
	defer func() {
		p.dictionary, p.values.Dict = nil, nil
		pagePool.Put(p)
	}()
	for row >= 0 {
		found := places[sort.Search(len(places), func(i int) bool { return places[i].first > int64(row) })-1]
		h, err := r.load(ctx, p, c, found.extent)
		if err == nil {
			err = p.decodeLevels(l, h)
		}
		if err == nil {
			err = p.decodeValues(l, func() (*dictionary, error) { return r.dictionary(ctx, field, l, c) })
		}
		if err != nil {
			return err
		} else if p.continued > 0 || row >= int(found.first)+p.rows {
			return damaged("an offset index does not match its pages")
		}
		row = visit(p, int(found.first))
	}
	return nil
}

func (r *resident) Read(ctx context.Context, field int, dst *column.Vector, first, n int) error {
	node, end := r.columns[field], first+n
	return r.eachPage(ctx, field, first, func(p *page, start int) int {
		lo, hi := max(first-start, 0), min(p.rows, end-start)
		switch {
		case node.leaf == nil:
			appendArrays(dst, node, p, lo, hi)
		case p.dictionary != nil && hi-lo == n && n <= column.BatchRows:
			datafile.CopyCodes(dst, p.values.Slice(lo, hi))
		default:
			dst.AppendRange(&p.values, lo, hi)
		}
		if start+hi == end {
			return -1
		}
		return start + hi
	})
}

func (r *resident) Gather(ctx context.Context, field int, dst *column.Vector, rows []uint32) error {
	if len(rows) == 0 {
		return nil
	}
	node := r.columns[field]
	return r.eachPage(ctx, field, int(rows[0]), func(p *page, start int) int {
		var within [256]uint32
		for len(rows) > 0 && int(rows[0]) < start+p.rows {
			n := 0
			for ; n < min(len(rows), len(within)) && int(rows[n]) < start+p.rows; n++ {
				within[n] = rows[n] - uint32(start)
			}
			if rows = rows[n:]; node.leaf != nil {
				dst.AppendRows(&p.values, within[:n])
				continue
			}
			for _, row := range within[:n] {
				appendArrays(dst, node, p, int(row), int(row)+1)
			}
		}
		if len(rows) == 0 {
			return -1
		}
		return int(rows[0])
	})
}
