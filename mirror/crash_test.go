package mirror

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The script's commit n gives keys n and up the value n, through a file or the log by turns, stores n as
// its progress, and moves a pin every third time. So the progress that survives says what else must. The table takes
// another storage every other time, and a run begins at any of them.
const scriptSteps = 10

func scriptRows(step int) []string { return series(step, step+2+step%2*30, "%d|"+strconv.Itoa(step)) }

func scriptState(steps int) []string {
	last := map[int]string{}
	for step := 1; step <= steps; step++ {
		for i, row := range scriptRows(step) {
			last[step+i] = row
		}
	}
	var rows []string
	for _, row := range last {
		rows = append(rows, row)
	}
	return rows
}

var scriptTable = newTable(catalog.FirstUserID, "t", 1, bigint, text)

// scriptStorage returns the storage that a run wants from a step on.
func scriptStorage(run, step int) catalog.Storage {
	turn := run + (step-1)/2
	model := catalog.Models[turn%len(catalog.Models)]
	storage := catalog.Storage{Model: model, Compression: model.Compressions()[turn%len(model.Compressions())]}
	if turn%3 > 0 {
		storage.Distribution, storage.Buckets = []catalog.ColumnID{1}, turn%3*2
	}
	if turn%5 > 1 {
		storage.Clustering = []catalog.ClusterColumn{{ID: 2, Descending: true}}
	}
	return storage
}

func runScriptStep(s *Store, run, step int) error {
	txn, id := s.Begin(), scriptTable.ID
	defer txn.Rollback()
	if step%2 == 1 {
		def := scriptTable.Clone()
		def.Storage = scriptStorage(run, step)
		if err := put(txn, def); err != nil {
			return err
		}
	}
	if err := txn.Upsert(id, batchOf(scriptTable.Types(), scriptRows(step)...), nil); err != nil {
		return err
	}
	if txn.SetProgress(id, []byte(strconv.Itoa(step))); step%3 == 1 {
		txn.Follow(id, id)
	}
	return txn.Commit(ctx, nil)
}

func scriptOptions(fs vfs.FS) Options {
	options := Options{FS: fs, limits: smallLimits()}
	options.limits.logBytes = 2 << 10
	return options
}

// checkScriptState opens what a crash left, and holds it to one of the given numbers of steps.
func checkScriptState(t *testing.T, fs vfs.FS, allowed ...int) {
	t.Helper()
	s, err := Open("data", scriptOptions(fs))
	check(t, err)
	defer s.Close()
	v, id := s.Pin(), scriptTable.ID
	defer v.Release()
	steps, _ := strconv.Atoi(string(v.Progress(id)))
	if !slices.Contains(allowed, steps) {
		t.Fatalf("%d commits survived, want one of %v", steps, allowed)
	}
	if steps > 0 {
		wantRows(t, "rows", scanRows(t, v.Table(id), scriptTable), scriptState(steps)...)
		changes, err := v.Changes(id, id)
		check(t, err)
		wantRows(t, "pinned rows", scanRows(t, changes.Previous, scriptTable), scriptState(steps-(steps-1)%3)...)
		wantBuckets(t, v.Table(id), []catalog.ColumnID{1}, 2)
	}
	check(t, runScriptStep(s, 0, steps+1))
}

func TestCrashAtAnyWriteKeepsWholeCommits(t *testing.T) {
	for run := range catalog.Models {
		crashScriptAtEachWrite(t, run)
	}
}

func crashScriptAtEachWrite(t *testing.T, run int) {
	type crash struct {
		fs    *vfs.MemFS
		acked int
	}
	var (
		mu      sync.Mutex
		crashes []crash
		acked   int
		mem     = vfs.NewCrashableMem()
		random  = rand.New(rand.NewPCG(1, 2))
	)
	s := open(t, "data", scriptOptions(errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for percent := 0; percent <= 100 && op.Kind.ReadOrWrite() == errorfs.OpIsWrite; percent += 50 {
			crashes = append(crashes, crash{mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random}), acked})
		}
		return nil
	}))))
	for step := 1; step <= scriptSteps; step++ {
		check(t, runScriptStep(s, run, step))
		mu.Lock()
		acked = step
		mu.Unlock()
		if step%4 == 0 {
			check(t, s.Compact(ctx, scriptTable.ID))
			wantFit(t, s, scriptTable.ID)
		}
	}
	check(t, s.Close())
	for _, c := range crashes {
		checkScriptState(t, c.fs, c.acked, c.acked+1)
	}
	t.Logf("%d crashes", len(crashes))
}

func TestFullDiskFailsCommitsUntilSpaceReturns(t *testing.T) {
	for _, outage := range []int{1, 5} {
		for first, reached := 0, true; reached; first++ {
			reached = runScriptThroughOutage(t, first, outage)
		}
	}
}

// runScriptThroughOutage fails some consecutive writes, and reports whether the script got as far as them.
func runScriptThroughOutage(t *testing.T, first, length int) bool {
	var (
		mu     sync.Mutex
		writes = -1 << 30
		mem    = vfs.NewCrashableMem()
	)
	s, err := Open("data", scriptOptions(errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			if writes++; writes > first && writes <= first+length {
				return syscall.ENOSPC
			}
		}
		return nil
	}))))
	check(t, err)
	writes = 0
	// doubted is the latest step that was in doubt, which it stays when a later attempt fails.
	for step, doubted := 1, 0; step <= scriptSteps; {
		if err := runScriptStep(s, length, step); err != nil {
			if sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
				doubted = step
			} else {
				wantCode(t, err, sqlerr.DiskFull)
			}
			allowed := []int{step - 1, max(step-1, doubted)}
			checkScriptState(t, mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))}), allowed...)
			if step > 1 {
				wantRows(t, "rows after a failed commit", latestRows(t, s, scriptTable.ID), scriptState(step-1)...)
			}
			continue
		}
		if step++; step%4 == 0 {
			if err := s.Compact(ctx, scriptTable.ID); err != nil && !sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
				wantCode(t, err, sqlerr.DiskFull)
			}
		}
	}
	checkScriptState(t, mem.CrashClone(vfs.CrashCloneCfg{}), scriptSteps)
	_ = s.Close() // the outage may have come to it
	return writes > first
}
