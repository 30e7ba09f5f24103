package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

func (h *history) verifyLatest() {
	v := h.store.Pin()
	defer v.Release()
	h.verify(v, h.state)
}

func (h *history) verify(v *Version, state modelState) {
	if got := len(v.Catalog().Tables()); got != len(state) {
		h.t.Fatalf("the catalog has %d tables, want %d", got, len(state))
	}
	for _, id := range state.ids() {
		t := state[id]
		if def := v.Catalog().Table(id); def.Name != t.def.Name || !slices.Equal(def.ColumnIDs(), t.def.ColumnIDs()) {
			h.t.Fatalf("table %d is defined as %+v, want %+v", id, def, t.def)
		}
		if got := string(v.Progress(id)); got != t.progress {
			h.t.Fatalf("progress is %q, want %q", got, t.progress)
		}
		h.verifyLookups(v.Table(id), t.def, h.verifyRows(v.Table(id), t.def, t.rows))
		if s := t.def.Storage; s.Distributed() {
			wantBuckets(h.t, v.Table(id), s.Distribution, oneOf(h, s.Buckets, 2, 3))
		}
		dependent := oneOf(h, state.ids()...)
		p := t.pins[dependent]
		if got, want := v.Pending(dependent, id), p == nil || p.writes != t.writes; got != want {
			h.t.Fatalf("Pending(%d, %d) is %v", dependent, id, got)
		}
		changes, err := v.Changes(dependent, id)
		check(h.t, err)
		h.verifyChanges(changes, cmp.Or(p, &modelPin{}).rows, t)
	}
}

func (h *history) verifyChanges(changes *Changes, before rowSet, after modelTable) {
	h.verifyRows(changes.Added, after.def, after.rows.minus(before))
	h.verifyRows(changes.Removed, after.def, before.minus(after.rows))
	h.verifyLookups(changes.Previous, after.def, h.verifyRows(changes.Previous, after.def, before))
}

type foundRow struct {
	*modelRow
	position int64
}

// verifyRows checks that a table has exactly the rows, each under the id that it has always had.
func (h *history) verifyRows(table scan.Table, def *catalog.Table, rows rowSet) []foundRow {
	columns := def.ColumnIDs()
	b, err := scanAll(table, def, append(slices.Clip(columns), catalog.RowID, catalog.Position))
	check(h.t, err)
	ids, positions := column.Values[int64](b.Columns[len(columns)]), column.Values[int64](b.Columns[len(columns)+1])
	texts := rowsOf(&column.Batch{Columns: b.Columns[:len(columns)], Rows: b.Rows})
	if b.Rows != len(rows) || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(rows) {
		h.t.Fatalf("%s has %d rows, want %d with distinct ids", def.Name, b.Rows, len(rows))
	}
	byID, unread := map[int64]*modelRow{}, map[string]*modelRow{}
	for row := range rows {
		if *row.id == 0 {
			unread[row.text(def, columns)] = row
		} else {
			byID[*row.id] = row
		}
	}
	found := make([]foundRow, b.Rows)
	for i, text := range texts {
		row := byID[ids[i]]
		if row == nil && unread[text] != nil && *unread[text].id == 0 {
			row = unread[text]
			*row.id = ids[i]
		}
		if row == nil || row.text(def, columns) != text {
			h.t.Fatalf("%s has row %d as %s, and the model has %v", def.Name, ids[i], text, row)
		}
		found[i] = foundRow{row, positions[i]}
	}
	return found
}

// verifyLookups makes a random probe of each index, and answers it from the rows by brute force.
func (h *history) verifyLookups(table scan.Table, def *catalog.Table, rows []foundRow) {
	var ids, want []string
	for i := range min(len(rows), 5) {
		row := oneOf(h, rows...)
		ids, want = append(ids, fmt.Sprint(*row.id)), append(want, fmt.Sprint(i, ":", row.text(def, def.ColumnIDs())))
	}
	probe := scan.Probe{Index: []catalog.ColumnID{catalog.RowID}, Keys: batchOf([]types.Type{bigint}, append(ids, "-1")...)}
	wantRows(h.t, "rows by id", lookupRows(h.t, table, def, probe, def.ColumnIDs()), want...)

	for _, index := range indexedColumns(def, anyIndex) {
		probe = scan.Probe{Index: index, Pick: oneOf(h, scan.All, scan.First, scan.Last), Ranks: oneOf(h, 0, 0, 1, 3)}
		leading := index[:oneOf(h, len(index), h.random.IntN(len(index)+1))]
		keys := make([]string, 1+h.random.IntN(4))
		for i := range keys {
			keys[i] = h.newRow(def).text(def, leading)
		}
		probe.Keys = batchOf(emptyBatch(def, leading).Types(), keys...)
		shown := def.ColumnIDs()
		if probe.Pick != scan.All && (probe.Ranks == 0 || len(leading) == len(index)) {
			shown = index // any of the rows that tie will do
		}
		matching := map[string][]foundRow{}
		for _, row := range rows {
			matching[row.text(def, leading)] = append(matching[row.text(def, leading)], row)
		}
		want = nil
		for i, k := range keys {
			for _, row := range modelPick(def, matching[k], index[len(leading):], probe) {
				want = append(want, fmt.Sprint(i, ":", row.text(def, shown)))
			}
		}
		what := fmt.Sprintf("look-up of %q in %v with pick %d and %d ranks", keys, index, probe.Pick, probe.Ranks)
		wantRows(h.t, what, lookupRows(h.t, table, def, probe, shown), want...)
	}
}

func modelPick(def *catalog.Table, rows []foundRow, rest []catalog.ColumnID, probe scan.Probe) (picked []foundRow) {
	switch {
	case probe.Pick == scan.All:
		return rows
	case len(rest) == 0:
		return rows[:min(len(rows), 1)]
	}
	var texts []string
	for _, row := range rows {
		texts = append(texts, row.text(def, rest))
	}
	values := batchOf(emptyBatch(def, rest).Types(), texts...)
	order := rowsWhere(len(rows), func(i int) bool { return !values.Columns[0].IsNull(i) || probe.Pick == scan.First && probe.Ranks == 0 })
	slices.SortFunc(order, func(a, b uint32) (c int) {
		for _, v := range values.Columns {
			c = cmp.Or(c, column.Compare(v, int(a), v, int(b)))
		}
		return c
	})
	if probe.Pick == scan.Last {
		slices.Reverse(order)
	}
	seen := map[string]bool{}
	for _, i := range order {
		next, _, _ := strings.Cut(texts[i], "|")
		if seen[next] = true; len(picked) > 0 && len(seen) > probe.Ranks {
			break
		}
		picked = append(picked, rows[i])
	}
	return picked
}
