package simd

import "github.com/tphakala/simd/f16"

// Format is a way to pack a vector into a code, and to compare a query with it. A code is a whole number of blocks.
type Format uint8

// The formats. In a block of Bits or Nibbles, the lowest field of each of the 32 bytes comes first, then the next
// field of each, and so on.
const (
	Bits        Format = iota // unsigned, with a query of int8
	Nibbles                   // unsigned, with a query of int8
	Bytes                     // int8; from here on, with a query of float32
	Halves                    // float16
	Floats                    // float32
	FloatsApart               // float32, compared by squared distance where the others take the inner product
)

// Block returns the number of values in a block, and its size in bytes.
func (f Format) Block() (values, bytes int) {
	return [...]int{256, 64, 32, 16, 16, 16}[f], [...]int{32, 32, 32, 32, 64, 64}[f]
}

// HeaderSize is the size of the four float32 values that come before the code in a record.
const HeaderSize = 16

// Scorer compares one query with records, which lie back to back. A record's score is
//
//	header[0] × (Factor × comparison + Shift) + header[Bias] + Offset
type Scorer struct {
	Records []byte
	// Stride is the size of a record.
	Stride int
	// Query is the memory of as many values as a code has.
	Query                 []byte
	Bias                  int
	Factor, Shift, Offset float32
	Format                Format
}

// Score sets scores[i] for the record whose number is ids[i]. It loads records well before their turn, so a long list
// costs little more out of the cache than in it.
func (s *Scorer) Score(scores []float32, ids []uint32) {
	if len(ids) == 0 {
		return
	}
	var last uint32
	for _, id := range ids {
		last = max(last, id)
	}
	_, scores = s.Records[(int(last)+1)*s.Stride-1], scores[:len(ids)]
	if accelerated {
		const bytesAhead = 2048
		scoreAVX2(s, scores, ids, bytesAhead/s.Stride+1)
		return
	}
	for i, id := range ids {
		record := s.Records[int(id)*s.Stride:][:s.Stride]
		header := Cast[float32](record[:HeaderSize])
		scores[i] = header[0]*(s.Factor*s.compare(record[HeaderSize:])+s.Shift) + header[s.Bias] + s.Offset
	}
}

func (s *Scorer) compare(code []byte) (sum float32) {
	query := Cast[float32](s.Query)
	switch s.Format {
	case Bits:
		return dotFields(code, Cast[int8](s.Query), 1)
	case Nibbles:
		return dotFields(code, Cast[int8](s.Query), 4)
	case Bytes:
		for i, x := range code {
			sum += float32(int8(x)) * query[i]
		}
	case Halves:
		for i, x := range Cast[f16.Float16](code) {
			sum += f16.ToFloat32(x) * query[i]
		}
	case Floats:
		return Dot(query, Cast[float32](code))
	case FloatsApart:
		return squaredL2Portable(query, Cast[float32](code))
	}
	return sum
}

func dotFields(code []byte, query []int8, bits int) float32 {
	var sum int32
	for ; len(code) > 0; code = code[32:] {
		for shift := 0; shift < 8; shift, query = shift+bits, query[32:] {
			for i, x := range code[:32] {
				sum += int32(x>>shift&(1<<bits-1)) * int32(query[i])
			}
		}
	}
	return float32(sum)
}
