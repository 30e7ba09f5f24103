package function

import (
	"maps"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Impl makes a kernel for an overload whose types are settled. The kernel gets every parameter in
// declared order, with defaults filled in, and f.Args describes that list.
type Impl func(f *Function) Kernel

var functions Table[Function]

// Register adds a scalar function or an operator; see Signature for the text. Like all that registers, it
// is called only while packages initialise.
func Register(signature string, impl Impl) {
	RegisterWith(signature, func(f *Function) error {
		f.NewKernel = func() Kernel { return impl(f) }
		return nil
	})
}

// RegisterSet adds a set-returning function.
func RegisterSet(signature string, impl func(f *Function) Generator) {
	RegisterWith(signature, func(f *Function) error {
		f.NewGenerator = func() Generator { return impl(f) }
		if f.Columns == nil {
			f.Columns = []Column{{Type: f.Result}}
		}
		return nil
	}).ReturnsSet = true
}

// RegisterWith adds a function that complete finishes, or refuses, once a call has settled its types.
func RegisterWith(signature string, complete func(f *Function) error) *Signature {
	return functions.Add(signature, func(call *Call) (*Function, error) {
		if err := complete(call.Function); err != nil {
			return nil, err
		}
		return call.asWritten()
	})
}

// RegisterAlias makes calls that fit alias, such as "+(int4, int8)", go to the registered overload with
// the given parameter kinds. It stands for PostgreSQL's cross-type operators, which steer resolution.
func RegisterAlias(alias string, target ...types.Kind) { functions.addAlias(alias, target) }

// Resolve picks the function or operator for the arguments, which may be Unknown. An operator with one
// argument is a prefix operator. The caller casts each argument to the result's Args.
func Resolve(name string, args []types.Type) (*Function, error) {
	return functions.Resolve(name, args, nil)
}

// ResolveNamed is Resolve for a call such as f(1, b => 2): names has a name or "" for each argument. The
// function takes its arguments in the order written.
func ResolveNamed(name string, args []types.Type, names []string) (*Function, error) {
	return functions.Resolve(name, args, names)
}

// Exists reports whether any function or operator has the name.
func Exists(name string) bool { return functions.Has(name) }

// Signatures lists every function and operator, by name.
func Signatures() []*Signature { return functions.Signatures() }

// Table holds overloads by name, and what each has been made into. The zero value is empty.
type Table[F any] struct {
	overloads map[string][]*overload[F]
	resolved  memo[F]
	instances interner[F]
}

type overload[F any] struct {
	*Signature
	build  func(*Call) (*F, error)
	target *overload[F] // of an alias
}

// Add registers an overload. Build is called once for each list of types that calls settle on.
func (t *Table[F]) Add(signature string, build func(*Call) (*F, error)) *Signature {
	o := &overload[F]{Signature: parseSignature(signature), build: build}
	t.add(o)
	return o.Signature
}

func (t *Table[F]) add(o *overload[F]) {
	if t.overloads == nil {
		t.overloads = map[string][]*overload[F]{}
	}
	t.overloads[o.Name] = append(t.overloads[o.Name], o)
}

func (t *Table[F]) addAlias(alias string, kinds []types.Kind) {
	s := parseSignature(alias + " void")
	at := slices.IndexFunc(t.overloads[s.Name], func(o *overload[F]) bool {
		return slices.EqualFunc(o.Params, kinds, func(p Param, k types.Kind) bool { return p.isExactly(k.Type()) })
	})
	target := t.overloads[s.Name][at]
	s.Result, s.Volatility = target.Result, target.Volatility
	t.add(&overload[F]{Signature: s, target: target})
}

// Has reports whether any overload has the name.
func (t *Table[F]) Has(name string) bool { return t.overloads[name] != nil }

// Signatures lists the overloads, by name.
func (t *Table[F]) Signatures() []*Signature {
	var all []*Signature
	for _, name := range slices.Sorted(maps.Keys(t.overloads)) {
		for _, o := range t.overloads[name] {
			all = append(all, o.Signature)
		}
	}
	return all
}

// Call is an overload as one call settled it. Its Function has the parameters in declared order, and
// nothing yet to run.
type Call struct {
	*Function
	signature *Signature
	positions []int // the parameter that each written argument fills
	names     []string
}

// asWritten returns a function that takes only the written arguments, in the written order.
func (c *Call) asWritten() (*Function, error) {
	if len(c.positions) == len(c.Args) && slices.IsSorted(c.positions) {
		return c.Function, nil
	}
	defaults := make([]*column.Vector, len(c.Args))
	for i, p := range c.signature.Params {
		if !slices.Contains(c.positions, i) {
			defaults[i] = column.New(c.Args[i])
			if err := codec.ParseText(defaults[i], p.Default, time.UTC); err != nil {
				return nil, err
			}
		}
	}
	f := *c.Function
	f.Args, f.ArgNames = nil, c.names
	for _, position := range c.positions {
		f.Args = append(f.Args, c.Args[position])
	}
	if c.NewGenerator != nil {
		f.NewGenerator = func() Generator {
			return &arrangedGenerator{c.NewGenerator(), arrangement{slices.Clone(defaults), c.positions}}
		}
		return &f, nil
	}
	f.NewKernel = func() Kernel {
		kernel, a := c.NewKernel(), arrangement{slices.Clone(defaults), c.positions}
		return func(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
			return kernel(env, a.arrange(args), n)
		}
	}
	return &f, nil
}

// arrangement puts written arguments among the defaults.
type arrangement struct {
	all       []*column.Vector
	positions []int
}

func (a arrangement) arrange(args []*column.Vector) []*column.Vector {
	for i, position := range a.positions {
		a.all[position] = args[i]
	}
	return a.all
}

type arrangedGenerator struct {
	Generator
	arrangement
}

func (g *arrangedGenerator) Start(env *Env, args []*column.Vector, row int) error {
	return g.Generator.Start(env, g.arrange(args), row)
}
