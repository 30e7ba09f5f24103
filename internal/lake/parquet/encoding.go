package parquet

import (
	"encoding/binary"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The encodings.
const (
	encodingPlain           = 0
	encodingPlainDictionary = 2
	encodingRuns            = 3
	encodingBitPacked       = 4
	encodingDeltas          = 5
	encodingDeltaLengths    = 6
	encodingDeltaStrings    = 7
	encodingDictionary      = 8
	encodingStreamSplit     = 9
)

var errValues = damaged("the values of a page are damaged")

// valueDecoder holds the buffers in which values are decoded.
type valueDecoder struct {
	data              []byte
	offsets, prefixes []uint32
}

// decode reads count values in any encoding but a dictionary's. The result may be a view of src, which it may change.
func (d *valueDecoder) decode(l *leaf, encoding int32, src []byte, count int) (physical, error) {
	values, ok := physical{count: count}, true
	switch isInteger := l.physical == physicalInt32 || l.physical == physicalInt64; {
	case count == 0:
		d.offsets = append(d.offsets[:0], 0)
	case l.physical == physicalBool && (encoding == encodingPlain || encoding == encodingRuns):
		values.data, ok = d.booleans(src, count, encoding)
	case l.physical == physicalBytes && encoding == encodingPlain:
		values.data, ok = d.plainStrings(src, count)
	case l.physical == physicalBytes && encoding == encodingDeltaLengths:
		values.data, ok = d.deltaLengths(src, count)
	case l.isBytes() && encoding == encodingDeltaStrings:
		values.data, ok = d.deltaStrings(src, count)
	case isInteger && encoding == encodingDeltas:
		d.data = resize(d.data, count*l.width)
		if values.data = d.data; l.width == 4 {
			_, ok = decodeDeltas(cast[uint32](d.data), src)
		} else {
			_, ok = decodeDeltas(cast[uint64](d.data), src)
		}
	case encoding == encodingPlain:
		values.data = src[:min(count*l.width, len(src))]
	case encoding == encodingStreamSplit && l.width > 0 && l.physical != physicalBool:
		values.data, ok = d.joinStreams(src, count, l.width)
	default:
		return values, sqlerr.Unsupported("encoding %d of physical type %d", encoding, l.physical)
	}
	if !ok || l.width > 0 && len(values.data) != count*l.width {
		return values, errValues
	}
	if l.physical == physicalFixed {
		d.offsets = resize(d.offsets, count+1)
		for i := range d.offsets {
			d.offsets[i] = uint32(i * l.width)
		}
	}
	values.offsets = d.offsets
	return values, nil
}

func (d *valueDecoder) booleans(src []byte, count int, encoding int32) ([]byte, bool) {
	d.data = resize(d.data, count)
	if encoding == encodingRuns {
		runs, _, ok := cutSized(src)
		return d.data, ok && decodeRuns(d.data, runs, 1) && greatest(d.data) <= 1
	}
	unpack(d.data, src, 1)
	return d.data, count <= 8*len(src)
}

// cutSized splits off bytes that follow their size.
func cutSized(src []byte) (sized, rest []byte, ok bool) {
	if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
		return nil, nil, false
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], true
}

// plainStrings closes up, in place, the gaps that the lengths leave.
func (d *valueDecoder) plainStrings(src []byte, count int) ([]byte, bool) {
	const short = 32
	if count > len(src)/4 {
		return nil, false
	}
	d.offsets = resize(d.offsets, count+1)
	d.offsets[0] = 0
	from, to, ends := 0, 0, d.offsets[1:]
	for i := range ends {
		if from+4 > len(src) {
			return nil, false
		}
		size := int(binary.LittleEndian.Uint32(src[from:]))
		switch from += 4; {
		case size > len(src)-from:
			return nil, false
		case size <= short && from-to >= short && from+short <= len(src):
			source, target := (*[short]byte)(src[from:]), (*[short]byte)(src[to:])
			*(*[short / 2]byte)(target[:]), *(*[short / 2]byte)(target[short/2:]) = [short / 2]byte(source[:]), [short / 2]byte(source[short/2:])
		default:
			copy(src[to:], src[from:from+size])
		}
		from, to = from+size, to+size
		ends[i] = uint32(to)
	}
	return src[:to], true
}

func (d *valueDecoder) deltaLengths(src []byte, count int) ([]byte, bool) {
	d.offsets = resize(d.offsets, count+1)
	src, ok := decodeDeltas(d.offsets[1:], src)
	d.offsets[0] = 0
	end := 0
	for i, size := range d.offsets {
		end += int(size)
		d.offsets[i] = uint32(end)
	}
	if !ok || end > len(src) {
		return nil, false
	}
	return src[:end], true
}

// deltaStrings reads values that each begin with some of the one before.
func (d *valueDecoder) deltaStrings(src []byte, count int) ([]byte, bool) {
	d.prefixes = resize(d.prefixes, count)
	src, hasPrefixes := decodeDeltas(d.prefixes, src)
	suffixes, hasSuffixes := d.deltaLengths(src, count)
	if !hasPrefixes || !hasSuffixes {
		return nil, false
	}
	total, last := 0, 0
	for i, prefix := range d.prefixes {
		if int(prefix) > last {
			return nil, false
		}
		last = int(prefix) + int(d.offsets[i+1]-d.offsets[i])
		total += last
	}
	if total > maxPageSize {
		return nil, false
	}
	d.data = resize(d.data, total)
	var previous, end, suffixStart uint32
	for i, prefix := range d.prefixes {
		start, suffixEnd := end, d.offsets[i+1]
		copy(d.data[start:], d.data[previous:previous+prefix])
		end += prefix + uint32(copy(d.data[start+prefix:], suffixes[suffixStart:suffixEnd]))
		d.offsets[i+1], previous, suffixStart = end, start, suffixEnd
	}
	return d.data, true
}

// joinStreams reads values whose first bytes all come first, then their second bytes, and so on.
func (d *valueDecoder) joinStreams(src []byte, count, width int) ([]byte, bool) {
	if len(src) != count*width {
		return nil, false
	}
	d.data = resize(d.data, len(src))
	stream := func(k int) []byte { return src[k*count:][:count] }
	k := 0
	for ; k+4 <= width; k += 4 {
		first, second, third, fourth := stream(k), stream(k+1), stream(k+2), stream(k+3)
		for i := range count {
			binary.LittleEndian.PutUint32(d.data[i*width+k:], uint32(first[i])|uint32(second[i])<<8|uint32(third[i])<<16|uint32(fourth[i])<<24)
		}
	}
	for ; k < width; k++ {
		for i, b := range stream(k) {
			d.data[i*width+k] = b
		}
	}
	return d.data, true
}

func greatest[T uint8 | uint32](values []T) T {
	var a, b, c, d T
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = max(a, values[0]), max(b, values[1]), max(c, values[2]), max(d, values[3])
	}
	for _, value := range values {
		a = max(a, value)
	}
	return max(a, b, c, d)
}
