package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// budget is what cache draws on. It is empty once that is cleared, if every cursor has been closed.
var (
	budget = memory.NewBudget(1 << 30)
	cache  = lake.NewCache(budget)
)

func openWarehouse(folder string) lake.Catalog {
	return must(Metastores.Open(lake.Config{Options: map[string]string{"warehouse": must(filepath.Abs(folder))}, Cache: cache}))
}

// produced returns what the producer of a warehouse in testdata reads, by table and snapshot.
func produced(t *testing.T, producer string) (rows map[string]map[string][]string) {
	t.Helper()
	check(t, json.Unmarshal(must(os.ReadFile("testdata/"+producer+".json")), &rows))
	return rows
}

// eachTable runs a test on every table in testdata, with its snapshots from first to latest, and their rows.
func eachTable(t *testing.T, test func(t *testing.T, snapshots []*lake.Snapshot, rows [][]string)) {
	for _, producer := range []string{"pyiceberg", "iceberg-go"} {
		warehouse, tables := openWarehouse("testdata/"+producer), produced(t, producer)
		equal(t, "schemas", must(warehouse.Schemas(t.Context())), []string{"shop"})
		equal(t, "tables", must(warehouse.Tables(t.Context(), "shop")), slices.Sorted(maps.Keys(tables)))
		for name, want := range tables {
			t.Run(name, func(t *testing.T) {
				table := warehouse.Table("shop", name)
				var snapshots []*lake.Snapshot
				var rows [][]string
				for _, c := range must(table.History(t.Context())) {
					snapshots, rows = append(snapshots, must(table.At(t.Context(), lake.Ref{ID: c.ID}))), append(rows, want[strconv.FormatInt(c.ID, 10)])
				}
				equal(t, "snapshots", len(snapshots)+1, len(want))
				test(t, append(snapshots, must(table.Latest(t.Context()))), append(rows, want["latest"]))
				cache.Clear()
				equal(t, "bytes still charged", budget.Used(), 0)
			})
		}
	}
}

func columnsOf(s *lake.Snapshot) (ids []catalog.ColumnID, columnTypes []types.Type) {
	for _, f := range s.Fields {
		ids, columnTypes = append(ids, f.ID), append(columnTypes, f.Type)
	}
	return ids, columnTypes
}

func valueText(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(codec.TextEncoder(v.Type, time.UTC)(nil, v, row))
}

func rowText(fields []lake.Field, columns []*column.Vector, row int) string {
	var values []string
	for i, v := range columns {
		values = append(values, fields[i].Name+"="+valueText(v, row))
	}
	return strings.Join(values, " ")
}

