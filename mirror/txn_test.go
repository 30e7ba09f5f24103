package mirror

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func openSmall(t *testing.T) *Store {
	return open(t, "data", Options{FS: vfs.NewMem(), limits: smallLimits()})
}

func TestDuplicateKeyIsNamed(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 2, bigint, text)
	upsert(t, s, def, "1|a")
	txn := s.Begin()
	err := txn.Insert(def.ID, batchOf(def.Types(), "2|a", "1|a"))
	wantRows(t, "error", []string{err.Error(), sqlerr.From(err).Detail},
		`duplicate key value violates unique constraint "t_pkey"`, "Key (c1, c2)=(1, a) already exists.")
	wantCode(t, txn.Commit(ctx, nil), sqlerr.UniqueViolation)
}

func TestKeysInsertedAsDistinctAreFoundByLaterWrites(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 1, bigint, text)
	transact(t, s, func(txn *Txn) error {
		return errors.Join(txn.InsertDistinct(def.ID, batchOf(def.Types(), "1|a", "2|a")), txn.Upsert(def.ID, batchOf(def.Types(), "2|b"), nil),
			txn.InsertDistinct(def.ID, batchOf(def.Types(), "3|a", "4|a")), txn.Upsert(def.ID, batchOf(def.Types(), "3|b"), nil))
	})
	transact(t, s, func(txn *Txn) error { return txn.InsertDistinct(def.ID, batchOf(def.Types(), "5|a")) })
	upsert(t, s, def, "1|c", "5|c")
	wantRows(t, "rows", latestRows(t, s, def.ID), "1|c", "2|b", "3|b", "4|a", "5|c")
}

func TestKeysAreEqualByValue(t *testing.T) {
	for kind, spellings := range map[types.Kind][2]string{
		types.Numeric: {"1.0", "1.00"}, types.Float8: {"0", "-0"}, types.Float4: {"NaN", "NaN"},
		types.Interval: {"1 mon", "30 days"}, types.JSONB: {`{"a": 1.0}`, `{"a": 1}`}, types.Text: {null, null},
	} {
		s := openSmall(t)
		def := create(t, s, "t", 1, kind.Type(), text)
		upsert(t, s, def, spellings[0]+"|"+string(slices.Repeat([]byte{'x'}, 300)))
		upsert(t, s, def, spellings[1]+"|new")
		wantRows(t, kind.Type().String(), latestRows(t, s, def.ID), spellings[1]+"|new")
	}
}

func TestNewKeyIsChecked(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 0, bigint, text)
	transact(t, s, func(txn *Txn) error { return txn.Insert(def.ID, batchOf(def.Types(), "1|a", "2|a")) })
	keyed := def.Clone()
	keyed.Key = []catalog.ColumnID{2}
	txn := s.Begin()
	wantCode(t, put(txn, keyed), sqlerr.UniqueViolation)
	txn.Rollback()

	keyed = def.Clone()
	keyed.Key = []catalog.ColumnID{1}
	transact(t, s, func(txn *Txn) error { return put(txn, keyed) })
	upsert(t, s, keyed, "2|b")
	wantRows(t, "rows", latestRows(t, s, def.ID), "1|a", "2|b")
}

func TestIndexOnColumnThatWasTakenBackIsNotReused(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 1, bigint)
	upsert(t, s, def, "1")
	for _, missing := range []string{"5", "6"} {
		txn, wider, keys := s.Begin(), def.Clone(), batchOf([]types.Type{bigint}, missing)
		id := wider.AddColumn(catalog.Column{Name: "added", Type: bigint, Missing: keys.Marshal(nil)})
		check(t, put(txn, wider))
		probe := scan.Probe{Index: []catalog.ColumnID{id}, Keys: keys}
		wantRows(t, "rows", lookupRows(t, txn.View().Table(def.ID), wider, probe, wider.ColumnIDs()), "0:1|"+missing)
		txn.Rollback()
	}
}

