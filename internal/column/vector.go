// Package column holds the batches in which data moves from decoder to socket.
//
// A Vector keeps its values in Arrow's buffer layouts, so it can be a view of a mapped segment or of a
// producer's record. Booleans and NULL flags take a byte each, since that is what loops read fastest.
//
// A vector has one of these encodings, which the accessors and the Append methods hide:
//
//	fixed width   Data holds the values
//	bytes         value i is Data[Offsets[i]:Offsets[i+1]]
//	dictionary    bytes whose Data holds uint32 codes into Dict
//	scaled        numeric whose Data holds int64 coefficients, all with the same Scale
//	packed        numeric held as bytes, for mixed scales, large values and NaN
//	list          value i is rows Offsets[i] to Offsets[i+1] of Elems
//
// The value under a NULL is arbitrary, but safe to read. Offsets need not start at 0. A single value,
// such as a constant or a parameter, is a vector of one row.
package column

import (
	"slices"
	"unsafe"

	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// Fixed is the set of Go types that fixed-width vectors hold; uint32 is for dictionary codes.
type Fixed interface {
	bool | int32 | int64 | uint32 | float32 | float64 | types.IntervalValue
}

// Vector is a run of values of one type. Make one with New or a From function.
type Vector struct {
	Type types.Type
	// Nulls is empty when no row is NULL, and otherwise has a flag for every row.
	Nulls   []bool
	Data    []byte
	Offsets []uint32
	Elems   *Vector
	// Dict has no NULLs and no repeats, and never changes, so its address can key a cache. It may hold
	// entries that no row uses.
	Dict  *Vector
	Scale int32

	shift    int8 // log2 of the bytes in a value, or varying
	scaleSet bool // a scaled vector has a value that is not NULL, so Scale is settled
	borrowed bool // the buffers belong to another, and Reset must not reuse them
}

const varying = -1

var layoutShifts = [...]int8{
	types.LayoutBool: 0, types.LayoutInt32: 2, types.LayoutInt64: 3, types.LayoutFloat32: 2, types.LayoutFloat64: 3,
	types.LayoutInterval: 4, types.LayoutNumeric: 3, types.LayoutBytes: varying, types.LayoutList: varying,
}

// New returns an empty vector.
func New(t types.Type) *Vector {
	v := &Vector{Type: t}
	v.Reset()
	return v
}

// FromValues returns a view of fixed-width values.
func FromValues[T Fixed](t types.Type, values []T, nulls []bool) *Vector {
	return &Vector{Type: t, Data: asBytes(values), Nulls: slices.Clip(nulls), shift: layoutShifts[t.Layout()], scaleSet: true, borrowed: true}
}

// FromScaled returns a view of numerics that share a scale.
func FromScaled(t types.Type, coefficients []int64, scale int32, nulls []bool) *Vector {
	v := FromValues(t, coefficients, nulls)
	v.Scale = scale
	return v
}

// FromBytes returns a view of byte strings or packed numerics.
func FromBytes(t types.Type, offsets []uint32, data []byte, nulls []bool) *Vector {
	return &Vector{Type: t, Offsets: slices.Clip(offsets), Data: slices.Clip(data), Nulls: slices.Clip(nulls), shift: varying, borrowed: true}
}

// FromDict returns a view of byte strings given as codes into dict. Codes under NULLs are in range too.
func FromDict(t types.Type, codes []uint32, dict *Vector, nulls []bool) *Vector {
	return &Vector{Type: t, Data: asBytes(codes), Dict: dict, Nulls: slices.Clip(nulls), shift: layoutShifts[types.LayoutInt32], borrowed: true}
}

// FromList returns a view of arrays.
func FromList(t types.Type, offsets []uint32, elems *Vector, nulls []bool) *Vector {
	v := FromBytes(t, offsets, nil, nulls)
	v.Elems = elems
	return v
}

// Of returns a vector of the given values.
func Of[T Fixed](t types.Type, values ...T) *Vector { return FromValues(t, values, nil) }

// OfStrings returns a vector of the given strings.
func OfStrings(t types.Type, values ...string) *Vector {
	v := New(t)
	for _, s := range values {
		v.AppendString(s)
	}
	return v
}

// Null returns a vector of one NULL.
func Null(t types.Type) *Vector {
	v := New(t)
	v.AppendNull()
	return v
}

// Reset empties the vector, keeping the buffers that it owns.
func (v *Vector) Reset() {
	if v.borrowed {
		*v = Vector{Type: v.Type}
	}
	v.Nulls, v.Data, v.Offsets = v.Nulls[:0], v.Data[:0], v.Offsets[:0]
	v.Dict, v.Scale, v.scaleSet = nil, 0, false
	v.shift = layoutShifts[v.Type.Layout()]
	if v.shift == varying {
		v.Offsets = append(v.Offsets, 0)
	}
	switch {
	case v.Elems != nil:
		v.Elems.Reset()
	case v.Type.IsArray:
		v.Elems = New(v.Type.Elem())
	}
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	if v.shift == varying {
		return len(v.Offsets) - 1
	}
	return len(v.Data) >> uint8(v.shift)
}

// Width returns the bytes that each row takes in Data, or 0 if the vector has Offsets.
func (v *Vector) Width() int {
	if v.shift == varying {
		return 0
	}
	return 1 << v.shift
}

// HasNulls reports whether any row may be NULL.
func (v *Vector) HasNulls() bool { return len(v.Nulls) != 0 }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) != 0 && v.Nulls[i] }

