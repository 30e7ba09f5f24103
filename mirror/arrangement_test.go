package mirror

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// randomStorage returns any form, with any distribution and clustering on the first three columns.
func randomStorage(random *rand.Rand) (s catalog.Storage) {
	s.Model = catalog.Models[random.IntN(len(catalog.Models))]
	s.Compression = s.Model.Compressions()[random.IntN(len(s.Model.Compressions()))]
	for _, i := range random.Perm(3)[:random.IntN(3)] {
		s.Distribution, s.Buckets = append(s.Distribution, catalog.ColumnID(i+1)), []int{1, 4, 6, 64}[random.IntN(4)]
	}
	for _, i := range random.Perm(3)[:random.IntN(3)] {
		s.Clustering = append(s.Clustering, catalog.ClusterColumn{ID: catalog.ColumnID(i + 1), Descending: random.IntN(2) == 0})
	}
	return s
}

func bucketsOfRows(def *catalog.Table, rows *column.Batch, key []catalog.ColumnID, buckets int) []int32 {
	found, vectors := make([]int32, rows.Rows), []*column.Vector(nil)
	for _, id := range key {
		vectors = append(vectors, rows.Columns[def.Ordinal(id)])
	}
	new(bucket.Hasher).Assign(found, vectors, buckets)
	return found
}

// wantFit requires that every segment of a table has its form, and its rows by bucket and then by clustering key.
func wantFit(t failer, s *Store, id catalog.ID) {
	t.Helper()
	v := s.Pin()
	defer v.Release()
	snapshot := v.Table(id)
	def, storage := snapshot.def, snapshot.def.Storage
	for i, report := range snapshot.Segments() {
		if !report.Fits || report.Form.Model != storage.Model || report.Form.Compression != storage.Compression {
			t.Fatalf("a segment is %+v in a table that wants %+v", report, storage)
		}
		rows, err := scanAll(&Snapshot{def: def, parts: snapshot.parts[i : i+1]}, def, def.ColumnIDs())
		check(t, err)
		buckets := bucketsOfRows(def, rows, storage.Distribution, storage.Buckets)
		for row := 1; row < rows.Rows; row++ {
			order := int(buckets[row] - buckets[row-1])
			for _, c := range storage.Clustering {
				if values := rows.Columns[def.Ordinal(c.ID)]; order == 0 {
					if order = column.Compare(values, row, values, row-1); c.Descending {
						order = -order
					}
				}
			}
			if order < 0 {
				t.Fatalf("rows %q are out of order for %+v", rowsOf(rows.Slice(row-1, row+1)), storage)
			}
		}
	}
}

// wantBuckets holds Divide and Within to the hash of each row.
func wantBuckets(t failer, s *Snapshot, key []catalog.ColumnID, buckets int) {
	t.Helper()
	all, err := scanAll(s, s.def, s.def.ColumnIDs())
	check(t, err)
	want, texts := make([][]string, buckets), rowsOf(all)
	for row, b := range bucketsOfRows(s.def, all, key, buckets) {
		want[b] = append(want[b], texts[row])
	}
	tables, err := s.Divide(ctx, key, buckets)
	check(t, err)
	for b, table := range tables {
		wantRows(t, fmt.Sprint("bucket ", b), scanRows(t, table, s.def), want[b]...)
	}
	within := map[string]bool{}
	for _, row := range scanRows(t, s.Within(key, buckets, []int32{int32(buckets / 2)}), s.def) {
		within[row] = true
	}
	loose := 0
	for _, report := range s.Segments() {
		if !report.Fits || report.Buckets == 0 || report.Buckets%buckets != 0 || !slices.Equal(key, s.def.Storage.Distribution) {
			loose += report.Rows
		}
	}
	if slices.ContainsFunc(want[buckets/2], func(row string) bool { return !within[row] }) || len(within) > len(want[buckets/2])+loose {
		t.Fatalf("%d rows are within a bucket of %d, beside %d loose ones", len(within), len(want[buckets/2]), loose)
	}
}

func alterStorage(t failer, s *Store, def *catalog.Table, storage catalog.Storage) *catalog.Table {
	t.Helper()
	def = def.Clone()
	def.Storage = storage
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	return def
}

func allFit(s *Store, id catalog.ID) bool {
	v := s.Pin()
	defer v.Release()
	return !slices.ContainsFunc(v.Table(id).Segments(), func(r SegmentReport) bool { return !r.Fits })
}

func TestAlteredStorageIsFollowedInTheBackgroundWhileWritesGoOn(t *testing.T) {
	options := Options{FS: vfs.NewMem(), limits: limitsFor(nil)}
	options.limits.quietAfter, options.limits.inlineBytes = 2*time.Millisecond, 4<<10
	s := open(t, "data", options)
	def, rows := create(t, s, "t", 1, bigint, text), series(0, 5000, "%d|%[1]d")
	upsert(t, s, def, rows...)
	for _, model := range catalog.Models {
		def = alterStorage(t, s, def, catalog.Storage{
			Model: model, Distribution: []catalog.ColumnID{1}, Buckets: 2 + len(model), Clustering: []catalog.ClusterColumn{{ID: 2}},
		})
		for i := range 30 {
			rows[i*100] = fmt.Sprint(i*100, "|", model, i)
			upsert(t, s, def, rows[i*100])
		}
		eventually(t, "every segment fits", func() bool { return allFit(s, def.ID) })
		wantRows(t, "rows", latestRows(t, s, def.ID), rows...)
	}
}

func TestFilesDoNotGrowWithBuckets(t *testing.T) {
	const commits = 12
	s := open(t, "data", Options{FS: vfs.NewMem(), limits: smallLimits()})
	def := alterStorage(t, s, create(t, s, "t", 1, bigint, text), catalog.Storage{Distribution: []catalog.ColumnID{1}, Buckets: 64})
	for i := range commits {
		upsert(t, s, def, series(i*500, i*500+500, "%d|x")...)
	}
	before := segmentCount(s, def.ID)
	check(t, s.Compact(ctx, def.ID))
	if after := segmentCount(s, def.ID); before != commits || after != 1 {
		t.Errorf("%d commits made %d segments, and compaction %d", commits, before, after)
	}
	wantFit(t, s, def.ID)
}
