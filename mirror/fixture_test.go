package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const null = "NULL"

var (
	ctx     = context.Background()
	bigint  = types.Int8.Type()
	text    = types.Text.Type()
	numeric = types.Numeric.Type()
)

// failer is a testing.TB or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v (%s)", err, sqlerr.From(err).Detail)
	}
}

func wantCode(t failer, err error, code sqlerr.Code) {
	t.Helper()
	if !sqlerr.Is(err, code) {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
}

func wantRows(t failer, what string, got []string, want ...string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %d: %.2000s\nwant %d: %.2000s", what, len(got), fmt.Sprintf("%q", got), len(want), fmt.Sprintf("%q", want))
	}
}

// smallLimits makes a few rows do what millions do, and leaves compaction to the test.
func smallLimits() *limits {
	l := limitsFor(nil)
	l.inlineBytes, l.bufferRows, l.logBytes, l.keptRows, l.fanIn, l.manual = 256, 6000, 8<<10, 1, 3, true
	return l
}

func open(t testing.TB, dir string, options Options) *Store {
	t.Helper()
	s, err := Open(dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// newTable returns a table whose first keys columns are its key.
func newTable(id catalog.ID, name string, keys int, columnTypes ...types.Type) *catalog.Table {
	def := &catalog.Table{ID: id, Schema: catalog.DefaultSchema, Name: name, Kind: catalog.Plain, KeyName: name + "_pkey"}
	for i, t := range columnTypes {
		if c := def.AddColumn(catalog.Column{Name: fmt.Sprint("c", i+1), Type: t}); i < keys {
			def.Key = append(def.Key, c)
		}
	}
	return def
}

func create(t failer, s *Store, name string, keys int, columnTypes ...types.Type) (def *catalog.Table) {
	t.Helper()
	transact(t, s, func(txn *Txn) error {
		def = newTable(txn.NewID(), name, keys, columnTypes...)
		return put(txn, def)
	})
	return def
}

func put(txn *Txn, def *catalog.Table) error { return txn.SetCatalog(txn.View().Catalog().Put(def)) }

func transact(t failer, s *Store, work func(*Txn) error) {
	t.Helper()
	txn := s.Begin()
	defer txn.Rollback()
	check(t, work(txn))
	check(t, txn.Commit(ctx, nil))
}

func upsert(t failer, s *Store, def *catalog.Table, rows ...string) {
	t.Helper()
	transact(t, s, func(txn *Txn) error { return txn.Upsert(def.ID, batchOf(def.Types(), rows...), nil) })
}

// batchOf parses rows whose values are separated by bars.
func batchOf(columnTypes []types.Type, rows ...string) *column.Batch {
	b := column.NewBatch(columnTypes)
	for _, row := range rows {
		for i, value := range strings.Split(row, "|")[:len(columnTypes)] {
			if value == null {
				b.Columns[i].AppendNull()
			} else if err := codec.ParseText(b.Columns[i], value, time.UTC); err != nil {
				panic(err)
			}
		}
	}
	b.Rows = len(rows)
	return b
}

// series returns the rows that a format makes of lo to hi.
func series(lo, hi int, format string) (rows []string) {
	for i := lo; i < hi; i++ {
		rows = append(rows, fmt.Sprintf(format, i))
	}
	return rows
}

func rowsOf(b *column.Batch) []string {
	rows := make([][]byte, b.Rows)
	for _, v := range b.Columns {
		encode := codec.TextEncoder(v.Type, time.UTC)
		for i := range rows {
			if rows[i] = append(rows[i], '|'); v.IsNull(i) {
				rows[i] = append(rows[i], null...)
			} else {
				rows[i] = encode(rows[i], v, i)
			}
		}
	}
	texts := make([]string, b.Rows)
	for i, row := range rows {
		texts[i] = string(row[1:])
	}
	return texts
}

func emptyBatch(def *catalog.Table, columns []catalog.ColumnID) *column.Batch {
	b := &column.Batch{}
	for _, id := range columns {
		b.Columns = append(b.Columns, column.New(def.Column(id).Type))
	}
	return b
}

// scanAll reads a table as the executor does, and holds every value to its granule's bounds.
func scanAll(table scan.Table, def *catalog.Table, columns []catalog.ColumnID) (*column.Batch, error) {
	all, scratch := emptyBatch(def, columns), emptyBatch(def, columns)
	parts, err := table.Parts(ctx)
	for _, p := range parts {
		for g := range p.Granules() {
			stored, live := p.Live(g, nil)
			if live == nil {
				live = rowsWhere(stored, func(int) bool { return true })
			}
			for i, id := range columns {
				v, err := p.Read(g, id, scratch.Columns[i])
				if err != nil {
					return nil, err
				}
				if v.Len() != stored || slices.ContainsFunc(live, outside(v, p.Bounds(id), g)) {
					return nil, fmt.Errorf("granule %d of column %d is not as described", g, id)
				}
				all.Columns[i].AppendRows(v, live)
			}
			all.Rows += len(live)
		}
	}
	if int64(all.Rows) != table.Rows() {
		return nil, fmt.Errorf("scanned %d rows of %d", all.Rows, table.Rows())
	}
	return all, err
}

func outside(v *column.Vector, bounds *scan.Bounds, g int) func(row uint32) bool {
	return func(row uint32) bool {
		switch i := int(row); {
		case bounds == nil:
			return false
		case v.IsNull(i):
			return !bounds.HasNulls[g]
		default:
			return !bounds.Min.IsNull(g) && column.Compare(v, i, bounds.Min, g) < 0 || column.Compare(v, i, bounds.Max, g) > 0
		}
	}
}

func scanRows(t failer, table scan.Table, def *catalog.Table) []string {
	t.Helper()
	b, err := scanAll(table, def, def.ColumnIDs())
	check(t, err)
	return rowsOf(b)
}

func latestRows(t failer, s *Store, id catalog.ID) []string {
	t.Helper()
	v := s.Pin()
	defer v.Release()
	return scanRows(t, v.Table(id), v.Catalog().Table(id))
}

// lookupRows returns each match as the number of its key, a colon, and the columns.
func lookupRows(t failer, table scan.Table, def *catalog.Table, probe scan.Probe, columns []catalog.ColumnID) []string {
	t.Helper()
	var found scan.Matches
	check(t, table.Lookup(ctx, probe, &found))
	if !slices.IsSortedFunc(found.Keys, cmp.Compare) {
		t.Fatalf("matches are out of order: %v", found.Keys)
	}
	b := emptyBatch(def, columns)
	check(t, table.Fetch(ctx, found.Positions, columns, b))
	rows := rowsOf(b)
	for i, k := range found.Keys {
		rows[i] = fmt.Sprint(k, ":", rows[i])
	}
	return rows
}

func positionsOf(t failer, table scan.Table, def *catalog.Table, keys ...string) []int64 {
	t.Helper()
	var found scan.Matches
	check(t, table.Lookup(ctx, scan.Probe{Index: def.Key, Keys: batchOf(def.Types()[:len(def.Key)], keys...)}, &found))
	return found.Positions
}

func segmentCount(s *Store, id catalog.ID) int {
	v := s.Pin()
	defer v.Release()
	return len(v.Table(id).parts)
}

// eventually waits for background work.
func eventually(t failer, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
