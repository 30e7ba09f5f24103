package simd

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/tphakala/simd/f16"
)

// eachForm runs a test on the portable kernels, and on those in assembly if the processor has them.
func eachForm(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	has := accelerated
	defer func() { accelerated = has }()
	for name, use := range map[string]bool{"portable": false, "assembly": true} {
		if accelerated = use; has || !use {
			t.Run(name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
		}
	}
}

func normal(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func near(t *testing.T, what string, got float32, want float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= 1e-2+1e-5*math.Abs(want)) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func TestDistancesMatchTheirDefinitionsAtEveryLength(t *testing.T) {
	eachForm(t, func(t *testing.T, random *rand.Rand) {
		for n := 1; n < 140; n++ {
			a, b := normal(random, n), normal(random, n)
			ab, aa, bb := WideDot(a, b), WideDot(a, a), WideDot(b, b)
			near(t, "Dot", Dot(a, b), ab)
			near(t, "SquaredL2", SquaredL2(a, b), aa+bb-2*ab)
			near(t, "Cosine", float32(100*Cosine(a, b)), 100*ab/math.Sqrt(aa*bb))
		}
	})
}

func TestCosineSurvivesExtremeLengths(t *testing.T) {
	for _, scale := range []float32{1e-40, 1e-20, 1, 1e20, 5e37} {
		near(t, "Cosine", float32(Cosine([]float32{3 * scale, 4 * scale}, []float32{scale, 0})), 0.6)
	}
	if got := Cosine([]float32{0, 0}, []float32{1, 2}); !math.IsNaN(got) {
		t.Errorf("the cosine with a zero vector is %v", got)
	}
}

func TestHadamardMultipliesBySylvestersMatrix(t *testing.T) {
	eachForm(t, func(t *testing.T, random *rand.Rand) {
		x, factors := normal(random, 3*HadamardBlock), normal(random, 3*HadamardBlock)
		want := make([]float64, len(x))
		for i := range x {
			for j := i &^ 63; j <= i|63; j++ {
				want[i] += float64(x[j]*factors[j]) * float64(1-bits.OnesCount(uint(i&j&63))%2*2)
			}
		}
		Hadamard(x, factors)
		for i := range x {
			near(t, "an element", x[i], want[i])
		}
	})
}

func TestWidenKeepsEveryValue(t *testing.T) {
	eachForm(t, func(t *testing.T, _ *rand.Rand) {
		src, dst := make([]int8, 256), make([]float32, 256)
		for i := range src {
			src[i] = int8(i)
		}
		Widen(dst, src)
		for i := range src {
			near(t, "an element", dst[i], float64(src[i]))
		}
	})
}

// pack fills a code with random values, and returns them.
func pack(random *rand.Rand, format Format, code []byte, n int) []float32 {
	values := normal(random, n)
	for i := range values {
		switch format {
		case Bits, Nibbles:
			width := 8 * len(code) / n
			field := random.IntN(1 << width)
			code[i/(256/width)*32+i%32] |= byte(field << (i / 32 * width % 8))
			values[i] = float32(field)
		case Bytes:
			code[i] = byte(random.IntN(256))
			values[i] = float32(int8(code[i]))
		case Halves:
			half := f16.FromFloat32(values[i])
			Cast[f16.Float16](code)[i], values[i] = half, f16.ToFloat32(half)
		default:
			Cast[float32](code)[i] = values[i]
		}
	}
	return values
}

func TestScoreFollowsItsFormulaInEveryFormat(t *testing.T) {
	eachForm(t, func(t *testing.T, random *rand.Rand) {
		for round := range 120 {
			const records = 50
			format, blocks := Format(round%6), 1+random.IntN(6)
			values, size := format.Block()
			query := normal(random, blocks*values)
			s := Scorer{Format: format, Stride: HeaderSize + blocks*size, Query: Cast[byte](query), Bias: 1 + round%3, Factor: -2, Shift: 3, Offset: 5}
			if format <= Nibbles {
				s.Query = make([]byte, len(query))
				for i := range query {
					s.Query[i] = byte(random.IntN(256))
					query[i] = float32(int8(s.Query[i]))
				}
			}
			s.Records = make([]byte, records*s.Stride)
			want := make([]float64, records)
			for id := range want {
				record, header := s.Records[id*s.Stride:][:s.Stride], normal(random, 4)
				copy(record, Cast[byte](header))
				x := pack(random, format, record[HeaderSize:], len(query))
				comparison := WideDot(query, x)
				if format == FloatsApart {
					comparison = WideDot(query, query) + WideDot(x, x) - 2*comparison
				}
				want[id] = float64(header[0])*(-2*comparison+3) + float64(header[s.Bias]) + 5
			}
			ids := make([]uint32, random.IntN(round+1))
			for i := range ids {
				ids[i] = random.Uint32N(records)
			}
			scores := make([]float32, len(ids))
			s.Score(scores, ids)
			for i, id := range ids {
				near(t, "a score", scores[i], want[id])
			}
		}
	})
}
