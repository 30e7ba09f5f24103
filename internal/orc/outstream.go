package orc

import (
	"encoding/binary"
	mathbits "math/bits"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/datafile"
)

// outStream is a stream that is being written.
type outStream struct {
	writer *writer
	kind   int
	// pieces are the size bytes that are ready for the file. Encoders append to pending.
	pieces  [][]byte
	size    int
	pending []byte
	// positions has equally many numbers for each stride.
	positions []uint64
}

func (w *writer) open(c *writtenColumn, kind int) *outStream {
	s := &outStream{writer: w, kind: kind}
	c.streams = append(c.streams, s)
	return s
}

func (w *writer) streamOf(kind int, data []byte) *outStream {
	s := &outStream{writer: w, kind: kind, pending: data}
	s.finish()
	return s
}

func appendChunkHeader(dst []byte, length int, isOriginal bool) []byte {
	header := length << 1
	if isOriginal {
		header |= 1
	}
	return append(dst, byte(header), byte(header>>8), byte(header>>16))
}

// cut moves pending bytes into chunks for as long as there are at least so many.
func (s *outStream) cut(least int) {
	w, rest := s.writer, s.pending
	for len(rest) >= least {
		chunk := rest[:min(len(rest), writtenBlockSize)]
		rest = rest[len(chunk):]
		var piece []byte
		if w.compression == catalog.Uncompressed {
			piece = slices.Clone(chunk)
		} else {
			w.stored = datafile.Compress(w.compression, w.stored, chunk)
			isOriginal := len(w.stored) >= len(chunk)
			if !isOriginal {
				chunk = w.stored
			}
			piece = append(appendChunkHeader(make([]byte, 0, chunkHeader+len(chunk)), len(chunk), isOriginal), chunk...)
		}
		s.pieces, s.size = append(s.pieces, piece), s.size+len(piece)
	}
	if len(rest) < len(s.pending) {
		s.pending = append(s.pending[:0], rest...)
	}
}

func (s *outStream) finish() {
	s.cut(1)
	s.pending = nil
}

// mark notes that a stride starts here, with what its encoding adds to the place.
func (s *outStream) mark(within ...uint64) {
	if s.cut(writtenBlockSize); s.writer.compression == catalog.Uncompressed {
		s.positions = append(s.positions, uint64(s.size+len(s.pending)))
	} else {
		s.positions = append(s.positions, uint64(s.size), uint64(len(s.pending)))
	}
	s.positions = append(s.positions, within...)
}

// writeBits writes whether each flag is the wanted one.
func (s *outStream) writeBits(flags []bool, want bool, starts []int) {
	packed := make([]byte, (len(flags)+7)/8)
	for i, flag := range flags {
		if flag == want {
			packed[i>>3] |= 0x80 >> (i & 7)
		}
	}
	for i, start := range starts[:len(starts)-1] {
		s.mark(0, uint64(start&7))
		end := starts[i+1] >> 3
		if i == len(starts)-2 {
			end = len(packed)
		}
		s.pending = appendByteRuns(s.pending, packed[start>>3:end])
	}
}

func appendByteRuns(dst, values []byte) []byte {
	const leastRun, longestRepeat, mostLiterals = 3, 130, 128
	repeats := func(at int) bool {
		return at+leastRun <= len(values) && values[at] == values[at+1] && values[at] == values[at+2]
	}
	for len(values) > 0 {
		n := 1
		if repeats(0) {
			for n < min(len(values), longestRepeat) && values[n] == values[0] {
				n++
			}
			dst = append(dst, byte(n-leastRun), values[0])
		} else {
			for n < min(len(values), mostLiterals) && !repeats(n) {
				n++
			}
			dst = append(append(dst, byte(-n)), values[:n]...)
		}
		values = values[n:]
	}
	return dst
}

// writeIntegers writes the values that valueAt gives for the rows of each stride.
func (s *outStream) writeIntegers(sign signedness, starts []int, valueAt func(row int) int64) {
	var values []int64
	for i, start := range starts[:len(starts)-1] {
		s.mark(0)
		values = sized(values, starts[i+1]-start)
		for j := range values {
			values[j] = valueAt(start + j)
		}
		for run := range slices.Chunk(values, maxRun) {
			s.pending = sign.appendRuns(s.pending, run)
		}
	}
}

