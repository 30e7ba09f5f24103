package paimon

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// budget is what cache draws on. It is empty once that is cleared, if every cursor has been closed.
var (
	budget = memory.NewBudget(1 << 30)
	cache  = lake.NewCache(budget)
)

func openTable(warehouse, name string) lake.Table {
	return must(Metastores.Open(lake.Config{Options: map[string]string{"warehouse": warehouse}, Cache: cache})).Table("d", name)
}

func columnsOf(s *lake.Snapshot) (ids []catalog.ColumnID) {
	for _, f := range s.Fields {
		ids = append(ids, f.ID)
	}
	return ids
}

func spellRow(columns []*column.Vector, row int) string {
	texts := make([]string, len(columns))
	for i, values := range columns {
		if texts[i] = "null"; !values.IsNull(row) {
			texts[i] = string(codec.TextEncoder(values.Type, time.UTC)(nil, values, row))
		}
	}
	return strings.Join(texts, "|")
}

// scanRows returns the rows of a scan, as text.
func scanRows(t *testing.T, s *lake.Snapshot, need scan.Need) (rows []string) {
	for _, unit := range must(s.Units(t.Context())) {
		if need.Prune != nil && len(need.Prune(1, unit.Bounds)) == 0 {
			continue
		}
		for _, split := range must(unit.Splits(t.Context(), need, 4)) {
			check(split(t.Context(), func(g scan.Granule) error {
				var columns []*column.Vector
				for _, id := range need.Columns {
					columns = append(columns, must(g.Read(id)))
				}
				n, live := g.Live()
				for row := range n {
					if live == nil || slices.Contains(live, uint32(row)) {
						rows = append(rows, spellRow(columns, row))
					}
				}
				return nil
			}))
		}
	}
	return rows
}

func sameRows(t *testing.T, what string, id int64, want, got []string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Fatalf("%s at snapshot %d (-want +got):\n%s", what, id, diff)
	}
}

// between prunes the zones in which a column cannot be from least to greatest.
func between(id catalog.ColumnID, least, greatest *column.Vector, columns []catalog.ColumnID) scan.Need {
	return scan.Need{Columns: columns, Filtered: []catalog.ColumnID{id}, Prune: func(n int, bounds func(catalog.ColumnID) *scan.Bounds) (kept []uint32) {
		b := bounds(id)
		for i := range n {
			if b == nil || (b.Min.IsNull(i) || column.Compare(b.Min, i, greatest, 0) <= 0) && column.Compare(b.Max, i, least, 0) >= 0 {
				kept = append(kept, uint32(i))
			}
		}
		return kept
	}}
}

// unitCopy is a copy of a unit that Changes keeps.
type unitCopy struct {
	state        []byte
	rows         map[string]string
	clears, puts int
}

func (c *unitCopy) Clear() error {
	c.clears++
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
	for i := range rows.Rows {
		c.rows[string(locators.Bytes(i))] = spellRow(rows.Columns, i)
	}
	c.puts += rows.Rows
	return nil
}

type tableCopy map[string]*unitCopy

// follow brings the copy to a snapshot, and returns its rows, and how many were put and how many units cleared.
func (c tableCopy) follow(t *testing.T, s *lake.Snapshot, columns []catalog.ColumnID) (rows []string, puts, clears int) {
	old := maps.Clone(c)
	clear(c)
	for _, unit := range must(s.Units(t.Context())) {
		u := old[unit.Name()]
		if u == nil {
			u = &unitCopy{rows: map[string]string{}}
		}
		u.puts, u.clears = 0, 0
		u.state = must(unit.Changes(t.Context(), u.state, columns, u))
		c[unit.Name()], puts, clears = u, puts+u.puts, clears+u.clears
		rows = slices.AppendSeq(rows, maps.Values(u.rows))
	}
	return rows, puts, clears
}

// checkFetch fetches the copy's rows, in no order and one of them twice, and then prunes by each of the first's values.
func (c tableCopy) checkFetch(t *testing.T, s *lake.Snapshot, all []string) {
	for _, unit := range must(s.Units(t.Context())) {
		var locators [][]byte
		for locator := range c[unit.Name()].rows {
			locators = append(locators, []byte(locator))
		}
		if locators == nil {
			continue
		}
		locators = append(locators, locators[0])
		rows := new(column.Batch)
		for _, f := range s.Fields {
			rows.Columns = append(rows.Columns, column.New(f.Type))
		}
		check(unit.Fetch(t.Context(), locators, columnsOf(s), rows))
		for i, locator := range locators {
			sameRows(t, "Fetch", s.Ref.ID, []string{c[unit.Name()].rows[string(locator)]}, []string{spellRow(rows.Columns, i)})
		}
		for i, f := range s.Fields {
			if value := rows.Columns[i].Slice(0, 1); !value.IsNull(0) {
				differs := func(row string) bool { return strings.Split(row, "|")[i] != spellRow([]*column.Vector{value}, 0) }
				pruned := scanRows(t, s, between(f.ID, value, value, columnsOf(s)))
				sameRows(t, "a scan pruned by "+f.Name, s.Ref.ID, slices.DeleteFunc(slices.Clone(all), differs), slices.DeleteFunc(pruned, differs))
			}
		}
	}
}

// checkHistory compares scans with the rows wanted, where those are known, and copies and fetches with scans.
func checkHistory(t *testing.T, table lake.Table, want func(id int64) ([]string, bool)) {
	last := must(table.Latest(t.Context())).Ref.ID
	snapshots, scans, copied := map[int64]*lake.Snapshot{}, map[int64][]string{}, tableCopy{}
	step := func(c tableCopy, id int64) {
		rows, _, _ := c.follow(t, snapshots[id], columnsOf(snapshots[id]))
		sameRows(t, "a copy", id, scans[id], rows)
	}
	for id := int64(1); id <= last; id++ {
		s := must(table.At(t.Context(), lake.Ref{ID: id}))
		snapshots[id], scans[id] = s, scanRows(t, s, scan.Need{Columns: columnsOf(s)})
		if rows, ok := want(id); ok {
			sameRows(t, "a scan", id, rows, scans[id])
		}
		step(copied, id)
		copied.checkFetch(t, s, scans[id])
	}
	for from := int64(1); from <= last; from++ {
		for to := from + 1; to <= last; to++ {
			for _, id := range []int64{from, to} {
				step(copied, id)
			}
		}
	}
	if cache.Clear(); budget.Used() != 0 {
		t.Errorf("%d bytes are still charged", budget.Used())
	}
}
