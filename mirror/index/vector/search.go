package vector

// A search first compares the query with the rows that have no node. For the others it chooses by cost:
//
//   - A walk finds the nearest nodes whatever their rows. A node counts if one of its rows is live and passes the
//     filter. With no filter that is a plain traversal. Otherwise the walk passes through the nodes that do not count,
//     and widens until its beam reaches well beyond the k-th that does.
//   - A scan scores the code of every row that passes. A walk gives way to it on becoming the dearer of the two, so k
//     rows are found whenever k pass.
//
// Either way, the full vector is read for each candidate that might be among the best, given the error of its code.

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/simd"
)

// How many standard deviations a score is taken to be wrong by, at most. A walk misses more than its margin does.
const (
	walkMargin = 2.5
	scanMargin = 5
)

// searcher is the state of one call of Nearest.
type searcher struct {
	walker
	ranking
	generation *generation
	request    scan.Neighbours
	filter     scan.Filter
	// views are in the order of their serials. They have so many live rows.
	views []view
	live  int
	// avoided is a node to treat as if it were not there, or absent.
	avoided uint32

	candidates []candidate
	unit       []float32
	// These are scratch space.
	rows, batch []uint32
	estimates   []float32
	positions   []int64
	pass        []bool
}

// view is a part with the nodes of the rows that were mapped when the search began.
type view struct {
	*Part
	nodes, loose []uint32
}

// candidate is a row with the score of its code.
type candidate struct {
	lead lead
	view int32
	row  uint32
}

// open returns a searcher of a snapshot, which the caller closes.
func (g *generation) open(t Table, request scan.Neighbours) *searcher {
	s, _ := g.searchers.Get().(*searcher)
	if s == nil {
		s = &searcher{}
	}
	s.generation, s.request, s.filter, s.live, s.avoided = g, request, request.Filter, 0, absent
	s.reader = rowReader{def: t.Def, config: g.config}
	g.mu.RLock()
	for i := range t.Parts {
		v := view{Part: &t.Parts[i]}
		if m := g.mappingLocked(v.Part); m != nil {
			v.nodes, v.loose = m.nodes[:m.done], m.loose
		}
		s.views, s.live = append(s.views, v), s.live+v.Live.Len()
	}
	s.nodes = g.nodes
	g.mu.RUnlock()
	slices.SortFunc(s.views, func(a, b view) int { return cmp.Compare(a.Serial, b.Serial) })
	s.k = min(min(request.K, s.live)*min(max(request.Refine, 1), s.live), s.live)
	return s
}

func (s *searcher) close() {
	clear(s.views)
	s.views, s.request, s.filter, s.reader = s.views[:0], scan.Neighbours{}, scan.Filter{}, rowReader{}
	s.nodes, s.Records = nil, nil
	s.generation.searchers.Put(s)
}

// find returns the nearest rows to a query.
func (s *searcher) find(ctx context.Context, query []float32) (scan.Hits, error) {
	if s.k <= 0 {
		return scan.Hits{}, nil
	}
	coded := s.aim(query)
	if err := s.rankUnmapped(ctx, !coded); err != nil {
		return scan.Hits{}, err
	}
	if coded {
		if err := s.findMapped(ctx); err != nil {
			return scan.Hits{}, err
		}
	}
	return s.hits(s.request.K), nil
}

// aim begins the search for a query, and reports whether codes can serve it.
func (s *searcher) aim(query []float32) bool {
	s.query, s.best, s.factor = query, s.best[:0], 1
	codec, metric := s.nodes.codec, s.reader.config.Metric
	switch {
	case codec == nil || s.few():
		return false
	case metric == Cosine:
		s.unit = scaledTo(s.unit, query, 1)
		query = s.unit
	case metric == InnerProduct:
		// The order is the same for any length of the query, and codes err least if it is like the data's.
		if radius, square := codec.frame().radius(), simd.WideDot(query, query); radius > 0 && square > 0 {
			s.unit, s.factor = scaledTo(s.unit, query, radius), radius/math.Sqrt(square)
			query = s.unit
		}
	}
	if !regular(query) {
		return false
	}
	s.use(s.nodes)
	codec.aim(&s.probe, query, metric == InnerProduct)
	return true
}

// few reports whether reading every row costs about as little as making a probe. The table of a product code's probe
// takes as much work as a vector for each codeword.
func (s *searcher) few() bool {
	rows := s.live
	if s.filter.Rows != nil {
		rows = min(rows, int(s.filter.Rows.Len()))
	}
	return rows <= s.k+16 || s.nodes.degree == 0 && rows <= 4*codewords
}

