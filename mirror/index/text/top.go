package text

import (
	"context"
	"math"

	"github.com/tarndb/tarn/internal/scan"
)

const (
	// A selection is scored row by row if the query matches probeCost times as many rows.
	probeCost = 8
	// testCost is about how many rows a scan filters in the time that it takes to test one candidate.
	testCost = 16
	// mostUntested bounds the candidates that wait for the filter, and so have not yet raised the floor.
	mostUntested = 1024
)

// Top returns the k best rows that match and pass the filter.
func (s *Search) Top(ctx context.Context, k int, filter scan.Filter) (scan.Hits, error) {
	if k <= 0 || s.root == nil {
		return scan.Hits{}, nil
	}
	r := &ranking{ctx: ctx, k: k, filter: filter, patience: s.rows / testCost, best: make([]hit, 0, min(k, rowsOf(s.root)))}
	few := filter.Rows != nil && filter.Rows.Len()*probeCost < int64(rowsOf(s.root))
	err := s.eachMatcher(true, func(p *Part, m matcher) error {
		if r.part = p; few {
			r.probe(m, filter.Rows.Rows(p.Segment).ToArray())
		} else {
			m.search(r)
		}
		r.test()
		return r.err
	})
	return r.hits(), err
}

type hit struct {
	position int64
	score    float32
}

func (h hit) beats(other hit) bool {
	return h.score > other.score || h.score == other.score && h.position < other.position
}

// ranking is the sink that keeps the best rows.
type ranking struct {
	ctx  context.Context
	k    int
	part *Part
	// best is a heap with the worst on top, and least is the score of that one once there are k.
	best  []hit
	least float32
	calls uint8
	err   error

	filter scan.Filter
	// untested wait for the filter's Test. After patience of them, the filter is resolved instead.
	untested         scan.Hits
	pass             []bool
	tested, patience int
}

func (r *ranking) floor(uint32, uint32) float32 {
	if r.calls++; r.calls == 0 {
		r.fail(r.ctx.Err())
	}
	return r.least
}

// fail makes the search pass over all that is left.
func (r *ranking) fail(err error) {
	if err != nil && r.err == nil {
		r.err, r.least = err, math.MaxFloat32
	}
}

func (r *ranking) probe(m matcher, selected []uint32) {
	room := new(batch)
	for ; len(selected) > 0 && r.err == nil; selected = selected[min(len(selected), blockRows):] {
		rows := selected[:min(len(selected), blockRows)]
		m.probe(rows, room.scores[:])
		r.take(rows[:keepReaching(r.floor(0, lastRow), rows, room.scores[:])], room.scores[:])
	}
}

func (r *ranking) take(rows []uint32, scores []float32) {
	for i, row := range rows {
		if scores[i] < r.least || !r.part.Live.Has(row) {
			continue
		}
		switch h := (hit{int64(r.part.Segment<<scan.RowBits) | int64(row), scores[i]}); {
		case r.filter.Rows != nil && !r.filter.Rows.Contains(h.position):
		case r.filter.Test == nil:
			r.offer(h)
		case len(r.best) < r.k || h.beats(r.best[0]):
			r.untested.Positions, r.untested.Scores = append(r.untested.Positions, h.position), append(r.untested.Scores, h.score)
		}
	}
	if len(r.untested.Positions) >= min(max(r.tested/4, blockRows/2), mostUntested) {
		r.test()
	}
}

func (r *ranking) test() {
	positions, scores := r.untested.Positions, r.untested.Scores
	if len(positions) == 0 || r.err != nil {
		return
	}
	r.untested, r.pass = scan.Hits{Positions: positions[:0], Scores: scores[:0]}, append(r.pass[:0], make([]bool, len(positions))...)
	r.fail(r.filter.Test(positions, r.pass))
	for i, passes := range r.pass {
		if passes && r.err == nil {
			r.offer(hit{positions[i], scores[i]})
		}
	}
	if r.tested += len(positions); r.tested > max(r.patience, mostUntested) && r.filter.Resolve != nil && r.err == nil {
		rows, err := r.filter.Resolve()
		r.filter = scan.Filter{Rows: rows}
		r.fail(err)
	}
}

func (r *ranking) offer(h hit) {
	switch {
	case len(r.best) < r.k:
		if r.best = append(r.best, h); len(r.best) < r.k {
			return
		}
		heapify(r.best)
	case h.beats(r.best[0]):
		siftDown(r.best, 0, h)
	}
	r.least = r.best[0].score
}

func heapify(heap []hit) {
	for i := len(heap)/2 - 1; i >= 0; i-- {
		siftDown(heap, i, heap[i])
	}
}

// siftDown puts a hit at or below a place in a heap.
func siftDown(heap []hit, at int, h hit) {
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child].beats(heap[child+1]) {
			child++
		}
		if !h.beats(heap[child]) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = h
}

func (r *ranking) hits() scan.Hits {
	if len(r.best) < r.k {
		heapify(r.best)
	}
	hits := scan.Hits{Positions: make([]int64, len(r.best)), Scores: make([]float32, len(r.best))}
	for n := len(r.best) - 1; n >= 0; n-- {
		hits.Positions[n], hits.Scores[n] = r.best[0].position, r.best[0].score
		siftDown(r.best[:max(n, 1)], 0, r.best[n])
	}
	return hits
}
