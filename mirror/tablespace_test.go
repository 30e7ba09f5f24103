package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/objstore/faulty"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/remote"
)

func addTablespace(t failer, s *Store, name string) {
	t.Helper()
	transact(t, s, func(txn *Txn) error {
		return txn.SetCatalog(txn.View().Catalog().PutTablespace(catalog.Tablespace{ID: txn.NewID(), Name: name, Location: "/" + name}))
	})
}

// placed reports whether every file of a table is where the table wants it.
func placed(s *Store, id catalog.ID) bool {
	v := s.Pin()
	defer v.Release()
	home, _ := v.catalog.Tablespace(v.Table(id).def.Storage.Tablespace)
	return !slices.ContainsFunc(v.Table(id).parts, func(p part) bool {
		if c := p.segment.cold; c != nil {
			return c.tablespace != home.ID || !c.space.tenant().owns(c.name)
		}
		return home.ID != 0 && !p.segment.inMemory()
	})
}

func wantPlaced(t failer, s *Store, id catalog.ID) {
	t.Helper()
	if !placed(s, id) {
		t.Fatalf("a segment of table %d is out of place", id)
	}
}

// coldStore is a store with a table of 1,000 rows in a faulty tablespace, and what the table should hold.
type coldStore struct {
	*Store
	t       *testing.T
	dir     string
	options Options
	bucket  *faulty.Store
	def     *catalog.Table
	want    map[int]string
}

func newColdStore(t *testing.T, disk vfs.FS, background bool) *coldStore {
	folder, err := objstore.Open("/far", objstore.Options{FS: vfs.NewMem()})
	check(t, err)
	c := &coldStore{t: t, dir: "data", bucket: faulty.New(folder), want: map[int]string{}}
	if disk == nil {
		c.dir = t.TempDir()
	}
	c.options = Options{FS: disk, limits: smallLimits(), Cache: remote.Options{Wait: time.Minute}}
	c.options.openObjects = func(string, objstore.Options) (objstore.Store, error) { return c.bucket, nil }
	c.options.limits.manual, c.options.limits.quietAfter, c.options.limits.renewEvery = !background, time.Millisecond, 20*time.Millisecond
	c.reopen()
	addTablespace(t, c.Store, "far")
	c.def = create(t, c.Store, "t", 1, bigint, text)
	c.alter(func(def *catalog.Table) { def.Storage.Tablespace = "far" })
	c.write(0, 1000, "first")
	c.settle()
	return c
}

func (c *coldStore) reopen() {
	if c.Store != nil {
		check(c.t, c.Close())
	}
	c.Store = open(c.t, c.dir, c.options)
}

func (c *coldStore) alter(change func(*catalog.Table)) {
	c.def = c.def.Clone()
	change(c.def)
	transact(c.t, c.Store, func(txn *Txn) error { return put(txn, c.def) })
}

func (c *coldStore) write(lo, hi int, word string) {
	rows := series(lo, hi, "%[1]d|"+word+" %[1]d")
	upsert(c.t, c.Store, c.def, rows...)
	for i, row := range rows {
		c.want[lo+i] = row
	}
}

func (c *coldStore) settle() {
	c.t.Helper()
	if c.limits.manual {
		check(c.t, c.Compact(ctx, c.def.ID))
	}
	eventually(c.t, "the table is in place", func() bool { return placed(c.Store, c.def.ID) })
}

func (c *coldStore) verify(s *Store) {
	c.t.Helper()
	var want []string
	for _, row := range c.want {
		want = append(want, row)
	}
	wantRows(c.t, "rows", latestRows(c.t, s, c.def.ID), want...)
}

func (c *coldStore) scan(ctx context.Context) error {
	v := c.Pin()
	defer v.Release()
	parts, _ := v.Table(c.def.ID).Parts(ctx)
	_, err := parts[0].Read(0, 2, emptyBatch(c.def, []catalog.ColumnID{2}).Columns[0])
	return err
}

// objects lists those beneath a location, markers aside.
func (c *coldStore) objects(location string) (names []string) {
	objects, err := c.bucket.Store.List(ctx, location, true)
	check(c.t, err)
	for _, o := range objects {
		if !strings.HasSuffix(o.Location, markerName) {
			names = append(names, o.Location)
		}
	}
	return names
}

func (c *coldStore) awaitSwept() {
	c.t.Helper()
	eventually(c.t, "only the objects in use are left", func() bool {
		state := c.Tablespaces()[0]
		return state.Failure == nil && state.Arriving == 0 && len(c.objects(state.Prefix)) == state.Segments
	})
}

func TestStartPlanningAndUpsertsAskNothingOfATablespace(t *testing.T) {
	c := newColdStore(t, nil, false)
	c.write(0, 100, "second") // so that the row ids of the next segment do not count up
	c.write(2000, 2100, "second")
	c.settle()
	before := c.bucket.Requests.Load()
	c.reopen()
	c.write(50, 2050, "third")
	v := c.Pin()
	stats := v.Table(c.def.ID).Stats(2)
	v.Release()
	if made := c.bucket.Requests.Load() - before; made != 0 || stats.Min == nil {
		t.Errorf("%d requests were made, and the statistics are %+v", made, stats)
	}
	c.verify(c.Store)
}

