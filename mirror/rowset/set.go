// Package rowset holds sets of the row numbers of a segment.
//
// A set has one page of bits for each granule. A changed set shares its untouched pages with the
// original, so a commit copies what it touches and a comparison skips what is shared. Sets are stored
// as Roaring bitmaps; in memory, plain pages test and delete scattered rows about twice as fast.
package rowset

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
)

const (
	pageRows  = column.BatchRows
	pageWords = pageRows / 64
	// eagerRows is the room that AppendIn needs past its result.
	eagerRows = 3
)

type page struct {
	words [pageWords]uint64
	count int
	owner Owner
}

var fullPage = func() *page {
	p := &page{count: pageRows}
	for i := range p.words {
		p.words[i] = ^uint64(0)
	}
	return p
}()

// Owner is the right to change in place whatever was copied under it. A set is safe to share once its
// holder has stopped using the Owner that changed it.
type Owner uint64

var owners atomic.Uint64

// NewOwner returns an Owner that owns nothing yet.
func NewOwner() Owner { return Owner(owners.Add(1)) }

// Set is a set of row numbers. The zero value is empty.
type Set struct {
	pages []*page // nil for a granule with no rows
	count int
	owner Owner
}

// First returns the rows below n.
func First(n int) Set {
	var s Set
	s.AddRange(0, n, NewOwner())
	return s
}

// Len returns the number of rows.
func (s Set) Len() int { return s.count }

// Has reports whether the set holds a row.
func (s Set) Has(row uint32) bool {
	p := s.page(int(row / pageRows))
	return p != nil && p.words[row/64%pageWords]>>(row%64)&1 != 0
}

// LenIn returns the number of rows in a granule.
func (s Set) LenIn(granule int) int {
	if p := s.page(granule); p != nil {
		return p.count
	}
	return 0
}

// Rank returns the number of rows below the given one.
func (s Set) Rank(row uint32) int {
	rank, granule := 0, int(row/pageRows)
	for g := range granule {
		rank += s.LenIn(g)
	}
	if p := s.page(granule); p != nil {
		last := row / 64 % pageWords
		for _, word := range p.words[:last] {
			rank += bits.OnesCount64(word)
		}
		rank += bits.OnesCount64(p.words[last] & ones(int(row%64)))
	}
	return rank
}

// AppendIn appends the rows of a granule in ascending order, numbering the granule's first row base.
func (s Set) AppendIn(dst []uint32, granule int, base uint32) []uint32 {
	p := s.page(granule)
	if p == nil {
		return dst
	}
	at := len(dst)
	dst = slices.Grow(dst, p.count+eagerRows)[:at+p.count+eagerRows]
	for i, word := range &p.words {
		if p.count < pageWords/4 && word == 0 {
			continue
		}
		base := base + 64*uint32(i)
		// The first rows of a word are written whether it has them or not, since a branch on so few would be a guess.
		first, end := (*[eagerRows]uint32)(dst[at:]), at+bits.OnesCount64(word)
		first[0], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
		first[1], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
		first[2], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
		for at += eagerRows; word != 0; word &= word - 1 {
			dst[at] = base + uint32(bits.TrailingZeros64(word))
			at++
		}
		at = end
	}
	return dst[:at]
}

// Rows returns every row in ascending order.
func (s Set) Rows() []uint32 {
	rows := make([]uint32, 0, s.count+eagerRows)
	for g := range s.pages {
		rows = s.AppendIn(rows, g, uint32(g*pageRows))
	}
	return rows
}

// Remove takes a row out, and reports whether it was there.
func (s *Set) Remove(row uint32, owner Owner) bool {
	if !s.Has(row) {
		return false
	}
	granule := int(row / pageRows)
	p := s.edit(granule, owner)
	p.words[row/64%pageWords] &^= 1 << (row % 64)
	s.count--
	if p.count--; p.count == 0 {
		s.pages[granule] = nil
	}
	return true
}

