package write

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// maxShownValue is the most bytes of each value that a failing row is shown with.
const maxShownValue = 64

// Violation is the failure of a NOT NULL or CHECK constraint.
type Violation struct {
	// Row is the row's place in the batch given to Write.
	Row int
	err *sqlerr.Error
}

func (v *Violation) Error() string { return v.err.Error() }

func (v *Violation) Unwrap() error { return v.err }

// check returns the violation of the first row that has one.
func (w *Writer) check(rows *column.Batch) error {
	table, first := w.bound.Table, rows.Rows
	var err *sqlerr.Error
	for i, v := range rows.Columns {
		if c := &table.Columns[i]; c.NotNull && v.HasNulls() {
			if row := slices.Index(v.Nulls[:first], true); row >= 0 {
				first, err = row, sqlerr.New(sqlerr.NotNullViolation,
					"null value in column %q of relation %q violates not-null constraint", c.Name, table.Name).
					About(sqlerr.Subject{Schema: table.Schema, Table: table.Name, Column: c.Name})
			}
		}
	}
	if w.bound.Checks != nil {
		results, failure := w.compute(w.bound.Checks, rows)
		if failure != nil {
			return failure
		}
		for i, v := range results.Columns {
			if row := firstFalse(v); row >= 0 && row < first {
				first, err = row, sqlerr.New(sqlerr.CheckViolation,
					"new row for relation %q violates check constraint %q", table.Name, table.Checks[i].Name).
					About(sqlerr.Subject{Schema: table.Schema, Table: table.Name, Constraint: table.Checks[i].Name})
			}
		}
	}
	if err == nil {
		return nil
	}
	return &Violation{Row: first, err: err.WithDetail("Failing row contains (%s).", w.show(rows, first))}
}

// firstFalse returns the first row of a boolean vector that is false, not true or NULL, or -1.
func firstFalse(v *column.Vector) int {
	for row, passed := range column.Values[bool](v) {
		if !passed && !v.IsNull(row) {
			return row
		}
	}
	return -1
}

func (w *Writer) show(rows *column.Batch, row int) string {
	values := make([]string, len(rows.Columns))
	for i, v := range rows.Columns {
		if values[i] = "null"; v.IsNull(row) {
			continue
		}
		values[i] = string(codec.TextEncoder(v.Type, w.env.Functions.Zone)(nil, v, row))
		if len(values[i]) > maxShownValue {
			values[i] = strings.ToValidUTF8(values[i][:maxShownValue], "") + "..."
		}
	}
	return strings.Join(values, ", ")
}
