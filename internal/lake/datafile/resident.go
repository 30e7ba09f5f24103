package datafile

import (
	"context"

	"github.com/tarndb/tarn/internal/column"
)

// KeyPrefix starts the keys of what tarn keeps in a footer.
const KeyPrefix = "tarn."

// Bytes returns n bytes of a file, which must not be changed. They may lie in *scratch, which it grows as needed, or are
// the caller's to keep if scratch is nil.
type Bytes func(ctx context.Context, offset int64, n int, scratch *[]byte) ([]byte, error)

// Resident is a file that a Writer made, read at random for as long as it is open. It is safe for concurrent use.
type Resident interface {
	// TakeMetadata returns the value that the footer has for a key of tarn's, or nil, and forgets it. It is for use
	// before the file is shared.
	TakeMetadata(key string) []byte
	Rows() int64
	Fields() []Field
	// Read puts n rows of a field, from first on, in an empty vector of the field's type. They may share a dictionary.
	Read(ctx context.Context, field int, dst *column.Vector, first, n int) error
	// Gather appends rows of a field, whose numbers never descend, to a vector with its layout.
	Gather(ctx context.Context, field int, dst *column.Vector, rows []uint32) error
}

// batchRows counts from 0.
var batchRows = func() (rows [column.BatchRows]uint32) {
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}()

// CopyCodes makes dst a copy of up to a batch of rows that shares their dictionary.
func CopyCodes(dst, src *column.Vector) { dst.Gather(src, batchRows[:src.Len()]) }
