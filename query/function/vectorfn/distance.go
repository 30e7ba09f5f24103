// Package vectorfn registers the functions of vectors: pgvector's, on its type, and Hologres's, on real[].
package vectorfn

import (
	"cmp"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function"
)

// Distance describes a function that ranks vectors as one of the metrics does.
type Distance struct {
	Metric vector.Metric
	// Similarity says that the result is greater for nearer vectors. It is then 0 for a zero vector under the cosine.
	Similarity bool
	// Exact says that no index may stand in for the function.
	Exact bool
}

// measure computes a function of two vectors of one length.
type measure func(a, b []float32) float64

type distanceFunction struct {
	name string
	// onArrays says that it takes two real[] and gives a real, where the others take two vectors and give a double precision.
	onArrays bool
	Distance
	measure measure
}

var distances = []distanceFunction{
	{"<->", false, Distance{Metric: vector.Euclidean}, euclidean},
	{"<=>", false, Distance{Metric: vector.Cosine}, cosineDistance},
	{"<#>", false, Distance{Metric: vector.InnerProduct}, negatedProduct},
	{"l2_distance", false, Distance{Metric: vector.Euclidean, Exact: true}, euclidean},
	{"vector_l2_squared_distance", false, Distance{Metric: vector.Euclidean, Exact: true}, squaredEuclidean},
	{"cosine_distance", false, Distance{Metric: vector.Cosine, Exact: true}, cosineDistance},
	{"inner_product", false, Distance{Metric: vector.InnerProduct, Exact: true}, product},
	{"vector_negative_inner_product", false, Distance{Metric: vector.InnerProduct, Exact: true}, negatedProduct},

	{"approx_euclidean_distance", true, Distance{Metric: vector.Euclidean}, euclidean},
	{"approx_squared_euclidean_distance", true, Distance{Metric: vector.Euclidean}, squaredEuclidean},
	{"approx_cosine_distance", true, Distance{Metric: vector.Cosine, Similarity: true}, cosineSimilarity},
	{"approx_inner_product_distance", true, Distance{Metric: vector.InnerProduct, Similarity: true}, product},
	{"euclidean_distance", true, Distance{Metric: vector.Euclidean, Exact: true}, euclidean},
	{"cosine_distance", true, Distance{Metric: vector.Cosine, Similarity: true, Exact: true}, cosineSimilarity},
	{"inner_product_distance", true, Distance{Metric: vector.InnerProduct, Similarity: true, Exact: true}, product},
	{"pm_approx_euclidean_distance", true, Distance{Metric: vector.Euclidean}, euclidean},
	{"pm_approx_squared_euclidean_distance", true, Distance{Metric: vector.Euclidean}, squaredEuclidean},
	{"pm_approx_inner_product_distance", true, Distance{Metric: vector.InnerProduct, Similarity: true}, product},
}

func init() {
	for _, d := range distances {
		if d.onArrays {
			function.Register(d.name+"(float4[], float4[]) float4", onArrays(d.measure))
		} else {
			function.Register(d.name+"(vector, vector) float8", onVectors(d.measure))
		}
	}
	function.Register("<+>(vector, vector) float8", onVectors(taxicab))
	function.Register("l1_distance(vector, vector) float8", onVectors(taxicab))
}

// DistanceOf describes a function, if it is a distance.
func DistanceOf(f *function.Function) (Distance, bool) {
	if len(f.Args) < 2 || !f.Args[0].Is(types.Vector) && f.Args[0] != types.Float4.Array() {
		return Distance{}, false
	}
	for _, d := range distances {
		if d.name == f.Name && d.onArrays == f.Args[0].IsArray {
			return d.Distance, true
		}
	}
	return Distance{}, false
}

func squaredEuclidean(a, b []float32) float64 { return float64(simd.SquaredL2(a, b)) }
func euclidean(a, b []float32) float64        { return math.Sqrt(squaredEuclidean(a, b)) }
func product(a, b []float32) float64          { return float64(simd.Dot(a, b)) }
func negatedProduct(a, b []float32) float64   { return -product(a, b) }
func cosineDistance(a, b []float32) float64   { return 1 - simd.Cosine(a, b) }

func cosineSimilarity(a, b []float32) float64 {
	cosine := simd.Cosine(a, b)
	if math.IsNaN(cosine) && codec.CheckFinite(a) == nil && codec.CheckFinite(b) == nil {
		return 0
	}
	return cosine
}

func taxicab(a, b []float32) float64 {
	var sum float32
	for i, x := range a {
		sum += math.Float32frombits(math.Float32bits(x-b[i]) &^ (1 << 31))
	}
	return float64(sum)
}

func onVectors(fn measure) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		a, b := floats(r, 0), floats(r, 1)
		if len(a) != len(b) {
			return differentDimensions(a, b)
		}
		column.Append(out, fn(a, b))
		return nil
	})
}

// onArrays looks for elements that are not finite only if the result is not, which any such element makes it.
func onArrays(fn measure) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		if err := cmp.Or(checkNoNulls(r.At(0)), checkNoNulls(r.At(1))); err != nil {
			return err
		}
		a, b := floats(r, 0), floats(r, 1)
		if len(a) != len(b) {
			return differentDimensions(a, b)
		}
		result := fn(a, b)
		if math.IsNaN(result) || math.IsInf(result, 0) {
			if err := cmp.Or(codec.CheckFinite(a), codec.CheckFinite(b)); err != nil {
				return err
			}
		}
		column.Append(out, float32(result))
		return nil
	})
}

func floats(r *function.Row, arg int) []float32 {
	v, row := r.At(arg)
	return v.Floats(row)
}

func checkNoNulls(arrays *column.Vector, row int) error {
	if lo, hi := arrays.Span(row); arrays.Elems.HasNulls() && slices.Contains(arrays.Elems.Nulls[lo:hi], true) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "array must not contain nulls")
	}
	return nil
}

func differentDimensions(a, b []float32) error {
	return sqlerr.New(sqlerr.DataException, "different vector dimensions %d and %d", len(a), len(b))
}
