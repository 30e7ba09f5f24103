// Package text holds the inverted indexes of segments, and searches them by BM25.
//
// These things hold:
//
//  1. A score depends only on the live rows of the table: not on how they are divided among segments, nor on the
//     deleted rows that an index still lists.
//  2. A row's score has the same bits however it is reached, since clauses are added in one order for the whole table.
//  3. Any row, frequency or position in an index is read where it lies, with nothing before it decoded.
//
// docs/formats.md describes the bytes.
package text

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/mirror/field"
)

// format changes with the layout of an index, and with the tokens that any analyzer yields.
const format = 1

// Detail says what an index keeps of each occurrence of a term.
type Detail uint8

// The details, from most to least.
const (
	Positions   Detail = iota // where it is, for phrases
	Frequencies               // that it is there, for counting
	Rows                      // nothing: a term counts once in a row
)

// Index is the inverted index of one column of a segment. It is safe for concurrent use.
type Index struct {
	// pieces cover ascending ranges of rows. There is one unless the builder ran short of memory.
	pieces []piece
	size   int
	// rows and tokens count what was added.
	rows, tokens int
	latest       atomic.Pointer[census]
}

// piece indexes the rows from first, a multiple of 64, up to end.
type piece struct {
	first, end uint32
	// meanLength is the length for which the costs of blocks were worked out.
	meanLength float32
	lengths    address // a uint16 for each row
	terms      int
	starts     address // the offset in entries of each term, in the order of their bytes
	slots      address // a hash table of those offsets, with 0 for none
	slotMask   uint32
	entries    []byte
}

// Open returns the index that a Builder's chunks make, each alone or joined. The bytes must not change.
func Open(chunks ...[]byte) (*Index, error) {
	x := &Index{}
	for _, chunk := range chunks {
		x.size += len(chunk)
		for r := field.NewReader(chunk); r.More(); {
			if found := r.Uint(); found != format {
				return nil, fmt.Errorf("a full-text index has the unknown format %d", found)
			}
			p := piece{first: uint32(r.Uint()), end: uint32(r.Uint())}
			rows, tokens := r.Int(math.MaxInt), r.Int(math.MaxInt)
			lengths, starts, slots := r.Bytes(), r.Bytes(), r.Bytes()
			p.entries = r.Bytes()
			if !r.Check(len(lengths) == 2*int(p.end-p.first) && len(slots) >= len(starts)+4 && len(p.entries) > padding) {
				return nil, r.Err()
			}
			p.lengths, p.starts, p.slots = addressOf(lengths), addressOf(starts), addressOf(slots)
			p.meanLength, p.terms, p.slotMask = meanLength(tokens, rows), len(starts)/4, uint32(len(slots)/4-1)
			x.pieces, x.rows, x.tokens = append(x.pieces, p), x.rows+rows, x.tokens+tokens
		}
	}
	return x, nil
}

// Size returns the bytes of the index.
func (x *Index) Size() int { return x.size }

func (p *piece) length(row uint32) uint16 { return p.lengths.uint16(row - p.first) }

// term returns the term whose entry is at an offset, and the offset of its postings.
func (p *piece) term(entry uint32) (string, uint32) {
	size, n := binary.Uvarint(p.entries[entry:])
	start := entry + uint32(n)
	return unsafe.String(&p.entries[start], size), start + uint32(size)
}

// find returns the offset of a term's postings, or 0.
func (p *piece) find(term string) uint32 {
	for slot := uint32(xxh3.HashString(term)); ; slot++ {
		entry := p.slots.uint32(slot & p.slotMask)
		if entry == 0 {
			return 0
		}
		if found, postings := p.term(entry); found == term {
			return postings
		}
	}
}
