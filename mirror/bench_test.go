//go:build unix

package mirror

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

var orderTypes = []types.Type{
	bigint, bigint, types.Int4.Type(), numeric.WithMod(12, 2), types.Float8.Type(), types.Bool.Type(),
	types.TimestampTZ.Type(), text, text, text,
}

// orders makes batches of ten columns. Only the key is drawn anew each time, so that making them costs little.
type orders struct {
	random *rand.Rand
	batch  *column.Batch
}

func newOrders(rows int) *orders {
	o := &orders{random: rand.New(rand.NewPCG(1, 2))}
	texts := make([]string, rows)
	for i := range texts {
		r := o.random
		texts[i] = fmt.Sprintf("0|%d|%d|%d.%02d|%g|%t|2026-01-01 00:00:%02d|city %d|status %d|note %016x",
			r.IntN(1e6), r.IntN(10), r.IntN(1e4), r.IntN(100), r.Float64(), i%2 == 0, i%60, r.IntN(200), r.IntN(5), r.Uint64())
	}
	o.batch = batchOf(orderTypes, texts...)
	return o
}

func (o *orders) next(keys int64) *column.Batch {
	ids := column.Values[int64](o.batch.Columns[0])
	for i := range ids {
		ids[i] = o.random.Int64N(keys)
	}
	return o.batch
}

func ingest(b *testing.B, s *Store, def *catalog.Table, events int) {
	const batchRows, commitRows = 4000, 100_000
	o := newOrders(commitRows)
	for range events / commitRows {
		transact(b, s, func(txn *Txn) (err error) {
			batch := o.next(int64(events / 2))
			for lo := 0; lo < commitRows && err == nil; lo += batchRows {
				err = txn.Upsert(def.ID, batch.Slice(lo, lo+batchRows), nil)
			}
			return err
		})
	}
}

// processTime returns the user and system time of the process, which takes in compaction and collection.
func processTime(b *testing.B) (user, system time.Duration) {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}

// reportCPU returns a function that reports the time used since, for each of n things.
func reportCPU(b *testing.B, unit string) func(n int) {
	user, system := processTime(b)
	return func(n int) {
		u, s := processTime(b)
		b.ReportMetric(float64(u-user)/float64(n), "user-ns/"+unit)
		b.ReportMetric(float64(s-system)/float64(n), "sys-ns/"+unit)
	}
}

func BenchmarkUpsertTenMillion(b *testing.B) {
	const events = 10_000_000
	report := reportCPU(b, "event")
	for b.Loop() {
		s := open(b, b.TempDir(), Options{})
		def := create(b, s, "orders", 1, orderTypes...)
		ingest(b, s, def, events)
		b.ReportMetric(float64(segmentCount(s, def.ID)), "segments")
		check(b, s.Close())
	}
	report(b.N * events)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
}

// BenchmarkFilledTable measures what is done to a table of 4M events.
func BenchmarkFilledTable(b *testing.B) {
	const events = 4_000_000
	dir := b.TempDir()
	s := open(b, dir, Options{})
	def := create(b, s, "orders", 1, orderTypes...)
	ingest(b, s, def, events)
	check(b, s.Compact(ctx, def.ID))
	random := rand.New(rand.NewPCG(3, 4))
	query := func(b *testing.B, s *Store) {
		v := s.Pin()
		defer v.Release()
		var found scan.Matches
		keys := column.BatchOf(column.Of(bigint, random.Int64N(events/2)))
		check(b, v.Table(def.ID).Lookup(ctx, scan.Probe{Index: def.Key, Keys: keys}, &found))
		check(b, v.Table(def.ID).Fetch(ctx, found.Positions, def.ColumnIDs(), column.NewBatch(orderTypes)))
	}
	for _, rows := range []int{1, 100} {
		b.Run(fmt.Sprint("commit of ", rows), func(b *testing.B) {
			o, report := newOrders(rows), reportCPU(b, "op")
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				transact(b, s, func(txn *Txn) error { return txn.Upsert(def.ID, o.next(events/2), nil) })
				times = append(times, time.Since(start))
			}
			report(b.N)
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
			b.ReportMetric(float64(segmentCount(s, def.ID)), "segments")
		})
	}
	b.Run("point query", func(b *testing.B) {
		defer func(report func(int)) { report(b.N) }(reportCPU(b, "op"))
		for b.Loop() {
			query(b, s)
		}
	})
	check(b, s.Close())
	b.Run("restart and query", func(b *testing.B) {
		for b.Loop() {
			s := open(b, dir, Options{})
			query(b, s)
			check(b, s.Close())
		}
	})
}

func BenchmarkFetchScatteredWideRows(b *testing.B) {
	const rows, columns, fetched = 1 << 20, 100, 100_000
	s, o := open(b, b.TempDir(), Options{}), newOrders(column.BatchRows)
	wide := &column.Batch{Rows: o.batch.Rows, Columns: slices.Repeat(o.batch.Columns, columns/len(orderTypes))}
	def := create(b, s, "wide", 0, wide.Types()...)
	transact(b, s, func(txn *Txn) (err error) {
		for i := 0; i < rows && err == nil; i += wide.Rows {
			err = txn.Insert(def.ID, wide)
		}
		return err
	})
	v := s.Pin()
	defer v.Release()
	all, err := scanAll(v.Table(def.ID), def, []catalog.ColumnID{catalog.Position})
	check(b, err)
	positions := column.Values[int64](all.Columns[0])
	o.random.Shuffle(rows, func(i, j int) { positions[i], positions[j] = positions[j], positions[i] })
	dst := column.NewBatch(def.Types())
	report := reportCPU(b, "value")
	for b.Loop() {
		for chunk := range slices.Chunk(positions[:fetched], column.BatchRows) {
			dst.Reset()
			check(b, v.Table(def.ID).Fetch(ctx, chunk, def.ColumnIDs(), dst))
		}
	}
	report(b.N * fetched * columns)
}
