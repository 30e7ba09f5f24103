package lakecopy

import (
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// sieve turns rows of the lake table into rows of the copy, and finds those that cannot be. It serves one goroutine.
type sieve struct {
	*Copy
	functions *function.Env
	// setsAside says to find every bad row, and not only the first.
	setsAside bool

	filter *eval.Filter
	// project is nil if the values are the columns as they are read, and verify if there are no constraints.
	project, verify *eval.Program
	passed          *column.Batch
	every           []uint32
}

// badRow is a row for which an expression or a constraint fails.
type badRow struct {
	row   uint32
	cause error
}

func (c *Copy) compileFilter(functions *function.Env) (*eval.Filter, error) {
	return eval.CompileFilter(c.conds, c.scan.Cols, functions, nil)
}

func newSieve(c *Copy, functions *function.Env, setsAside bool) (s *sieve, err error) {
	s = &sieve{Copy: c, functions: functions, setsAside: setsAside, passed: column.NewBatch(plan.Types(c.scan.Cols)), every: others(nil, column.BatchRows)}
	if len(c.conds) > 0 {
		s.filter, err = c.compileFilter(functions)
	}
	if err == nil && !slices.Equal(c.values, plan.Exprs(c.scan.Cols)) {
		s.project, err = eval.Compile(c.values, c.scan.Cols, functions, nil)
	}
	if err == nil && c.checks != nil {
		s.verify, err = eval.Compile(c.checks.Exprs, c.checks.Input, functions, nil)
	}
	return s, err
}

// sift returns the copy's values for the rows that it keeps, and their numbers. Both last until the next call.
func (s *sieve) sift(source *column.Batch) (values *column.Batch, kept []uint32, bad []badRow, err error) {
	if values, kept, err = s.compute(source); !isRowFault(err) {
		return values, kept, nil, err
	}
	// A failure does not say which row it is about, so halves of the batch are tried until it does.
	values, kept = column.NewBatch(plan.Types(s.values)), nil
	var search func(lo, hi int) error
	search = func(lo, hi int) error {
		part, rows, err := s.compute(source.Slice(lo, hi))
		switch {
		case err == nil && len(rows) > 0:
			values.AppendBatch(part)
			for _, row := range rows {
				kept = append(kept, uint32(lo)+row)
			}
		case !isRowFault(err):
			return err
		case hi-lo == 1:
			bad = append(bad, badRow{uint32(lo), err})
		default:
			if err := search(lo, (lo+hi)/2); err != nil || len(bad) > 0 && !s.setsAside {
				return err
			}
			return search((lo+hi)/2, hi)
		}
		return nil
	}
	err = search(0, source.Rows)
	return values, kept, bad, err
}

// isRowFault reports whether an error is a data exception or the violation of a constraint.
func isRowFault(err error) bool {
	if err == nil {
		return false
	}
	code := string(sqlerr.From(err).Code)
	return strings.HasPrefix(code, "22") || strings.HasPrefix(code, "23")
}

func (s *sieve) compute(source *column.Batch) (values *column.Batch, kept []uint32, err error) {
	values, kept = source, s.every[:source.Rows]
	if s.filter != nil {
		if kept, err = s.filter.Select(source); err != nil || len(kept) == 0 {
			return nil, nil, err
		}
	}
	if len(kept) < source.Rows {
		s.passed.Gather(source, kept)
		values = s.passed
	}
	if s.project != nil {
		if values, err = s.project.Eval(values); err != nil {
			return nil, nil, err
		}
	}
	return values, kept, s.check(values)
}

func (s *sieve) check(values *column.Batch) error {
	if s.verify == nil {
		return nil
	}
	results, err := s.verify.Eval(values)
	if err != nil {
		return err
	}
	for i, holds := range results.Columns {
		for row, value := range column.Values[bool](holds) {
			if !value && !holds.IsNull(row) {
				return sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", s.Table.Name, s.Table.Checks[i].Name)
			}
		}
	}
	return nil
}

func (s *sieve) refusal(file string, source *column.Batch, b badRow) error {
	const longestRow = 1000
	return sqlerr.Prefix(b.cause, "a row of %s in %s", s.Source.LakeName(), file).WithDetail("The row has %.*s.", longestRow, s.describe(source, b.row)).
		WithHint("With %s = '%s' a mirror keeps such rows aside and goes on.", deadletter.Option, deadletter.Keep)
}

func (s *sieve) letter(file string, source *column.Batch, b badRow) deadletter.Letter {
	return deadletter.Letter{
		Time: time.UnixMicro(s.functions.StatementTime), Cause: b.cause, Source: s.Source.LakeName(),
		Row: &deadletter.Row{File: file, Values: s.describe(source, b.row)},
	}
}

// describe returns a jsonb object with the text of each column that is read.
func (s *sieve) describe(source *column.Batch, row uint32) []byte {
	text := []byte{'{'}
	for i, v := range source.Columns {
		if i > 0 {
			text = append(text, ',')
		}
		if text = append(jsonb.AppendQuoted(text, []byte(s.scan.Cols[i].Name)), ':'); v.IsNull(int(row)) {
			text = append(text, "null"...)
		} else {
			text = jsonb.AppendQuoted(text, codec.TextEncoder(v.Type, s.functions.Zone)(nil, v, int(row)))
		}
	}
	normal, err := jsonb.Normalize(nil, append(text, '}'))
	if err != nil { // the text holds a NUL, which jsonb cannot
		return []byte("{}")
	}
	return normal
}