func TestPositionsOutlastRebaseOverCompaction(t *testing.T) {
	s := openSmall(t)
	def := create(t, s, "t", 1, bigint, text)
	upsert(t, s, def, "1|a", "2|a", "3|a")
	upsert(t, s, def, "1|b")
	txn := s.Begin()
	positions := positionsOf(t, txn.View().Table(def.ID), def, "3")
	check(t, s.Compact(ctx, def.ID))
	check(t, txn.Commit(ctx, func(txn *Txn) error { return txn.Update(def.ID, positions, batchOf(def.Types(), "3|c")) }))
	wantRows(t, "rows", latestRows(t, s, def.ID), "1|b", "2|a", "3|c")
}

func TestConcurrentDefinitions(t *testing.T) {
	type change func(*Txn) error
	const table = catalog.FirstUserID
	alter := func(edit func(*catalog.Table)) change {
		return func(txn *Txn) error {
			def := txn.View().Catalog().Table(table).Clone()
			edit(def)
			return put(txn, def)
		}
	}
	createIn := func(schema, name string, uses ...catalog.Use) change {
		return func(txn *Txn) error {
			return put(txn, &catalog.Table{ID: txn.NewID(), Schema: schema, Name: name, Kind: catalog.View, Query: &catalog.Query{Uses: uses}})
		}
	}
	addIndex := func(name string) change {
		return alter(func(def *catalog.Table) {
			def.Indexes = append(def.Indexes, catalog.Index{Name: name, Columns: []catalog.ColumnID{2}})
		})
	}
	addSchema := func(name string) change {
		return func(txn *Txn) error {
			return txn.SetCatalog(txn.View().Catalog().PutSchema(catalog.Schema{ID: txn.NewID(), Name: name}))
		}
	}
	var (
		dependent  = createIn("public", "v", catalog.Use{Table: table, Columns: []catalog.UsedColumn{{ID: 2, Read: true}}})
		dropTable  = func(txn *Txn) error { return txn.SetCatalog(txn.View().Catalog().Drop(table)) }
		dropSchema = func(txn *Txn) error { return txn.SetCatalog(txn.View().Catalog().DropSchema("other")) }
		dropColumn = alter(func(def *catalog.Table) { def.Columns = def.Columns[:1] })
		rename     = alter(func(def *catalog.Table) { def.Name = "renamed" })
		write      = func(txn *Txn) error { return txn.Insert(table, batchOf([]types.Type{bigint, text}, "1|a")) }
	)
	for name, c := range map[string]struct {
		a, b change
		// want describes the merged catalog, or is empty for a conflict.
		want string
	}{
		"two names":              {createIn("public", "a"), createIn("public", "b"), "2 schemas, 3 tables, 0 indexes"},
		"two schemas":            {addSchema("a"), addSchema("b"), "4 schemas, 1 tables, 0 indexes"},
		"two indexes":            {addIndex("a"), addIndex("b"), "2 schemas, 1 tables, 2 indexes"},
		"index and rename":       {addIndex("a"), rename, "2 schemas, 1 tables, 1 indexes"},
		"index and write":        {addIndex("a"), write, "2 schemas, 1 tables, 1 indexes"},
		"rename and write":       {rename, write, "2 schemas, 1 tables, 0 indexes"},
		"one name":               {a: createIn("public", "a"), b: createIn("public", "a")},
		"one schema":             {a: addSchema("a"), b: addSchema("a")},
		"rename onto a new name": {a: rename, b: createIn("public", "renamed")},
		"dropped table":          {a: dropTable, b: dependent},
		"dropped column":         {a: dropColumn, b: dependent},
		"dropped schema":         {a: dropSchema, b: createIn("other", "a")},
		"dropped under an index": {a: dropColumn, b: addIndex("a")},
		"columns and write":      {a: dropColumn, b: write},
		"not null and write":     {a: alter(func(def *catalog.Table) { def.Columns[1].NotNull = true }), b: write},
		"check and write":        {a: alter(func(def *catalog.Table) { def.Checks = []catalog.Check{{Expr: "c1 > 1"}} }), b: write},
	} {
		for _, order := range [][2]change{{c.a, c.b}, {c.b, c.a}} {
			t.Run(name, func(t *testing.T) {
				s := openSmall(t)
				create(t, s, "t", 1, bigint, text)
				transact(t, s, addSchema("other"))
				second := s.Begin()
				check(t, order[1](second))
				transact(t, s, order[0])
				err := second.Commit(ctx, nil)
				if c.want == "" {
					wantCode(t, err, sqlerr.SerializationFailure)
					return
				}
				check(t, err)
				merged := s.visible.Catalog()
				wantRows(t, "catalog", []string{fmt.Sprintf("%d schemas, %d tables, %d indexes",
					len(merged.Schemas()), len(merged.Tables()), len(merged.Table(table).Indexes))}, c.want)
			})
		}
	}
}

