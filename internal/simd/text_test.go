package simd

import (
	"crypto/md5"
	"math/rand/v2"
	"strings"
	"testing"
)

func letters(random *rand.Rand, n, kinds int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + random.IntN(kinds))
	}
	return string(text)
}

func TestIndexAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 20_000 {
		kinds := 1 + random.IntN(12)
		s, sought := letters(random, random.IntN(400), kinds), letters(random, random.IntN(6), kinds)
		if at := random.IntN(2 * (len(s) + 1)); at < len(s) {
			sought = s[at:min(at+random.IntN(50), len(s))]
		}
		if got, want := Index(s, sought), strings.Index(s, sought); got != want {
			t.Fatalf("Index(%q, %q) = %d, want %d", s, sought, got, want)
		}
	}
}

func TestMD5AgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	data, offsets := []byte("before"), []uint32{6}
	for _, length := range random.Perm(301) {
		data = append(data, letters(random, length, 256)...)
		offsets = append(offsets, uint32(len(data)))
	}
	sums := make([][md5.Size]byte, len(offsets)-1)
	MD5(sums, data, offsets)
	for i, got := range sums {
		if message := data[offsets[i]:offsets[i+1]]; got != md5.Sum(message) {
			t.Errorf("a message of %d bytes has the sum %x, want %x", len(message), got, md5.Sum(message))
		}
	}
}
