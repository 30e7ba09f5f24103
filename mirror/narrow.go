package mirror

// Each segment is narrowed by itself, since its indexes say what a search of it would cost for the very values sought.
// One whose indexes are not built, or would cost more than a scan, is left whole. So the answer never depends on them.

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/index/scalar"
	"github.com/tarndb/tarn/mirror/rowset"
)

// riskedShare is how much of the cost of a scan may be spent on an ordered search, which can come to nothing.
const riskedShare = 0.5

// Selection returns the positions of all rows.
func (s *Snapshot) Selection() *scan.Selection {
	rows := make(map[uint64]*roaring.Bitmap, len(s.parts))
	for _, p := range s.parts {
		rows[p.segment.serial] = p.live.Bitmap()
	}
	return scan.NewSelection(rows)
}

// Narrow implements scan.Indexed.
func (s *Snapshot) Narrow(ctx context.Context, wanted scan.Narrowing) (_, _ scan.Indexed, err error) {
	n := narrower{Narrowing: wanted, def: s.def, step: scalar.Plan(scalar.Indexes(s.def), wanted.Where)}
	for _, leading := range wanted.Leading {
		leaders := scalar.NewLeaders(leading, wanted.Where)
		if n.leaders = append(n.leaders, leaders); leaders == nil {
			n.leaders = nil
			break
		}
		n.leadersCost += scalar.LeaderCost * float64(leading.Rows)
	}
	sure, doubtful := &Snapshot{def: s.def, stamp: s.stamp}, &Snapshot{def: s.def, stamp: s.stamp}
	for _, p := range s.parts {
		rows, exact, err := n.narrow(ctx, p)
		if err != nil {
			return nil, nil, err
		}
		if rows != nil {
			p.live = p.live.Among(rows)
		}
		if exact {
			sure.parts = appendPart(sure.parts, p)
		} else {
			doubtful.parts = appendPart(doubtful.parts, p)
		}
	}
	return sure, doubtful, nil
}

type narrower struct {
	scan.Narrowing
	def     *catalog.Table
	step    *scalar.Step
	leaders []*scalar.Leaders
	// leadersCost is the least that finding the leaders of a segment takes.
	leadersCost float64
}

// narrow returns the rows of a part that may be wanted, or nil for all, and whether the condition holds for them.
func (n *narrower) narrow(ctx context.Context, p part) (rows *roaring.Bitmap, exact bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	g, allowance := p.segment, n.Effort*float64(p.live.Len())
	indexes := scalar.Segment{Rows: g.Rows(), Open: func(index catalog.Index) scalar.Searcher { return g.searcher(n.def, index) }}
	search, risked := indexes.Price(n.step, allowance), riskedShare*allowance
	if search != nil {
		risked = min(risked, search.Cost)
	}
	if n.leaders != nil && n.leadersCost < risked {
		if rows, err = n.lead(p, risked); rows != nil || err != nil {
			return rows, false, err
		}
	}
	if search != nil {
		rows, exact = search.Find()
	}
	return rows, exact && rows != nil, nil
}

// lead returns the leaders of a part, or nil if it cannot find them within an allowance.
func (n *narrower) lead(p part, allowance float64) (*roaring.Bitmap, error) {
	var all []uint32
	for _, leaders := range n.leaders {
		x := p.segment.usableBTree(n.def, leaders.Index)
		if x == nil {
			return nil, nil
		}
		test := func(rows []uint32) ([]uint32, error) { return n.test(p.segment.serial, rows) }
		rows, ok, err := leaders.Find(scalar.Walk{Index: x, Live: p.live, Test: test, Allowance: allowance / float64(len(n.leaders))})
		if !ok {
			return nil, err
		}
		all = append(all, rows...)
	}
	return rowset.BitmapOf(all, p.segment.Rows()), nil
}

func (n *narrower) test(serial uint64, rows []uint32) ([]uint32, error) {
	if n.Test == nil || len(rows) == 0 {
		return rows, nil
	}
	positions := make([]int64, len(rows))
	for i, row := range rows {
		positions[i] = positionOf(serial, row)
	}
	places, err := n.Test(positions)
	for i, place := range places {
		rows[i] = rows[place]
	}
	return rows[:len(places)], err
}

// searcher returns a scalar index of the segment, or nil if that would first have to be built at some cost.
func (g *storedSegment) searcher(def *catalog.Table, index catalog.Index) scalar.Searcher {
	if index.Method != catalog.BTree {
		return g.attachedIndex(def, index).(*scalar.Postings)
	}
	if x := g.usableBTree(def, index.Columns); x != nil {
		return scalar.BTree{Index: x, Rows: g.Rows()}
	}
	return nil
}

// usableBTree returns a btree that is built, or that nothing will build unless a query does. It returns nil for one that
// upkeep has yet to reach, and for one of a few rows in memory, which are soon merged away.
func (g *storedSegment) usableBTree(def *catalog.Table, columns []catalog.ColumnID) *key.Index {
	x := g.index(def, columns)
	if _, ready := x.Ready(); ready || !g.inMemory() && (x.Kept() || !g.worthKeeping()) {
		return x
	}
	return nil
}