func TestLargeTransactionHoldsLittleMemory(t *testing.T) {
	const batches, limit = 150, 8 << 20
	budget := memory.NewBudget(limit)
	options := Options{Memory: budget, limits: limitsFor(budget)}
	options.limits.manual = true
	s := open(t, t.TempDir(), options)
	def := create(t, s, "t", 1, bigint, text)
	batch, peak := batchOf(def.Types(), series(0, column.BatchRows, "%d|%040[1]d")...), int64(0)
	transact(t, s, func(txn *Txn) error {
		for range batches {
			for i := range batch.Rows {
				column.Values[int64](batch.Columns[0])[i] += column.BatchRows
			}
			check(t, txn.Insert(def.ID, batch))
			txn.View()
			peak = max(peak, budget.Used())
		}
		return nil
	})
	if rows, segments := s.visible.Table(def.ID).Rows(), segmentCount(s, def.ID); rows != batches*column.BatchRows || peak > limit*5/4 || segments > 12 {
		t.Fatalf("%d rows took %d bytes and %d segments", rows, peak, segments)
	}
}

// TestReadersSeeOnlyWholeCommits moves units between rows from several goroutines, under background
// compaction, while a follower and a reader check the total.
func TestReadersSeeOnlyWholeCommits(t *testing.T) {
	const accounts, writers, transfers = 40, 4, 150
	options := Options{limits: smallLimits()}
	options.limits.manual, options.limits.quietAfter = false, time.Millisecond
	s := open(t, t.TempDir(), options)
	def, follower := create(t, s, "t", 1, bigint, bigint), create(t, s, "follower", 0, bigint)
	upsert(t, s, def, series(0, accounts, "%d|100")...)
	sum := func(table scan.Table) (total int64) {
		b, err := scanAll(table, def, []catalog.ColumnID{2})
		check(t, err)
		for _, units := range column.Values[int64](b.Columns[0]) {
			total += units
		}
		return total
	}
	var group errgroup.Group
	for seed := range writers {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		group.Go(func() error {
			for done := 0; done < transfers; {
				if err := transfer(s, def, random.Perm(accounts)[:2]); err == nil {
					done++
				} else if !sqlerr.Is(err, sqlerr.SerializationFailure) {
					return err
				}
			}
			return nil
		})
	}
	finished := make(chan error)
	go func() { finished <- group.Wait() }()
	for followed, number, running := int64(0), uint64(0), true; running; {
		select {
		case err := <-finished:
			check(t, err)
			running = false
		case <-s.Changed():
		}
		transact(t, s, func(txn *Txn) error {
			v := txn.View()
			changes, err := v.Changes(follower.ID, def.ID)
			followed += sum(changes.Added) - sum(changes.Removed)
			if total := sum(v.Table(def.ID)); total != 100*accounts || followed != total || v.Number() < number {
				t.Errorf("version %d, after %d, has %d units, and its changes come to %d", v.Number(), number, total, followed)
			}
			number = v.Number()
			txn.Follow(follower.ID, def.ID)
			return err
		})
	}
}

func transfer(s *Store, def *catalog.Table, between []int) error {
	txn := s.Begin()
	defer txn.Rollback()
	var found scan.Matches
	table, rows := txn.View().Table(def.ID), column.NewBatch(def.Types())
	keys := column.BatchOf(column.Of(bigint, int64(between[0]), int64(between[1])))
	if err := table.Lookup(ctx, scan.Probe{Index: def.Key, Keys: keys}, &found); err != nil {
		return err
	}
	if err := table.Fetch(ctx, found.Positions, def.ColumnIDs(), rows); err != nil || rows.Rows != 2 {
		return errors.Join(err, errors.New("an account is missing"))
	}
	column.Values[int64](rows.Columns[1])[0]--
	column.Values[int64](rows.Columns[1])[1]++
	return errors.Join(txn.Update(def.ID, found.Positions, rows), txn.Commit(ctx, nil))
}
