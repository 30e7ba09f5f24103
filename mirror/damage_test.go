package mirror

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// withFlippedBit returns a copy of a file system in which one bit of a file differs.
func withFlippedBit(t *testing.T, mem *vfs.MemFS, path string, at int) *vfs.MemFS {
	clone := mem.CrashClone(vfs.CrashCloneCfg{})
	data, err := clone.UnsafeGetFileDataBuffer(path)
	check(t, err)
	data[at] ^= 1 << (at % 8)
	return clone
}

func sizeOfFile(t *testing.T, mem *vfs.MemFS, path string) int {
	info, err := mem.Stat(path)
	check(t, err)
	return int(info.Size())
}

func TestFlippedBitInSegmentIsReportedAndNeverServed(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := open(t, "data", Options{FS: mem, limits: smallLimits()})
	def := create(t, s, "t", 1, bigint, text, text, numeric, types.Text.Array())
	rows := append(series(0, 20, "%d|same|v%[1]d|%[1]d.5|{a,%[1]d}"), "20|NULL|NULL|NaN|NULL")
	upsert(t, s, def, rows...)
	path := s.visible.Table(def.ID).parts[0].segment.Path()
	check(t, s.Close())
	reported := 0
	for at := range sizeOfFile(t, mem, path) {
		s, err := Open("data", Options{FS: withFlippedBit(t, mem, path, at), limits: smallLimits()})
		check(t, err)
		v := s.Pin()
		if b, err := scanAll(v.Table(def.ID), def, def.ColumnIDs()); err != nil {
			wantCode(t, err, sqlerr.DataCorrupted)
			reported++
		} else {
			wantRows(t, "rows beside damaged padding", rowsOf(b), rows...)
		}
		var found scan.Matches
		b := emptyBatch(def, def.ColumnIDs())
		if err = v.Table(def.ID).Lookup(ctx, scan.Probe{Index: def.Key, Keys: batchOf(def.Types()[:1], "7")}, &found); err == nil {
			err = v.Table(def.ID).Fetch(ctx, found.Positions, def.ColumnIDs(), b)
		}
		if err != nil {
			wantCode(t, err, sqlerr.DataCorrupted)
		} else {
			wantRows(t, "row by key", rowsOf(b), rows[7])
		}
		v.Release()
		check(t, s.Close())
	}
	if size := sizeOfFile(t, mem, path); reported < size*3/4 {
		t.Fatalf("only %d of %d flips were reported", reported, size)
	}
}

func TestFlippedBitInLogOrLostEndIsAnError(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := open(t, "data", Options{FS: mem})
	for step := 1; step <= 3; step++ {
		check(t, runScriptStep(s, 0, step))
	}
	killed := mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))})
	check(t, s.Close())
	for how, mem := range map[string]*vfs.MemFS{"closed": mem, "killed": killed} {
		for at := range sizeOfFile(t, mem, "data/commit.log") {
			_, err := Open("data", Options{FS: withFlippedBit(t, mem, "data/commit.log", at)})
			if !sqlerr.Is(err, sqlerr.DataCorrupted) && !sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
				t.Fatalf("with byte %d of a %s store damaged, Open gave %v", at, how, err)
			}
			_, err = Open("data", Options{FS: withLogCut(t, mem, at, 100)})
			wantCode(t, err, sqlerr.DataCorrupted)
		}
	}
}

func TestSegmentCutShortWhileMappedFailsCompactionAlone(t *testing.T) {
	s := open(t, t.TempDir(), Options{limits: smallLimits()})
	def := create(t, s, "t", 1, bigint)
	upsert(t, s, def, series(0, 100, "%d")...)
	upsert(t, s, def, series(100, 200, "%d")...)
	upsert(t, s, def, "0")
	check(t, os.Truncate(s.visible.Table(def.ID).parts[0].segment.Path(), 0))
	wantCode(t, s.Compact(ctx, def.ID), sqlerr.IOError)
	sound := create(t, s, "sound", 1, bigint)
	upsert(t, s, sound, "1")
	wantRows(t, "the other table", latestRows(t, s, sound.ID), "1")
}

func TestTornWriteLosesOnlyItsCommit(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := open(t, "data", Options{FS: mem})
	check(t, runScriptStep(s, 0, 1))
	before := sizeOfFile(t, mem, "data/commit.log")
	check(t, runScriptStep(s, 0, 2))
	for size := before; size < sizeOfFile(t, mem, "data/commit.log"); size++ {
		checkScriptState(t, withLogCut(t, mem, size, 0), 1)
	}
}

// withLogCut returns a copy that has some of the unsynced data, and only the start of the log.
func withLogCut(t *testing.T, mem *vfs.MemFS, size, unsyncedPercent int) *vfs.MemFS {
	data, err := mem.UnsafeGetFileDataBuffer("data/commit.log")
	check(t, err)
	clone := mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rand.New(rand.NewPCG(1, 1))})
	file, err := clone.Create("data/commit.log", vfs.WriteCategoryUnspecified)
	check(t, err)
	_, err = file.Write(slices.Clone(data[:size]))
	check(t, err)
	return clone
}

