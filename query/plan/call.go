package plan

import (
	"context"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// The constructors here are for rewrites, which know that what they name exists. They panic if it does not.

// Apply returns a call of a function or operator, with its arguments cast as it needs.
func Apply(name string, args ...Expr) Expr {
	f := must(function.Resolve(name, Types(args)))
	call := &Call{Func: f, Args: make([]Expr, len(args))}
	for i, arg := range args {
		call.Args[i] = arg
		if arg.Type().Base() != f.Args[i].Base() {
			call.Args[i] = CastTo(arg, f.Args[i])
		}
	}
	return call
}

// CastTo returns e as a value of the type.
func CastTo(e Expr, t types.Type) Expr {
	if e.Type() == t {
		return e
	}
	return &Call{Func: must(function.Cast(e.Type(), t, function.Explicit)), Args: []Expr{e}}
}

// Add makes an aggregate that is still being built yield a function of its input's columns, and returns the result.
func (n *Aggregate) Add(name string, args ...*Column) *Column {
	f := must(aggregate.Resolve(name, Types(args)))
	n.Funcs = append(n.Funcs, AggregateCall{Result: NewColumn(name, f.Result), Func: f, Args: args})
	return n.Funcs[len(n.Funcs)-1].Result
}

// OfNoRows returns what an aggregate gives for an empty input.
func OfNoRows(f *aggregate.Function) *Const {
	state := f.NewState(&function.Env{Context: context.Background(), Zone: time.UTC})
	state.Grow(1)
	result := column.New(f.Result)
	return &Const{Value: must(result, state.Result(0, 1, result))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
