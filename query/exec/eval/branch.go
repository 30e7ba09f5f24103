package eval

import (
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// patchwork assembles one vector from pieces that were computed for different rows.
type patchwork struct {
	resultType     types.Type
	pieces, result *column.Vector
	places         []uint32 // for each row of the source, where its value is in pieces
	order          []uint32
	// size is that of the result so far.
	size  int
	gauge memory.Gauge
}

func (p *patchwork) begin(f *frame) {
	reset(&p.pieces, p.resultType)
	p.size = 0
	p.places = selection.Sized(p.places, f.source.Len())
}

// add records v as the value of rows, replacing any that they had.
func (p *patchwork) add(f *frame, v *column.Vector, rows []uint32) error {
	if err := p.count(f, v, len(rows)); err != nil {
		return err
	}
	first, step := p.pieces.Len(), stride(v)
	p.pieces.AppendVector(v)
	for i, row := range rows {
		p.places[row] = uint32(first + i*step)
	}
	return nil
}

// count adds the size of v, as the values of some rows.
func (p *patchwork) count(f *frame, v *column.Vector, rows int) error {
	if v.Len() != 1 {
		rows = 1
	}
	if p.size += rows * v.ExpandedSize(); p.size > function.WideBytes && len(f.rows) > 1 {
		return function.ErrWide
	}
	return p.gauge.Reach(p.size, "a batch of values")
}

// fill records a single value for every row. It comes before any add.
func (p *patchwork) fill(f *frame, v *column.Vector) error {
	if err := p.count(f, v, len(f.rows)); err != nil {
		return err
	}
	p.pieces.AppendVector(v)
	clear(p.places)
	return nil
}

func (p *patchwork) finish(f *frame) *column.Vector {
	order := p.places
	if len(f.rows) < len(p.places) {
		p.order = selection.Pick(p.places, f.rows, selection.Sized(p.order, len(f.rows)))
		order = p.order
	}
	reset(&p.result, p.resultType).AppendRows(p.pieces, order)
	return p.result
}

func (c *compiler) caseStep(e *plan.Case) step {
	otherwise := e.Else
	if otherwise == nil {
		otherwise = plan.Null(e.DataType)
	}
	tests, branches := c.predicates(e.When), c.programs(append(slices.Clip(e.Then), otherwise))
	patches, fallback := patchwork{resultType: e.DataType}, literal(otherwise, c.params)
	var open, chosen []uint32
	return func(f *frame) (*column.Vector, error) {
		if patches.begin(f); fallback != nil {
			if err := patches.fill(f, fallback); err != nil {
				return nil, err
			}
		}
		open, chosen = append(open[:0], f.rows...), selection.Sized(chosen, len(f.rows))
		for i := 0; len(open) > 0; i++ {
			rows := open
			if i < len(tests) {
				var err error
				if rows, err = tests[i].Select(f.source, open, chosen); err != nil {
					return nil, err
				}
			}
			if len(rows) == 0 {
				continue
			}
			v, err := branches[i].value(f.source, rows)
			if err != nil || len(rows) == len(f.rows) {
				return v, err
			}
			if err := patches.add(f, v, rows); err != nil {
				return nil, err
			}
			if len(rows) == len(open) || fallback != nil && i == len(tests)-1 {
				break
			}
			open = selection.Without(open, rows, open)
		}
		return patches.finish(f), nil
	}
}

func (c *compiler) coalesceStep(e *plan.Coalesce) step {
	branches := c.programs(e.Args)
	patches := patchwork{resultType: e.DataType}
	var open []uint32
	return func(f *frame) (*column.Vector, error) {
		patches.begin(f)
		open = append(open[:0], f.rows...)
		for _, branch := range branches {
			v, err := branch.value(f.source, open)
			if err != nil || len(open) == len(f.rows) && !v.HasNulls() {
				return v, err
			}
			if err := patches.add(f, v, open); err != nil {
				return nil, err
			}
			step, kept := stride(v), 0
			for i, row := range open {
				open[kept] = row
				kept += branchless.Bit(v.IsNull(i * step))
			}
			if open = open[:kept]; kept == 0 {
				break
			}
		}
		return patches.finish(f), nil
	}
}