func (s *searcher) findMapped(ctx context.Context) error {
	// A filter's estimate may be what rules a walk out, so the choice is made again once its rows are known.
	for walked := false; ; {
		if expected, cost := s.outlook(); !walked && s.cost(expected) < cost {
			if found, err := s.walk(ctx, expected, cost); found || err != nil {
				return err
			}
			walked = true
		}
		if s.filter.Test == nil {
			return s.scan(ctx)
		}
		rows, err := s.filter.Resolve()
		if err != nil {
			return err
		}
		s.filter = scan.Filter{Rows: rows}
	}
}

// outlook returns the effort that a walk is expected to need, and the cost of a scan. The unit of cost is the
// scoring of a node in a walk.
func (s *searcher) outlook() (effort, float64) {
	// The costs of finding whether a row passes in a scan of the table, and of scoring codes that are and are not adjacent.
	const testCost, denseCost, sparseCost = 0.03, 0.25, 0.75
	passing, cost := float64(s.live), 0.0
	if s.filter.Rows != nil {
		passing = min(passing, float64(s.filter.Rows.Len()))
	}
	if s.filter.Test != nil {
		passing, cost = passing*s.filter.Selectivity, passing*testCost
	}
	sparsity := max(float64(s.nodes.count)/max(passing, 1), 1)
	if s.nodes.degree > 0 { // a product code takes longer to score than to load
		passing *= sparseCost - (sparseCost-denseCost)/sparsity
	}
	return s.effortFor(sparsity), cost + passing
}

// effort is how far a walk goes.
type effort struct{ width, lists int }

// The effort for ten rows, where none is asked for and the measured one is less.
const (
	leastWidth = 64
	leastLists = 8
)

// safeWidth returns the least width for a graph of so many nodes. The measured one is for queries like the rows, and
// the denser those are, the more it understates what other queries need.
func safeWidth(nodes int) float64 {
	return leastWidth * math.Cbrt(max(float64(nodes)/100_000, 1))
}

// effortFor returns the effort that finds k rows if one in so many of the nearest nodes counts.
func (s *searcher) effortFor(sparsity float64) effort {
	k, measured := float64(s.k), int(s.generation.effort.Load())
	more := math.Sqrt(max(k/10, 1))
	width, lists := float64(s.request.Width), float64(s.request.Probes)
	switch {
	case s.nodes.degree == 0:
		width, lists = max(width, leastWidth+4*k), cmp.Or(lists, more*float64(max(measured, leastLists)))
	case width == 0:
		width = max(more*max(float64(measured), safeWidth(s.nodes.count)), 1.5*k)
	}
	width = max(width, k)
	width = max(width*math.Sqrt(sparsity), width+1.5*k*(sparsity-1))
	return effort{int(min(width, maxNodes)), int(min(math.Ceil(lists*math.Sqrt(sparsity)), mostLists))}
}

// cost returns what a walk is expected to cost.
func (s *searcher) cost(e effort) float64 {
	const perLink, perShift = 0.6, 0.0005
	n, width := s.nodes, float64(e.width)
	return width*(perLink*float64(n.degree)+perShift*width) + float64(n.count)*float64(e.lists)/float64(max(len(n.lists), 1))
}

// walk ranks the rows of the nearest nodes. It gives up, having ranked none, when a scan at the given cost would be cheaper.
func (s *searcher) walk(ctx context.Context, e effort, limit float64) (bool, error) {
	s.begin()
	for {
		if s.setWidth(e.width); s.nodes.degree > 0 {
			s.follow(0)
		} else {
			s.readLists(e.lists)
		}
		taken, err := s.take(ctx)
		if err != nil {
			return false, err
		}
		next, enough := s.judge(e)
		if enough {
			return true, s.rankBeam(taken)
		}
		// Until k rows are found, the next effort is a guess, and worth less.
		worth := s.cost(e) + limit
		if len(s.candidates) < s.k {
			worth = limit / 2
		}
		if e = next; s.cost(e) > worth || e.width > 2*s.nodes.count {
			return false, nil
		}
	}
}

// begin finds where a walk starts. If a node has the query for its vector, that is one such place.
func (s *searcher) begin() {
	if s.reset(s.nodes); s.nodes.degree == 0 {
		return
	}
	if s.enter(); s.avoided != absent {
		s.avoid(s.avoided)
	}
	s.descend(0)
	hash, g := hashOf(s.query), s.generation
	g.mu.RLock()
	node, found := g.hashes.find(hash)
	g.mu.RUnlock()
	if found && int(node) < s.nodes.count {
		s.visit(node)
	}
}

