package arithmetic

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("width_bucket(float8, float8, float8, int4) int4", widthBucket(buckets[float64]{
		read:     function.Arg[float64],
		isNaN:    math.IsNaN,
		isFinite: func(x float64) bool { return !isInf(x) },
		compare:  cmp.Compare[float64],
		index: func(x, from, to float64, count int) (int, error) {
			if isInf(to - from) {
				x, from, to = x/2, from/2, to/2
			}
			return int(float64(count) * ((x - from) / (to - from))), nil
		},
	}))
	function.Register("width_bucket(numeric, numeric, numeric, int4) int4", widthBucket(buckets[numeric]{
		read:     (*function.Row).Decimal,
		isNaN:    func(d numeric) bool { return d.Class() == decimal.NaN },
		isFinite: isFinite,
		compare:  numeric.Cmp,
		index: func(x, from, to numeric, count int) (int, error) {
			offset, offsetErr := x.Sub(from)
			width, widthErr := to.Sub(from)
			scaled, scaleErr := offset.Mul(decimal.New(int64(count), 0))
			quotient, err := scaled.DivTrunc(width)
			index, _ := quotient.Int64()
			return int(index), cmp.Or(offsetErr, widthErr, scaleErr, err)
		},
	}))
	function.Register("width_bucket(anycompatible, anycompatiblearray) int4", function.Rows(searchThresholds))
}

// buckets is what width_bucket needs of a type.
type buckets[T any] struct {
	read            func(r *function.Row, arg int) T
	isNaN, isFinite func(T) bool
	compare         func(a, b T) int
	index           func(x, from, to T, count int) (int, error) // from 0, of an x between the bounds
}

func widthBucket[T any](b buckets[T]) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		bucket, err := b.find(b.read(r, 0), b.read(r, 1), b.read(r, 2), r.Int(3))
		if bucket > math.MaxInt32 {
			return function.OutOfRange(types.Int4)
		}
		column.Append(out, int32(bucket))
		return err
	})
}

func (b buckets[T]) find(x, from, to T, count int) (int, error) {
	switch direction := b.compare(to, from); {
	case count <= 0:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "count must be greater than zero")
	case b.isNaN(x) || b.isNaN(from) || b.isNaN(to):
		return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "operand, lower bound, and upper bound cannot be NaN")
	case !b.isFinite(from) || !b.isFinite(to):
		return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "lower and upper bounds must be finite")
	case direction == 0:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "lower bound cannot equal upper bound")
	case b.compare(x, from) == -direction:
		return 0, nil
	case b.compare(x, to) != -direction:
		return count + 1, nil
	}
	index, err := b.index(x, from, to, count)
	return min(index+1, count), err
}

func searchThresholds(out *column.Vector, r *function.Row) error {
	x, row := r.At(0)
	thresholds, lo, hi := r.Array(1)
	if thresholds.HasNulls() && slices.Contains(thresholds.Nulls[lo:hi], true) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
	}
	column.Append(out, int32(sort.Search(hi-lo, func(i int) bool { return column.Compare(x, row, thresholds, lo+i) < 0 })))
	return nil
}
