package column

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The methods here add single values to a vector made by New. Whatever is appended is copied.

// Append adds a fixed-width value.
func Append[T Fixed](v *Vector, value T) {
	size := int(unsafe.Sizeof(value))
	*(*T)(unsafe.Pointer(&v.growData(size)[0])) = value
	v.markPresent()
}

// Extend adds n fixed-width rows that are not NULL, and returns them for the caller to fill.
func Extend[T Fixed](v *Vector, n int) []T {
	values := fromBytes[T](v.growData(n << v.shift))
	v.padNulls()
	return values
}

// ResetScaled makes v a scaled numeric vector of n rows, and returns them for the caller to fill.
func (v *Vector) ResetScaled(n int, scale int32) []int64 {
	v.Reset()
	v.Scale, v.scaleSet = scale, true
	return Extend[int64](v, n)
}

// AppendString adds a byte string.
func (v *Vector) AppendString(s string) {
	v.Data = append(v.Data, s...)
	v.EndValue()
}

// AppendBytes adds a byte string.
func (v *Vector) AppendBytes(b []byte) {
	v.Data = append(v.Data, b...)
	v.EndValue()
}

// EndValue adds the byte string that the caller has appended to Data since the last row.
func (v *Vector) EndValue() {
	v.Offsets = append(v.Offsets, offset(len(v.Data)))
	v.markPresent()
}

// EndList adds the array whose elements the caller has appended to Elems since the last row.
func (v *Vector) EndList() {
	v.Offsets = append(v.Offsets, offset(v.Elems.Len()))
	v.markPresent()
}

// AppendDecimal adds a numeric. The vector stays scaled for as long as its values allow.
func (v *Vector) AppendDecimal(d decimal.Decimal) {
	if v.shift != varying {
		if coefficient, ok := d.Small(); ok && v.adoptScale(d.Scale()) {
			Append(v, coefficient)
			return
		}
		v.pack()
	}
	v.Data = d.AppendPacked(v.Data)
	v.EndValue()
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	if v.shift == varying {
		v.Offsets = append(v.Offsets, v.Offsets[len(v.Offsets)-1])
	} else {
		clear(v.growData(1 << v.shift))
	}
	v.NullFlags()[v.Len()-1] = true
}

// NullFlags returns a flag for every row, which the caller may change.
func (v *Vector) NullFlags() []bool {
	v.Nulls = append(v.Nulls, make([]bool, v.Len()-len(v.Nulls))...)
	return v.Nulls
}

// Truncate keeps the first n rows, and drops any value that was begun and not ended.
func (v *Vector) Truncate(n int) {
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
	switch {
	case v.shift != varying:
		v.Data = v.Data[:n<<v.shift]
		return
	case v.Elems != nil:
		v.Elems.Truncate(int(v.Offsets[n]))
	default:
		v.Data = v.Data[:v.Offsets[n]]
	}
	v.Offsets = v.Offsets[:n+1]
}

// Reserve makes room for more rows, holding the given bytes between them if their width varies.
func (v *Vector) Reserve(rows, bytes int) {
	if v.shift == varying {
		v.Offsets, v.Data = slices.Grow(v.Offsets, rows), slices.Grow(v.Data, bytes)
	} else {
		v.Data = slices.Grow(v.Data, rows<<v.shift)
	}
}

// growData lengthens Data by n bytes of any content, and returns them.
func (v *Vector) growData(n int) []byte {
	end := len(v.Data)
	if n > cap(v.Data)-end {
		v.Data = slices.Grow(v.Data, max(n, end/2))
	}
	v.Data = v.Data[:end+n]
	return v.Data[end:]
}

func (v *Vector) markPresent() {
	if len(v.Nulls) != 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

func (v *Vector) padNulls() {
	if len(v.Nulls) != 0 {
		v.NullFlags()
	}
}

// adoptScale reports whether a scaled vector can take coefficients of the given scale.
func (v *Vector) adoptScale(scale int32) bool {
	if !v.scaleSet {
		v.Scale, v.scaleSet = scale, true
	}
	return v.Scale == scale
}

// pack changes a scaled vector to the packed encoding.
func (v *Vector) pack() {
	coefficients := Values[int64](v)
	v.Data, v.Offsets, v.shift = nil, append(v.Offsets[:0], 0), varying
	for _, coefficient := range coefficients {
		v.Data = decimal.New(coefficient, v.Scale).AppendPacked(v.Data)
		v.Offsets = append(v.Offsets, offset(len(v.Data)))
	}
}

// offset narrows a position. Callers bound their vectors far below the limit; the executor turns the
// panic into the failure of one statement.
func offset(position int) uint32 {
	if position > math.MaxUint32 {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of values exceeds 4 GiB"))
	}
	return uint32(position)
}
