package hashtable

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

const (
	mostDirectAddresses = 1 << 21
	// addressesPerRow is how much of the cache each row pays to have cleared.
	addressesPerRow = 64
)

// directCache maps keys whose columns each lie in a small range to numbers, by treating them as the digits
// of an address. It is emptied whenever a batch needs other ranges.
type directCache struct {
	axes    []axis
	numbers []uint32 // a group's number plus 1, or 0
	credit  int
	rest    int
	scratch []uint32
}

// axis is the range of one column. The digit of NULL is size.
type axis struct {
	dict  *column.Vector
	scale int32
	least int64
	size  uint64
}

// addresses returns an index into numbers for each row, or nil if the keys do not suit.
func (c *directCache) addresses(keys []*column.Vector, n int) []uint32 {
	c.credit += n * addressesPerRow
	if c.rest > 0 {
		c.rest--
		return nil
	}
	c.scratch = selection.Sized(c.scratch, n)
	if c.axes != nil && c.compute(keys) || c.fit(keys) && c.compute(keys) {
		return c.scratch
	}
	c.rest = shortcutRest
	return nil
}

// compute fills scratch, and reports whether every key lay within the axes.
func (c *directCache) compute(keys []*column.Vector) bool {
	clear(c.scratch)
	for k, v := range keys {
		a, within := c.axes[k], false
		switch {
		case v.Dict != a.dict || v.Scale != a.scale:
		case v.Width() == 1:
			within = addDigits(c.scratch, v.Data, v.Nulls, a)
		case v.Width() == 4:
			within = addDigits(c.scratch, column.Values[int32](v), v.Nulls, a)
		case v.Width() == 8:
			within = addDigits(c.scratch, column.Values[int64](v), v.Nulls, a)
		}
		if !within {
			return false
		}
	}
	return true
}

func addDigits[T integer | byte](addresses []uint32, values []T, nulls []bool, a axis) bool {
	addresses = addresses[:len(values)]
	base := uint32(a.size + 1)
	if len(nulls) != 0 {
		for i, x := range values {
			digit := uint64(int64(x) - a.least)
			if nulls[i] {
				digit = a.size
			} else if digit >= a.size {
				return false
			}
			addresses[i] = addresses[i]*base + uint32(digit)
		}
		return true
	}
	for i, x := range values {
		digit := uint64(int64(x) - a.least)
		if digit >= a.size {
			return false
		}
		addresses[i] = addresses[i]*base + uint32(digit)
	}
	return true
}

// fit chooses axes that hold the keys, if the cache that they need is affordable.
func (c *directCache) fit(keys []*column.Vector) bool {
	axes, size := make([]axis, len(keys)), uint64(1)
	for k, v := range keys {
		a, ok := axisOf(v)
		if ok && v.Dict == nil && c.axes != nil && c.axes[k].scale == a.scale {
			a, ok = a.joined(c.axes[k])
		}
		if size *= a.size + 1; !ok || size > min(mostDirectAddresses, uint64(c.credit)) {
			return false
		}
		axes[k] = a
	}
	c.axes, c.credit, c.numbers = axes, c.credit-int(size), selection.Sized(c.numbers, int(size))
	clear(c.numbers)
	return true
}

func axisOf(v *column.Vector) (axis, bool) {
	switch layout := v.Type.Layout(); {
	case v.Dict != nil:
		return axis{dict: v.Dict, size: uint64(v.Dict.Len())}, true
	case layout == types.LayoutBool:
		return axis{size: 2}, true
	case layout == types.LayoutInt32, layout == types.LayoutInt64, layout == types.LayoutNumeric && v.IsScaled():
		least, greatest := extremes(v)
		if least > greatest {
			return axis{scale: v.Scale}, true
		}
		return spanning(least, greatest, v.Scale)
	}
	return axis{}, false
}

// spanning returns an axis with some room on either side, since later batches will stray further.
func spanning(least, greatest int64, scale int32) (axis, bool) {
	span := uint64(greatest - least)
	if span > mostDirectAddresses || least < math.MinInt64/2 || greatest > math.MaxInt64/2 {
		return axis{}, false
	}
	return axis{scale: scale, least: least - int64(span/16), size: span + span/8 + 1}, true
}

func (a axis) joined(b axis) (axis, bool) {
	least, end := min(a.least, b.least), max(a.least+int64(a.size), b.least+int64(b.size))
	switch {
	case b.size == 0:
		return a, true
	case a.size == 0, least == b.least && uint64(end-least) == b.size:
		return b, true
	}
	return spanning(least, end-1, a.scale)
}

// extremes returns the least and greatest value in a vector of integers. They cross if all are NULL.
func extremes(v *column.Vector) (least, greatest int64) {
	if v.Width() == 4 {
		return extremesOf(column.Values[int32](v), v.Nulls)
	}
	return extremesOf(column.Values[int64](v), v.Nulls)
}

func extremesOf[T integer](values []T, nulls []bool) (least, greatest int64) {
	least, greatest = math.MaxInt64, math.MinInt64
	for i, x := range values {
		if len(nulls) == 0 || !nulls[i] {
			least, greatest = min(least, int64(x)), max(greatest, int64(x))
		}
	}
	return least, greatest
}
