package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// A cast has two steps, either of which may be absent: a conversion to the target's kind, and then the
// application of its modifiers. An array is cast element by element. Any type converts to and from the
// string types through its text form, unless a conversion is registered.

// CastContext says where a cast occurs. A cast allowed in one context is allowed in the later ones.
type CastContext uint8

// The contexts.
const (
	Implicit   CastContext = iota // among the arguments of a function
	Assignment                    // into a column
	Explicit                      // CAST and ::
)

// step converts values. One with no impl only relabels them.
type step struct {
	context    CastContext
	volatility Volatility
	total      bool
	impl       Impl
}

var (
	steps = map[[2]types.Kind]step{}
	// reshapings convert between an array and a type that is not one.
	reshapings    = map[[2]types.Type]step{}
	resolvedCasts memo[Function]
	castInstances interner[Function]
)

// RegisterCast adds the conversion "from -> to context attribute...", as in "date -> timestamptz implicit
// zoned". The context is implicit, assignment or explicit, and the rest is as in a Signature. A nil impl
// relabels. A cast from a kind to itself applies the modifiers of f.Result; the others need not.
func RegisterCast(text string, impl Impl) {
	words := strings.Fields(text)
	s := parseSignature(CastName + "(" + words[0] + ") " + words[2] + " " + strings.Join(words[4:], " "))
	context := slices.Index([]string{"implicit", "assignment", "explicit"}, words[3])
	if context < 0 {
		panic("the cast " + text + " has an unknown context")
	}
	from, to, conversion := s.Params[0].Type, s.Result.Type, step{CastContext(context), s.Volatility, s.total || impl == nil, impl}
	if from.IsArray == to.IsArray {
		steps[[2]types.Kind{from.Kind, to.Kind}] = conversion
	} else {
		reshapings[[2]types.Type{from, to}] = conversion
	}
}

// CanCast reports whether Cast would succeed.
func CanCast(from, to types.Type, context CastContext) bool {
	s, ok := conversion(from, to)
	return ok && s.context <= context
}

// Cast returns the function that converts between two types and applies the modifiers of the second.
func Cast(from, to types.Type, context CastContext) (*Function, error) {
	if from.Kind != to.Kind && (from.Kind != types.Char || !from.IsArray) {
		from = from.Base()
	}
	var buffer [32]byte
	key := append(appendKey(buffer[:0], "", []types.Type{from, to}, nil), byte(context))
	if f := resolvedCasts.get(key); f != nil {
		return f, nil
	}
	if !CanCast(from, to, context) {
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from.Base(), to.Base())
	}
	truncates := context == Explicit && to.HasMod && category(to.Elem()) == 'S'
	identity := append(appendKey(nil, "", []types.Type{from, to}, nil), byte(branchless.Bit(truncates)))
	f := castInstances.intern(string(identity), buildCast(from, to, truncates))
	resolvedCasts.put(key, f)
	return f, nil
}

func conversion(from, to types.Type) (step, bool) {
	if from.Base() == to.Base() {
		return step{total: true}, true
	}
	if from.IsArray == to.IsArray {
		if s, ok := steps[[2]types.Kind{from.Kind, to.Kind}]; ok {
			return s, true
		}
		if from.IsArray {
			return conversion(from.Elem(), to.Elem())
		}
	} else if s, ok := reshapings[[2]types.Type{from.Base(), to.Base()}]; ok {
		return s, true
	}
	switch {
	case isUnknown(from):
		return literalStep(to), true
	case category(to) == 'S':
		return printStep(from), true
	case category(from) == 'S' && !isUnknown(to):
		return parseStep(to), true
	}
	return step{}, false
}

// modification returns the step that applies the modifiers of to, if they can change a value.
func modification(from, to types.Type, truncates bool) step {
	fits := from.Kind == to.Kind && from.HasMod && from.Precision <= to.Precision && from.Scale == to.Scale
	switch {
	case !to.HasMod || fits && to.Kind != types.Numeric && to.Kind != types.Vector || from == to:
		return step{total: true}
	case category(to.Elem()) == 'S':
		return step{total: truncates, impl: fitText(truncates)}
	}
	return steps[[2]types.Kind{to.Kind, to.Kind}]
}

func buildCast(from, to types.Type, truncates bool) *Function {
	first, _ := conversion(from, to)
	second := modification(from, to, truncates)
	f := &Function{
		Name: CastName, Args: []types.Type{from}, Result: to, Strict: true,
		Volatility: max(first.volatility, second.volatility),
		Total:      first.total && second.total,
		Relabel:    first.impl == nil && second.impl == nil,
	}
	f.NewKernel = func() Kernel {
		switch {
		case second.impl == nil:
			return first.kernel(from, to)
		case first.impl == nil:
			return second.kernel(from, to)
		}
		convert, modify := first.kernel(from, to.Base()), second.kernel(to.Base(), to)
		converted := make([]*column.Vector, 1)
		return func(env *Env, args []*column.Vector, n int) (_ *column.Vector, err error) {
			if converted[0], err = convert(env, args, n); err != nil {
				return nil, err
			}
			return modify(env, converted, n)
		}
	}
	return f
}

func (s step) kernel(from, to types.Type) Kernel {
	f := &Function{Name: CastName, Args: []types.Type{from}, Result: to, Strict: true, Volatility: s.volatility}
	switch {
	case s.impl == nil:
		return relabel(f)
	case from.IsArray && to.IsArray:
		return eachElement(f, s.kernel(from.Elem(), to.Elem()))
	}
	return s.impl(f)
}

func relabel(f *Function) Kernel {
	var view, elems column.Vector
	return OnceForConstants(f, func(_ *Env, args []*column.Vector, n int) (*column.Vector, error) {
		view.SetSlice(args[0], 0, n)
		if view.Type = f.Result; f.Result.IsArray {
			elems.SetSlice(view.Elems, 0, view.Elems.Len())
			view.Elems, elems.Type = &elems, f.Result.Elem()
		}
		return &view, nil
	})
}

// eachElement runs a kernel over the elements of arrays.
func eachElement(f *Function, kernel Kernel) Kernel {
	dense, none := column.New(f.Args[0]), column.New(f.Result.Elem())
	elems := make([]*column.Vector, 1)
	return OnceForConstants(f, func(env *Env, args []*column.Vector, n int) (_ *column.Vector, err error) {
		dense.Reset()
		for i := range n { // leaves out whatever lies under NULLs
			dense.AppendRow(args[0], i)
		}
		var converted *column.Vector
		if elems[0] = dense.Elems; dense.Elems.Len() > 0 {
			if converted, err = kernel(env, elems, dense.Elems.Len()); err != nil {
				return nil, err
			}
		}
		return column.FromList(f.Result, dense.Offsets, cmp.Or(converted, none), dense.Nulls), nil
	})
}
