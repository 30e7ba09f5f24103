package eval

// Each step keeps the buffers of its largest result, so an expression's memory follows its length, the width of its
// values and the rows that it is given at once. Only the last can be changed: a step that would take too much fails
// with function.ErrWide, and the rows are then computed in smaller parts.

import (
	"errors"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// meter counts what the steps of one Program or Filter hold.
type meter struct {
	env           *function.Env
	held, charged int
	// narrowings counts the times that their size has made the batches smaller.
	narrowings int
}

// grow is told of the bytes by which a step's buffers have grown for some rows.
func (m *meter) grow(bytes, rows int) error {
	if m.held += bytes; m.held-m.charged < memory.Large {
		return nil
	}
	if m.env != nil && m.env.Memory != nil {
		m.env.Memory.Keep(m.held - m.charged)
	}
	if m.charged = m.held; rows > 1 && m.held > 2*function.WideBytes<<m.narrowings {
		m.narrowings++
		return function.ErrWide
	}
	return memory.Admit(memory.Large, "an expression")
}

// pace is how many rows are computed at once. The zero value is all of them.
type pace struct{ rows, successes int }

// successesToWiden is the number of parts after which twice as many rows are tried again.
const successesToWiden = 16

// fit calls compute with as many of the given rows as it can take, and returns how many.
func (p *pace) fit(rows int, compute func(rows int) error) (int, error) {
	for {
		if p.rows > 0 {
			rows = min(rows, p.rows)
		}
		err := compute(rows)
		if err != nil && rows > 1 && errors.Is(err, function.ErrWide) {
			*p = pace{rows: max(rows/4, 1)}
			continue
		}
		if p.successes++; p.successes == successesToWiden {
			*p = pace{rows: min(2*p.rows, column.BatchRows)}
		}
		return rows, err
	}
}

// appetite returns how many times the size of its arguments a function may allocate without asking.
func appetite(f *function.Function) int {
	const editing, converting = 3, 8
	switch layout := f.Result.Layout(); {
	case f.Relabel || layout != types.LayoutBytes && layout != types.LayoutList && layout != types.LayoutNumeric:
		return 0
	case len(f.Args) > 0 && f.Args[0].Base() == f.Result.Base():
		return editing
	}
	return converting
}

// callWithRoom runs a kernel once the heap has room for its appetite.
func callWithRoom(kernel function.Kernel, appetite int, env *function.Env, args []*column.Vector, rows int) (*column.Vector, error) {
	size := 0
	for _, arg := range args {
		if arg.Len() == 1 {
			size += rows * arg.ExpandedSize()
		} else {
			size += arg.ExpandedSize()
		}
	}
	switch {
	case size < memory.Large:
		return kernel(env, args, rows)
	case size > function.WideBytes && rows > 1:
		return nil, function.ErrWide
	}
	done, err := memory.Expect(appetite*size, "a function's result")
	if err != nil {
		return nil, err
	}
	defer done()
	return kernel(env, args, rows)
}

// checkRepeat is function.CheckBatch for copies of a vector of one row.
func checkRepeat(v *column.Vector, rows int) error {
	if v == nil || v.Len() != 1 {
		return nil
	}
	return function.CheckBatch(rows*v.ExpandedSize(), rows)
}
