package mirror

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

func storedRows(s *Store, id catalog.ID) (rows int) {
	v := s.Pin()
	defer v.Release()
	for _, p := range v.Table(id).parts {
		rows += p.segment.Rows()
	}
	return rows
}

func TestOneRowCommitsLeaveFewSegmentsInOrder(t *testing.T) {
	s := open(t, "data", Options{FS: vfs.NewMem()})
	def := create(t, s, "t", 1, bigint, text)
	rows := series(0, 3000, "%d|%0200[1]d")
	for _, row := range rows {
		upsert(t, s, def, row)
	}
	eventually(t, "segments are few", func() bool { return segmentCount(s, def.ID) <= 20 })
	if !slices.Equal(latestRows(t, s, def.ID), rows) {
		t.Fatal("the rows are not those written, in the order written")
	}
}

func TestQuietTableIsTidiedAndIndexed(t *testing.T) {
	options := Options{limits: limitsFor(nil)}
	options.limits.quietAfter = 10 * time.Millisecond
	s := open(t, t.TempDir(), options)
	def := create(t, s, "t", 1, bigint, text)
	upsert(t, s, def, series(0, 60_000, "%d|old")...)
	upsert(t, s, def, series(0, 30_000, "%d|new")...)
	eventually(t, "old rows and their file are gone, and the rest are indexed", func() bool {
		v := s.Pin()
		defer v.Release()
		parts := v.Table(def.ID).parts
		files, err := s.fs.List(s.segmentDir())
		check(t, err)
		return storedRows(s, def.ID) == 60_000 && len(files) == len(parts) &&
			!slices.ContainsFunc(parts, func(p part) bool { return !p.segment.index(def, def.Key).Kept() })
	})
}

func TestRepeatedlySkippedRowsAreDropped(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 1, bigint)
	upsert(t, s, def, series(0, 5000, "%d")...)
	transact(t, s, func(txn *Txn) error {
		return txn.Delete(def.ID, positionsOf(t, txn.View().Table(def.ID), def, series(4500, 5000, "%d")...))
	})
	for _, c := range []struct{ searches, wantStored int }{{1, 5000}, {400, 4500}} {
		for range c.searches {
			probe := scan.Probe{Index: def.Key, Keys: &column.Batch{Rows: 1}, Pick: scan.Last}
			wantRows(t, "greatest", lookupRows(t, s.visible.Table(def.ID), def, probe, def.Key), "0:4499")
		}
		_, err := s.tidy(ctx, def.ID, false)
		check(t, err)
		if got := storedRows(s, def.ID); got != c.wantStored {
			t.Fatalf("after %d searches, %d rows are stored, want %d", c.searches, got, c.wantStored)
		}
	}
}

func TestSmallChangeToLargeTableStaysSmall(t *testing.T) {
	mem := vfs.NewMem()
	options := Options{FS: mem, limits: smallLimits()}
	options.limits.logBytes = 1 << 20
	s := open(t, "data", options)
	def, follower := create(t, s, "t", 1, bigint, text), create(t, s, "follower", 0, bigint)
	upsert(t, s, def, series(0, 50_000, "%d|a")...)
	upsert(t, s, def, series(0, 9000, "%d1|b")...)
	transact(t, s, func(txn *Txn) error {
		txn.Follow(follower.ID, def.ID)
		return nil
	})
	before := sizeOfFile(t, mem, "data/commit.log")
	upsert(t, s, def, "30000|c")
	if grown := sizeOfFile(t, mem, "data/commit.log") - before; grown > 200 {
		t.Errorf("a commit of one row took %d bytes", grown)
	}
	check(t, s.Compact(ctx, def.ID))
	check(t, s.Close())

	s = open(t, "data", options)
	changes, err := s.visible.Changes(follower.ID, def.ID)
	check(t, err)
	for want, table := range map[string]scan.Table{"30000|c": changes.Added, "30000|a": changes.Removed} {
		wantRows(t, "change", scanRows(t, table, def), want)
		if parts, _ := table.Parts(ctx); len(parts) != 1 || parts[0].Granules() != 1 || segmentCount(s, def.ID) != 1 {
			t.Errorf("reading %s takes more than a granule of one segment", want)
		}
	}
}

func TestStatsAreNearTheTruth(t *testing.T) {
	const rows = 20_000
	s := openSmall(t)
	def := create(t, s, "t", 0, bigint, text, types.Float8.Type())
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = fmt.Sprintf("%d|city %03d|%s", i-5, i%300, []string{null, "1", "2", "3"}[i%4])
	}
	transact(t, s, func(txn *Txn) error { return txn.Insert(def.ID, batchOf(def.Types(), texts...)) })
	for id, want := range map[catalog.ColumnID]struct {
		distinct, nulls, width float64
		bounds                 string
	}{1: {rows, 0, 8, "-5|19994"}, 2: {300, 0, 12, "city 000|city 299"}, 3: {3, 0.25, 8, "1|3"}} {
		got := s.visible.Table(def.ID).Stats(id)
		if math.Abs(got.Distinct/want.distinct-1) > 0.15 || math.Abs(got.NullFraction-want.nulls) > 0.01 || math.Abs(got.Width-want.width) > 1.01 {
			t.Errorf("column %d is described as %+v, want %+v", id, got, want)
		}
		wantRows(t, "bounds", rowsOf(column.BatchOf(got.Min, got.Max)), want.bounds)
	}
}
