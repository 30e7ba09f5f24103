package key

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/tarndb/tarn/internal/column"
)

func TestSeekFindsTheSamePlaceFromAnyGuess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		entries, b := make([][]byte, 1+random.IntN(40)), newBlock()
		for i := range entries {
			entries[i] = []byte{byte(random.IntN(12)), byte(random.IntN(3))}
		}
		slices.SortFunc(entries, bytes.Compare)
		for _, entry := range entries {
			b.entries.AppendBytes(entry)
			column.Append(b.numbers, int32(0))
		}
		b.pack()
		prefix, past := byte(random.IntN(13)), random.IntN(2)
		want := sort.Search(len(entries), func(i int) bool { return int(entries[i][0]) >= int(prefix)+past })
		for guess := range len(entries) + 2 {
			if got := b.seek([]byte{prefix}, past == 1, guess); got != want {
				t.Fatalf("%d (past: %d) in %v from %d is at %d, not %d", prefix, past, entries, guess, got, want)
			}
		}
	}
}
