package vector

import (
	"context"
	"math/rand/v2"

	"github.com/tphakala/simd/f32"

	"github.com/tarndb/tarn/internal/simd"
)

// codebook is some centroids of one length.
type codebook struct {
	size, length int
	rows         []float32
	squares      []float32
	// columns is rows transposed. It is kept only for short centroids, which are compared with a point all at once.
	columns []float32
}

func newCodebook(rows []float32, size int) codebook {
	const short = 24
	b := codebook{size: size, length: len(rows) / size, rows: rows, squares: make([]float32, size)}
	for i := range size {
		b.squares[i] = simd.Dot(b.centroid(i), b.centroid(i))
	}
	if b.length <= short {
		b.columns = make([]float32, len(rows))
		for i, v := range rows {
			b.columns[i%b.length*size+i/b.length] = v
		}
	}
	return b
}

func (b *codebook) centroid(i int) []float32 { return b.rows[i*b.length:][:b.length] }

// addProducts adds to each sum −2 times the inner product of x and a centroid.
func (b *codebook) addProducts(sums, x []float32) {
	sums = sums[:b.size]
	if b.columns == nil {
		for i := range sums {
			sums[i] -= 2 * simd.Dot(x, b.centroid(i))
		}
		return
	}
	for i, v := range x {
		f32.AddScaled(sums, -2*v, b.columns[i*b.size:][:b.size])
	}
}

// nearest returns the centroid that is nearest to x. scratch has a value for each.
func (b *codebook) nearest(x, scratch []float32) int {
	scratch = scratch[:b.size]
	copy(scratch, b.squares)
	b.addProducts(scratch, x)
	least := f32.Min(scratch)
	for i, v := range scratch {
		if v == least {
			return i
		}
	}
	return 0
}

// cluster is Lloyd's k-means. The points are in random order. If there are fewer than k, some centroids repeat.
func cluster(ctx context.Context, points [][]float32, k, threads int) (codebook, error) {
	const rounds = 6
	length, random := len(points[0]), rand.New(rand.NewPCG(uint64(k), 1))
	rows := make([]float32, 0, k*length)
	for i := range k {
		rows = append(rows, points[i%len(points)]...)
	}
	homes, scratch := make([]int, len(points)), make([]float32, threads*k)
	for range rounds {
		book := newCodebook(rows, k)
		err := parallel(threads, len(points), func(worker, i int) error {
			homes[i] = book.nearest(points[i], scratch[worker*k:])
			return ctx.Err()
		})
		if err != nil {
			return book, err
		}
		counts := make([]float32, k)
		for _, home := range homes {
			counts[home]++
		}
		clear(rows)
		for i, home := range homes {
			f32.AddScaled(book.centroid(home), 1/counts[home], points[i])
		}
		for home, count := range counts {
			if count == 0 {
				copy(book.centroid(home), points[random.IntN(len(points))])
			}
		}
	}
	return newCodebook(rows, k), nil
}
