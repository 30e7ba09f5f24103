// Package symbols codes text by a table of frequent substrings, so that each value can be decoded alone.
//
// The method is that of "FSST: Fast Random Access String Compression" (Boncz, Neumann and Leis, 2020), with codes of 12
// bits. A symbol has one to eight bytes. Every single byte is a symbol, so there is no escape and decoding never branches.
package symbols

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

const (
	codeBits = 12
	codes    = 1 << codeBits
	// Longest is the most bytes that a code stands for.
	Longest = 8
	// TableBytes is the size of a stored table.
	TableBytes = codes * (Longest + 1)
	// padding is how far past the last code a decoder may load.
	padding = 8
)

// Table is the symbols, by code. It is stored as it lies in memory.
type Table struct {
	words   [codes]uint64
	lengths [codes]uint8
}

// Bytes returns the table as it is stored.
func (t *Table) Bytes() []byte { return (*[TableBytes]byte)(unsafe.Pointer(t))[:] }

// View returns the table that is stored in data, which is aligned to 8, or nil if that is none.
func View(data []byte) *Table {
	if len(data) != TableBytes {
		return nil
	}
	t := (*Table)(unsafe.Pointer(&data[0]))
	if slices.Max(t.lengths[:]) > Longest {
		return nil
	}
	return t
}

// Size returns the bytes that n codes are stored in.
func Size(n int) int { return (n*codeBits+7)/8 + padding }

// Pack appends codes as they are stored.
func Pack(dst []byte, list []uint16) []byte {
	start, size := len(dst), Size(len(list))
	dst = slices.Grow(dst, size)[:start+size]
	data := dst[start:]
	clear(data[size-padding:])
	for ; len(list) >= 2; data, list = data[3:], list[2:] {
		binary.LittleEndian.PutUint32(data, uint32(list[0])|uint32(list[1])<<codeBits)
	}
	if len(list) == 1 {
		binary.LittleEndian.PutUint16(data, list[0])
	}
	return dst
}

// Touch loads the first of some stored codes, so that its cache miss overlaps with others.
func Touch(stored []byte, first int) byte { return stored[first*codeBits/8] }

// Append appends the text of stored codes lo to hi. There is room in dst for Longest bytes for each.
func (t *Table) Append(dst, stored []byte, lo, hi int) []byte {
	room, stored := dst[len(dst):len(dst)+Longest*(hi-lo)], stored[:Size(hi):len(stored)]
	if accelerated {
		return dst[:len(dst)+decodeAMD64(unsafe.SliceData(room), t, &stored[lo*codeBits/8], lo*codeBits%8, hi-lo)]
	}
	at := 0
	for bit := lo * codeBits; bit < hi*codeBits; bit += codeBits {
		code := binary.LittleEndian.Uint16(stored[bit/8:]) >> (bit % 8) % codes
		binary.LittleEndian.PutUint64(room[at:], t.words[code])
		at += int(t.lengths[code])
	}
	return dst[:len(dst)+at]
}
