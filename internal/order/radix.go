package order

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/branchless"
)

const (
	longestInsertion = 24
	narrowDigit      = 8
	wideDigit        = 11
)

type entry struct {
	word uint64
	row  uint32
}

// radixSort sorts entries by word, keeping ties in order. It splits on the leading bits of the range that
// the words span, so constant bits cost nothing. Spare is at least as long as entries.
func radixSort(entries, spare []entry) {
	if len(entries) <= longestInsertion {
		insertionSort(entries)
		return
	}
	switch least, width, sorted := spanOf(entries); {
	case sorted:
	case len(entries) <= 2<<narrowDigit:
		var ends [1 << narrowDigit]uint32
		distribute(entries, spare, ends[:min(len(ends), 1<<bits.Len(uint(len(entries))))], least, width)
	default:
		var ends [1 << wideDigit]uint32
		distribute(entries, spare, ends[:], least, width)
	}
}

// spanOf returns the least word, the bits that the others take above it, and whether they are in order.
func spanOf(entries []entry) (least uint64, width int, sorted bool) {
	least, greatest, falls := entries[0].word, entries[0].word, 0
	for _, e := range entries {
		falls |= branchless.Bit(e.word < greatest)
		least, greatest = min(least, e.word), max(greatest, e.word)
	}
	return least, bits.Len64(greatest - least), falls == 0
}

// distribute puts entries in as many buckets as there are ends, a power of two, and sorts each bucket.
func distribute(entries, spare []entry, ends []uint32, least uint64, width int) {
	shift := uint(max(width-bits.Len(uint(len(ends)-1)), 0)) & 63
	for _, e := range entries {
		ends[(e.word-least)>>shift]++
	}
	start, largest := uint32(0), uint32(0)
	for digit, count := range ends {
		ends[digit], start, largest = start, start+count, max(largest, count)
	}
	for _, e := range entries {
		digit := (e.word - least) >> shift
		spare[ends[digit]] = e
		ends[digit]++
	}
	copy(entries, spare)
	switch {
	case shift == 0:
	case largest <= longestInsertion:
		insertionSort(entries)
	default:
		start = 0
		for _, end := range ends {
			if end-start > 1 {
				radixSort(entries[start:end], spare)
			}
			start = end
		}
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