func (sign signedness) stored(value int64) uint64 {
	if sign {
		return protowire.EncodeZigZag(value)
	}
	return uint64(value)
}

// widthCodeOf returns the code of the narrowest of bitWidths that holds a value.
func widthCodeOf(value uint64) int {
	code, _ := slices.BinarySearch(bitWidths[:], mathbits.Len64(value))
	return code
}

func appendRunHeader(dst []byte, kind, widthCode, n int) []byte {
	return append(dst, byte(kind<<6|widthCode<<1|(n-1)>>8), byte(n-1))
}

// appendRuns encodes up to maxRun values, which it may change, in version 2 of the integer encoding.
func (sign signedness) appendRuns(dst []byte, values []int64) []byte {
	const leastProgression = 32
	literals := 0
	for at := 0; at+leastProgression <= len(values); {
		step, end := values[at+1]-values[at], at+2
		for end < len(values) && values[end]-values[end-1] == step {
			end++
		}
		if end-at < leastProgression || step != int64(int32(step)) || values[at] != values[at]<<1>>1 {
			at = end - 1
			continue
		}
		dst = appendRunHeader(sign.appendLiterals(dst, values[literals:at]), deltaRun, 0, end-at)
		dst = binary.AppendVarint(binary.AppendUvarint(dst, sign.stored(values[at])), step)
		literals, at = end, end
	}
	return sign.appendLiterals(dst, values[literals:])
}

// appendLiterals packs values as the narrowest of three: themselves, their distances from the least, or their steps.
func (sign signedness) appendLiterals(dst []byte, values []int64) []byte {
	if len(values) == 0 {
		return dst
	}
	const baseLimit, worthwhile = 1 << 54, 16
	least, greatest := slices.Min(values), slices.Max(values)
	code := widthCodeOf(sign.stored(least) | sign.stored(greatest))
	if len(values) >= worthwhile && least > -baseLimit && greatest < baseLimit {
		var steps int64
		for i := 1; i < len(values); i++ {
			steps |= values[i] - values[i-1]
		}
		// The code 0 says that all steps are equal.
		if stepCode, spanCode := max(widthCodeOf(uint64(steps)), 1), widthCodeOf(uint64(greatest-least)); stepCode < min(spanCode, code) {
			return sign.appendSteps(dst, values, stepCode)
		} else if spanCode < code {
			return appendFromBase(dst, values, least, spanCode)
		}
	}
	for i, value := range values {
		values[i] = int64(sign.stored(value))
	}
	return pack(appendRunHeader(dst, directRun, code, len(values)), values, bitWidths[code])
}

// appendSteps takes values that never descend.
func (sign signedness) appendSteps(dst []byte, values []int64, code int) []byte {
	dst = appendRunHeader(dst, deltaRun, code, len(values))
	dst = binary.AppendVarint(binary.AppendUvarint(dst, sign.stored(values[0])), values[1]-values[0])
	for i := len(values) - 1; i > 1; i-- {
		values[i] -= values[i-1]
	}
	return pack(dst, values[2:], bitWidths[code])
}

// appendFromBase writes a patched run. That must have a patch, so it gets one that changes nothing.
func appendFromBase(dst []byte, values []int64, base int64, code int) []byte {
	magnitude := uint64(max(base, -base))
	baseBytes := mathbits.Len64(magnitude)/8 + 1
	if base < 0 {
		magnitude |= 1 << (8*baseBytes - 1)
	}
	dst = append(appendRunHeader(dst, patchedBaseRun, code, len(values)), byte(baseBytes-1)<<5, 1)
	for i := baseBytes - 1; i >= 0; i-- {
		dst = append(dst, byte(magnitude>>(8*i)))
	}
	for i := range values {
		values[i] -= base
	}
	return append(pack(dst, values, bitWidths[code]), 0)
}

// pack is the inverse of unpack.
func pack(dst []byte, values []int64, width int) []byte {
	word, used := uint64(0), 0
	for _, value := range values {
		// Widths above 32 are whole bytes, so no bits wait from the value before.
		for word, used = word<<width|uint64(value), used+width; used >= 8; used -= 8 {
			dst = append(dst, byte(word>>(used-8)))
		}
	}
	if used > 0 {
		dst = append(dst, byte(word<<(8-used)))
	}
	return dst
}
