// Package write applies INSERT, UPDATE, DELETE, MERGE and COPY to a transaction a batch at a time, and enforces the
// constraints that the store does not.
package write

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Env is the statement that writes.
type Env struct {
	Txn *mirror.Txn
	// Start is the transaction's view from before the statement.
	Start     *mirror.Version
	Functions *function.Env
	Params    []*column.Vector
	// Run optimises a plan and runs it on Start.
	Run func(q plan.Query, emit func(*column.Batch) error) error
	// Return takes the rows of RETURNING.
	Return func(*column.Batch) error
}

// Allowed refuses any table but one that statements write.
func Allowed(table *catalog.Table) error {
	refusal := func(noun string) *sqlerr.Error {
		return sqlerr.New(sqlerr.WrongObjectType, "cannot change %s %q", noun, table.Name)
	}
	switch table.Kind {
	case catalog.Plain:
		return nil
	case catalog.Source:
		return refusal("source table").WithHint("Its rows come from topic %q.", table.Options["topic"])
	case catalog.Dynamic:
		return refusal("dynamic table").WithHint("Its rows come from its query. Change the tables that it reads.")
	case catalog.DeadLetters:
		return refusal("table of dead letters").WithHint("tarn keeps its rows.")
	case catalog.Lake:
		return refusal("lake table").WithHint("tarn only reads external databases.")
	case catalog.View:
		return sqlerr.Unsupported("writing to view %q", table.Name).WithHint("Change the tables that it reads.")
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system catalog", table.Name)
}

// Writer applies the output of a bound write's query.
type Writer struct {
	env      Env
	bound    *bind.Write
	deleting bool
	rows     int64
	programs map[*bind.Formulas]*eval.Program
	// done holds the positions that a join has already matched, or the row IDs that ON CONFLICT has updated.
	done roaring64.Bitmap
}

// New returns a writer for an INSERT, UPDATE or MERGE, or else for a DELETE.
func New(env Env, bound *bind.Write, deleting bool) *Writer {
	return &Writer{env: env, bound: bound, deleting: deleting}
}

// Rows returns the number of rows written so far.
func (w *Writer) Rows() int64 { return w.rows }

// Write applies one batch.
func (w *Writer) Write(batch *column.Batch) error {
	if w.bound.Merges {
		return w.merge(batch)
	}
	if w.bound.Repeats {
		batch = w.firstMatches(batch)
	}
	return w.apply(batch, w.deleting, w.bound.Position < 0)
}

// apply deletes or inserts the rows of a batch, or else updates them.
func (w *Writer) apply(batch *column.Batch, deleting, inserting bool) error {
	if batch.Rows == 0 {
		return nil
	}
	table := w.bound.Table
	var err error
	if deleting {
		err = w.env.Txn.Delete(table.ID, w.positions(batch))
	} else {
		rows := leading(batch, len(table.Columns))
		switch err = w.check(rows); {
		case err != nil:
		case w.bound.Conflict != nil:
			return w.insertOrResolve(rows)
		case inserting:
			err = w.env.Txn.Insert(table.ID, rows)
		default:
			err = w.env.Txn.Update(table.ID, w.positions(batch), rows)
		}
	}
	if err != nil {
		return err
	}
	return w.written(batch)
}

func (w *Writer) positions(batch *column.Batch) []int64 {
	return column.Values[int64](batch.Columns[w.bound.Position])
}

// firstMatches drops the rows whose target has been met before.
func (w *Writer) firstMatches(batch *column.Batch) *column.Batch {
	first := make([]uint32, 0, batch.Rows)
	for row, position := range w.positions(batch) {
		if w.done.CheckedAdd(uint64(position)) {
			first = append(first, uint32(row))
		}
	}
	return pick(batch, first)
}

// written counts rows and returns them.
func (w *Writer) written(batch *column.Batch) error {
	if w.rows += int64(batch.Rows); w.bound.Returning == nil || batch.Rows == 0 {
		return nil
	}
	returned, err := w.compute(&w.bound.Returning.Formulas, batch)
	if err != nil {
		return err
	}
	return w.env.Return(returned)
}

// compute evaluates formulas over a batch. If they hold subqueries, the rows may come in another order.
func (w *Writer) compute(formulas *bind.Formulas, batch *column.Batch) (*column.Batch, error) {
	if formulas.Subqueries {
		result := column.NewBatch(plan.Types(formulas.Exprs))
		return result, w.env.Run(formulas.Over(&plan.Data{Cols: formulas.Input, Batch: batch}), func(part *column.Batch) error {
			result.AppendBatch(part)
			return nil
		})
	}
	program := w.programs[formulas]
	if program == nil {
		var err error
		if program, err = eval.Compile(formulas.Exprs, formulas.Input, w.env.Functions, w.env.Params); err != nil {
			return nil, err
		}
		if w.programs == nil {
			w.programs = map[*bind.Formulas]*eval.Program{}
		}
		w.programs[formulas] = program
	}
	return program.Eval(batch)
}

// leading returns the first n columns of a batch.
func leading(batch *column.Batch, n int) *column.Batch {
	if len(batch.Columns) == n {
		return batch
	}
	return &column.Batch{Columns: batch.Columns[:n], Rows: batch.Rows}
}

// pick returns some ascending rows of a batch.
func pick(batch *column.Batch, rows []uint32) *column.Batch {
	if len(rows) == batch.Rows {
		return batch
	}
	picked := column.NewBatch(batch.Types())
	picked.AppendRows(batch, rows)
	return picked
}
