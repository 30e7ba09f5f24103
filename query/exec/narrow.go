package exec

// A scan with indexes to search reads two tables in turn: the rows for which the indexes have settled their conditions,
// and those that must still pass them all.

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/access"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

// orderEffort is what a row costs a scan that looks for the first of an order, as in scan.Narrowing.
const orderEffort = 2

func (e *execution) scanIndexed(table scan.Indexed, n *plan.Scan, conds []plan.Expr, r request, out sink) error {
	path := access.Of(n, conds, &access.Values{Functions: e.Functions, Params: e.Params})
	wanted := scan.Narrowing{Where: path.Where, Effort: path.Effort}
	if err := e.wantLeading(&wanted, table, n, conds); err != nil {
		return err
	}
	if wanted.Leading != nil {
		wanted.Where, wanted.Effort, path.Rest = path.Known, max(path.Effort, orderEffort), conds
	}
	sure, doubtful, err := e.narrow(table, n, conds, wanted)
	if err != nil {
		return err
	}
	if counts := e.measures(n); counts != nil {
		counts.RowsSpared += table.Rows() - sure.Rows() - doubtful.Rows()
	}
	if err := e.scanTable(sure, n, path.Rest, r, out); err != nil {
		return err
	}
	return e.scanTable(doubtful, n, conds, r, out)
}

// narrow asks the indexes for some rows, within the time that the cores would take for the granules that bounds leave.
func (e *execution) narrow(table scan.Indexed, n *plan.Scan, conds []plan.Expr, wanted scan.Narrowing) (sure, doubtful scan.Indexed, _ error) {
	parts, err := table.Parts(e.ctx)
	if err != nil {
		return nil, nil, err
	}
	t := &tableScan{execution: e, node: n, conds: conds, scanners: make(local[scanner], 1)}
	granules, err := t.candidates(parts, true)
	if err != nil {
		return nil, nil, err
	}
	rows := min(float64(len(granules)*column.BatchRows), float64(table.Rows()))
	cores := min(float64(e.workers), max(1, rows/serialRows))
	wanted.Effort *= rows / max(1, float64(table.Rows())) / cores
	return table.Narrow(e.ctx, wanted)
}

// wantLeading adds to a narrowing the first rows that the plan wants, unless its limit turns out to be none.
func (e *execution) wantLeading(wanted *scan.Narrowing, table scan.Table, n *plan.Scan, conds []plan.Expr) (err error) {
	leading := slices.Clone(n.Access.Leading)
	if n.Access.Count != nil {
		count, err := e.rowCount(n.Access.Count, math.MaxInt64, sqlerr.InvalidRowCountInLimit, "LIMIT")
		if err != nil {
			return err
		}
		offset, err := e.rowCount(n.Access.Offset, 0, sqlerr.InvalidRowCountInOffset, "OFFSET")
		if err != nil || count == 0 || max(count, offset) > table.Rows() {
			return err
		}
		leading[0].Rows = count + offset
	}
	if wanted.Leading = leading; leading != nil && conds != nil {
		wanted.Test, err = e.testOf(table, n, conds)
	}
	return err
}

// testOf returns a function that puts the rows at some positions to a scan's conditions. It is not for concurrent use.
func (e *execution) testOf(table scan.Table, n *plan.Scan, conds []plan.Expr) (func([]int64) ([]uint32, error), error) {
	columns := plan.Reads(conds...).List()
	ids := make([]catalog.ColumnID, len(columns))
	for i, place := range positions(n.Cols, columns) {
		ids[i] = n.IDs[place]
	}
	batch := column.NewBatch(plan.Types(columns))
	filter, err := eval.CompileFilter(conds, columns, e.Functions, e.Params)
	return func(positions []int64) ([]uint32, error) {
		batch.Reset()
		if err := table.Fetch(e.ctx, positions, ids, batch); err != nil {
			return nil, err
		}
		return filter.Select(batch)
	}, err
}

// selectByIndex returns exactly the rows of a scan that pass those of its conditions that indexes serve, and the other
// conditions. If indexes would leave most of the table to be read, it returns nil and all the conditions.
func (e *execution) selectByIndex(n *plan.Scan, conds []plan.Expr) (_ *scan.Selection, rest []plan.Expr, _ error) {
	opened, err := e.open(n.Source)
	table, indexed := opened.(scan.Indexed)
	if err != nil || !indexed {
		return nil, conds, err
	}
	path := access.Of(n, conds, &access.Values{Functions: e.Functions, Params: e.Params})
	if path.Indexes == nil {
		return nil, conds, nil
	}
	settled := slices.DeleteFunc(slices.Clone(conds), func(cond plan.Expr) bool { return slices.Contains(path.Rest, cond) })
	sure, doubtful, err := e.narrow(table, n, conds, scan.Narrowing{Where: path.Where, Effort: path.Effort})
	switch {
	case err != nil || 2*doubtful.Rows() > table.Rows():
		return nil, conds, err
	case doubtful.Rows() == 0:
		return sure.Selection(), path.Rest, nil
	}
	position := plan.NewColumn("position", types.Int8.Type())
	located := &plan.Scan{Source: n.Source, IDs: append(slices.Clip(n.IDs), catalog.Position), Cols: append(slices.Clip(n.Cols), position)}
	passed := make([][]int64, e.workers)
	err = e.scanTable(doubtful, located, settled, request{columns: []*plan.Column{position}}, func(worker int, b *column.Batch) error {
		passed[worker] = append(passed[worker], column.Values[int64](b.Columns[0])...)
		return nil
	})
	return sure.Selection().Or(scan.SelectionOf(slices.Concat(passed...))), path.Rest, err
}
