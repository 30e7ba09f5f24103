package text

import (
	"math/bits"
	"sync"

	"github.com/tarndb/tarn/mirror/rowset"
)

// census counts the tokens and the holders of terms among the live rows of an index that lists others too. An index
// keeps its latest, and the next is made from that at a cost that follows the rows that differ.
type census struct {
	live   rowset.Set
	words  []uint64
	tokens int
	// holders remembers the counts of the terms that many rows hold.
	holders sync.Map
}

// leastRemembered is the number of postings from which a count is worth keeping.
const leastRemembered = 4 * blockRows

// censusOf returns nil if all the rows of the index are live. No others may be.
func (x *Index) censusOf(live rowset.Set) *census {
	if live.Len() == x.rows {
		return nil
	}
	previous := x.latest.Load()
	if previous != nil && previous.live.Same(live) {
		return previous
	}
	c := &census{live: live, words: live.Words(int(x.pieces[len(x.pieces)-1].end))}
	if previous == nil {
		previous = &census{words: make([]uint64, len(c.words))}
	}
	c.tokens = previous.tokens
	for i := range x.pieces {
		p := &x.pieces[i]
		for at := p.first / 64; at < (p.end+63)/64; at++ {
			if now, before := c.words[at], previous.words[at]; now != before {
				c.tokens += p.tokensIn(at, now&^before) - p.tokensIn(at, before&^now)
			}
		}
	}
	x.latest.Store(c)
	return c
}

func (p *piece) tokensIn(at uint32, word uint64) (tokens int) {
	for ; word != 0; word &= word - 1 {
		tokens += int(p.length(at*64 + uint32(bits.TrailingZeros64(word))))
	}
	return tokens
}

// holding returns the number of live rows among some postings.
func (c *census) holding(l *postings) int {
	switch {
	case c == nil:
		return int(l.count)
	case l.count < leastRemembered:
		return c.count(l)
	}
	key := uint64(l.first)<<32 | uint64(l.offset)
	count, known := c.holders.Load(key)
	if !known {
		count, _ = c.holders.LoadOrStore(key, c.count(l))
	}
	return count.(int)
}

func (c *census) count(l *postings) (count int) {
	if l.dense() {
		for i, word := range c.words[l.first/64:][:l.words()] {
			count += bits.OnesCount64(word & l.bitmap.uint64(uint32(i)))
		}
		return count
	}
	var k block
	var rows [blockRows]uint32
	for number := range l.blocks {
		l.open(number, &k)
		k.unpack(&rows)
		for _, row := range rows[:k.size] {
			count += int(c.words[row/64] >> (row % 64) & 1)
		}
	}
	return count
}
