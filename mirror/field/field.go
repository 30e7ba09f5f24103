// Package field writes and reads the fields of stored structures, and sums them.
//
// A number is an unsigned varint, a flag is the number 0 or 1, and a string is its length and its bytes.
package field

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// errMalformed says that a structure does not parse.
var errMalformed = errors.New("malformed structure")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum extends a CRC-32C over data.
func Checksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }

// Writer appends fields to Data.
type Writer struct{ Data []byte }

// Uint writes a number.
func (w *Writer) Uint(n uint64) { w.Data = binary.AppendUvarint(w.Data, n) }

// Int writes a number that is not negative.
func (w *Writer) Int(n int) { w.Uint(uint64(n)) }

// Flag writes b, and returns it.
func (w *Writer) Flag(b bool) bool {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
	return b
}

// Bytes writes a string.
func (w *Writer) Bytes(b []byte) {
	w.Int(len(b))
	w.Data = append(w.Data, b...)
}

// Reader is a bounds-checked cursor. After a failure every field reads as zero.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader at the start of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Uint reads a number.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if !r.Check(size > 0) {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Int reads a number no greater than limit.
func (r *Reader) Int(limit int) int {
	if n := r.Uint(); r.Check(limit >= 0 && n <= uint64(limit)) {
		return int(n)
	}
	return 0
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int { return r.Int(len(r.rest) - 1) }

// Flag reads a flag.
func (r *Reader) Flag() bool { return r.Int(1) == 1 }

// Bytes reads a string, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	if !r.Check(n <= len(r.rest)) {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Check fails the reader unless ok, and reports whether it is still sound.
func (r *Reader) Check(ok bool) bool {
	if !ok {
		r.rest, r.failed = nil, true
	}
	return !r.failed
}

// More reports whether any bytes remain.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Err returns errMalformed if the reader has failed.
func (r *Reader) Err() error {
	if r.failed {
		return errMalformed
	}
	return nil
}
