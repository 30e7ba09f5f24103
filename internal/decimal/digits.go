package decimal

// Large results are mostly numbers, so printing them is worth doing eight digits at a time.

import (
	"encoding/binary"
	"math/bits"
)

const asciiZeros = 0x3030303030303030

// AppendInteger appends n in base ten. It may overwrite spare capacity of dst beyond the text.
func AppendInteger(dst []byte, n int64) []byte {
	if n < 0 {
		dst = append(dst, '-')
	}
	return appendMagnitude(dst, magnitude(n))
}

func appendMagnitude(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendMagnitude(dst, n/1e8), eightDigits(n%1e8)|asciiZeros)
	}
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*zeros))
	return dst[:len(dst)-zeros]
}

// eightDigits spreads a number below 10^8 over the bytes of a word, the leading digit lowest. Each step
// divides all the word's fields at once, by multiplying with a reciprocal.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}
