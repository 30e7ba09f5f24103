package function

import (
	"slices"
	"unsafe"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// Operand reads an argument as Go values, whatever its encoding and whether it has one row or many.
type Operand[T Value] struct {
	values []T
	mask   uint32
}

// Load points the operand at a vector.
func (o *Operand[T]) Load(v *column.Vector) {
	n := v.Len()
	o.mask = uint32(Mask(v))
	switch values := any(&o.values).(type) {
	case *[]string:
		strings := resize(*values, n)
		for i := range strings {
			strings[i] = v.Str(i)
		}
		*values = strings
	case *[]decimal.Decimal:
		decimals := resize(*values, n)
		for i := range decimals {
			decimals[i] = v.Decimal(i)
		}
		*values = decimals
	default:
		o.values = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.Data))), n)
	}
}

// At returns the value for a row.
func (o *Operand[T]) At(row uint32) T { return o.values[row&o.mask] }

// Mask returns what to AND a row number with to index an argument that may have a single row.
func Mask(v *column.Vector) int { return -branchless.Bit(v.Len() != 1) }

// store replaces the content of out.
func store[T Value](out *column.Vector, values []T, nulls []bool) {
	out.Reset()
	switch values := any(values).(type) {
	case []string:
		storeEach(out, values, nulls, (*column.Vector).AppendString)
	case []decimal.Decimal:
		storeEach(out, values, nulls, (*column.Vector).AppendDecimal)
	case []bool:
		storeFixed(out, values, nulls)
	case []int32:
		storeFixed(out, values, nulls)
	case []int64:
		storeFixed(out, values, nulls)
	case []float32:
		storeFixed(out, values, nulls)
	case []float64:
		storeFixed(out, values, nulls)
	case []types.IntervalValue:
		storeFixed(out, values, nulls)
	}
}

func storeEach[T Value](out *column.Vector, values []T, nulls []bool, add func(*column.Vector, T)) {
	for i, value := range values {
		if len(nulls) != 0 && nulls[i] {
			out.AppendNull()
		} else {
			add(out, value)
		}
	}
}

func storeFixed[T column.Fixed](out *column.Vector, values []T, nulls []bool) {
	copy(column.Extend[T](out, len(values)), values)
	out.Nulls = append(out.Nulls, nulls...)
}

// Nulls finds the rows in which any argument is NULL. It keeps its buffers between batches.
type Nulls struct {
	flags []bool
	rows  []uint32
}

// Union returns a flag for each of n rows, or none if no argument has NULLs.
func (u *Nulls) Union(args []*column.Vector, n int) []bool {
	u.flags = unionNulls(u.flags, args, n)
	return u.flags
}

// Present lists the rows that the last Union did not flag.
func (u *Nulls) Present(n int) []uint32 {
	if len(u.flags) == 0 {
		return allRows(n)
	}
	rows, count := resize(u.rows, n), 0
	for i, null := range u.flags {
		rows[count] = uint32(i)
		count += branchless.Bit(!null)
	}
	u.rows = rows
	return rows[:count]
}

func (u *Nulls) set(row, n int) {
	u.flags = append(u.flags, make([]bool, n-len(u.flags))...)
	u.flags[row] = true
}

// unionNulls overwrites dst with the NULL flags of a strict function's n results.
func unionNulls(dst []bool, args []*column.Vector, n int) []bool {
	dst = dst[:0]
	for _, arg := range args {
		switch {
		case !arg.HasNulls():
		case len(arg.Nulls) != n:
			if arg.Nulls[0] {
				dst = resize(dst, n)
				fill(dst, true)
				return dst
			}
		case len(dst) == 0:
			dst = append(dst, arg.Nulls...)
		default:
			orFlags(dst, arg.Nulls)
		}
	}
	return dst
}

func orFlags(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = byte(branchless.Bit(dst[i]))|byte(branchless.Bit(src[i])) != 0
	}
}

var batchRows = rowNumbers(column.BatchRows)

// allRows returns the numbers below n, which the caller must not change.
func allRows(n int) []uint32 {
	if n <= len(batchRows) {
		return batchRows[:n]
	}
	return rowNumbers(n)
}

func rowNumbers(n int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// resize returns n elements of any content, reusing s if it can.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func fill[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}
