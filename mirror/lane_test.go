package mirror

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLanesNeverShareARowID(t *testing.T) {
	const lent = 12345
	random := rand.New(rand.NewPCG(1, 1))
	for lanes := 1; lanes <= 4; lanes++ {
		var runs [][2]uint64
		for number := range lanes {
			txn := &Txn{lane: Lane{number, lanes}.after(lent)}
			for range 1000 {
				n := uint64(random.IntN(writeRows + 1))
				before := txn.takeRowIDs(n)
				if runs = append(runs, [2]uint64{before, before + n}); before < lent || txn.lane.last < before+n {
					t.Fatalf("lane %d of %d took %d ids after %d, and says that its last is %d", number, lanes, n, before, txn.lane.last)
				}
			}
		}
		slices.SortFunc(runs, func(a, b [2]uint64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
		for i := 1; i < len(runs); i++ {
			if runs[i][0] < runs[i-1][1] {
				t.Fatalf("with %d lanes, %v overlaps %v", lanes, runs[i], runs[i-1])
			}
		}
	}
}
