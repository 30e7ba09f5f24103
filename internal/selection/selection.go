// Package selection works on lists of row numbers, which say what part of a batch is meant without
// copying it. Unless a function says otherwise its lists ascend, and its out, which has room for the
// result, may be the same memory as its first list.
package selection

import (
	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/simd"
)

var everyRow = sequence(column.BatchRows)

// All returns the numbers below n. The caller must not change them.
func All(n int) []uint32 {
	if n <= len(everyRow) {
		return everyRow[:n:n]
	}
	return sequence(n)
}

func sequence(n int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// Sized returns n elements of any content, in the memory of scratch if that is large enough.
func Sized[T any](scratch []T, n int) []T {
	if n <= cap(scratch) {
		return scratch[:n]
	}
	return make([]T, n, max(n, min(2*cap(scratch), column.BatchRows)))
}

// Flagged returns the rows whose flag is want.
func Flagged(flags []bool, want bool, rows, out []uint32) []uint32 {
	if n := len(rows); n > 0 && int(rows[n-1]) == n-1 {
		return simd.Flagged(out, flags[:n], want)
	}
	out = out[:len(rows)]
	kept := 0
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(flags[row] == want)
	}
	return out[:kept]
}

// Present returns the rows in which v is not NULL. It may return rows itself.
func Present(v *column.Vector, rows, out []uint32) []uint32 {
	if !v.HasNulls() {
		return rows
	}
	return Flagged(v.Nulls, false, rows, out)
}

// True returns the rows in which a boolean vector is true.
func True(v *column.Vector, rows, out []uint32) []uint32 {
	return Flagged(column.Values[bool](v), true, Present(v, rows, out), out)
}

// Without returns the rows that are not in subset.
func Without(rows, subset, out []uint32) []uint32 {
	out = out[:len(rows)]
	kept, next := 0, 0
	for i, row := range rows {
		if next == len(subset) {
			return out[:kept+copy(out[kept:], rows[i:])]
		}
		dropped := branchless.Bit(row == subset[next])
		out[kept] = row
		kept += 1 - dropped
		next += dropped
	}
	return out[:kept]
}

// Union returns the rows of either list, in out, which shares memory with neither.
func Union(a, b, out []uint32) []uint32 {
	out = out[:0]
	for len(a) > 0 && len(b) > 0 {
		x, y := a[0], b[0]
		out = append(out, min(x, y))
		a, b = a[branchless.Bit(x <= y):], b[branchless.Bit(y <= x):]
	}
	return append(append(out, a...), b...)
}

// Pick returns values[i] for each i of positions, in any order. Out may be the memory of positions, or
// that of values if positions ascend.
func Pick[T any](values []T, positions []uint32, out []T) []T {
	out = out[:len(positions)]
	for i, position := range positions {
		out[i] = values[position]
	}
	return out
}
