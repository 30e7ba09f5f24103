package key

// A search of a large index waits mostly for memory. So it guesses where a prefix lies from the entries at the ends of
// a block, as if they were evenly spread, and widens from there: a few neighbouring cache lines instead of a dozen.

import (
	"bytes"
	"encoding/binary"
	"sort"

	"github.com/tarndb/tarn/internal/branchless"
)

// seek returns the first entry that is not below the prefix; or, if past, that is above all that have it. It starts
// from a guess, and takes time logarithmic in the guess's error.
func (b *block) seek(prefix []byte, past bool, guess int) int {
	least, n := branchless.Bit(past), b.len()
	reached := func(i int) bool {
		entry := b.entry(i)
		return bytes.Compare(entry[:min(len(entry), len(prefix))], prefix) >= least
	}
	var lo, hi int
	if guess = min(guess, n-1); guess < 0 {
		return 0
	}
	if step := 2; reached(guess) {
		for hi = guess; hi-step >= 0 && reached(hi-step); step *= 2 {
			hi -= step
		}
		lo = max(hi-step+1, 0)
	} else {
		for lo = guess + 1; lo+step <= n && !reached(lo+step-1); step *= 2 {
			lo += step
		}
		hi = min(lo+step-1, n)
	}
	return lo + sort.Search(hi-lo, func(i int) bool { return reached(lo + i) })
}

// share returns how far a prefix lies from one entry to a later one, from 0 to 1.
func share(first, prefix, last []byte) float64 {
	common := 0
	for common < min(len(first), len(last)) && first[common] == last[common] {
		common++
	}
	number := func(entry []byte) float64 {
		var word [8]byte
		copy(word[:], entry[min(common, len(entry)):])
		return float64(binary.BigEndian.Uint64(word[:]))
	}
	lo := number(first)
	return min(max((number(prefix)-lo)/(number(last)-lo+1), 0), 1)
}
