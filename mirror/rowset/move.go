package rowset

import "math/bits"

// Move describes a copy of rows into another segment: the rows of Kept, in order, became those from
// Offset up, and were then perhaps shuffled. With no shuffle, both directions work a word at a time.
type Move struct {
	Kept   Set
	Offset int

	shuffle *Shuffle
	// image is where the shuffle has put the rows.
	image Set
}

// pack is Forward up to the shuffle.
func (m Move) pack(s Set) Set {
	var image Set
	at, owner := m.Offset, NewOwner()
	for granule, kept := range m.Kept.pages {
		switch p := s.page(granule); {
		case kept == nil:
		case p == nil:
			at += kept.count
		case p == kept || p.count == pageRows:
			image.AddRange(at, at+kept.count, owner)
			at += kept.count
		default:
			for i, mask := range &kept.words {
				word := extract(p.words[i], mask)
				image.addWord(at/64, word<<(at%64), owner)
				image.addWord(at/64+1, word>>(64-at%64), owner)
				at += bits.OnesCount64(mask)
			}
		}
	}
	return image
}

// unpack is the inverse of pack.
func (m Move) unpack(image Set) Set {
	at := m.Offset
	return combine(len(m.Kept.pages), func(granule int) *page {
		kept := m.Kept.pages[granule]
		if kept == nil {
			return nil
		}
		if image.page(at/pageRows) == nil && image.page(at/pageRows+1) == nil {
			at += kept.count
			return nil
		}
		var p page
		for i, mask := range &kept.words {
			p.words[i] = deposit(image.word(at/64)>>(at%64)|image.word(at/64+1)<<(64-at%64), mask)
			at += bits.OnesCount64(mask)
		}
		return p.settle()
	})
}

// extract packs the bits of word that mask selects into the low end of the result.
func extract(word, mask uint64) uint64 {
	if word &= mask; word == mask {
		return ones(bits.OnesCount64(mask))
	}
	var packed uint64
	for ; word != 0; word &= word - 1 {
		packed |= 1 << bits.OnesCount64(mask&(word&-word-1))
	}
	return packed
}

// deposit is the inverse of extract.
func deposit(packed, mask uint64) uint64 {
	all := ones(bits.OnesCount64(mask))
	if packed &= all; packed == all {
		return mask
	}
	var word uint64
	for ; packed != 0; packed, mask = packed>>1, mask&(mask-1) {
		word |= mask & -mask & -(packed & 1)
	}
	return word
}