func TestOutageDelaysMovesAndDeletesAndLosesNothing(t *testing.T) {
	for _, mode := range []faulty.Mode{faulty.Failing, faulty.Stalling, faulty.Unacknowledging} {
		c := newColdStore(t, vfs.NewMem(), true)
		c.bucket.Set(mode)
		c.options.Cache.Wait = 150 * time.Millisecond
		c.reopen()
		for i := range 10 {
			c.write(500+100*i, 700+100*i, "during")
		}
		eventually(t, "the failure shows", func() bool { return c.Tablespaces()[0].Failure != nil })
		if mode != faulty.Unacknowledging {
			wantCode(t, c.scan(ctx), sqlerr.IOError)
		}
		other := create(t, c.Store, "other", 1, bigint)
		upsert(t, c.Store, other, series(0, 100, "%d")...)
		check(t, c.Compact(ctx, other.ID))

		c.options.Cache.Wait = time.Minute
		c.reopen()
		c.bucket.Set(faulty.Healthy)
		c.settle()
		c.awaitSwept()
		c.verify(c.Store)
	}
}

func TestCancelledReadsAndCloseDoNotWaitForATablespace(t *testing.T) {
	c := newColdStore(t, vfs.NewMem(), false)
	c.options.Cache.Wait = time.Hour
	c.reopen()
	c.bucket.Set(faulty.Stalling)
	v := c.Pin()
	defer v.Release()
	rows, columns := v.Table(c.def.ID), []catalog.ColumnID{2}
	positions := positionsOf(t, rows, c.def, "1", "900")
	reading, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- c.scan(reading) }()
	go func() { done <- rows.Fetch(reading, positions, columns, emptyBatch(c.def, columns)) }()
	eventually(t, "both reads wait", func() bool { return c.CacheStats().Misses == 2 })
	c.write(0, 10, "meanwhile")
	cancel()
	for range 2 {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	check(t, c.Close())
}

func TestObjectStaysWhileAVersionHoldsItAndTheTablespaceEndsEmpty(t *testing.T) {
	c := newColdStore(t, vfs.NewMem(), true)
	old := c.Pin()
	space := old.catalog.Tablespaces()[0]
	drop := func(txn *Txn) error { return txn.SetCatalog(txn.View().Catalog().DropTablespace(space.ID)) }
	txn := c.Begin()
	check(t, drop(txn))
	wantCode(t, txn.Commit(ctx, nil), sqlerr.SerializationFailure)

	c.alter(func(def *catalog.Table) { def.Storage.Tablespace = "" })
	c.settle()
	transact(t, c.Store, drop)
	if got := scanRows(t, old.Table(c.def.ID), c.def); len(got) != 1000 {
		t.Errorf("the old version has %d rows", len(got))
	}
	old.Release()
	eventually(t, "nothing is left", func() bool {
		objects, err := c.bucket.List(ctx, "/far", true)
		return err == nil && len(objects) == 0
	})
	c.verify(c.Store)
}

func TestColdSegmentIsNotRewrittenForAppendsOrAFewUpdates(t *testing.T) {
	c := newColdStore(t, vfs.NewMem(), false)
	first := c.objects("/far")
	for i := range 6 {
		c.write(20*i, 20*i+20, "updated")
		c.write(1000+20*i, 1020+20*i, "new")
		c.settle()
	}
	if _, err := (&sweeper{tablespace: c.tablespaces.all()[0]}).step(ctx); err != nil || !slices.Contains(c.objects("/far"), first[0]) {
		t.Errorf("the first object has gone: %v", err)
	}
	c.write(100, 700, "mostly updated")
	c.settle()
	eventually(t, "the first object goes", func() bool {
		_, err := (&sweeper{tablespace: c.tablespaces.all()[0]}).step(ctx)
		return err == nil && !slices.Contains(c.objects("/far"), first[0])
	})
	c.verify(c.Store)
}

func TestMoveKeepsWhatIndexesHaveStored(t *testing.T) {
	c := newColdStore(t, nil, false)
	c.alter(func(def *catalog.Table) {
		def.Indexes = []catalog.Index{{Name: "words", Columns: []catalog.ColumnID{2}, Method: catalog.Fulltext}}
	})
	c.settle()
	sidecars := func() []string {
		found, _ := filepath.Glob(filepath.Join(c.segmentDir(), "*"+sidecarSuffix))
		return found
	}
	built := sidecars()
	for _, place := range []string{"", "far"} {
		c.alter(func(def *catalog.Table) { def.Storage.Tablespace = place })
		check(t, c.place(ctx, c.def.ID))
		c.reopen()
		if wantPlaced(t, c.Store, c.def.ID); len(built) != 1 || !slices.Equal(sidecars(), built) {
			t.Errorf("the index files were %q, and are %q", built, sidecars())
		}
	}
}

