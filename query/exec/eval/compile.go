package eval

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// maxShared bounds the search for repeated expressions, which is quadratic.
const maxShared = 256

// compiler turns expressions into steps and predicates. Its error is sticky.
type compiler struct {
	columns []*plan.Column
	env     *function.Env
	params  []*column.Vector
	meter   *meter
	// inConstant and inDictionary say that an enclosing expression is already computed once in all, or
	// once for each dictionary.
	inConstant, inDictionary bool
	err                      error
}

func newCompiler(columns []*plan.Column, env *function.Env, params []*column.Vector) *compiler {
	return &compiler{columns: columns, env: env, params: params, meter: &meter{env: env}}
}

// scope is a program that is being compiled.
type scope struct {
	*compiler
	target *Program
	shared []sharedStep
	// reads has the step that reads each column, plus one.
	reads []int
}

type sharedStep struct {
	expr plan.Expr
	step int
}

func (c *compiler) program(exprs ...plan.Expr) *Program {
	p := &Program{outputs: make([]int, len(exprs)), meter: c.meter}
	s := scope{compiler: c, target: p}
	for i, e := range exprs {
		p.outputs[i] = s.add(e)
	}
	p.frame.values = make([]*column.Vector, len(p.steps))
	return p
}

// constant computes an expression that reads no columns.
func (c *compiler) constant(e plan.Expr) (*column.Vector, error) {
	if v := literal(e, c.params); v != nil {
		return v, nil
	}
	inner := compiler{env: c.env, params: c.params, meter: c.meter, inConstant: true}
	p := inner.program(e)
	if inner.err != nil {
		return nil, inner.err
	}
	return p.value(oneRow, []uint32{0})
}

func (c *compiler) position(col *plan.Column) int {
	i := slices.Index(c.columns, col)
	if i < 0 {
		c.err = sqlerr.New(sqlerr.InternalError, "an expression reads column %q, which its input lacks", col.Name)
	}
	return i
}

// add returns the number of the step that computes e.
func (s *scope) add(e plan.Expr) int {
	if col, ok := e.(*plan.Column); ok {
		return s.read(s.position(col))
	}
	in := inputsOf(e)
	if !in.volatile {
		for _, known := range s.shared {
			if plan.Equal(known.expr, e) {
				return known.step
			}
		}
	}
	next := meteredStep{compute: s.step(e, in), owns: (s.inConstant || !in.constant()) && literal(e, s.params) == nil}
	s.target.steps = append(s.target.steps, next)
	number := len(s.target.steps) - 1
	if _, isConst := e.(*plan.Const); !isConst && len(s.shared) < maxShared {
		s.shared = append(s.shared, sharedStep{e, number})
	}
	return number
}

// read returns the number of the step that reads the column at a position.
func (s *scope) read(position int) int {
	if position < 0 {
		return 0
	}
	if s.reads == nil {
		s.reads = make([]int, len(s.columns))
	}
	if s.reads[position] == 0 {
		s.target.steps = append(s.target.steps, meteredStep{compute: s.columnStep(position)})
		s.reads[position] = len(s.target.steps)
	}
	return s.reads[position] - 1
}

func (s *scope) step(e plan.Expr, in inputs) step {
	if v := literal(e, s.params); v != nil {
		return func(*frame) (*column.Vector, error) { return v, nil }
	}
	if in.constant() && !s.inConstant {
		return s.constantStep(e)
	}
	if s.suitsDictionary(in) {
		return s.dictionaryStep(e, in.column)
	}
	switch e := e.(type) {
	case *plan.Call:
		return s.callStep(e)
	case *plan.And:
		return s.connectiveStep(e.Args, false)
	case *plan.Or:
		return s.connectiveStep(e.Args, true)
	case *plan.Not:
		return notStep(s.add(e.Arg))
	case *plan.IsNull:
		return isNullStep(s.add(e.Arg))
	case *plan.Same:
		return sameStep(s.add(e.Left), s.add(e.Right))
	case *plan.In:
		return s.inStep(e)
	case *plan.Case:
		return s.caseStep(e)
	case *plan.Coalesce:
		return s.coalesceStep(e)
	case *plan.Param:
		s.err = sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index+1)
	default:
		s.err = sqlerr.Unsupported("a subquery in this place")
	}
	return nil
}

func (c *compiler) columnStep(position int) step {
	var gathered *column.Vector
	return func(f *frame) (*column.Vector, error) {
		v, err := f.source.Column(position)
		if err != nil || len(f.rows) == f.source.Len() {
			return v, err
		}
		held := reset(&gathered, v.Type).Held()
		if size := v.Size() / v.Len() * len(f.rows); size > held {
			if err := function.CheckBatch(size, len(f.rows)); err != nil {
				return nil, err
			}
		}
		gathered.Gather(v, f.rows)
		return gathered, c.meter.grow(gathered.Held()-held, len(f.rows))
	}
}

// constantStep computes e when a row first reaches it, so that it cannot fail in a branch not taken.
func (c *compiler) constantStep(e plan.Expr) step {
	var value *column.Vector
	return func(*frame) (_ *column.Vector, err error) {
		if value == nil {
			value, err = c.constant(e)
		}
		return value, err
	}
}

func (s *scope) callStep(e *plan.Call) step {
	operands := make([]int, len(e.Args))
	for i, arg := range e.Args {
		operands[i] = s.add(arg)
	}
	if e.Func.NewKernel == nil {
		s.err = sqlerr.Unsupported("set-returning function %s in this place", e.Func.Name)
		return nil
	}
	kernel, env, args := e.Func.NewKernel(), s.env, make([]*column.Vector, len(operands))
	appetite := appetite(e.Func)
	return func(f *frame) (*column.Vector, error) {
		for i, operand := range operands {
			args[i] = f.values[operand]
		}
		if appetite == 0 {
			return kernel(env, args, len(f.rows))
		}
		return callWithRoom(kernel, appetite, env, args, len(f.rows))
	}
}

// inputs sums up what an expression depends on.
type inputs struct {
	column   *plan.Column // one of the columns that it reads
	several  bool
	volatile bool
}

func inputsOf(e plan.Expr) inputs {
	var in inputs
	in.add(e)
	return in
}

func (in *inputs) add(e plan.Expr) {
	switch e := e.(type) {
	case *plan.Column:
		in.several = in.several || in.column != nil && in.column != e
		in.column = e
	case *plan.Call:
		in.volatile = in.volatile || e.Func.Volatility == function.Volatile
	}
	for _, operand := range plan.Operands(e) {
		in.add(operand)
	}
}

func (in inputs) constant() bool { return in.column == nil && !in.volatile }

func (c *compiler) suitsDictionary(in inputs) bool {
	return !c.inDictionary && in.column != nil && !in.several && !in.volatile && in.column.DataType.Layout() == types.LayoutBytes
}
