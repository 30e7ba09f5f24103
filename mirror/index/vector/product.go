package vector

import (
	"cmp"
	"context"
	"math"

	"github.com/tphakala/simd/f32"

	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/mirror/field"
)

// productCodec is IVF-PQ's. It puts a vector in the list of its nearest centroid, cuts the remainder into subvectors,
// and keeps a byte for each: the nearest of 256 codewords.
//
// An index has one metric, so a header needs only one of its first terms, and holds the list in place of the other.
type productCodec struct {
	shape   frame
	product bool
	lists   codebook
	words   []codebook
}

const (
	codewords = 256
	// A codebook is trained on up to this many points for each of its centroids.
	pointsPerCentroid = 32
	mostLists         = 32768
)

// listsFor returns the number of lists for so many rows.
func (c Config) listsFor(rows int) int {
	return cmp.Or(c.lists, min(int(2*math.Sqrt(float64(rows))), max(rows/pointsPerCentroid, 1), mostLists))
}

func trainProduct(ctx context.Context, c Config, sample [][]float32, rows, threads int) (*productCodec, error) {
	p := &productCodec{shape: frameOf(sample), product: c.Metric == InnerProduct, words: make([]codebook, c.subvectors)}
	points := make([][]float32, len(sample))
	for i, x := range sample {
		points[i] = p.shape.centred(nil, x, len(x))
	}
	var err error
	if p.lists, err = cluster(ctx, points, min(c.listsFor(rows), len(points)), threads); err != nil {
		return nil, err
	}
	points = points[:min(len(points), codewords*pointsPerCentroid)]
	scratch := make([]float32, p.lists.size)
	for _, y := range points {
		f32.Sub(y, y, p.lists.centroid(p.lists.nearest(y, scratch)))
	}
	return p, parallel(threads, len(p.words), func(_, part int) (err error) {
		pieces := make([][]float32, len(points))
		for i, y := range points {
			pieces[i] = p.subvector(y, part)
		}
		p.words[part], err = cluster(ctx, pieces, codewords, 1)
		return err
	})
}

func readProduct(r *field.Reader, c Config) *productCodec {
	p := &productCodec{shape: readFrame(r, c.Dimensions), product: c.Metric == InnerProduct, words: make([]codebook, c.subvectors)}
	lists := max(r.Int(mostLists), 1)
	p.lists = newCodebook(readValues[float32](r, lists*c.Dimensions), lists)
	for part := range p.words {
		p.words[part] = newCodebook(readValues[float32](r, codewords*len(p.subvector(p.shape.centre, part))), codewords)
	}
	return p
}

func (c *productCodec) marshal(w *field.Writer) {
	c.shape.marshal(w)
	w.Int(c.lists.size)
	writeValues(w, c.lists.rows)
	for _, words := range c.words {
		writeValues(w, words.rows)
	}
}

func (c *productCodec) frame() *frame { return &c.shape }

func (c *productCodec) subvector(x []float32, part int) []float32 {
	return x[part*len(x)/len(c.words) : (part+1)*len(x)/len(c.words)]
}

// productFields returns where a header has its first term and its list.
func productFields(product bool) (bias, list int) {
	if product {
		return productField, squareField
	}
	return squareField, productField
}

func (c *productCodec) listOf(record []byte) int {
	_, list := productFields(c.product)
	return int(header(record)[list])
}

// encode estimates ⟨p, y⟩, for a centroid l and a remainder r with the code r̂, by ⟨p, l⟩ + ⟨p, r̂⟩ + ⟨l, r − r̂⟩.
func (c *productCodec) encode(record []byte, x []float32, p *probe) {
	h, code := header(record), record[simd.HeaderSize:]
	p.values, p.spare = c.shape.centred(p.values, x, len(x)), resize(p.spare, len(x))
	p.lists = resize(p.lists, max(c.lists.size, codewords))
	y, rounded := p.values, p.spare
	first := simd.Dot(y, y)
	if c.product {
		first = -2 * simd.Dot(c.shape.centre, y)
	}
	list := c.lists.nearest(y, p.lists)
	centroid := c.lists.centroid(list)
	f32.Sub(y, y, centroid)
	for part := range c.words {
		word := c.words[part].nearest(c.subvector(y, part), p.lists)
		code[part] = byte(word)
		copy(c.subvector(rounded, part), c.words[part].centroid(word))
	}
	fit(h, y, rounded)
	biasField, listField := productFields(c.product)
	h[biasField], h[listField] = first-2*(simd.Dot(centroid, y)-simd.Dot(centroid, rounded)), float32(list)
}

func (c *productCodec) aim(p *probe, q []float32, product bool) {
	y := c.shape.begin(p, q, len(q), product)
	p.lists, p.table = resize(p.lists, c.lists.size), resize(p.table, codewords*len(c.words))
	clear(p.lists)
	clear(p.table)
	c.lists.addProducts(p.lists, y)
	for part := range c.words {
		c.words[part].addProducts(p.table[part*codewords:], c.subvector(y, part))
	}
}

// lookUp scores product codes.
func (p *probe) lookUp(scores []float32, ids []uint32) {
	const ahead = 6
	_, listField := productFields(p.Bias == productField)
	for i, id := range ids {
		if i+ahead < len(ids) {
			simd.Prefetch(p.Records[int(ids[i+ahead])*p.Stride:][:p.Stride])
		}
		record := p.Records[int(id)*p.Stride:][:p.Stride]
		h, code, table := header(record), record[simd.HeaderSize:], p.table
		var a, b, c, d float32
		for ; len(table) >= 4*codewords && len(code) >= 4; table, code = table[4*codewords:], code[4:] {
			a, b = a+table[code[0]], b+table[codewords+int(code[1])]
			c, d = c+table[2*codewords+int(code[2])], d+table[3*codewords+int(code[3])]
		}
		for ; len(table) > 0; table, code = table[codewords:], code[1:] {
			a += table[code[0]]
		}
		scores[i] = h[scaleField]*(a+b+c+d) + p.lists[int(h[listField])] + h[p.Bias] + p.Offset
	}
}
