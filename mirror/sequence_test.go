package mirror

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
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

func TestFailedSetValueIsNotFoundAfterACrash(t *testing.T) {
	var full atomic.Bool
	mem := vfs.NewCrashableMem()
	s := open(t, "data", Options{FS: errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWriteAt && full.Swap(false) {
			return syscall.ENOSPC
		}
		return nil
	}))})
	def, values := newTable(catalog.FirstUserID, "t", 0, bigint), make([]int64, 10)
	q := &catalog.Sequence{ID: def.ID + 1, Counter: def.ID + 1, Name: "s", Start: 1, Increment: 1, Min: 1, Max: math.MaxInt64}
	def.Columns[0].Sequence = q
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	check(t, s.NextValues(t.Context(), q, values))
	full.Store(true)
	wantCode(t, s.SetValue(t.Context(), q, 1, false), sqlerr.DiskFull)
	check(t, open(t, "data", Options{FS: mem.CrashClone(vfs.CrashCloneCfg{})}).NextValues(t.Context(), q, values))
	if values[0] <= 10 {
		t.Fatalf("%d was handed out again", values[0])
	}
}
