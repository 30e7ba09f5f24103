package parquet

import (
	"cmp"
	"context"
	"sort"
	"sync"
)

// place is where a data page lies, and the first row of its group that starts in it or after it.
type place struct {
	extent
	first int64
}

// pageMap lists the data pages of a chunk. It is read from the offset index if there is one. Otherwise it lists the
// first pages, and grows as scans pass them and as searches walk further.
type pageMap struct {
	// walking lets one search read at a time, while mutex is never held over a read.
	walking, mutex sync.Mutex
	places         []place
	// rows is the number that start in the listed pages.
	rows int64
}

func (c *chunk) hasOffsetIndex() bool { return c.offsetIndex.end > 0 }

// lookUp returns the page in which a row of the group starts, or else false and the last page listed, if any.
func (m *pageMap) lookUp(row int64) (found place, ok bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.places) > 0 {
		found = m.places[sort.Search(len(m.places), func(i int) bool { return m.places[i].first > row })-1]
	}
	return found, row < m.rows
}

// note lists a page if it is the next one, which is so if it was found by reading on from the map's end.
func (c *chunk) note(from int64, page extent, rows int) {
	m := &c.pages
	m.mutex.Lock()
	defer m.mutex.Unlock()
	end := c.start
	if len(m.places) > 0 {
		end = m.places[len(m.places)-1].end
	}
	if from == end && !c.hasOffsetIndex() {
		m.places, m.rows = append(m.places, place{page, m.rows}), m.rows+int64(rows)
	}
}

// findPage returns the page in which a row of a group starts.
func findPage(w *window, l *leaf, g *rowGroup, row int64) (place, error) {
	c := g.chunks[l.number]
	if found, ok := c.pages.lookUp(row); ok {
		return found, nil
	}
	if c.hasOffsetIndex() {
		if _, err := w.file.indexedPages(w.ctx, c, g.rows); err != nil {
			return place{}, err
		}
	}
	c.pages.walking.Lock()
	defer c.pages.walking.Unlock()
	for {
		found, ok := c.pages.lookUp(row)
		if ok {
			return found, nil
		}
		if err := walk(w, l, c, found); err != nil {
			return place{}, err
		}
	}
}

// walk lists the page after the last. Its header gives its rows, unless the leaf repeats; then its levels do.
func walk(w *window, l *leaf, c *chunk, last place) error {
	// From a remote store, small pages are read through, since a request for each header would cost more.
	const smallPage, stride = 128 << 10, 2 << 20
	from := cmp.Or(last.end, c.start)
	until := from + headerProbe
	if w.file.isRemote && (last.end > 0 && last.end-last.start < smallPage || c.end-from < 2*smallPage || l.deepest.repetition > 0) {
		until = from + stride
	}
	if l.deepest.repetition == 0 {
		h, start, body, err := w.readDataHeader(c, from, until)
		if err == nil {
			c.note(from, extent{start, body.end}, int(h.values))
		}
		return err
	}
	p := pagePool.Get().(*page)
	defer pagePool.Put(p)
	err := w.readLevels(p, l, c, from, until, rowSpan{})
	if err == nil {
		c.note(from, p.extent, p.rows)
	}
	return err
}

// indexedPages returns all the pages of a chunk that has an offset index.
func (f *file) indexedPages(ctx context.Context, c *chunk, rows int64) ([]place, error) {
	m := &c.pages
	m.walking.Lock()
	defer m.walking.Unlock()
	if m.places != nil {
		return m.places, nil
	}
	places, err := f.readPlaces(ctx, c, rows)
	if err != nil {
		return nil, err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.places, m.rows = places, rows
	return places, nil
}

func (f *file) readPlaces(ctx context.Context, c *chunk, rows int64) ([]place, error) {
	data, err := f.readIndex(ctx, c.offsetIndex)
	if err != nil {
		return nil, err
	}
	t := newThrift(data)
	places := readOffsetIndex(&t)
	isSound := !t.failed && len(places) > 0 && places[0].first == 0
	previous := place{extent: extent{end: c.start}}
	for _, p := range places {
		isSound = isSound && p.start >= previous.end && p.start < p.end && p.end <= c.end && p.first >= previous.first && p.first <= rows
		previous = p
	}
	if !isSound {
		return nil, damaged("an offset index is damaged")
	}
	return places, nil
}
