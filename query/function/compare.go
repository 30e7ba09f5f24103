package function

import (
	"bytes"
	"math"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// comparison is an operator in terms of = or <, with its arguments perhaps swapped and its result perhaps
// negated. That is sound because column.Compare's order is total, NaN included.
type comparison struct{ equality, swap, negate bool }

var comparisons = map[string]comparison{
	"=":  {equality: true},
	"<>": {equality: true, negate: true},
	"<":  {},
	">":  {swap: true},
	"<=": {swap: true, negate: true},
	">=": {negate: true},
}

// crossComparisons are the pairs of kinds that PostgreSQL compares directly, each with the kind in which
// tarn does. The varchar pairs make up for varchar having operators of its own here.
var crossComparisons = [][3]types.Kind{
	{types.Int2, types.Int4, types.Int4},
	{types.Int2, types.Int8, types.Int8},
	{types.Int4, types.Int8, types.Int8},
	{types.Float4, types.Float8, types.Float8},
	{types.Name, types.Text, types.Text},
	{types.Name, types.Varchar, types.Text},
	{types.Name, types.Char, types.Text},
	{types.Varchar, types.Char, types.Char},
	{types.Date, types.Timestamp, types.Timestamp},
	{types.Date, types.TimestampTZ, types.TimestampTZ},
	{types.Timestamp, types.TimestampTZ, types.TimestampTZ},
}

func init() {
	for symbol, c := range comparisons {
		for _, kind := range types.Kinds() {
			if name := kind.Info().Name; Orderable(kind.Type()) && !kind.NamesObject() {
				Register(symbol+"("+name+", "+name+") bool total", c.impl)
			}
		}
		RegisterWith(symbol+"(anyarray, anyarray) bool total", func(f *Function) error {
			f.NewKernel = func() Kernel { return c.impl(f) }
			return CheckOrderable(f.Args[0])
		})
		for _, cross := range crossComparisons {
			a, b := cross[0].Info().Name, cross[1].Info().Name
			RegisterAlias(symbol+"("+a+", "+b+")", cross[2], cross[2])
			RegisterAlias(symbol+"("+b+", "+a+")", cross[2], cross[2])
		}
	}
}

// Orderable reports whether values of a type can be compared, sorted and grouped.
func Orderable(t types.Type) bool {
	return t.Kind != types.Unknown && t.Kind != types.JSON && t.Kind != types.Void
}

// CheckOrderable refuses a type, or an array of one, that has no comparison operators.
func CheckOrderable(t types.Type) error {
	if !Orderable(t) {
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t.Elem())
	}
	return nil
}

func (c comparison) impl(f *Function) Kernel {
	var aligner Aligner
	return Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		a, b := args[branchless.Bit(c.swap)], args[branchless.Bit(!c.swap)]
		c.compare(column.Extend[bool](out, n), a, b, &aligner)
		return true
	}, nil)(f)
}

func (c comparison) compare(out []bool, a, b *column.Vector, aligner *Aligner) {
	switch layout := a.Type.Layout(); {
	case layout == types.LayoutInt32:
		compareIntegers(c, out, column.Values[int32](a), column.Values[int32](b))
	case layout == types.LayoutInt64:
		compareIntegers(c, out, column.Values[int64](a), column.Values[int64](b))
	case layout == types.LayoutFloat32:
		compareFloats(c, out, column.Values[float32](a), column.Values[float32](b))
	case layout == types.LayoutFloat64:
		compareFloats(c, out, column.Values[float64](a), column.Values[float64](b))
	case column.Bytewise(a.Type):
		compareBytes(c, out, a, b)
	default:
		if x, y, _, ok := aligner.Align(a, b); ok {
			compareIntegers(c, out, x, y)
		} else {
			compareAny(c, out, a, b)
		}
	}
}

func compareIntegers[T Integer](c comparison, out []bool, a, b []T) {
	if c.equality && len(a) < len(b) {
		a, b = b, a
	}
	negate := c.negate
	switch {
	case c.equality && len(a) == len(b):
		a, b = a[:len(out)], b[:len(out)]
		for i := range out {
			out[i] = (a[i] == b[i]) != negate
		}
	case c.equality:
		y := b[0]
		for i, x := range a[:len(out)] {
			out[i] = (x == y) != negate
		}
	case len(a) == len(b):
		a, b = a[:len(out)], b[:len(out)]
		for i := range out {
			out[i] = (a[i] < b[i]) != negate
		}
	case len(b) == 1:
		y := b[0]
		for i, x := range a[:len(out)] {
			out[i] = (x < y) != negate
		}
	default:
		x := a[0]
		for i, y := range b[:len(out)] {
			out[i] = (x < y) != negate
		}
	}
}

func compareFloats[T Float](c comparison, out []bool, a, b []T) {
	aMask, bMask, negate := -branchless.Bit(len(a) > 1), -branchless.Bit(len(b) > 1), c.negate
	if c.equality {
		for i := range out {
			x, y := a[i&aMask], b[i&bMask]
			out[i] = (byte(branchless.Bit(x == y))|byte(branchless.Bit(isNaN(x)))&byte(branchless.Bit(isNaN(y))) != 0) != negate
		}
		return
	}
	for i := range out {
		x, y := a[i&aMask], b[i&bMask]
		out[i] = (byte(branchless.Bit(x >= y))|byte(branchless.Bit(isNaN(x))) == 0) != negate
	}
}

func isNaN[T Float](x T) bool { return math.IsNaN(float64(x)) }

func compareBytes(c comparison, out []bool, a, b *column.Vector) {
	aMask, bMask := Mask(a), Mask(b)
	if c.equality {
		for i := range out {
			out[i] = bytes.Equal(a.Bytes(i&aMask), b.Bytes(i&bMask)) != c.negate
		}
		return
	}
	for i := range out {
		out[i] = (bytes.Compare(a.Bytes(i&aMask), b.Bytes(i&bMask)) < 0) != c.negate
	}
}

func compareAny(c comparison, out []bool, a, b *column.Vector) {
	aMask, bMask := Mask(a), Mask(b)
	for i := range out {
		order := column.Compare(a, i&aMask, b, i&bMask)
		out[i] = (c.equality && order == 0 || !c.equality && order < 0) != c.negate
	}
}
