package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/simd"
)

// Searches trust deviation to say how wrong a score can be, so it must be neither too small nor far too large.
func TestScoresErrAsMuchAsTheirCodesClaim(t *testing.T) {
	const dimensions, count = 150, 600
	random := rand.New(rand.NewPCG(1, 2))
	vectors := make([][]float32, 2*count)
	for i := range vectors {
		for j := range dimensions {
			vectors[i] = append(vectors[i], 3+float32(random.NormFloat64())*(1+float32(j%3)))
		}
	}
	sample, vectors := vectors[:count], vectors[count:]
	ids, scores := make([]uint32, count), make([]float32, count)
	for _, quantization := range []string{fp32, fp16, sq8, sq8Uniform, rabitq, rabitq4, ""} {
		for _, metric := range []Metric{Euclidean, InnerProduct} {
			c := Config{Method: catalog.HGraph, Metric: metric, Dimensions: dimensions, quantization: quantization}
			if quantization == "" {
				c.Method, c.subvectors, c.lists = catalog.IVFPQ, 21, 8
			}
			codec, err := train(t.Context(), c, sample, count, 1)
			if err != nil {
				t.Fatal(err)
			}
			n, p := (&nodes{stride: c.recordSize()}).grown(count), &probe{}
			for i, x := range vectors {
				ids[i] = uint32(i)
				codec.encode(n.record(ids[i]), x, p)
			}
			query := sample[0]
			p.use(n)
			codec.aim(p, query, metric == InnerProduct)
			p.score(scores, ids)
			var errors []float64
			for i, x := range vectors {
				exact := -2 * simd.WideDot(query, x)
				if metric == Euclidean {
					exact += simd.WideDot(x, x) + simd.WideDot(query, query)
				}
				errors = append(errors, math.Abs(float64(scores[i])-exact)/float64(p.deviation(scores[i], n.errorOf(ids[i]))))
			}
			slices.Sort(errors)
			if median, worst := errors[count/2], errors[count-1]; median > 1 || worst > scanMargin || median < 0.2 && quantization != fp32 {
				t.Errorf("%q by %s: the median error is %.2f deviations, and the worst %.2f", quantization, metric, median, worst)
			}
		}
	}
}
