package function

import (
	"bytes"
	"fmt"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
)

var quantifiedInstances interner[Function]

// Quantified returns "x op ANY (array)", or with all "x op ALL (array)", for a boolean operator. Its Name is
// like "= ANY", and its second argument is an array of the operator's.
func Quantified(op *Function, all bool) *Function {
	f := &Function{
		Name: op.Name + " ANY", Args: []types.Type{op.Args[0], op.Args[1].ArrayOf()}, Result: op.Result,
		Volatility: op.Volatility, Total: op.Total,
	}
	if all {
		f.Name = op.Name + " ALL"
	}
	f.NewKernel = func() Kernel {
		q := &quantifier{operator: op.NewKernel(), all: all, out: column.New(f.Result)}
		if c := comparisons[op.Name]; c.equality && c.negate == all {
			q.members = new(memberSet)
		}
		return OnceForConstants(f, q.run)
	}
	return quantifiedInstances.intern(fmt.Sprintf("%p %t", op, all), f)
}

// quantifier folds an operator's results. A row is settled by one that differs from all; failing that, it
// is NULL if any result was.
type quantifier struct {
	operator Kernel
	all      bool
	members  *memberSet // for = ANY and <> ALL

	out           *column.Vector
	settled, null []bool
	left, right   column.Vector
	operands      [2]*column.Vector
}

// setThreshold is the length of a constant array at which looking rows up beats a pass for each element.
const setThreshold = 32

func (q *quantifier) run(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
	q.out.Reset()
	q.settled, q.null = column.Extend[bool](q.out, n), q.out.NullFlags()
	clear(q.settled)
	var err error
	values, arrays := args[0], args[1]
	switch lo, hi := arrays.Span(0); {
	case n == 1 || arrays.Len() > 1 || arrays.IsNull(0):
		err = q.byRow(env, values, arrays)
	case q.members != nil && hi-lo >= setThreshold:
		if err = q.members.load(arrays); err == nil {
			q.members.find(values, q.settled, q.null)
		}
	default:
		err = q.byElement(env, values, arrays.Elems, lo, hi)
	}
	anyNull := false
	for i, settled := range q.settled {
		q.settled[i], q.null[i] = settled != q.all, q.null[i] && !settled
		anyNull = anyNull || q.null[i]
	}
	if !anyNull {
		q.out.Nulls = q.null[:0]
	}
	return q.out, err
}

func (q *quantifier) byRow(env *Env, values, arrays *column.Vector) error {
	for row := range q.settled {
		at, array := row&Mask(values), row&Mask(arrays)
		lo, hi := arrays.Span(array)
		if q.null[row] = arrays.IsNull(array); q.null[row] || lo == hi {
			continue
		}
		q.left.SetSlice(values, at, at+1)
		q.right.SetSlice(arrays.Elems, lo, hi)
		if err := q.apply(env, &q.left, hi-lo, row, 0); err != nil {
			return err
		}
	}
	return nil
}

func (q *quantifier) byElement(env *Env, values, elems *column.Vector, lo, hi int) error {
	for at := lo; at < hi; at++ {
		q.right.SetSlice(elems, at, at+1)
		if err := q.apply(env, values, len(q.settled), 0, 1); err != nil {
			return err
		}
	}
	return nil
}

// apply folds n results of the operator into the rows that begin at first and are stride apart.
func (q *quantifier) apply(env *Env, left *column.Vector, n, first, stride int) error {
	q.operands = [2]*column.Vector{left, &q.right}
	results, err := q.operator(env, q.operands[:], n)
	if err != nil {
		return err
	}
	if stride == 0 && !results.HasNulls() {
		q.settled[first] = bytes.IndexByte(results.Data, byte(branchless.Bit(!q.all))) >= 0
		return nil
	}
	for i, result := range column.Values[bool](results) {
		row := first + i*stride
		if results.IsNull(i) {
			q.null[row] = true
		} else {
			q.settled[row] = byte(branchless.Bit(q.settled[row]))|byte(branchless.Bit(result != q.all)) != 0
		}
	}
	return nil
}

// memberSet holds the elements of an array for as long as batches bring the same one.
type memberSet struct {
	array   *column.Vector
	keys    map[string]struct{}
	hasNull bool
	key     []byte
}

func (s *memberSet) load(array *column.Vector) error {
	const bytesPerKey = 64
	if s.array != nil && column.Compare(s.array, 0, array, 0) == 0 {
		return nil
	}
	lo, hi := array.Span(0)
	done, err := memory.Expect(2*array.Size()+bytesPerKey*(hi-lo), "the elements of an array")
	if err != nil {
		return err
	}
	defer done()
	s.array, s.hasNull = array.Clone(), false
	elems := s.array.Elems
	s.keys = make(map[string]struct{}, elems.Len())
	for i := range elems.Len() {
		s.key = elems.AppendKey(s.key[:0], i, column.Order{})
		s.keys[string(s.key)] = struct{}{}
		s.hasNull = s.hasNull || elems.IsNull(i)
	}
	return nil
}

func (s *memberSet) find(values *column.Vector, found, null []bool) {
	for i := range found {
		if null[i] = s.hasNull || values.IsNull(i); !values.IsNull(i) {
			s.key = values.AppendKey(s.key[:0], i, column.Order{})
			_, found[i] = s.keys[string(s.key)]
		}
	}
}