// AddRange adds rows lo to hi.
func (s *Set) AddRange(lo, hi int, owner Owner) {
	for lo < hi {
		if granule := lo / pageRows; lo%pageRows == 0 && hi-lo >= pageRows {
			s.claim(granule, owner)
			s.count += pageRows - s.LenIn(granule)
			s.pages[granule] = fullPage
			lo += pageRows
			continue
		}
		n := min(hi-lo, 64-lo%64)
		s.addWord(lo/64, ones(n)<<(lo%64), owner)
		lo += n
	}
}

// Words returns a bit for each row below n, and up to 63 more.
func (s Set) Words(n int) []uint64 {
	words := make([]uint64, (n+63)/64)
	for granule, p := range s.pages {
		if p != nil && granule*pageWords < len(words) {
			copy(words[granule*pageWords:], p.words[:])
		}
	}
	return words
}

// Same reports whether s and t are one set. Equal sets that were built apart are not the same.
func (s Set) Same(t Set) bool {
	return s.count == t.count && (s.count == 0 || &s.pages[0] == &t.pages[0])
}

// Minus returns the rows of s that t lacks.
func (s Set) Minus(t Set) Set {
	switch {
	case t.count == 0:
		return s
	case s.Same(t):
		return Set{}
	}
	return combine(len(s.pages), func(granule int) *page {
		a, b := s.page(granule), t.page(granule)
		switch {
		case a == nil || b == nil:
			return a
		case a == b || b.count == pageRows:
			return nil
		}
		var p page
		for i := range p.words {
			p.words[i] = a.words[i] &^ b.words[i]
		}
		return p.settle()
	})
}

// Union returns the rows of either set.
func (s Set) Union(t Set) Set {
	switch {
	case s.count == 0:
		return t
	case t.count == 0 || s.Same(t):
		return s
	}
	return combine(max(len(s.pages), len(t.pages)), func(granule int) *page {
		a, b := s.page(granule), t.page(granule)
		switch {
		case a == nil:
			return b
		case b == nil || a == b:
			return a
		}
		var p page
		for i := range p.words {
			p.words[i] = a.words[i] | b.words[i]
		}
		return p.settle()
	})
}

func combine(granules int, pageOf func(granule int) *page) Set {
	s := Set{pages: make([]*page, granules)}
	for g := range s.pages {
		s.pages[g] = pageOf(g)
		s.count += s.LenIn(g)
	}
	return s
}

// settle counts a scratch page, and returns what a set should hold for it.
func (p *page) settle() *page {
	for _, word := range &p.words {
		p.count += bits.OnesCount64(word)
	}
	switch p.count {
	case 0:
		return nil
	case pageRows:
		return fullPage
	}
	kept := *p
	return &kept
}

func (s Set) page(granule int) *page {
	if granule < len(s.pages) {
		return s.pages[granule]
	}
	return nil
}

// word returns the bits of rows 64*i and up.
func (s Set) word(i int) uint64 {
	if p := s.page(i / pageWords); p != nil {
		return p.words[i%pageWords]
	}
	return 0
}

func (s *Set) addWord(i int, word uint64, owner Owner) {
	if word &^= s.word(i); word == 0 {
		return
	}
	p, added := s.edit(i/pageWords, owner), bits.OnesCount64(word)
	p.words[i%pageWords] |= word
	p.count += added
	s.count += added
}

// claim makes the list of pages the owner's, and long enough for the granule.
func (s *Set) claim(granule int, owner Owner) {
	if s.owner != owner {
		s.pages, s.owner = slices.Clone(s.pages), owner
	}
	for len(s.pages) <= granule {
		s.pages = append(s.pages, nil)
	}
}

func (s *Set) edit(granule int, owner Owner) *page {
	old := s.page(granule)
	if old != nil && old.owner == owner {
		return old
	}
	p := new(page)
	if old != nil {
		*p = *old
	}
	p.owner = owner
	s.claim(granule, owner)
	s.pages[granule] = p
	return p
}

// ones returns a word whose lowest n bits are set.
func ones(n int) uint64 { return 1<<uint(n) - 1 }
