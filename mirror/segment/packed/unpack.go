package packed

import (
	"encoding/binary"
	"unsafe"
)

// Eight fields make a group, which starts on a byte. The kernels load 16 bytes into each half of a register, shuffle the
// bytes of each field into its lane, and shift and mask them there.

// widestNarrow is the widest field that fits a 32-bit lane wherever it starts.
const widestNarrow = 25

// recipe says how to spread a group of one width over the halves of one register of 32-bit lanes, or two of 64-bit lanes.
type recipe struct {
	shuffles, shifts [64]byte
	// starts has the place in the group of the bytes for each half.
	starts [4]int
}

var narrowRecipes, wideRecipes = recipesFor(4, widestNarrow), recipesFor(8, maxWidth)

func recipesFor(laneBytes, widest int) []recipe {
	recipes := make([]recipe, widest+1)
	for width := range recipes {
		r, lanes := &recipes[width], 16/laneBytes
		for i := range 8 {
			half := i / lanes
			r.starts[half] = half * lanes * width / 8
			bit := i*width - 8*r.starts[half]
			for b := range laneBytes {
				r.shuffles[i*laneBytes+b] = byte(bit/8 + b)
			}
			r.shifts[i*laneBytes] = byte(bit % 8)
		}
	}
	return recipes
}

// unpackGroups decodes the whole groups at the start of dst if it has a quick way, and returns how many values that was.
func unpackGroups[T Integer](dst []T, s *Sequence) int {
	groups, to := len(dst)/8, unsafe.Pointer(unsafe.SliceData(dst))
	simple := s.slope == 0 && s.factor == 1
	switch size := bitsOf[T](); {
	case groups == 0:
	case size == 8 && simple && s.width <= 1:
		unpackFlags(unsafe.Slice((*byte)(to), 8*groups), s)
	case !accelerated:
		return 0
	case size == 32 && s.factor == 1 && s.width <= widestNarrow:
		unpackNarrowAVX2(to, groups, s, &narrowRecipes[s.width])
	case size == 64 && simple && s.width <= maxWidth:
		unpackWideAVX2(to, groups, s, &wideRecipes[s.width])
	case size == 64 && s.width <= widestScaled:
		unpackScaledAVX2(to, groups, s, &wideRecipes[s.width])
	default:
		return 0
	}
	return 8 * groups
}

func unpackFlags(dst []byte, s *Sequence) {
	const ones = 0x0101010101010101
	for group := range len(dst) / 8 {
		flags := uint64(*(*byte)(unsafe.Add(s.fields, group*int(s.width)))) * s.mask
		spread := (flags*ones&0x8040201008040201 + 0x7f*ones) >> 7 & ones
		binary.LittleEndian.PutUint64(dst[8*group:], (spread+uint64(s.base)*ones)&ones)
	}
}
