package pattern

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// index is strings.Index for a long text in which the first byte of sought is common. It tests the first and
// last bytes at 16 positions at once, and compares the rest only where both agree.
func index(s, sought string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	reach := len(sought) - 1
	if reach == 0 || len(s) < reach+16 {
		return strings.Index(s, sought)
	}
	data := unsafe.Slice(unsafe.StringData(s), len(s))
	first, last := ones*uint64(sought[0]), ones*uint64(sought[reach])
	at := 0
	for ; at+reach+16 <= len(data); at += 16 {
		heads, tails := (*[16]byte)(data[at:]), (*[16]byte)(data[at+reach:])
		a := (binary.LittleEndian.Uint64(heads[:]) ^ first) | (binary.LittleEndian.Uint64(tails[:]) ^ last)
		b := (binary.LittleEndian.Uint64(heads[8:]) ^ first) | (binary.LittleEndian.Uint64(tails[8:]) ^ last)
		a, b = (a-ones)&^a&highs, (b-ones)&^b&highs
		if a|b == 0 {
			continue
		}
		for half, hits := range [2]uint64{a, b} {
			for ; hits != 0; hits &= hits - 1 {
				if i := at + 8*half + bits.TrailingZeros64(hits)/8; s[i:i+len(sought)] == sought {
					return i
				}
			}
		}
	}
	if i := strings.Index(s[at:], sought); i >= 0 {
		return at + i
	}
	return -1
}
