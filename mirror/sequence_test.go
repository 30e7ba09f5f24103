package mirror

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
)

func TestSequenceRepeatsNoValueAfterACrash(t *testing.T) {
	fs, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	def := newTable(catalog.FirstUserID, "t", 0, bigint)
	q := &catalog.Sequence{ID: def.ID + 1, Counter: def.ID + 1, Name: "s", Start: -50, Increment: 3, Min: math.MinInt64, Max: math.MaxInt64}
	def.Columns[0].Sequence = q
	last := q.Start - 1
	for life := range 20 {
		s, err := Open("data", Options{FS: fs})
		check(t, err)
		for range 1 + random.IntN(8) {
			values := make([]int64, 1+random.IntN(20))
			check(t, s.NextValues(t.Context(), q, values))
			if values[0] <= last {
				t.Fatalf("after %d crashes, %d follows %d", life, values[0], last)
			}
			last = values[len(values)-1]
		}
		if life == 0 { // the transaction that makes a sequence may use it before it commits
			transact(t, s, func(txn *Txn) error { return put(txn, def) })
		}
		fs = fs.CrashClone(vfs.CrashCloneCfg{})
		check(t, s.Close())
	}
}
