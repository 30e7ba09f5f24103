package packed

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
)

const (
	// leastMeanRun is the mean length of runs from which spreading them is as quick as reading plain values.
	leastMeanRun = 16
	// leastSaved is the bits that a slope or a factor must save in each field.
	leastSaved = 2
	// widestScaled is the widest field that can go with a slope or a factor.
	widestScaled = 32
)

// Plan returns the smallest sequence, still without data, that holds some values. It reports false if that would not save a
// quarter of their size.
func Plan[T Integer](values []T) (Sequence, bool) {
	least, greatest, runs := survey(values)
	s := Sequence{base: int64(least), factor: 1, length: uint16(len(values))}
	s.setWidth(bits.Len64(uint64(greatest) - uint64(least)))
	best := s
	if bitsOf[T]() > 8 && s.width > leastSaved {
		if factor := commonFactor(values, least); factor >= 1<<leastSaved && factor <= math.MaxUint32 {
			if width := bits.Len64((uint64(greatest) - uint64(least)) / factor); width <= widestScaled {
				s.factor = uint32(factor)
				s.setWidth(width)
			}
		}
		best = s
		if line, ok := planLine(values, uint64(greatest)-uint64(least)); ok && line.width+leastSaved <= s.width {
			best = line
		}
		if s.runs = uint16(runs); runs*leastMeanRun <= len(values) && len(values) <= column.BatchRows && s.width <= maxWidth && 2*s.Size() <= best.Size() {
			return s, true
		}
	}
	return best, 4*int(best.width) <= 3*bitsOf[T]()
}

func survey[T Integer](values []T) (least, greatest T, runs int) {
	least, greatest, runs = values[0], values[0], 1
	previous := values[0]
	for _, value := range values {
		least, greatest = min(least, value), max(greatest, value)
		changed := 0
		if value != previous {
			changed = 1
		}
		runs, previous = runs+changed, value
	}
	return least, greatest, runs
}

// commonFactor returns the greatest common divisor of the values less the least, or something too small to be of use.
// Only 64-bit values are given a factor.
func commonFactor[T Integer](values []T, least T) uint64 {
	if bitsOf[T]() < 64 {
		return 1
	}
	var (
		factor uint64
		by     divisor
	)
	for _, value := range values {
		rest := uint64(value) - uint64(least)
		if rest == 0 || factor != 0 && by.quotient(rest) <= by.limit {
			continue
		}
		for rest != 0 {
			factor, rest = rest, factor%rest
		}
		if factor < 1<<leastSaved {
			break
		}
		by = divisorOf(factor)
	}
	return factor
}

// divisor divides its multiples by a multiplication. Any other number gives a quotient above the limit.
type divisor struct {
	inverse, limit uint64
	twos           int
}

func divisorOf(d uint64) divisor {
	twos := bits.TrailingZeros64(d)
	odd := d >> twos
	inverse := odd
	for range 5 { // each of Newton's steps doubles the bits that are right
		inverse *= 2 - odd*inverse
	}
	return divisor{inverse, math.MaxUint64 / d, twos}
}

func (d divisor) quotient(n uint64) uint64 { return bits.RotateLeft64(n*d.inverse, -d.twos) }

// planLine measures values that rise over most of their spread from the line through the first and the last.
func planLine[T Integer](values []T, spread uint64) (Sequence, bool) {
	last := len(values) - 1
	rise := uint64(values[last]) - uint64(values[0])
	if values[last] <= values[0] || rise < spread/2 || spread >= 1<<(bitsOf[T]()-slopeBits-1) {
		return Sequence{}, false
	}
	slope := rise << slopeBits / uint64(last)
	var below, above int64
	for i, value := range values {
		off := int64(value) - int64(values[0]) - int64(slope*uint64(i)>>slopeBits)
		below, above = min(below, off), max(above, off)
	}
	s := Sequence{base: int64(values[0]) + below, slope: int64(slope), factor: 1, length: uint16(len(values))}
	s.setWidth(bits.Len64(uint64(above - below)))
	return s, s.width <= widestScaled
}

// Append appends the data of a sequence that was planned for the values, and whose width is at most 56.
func Append[T Integer](dst []byte, s *Sequence, values []T) []byte {
	start := len(dst)
	dst = slices.Grow(dst, s.Size())[:start+s.Size()]
	data := dst[start:]
	clear(data[len(data)-Padding:])
	if s.runs == 0 {
		packFields(data, s, values)
		return dst
	}
	var (
		x      runIndex
		firsts = make([]T, 0, column.BatchRows/leastMeanRun)
	)
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			x.starts[i/64] |= 1 << (i % 64)
			firsts = append(firsts, value)
		}
	}
	for word := 1; word < runWords; word++ {
		x.before[word] = x.before[word-1] + uint16(bits.OnesCount64(x.starts[word-1]))
	}
	copy(data, (*[runIndexBytes]byte)(unsafe.Pointer(&x))[:])
	packFields(data[runIndexBytes:], s, firsts)
	return dst
}

func packFields[T Integer](data []byte, s *Sequence, values []T) {
	if s.width == 0 {
		return
	}
	width, base, slope, by := uint(s.width), uint64(s.base), uint64(s.slope), divisorOf(uint64(s.factor))
	var (
		word, line uint64
		filled     uint
	)
	for _, value := range values {
		next := by.quotient(uint64(value) - base - line>>slopeBits)
		line += slope
		word |= next << (filled & 63)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(data, word)
			filled -= 64
			data, word = data[8:], next>>((width-filled)&63)
		}
	}
	binary.LittleEndian.PutUint64(data, word)
}
