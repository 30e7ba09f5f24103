package hashtable

import (
	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

type integer interface{ int32 | int64 }

// Comparer holds the scratch space for comparing keys.
type Comparer struct {
	flags  []byte
	warmth byte
}

// Differences returns a flag for each pair of rows, which is not 0 if their keys differ, and whether any do.
// The flags are valid until the next call.
func (c *Comparer) Differences(a []*column.Vector, aRows []uint32, b []*column.Vector, bRows []uint32) ([]byte, bool) {
	c.flags = selection.Sized(c.flags, len(aRows))
	clear(c.flags)
	var found byte
	for k := range a {
		c.warmth += warmStrings(b[k], bRows[:len(aRows)])
		found |= flagDifferences(c.flags, a[k], aRows, b[k], bRows[:len(aRows)])
	}
	return c.flags, found != 0
}

// warmStrings loads the ends of some strings of a large vector in a loop with no branches, so that the misses overlap.
func warmStrings(v *column.Vector, rows []uint32) (sum byte) {
	if v.Type.Layout() == types.LayoutBytes && v.Dict == nil && len(v.Offsets) > cachedSlots && len(v.Data) > 0 {
		offsets, data, last := v.Offsets, v.Data, uint32(len(v.Data)-1)
		for _, row := range rows {
			sum += data[min(offsets[row], last)] + data[min(offsets[row+1], last)]
		}
	}
	return sum
}

// Changes returns a flag for each of n rows but the first, which is not 0 if it differs from the row before.
func (c *Comparer) Changes(keys []*column.Vector, n int) []byte {
	rows := selection.All(n)
	flags, _ := c.Differences(keys, rows[1:], keys, rows)
	return flags
}

func flagDifferences(flags []byte, a *column.Vector, aRows []uint32, b *column.Vector, bRows []uint32) (found byte) {
	switch layout := a.Type.Layout(); {
	case layout == types.LayoutBool:
		return flagValues(flags, a, a.Data, aRows, b, b.Data, bRows)
	case layout == types.LayoutInt32, a.Dict != nil && a.Dict == b.Dict && column.Bytewise(a.Type):
		return flagValues(flags, a, column.Values[int32](a), aRows, b, column.Values[int32](b), bRows)
	case layout == types.LayoutInt64, layout == types.LayoutNumeric && a.IsScaled() && b.IsScaled() && a.Scale == b.Scale:
		return flagValues(flags, a, column.Values[int64](a), aRows, b, column.Values[int64](b), bRows)
	case column.Bytewise(a.Type) && a.Dict == nil && b.Dict == nil && !a.HasNulls() && !b.HasNulls():
		for i, row := range aRows {
			x, y := a.Data[a.Offsets[row]:a.Offsets[row+1]], b.Data[b.Offsets[bRows[i]]:b.Offsets[bRows[i]+1]]
			differs := byte(branchless.Bit(len(x) != len(y) || len(x) > 0 && string(x) != string(y)))
			flags[i] |= differs
			found |= differs
		}
	case column.Bytewise(a.Type):
		for i, row := range aRows {
			x, y := int(row), int(bRows[i])
			differs := byte(branchless.Bit(a.IsNull(x) != b.IsNull(y) || !a.IsNull(x) && a.Str(x) != b.Str(y)))
			flags[i] |= differs
			found |= differs
		}
	default:
		for i, row := range aRows {
			differs := byte(branchless.Bit(column.Compare(a, int(row), b, int(bRows[i])) != 0))
			flags[i] |= differs
			found |= differs
		}
	}
	return found
}

func flagValues[T integer | byte](flags []byte, a *column.Vector, x []T, aRows []uint32, b *column.Vector, y []T, bRows []uint32) (found byte) {
	flags, bRows = flags[:len(aRows)], bRows[:len(aRows)]
	if a.HasNulls() || b.HasNulls() {
		for i, row := range aRows {
			null := a.IsNull(int(row))
			differs := byte(branchless.Bit(null != b.IsNull(int(bRows[i])) || !null && x[row] != y[bRows[i]]))
			flags[i] |= differs
			found |= differs
		}
		return found
	}
	for i, row := range aRows {
		differs := byte(branchless.Bit(x[row] != y[bRows[i]]))
		flags[i] |= differs
		found |= differs
	}
	return found
}

func equalRows(a []*column.Vector, i int, b []*column.Vector, j int) bool {
	for k := range a {
		if column.Compare(a[k], i, b[k], j) != 0 {
			return false
		}
	}
	return true
}
