package symbols

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// rounds is how often the sample is coded. Symbols can double in length in each.
	rounds = 6
	// leastUses is how often the sample must use a symbol.
	leastUses = 3

	slotBits   = 16
	prefixBits = 15
	tallyBits  = 18
	// MaxSample is the most text that an encoder learns from. It leaves half of the tally free.
	MaxSample = 1 << tallyBits

	golden = 0x9e3779b97f4a7c15
)

// Encoder learns a table, and codes text by taking the longest symbol that matches. Its memory serves one table after another.
type Encoder struct {
	Table
	count int
	// slots has the code of each symbol of two bytes or more, by its hash. A symbol whose slot is taken is left out.
	slots [1 << slotBits]uint16
	// sizes has a bit for each length of the symbols of three bytes or more, by the hash of the first three.
	sizes [1 << prefixBits]uint8

	tally      [1 << tallyBits]candidate
	used       []uint32 // the places in tally that are taken
	candidates []candidate
	coded      []uint16
}

// candidate is a substring, and how often it could have been one symbol.
type candidate struct {
	word   uint64
	uses   uint32
	length uint8
}

func (c candidate) gain() int { return int(c.uses) * int(c.length) }

func cut(word uint64, length int) uint64 { return word & (^uint64(0) >> ((64 - 8*length) & 63)) }

func hash(word uint64, length, width int) uint64 {
	return (word + uint64(length)<<59) * golden >> (64 - width)
}

// Learn replaces the table by one that suits the sample, and returns the mean bytes that a code stood for in the last round.
// The sample has up to MaxSample bytes.
func (e *Encoder) Learn(sample [][]byte) (meanLength float64) {
	e.install(nil)
	for round := range rounds {
		// Early rounds have many short symbols to count, and need less text to find the good ones.
		step, bytes, coded := max((rounds-round)/2, 1), 0, 0
		for i := round % step; i < len(sample); i += step {
			e.coded = e.Append(e.coded[:0], sample[i])
			e.countCandidates(e.coded)
			bytes, coded = bytes+len(sample[i]), coded+len(e.coded)
		}
		e.install(e.bestCandidates())
		meanLength = float64(bytes) / float64(max(coded, 1))
	}
	return meanLength
}

// countCandidates counts each symbol that is used, and as much of it and the next as one symbol can hold.
func (e *Encoder) countCandidates(coded []uint16) {
	for i, code := range coded {
		word, length := e.words[code], int(e.lengths[code])
		if length > 1 {
			e.note(word, length)
		}
		if i+1 < len(coded) && length < Longest {
			next := coded[i+1]
			e.note(word|e.words[next]<<(8*length), min(length+int(e.lengths[next]), Longest))
		}
	}
}

func (e *Encoder) note(word uint64, length int) {
	for at := hash(word, length, tallyBits); ; at = (at + 1) % (1 << tallyBits) {
		switch c := &e.tally[at]; {
		case c.word == word && int(c.length) == length:
			c.uses++
			return
		case c.uses == 0:
			if len(e.used) < len(e.tally)/2 {
				*c, e.used = candidate{word, 1, uint8(length)}, append(e.used, uint32(at))
			}
			return
		}
	}
}

// bestCandidates empties the tally, and returns what it held, best first.
func (e *Encoder) bestCandidates() []candidate {
	e.candidates = e.candidates[:0]
	for _, at := range e.used {
		if e.tally[at].uses >= leastUses {
			e.candidates = append(e.candidates, e.tally[at])
		}
		e.tally[at] = candidate{}
	}
	e.used = e.used[:0]
	slices.SortFunc(e.candidates, func(a, b candidate) int { return cmp.Compare(b.gain(), a.gain()) })
	return e.candidates
}

func (e *Encoder) install(best []candidate) {
	e.Table = Table{}
	clear(e.slots[:])
	clear(e.sizes[:])
	for e.count = 0; e.count < 256; e.count++ {
		e.words[e.count], e.lengths[e.count] = uint64(e.count), 1
	}
	for _, c := range best {
		slot := &e.slots[hash(c.word, int(c.length), slotBits)]
		if e.count == codes || *slot != 0 {
			continue
		}
		*slot, e.words[e.count], e.lengths[e.count] = uint16(e.count), c.word, c.length
		if e.count++; c.length >= 3 {
			e.sizes[hash(cut(c.word, 3), 0, prefixBits)] |= 1 << (c.length - 1)
		}
	}
}

// Append appends the codes of a text. It is quicker if the text has spare capacity, which it reads but takes no notice of.
func (e *Encoder) Append(dst []uint16, text []byte) []uint16 {
	for len(text) > 0 {
		var word uint64
		if cap(text) >= Longest {
			word = binary.LittleEndian.Uint64(text[:Longest])
		} else {
			var padded [Longest]byte
			copy(padded[:], text)
			word = binary.LittleEndian.Uint64(padded[:])
		}
		code, length := uint16(byte(word)), 1
		sizes := uint(e.sizes[hash(cut(word, 3), 0, prefixBits)]|0b10) & (1<<min(len(text), Longest) - 1)
		for sizes != 0 {
			size := bits.Len(sizes)
			start := cut(word, size)
			if found := e.slots[hash(start, size, slotBits)] % codes; e.words[found] == start && int(e.lengths[found]) == size {
				code, length = found, size
				break
			}
			sizes &^= 1 << ((size - 1) & 63)
		}
		dst, text = append(dst, code), text[length:]
	}
	return dst
}
