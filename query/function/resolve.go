package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Resolution follows the "Type Conversion" chapter of PostgreSQL's manual: an exact match wins; otherwise,
// of the overloads that implicit casts can reach, those with most exact arguments, then most preferred
// types, then the best guess at what the unknown literals are.

// candidate is an overload lined up with the arguments of a call.
type candidate struct {
	index     int     // among the overloads of the name
	params    []Param // one for each argument
	positions []int   // the parameter that each argument fills
	variadic  bool
}

// Resolve picks the overload for a call. Names is nil, or has a name or "" for each argument.
func (t *Table[F]) Resolve(name string, args []types.Type, names []string) (*F, error) {
	var buffer [64]byte
	key := appendKey(buffer[:0], name, args, names)
	if f := t.resolved.get(key); f != nil {
		return f, nil
	}
	f, err := t.resolve(name, args, names)
	if err == nil {
		t.resolved.put(key, f)
	}
	return f, err
}

func (t *Table[F]) resolve(name string, args []types.Type, names []string) (*F, error) {
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		names = nil
	}
	var candidates []candidate
	for i, o := range t.overloads[name] {
		if c, ok := lineUp(o.Signature, len(args), names); ok {
			c.index = i
			candidates = append(candidates, c)
		}
	}
	candidates = choose(candidates, args, IsOperator(name))
	if len(candidates) != 1 {
		return nil, resolutionError(name, args, names, len(candidates) > 1)
	}
	chosen := candidates[0]
	o := t.overloads[name][chosen.index]
	if o.target != nil {
		o, chosen.params = o.target, o.target.Params
	}
	f, err := settle(o.Signature, chosen, args)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%p %v %v %v", o, f.Args, f.Result, chosen.positions)
	built, err := o.build(&Call{Function: f, signature: o.Signature, positions: chosen.positions, names: slices.Clone(names)})
	if err != nil {
		return nil, err
	}
	return t.instances.intern(key, built), nil
}

// lineUp gives each argument a parameter, if that leaves none without a value.
func lineUp(s *Signature, count int, names []string) (candidate, bool) {
	c := candidate{variadic: s.Variadic}
	if count > len(s.Params) && !s.Variadic {
		return c, false
	}
	for i := range count {
		position := i
		if names != nil && names[i] != "" {
			position = slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == names[i] })
		}
		if position < 0 || names != nil && slices.Contains(c.positions, position) {
			return c, false
		}
		c.positions = append(c.positions, position)
		c.params = append(c.params, s.Params[min(position, len(s.Params)-1)])
	}
	for i, p := range s.Params {
		if !p.HasDefault && !slices.Contains(c.positions, i) {
			return c, false
		}
	}
	return c, true
}

// choose returns the best candidates: none if no overload fits, several if the call is ambiguous.
func choose(candidates []candidate, args []types.Type, operator bool) []candidate {
	assumed := args
	if operator && len(args) == 2 {
		assumed = assumeKnownType(args)
	}
	exact := keep(candidates, func(c candidate) bool { return slices.EqualFunc(c.params, assumed, Param.isExactly) })
	if len(exact) > 0 {
		return keepMost(exact, func(c candidate) int { return branchless.Bit(!c.variadic) })
	}
	candidates = keep(candidates, func(c candidate) bool { return accepts(c.params, args) })
	candidates = keepMostArguments(candidates, args, Param.isExactly)
	candidates = keepMostArguments(candidates, args, func(p Param, arg types.Type) bool {
		return p.isExactly(arg) || p.isPreferred() && p.category() == category(arg)
	})
	if len(candidates) > 1 {
		candidates = keepLikelyForUnknowns(candidates, args)
	}
	if len(candidates) > 1 {
		assumed = assumeKnownType(args)
		if fitting := keep(candidates, func(c candidate) bool { return accepts(c.params, assumed) }); len(fitting) == 1 {
			return fitting
		}
	}
	return candidates
}

// assumeKnownType gives the unknown arguments the type of the others, if those all have one type.
func assumeKnownType(args []types.Type) []types.Type {
	known := types.Unknown.Type()
	for _, arg := range args {
		switch {
		case isUnknown(arg):
		case isUnknown(known):
			known = arg.Base()
		case known != arg.Base():
			return args
		}
	}
	return slices.Repeat([]types.Type{known}, len(args))
}

// keepLikelyForUnknowns takes each unknown argument to be a string if any candidate does, and otherwise
// to be of the one category that all candidates expect; within the category, of the preferred type.
func keepLikelyForUnknowns(candidates []candidate, args []types.Type) []candidate {
	const stringCategory = 'S'
	likely := candidates
	for i, arg := range args {
		if !isUnknown(arg) {
			continue
		}
		wanted := candidates[0].params[i].category()
		if slices.ContainsFunc(candidates, func(c candidate) bool { return c.params[i].category() == stringCategory }) {
			wanted = stringCategory
		} else if slices.ContainsFunc(candidates, func(c candidate) bool { return c.params[i].category() != wanted }) {
			return candidates
		}
		preferred := slices.ContainsFunc(candidates, func(c candidate) bool {
			return c.params[i].category() == wanted && c.params[i].isPreferred()
		})
		likely = keep(likely, func(c candidate) bool {
			return c.params[i].category() == wanted && (!preferred || c.params[i].isPreferred())
		})
	}
	if len(likely) == 0 {
		return candidates
	}
	return likely
}

func keepMostArguments(candidates []candidate, args []types.Type, good func(Param, types.Type) bool) []candidate {
	return keepMost(candidates, func(c candidate) int {
		score := 0
		for i, arg := range args {
			score += branchless.Bit(!isUnknown(arg) && good(c.params[i], arg))
		}
		return score
	})
}

func keepMost(candidates []candidate, score func(candidate) int) []candidate {
	best := 0
	for _, c := range candidates {
		best = max(best, score(c))
	}
	return keep(candidates, func(c candidate) bool { return score(c) == best })
}

func keep(candidates []candidate, good func(candidate) bool) []candidate {
	var kept []candidate
	for _, c := range candidates {
		if good(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func isUnknown(t types.Type) bool { return t.Kind == types.Unknown }

func category(t types.Type) byte {
	if t.IsArray {
		return 'A'
	}
	return t.Kind.Info().Category
}

func isPreferred(t types.Type) bool { return !t.IsArray && t.Kind.Info().Preferred }

func (p Param) category() byte {
	if !p.isConcrete() {
		return 'P'
	}
	return category(p.Type)
}

func (p Param) isPreferred() bool { return p.isConcrete() && isPreferred(p.Type) }

func resolutionError(name string, args []types.Type, names []string, ambiguous bool) error {
	spelled := make([]string, len(args))
	for i, arg := range args {
		spelled[i] = arg.Base().String()
		if names != nil && names[i] != "" {
			spelled[i] = names[i] + " => " + spelled[i]
		}
	}
	const advice = "You might need to add explicit type casts."
	if IsOperator(name) && len(args) > 0 {
		call := strings.Join(slices.Insert(spelled, len(args)-1, name), " ")
		if ambiguous {
			return sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", call).
				WithHint("Could not choose a best candidate operator. " + advice)
		}
		return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", call).
			WithHint("No operator matches the given name and argument types. " + advice)
	}
	call := name + "(" + strings.Join(spelled, ", ") + ")"
	if ambiguous {
		return sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", call).
			WithHint("Could not choose a best candidate function. " + advice)
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", call).
		WithHint("No function matches the given name and argument types. " + advice)
}
