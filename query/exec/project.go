package exec

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

// firstSliceRows is how many rows are computed before the size of their results is known.
const firstSliceRows = 64

func (e *execution) project(n *plan.Project, r request, out sink) error {
	exprs := make([]plan.Expr, len(r.columns))
	for i, c := range r.columns {
		exprs[i] = n.Exprs[position(n.Cols, c)]
	}
	hints := translateHints(r.hints, n.Cols, func(i int) plan.Expr { return n.Exprs[i] })
	return e.compute(n.Input, exprs, request{hints: hints, first: r.first}, out)
}

// compute pushes the values of exprs for the rows of a node, which gets the hints of r.
func (e *execution) compute(n plan.Node, exprs []plan.Expr, r request, out sink) error {
	plain := make([]*plan.Column, 0, len(exprs))
	varying := false
	for _, expr := range exprs {
		if c, ok := expr.(*plan.Column); ok {
			plain = append(plain, c)
		} else if layout := expr.Type().Layout(); layout == types.LayoutBytes || layout == types.LayoutList {
			varying = true
		}
	}
	if len(plain) == len(exprs) {
		r.columns = distinct(plain)
		return e.run(n, r, e.arrange(r.columns, plain, out))
	}
	r.columns = plan.Reads(exprs...).List()
	projectors := make(local[projector], e.workers)
	return e.run(n, r, func(worker int, b *column.Batch) (err error) {
		p := projectors.get(worker)
		if p.program == nil {
			if p.program, err = eval.Compile(exprs, r.columns, e.Functions, e.Params); err != nil {
				return err
			}
			if p.step = column.BatchRows; varying {
				p.step = firstSliceRows
			}
		}
		for lo := 0; lo < b.Rows; {
			part := b
			if lo > 0 || b.Rows > p.step {
				part = b.Slice(lo, min(lo+p.step, b.Rows))
			}
			result, err := p.program.EvalFirst(part)
			if err != nil {
				return err
			}
			if lo += result.Rows; varying {
				p.step = rowsOfWidth(result.Size() / result.Rows)
			}
			if err := cmp.Or(out(worker, result), e.check()); err != nil {
				return err
			}
		}
		return nil
	})
}

// projector computes expressions on slices of a batch, as large as the size of its results allows.
type projector struct {
	program *eval.Program
	step    int
}

// distinct returns columns without repeats.
func distinct(columns []*plan.Column) []*plan.Column {
	for i, c := range columns {
		if slices.Contains(columns[:i], c) {
			return plan.SetOf(columns...).List()
		}
	}
	return slices.Clip(columns)
}

func (e *execution) filter(n *plan.Filter, r request, out sink) error {
	if table, ok := n.Input.(*plan.Scan); ok {
		return e.scan(table, n.Conds, r, out)
	}
	type state struct {
		filter *eval.Filter
		output assembler
	}
	columns := slices.Clip(r.columns)
	includeAll(&columns, plan.Reads(n.Conds...).List())
	states := make(local[state], e.workers)
	return e.run(n.Input, request{columns: columns, hints: r.hints, ranks: ranksWanted(n)}, func(worker int, b *column.Batch) (err error) {
		s := states.get(worker)
		if s.filter == nil {
			if s.filter, err = eval.CompileFilter(n.Conds, columns, e.Functions, e.Params); err != nil {
				return err
			}
		}
		rows, err := s.filter.Select(b)
		if err != nil || len(rows) == 0 {
			return err
		}
		s.output.begin(len(rows))
		s.output.gather(b.Columns[:len(r.columns)], rows)
		return out(worker, &s.output.batch)
	})
}

func (e *execution) union(n *plan.Union, r request, out sink) error {
	places := positions(n.Cols, r.columns)
	for i, input := range n.Inputs {
		from := func(place int) plan.Expr { return n.From[i][place] }
		exprs := make([]plan.Expr, len(places))
		for k, place := range places {
			exprs[k] = from(place)
		}
		if err := e.compute(input, exprs, request{hints: translateHints(r.hints, n.Cols, from)}, out); err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) values(n *plan.Values, r request, out sink) error {
	b := column.NewBatch(plan.Types(r.columns))
	places := positions(n.Cols, r.columns)
	for i, row := range n.Rows {
		for k, place := range places {
			if err := eval.AppendConstant(b.Columns[k], row[place], e.Functions, e.Params); err != nil {
				return err
			}
		}
		if b.Rows++; i == len(n.Rows)-1 || b.Rows == column.BatchRows || b.Size() >= maxBatchBytes {
			if err := e.check(); err != nil {
				return err
			}
			if err := out(0, b); err != nil {
				return err
			}
			b.Reset()
		}
	}
	return nil
}

func (e *execution) data(n *plan.Data, r request, out sink) error {
	step := rowsOfWidth(n.Batch.Size() / max(n.Batch.Rows, 1))
	return e.pushSliced(0, n.Batch, step, e.arrange(n.Cols, r.columns, out))
}
