package vector

import (
	"math"

	"github.com/tphakala/simd/f16"
	"github.com/tphakala/simd/f32"

	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/mirror/field"
)

// scalarCodec rounds each dimension by itself. Every vector has a scale of its own, so none is ever out of range.
//
// Before it is cut to one bit or four, a vector is rotated at random, after which its elements are normally distributed
// whatever the data.
type scalarCodec struct {
	shape  frame
	format simd.Format
	// length is the number of dimensions, padded to whole blocks.
	length int
	// steps has the relative step of each dimension for sq8, and is otherwise empty.
	steps    []float32
	rotation *rotation // nil unless the format is Bits or Nibbles
}

func newScalar(c Config, shape frame) *scalarCodec {
	s := &scalarCodec{shape: shape, format: c.format()}
	block, _ := s.format.Block()
	s.length = roundUp(c.Dimensions, block)
	if s.format <= simd.Nibbles {
		s.rotation = newRotation(s.length)
	}
	return s
}

func trainScalar(c Config, sample [][]float32) *scalarCodec {
	s := newScalar(c, frameOf(sample))
	if c.quantization == fp32 && c.Metric != InnerProduct {
		clear(s.shape.centre) // differences need no centre, which would only round them
	}
	if c.quantization != sq8 {
		return s
	}
	s.steps = make([]float32, s.length)
	for _, x := range sample {
		for i, v := range x {
			s.steps[i] = max(s.steps[i], abs(v-s.shape.centre[i]))
		}
	}
	const finest = 1.0 / 16 // leaves room for a dimension that was flat in the sample
	widest := max(f32.Max(s.steps), math.SmallestNonzeroFloat32)
	for i, step := range s.steps {
		s.steps[i] = max(step/widest, finest)
	}
	return s
}

func readScalar(r *field.Reader, c Config) *scalarCodec {
	s := newScalar(c, readFrame(r, c.Dimensions))
	if c.quantization == sq8 {
		s.steps = readValues[float32](r, s.length)
	}
	return s
}

func (s *scalarCodec) marshal(w *field.Writer) {
	if s.shape.marshal(w); s.steps != nil {
		writeValues(w, s.steps)
	}
}

func (s *scalarCodec) frame() *frame { return &s.shape }

func (s *scalarCodec) encode(record []byte, x []float32, p *probe) {
	h, code := header(record), record[simd.HeaderSize:]
	p.values, p.spare = s.shape.centred(p.values, x, s.length), resize(p.spare, s.length)
	y := p.values
	h[squareField], h[productField] = simd.Dot(y, y), -2*simd.Dot(s.shape.centre, y)
	switch s.format {
	case simd.Floats:
		copy(code, simd.Cast[byte](y))
		h[scaleField], h[squareField] = 1, 0
		return
	case simd.Halves:
		f32.Scale(p.spare, y, inverse(f32.MaxAbs(y)))
		f16.FromFloat32Slice(simd.Cast[f16.Float16](code), p.spare)
		s.unpack(p.spare, code)
	case simd.Bytes:
		if copy(p.spare, y); s.steps != nil {
			f32.Div(p.spare, y, s.steps)
		}
		narrow(simd.Cast[int8](code), p.spare)
		s.unpack(p.spare, code)
	default:
		s.rotation.apply(y, p.spare)
		s.packFields(code, y, p.spare)
	}
	fit(h, y, p.spare)
}

func (s *scalarCodec) fieldBits() int {
	if s.format == simd.Bits {
		return 1
	}
	return 4
}

// packFields rounds a rotated vector to evenly spaced levels on either side of 0, and returns those in rounded.
func (s *scalarCodec) packFields(code []byte, y, rounded []float32) {
	const step = 0.3352 // in standard deviations: the best for 16 levels and a normal distribution
	bits := s.fieldBits()
	top := float32(int(1)<<bits - 1)
	f32.Affine(rounded, y, inverse(step*sqrt(simd.Dot(y, y)/float32(len(y)))), (top+1)/2)
	f32.Clamp(rounded, rounded, 0, top)
	for ; len(code) > 0; code = code[32:] {
		for shift := 0; shift < 8; shift, rounded = shift+bits, rounded[32:] {
			for i, v := range rounded[:32] {
				level := int32(v)
				code[i] |= byte(level << (shift & 7))
				rounded[i] = float32(level) - top/2
			}
		}
	}
}