// take makes candidates of the rows of the beam's first leads, until there are k. It returns the leads that it used.
func (s *searcher) take(ctx context.Context) (taken int, err error) {
	s.candidates = s.candidates[:0]
	for step := s.k; len(s.candidates) < s.k && taken < len(s.beam) && err == nil; step *= 2 {
		leads := s.beam[taken:min(taken+step, len(s.beam))]
		taken, err = taken+len(leads), cmp.Or(ctx.Err(), s.resolve(leads))
	}
	return taken, err
}

// judge reports whether the beam reaches far enough past the k-th candidate, and otherwise what effort might.
func (s *searcher) judge(e effort) (next effort, enough bool) {
	const tolerance = 1.25
	if len(s.candidates) < s.k {
		next = s.effortFor(float64(len(s.beam)) / (float64(len(s.candidates)) + 0.5))
		return effort{max(next.width, 2*e.width), max(next.lists, 2*e.lists)}, false
	}
	kth, last := s.candidates[s.k-1].lead, s.beam[len(s.beam)-1]
	rank, _ := slices.BinarySearch(s.beam, kth)
	if next = s.effortFor(max(float64(rank+1)/float64(s.k), 1)); float64(next.width) > tolerance*float64(e.width) {
		return next, false
	}
	// Nodes that their codes cannot tell from the k-th must all be in the beam.
	blurred := len(s.beam) == s.width && last.score()-kth.score() < s.deviation(last.score(), s.nodes.errorOf(last.node()))
	return effort{2 * e.width, e.lists}, !blurred || len(s.beam) == s.k
}

// rankBeam ranks the candidates, and then the rows of any further leads that might be better. It uses up the beam.
func (s *searcher) rankBeam(taken int) error {
	if err := s.rankCandidates(walkMargin); err != nil {
		return err
	}
	rest := s.beam[taken:taken]
	for _, l := range s.beam[taken:] {
		if float64(l.score()-walkMargin*s.deviation(l.score(), s.nodes.worst)) > s.limit() {
			break
		}
		if float64(s.least(l, walkMargin)) <= s.limit() {
			rest = append(rest, l)
		}
	}
	s.candidates = s.candidates[:0]
	if err := s.resolve(rest); err != nil {
		return err
	}
	return s.rankCandidates(walkMargin)
}

// resolve appends a candidate for each row of the leads that is live and passes the filter.
func (s *searcher) resolve(leads []lead) error {
	start, g := len(s.candidates), s.generation
	g.mu.RLock()
	for _, l := range leads {
		simd.Prefetch(g.places.first[l.node():][:1])
	}
	for _, l := range leads {
		// Of the rows that share a vector, k are as good as all.
		most := len(s.candidates) + s.k
		for p := g.places.first[l.node()]; p.position() != 0 && l.node() != s.avoided; p = g.places.more[p.next-1] {
			if s.admit(l, p.position()); p.next == 0 || len(s.candidates) == most && s.filter.Test == nil {
				break
			}
		}
	}
	g.mu.RUnlock()
	passed, err := s.test(s.candidates[start:])
	s.candidates = s.candidates[:start+len(passed)]
	return err
}

// admit appends a candidate for a position, if the snapshot has it and the filter's selection too.
func (s *searcher) admit(l lead, position int64) {
	serial, row := splitPosition(position)
	at := 0
	for n := len(s.views); n > 1; n -= n / 2 {
		if s.views[at+n/2].Serial <= serial {
			at += n / 2
		}
	}
	v := &s.views[at]
	if v.Serial == serial && int(row) < len(v.nodes) && v.Live.Has(row) && (s.filter.Rows == nil || s.filter.Rows.Contains(position)) {
		s.candidates = append(s.candidates, candidate{l, int32(at), row})
	}
}

// test returns those of the candidates that pass the filter's Test, in the same memory.
func (s *searcher) test(candidates []candidate) ([]candidate, error) {
	if s.filter.Test == nil || len(candidates) == 0 {
		return candidates, nil
	}
	s.positions, s.pass = s.positions[:0], resize(s.pass, len(candidates))
	for _, c := range candidates {
		s.positions = append(s.positions, positionOf(s.views[c.view].Serial, c.row))
	}
	clear(s.pass)
	err := s.filter.Test(s.positions, s.pass)
	passed := candidates[:0]
	for i, c := range candidates {
		if s.pass[i] {
			passed = append(passed, c)
		}
	}
	return passed, err
}
