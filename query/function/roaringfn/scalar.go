// Package roaringfn registers the functions of the type roaringbitmap, under the names that Hologres and
// pg_roaringbitmap give them. Members are ordered as unsigned numbers, so the negative ones come last.
package roaringfn

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/bitmap"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

type set = roaring.Bitmap

func init() {
	function.Register("rb_build(int4[]) roaringbitmap", function.Rows(build))
	function.Register("rb_to_array(roaringbitmap) int4[]", unary(func(out *column.Vector, s *set, _ *function.Row) error {
		err := appendMembers(out.Elems, s)
		out.EndList()
		return err
	}))
	function.RegisterSet("rb_iterate(roaringbitmap) int4", function.Expand(func(out []*column.Vector, r *function.Row) error {
		s, err := argument(r, 0)
		if err != nil {
			return err
		}
		return appendMembers(out[0], s)
	}))
	function.Register("rb_cardinality(roaringbitmap) int8", measure(func(s *set) int64 { return int64(s.GetCardinality()) }))
	function.Register("rb_is_empty(roaringbitmap) bool", measure((*set).IsEmpty))
	function.Register("rb_min(roaringbitmap) int4", extreme((*set).Minimum))
	function.Register("rb_max(roaringbitmap) int4", extreme((*set).Maximum))
	function.Register("rb_add(roaringbitmap, int4) roaringbitmap", edit((*set).Add))
	function.Register("rb_remove(roaringbitmap, int4) roaringbitmap", edit((*set).Remove))
	for _, name := range []string{"rb_contains", "@>"} {
		function.Register(name+"(roaringbitmap, roaringbitmap) bool", compare(contains))
		function.Register(name+"(roaringbitmap, int4) bool", unary(func(out *column.Vector, s *set, r *function.Row) error {
			column.Append(out, s.Contains(uint32(r.Int(1))))
			return nil
		}))
	}
	function.Register("<@(roaringbitmap, roaringbitmap) bool", compare(func(a, b *set) bool { return contains(b, a) }))
	function.Register("rb_equals(roaringbitmap, roaringbitmap) bool", compare(func(a, b *set) bool { return a.Equals(b) }))
	function.Register("rb_intersect(roaringbitmap, roaringbitmap) bool", compare((*set).Intersects))
	function.Register("&&(roaringbitmap, roaringbitmap) bool", compare((*set).Intersects))
	registerOperation("rb_and", "&", roaring.And)
	registerOperation("rb_or", "|", roaring.Or)
	registerOperation("rb_xor", "#", roaring.Xor)
	registerOperation("rb_andnot", "-", roaring.AndNot)

	function.RegisterCast("roaringbitmap -> bytea explicit", nil)
	function.RegisterCast("bytea -> roaringbitmap explicit", function.Rows(func(out *column.Vector, r *function.Row) error {
		v, row := r.At(0)
		s, err := bitmap.Check(v.Bytes(row))
		if err != nil {
			return err
		}
		return bitmap.Append(out, s)
	}))
}

func registerOperation(name, operator string, operation func(a, b *set) *set) {
	const parameters = "(roaringbitmap, roaringbitmap) "
	impl := binary(func(out *column.Vector, a, b *set) error { return bitmap.Append(out, operation(a, b)) })
	function.Register(name+parameters+"roaringbitmap", impl)
	function.Register(operator+parameters+"roaringbitmap", impl)
	function.Register(name+"_cardinality"+parameters+"int8", compare(func(a, b *set) int64 { return int64(operation(a, b).GetCardinality()) }))
}

func argument(r *function.Row, arg int) (*set, error) {
	v, row := r.At(arg)
	return bitmap.Read(v.Bytes(row))
}

func unary(fn func(*column.Vector, *set, *function.Row) error) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		s, err := argument(r, 0)
		if err != nil {
			return err
		}
		return fn(out, s, r)
	})
}

func binary(fn func(out *column.Vector, a, b *set) error) function.Impl {
	return unary(func(out *column.Vector, a *set, r *function.Row) error {
		b, err := argument(r, 1)
		if err != nil {
			return err
		}
		return fn(out, a, b)
	})
}

func measure[T column.Fixed](fn func(*set) T) function.Impl {
	return unary(func(out *column.Vector, s *set, _ *function.Row) error {
		column.Append(out, fn(s))
		return nil
	})
}

func compare[T column.Fixed](fn func(a, b *set) T) function.Impl {
	return binary(func(out *column.Vector, a, b *set) error {
		column.Append(out, fn(a, b))
		return nil
	})
}

func extreme(pick func(*set) uint32) function.Impl {
	return unary(func(out *column.Vector, s *set, _ *function.Row) error {
		if s.IsEmpty() {
			return function.ErrNull
		}
		column.Append(out, int32(pick(s)))
		return nil
	})
}

func edit(change func(*set, uint32)) function.Impl {
	return unary(func(out *column.Vector, s *set, r *function.Row) error {
		change(s, uint32(r.Int(1)))
		return bitmap.Append(out, s)
	})
}

func contains(a, b *set) bool { return a.AndCardinality(b) == b.GetCardinality() }

func build(out *column.Vector, r *function.Row) error {
	s := roaring.New()
	elems, lo, hi := r.Array(0)
	for i, member := range column.Values[int32](elems)[lo:hi] {
		if elems.IsNull(lo + i) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "a roaring bitmap cannot hold NULL")
		}
		s.Add(uint32(member))
	}
	return bitmap.Append(out, s)
}

func appendMembers(out *column.Vector, s *set) error {
	if err := function.CheckSize(4 * int(s.GetCardinality())); err != nil {
		return err
	}
	for member := range roaring.Values(s) {
		column.Append(out, int32(member))
	}
	return nil
}
