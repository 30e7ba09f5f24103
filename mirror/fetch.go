package mirror

import (
	"context"
	"math/bits"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// leastOrderedFetch is the number of scattered positions from which several are likely to share a page.
const leastOrderedFetch = 2048

// fetchPlan is a list of positions, grouped by segment once for all the columns that are fetched.
type fetchPlan struct {
	groups []fetchGroup
	// order gives each position's place among the rows of all groups. It is nil when that is its own.
	order []uint32
}

type fetchGroup struct {
	segment *storedSegment
	rows    []uint32
}

// Fetch appends columns of the rows at the positions.
func (s *Snapshot) Fetch(ctx context.Context, positions []int64, columns []catalog.ColumnID, dst *column.Batch) error {
	plan, err := s.planFetch(positions)
	if err != nil {
		return err
	}
	cold, err := plan.gatherCold(ctx, s.def, columns)
	if err != nil {
		return err
	}
	var staging map[types.Type]*column.Vector
	if plan.order != nil {
		staging = map[types.Type]*column.Vector{}
	}
	for i, id := range columns {
		v := dst.Columns[i]
		v.Reserve(len(positions), 0)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case id == catalog.Position:
			copy(column.Extend[int64](v, len(positions)), positions)
		case cold[i] != nil && plan.order == nil:
			v.AppendVector(cold[i])
		case cold[i] != nil:
			v.AppendRows(cold[i], plan.order)
		case plan.order == nil:
			err = plan.gather(v, s.def, id)
		default:
			if staging[v.Type] == nil {
				staging[v.Type] = column.New(v.Type)
			}
			grouped := staging[v.Type]
			grouped.Reset()
			if err = plan.gather(grouped, s.def, id); err == nil {
				v.AppendRows(grouped, plan.order)
			}
		}
		if err != nil {
			return err
		}
	}
	dst.Rows += len(positions)
	return nil
}

func (p *fetchPlan) gather(dst *column.Vector, def *catalog.Table, id catalog.ColumnID) error {
	for _, g := range p.groups {
		if err := g.segment.Gather(dst, def, id, g.rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) planFetch(positions []int64) (plan fetchPlan, err error) {
	n := len(positions)
	words := make([]uint32, 2*n+len(s.parts))
	rows, order, next := words[:n], words[n:2*n], words[2*n:]
	at, grouped := 0, true
	for i, position := range positions {
		serial, row := splitPosition(position)
		found := findPart(s.parts, serial, at)
		if found < 0 || int(row) >= s.parts[found].segment.Rows() {
			return plan, sqlerr.New(sqlerr.InternalError, "position %d is not in this snapshot of %s", position, s.def.Name)
		}
		at, grouped = found, grouped && found >= at
		order[i] = uint32(at)
		next[at]++
	}
	start := uint32(0)
	for i, count := range next {
		if count > 0 {
			plan.groups = append(plan.groups, fetchGroup{s.parts[i].segment, rows[start : start+count]})
		}
		next[i], start = start, start+count
	}
	place := func(i int) {
		at := next[order[i]]
		next[order[i]]++
		_, rows[at] = splitPosition(positions[i])
		order[i] = at
	}
	if grouped || n < leastOrderedFetch {
		for i := range positions {
			place(i)
		}
	} else {
		for _, i := range byRow(positions) {
			place(int(i))
		}
	}
	if !grouped {
		plan.order = order
	}
	return plan, nil
}

// byRow returns the indexes of positions, roughly in the order of their rows within a segment. Reading a
// mapped column in that order takes far fewer page walks.
func byRow(positions []int64) []uint32 {
	var highest uint32
	for _, position := range positions {
		_, row := splitPosition(position)
		highest |= row
	}
	const digit = 12
	var starts [1<<digit + 1]uint32
	shift := max(bits.Len32(highest)-digit, 0)
	for _, position := range positions {
		_, row := splitPosition(position)
		starts[row>>shift+1]++
	}
	for i := range 1 << digit {
		starts[i+1] += starts[i]
	}
	indexes := make([]uint32, len(positions))
	for i, position := range positions {
		_, row := splitPosition(position)
		indexes[starts[row>>shift]] = uint32(i)
		starts[row>>shift]++
	}
	return indexes
}
