package text

import (
	"encoding/binary"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("lower(text) text total", changeCase('A'))
	function.Register("upper(text) text total", changeCase('a'))
	function.Register("initcap(text) text total", function.Append1(initcap))
}

// changeCase converts all the bytes of a vector in one pass.
func changeCase(a byte) function.Impl {
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		v := args[0]
		if v.Dict != nil {
			return false
		}
		base := v.Offsets[0]
		out.Data = append(out.Data, v.Data[base:v.Offsets[n]]...)
		flipCase(out.Data, a)
		out.Offsets = slices.Grow(out.Offsets, n)[:n+1]
		for i, offset := range v.Offsets {
			out.Offsets[i] = offset - base
		}
		return true
	}, function.Append1(func(dst []byte, s string) ([]byte, error) {
		dst = append(dst, s...)
		flipCase(dst[len(dst)-len(s):], a)
		return dst, nil
	}))
}

// AppendLower appends s in lower case.
func AppendLower(dst []byte, s string) []byte {
	dst = append(dst, s...)
	flipCase(dst[len(dst)-len(s):], 'A')
	return dst
}

// flipCase changes the case of the 26 letters from a, eight bytes at a time: adding to the low seven bits
// of a byte sets its high bit if it has reached a bound.
func flipCase(data []byte, a byte) {
	const ones, highs, letters, caseBit = 0x0101010101010101, 0x8080808080808080, 26, 0x20
	toFirst, toPastLast := ones*uint64(0x80-a), ones*uint64(0x80-a-letters)
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		low := word &^ highs
		isLetter := (low + toFirst) &^ (low + toPastLast) &^ word & highs
		binary.LittleEndian.PutUint64(data, word^isLetter/(0x80/caseBit))
	}
	for i, c := range data {
		if c-a < letters {
			data[i] = c ^ caseBit
		}
	}
}

func initcap(dst []byte, s string) ([]byte, error) {
	dst = AppendLower(dst, s)
	added, inWord := dst[len(dst)-len(s):], false
	for i, c := range added {
		if c-'a' < 26 && !inWord {
			added[i] = c - 'a' + 'A'
		}
		inWord = c-'a' < 26 || c-'0' < 10
	}
	return dst, nil
}
