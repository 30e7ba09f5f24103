package lake

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
)

// minSplitRows is the least that is worth a split of its own within a row group, whose dictionaries each split reads.
const minSplitRows = 64 * column.BatchRows

// span is the positions from first up to end.
type span struct{ first, end int64 }

func (p positional) Splits(ctx context.Context, need scan.Need, parts int) ([]scan.Split, error) {
	if parts <= 1 {
		return []scan.Split{func(ctx context.Context, visit func(scan.Granule) error) error {
			reader, spans, err := p.plan(ctx, need)
			if err != nil {
				return err
			}
			return p.scan(ctx, reader, need, spans, visit)
		}}, nil
	}
	reader, spans, err := p.plan(ctx, need)
	if err != nil {
		return nil, err
	}
	var splits []scan.Split
	for _, share := range divide(spans, reader.Groups(), parts) {
		splits = append(splits, func(ctx context.Context, visit func(scan.Granule) error) error {
			return p.scan(ctx, reader, need, share, visit)
		})
	}
	return splits, nil
}

// plan returns the spans that neither the zones of groups nor those of pages rule out.
func (p positional) plan(ctx context.Context, need scan.Need) (RunReader, []span, error) {
	reader, err := p.Open(ctx)
	if err != nil || reader.Stored() == 0 {
		return reader, nil, err
	}
	spans := []span{{0, reader.Stored()}}
	if need.Prune == nil {
		return reader, spans, nil
	}
	zones := map[catalog.ColumnID]*datafile.Zones{}
	for _, fine := range []bool{false, true} {
		found := false
		for _, id := range need.Filtered {
			z, err := reader.Zones(ctx, id, fine)
			if err != nil {
				return nil, nil, err
			}
			if z != nil && len(z.Starts) > 0 {
				zones[id], found = z, true
			}
		}
		if found {
			spans = prune(spans, zones, need)
		}
		if len(spans) == 0 {
			break
		}
	}
	return reader, spans, nil
}

// prune cuts spans wherever a zone of any column starts, and keeps the pieces that may hold a wanted row.
func prune(spans []span, zones map[catalog.ColumnID]*datafile.Zones, need scan.Need) []span {
	var starts []int64
	for _, z := range zones {
		starts = append(starts, z.Starts...)
	}
	slices.Sort(starts)
	pieces := cut(spans, starts)
	var kept []span
	for _, i := range need.Prune(len(pieces), func(id catalog.ColumnID) *scan.Bounds { return boundsOf(pieces, zones[id]) }) {
		kept = appendSpan(kept, pieces[i])
	}
	return kept
}

func boundsOf(pieces []span, zones *datafile.Zones) *scan.Bounds {
	if zones == nil {
		return nil
	}
	source := zones.Bounds
	bounds := &scan.Bounds{Min: column.New(source.Min.Type), Max: column.New(source.Max.Type), HasNulls: make([]bool, len(pieces))}
	rows, zone := make([]uint32, len(pieces)), 0
	for i, piece := range pieces {
		for zone+1 < len(zones.Starts) && zones.Starts[zone+1] <= piece.first {
			zone++
		}
		rows[i], bounds.HasNulls[i] = uint32(zone), source.HasNulls[zone]
	}
	bounds.Min.AppendRows(source.Min, rows)
	bounds.Max.AppendRows(source.Max, rows)
	return bounds
}

// cut divides spans at some ascending positions.
func cut(spans []span, at []int64) []span {
	var pieces []span
	for _, s := range spans {
		for ; len(at) > 0 && at[0] < s.end; at = at[1:] {
			if at[0] > s.first {
				pieces, s.first = append(pieces, span{s.first, at[0]}), at[0]
			}
		}
		pieces = append(pieces, s)
	}
	return pieces
}

func appendSpan(spans []span, s span) []span {
	if n := len(spans); n > 0 && spans[n-1].end == s.first {
		spans[n-1].end = s.end
		return spans
	}
	return append(spans, s)
}

// divide shares spans out among about parts splits. It cuts within a group only if that is far larger than a share.
func divide(spans []span, groups []int64, parts int) [][]span {
	var total, filled int64
	for _, s := range spans {
		total += s.end - s.first
	}
	target := total / int64(parts)
	step := max(target, minSplitRows)
	var shares [][]span
	var share []span
	for _, piece := range cut(spans, groups) {
		for piece.first < piece.end {
			next := piece
			if piece.end-piece.first > step+step/2 {
				next.end = piece.first + step
			}
			share, piece.first = appendSpan(share, next), next.end
			if filled += next.end - next.first; filled >= target-target/4 {
				shares, share, filled = append(shares, share), nil, 0
			}
		}
	}
	if share != nil {
		shares = append(shares, share)
	}
	return shares
}

// scan visits the granules of some spans that hold a live row. No granule crosses the start of a group.
func (p positional) scan(ctx context.Context, reader RunReader, need scan.Need, spans []span, visit func(scan.Granule) error) error {
	if len(spans) == 0 {
		return nil
	}
	deleted, err := reader.Deleted(ctx)
	if err != nil {
		return err
	}
	g := &granule{ctx: ctx, columns: newColumnSet(reader)}
	defer g.columns.close()
	// The columns that are sure to be read are opened at once, so that their requests overlap.
	eager := need.Filtered
	if len(eager) == 0 {
		eager = need.Columns
	}
	for _, id := range eager {
		if _, err := g.columns.get(ctx, id); err != nil {
			return err
		}
	}
	step, groups := int64(p.granuleRows(reader)), reader.Groups()
	for _, s := range spans {
		g.end = s.end
		for _, c := range g.columns.open {
			datafile.Prefetch(c.cursor, s.first, s.end)
		}
		for g.first = s.first; g.first < s.end; g.first += int64(g.rows) {
			for len(groups) > 0 && groups[0] <= g.first {
				groups = groups[1:]
			}
			if g.rows = int(min(step, s.end-g.first)); len(groups) > 0 {
				g.rows = min(g.rows, int(groups[0]-g.first))
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if g.findLive(deleted) {
				if err := visit(g); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type granule struct {
	ctx     context.Context
	columns *columnSet
	first   int64
	rows    int
	// end is that of the span that holds the granule.
	end          int64
	live, buffer []uint32
}

// findLive lists the rows that are not deleted, and reports whether there are any.
func (g *granule) findLive(deleted *Positions) bool {
	if g.live = nil; deleted == nil {
		return true
	}
	first, end := uint64(g.first), uint64(g.first)+uint64(g.rows)
	gone := deleted.Iterator()
	if gone.AdvanceIfNeeded(first); !gone.HasNext() || gone.PeekNext() >= end {
		return true
	}
	g.buffer = g.buffer[:0]
	for position := first; position < end; position++ {
		next := end
		if gone.HasNext() {
			next = min(gone.Next(), end)
		}
		for ; position < next; position++ {
			g.buffer = append(g.buffer, uint32(position-first))
		}
	}
	g.live = g.buffer
	return len(g.live) > 0
}

func (g *granule) Live() (int, []uint32) { return g.rows, g.live }

func (g *granule) Read(id catalog.ColumnID) (*column.Vector, error) {
	isNew := g.columns.open[id] == nil
	c, err := g.columns.get(g.ctx, id)
	if err != nil {
		return nil, err
	}
	if isNew {
		datafile.Prefetch(c.cursor, g.first, g.end)
	}
	return datafile.View(c.cursor, c.scratch, g.first, g.rows)
}
