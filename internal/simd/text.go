package simd

import (
	"crypto/md5"
	"encoding/binary"
	"math"
	"strings"
	"unsafe"
)

// Index is strings.Index for a long text in which the first byte of sought is common. It tests the first, middle and
// last bytes at 32 places at once, and compares the rest only where all three agree.
func Index(s, sought string) int {
	const width = 32
	at, reach := 0, len(sought)-1
	for accelerated && reach > 0 && len(s)-at >= reach+width {
		places := (len(s) - at - reach) &^ (width - 1)
		skipped := candidateAVX2(unsafe.StringData(s[at:]), places, unsafe.StringData(sought), reach)
		if at += skipped; skipped == places {
			break
		} else if s[at:at+len(sought)] == sought {
			return at
		}
		if at++; skipped < reach {
			break // The text is too like what is sought for this way to pay.
		}
	}
	if found := strings.Index(s[at:], sought); found >= 0 {
		return at + found
	}
	return -1
}

const md5Lanes = 8

// md5Sines are the constants of MD5's steps, as RFC 1321 defines them.
var md5Sines = func() (sines [64]uint32) {
	for i := range sines {
		sines[i] = uint32(math.Abs(math.Sin(float64(i+1))) * (1 << 32))
	}
	return sines
}()

// MD5 sets sums to the digests of the messages that lie in data between the offsets. Short ones go eight at a time.
func MD5(sums [][md5.Size]byte, data []byte, offsets []uint32) {
	const short = 4 * md5.BlockSize
	var (
		messages [md5Lanes][]byte
		results  [md5Lanes]*[md5.Size]byte
		lanes    int
	)
	for i := range sums {
		message := data[offsets[i]:offsets[i+1]]
		if !accelerated || len(message) > short {
			sums[i] = md5.Sum(message)
			continue
		}
		messages[lanes], results[lanes] = message, &sums[i]
		if lanes++; lanes == md5Lanes {
			md5Together(results[:], messages[:])
			lanes = 0
		}
	}
	md5Together(results[:lanes], messages[:lanes])
}

func md5Together(sums []*[md5.Size]byte, messages [][]byte) {
	const lengthAt = md5.BlockSize - 8
	var state [4][md5Lanes]uint32
	for lane := range md5Lanes {
		state[0][lane], state[1][lane], state[2][lane], state[3][lane] = 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476
	}
	for at, left := 0, len(messages); left > 0; at += md5.BlockSize {
		var blocks [md5Lanes][md5.BlockSize]byte
		for lane, message := range messages {
			rest := len(message) - at
			if rest >= 0 && copy(blocks[lane][:], message[at:]) < md5.BlockSize {
				blocks[lane][rest] = 0x80
			}
			if rest < lengthAt {
				binary.LittleEndian.PutUint64(blocks[lane][lengthAt:], 8*uint64(len(message)))
			}
		}
		md5AVX2(&state, &blocks, &md5Sines)
		for lane, message := range messages {
			if (len(message)+8)&^(md5.BlockSize-1) == at {
				for word := range state {
					binary.LittleEndian.PutUint32(sums[lane][4*word:], state[word][lane])
				}
				left--
			}
		}
	}
}