// scanRows visits the live rows of a snapshot.
func scanRows(ctx context.Context, s *lake.Snapshot, visit func(unit lake.Unit, columns []*column.Vector, row int)) error {
	units, err := s.Units(ctx)
	if err != nil {
		return err
	}
	ids, _ := columnsOf(s)
	for _, unit := range units {
		err := must(unit.Splits(ctx, scan.Need{Columns: ids}, 1))[0](ctx, func(g scan.Granule) (err error) {
			columns := make([]*column.Vector, len(ids))
			for i, id := range ids {
				if columns[i], err = g.Read(id); err != nil {
					return err
				}
			}
			stored, live := g.Live()
			for row := range stored {
				if live == nil || slices.Contains(live, uint32(row)) {
					visit(unit, columns, row)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func readRows(ctx context.Context, s *lake.Snapshot) (rows []string, err error) {
	err = scanRows(ctx, s, func(_ lake.Unit, columns []*column.Vector, row int) {
		rows = append(rows, rowText(s.Fields, columns, row))
	})
	slices.Sort(rows)
	return rows, err
}

func readLatest(ctx context.Context, table lake.Table) ([]string, error) {
	s, err := table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return readRows(ctx, s)
}

func TestScansEqualTheProducersAndLieWithinBounds(t *testing.T) {
	eachTable(t, func(t *testing.T, snapshots []*lake.Snapshot, rows [][]string) {
		for i, s := range snapshots {
			equal(t, "snapshot "+strconv.Itoa(i), must(readRows(t.Context(), s)), rows[i])
			check(t, scanRows(t.Context(), s, func(unit lake.Unit, columns []*column.Vector, row int) {
				for c, v := range columns {
					b := unit.Bounds(s.Fields[c].ID)
					if b != nil && (v.IsNull(row) && !b.HasNulls[0] || !v.IsNull(row) &&
						(!b.Min.IsNull(0) && column.Compare(v, row, b.Min, 0) < 0 || column.Compare(v, row, b.Max, 0) > 0)) {
						t.Errorf("%s: %s=%s is outside %s", unit.Name(), s.Fields[c].Name, valueText(v, row), boundsText(b))
					}
				}
			}))
		}
	})
}

func boundsText(b *scan.Bounds) string {
	if b == nil {
		return "unknown"
	}
	return valueText(b.Min, 0) + " to " + valueText(b.Max, 0)
}

func TestBoundsComeFromPartitionsAndStatistics(t *testing.T) {
	warehouse := openWarehouse("testdata/pyiceberg")
	for place, want := range map[string][]string{
		"orders.placed": {
			"1969-12-30 00:00:00 to 1969-12-31 23:59:59.999999", "2024-01-31 00:00:00 to 2024-01-31 23:59:59.999999",
			"2024-12-01 00:00:00 to 2024-12-31 23:59:59.999999",
		},
		"orders.id":      {"0 to 9", "unknown", "unknown"},
		"orders.region":  {"ea to ea\xff", "unknown", "unknown"},
		"imported.c":     {"1 to 2", "3 to 3"},
		"imported.score": {"0.5 to NULL", "2.5 to NULL"},
		"types.small":    {"-7 to -7", "-7 to -7", "NULL to NULL"},
		"types.price":    {"-12.50 to -12.50", "-12.50 to -12.50", "NULL to NULL"},
	} {
		table, name, _ := strings.Cut(place, ".")
		s := must(warehouse.Table("shop", table).Latest(t.Context()))
		id := s.Fields[slices.IndexFunc(s.Fields, func(f lake.Field) bool { return f.Name == name })].ID
		var got []string
		for _, unit := range must(s.Units(t.Context())) {
			got = append(got, boundsText(unit.Bounds(id)))
		}
		slices.Sort(got)
		equal(t, place, got, want)
	}
}

// unitCopy is a copy of a unit, kept by its changes.
type unitCopy struct {
	state []byte
	rows  map[string][]*column.Vector
}

func (c *unitCopy) Clear() error {
	clear(c.rows)
	return nil
}

func (c *unitCopy) Remove(locators *column.Vector) error {
	for i := range locators.Len() {
		delete(c.rows, locators.Str(i))
	}
	return nil
}

func (c *unitCopy) Put(locators *column.Vector, rows *column.Batch) error {
	for i := range locators.Len() {
		c.rows[string(locators.Bytes(i))] = rows.Slice(i, i+1).Clone().Columns
	}
	return nil
}

func TestCopiesAndFetchesEqualTheProducersForwardAndBack(t *testing.T) {
	eachTable(t, func(t *testing.T, snapshots []*lake.Snapshot, rows [][]string) {
		copies := map[string]*unitCopy{}
		for step := range 2 * len(snapshots) {
			i := min(step, 2*len(snapshots)-1-step)
			s, kept := snapshots[i], map[string]*unitCopy{}
			ids, columnTypes := columnsOf(s)
			var copied, fetched []string
			for _, unit := range must(s.Units(t.Context())) {
				c := copies[unit.Name()]
				if c == nil {
					c = &unitCopy{rows: map[string][]*column.Vector{}}
				}
				c.state, kept[unit.Name()] = must(unit.Changes(t.Context(), c.state, ids, c)), c
				var locators [][]byte
				for locator, row := range c.rows {
					locators, copied = append(locators, []byte(locator)), append(copied, rowText(s.Fields, row, 0))
				}
				batch := column.NewBatch(columnTypes)
				check(t, unit.Fetch(t.Context(), locators, ids, batch))
				for row := range batch.Rows {
					fetched = append(fetched, rowText(s.Fields, batch.Columns, row))
				}
			}
			copies = kept
			equal(t, "copy at step "+strconv.Itoa(step), slices.Sorted(slices.Values(copied)), rows[i])
			equal(t, "fetch at step "+strconv.Itoa(step), slices.Sorted(slices.Values(fetched)), rows[i])
		}
	})
}

func TestANewSnapshotCostsOnlyItsNewManifests(t *testing.T) {
	table := openWarehouse("testdata/iceberg-go").Table("shop", "upserts")
	history := must(table.History(t.Context()))
	must(must(table.At(t.Context(), lake.Ref{ID: history[len(history)-2].ID})).Units(t.Context()))
	latest := must(table.Latest(t.Context()))
	var traffic objstore.Traffic
	ctx := objstore.WithTraffic(t.Context(), &traffic)
	must(latest.Units(ctx))
	must(latest.Units(ctx))
	if must(table.At(ctx, latest.Ref)) != latest || must(table.Latest(t.Context())) != latest {
		t.Error("an unchanged table has a new snapshot")
	}
	equal(t, "requests for a manifest list and a manifest", traffic.Requests.Load(), 2)
}

func TestAnEqualityDeleteLeavesOtherRangesUntouched(t *testing.T) {
	table := openWarehouse("testdata/iceberg-go").Table("shop", "upserts")
	history := must(table.History(t.Context()))
	states, changed := map[string][]byte{}, 0
	for _, c := range history[len(history)-2:] {
		changed = 0
		for _, unit := range must(must(table.At(t.Context(), lake.Ref{ID: c.ID})).Units(t.Context())) {
			state := must(unit.Changes(t.Context(), states[unit.Name()], []catalog.ColumnID{1}, &unitCopy{rows: map[string][]*column.Vector{}}))
			if !slices.Equal(state, states[unit.Name()]) {
				changed++
			}
			states[unit.Name()] = state
		}
	}
	// The last commit deletes id 8. The files hold 1 to 6, 2, 5 to 8, and 5 to 9.
	equal(t, "units and changed units", []int{len(states), changed}, []int{4, 2})
}

func TestAnUnknownSnapshotIsGone(t *testing.T) {
	table := openWarehouse("testdata/pyiceberg").Table("shop", "orders")
	latest := must(table.Latest(t.Context())).Ref
	for _, ref := range []lake.Ref{{ID: 12345}, {ID: latest.ID, Token: "another-table/0"}} {
		if _, err := table.At(t.Context(), ref); !errors.Is(err, objstore.ErrGone) {
			t.Errorf("%v: got %v", ref, err)
		}
	}
	again := openWarehouse("testdata/pyiceberg").Table("shop", "orders")
	equal(t, "the ref after a restart", must(again.At(t.Context(), latest)).Ref, latest)
}
