// Package bitmap reads and writes the values of type roaringbitmap. A value is in Roaring's portable format with each
// container in its smallest form, so equal sets have equal bytes. A negative integer is held as its two's complement.
package bitmap

import (
	"bytes"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Read returns the set in a value, sharing its bytes until the set is changed.
func Read(value []byte) (*roaring.Bitmap, error) {
	set := roaring.New()
	if n, err := set.FromBuffer(value); err != nil || n != int64(len(value)) {
		return nil, errMalformed()
	}
	return set, nil
}

// Check is Read for bytes from outside, whose every container it examines.
func Check(data []byte) (*roaring.Bitmap, error) {
	set := roaring.New()
	if n, err := set.ReadFrom(bytes.NewReader(data)); err != nil || n != int64(len(data)) || set.Validate() != nil {
		return nil, errMalformed()
	}
	return set, nil
}

// Append adds a set to a vector as one value.
func Append(dst *column.Vector, set *roaring.Bitmap) error {
	set.RunOptimize()
	buffer := bytes.NewBuffer(dst.Data)
	if _, err := set.WriteTo(buffer); err != nil {
		return err
	}
	dst.Data = buffer.Bytes()
	dst.EndValue()
	return nil
}

func errMalformed() error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the bytes are not a roaring bitmap in the portable format")
}
