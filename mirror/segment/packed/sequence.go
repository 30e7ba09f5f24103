// Package packed stores short sequences of integers in few bits, such that any one is found in constant time.
//
// Value i of a sequence is
//
//	base + factor × field(i) + (slope × i) / 256
//
// in wrapping arithmetic, where the fields have one width and are packed from the low bit of the first byte. A sequence
// with long runs of equal values has a field for each run instead. Its data then starts with a bit for each value, set
// where a run begins, and the count of the set bits before each word of them.
package packed

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// Integer is the set of types that a sequence holds. Flags are bytes.
type Integer interface{ int8 | int32 | int64 }

const (
	// Padding is how many bytes past its fields the readers of a sequence may load.
	Padding = 16
	// maxWidth is the widest field that one load holds wherever it starts.
	maxWidth  = 56
	slopeBits = 8

	runWords      = column.BatchRows / 64
	runIndexBytes = runWords * (8 + 2)
)

// runIndex finds the run that a value is in.
type runIndex struct {
	starts [runWords]uint64
	before [runWords]uint16
}

// Sequence is up to column.BatchRows + 1 integers, in memory that it does not own.
type Sequence struct {
	fields      unsafe.Pointer
	base, slope int64
	mask        uint64
	factor      uint32
	length      uint16
	runs        uint16 // 0 unless the fields stand for runs
	width       uint8
}

// Of returns a view of plain values, after which Padding bytes can be read.
func Of[T Integer](values []T) Sequence {
	s := Sequence{fields: unsafe.Pointer(unsafe.SliceData(values)), factor: 1, length: uint16(len(values))}
	s.setWidth(bitsOf[T]())
	return s
}

var zeros [Padding]byte

// Zeros returns a sequence of n zeros.
func Zeros(n int) Sequence { return Sequence{fields: unsafe.Pointer(&zeros), length: uint16(n)} }

func bitsOf[T Integer]() int {
	var zero T
	return 8 * int(unsafe.Sizeof(zero))
}

func (s *Sequence) setWidth(width int) { s.width, s.mask = uint8(width), 1<<width-1 }

func (s *Sequence) count() int {
	if s.runs != 0 {
		return int(s.runs)
	}
	return int(s.length)
}

// Size returns the bytes of the sequence's data, padding included.
func (s *Sequence) Size() int {
	size := (s.count()*int(s.width)+7)/8 + Padding
	if s.runs != 0 {
		size += runIndexBytes
	}
	return size
}

// Write stores all that a reader needs besides the data and the length.
func (s *Sequence) Write(w *field.Writer) {
	w.Int(int(s.width))
	w.Uint(uint64(s.base<<1 ^ s.base>>63))
	w.Uint(uint64(s.factor))
	w.Uint(uint64(s.slope))
	w.Int(int(s.runs))
}

// Read is the inverse of Write. It takes the data, which is aligned to 8, from a function that may return nil. The
// sequence is safe to use unless the reader has failed.
func Read(r *field.Reader, length int, data func(size int) []byte) Sequence {
	s := Sequence{length: uint16(length)}
	s.setWidth(r.Int(maxWidth))
	base := r.Uint()
	s.base, s.factor, s.slope = int64(base>>1)^-int64(base&1), uint32(r.Int(math.MaxUint32)), int64(r.Uint())
	s.runs = uint16(r.Int(length))
	stored := data(s.Size())
	if !r.Check(len(stored) == s.Size() && (s.runs == 0 || length <= column.BatchRows && s.slope == 0)) {
		return s
	}
	if s.runs == 0 {
		s.fields = unsafe.Pointer(&stored[0])
		return s
	}
	s.fields = unsafe.Pointer(&stored[runIndexBytes])
	r.Check(s.index().describes(length, int(s.runs)))
	return s
}

func (s *Sequence) index() *runIndex { return (*runIndex)(unsafe.Add(s.fields, -runIndexBytes)) }

