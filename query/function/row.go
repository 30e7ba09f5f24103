package function

import (
	"errors"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
)

// Row is one row of a function's arguments. It serves the functions that the Map and Append builders do
// not fit: those with arrays, many arguments, or a use for NULLs.
type Row struct {
	Env  *Env
	Args []*column.Vector
	row  int
	// The last so many arguments are those of the call before.
	repeated int
}

// NewRow returns the given row of args, as a Generator is started on.
func NewRow(env *Env, args []*column.Vector, row int) Row { return Row{Env: env, Args: args, row: row} }

// At returns an argument and the index of this row in it.
func (r *Row) At(arg int) (*column.Vector, int) { return r.Args[arg], r.row & Mask(r.Args[arg]) }

// Repeats reports whether the arguments from one on are known to be those of the call before.
func (r *Row) Repeats(arg int) bool { return len(r.Args)-arg <= r.repeated }

// IsNull reports whether an argument is NULL.
func (r *Row) IsNull(arg int) bool { return r.Args[arg].IsNull(r.row & Mask(r.Args[arg])) }

// HasNull reports whether any argument is NULL.
func (r *Row) HasNull() bool {
	for arg := range r.Args {
		if r.IsNull(arg) {
			return true
		}
	}
	return false
}

// Str returns a view of a string argument.
func (r *Row) Str(arg int) string { return r.Args[arg].Str(r.row & Mask(r.Args[arg])) }

// Int returns a smallint or integer argument.
func (r *Row) Int(arg int) int { return int(Arg[int32](r, arg)) }

// Decimal returns a numeric argument.
func (r *Row) Decimal(arg int) decimal.Decimal { return r.Args[arg].Decimal(r.row & Mask(r.Args[arg])) }

// Array returns an array argument as rows lo to hi of elems. A NULL array has no elements.
func (r *Row) Array(arg int) (elems *column.Vector, lo, hi int) {
	v, i := r.At(arg)
	if v.IsNull(i) {
		return v.Elems, 0, 0
	}
	lo, hi = v.Span(i)
	return v.Elems, lo, hi
}

// Arg returns a fixed-width argument.
func Arg[T column.Fixed](r *Row, arg int) T {
	v, i := r.At(arg)
	return column.Values[T](v)[i]
}

// Rows builds a function from fn, which appends one value to out or returns ErrNull. Unless the function
// is lax, fn sees no NULL argument.
func Rows(fn func(out *column.Vector, r *Row) error) Impl {
	return func(f *Function) Kernel {
		out, r := column.New(f.Result), new(Row)
		var nulls Nulls
		var growth Growth
		return OnceForConstants(f, func(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
			out.Reset()
			r.Env, r.Args, r.repeated = env, args, 0
			constants := 0
			for constants < len(args) && args[len(args)-1-constants].Len() == 1 {
				constants++
			}
			var flags []bool
			if f.Strict {
				flags = nulls.Union(args, n)
			}
			for r.row = 0; r.row < n; r.row++ {
				if len(flags) != 0 && flags[r.row] {
					out.AppendNull()
					continue
				}
				if err := appendResult(out, r, fn, &growth, n); err != nil {
					return nil, err
				}
				r.repeated = constants
			}
			return out, nil
		})
	}
}

func appendResult(out *column.Vector, r *Row, fn func(*column.Vector, *Row) error, growth *Growth, n int) error {
	before := dataSize(out)
	err := fn(out, r)
	switch {
	case err == nil:
		return growth.checkResults(before, dataSize(out), n)
	case errors.Is(err, ErrNull):
		out.Truncate(r.row)
		out.AppendNull()
		return nil
	}
	return err
}

func dataSize(v *column.Vector) int {
	if v.Elems != nil {
		return len(v.Elems.Data) + 4*len(v.Elems.Offsets)
	}
	return len(v.Data)
}

// Expand builds a set-returning function whose rows are few enough to hold at once. For each input row, fn
// appends all its results to out, a vector for each column. Unless the function is lax, a NULL argument
// gives no rows.
func Expand(fn func(out []*column.Vector, r *Row) error) func(*Function) Generator {
	return func(f *Function) Generator {
		g := &expansion{fn: fn, strict: f.Strict}
		for _, c := range f.Columns {
			g.held = append(g.held, column.New(c.Type))
		}
		return g
	}
}

type expansion struct {
	fn     func([]*column.Vector, *Row) error
	strict bool
	row    Row
	held   []*column.Vector
	next   int
}

func (g *expansion) Start(env *Env, args []*column.Vector, row int) error {
	for _, v := range g.held {
		v.Reset()
	}
	g.row, g.next = NewRow(env, args, row), 0
	if g.strict && g.row.HasNull() {
		return nil
	}
	return g.fn(g.held, &g.row)
}

func (g *expansion) Next(out []*column.Vector, limit int) (int, error) {
	count := min(limit, g.held[0].Len()-g.next)
	for i, v := range g.held {
		out[i].AppendRange(v, g.next, g.next+count)
	}
	g.next += count
	return count, nil
}
