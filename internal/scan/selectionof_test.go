package scan_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndb/tarn/internal/scan"
)

func TestSelectionOfHoldsExactlyItsPositionsAtEveryDensity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int64{1, 100, 70_000, 1 << scan.RowBits} {
		var positions []int64
		for range 6 {
			segment := random.Int64N(3) << scan.RowBits
			for range random.IntN(9000) {
				positions = append(positions, segment|random.Int64N(rows))
			}
		}
		want := slices.Compact(slices.Sorted(slices.Values(positions)))
		if got := scan.SelectionOf(positions); !slices.Equal(got.Positions(), want) || got.Len() != int64(len(want)) {
			t.Errorf("in segments of %d rows, %d positions became %d", rows, len(want), got.Len())
		}
	}
}