// unpack returns the vector of a code whose query is float32, less its scale.
func (s *scalarCodec) unpack(dst []float32, code []byte) {
	switch s.format {
	case simd.Floats:
		copy(dst, simd.Cast[float32](code))
	case simd.Halves:
		f16.ToFloat32Slice(dst, simd.Cast[f16.Float16](code))
	default:
		simd.Widen(dst, simd.Cast[int8](code))
		s.weigh(dst)
	}
}

func (s *scalarCodec) weigh(x []float32) {
	if s.steps != nil {
		f32.Mul(x, x, s.steps)
	}
}

func (s *scalarCodec) aim(p *probe, q []float32, product bool) {
	y := s.shape.begin(p, q, s.length, product)
	p.Format, p.Query = s.format, simd.Cast[byte](y)
	switch {
	case s.rotation != nil:
		p.spare, p.levels = resize(p.spare, s.length), resize(p.levels, s.length)
		s.rotation.apply(y, p.spare)
		narrow(p.levels, y)
		simd.Widen(p.spare, p.levels)
		sum := f32.Sum(p.spare)
		var h [4]float32
		fit(&h, y, p.spare)
		s.aimLevels(p, h[scaleField], sum)
		p.error = h[errorField]
	case s.format == simd.Floats && !product:
		p.Format, p.Factor, p.Offset, p.rounding = simd.FloatsApart, 1, 0, 0
	default:
		s.weigh(y)
	}
}

// aimLevels aims at the probe's levels times a scale. The levels of a code are stored above their middle one.
func (s *scalarCodec) aimLevels(p *probe, scale, sum float32) {
	p.Query, p.Factor, p.Shift = simd.Cast[byte](p.levels), -2*scale, scale*sum*float32(int(1)<<s.fieldBits()-1)
}

// aimAt is aim, by Euclidean distance, for the vector that a record stands for.
func (s *scalarCodec) aimAt(p *probe, record []byte) {
	h, code := header(record), record[simd.HeaderSize:]
	p.Format, p.Bias, p.Offset = s.format, squareField, h[squareField]
	if s.rotation != nil {
		p.levels = resize(p.levels, s.length)
		sum := s.doubleLevels(simd.Cast[uint64](p.levels), simd.Cast[uint64](code))
		s.aimLevels(p, h[scaleField]/2, float32(sum))
		return
	}
	p.values = resize(p.values, s.length)
	s.unpack(p.values, code)
	s.weigh(p.values)
	if p.Query, p.Factor, p.Shift = simd.Cast[byte](p.values), -2*h[scaleField], 0; s.format == simd.Floats {
		p.Format, p.Factor = simd.FloatsApart, 1
	}
}

// doubleLevels sets each byte of dst to twice the signed level of a field of the code, and returns their sum.
func (s *scalarCodec) doubleLevels(dst, code []uint64) int {
	const ones = 0x0101010101010101
	bits := uint(s.fieldBits())
	top := uint64(1)<<bits - 1
	mask, below, sum := top*ones, (0x80-top)*ones, uint64(0)
	for ; len(code) >= 4; code = code[4:] {
		for shift := uint(0); shift < 8; shift, dst = shift+bits, dst[4:] {
			a, b, c, d := code[0]>>shift&mask, code[1]>>shift&mask, code[2]>>shift&mask, code[3]>>shift&mask
			*(*[4]uint64)(dst) = [4]uint64{(2*a + below) ^ 0x80*ones, (2*b + below) ^ 0x80*ones, (2*c + below) ^ 0x80*ones, (2*d + below) ^ 0x80*ones}
			sum += (a+b)*ones>>56 + (c+d)*ones>>56
		}
	}
	return 2*int(sum) - int(top)*s.length
}

// narrow rounds x to the integers from -127 to 127, on the scale that its largest element sets.
func narrow(dst []int8, x []float32) {
	const rounder = 3 << 22 // adding this leaves the nearest integer in the low bits
	factor := 127 * inverse(f32.MaxAbs(x))
	for i := range dst[:len(x)] {
		dst[i] = int8(math.Float32bits(x[i]*factor + rounder))
	}
}

// inverse returns 1/x, or 0 if x is too small for that.
func inverse(x float32) float32 {
	if x < 1e-30 {
		return 0
	}
	return 1 / x
}
