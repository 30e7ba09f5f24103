package mirror

// A read of a cold segment may wait for a request. So it is bound to its query's context, and scattered rows are asked
// for all at once.

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
)

// coldGathers bounds the gathers that one fetch has under way.
const coldGathers = 16

// within returns copies of a snapshot's scanners that stop waiting when a context ends.
func (s *Snapshot) within(ctx context.Context, parts []scan.Part) []scan.Part {
	if !slices.ContainsFunc(s.parts, func(p part) bool { return p.segment.cold != nil }) {
		return parts
	}
	for i, p := range parts {
		switch p := p.(type) {
		case *scanner:
			bound := *p
			bound.ctx, parts[i] = ctx, &bound
		case *sparseScanner:
			bound := *p
			bound.ctx, parts[i] = ctx, &bound
		}
	}
	return parts
}

// waits reports whether gathering a column may need a request.
func (p *fetchPlan) waits(id catalog.ColumnID) bool {
	return id != catalog.Position && slices.ContainsFunc(p.groups, func(g fetchGroup) bool { return g.segment.cold != nil && !g.segment.Keeps(id) })
}

// gatherAtOnce is gather for several columns. It cuts the rows into pieces, of which each has granules of its own if the
// rows are in order, and gathers those side by side.
func (p *fetchPlan) gatherAtOnce(ctx context.Context, dst []*column.Vector, def *catalog.Table, ids []catalog.ColumnID) error {
	var pieces []fetchGroup
	for _, g := range p.groups {
		for rows, least := g.rows, len(g.rows)/coldGathers+1; len(rows) > 0; {
			n := min(least, len(rows))
			for n < len(rows) && rows[n]/column.BatchRows == rows[n-1]/column.BatchRows {
				n++
			}
			pieces, rows = append(pieces, fetchGroup{g.segment, rows[:n]}), rows[n:]
		}
	}
	gathered := make([]*column.Vector, len(ids)*len(pieces))
	err := parallel.Each(ctx, len(gathered), coldGathers, func(ctx context.Context, i int) error {
		at, piece := i/len(pieces), pieces[i%len(pieces)]
		gathered[i] = column.New(dst[at].Type)
		return piece.segment.Within(ctx).Gather(gathered[i], def, ids[at], piece.rows)
	})
	for i := 0; i < len(gathered) && err == nil; i++ {
		dst[i/len(pieces)].AppendVector(gathered[i])
		gathered[i] = nil
	}
	return err
}

// gatherCold returns those of the columns that may need a request, by their places in the list, grouped as the plan is.
func (p *fetchPlan) gatherCold(ctx context.Context, def *catalog.Table, columns []catalog.ColumnID) (map[int]*column.Vector, error) {
	var (
		ids     []catalog.ColumnID
		vectors []*column.Vector
		byPlace map[int]*column.Vector
	)
	for i, id := range columns {
		if !p.waits(id) {
			continue
		}
		if byPlace == nil {
			byPlace = map[int]*column.Vector{}
		}
		byPlace[i] = column.New(def.Column(id).Type)
		ids, vectors = append(ids, id), append(vectors, byPlace[i])
	}
	if ids == nil {
		return nil, nil
	}
	return byPlace, p.gatherAtOnce(ctx, vectors, def, ids)
}
