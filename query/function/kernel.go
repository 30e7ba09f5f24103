package function

import (
	"errors"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// The builders here make a strict function of a Go function on single values. They skip NULL rows, spread
// one-row arguments, and reuse their buffers.

// Value is the set of Go types that stand for SQL scalars. A string argument is a view, valid only during
// the call; a string result may be a part of one.
type Value interface {
	bool | int32 | int64 | float32 | float64 | types.IntervalValue | string | decimal.Decimal
}

// ErrNull is what a function given to a builder returns to make its result NULL.
var ErrNull = errors.New("the result is NULL")

// Map1 builds a function of one argument.
func Map1[A, R Value](fn func(A) (R, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		return mapKernel(f, func(args []*column.Vector, rows []uint32, out *results[R]) {
			a.Load(args[0])
			for _, i := range rows {
				value, err := fn(a.At(i))
				if out.values[i] = value; err != nil && out.fail(i, err) {
					return
				}
			}
		})
	}
}

// Map2 builds a function of two arguments.
func Map2[A, B, R Value](fn func(A, B) (R, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		var b Operand[B]
		return mapKernel(f, func(args []*column.Vector, rows []uint32, out *results[R]) {
			a.Load(args[0])
			b.Load(args[1])
			for _, i := range rows {
				value, err := fn(a.At(i), b.At(i))
				if out.values[i] = value; err != nil && out.fail(i, err) {
					return
				}
			}
		})
	}
}

// Map3 builds a function of three arguments.
func Map3[A, B, C, R Value](fn func(A, B, C) (R, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		var b Operand[B]
		var c Operand[C]
		return mapKernel(f, func(args []*column.Vector, rows []uint32, out *results[R]) {
			a.Load(args[0])
			b.Load(args[1])
			c.Load(args[2])
			for _, i := range rows {
				value, err := fn(a.At(i), b.At(i), c.At(i))
				if out.values[i] = value; err != nil && out.fail(i, err) {
					return
				}
			}
		})
	}
}

// Pure1 is Map1 for a function that cannot fail.
func Pure1[A, R Value](fn func(A) R) Impl {
	return Map1(func(a A) (R, error) { return fn(a), nil })
}

// Pure2 is Map2 for a function that cannot fail.
func Pure2[A, B, R Value](fn func(A, B) R) Impl {
	return Map2(func(a A, b B) (R, error) { return fn(a, b), nil })
}

// Append1 builds a function of one argument that appends its string result to dst.
func Append1[A Value](fn func(dst []byte, a A) ([]byte, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		return appendKernel(f, func(args []*column.Vector) { a.Load(args[0]) },
			func(dst []byte, i uint32) ([]byte, error) { return fn(dst, a.At(i)) })
	}
}

// Append2 is Append1 for two arguments.
func Append2[A, B Value](fn func(dst []byte, a A, b B) ([]byte, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		var b Operand[B]
		return appendKernel(f, func(args []*column.Vector) { a.Load(args[0]); b.Load(args[1]) },
			func(dst []byte, i uint32) ([]byte, error) { return fn(dst, a.At(i), b.At(i)) })
	}
}

// Append3 is Append1 for three arguments.
func Append3[A, B, C Value](fn func(dst []byte, a A, b B, c C) ([]byte, error)) Impl {
	return func(f *Function) Kernel {
		var a Operand[A]
		var b Operand[B]
		var c Operand[C]
		return appendKernel(f, func(args []*column.Vector) { a.Load(args[0]); b.Load(args[1]); c.Load(args[2]) },
			func(dst []byte, i uint32) ([]byte, error) { return fn(dst, a.At(i), b.At(i), c.At(i)) })
	}
}

// WithEnv builds a function that reads the Env, or keeps state such as a compiled pattern. Build is called
// once for each kernel, and what it is given holds the current statement's Env whenever that kernel runs.
func WithEnv(build func(env *Env) Impl) Impl {
	return func(f *Function) Kernel {
		current := new(Env)
		kernel := build(current)(f)
		return func(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
			if env != nil {
				*current = *env
			}
			return kernel(env, args, n)
		}
	}
}

// results collects the values that a Map function returns.
type results[R Value] struct {
	values []R
	nulls  *Nulls
	err    error
}

// fail records the error of a row, and reports whether it ends the batch.
func (r *results[R]) fail(row uint32, err error) bool {
	if errors.Is(err, ErrNull) {
		r.nulls.set(int(row), len(r.values))
		return false
	}
	r.err = err
	return true
}

func mapKernel[R Value](f *Function, compute func(args []*column.Vector, rows []uint32, out *results[R])) Kernel {
	out, r := column.New(f.Result), &results[R]{nulls: new(Nulls)}
	return OnceForConstants(f, func(_ *Env, args []*column.Vector, n int) (*column.Vector, error) {
		r.values, r.err = resize(r.values, n), nil
		r.nulls.Union(args, n)
		compute(args, r.nulls.Present(n), r)
		if r.err != nil {
			return nil, r.err
		}
		store(out, r.values, r.nulls.flags)
		return out, nil
	})
}

func appendKernel(f *Function, load func([]*column.Vector), compute func([]byte, uint32) ([]byte, error)) Kernel {
	out := column.New(f.Result)
	var nulls Nulls
	var growth Growth
	return OnceForConstants(f, func(_ *Env, args []*column.Vector, n int) (*column.Vector, error) {
		out.Reset()
		load(args)
		flags := nulls.Union(args, n)
		for i := range n {
			if len(flags) != 0 && flags[i] {
				out.AppendNull()
				continue
			}
			data, err := compute(out.Data, uint32(i))
			if err == nil {
				err = growth.checkResults(len(out.Data), len(data), n)
			}
			switch {
			case err == nil:
				out.Data = data
				out.EndValue()
			case errors.Is(err, ErrNull):
				out.AppendNull()
			default:
				return nil, err
			}
		}
		return out, nil
	})
}

// OnceForConstants runs a kernel on one row, and repeats the result, when every argument has one row. So
// the kernel can count on some argument having n rows.
func OnceForConstants(f *Function, kernel Kernel) Kernel {
	if f.Volatility == Volatile {
		return kernel
	}
	var out *column.Vector
	return func(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
		if n == 1 || slices.ContainsFunc(args, func(arg *column.Vector) bool { return arg.Len() > 1 }) {
			return kernel(env, args, n)
		}
		one, err := kernel(env, args, 1)
		if err != nil {
			return nil, err
		}
		if err := CheckBatch(n*dataSize(one), n); err != nil {
			return nil, err
		}
		if out == nil {
			out = column.New(f.Result)
		}
		out.Reset()
		out.AppendRepeat(one, 0, n)
		return out, nil
	}
}
