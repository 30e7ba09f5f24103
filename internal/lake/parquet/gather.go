package parquet

import (
	"context"
	"runtime"
	"sort"

	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/types"
)

const (
	maxRequests = 16 // at once, for one leaf
	// Pages of a remote file share a request if no more than maxGap lies between them, up to maxRequestSize.
	maxGap, maxRequestSize = 64 << 10, 8 << 20
	// maxGatheredSize bounds the decompressed bytes of the pages that a gather holds at a time.
	maxGatheredSize = 32 << 20
)

// wantedPage is a page that a gather needs.
type wantedPage struct {
	extent
	chunk *chunk
	// rows counts the wanted rows that start in it or earlier.
	rows int
	// span runs from the first of its own rows that is wanted to the last.
	span rowSpan
	page *page
}

// pageKey includes the kind, since one leaf can be read as two.
type pageKey struct {
	chunk    *chunk
	offset   int64
	kind     types.Kind
	isPrefix bool
}

// loadCached returns the first data page at or after an offset. Given some rows, it may decode only
// those. A page of which more is wanted later is then decoded whole.
func loadCached(w *window, l *leaf, c *chunk, offset, until int64, rows rowSpan) (*page, error) {
	key := pageKey{c, offset, l.sqlType.Kind, rows.end > 0 && allowsPrefix(l, c)}
	p, err := datafile.Load(w.ctx, w.file.cache, key, func() (*page, int, error) {
		p, prefix := new(page), rowSpan{}
		if key.isPrefix {
			prefix = rows
		}
		err := w.readLevels(p, l, c, offset, until, prefix)
		if err == nil {
			err = p.decodeValues(l, func() (*dictionary, error) { return loadDictionary(w, l, c) })
		}
		return p, p.size(), err
	})
	if err == nil && !p.holds(rows) {
		return loadCached(w, l, c, offset, until, rowSpan{})
	}
	return p, err
}

// inMemory returns a wanted page if it is the current one or is cached.
func (r *leafReader) inMemory(wanted *wantedPage) *page {
	suffices := func(p *page) bool { return p != nil && p.holds(wanted.span) }
	if suffices(r.page) && r.page != r.own && r.chunk == wanted.chunk && r.page.start == wanted.start {
		return r.page
	}
	for _, isPrefix := range []bool{false, true} {
		if p, _ := datafile.Cached[*page](r.file.cache, pageKey{wanted.chunk, wanted.start, r.leaf.sqlType.Kind, isPrefix}); suffices(p) {
			return p
		}
	}
	return nil
}

// inParallel runs tasks, each with a window of its own.
func (r *leafReader) inParallel(n int, task func(w *window, i int) error) error {
	if n == 1 {
		return task(&r.window, 0)
	}
	limit := runtime.GOMAXPROCS(0)
	if r.file.isRemote {
		limit = maxRequests
	}
	return parallel.Each(r.ctx, n, limit, func(ctx context.Context, i int) error {
		w := &window{ctx: ctx, file: r.file}
		defer w.close()
		return task(w, i)
	})
}

// mapPages sees to it that the page maps reach all the rows.
func (r *leafReader) mapPages(rows []int64) error {
	var unmapped []int64 // the last row of each group
	for len(rows) > 0 {
		g := r.file.groupOf(rows[0])
		n := countBelow(rows, g.first+g.rows)
		if _, ok := g.chunks[r.leaf.number].pages.lookUp(rows[n-1] - g.first); !ok {
			unmapped = append(unmapped, rows[n-1])
		}
		rows = rows[n:]
	}
	if len(unmapped) == 0 {
		return nil
	}
	return r.inParallel(len(unmapped), func(w *window, i int) error {
		g := r.file.groupOf(unmapped[i])
		_, err := findPage(w, r.leaf, g, unmapped[i]-g.first)
		return err
	})
}

func countBelow(rows []int64, end int64) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i] >= end })
}

// preload loads the pages of the first rows, which mapPages has seen, and returns how many rows that serves.
func (r *leafReader) preload(rows []int64) (int, error) {
	wanted := r.wantedPages(rows)
	var requests [][]*wantedPage
	for _, next := range wanted {
		if next.page = r.inMemory(next); next.page != nil {
			continue
		}
		if n := len(requests); n > 0 && r.file.isRemote {
			head, tail := requests[n-1][0], requests[n-1][len(requests[n-1])-1]
			if next.chunk == tail.chunk && next.start-tail.end <= maxGap && next.end-head.start <= maxRequestSize {
				requests[n-1] = append(requests[n-1], next)
				continue
			}
		}
		requests = append(requests, []*wantedPage{next})
	}
	if len(requests) > 0 {
		err := r.inParallel(len(requests), func(w *window, i int) (err error) {
			until := requests[i][len(requests[i])-1].end
			for _, next := range requests[i] {
				if next.page, err = loadCached(w, r.leaf, next.chunk, next.start, until, next.span); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	r.gathered = make(map[int64]*page, len(wanted))
	for _, next := range wanted {
		r.gathered[next.start] = next.page
	}
	return wanted[len(wanted)-1].rows, nil
}

// wantedPages lists the pages of as many rows as maxGatheredSize allows.
func (r *leafReader) wantedPages(rows []int64) (wanted []*wantedPage) {
	size := 0.0
	for i, row := range rows {
		g := r.file.groupOf(row)
		c := g.chunks[r.leaf.number]
		found, _ := c.pages.lookUp(row - g.first)
		if n := len(wanted); n == 0 || wanted[n-1].chunk != c || wanted[n-1].start != found.start {
			if size > maxGatheredSize {
				break
			}
			// The page's share of the chunk, whose values may each take 8 bytes more once they are decoded.
			size += float64(found.end-found.start) / float64(c.end-c.start) * (float64(c.plainSize) + 8*float64(c.values))
			wanted = append(wanted, &wantedPage{extent: found.extent, chunk: c, span: rowSpan{first: int(row - g.first - found.first)}})
		}
		last := wanted[len(wanted)-1]
		last.rows, last.span.end = i+1, int(row-g.first-found.first)+1
	}
	return wanted
}
