// Package eval computes expressions over batches.
//
// A Program is a straight line of steps, each of which computes one vector for the rows asked of it, so an
// expression that occurs twice is one step. Whatever runs on only some rows, such as a branch of a CASE, is
// a Program of its own. A Predicate yields no vector: it narrows a list of rows.
//
// Inside the package, a vector of one row may stand for any number of equal rows.
package eval

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Source is some rows whose columns may be costly to read, and are asked for only when needed.
type Source interface {
	Len() int
	Column(i int) (*column.Vector, error)
}

type batchSource struct{ batch *column.Batch }

func (s batchSource) Len() int { return s.batch.Rows }

func (s batchSource) Column(i int) (*column.Vector, error) { return s.batch.Columns[i], nil }

// oneRow is the input of expressions that read no columns.
var oneRow = batchSource{&column.Batch{Rows: 1}}

// frame is the input of a step.
type frame struct {
	source Source
	rows   []uint32
	values []*column.Vector // the results of earlier steps
}

// step computes a value for each row of the frame. The result is valid until the step runs again.
type step func(f *frame) (*column.Vector, error)

// meteredStep is a step and the size of its buffers, if it owns those of its result.
type meteredStep struct {
	compute step
	owns    bool
	held    int
}

// Program computes a list of expressions. It serves one goroutine and one statement.
type Program struct {
	steps    []meteredStep
	outputs  []int
	types    []types.Type
	frame    frame
	result   column.Batch
	repeated []*column.Vector
	repeats  memory.Gauge
	meter    *meter
	pace     pace
}

// Compile prepares exprs for batches that hold the given columns, in that order.
func Compile(exprs []plan.Expr, columns []*plan.Column, env *function.Env, params []*column.Vector) (*Program, error) {
	c := newCompiler(columns, env, params)
	p := c.program(exprs...)
	p.result.Columns = make([]*column.Vector, len(exprs))
	p.repeated = make([]*column.Vector, len(exprs))
	p.types = plan.Types(exprs)
	return p, c.err
}

// Eval returns a column for each expression. The result is valid until the next call, and while b is.
func (p *Program) Eval(b *column.Batch) (*column.Batch, error) {
	part, err := p.EvalFirst(b)
	if err != nil || part.Rows == b.Rows {
		return part, err
	}
	var gauge memory.Gauge
	for all := column.NewBatch(p.types); ; {
		if err := gauge.Reach(all.Size()+part.Size(), "a batch of values"); err != nil {
			return nil, err
		}
		if all.AppendBatch(part); all.Rows == b.Rows {
			return all, nil
		}
		if part, err = p.EvalFirst(b.Slice(all.Rows, b.Rows)); err != nil {
			return nil, err
		}
	}
}

// EvalFirst is Eval for the leading rows of b, which are all of them unless the values are wide.
func (p *Program) EvalFirst(b *column.Batch) (*column.Batch, error) {
	_, err := p.pace.fit(b.Rows, func(rows int) error {
		if rows < b.Rows {
			return p.evalAll(b.Slice(0, rows))
		}
		return p.evalAll(b)
	})
	return &p.result, err
}

func (p *Program) evalAll(b *column.Batch) error {
	if b.Rows > 0 {
		if err := p.run(batchSource{b}, selection.All(b.Rows)); err != nil {
			return err
		}
	}
	p.result.Rows = b.Rows
	repeatedBytes := 0
	for i, output := range p.outputs {
		v := p.frame.values[output]
		if v == nil || v.Len() != b.Rows {
			if v != nil {
				if repeatedBytes += b.Rows * v.ExpandedSize(); repeatedBytes > function.WideBytes && b.Rows > 1 {
					return function.ErrWide
				}
			}
			if err := p.repeats.Reach(repeatedBytes, "a batch of values"); err != nil {
				return err
			}
			repeated := reset(&p.repeated[i], p.types[i])
			repeated.AppendRepeat(v, 0, b.Rows)
			v = repeated
		}
		p.result.Columns[i] = v
	}
	return nil
}

func (p *Program) run(source Source, rows []uint32) error {
	p.frame.source, p.frame.rows = source, rows
	for i := range p.steps {
		s := &p.steps[i]
		v, err := s.compute(&p.frame)
		if p.frame.values[i] = v; err != nil {
			return err
		}
		if grown := v.Held() - s.held; grown > 0 && s.owns {
			s.held += grown
			if err := p.meter.grow(grown, len(rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// value runs a program of one expression on at least one row.
func (p *Program) value(source Source, rows []uint32) (*column.Vector, error) {
	err := p.run(source, rows)
	return p.frame.values[p.outputs[0]], err
}

// Constant computes an expression that reads no columns. The caller owns the result, which has one row.
func Constant(e plan.Expr, env *function.Env, params []*column.Vector) (*column.Vector, error) {
	v := column.New(e.Type())
	if err := AppendConstant(v, e, env, params); err != nil {
		return nil, err
	}
	return v, nil
}

// AppendConstant adds to dst the value of an expression that reads no columns.
func AppendConstant(dst *column.Vector, e plan.Expr, env *function.Env, params []*column.Vector) error {
	v := literal(e, params)
	if v == nil {
		var err error
		if v, err = newCompiler(nil, env, params).constant(e); err != nil {
			return err
		}
	}
	if err := checkRepeat(v, 1); err != nil {
		return err
	}
	dst.AppendRow(v, 0)
	return nil
}

// literal returns the value of a constant or a parameter, and nil for anything else.
func literal(e plan.Expr, params []*column.Vector) *column.Vector {
	switch e := e.(type) {
	case *plan.Const:
		return e.Value
	case *plan.Param:
		if e.Index < len(params) {
			return params[e.Index]
		}
	}
	return nil
}

// reset empties a scratch vector, making it on first use.
func reset(scratch **column.Vector, t types.Type) *column.Vector {
	if *scratch == nil {
		*scratch = column.New(t)
	} else {
		(*scratch).Reset()
	}
	return *scratch
}