func TestCheckFindsLostFilesAndAStartMakesThemAgain(t *testing.T) {
	c := newColdStore(t, nil, false)
	report := func() *Report {
		check(t, c.Close())
		r, err := Verify(ctx, c.dir, c.options)
		check(t, err)
		return r
	}
	for _, suffix := range []string{stubSuffix, extractSuffix} {
		check(t, c.Close())
		found, _ := filepath.Glob(filepath.Join(c.segmentDir(), "*"+suffix))
		check(t, os.Remove(found[0]))
		if faults := report().Faults; len(faults) != 1 || !strings.Contains(faults[0].Error(), suffix) {
			t.Errorf("with no %s the faults are %v", suffix, faults)
		}
		c.reopen()
		c.settle()
		c.verify(c.Store)
		if r := report(); len(r.Faults)+len(r.Unreachable) > 0 {
			t.Errorf("got %+v", r)
		}
	}
	c.options.Cache.Wait = 100 * time.Millisecond
	c.bucket.Set(faulty.Failing)
	if r := report(); len(r.Faults) != 0 || len(r.Unreachable) != 1 {
		t.Errorf("in an outage: %+v", r)
	}
	c.options.Cache.Wait = time.Minute
	c.bucket.Set(faulty.Corrupting)
	if r := report(); len(r.Faults) != 1 {
		t.Errorf("with a damaged object: %+v", r)
	}
}

// Each copy empties its table, and sweeps, while the original goes on.
func TestCopiesOfTheDataDirectoryLeaveTheOriginalsObjectsAlone(t *testing.T) {
	for name, duplicate := range map[string]func(*testing.T) (*coldStore, vfs.FS, string){
		"files": func(t *testing.T) (*coldStore, vfs.FS, string) {
			c, dir := newColdStore(t, nil, false), t.TempDir()
			check(t, c.Close())
			check(t, os.CopyFS(dir, os.DirFS(c.dir)))
			return c, vfs.Default, dir
		},
		"disk": func(t *testing.T) (*coldStore, vfs.FS, string) {
			disk := vfs.NewCrashableMem()
			c := newColdStore(t, disk, false)
			clone := disk.CrashClone(vfs.CrashCloneCfg{RNG: rand.New(rand.NewPCG(1, 1))})
			check(t, c.tablespaces.all()[0].renew(ctx, 0))
			return c, clone, c.dir
		},
		"backup": func(t *testing.T) (*coldStore, vfs.FS, string) {
			c, disk := newColdStore(t, vfs.NewMem(), false), vfs.NewMem()
			check(t, disk.MkdirAll("copy/"+segmentsName, 0o700))
			check(t, c.Export(ctx, func(name string, content io.Reader) error {
				data, err := io.ReadAll(content)
				return errors.Join(err, durable.WriteFile(disk, "copy/"+name, data))
			}))
			return c, disk, "copy"
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, disk, dir := duplicate(t)
			options, limits := c.options, *c.options.limits
			options.FS, options.limits, limits.manual = disk, &limits, false
			other := open(t, dir, options)
			eventually(t, "the copy has objects of its own", func() bool {
				return placed(other, c.def.ID) && other.Tablespaces()[0].Prefix != c.tablespaces.all()[0].locate(c.tablespaces.all()[0].tenant().Prefix)
			})
			c.verify(other)
			transact(t, other, func(txn *Txn) error { return txn.Truncate(c.def.ID) })
			eventually(t, "the copy's objects have gone", func() bool { return len(c.objects(other.Tablespaces()[0].Prefix)) == 0 })
			c.reopen()
			c.verify(c.Store)
		})
	}
}

func TestNothingIsWrittenWhereTheObjectsHaveVanished(t *testing.T) {
	c := newColdStore(t, vfs.NewMem(), false)
	mounted := c.bucket.Store
	bare, err := objstore.Open("/far", objstore.Options{FS: vfs.NewMem()})
	check(t, err)
	c.reopen()
	c.bucket.Store = bare
	c.write(1000, 2000, "more")
	if err := c.Compact(ctx, c.def.ID); !sqlerr.Is(err, sqlerr.IOError) || c.objects("/far") != nil {
		t.Errorf("got %v, and the objects %q", err, c.objects("/far"))
	}
	c.bucket.Store = mounted
	c.settle()
	c.verify(c.Store)
}

func TestPowerFailureAtAnyRequestLosesNothingAndLeavesNoOrphan(t *testing.T) {
	disk := vfs.NewCrashableMem()
	c, random := newColdStore(t, disk, true), rand.New(rand.NewPCG(2, 2))
	for round := range 8 {
		c.write(300*round, 300*round+600, fmt.Sprint("round", round))
		until := c.bucket.Requests.Load() + int64(round)
		eventually(t, "some requests are made", func() bool { return c.bucket.Requests.Load() > until })
		c.bucket.Set(faulty.Stalling)
		eventually(t, "the mover waits", func() bool { return c.bucket.Waiting.Load() > 0 })
		disk = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random})
		c.options.FS = disk
		c.reopen()
		c.bucket.Set(faulty.Healthy)
		c.verify(c.Store)
	}
	c.settle()
	c.awaitSwept()
	if all, own := c.objects("/far"), c.objects(c.Tablespaces()[0].Prefix); len(all) != len(own) {
		t.Errorf("the store has changed its prefix: %q", all)
	}
}
