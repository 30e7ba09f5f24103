package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// functionEnv is what DEFAULT and CHECK expressions see: UTC, and the time at which the chunk is applied.
func functionEnv(ctx context.Context) *function.Env {
	now := time.Now().UnixMicro()
	return &function.Env{Context: ctx, Zone: time.UTC, TransactionTime: now, StatementTime: now}
}

func (w *writer) fillDefaults(ctx context.Context, chunk *changelog.Chunk) {
	for i, expr := range w.defaults {
		if expr == nil {
			continue
		}
		var rows []int
		for _, gap := range chunk.Gaps {
			if gap.Column == i && gap.Fill == format.Default {
				rows = append(rows, gap.Row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		values, err := evaluateDefault(ctx, expr, chunk.Rows.Columns[i], len(rows))
		if err != nil {
			failAt(chunk, rows[0], sqlerr.Prefix(err, "the DEFAULT of column %q", w.table.Columns[i].Name))
			continue
		}
		patches := make([]patch, len(rows))
		for n, row := range rows {
			patches[n] = patch{row, cell{values, n}}
		}
		chunk.Rows.Columns[i] = patched(chunk.Rows.Columns[i], patches)
	}
}

func evaluateDefault(ctx context.Context, expr plan.Expr, like *column.Vector, n int) (*column.Vector, error) {
	program, err := eval.Compile([]plan.Expr{expr}, nil, functionEnv(ctx), nil)
	values := column.New(like.Type)
	for err == nil && values.Len() < n {
		var result *column.Batch
		if result, err = program.Eval(&column.Batch{Rows: min(n-values.Len(), column.BatchRows)}); err == nil {
			values.AppendVector(result.Columns[0])
		}
	}
	return values, err
}

// checkNotNull passes over the columns that a delete does not carry.
func (w *writer) checkNotNull(chunk *changelog.Chunk) {
	for i, c := range w.table.Columns {
		inKey := slices.Contains(w.table.Key, c.ID)
		if !c.NotNull && !inKey {
			continue
		}
		for row, isNull := range chunk.Rows.Columns[i].Nulls {
			if isNull && (inKey || !chunk.Deletes[row]) {
				failAt(chunk, row, sqlerr.New(sqlerr.NotNullViolation, "column %q: null value violates not-null constraint", c.Name))
				break
			}
		}
	}
}

func (w *writer) checkConstraints(ctx context.Context, chunk *changelog.Chunk) {
	if w.checks == nil || chunk.Rows.Rows == 0 {
		return
	}
	program, err := eval.Compile(w.checks.Exprs, w.checks.Input, functionEnv(ctx), nil)
	if err != nil {
		failAt(chunk, 0, err)
		return
	}
	scratch := column.NewBatch(chunk.Rows.Types())
	check := func(rows []uint32) error {
		scratch.Gather(chunk.Rows, rows)
		return w.violation(program, scratch)
	}
	for rows := range slices.Chunk(rowsWhere(chunk.Deletes, false), column.BatchRows) {
		if check(rows) == nil {
			continue
		}
		for i, row := range rows {
			if err := check(rows[i : i+1]); err != nil {
				failAt(chunk, int(row), err)
				return
			}
		}
	}
}

// violation returns an error if any row of a batch fails a CHECK.
func (w *writer) violation(checks *eval.Program, batch *column.Batch) error {
	results, err := checks.Eval(batch)
	if err != nil {
		return sqlerr.Prefix(err, "a check constraint")
	}
	for i, result := range results.Columns {
		for row, holds := range column.Values[bool](result) {
			if !holds && !result.IsNull(row) {
				return sqlerr.New(sqlerr.CheckViolation, "the row violates check constraint %q", w.table.Checks[i].Name).
					WithDetail("The constraint is %s.", w.table.Checks[i].Expr)
			}
		}
	}
	return nil
}

func rowsWhere(flags []bool, wanted bool) []uint32 {
	var rows []uint32
	for row, flag := range flags {
		if flag == wanted {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}
