package eval

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// longestSearchedList is the length up to which trying each value beats hashing.
	longestSearchedList = 8
	// widestFlaggedSpan is the greatest spread of integers that gets a flag for each possible value.
	widestFlaggedSpan = 1 << 12
)

// valueSet is the list of an IN.
type valueSet struct {
	hasNull bool

	integers map[int64]struct{}
	flags    []bool // flags[x-least] if the integers are close together, and then one false
	least    int64

	strings []string
	keys    map[string]struct{} // the strings, or the keys of values that are neither strings nor integers
	key     []byte
}

func (c *compiler) list(e *plan.In) (*column.Vector, error) {
	list := column.New(e.Arg.Type())
	for _, item := range e.List {
		v, err := c.constant(item)
		if err != nil {
			return nil, err
		}
		list.AppendRow(v, 0)
	}
	return list, nil
}

func (s *scope) inStep(e *plan.In) step {
	operand, c := s.add(e.Arg), s.compiler
	volatile := slices.ContainsFunc(e.List, func(item plan.Expr) bool { return inputsOf(item).volatile })
	var set *valueSet
	var result *column.Vector
	return func(f *frame) (*column.Vector, error) {
		if set == nil || volatile {
			list, err := c.list(e)
			if err != nil {
				return nil, err
			}
			set = newValueSet(list)
		}
		v := f.values[operand]
		found := booleans(&result, v.Len())
		set.find(v, found)
		if len(e.List) > 0 {
			result.Nulls = append(result.Nulls, v.Nulls...)
		}
		if set.hasNull {
			nulls := result.NullFlags()
			for i := range nulls {
				nulls[i] = nulls[i] || !found[i]
			}
		}
		return result, nil
	}
}

func newValueSet(list *column.Vector) *valueSet {
	s := &valueSet{integers: map[int64]struct{}{}, keys: map[string]struct{}{}, least: math.MaxInt64}
	greatest := int64(math.MinInt64)
	for i := range list.Len() {
		switch layout := list.Type.Layout(); {
		case list.IsNull(i):
			s.hasNull = true
		case layout == types.LayoutInt32 || layout == types.LayoutInt64:
			x := integerAt(list, i)
			s.integers[x], s.least, greatest = struct{}{}, min(s.least, x), max(greatest, x)
		case column.Bytewise(list.Type):
			s.strings, s.keys[list.Str(i)] = append(s.strings, list.Str(i)), struct{}{}
		default:
			s.keys[string(list.AppendKey(nil, i, column.Order{}))] = struct{}{}
		}
	}
	if span := uint64(greatest - s.least); len(s.integers) > 0 && span < widestFlaggedSpan {
		s.flags = make([]bool, span+2)
		for x := range s.integers {
			s.flags[x-s.least] = true
		}
	}
	return s
}

func (s *valueSet) find(v *column.Vector, found []bool) {
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutInt32:
		findIntegers(s, column.Values[int32](v), found)
	case layout == types.LayoutInt64:
		findIntegers(s, column.Values[int64](v), found)
	case column.Bytewise(v.Type):
		for i := range found {
			if len(s.strings) <= longestSearchedList {
				found[i] = slices.Contains(s.strings, v.Str(i))
			} else {
				_, found[i] = s.keys[v.Str(i)]
			}
		}
	default:
		for i := range found {
			s.key = v.AppendKey(s.key[:0], i, column.Order{})
			_, found[i] = s.keys[string(s.key)]
		}
	}
}

func findIntegers[T int32 | int64](s *valueSet, values []T, found []bool) {
	if s.flags == nil {
		for i, x := range values {
			_, found[i] = s.integers[int64(x)]
		}
		return
	}
	last := uint64(len(s.flags) - 1)
	for i, x := range values {
		place := uint64(int64(x) - s.least)
		found[i] = s.flags[place-(place-last)*uint64(branchless.Bit(place > last))]
	}
}