func (x *runIndex) describes(length, runs int) bool {
	seen := 0
	for i, word := range x.starts {
		if int(x.before[i]) != seen || word != 0 && 64*i+bits.Len64(word) > length {
			return false
		}
		seen += bits.OnesCount64(word)
	}
	return seen == runs && x.starts[0]&1 == 1
}

func (x *runIndex) runOf(i uint32) uint32 {
	word := i / 64 % runWords
	return uint32(x.before[word]) + uint32(bits.OnesCount64(x.starts[word]<<(^i&63))) - 1
}

// value computes what field i stands for.
func (s *Sequence) value(i uint32) int64 {
	return s.valueIn(binary.LittleEndian.Uint64(s.place(i)[:]), i)
}

// place returns the bytes that field i starts in.
func (s *Sequence) place(i uint32) *[8]byte {
	return (*[8]byte)(unsafe.Add(s.fields, i*uint32(s.width)/8))
}

// valueIn is value, given those bytes.
func (s *Sequence) valueIn(word uint64, i uint32) int64 {
	return s.base + int64(word>>(i*uint32(s.width)%8)&s.mask*uint64(s.factor)+uint64(s.slope)*uint64(i)>>slopeBits)
}

// Table has a sequence for each granule of a column. One that is read must have been stored.
type Table []atomic.Pointer[Sequence]

// Gather sets dst[i] to the value that stands ahead places after rows[i], in the sequence of that row's granule.
func Gather[T Integer](dst []T, table Table, rows []uint32, ahead uint32) {
	// The scattered loads get a loop to themselves, so that many of their misses overlap.
	const step = 32
	var (
		sequences [step]*Sequence
		fields    [step]uint32
		places    [step]*[8]byte
		words     [step]uint64
	)
	for ; len(rows) > 0; dst, rows = dst[min(step, len(rows)):], rows[min(step, len(rows)):] {
		n := min(step, len(rows))
		for i, row := range rows[:n] {
			s, at := table[row/column.BatchRows].Load(), row%column.BatchRows+ahead
			if at >= uint32(s.length) {
				panic("packed: row out of range")
			}
			if s.runs != 0 {
				at = s.index().runOf(at)
			}
			sequences[i], fields[i], places[i] = s, at, s.place(at)
		}
		for i, place := range places[:n] {
			words[i] = binary.LittleEndian.Uint64(place[:])
		}
		for i := range dst[:n] {
			dst[i] = T(sequences[i].valueIn(words[i], fields[i]))
		}
	}
}

// Unpack fills the start of dst with the whole sequence.
func Unpack[T Integer](dst []T, s *Sequence) {
	dst = dst[:s.length]
	fields := dst[:s.count()]
	for i := unpackGroups(fields, s); i < len(fields); i++ {
		fields[i] = T(s.value(uint32(i)))
	}
	if s.runs != 0 {
		spreadRuns(dst, s.index(), int(s.runs))
	}
}

// spreadRuns repeats each of the first values of dst over its run. It goes backwards, so as to overwrite none too soon.
func spreadRuns[T Integer](dst []T, x *runIndex, runs int) {
	const step = 16
	end := len(dst)
	for word := runWords - 1; word >= 0; word-- {
		for starts := x.starts[word]; starts != 0; {
			top := bits.Len64(starts) - 1
			starts &^= 1 << top
			runs--
			start, v := 64*word+top, dst[runs]
			// Whole steps may reach into the runs before, which are written later, but not into the values that are yet to be read.
			for ; end > start && end >= runs+step; end -= step {
				s := (*[step]T)(dst[end-step:])
				s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = v, v, v, v, v, v, v, v
				s[8], s[9], s[10], s[11], s[12], s[13], s[14], s[15] = v, v, v, v, v, v, v, v
			}
			for ; end > start; end-- {
				dst[end-1] = v
			}
			end = start
		}
	}
}
