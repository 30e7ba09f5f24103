package vector

// Every code estimates one inner product. With c the centre of the data, p = q − c and y = x − c,
//
//	|q − x|²  = |y|²      − 2⟨p, y⟩ + |p|²
//	−2⟨q, x⟩ = −2⟨c, y⟩ − 2⟨p, y⟩ − 2⟨c, q⟩
//
// where the first term is in the record's header and the last belongs to the query. These are the units of all scores;
// for the cosine, both vectors have length 1. As in RaBitQ (Gao and Long, 2024), each code is scaled so that its error is
// at right angles to y. The estimate then has no bias, and its error shrinks as q nears x.

import (
	"context"
	"math"

	"github.com/tphakala/simd/f32"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/mirror/field"
)

// The fields of a record's header.
const (
	scaleField   = iota
	squareField  // the first term of the squared distance
	productField // the first term of the inner product
	errorField   // the squared length of the code's error
)

// codec turns vectors into records, and queries into probes. It never changes.
type codec interface {
	// encode fills a record that is all zero. It uses the probe's memory.
	encode(record []byte, x []float32, scratch *probe)
	// aim makes p score records by their inner product with q, or else by their distance from it.
	aim(p *probe, q []float32, product bool)
	frame() *frame
	marshal(w *field.Writer)
}

// frame is what every codec knows of the data that it was trained on.
type frame struct {
	centre []float32
	// spread is the mean squared distance from the centre.
	spread float32
}

func frameOf(sample [][]float32) frame {
	f := frame{centre: make([]float32, len(sample[0]))}
	share := 1 / float32(len(sample))
	for _, x := range sample {
		f32.AddScaled(f.centre, share, x)
	}
	for _, x := range sample {
		f.spread += share * simd.SquaredL2(x, f.centre)
	}
	return f
}

// radius returns the typical length of a vector.
func (f *frame) radius() float64 { return math.Sqrt(float64(simd.Dot(f.centre, f.centre) + f.spread)) }

// centred returns x less the centre, padded with zeros to a length.
func (f *frame) centred(dst, x []float32, length int) []float32 {
	dst = resize(dst, length)
	f32.Sub(dst[:len(x)], x, f.centre)
	clear(dst[len(x):])
	return dst
}

// begin sets all that a probe has in every codec, and returns the centred query.
func (f *frame) begin(p *probe, q []float32, length int, product bool) []float32 {
	p.values = f.centred(p.values, q, length)
	square := simd.Dot(p.values, p.values)
	p.Bias, p.Offset, p.Factor, p.Shift = squareField, square, -2, 0
	if product {
		p.Bias, p.Offset = productField, -2*simd.Dot(f.centre, q)
	}
	p.reach, p.error, p.dilution, p.rounding = square+f.spread, 0, 4/float32(length), roundoff*(2*square+abs(p.Offset))
	return p.values
}

func (f *frame) marshal(w *field.Writer) {
	writeValues(w, f.centre)
	w.Uint(uint64(math.Float32bits(f.spread)))
}

func readFrame(r *field.Reader, dimensions int) frame {
	return frame{readValues[float32](r, dimensions), math.Float32frombits(uint32(r.Uint()))}
}

func train(ctx context.Context, c Config, sample [][]float32, rows, threads int) (codec, error) {
	if c.Method == catalog.IVFPQ {
		return trainProduct(ctx, c, sample, rows, threads)
	}
	return trainScalar(c, sample), nil
}

func readCodec(r *field.Reader, c Config) codec {
	if c.Method == catalog.IVFPQ {
		return readProduct(r, c)
	}
	return readScalar(r, c)
}

// roundoff bounds the relative error of a sum in float32.
const roundoff = 1e-6

// probe is a query in the form that a codec compares with its records.
type probe struct {
	simd.Scorer
	// table, if it is not empty, scores product codes in place of the Scorer. lists has each list's share of a score.
	table, lists []float32

	// reach bounds the squared length of the part of the query that a code's error acts on, and error is the squared
	// length of the query's own. dilution is 4 over the dimensions that errors spread over.
	reach, error, dilution, rounding float32

	values, spare []float32
	levels        []int8
}

func (p *probe) score(scores []float32, ids []uint32) {
	if len(p.table) > 0 {
		p.lookUp(scores, ids)
	} else {
		p.Score(scores, ids)
	}
}

// deviation returns the standard deviation of a score, for a code with the given error.
func (p *probe) deviation(score, codeError float32) float32 {
	reach := p.reach
	if p.Bias == squareField {
		reach = min(reach, max(score, 0))
	}
	return sqrt(p.dilution*(reach*(codeError+p.error)+codeError*p.error)) + p.rounding + roundoff*abs(score)
}

func header(record []byte) *[4]float32 {
	return (*[4]float32)(simd.Cast[float32](record[:simd.HeaderSize]))
}

// fit scales an approximation of y so that its error is at right angles to y, and notes both in a header. One that
// points too far from y is left as it is.
func fit(h *[4]float32, y, approximation []float32) {
	const leastCosine = 0.3
	square, along := simd.Dot(y, y), simd.Dot(y, approximation)
	h[scaleField] = 1
	if square == 0 {
		h[scaleField] = 0
	} else if along > leastCosine*sqrt(square)*sqrt(simd.Dot(approximation, approximation)) {
		h[scaleField] = square / along
	}
	f32.Scale(approximation, approximation, h[scaleField])
	h[errorField] = simd.SquaredL2(y, approximation)
}

// regular reports whether a vector is short enough for float32 to hold the squares that codes need.
func regular(x []float32) bool { return simd.Dot(x, x) < 1e30 }

// scaledTo returns x with the given length, in dst. A zero vector stays zero.
func scaledTo(dst, x []float32, length float64) []float32 {
	dst = resize(dst, len(x))
	if square := simd.Dot(x, x); square > 1e-20 && square < 1e30 {
		f32.Scale(dst, x, float32(length/math.Sqrt(float64(square))))
		return dst
	}
	factor := length / max(math.Sqrt(simd.WideDot(x, x)), math.SmallestNonzeroFloat32)
	for i, v := range x {
		dst[i] = float32(float64(v) * factor)
	}
	return dst
}

// resize returns a slice of n values, with any content.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
