package mirror

import (
	"cmp"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
)

func TestRowsExpireByTheTimeOfTheirInsertionThroughUpdatesMergesAndRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := Options{FS: vfs.NewMem(), limits: smallLimits()}
		s := open(t, "data", options)
		def := create(t, s, "t", 1, bigint, text)
		sweep := func(want ...string) {
			t.Helper()
			for more := true; more; {
				transact(t, s, func(txn *Txn) error {
					positions, err := txn.View().Expired(ctx, def.ID, time.Now(), 1000)
					more = len(positions) >= 1000
					return cmp.Or(err, txn.Delete(def.ID, positions))
				})
			}
			wantRows(t, "rows", latestRows(t, s, def.ID), want...)
		}
		upsert(t, s, def, series(0, 5000, "%d|old")...)
		time.Sleep(time.Hour)
		upsert(t, s, def, series(4990, 5010, "%d|new")...)
		def = alterStorage(t, s, def, catalog.Storage{TimeToLive: 2 * time.Hour, Distribution: []catalog.ColumnID{1}, Buckets: 8})
		check(t, s.Compact(ctx, def.ID))
		time.Sleep(time.Hour - time.Millisecond)
		sweep(append(series(0, 4990, "%d|old"), series(4990, 5010, "%d|new")...)...)

		for _, want := range [][]string{series(5000, 5010, "%d|new"), nil} {
			check(t, s.Close())
			s = open(t, "data", options)
			time.Sleep(time.Second)
			sweep(want...)
			time.Sleep(time.Hour - 2*time.Second)
			sweep(want...)
			time.Sleep(time.Second)
		}
	})
}

func TestTimelineStaysShortAndIsNeverEarly(t *testing.T) {
	var l timeline
	random, steps := rand.New(rand.NewPCG(1, 2)), []uint64{1 << 32}
	for id := 1; id <= 300_000; id++ {
		steps = append(steps, steps[id-1]+uint64(random.IntN(3)*random.IntN(1+id%1000)))
		l.note(milestone{steps[id], uint64(id)})
	}
	if len(l.milestones) > thinningLength {
		t.Errorf("there are %d milestones", len(l.milestones))
	}
	at, now := func(step uint64) time.Time { return time.UnixMilli(int64(step) * milestoneStep.Milliseconds()) }, steps[len(steps)-1]
	for id := 1; id < len(steps); id += 7 {
		late := steps[id] + 1 + (now-steps[id])/agePrecision
		if l.lastBefore(at(steps[id])) >= int64(id) || l.lastBefore(at(late)) < int64(id) {
			t.Fatalf("row %d is not dated from step %d to step %d", id, steps[id], late)
		}
	}
}