func TestMissingSegmentFailsOnlyItsTable(t *testing.T) {
	options := Options{FS: vfs.NewMem(), limits: smallLimits()}
	s := open(t, "data", options)
	lost, sound := create(t, s, "lost", 1, bigint), create(t, s, "sound", 1, bigint)
	upsert(t, s, lost, series(0, 100, "%d")...)
	upsert(t, s, sound, series(0, 100, "%d")...)
	check(t, s.Close())
	check(t, options.FS.Remove(s.visible.Table(lost.ID).parts[0].segment.Path()))

	s = open(t, "data", options)
	wantRows(t, "the other table", latestRows(t, s, sound.ID), series(0, 100, "%d")...)
	transact(t, s, func(txn *Txn) error {
		_, err := scanAll(txn.View().Table(lost.ID), lost, lost.ColumnIDs())
		wantCode(t, err, sqlerr.DataCorrupted)
		return txn.Truncate(lost.ID)
	})
	check(t, s.Close())

	check(t, options.FS.Remove("data/commit.log"))
	_, err := Open("data", options)
	wantCode(t, err, sqlerr.DataCorrupted)
}

func readTree(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "commit.log"), []byte("tarn log\x02\x00\x00\x00 and then anything"), 0o600))
	before := readTree(t, dir)
	_, err := Open(dir, Options{})
	wantCode(t, err, sqlerr.ObjectNotInPrerequisiteState)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || !maps.EqualFunc(before, readTree(t, dir), bytes.Equal) {
		t.Fatal("the directory was changed")
	}
}

func TestSecondStoreOnOneDirectoryIsRefused(t *testing.T) {
	const variable = "MIRROR_TEST_LOCKED_DIR"
	dir, isChild := os.LookupEnv(variable)
	if !isChild {
		dir = t.TempDir()
		open(t, dir, Options{})
	}
	_, err := Open(dir, Options{})
	wantCode(t, err, sqlerr.ObjectInUse)
	if !isChild {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+dir)
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("in another process: %v\n%s", err, output)
		}
	}
}

// indexedStore leaves a closed store whose key and one other index are in Badger, and returns a check of both.
func indexedStore(t *testing.T, dir string) (verify func() *Store) {
	const rows = 20_000
	s := open(t, dir, Options{limits: smallLimits()})
	def := newTable(catalog.FirstUserID, "t", 1, bigint, text)
	def.Indexes = []catalog.Index{{Name: "i", Columns: []catalog.ColumnID{2}}}
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	upsert(t, s, def, series(0, rows, "%d|v%[1]d")...)
	check(t, s.Compact(ctx, def.ID))
	check(t, s.Close())
	return func() *Store {
		s := open(t, dir, Options{limits: smallLimits()})
		v := s.Pin()
		defer v.Release()
		for at := 5; at < rows; at += 1999 {
			want := series(at, at+1, "0:%d|v%[1]d")
			byKey := scan.Probe{Index: def.Key, Keys: batchOf([]types.Type{bigint}, series(at, at+1, "%d")...)}
			wantRows(t, "by key", lookupRows(t, v.Table(def.ID), def, byKey, def.ColumnIDs()), want...)
			byValue := scan.Probe{Index: def.Indexes[0].Columns, Keys: batchOf([]types.Type{text}, series(at, at+1, "v%d")...)}
			wantRows(t, "by value", lookupRows(t, v.Table(def.ID), def, byValue, def.ColumnIDs()), want...)
		}
		return s
	}
}

func servedFromBadger(s *Store) bool {
	indexes := s.visible.tables[0].snapshot.parts[0].segment.knownIndexes()
	return len(indexes) == 2 && indexes[0].Kept() && indexes[1].Kept()
}

func TestDamagedBadgerFilesAreRebuilt(t *testing.T) {
	dir := t.TempDir()
	verify := indexedStore(t, dir)
	sound := readTree(t, filepath.Join(dir, "index"))
	if s := verify(); !servedFromBadger(s) || s.Close() != nil {
		t.Fatal("after a restart, look-ups did not use Badger")
	}
	flip := func(at func(size int) int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[at(len(data))] ^= 0x40
			return data
		}
	}
	for name, damage := range map[string]func([]byte) []byte{
		"deleted": nil, "cut": func(data []byte) []byte { return data[:len(data)/2] },
		"head": flip(func(size int) int { return min(21, size-1) }), "middle": flip(func(size int) int { return size / 2 }),
		"tail": flip(func(size int) int { return size - 2 }),
	} {
		for victim := range sound {
			if len(sound[victim]) == 0 {
				continue
			}
			check(t, os.RemoveAll(filepath.Dir(victim)))
			check(t, os.Mkdir(filepath.Dir(victim), 0o700))
			for path, data := range sound {
				if path != victim {
					check(t, os.WriteFile(path, data, 0o600))
				} else if damage != nil {
					check(t, os.WriteFile(path, damage(slices.Clone(data)), 0o600))
				}
			}
			s := verify()
			check(t, s.Compact(ctx, catalog.FirstUserID))
			check(t, s.Close())
			if s = verify(); !servedFromBadger(s) || s.Close() != nil {
				t.Fatalf("with %s %s, the indexes did not return to Badger", victim, name)
			}
		}
	}
}

func TestClosedStoreHoldsNoFileOrMapping(t *testing.T) {
	if _, err := os.Stat("/proc/self/maps"); err != nil {
		t.Skip("there is no /proc")
	}
	dir := t.TempDir()
	s := indexedStore(t, dir)()
	held := func() (paths []string) {
		mappings, err := os.ReadFile("/proc/self/maps")
		check(t, err)
		paths = strings.Split(string(mappings), "\n")
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			paths = append(paths, target)
		}
		return slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, dir) })
	}
	v := s.Pin()
	check(t, s.Close())
	if def := v.Catalog().Tables()[0]; len(held()) != 1 || len(scanRows(t, v.Table(def.ID), def)) == 0 {
		t.Fatalf("a pinned version should hold one mapping, not %q", held())
	}
	v.Release()
	wantRows(t, "held", held())
}