// IsScaled reports whether the vector holds numerics as int64 coefficients.
func (v *Vector) IsScaled() bool { return v.shift != varying && v.Type.Kind == types.Numeric }

// Values returns the values of a fixed-width vector, the coefficients of a scaled one, or the codes of
// a dictionary.
func Values[T Fixed](v *Vector) []T { return fromBytes[T](v.Data) }

// Bytes returns row i of a vector of byte strings, without copying it.
func (v *Vector) Bytes(i int) []byte {
	if v.Dict != nil {
		v, i = v.Dict, int(fromBytes[uint32](v.Data)[i])
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Str is Bytes as a string. The string shares the vector's memory, which may be reused or unmapped:
// clone it to keep it.
func (v *Vector) Str(i int) string {
	b := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Decimal returns row i of a numeric vector.
func (v *Vector) Decimal(i int) decimal.Decimal {
	if v.shift == varying {
		return decimal.Unpack(v.Bytes(i))
	}
	return decimal.New(Values[int64](v)[i], v.Scale)
}

// Span returns the rows of Elems that make up array i.
func (v *Vector) Span(i int) (lo, hi int) { return int(v.Offsets[i]), int(v.Offsets[i+1]) }

// Floats returns row i of a column of type vector or real[], without copying it. It takes no notice of NULL elements.
func (v *Vector) Floats(i int) []float32 {
	if v.Elems != nil {
		return fromBytes[float32](v.Elems.Data)[v.Offsets[i]:v.Offsets[i+1]]
	}
	return fromBytes[float32](v.Bytes(i))
}

// AppendFloats appends a row to a column of type vector or real[].
func (v *Vector) AppendFloats(values []float32) {
	if v.Elems == nil {
		v.AppendBytes(asBytes(values))
		return
	}
	copy(Extend[float32](v.Elems, len(values)), values)
	v.EndList()
}

// Slice returns a read-only view of rows lo to hi.
func (v *Vector) Slice(lo, hi int) *Vector {
	view := new(Vector)
	view.SetSlice(v, lo, hi)
	return view
}

// SetSlice makes v a read-only view of rows lo to hi of src.
func (v *Vector) SetSlice(src *Vector, lo, hi int) {
	*v = *src
	v.borrowed = true
	if v.HasNulls() {
		v.Nulls = v.Nulls[lo:hi:hi]
	}
	if v.shift == varying {
		v.Offsets = v.Offsets[lo : hi+1 : hi+1]
	} else {
		v.Data = v.Data[lo<<v.shift : hi<<v.shift : hi<<v.shift]
	}
}

// As returns a read-only view of v under another type with the same layout.
func (v *Vector) As(t types.Type) *Vector {
	view := v.Slice(0, v.Len())
	view.Type = t
	if t.IsArray {
		view.Elems = v.Elems.As(t.Elem())
	}
	return view
}

// Size returns the bytes that the rows take, not counting a shared dictionary.
func (v *Vector) Size() int {
	size := len(v.Nulls) + 4*len(v.Offsets)
	if v.shift != varying {
		return size + len(v.Data)
	}
	lo, hi := int(v.Offsets[0]), int(v.Offsets[v.Len()])
	if v.Elems == nil {
		return size + hi - lo
	}
	var elems Vector
	elems.SetSlice(v.Elems, lo, hi)
	return size + elems.Size()
}

// Held returns the bytes of the buffers that the vector owns.
func (v *Vector) Held() int {
	if v.borrowed {
		return 0
	}
	held := cap(v.Nulls) + cap(v.Data) + 4*cap(v.Offsets)
	if v.Elems != nil {
		held += v.Elems.Held()
	}
	return held
}

// ExpandedSize is Size for a copy, which has a dictionary's entries in place of their codes.
func (v *Vector) ExpandedSize() int {
	const short = 256 // A dictionary of such entries on average is not worth a look at each row.
	size := v.Size()
	switch {
	case v.Dict == nil:
	case len(v.Dict.Data) <= short*v.Dict.Len() && len(v.Dict.Data) < 64<<10:
		size += v.Len() * len(v.Dict.Data) / max(v.Dict.Len(), 1)
	default:
		for _, code := range Values[uint32](v) {
			size += int(v.Dict.Offsets[code+1] - v.Dict.Offsets[code])
		}
	}
	return size
}

func asBytes[T Fixed](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

func fromBytes[T Fixed](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}
