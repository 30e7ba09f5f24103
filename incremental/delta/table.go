package delta

import (
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// table is the rows of a stored table that pass some conditions. Its change comes from the store, less the updates
// that left the columns read here as they were.
type table struct {
	source plan.Source
	alias  string
	// ids and cols end with the row id.
	ids   []catalog.ColumnID
	cols  []*plan.Column
	conds []plan.Expr
	// unsifted keeps those updates, for a reader to which they cost less than finding them does.
	unsifted bool
}

func (t *table) withRowID() *table {
	t.ids = append(slices.Clip(t.ids), catalog.RowID)
	t.cols = append(slices.Clip(t.cols), plan.NewColumn("row_id", types.Int8.Type()))
	return t
}

func (t *table) columns() []*plan.Column { return t.cols }

func (t *table) identity() []*plan.Column { return t.cols[len(t.cols)-1:] }

func (t *table) searchable(e plan.Expr) bool { return t.columnID(e) != 0 }

// columnID returns the stored column whose index finds values of e, or 0.
func (t *table) columnID(e plan.Expr) catalog.ColumnID {
	if i := slices.Index(t.cols, optimize.IndexColumn(e)); i >= 0 {
		return t.ids[i]
	}
	return 0
}

func (t *table) at(d *derivation, state plan.State) plan.Source {
	if state == plan.Current {
		return t.source
	}
	return plan.Source{Table: t.source.Table, State: state, Since: d.owner}
}

func (t *table) scan(d *derivation, state plan.State) plan.Node {
	return plan.Where(&plan.Scan{Source: t.at(d, state), Alias: t.alias, IDs: t.ids, Cols: t.cols}, t.conds...)
}

func (t *table) changed(d *derivation) (added, removed bool) {
	if t.source.State == plan.AtProcessing {
		return false, false
	}
	added, removed = d.changes.Tables(t.source.Table.ID)
	return added, removed && !Grows(t.source.Table)
}

// all returns every row at a moment.
func (t *table) all(d *derivation, at moment) plan.Node {
	if at == before {
		if added, removed := t.changed(d); added || removed {
			return t.scan(d, plan.Previous)
		}
	}
	return t.scan(d, plan.Current)
}

// rows joins the table with the distinct keys. The optimiser makes that look-ups, unless the keys are so many that a
// scan is quicker.
func (t *table) rows(d *derivation, at moment, w *wanted) plan.Node {
	if w = w.on(t); w == nil {
		return t.all(d, at)
	}
	names := plan.Renaming{}
	project := &plan.Project{Input: names.Clone(w.from())}
	join := &plan.Join{Left: t.all(d, at)}
	for _, key := range t.search(d, w.keys) {
		key.Left = project.Add(names.Expr(key.Left))
		join.Conds = append(join.Conds, key.Cond())
	}
	join.Right = &plan.Aggregate{Input: project, Keys: project.Cols}
	return plan.Keep(join, t.cols...)
}

// search returns the keys by which to search the table, and sees to it that an index begins with their columns.
func (t *table) search(d *derivation, keys []plan.JoinKey) []plan.JoinKey {
	var ids []catalog.ColumnID
	for _, key := range keys {
		ids = append(ids, t.columnID(key.Right))
	}
	index := t.source.Table.Key
	if missing := slices.IndexFunc(index, func(id catalog.ColumnID) bool { return !slices.Contains(ids, id) }); missing >= 0 {
		index = index[:missing]
	}
	switch {
	case slices.Contains(ids, catalog.RowID):
		index = []catalog.ColumnID{catalog.RowID}
	case len(index) == 0:
		index = slices.Compact(slices.Sorted(slices.Values(ids)))
		index = t.index(d, index)[:len(index)]
	default:
		d.searches(t, t.source.Table.Key, len(index) == len(t.source.Table.Key))
	}
	used := make([]plan.JoinKey, len(index))
	for i, id := range index {
		used[i] = keys[slices.Index(ids, id)]
	}
	return used
}

// index returns an index of the table that begins with the columns.
func (t *table) index(d *derivation, columns []catalog.ColumnID) []catalog.ColumnID {
	draft := t.source.Table
	begins := func(index []catalog.ColumnID) bool {
		return len(index) >= len(columns) && slices.Equal(index[:len(columns)], columns)
	}
	if begins(draft.Key) {
		d.searches(t, draft.Key, false)
		return draft.Key
	}
	for _, index := range draft.Indexes {
		if index.Method == catalog.BTree && begins(index.Columns) {
			return index.Columns
		}
	}
	if d.program != nil {
		d.searches(t, columns, false)
		name := fmt.Sprintf("%s$%d$%d", draft.Name, d.owner, len(draft.Indexes)+1)
		draft.Indexes = append(draft.Indexes, catalog.Index{Name: name, Columns: columns, Owner: d.owner})
	}
	return columns
}

// uniqueOn reports whether no two rows agree in the right-hand sides of the keys.
func (t *table) uniqueOn(keys []plan.JoinKey) bool {
	lacks := func(id catalog.ColumnID) bool {
		return !slices.ContainsFunc(keys, func(key plan.JoinKey) bool { return t.columnID(key.Right) == id })
	}
	return len(t.source.Table.Key) > 0 && !slices.ContainsFunc(t.source.Table.Key, lacks)
}

func (t *table) change(d *derivation, at moment) plan.Node {
	added, removed := t.changed(d)
	own, other, hasOwn, hasOther := plan.Added, plan.Removed, added, removed
	if at == before {
		own, other, hasOwn, hasOther = other, own, hasOther, hasOwn
	}
	switch {
	case !hasOwn:
		return nil
	// The old values of a cold table may be a request away.
	case !hasOther || t.unsifted || t.source.Table.Storage.Tablespace != "" || len(t.cols) > len(t.source.Table.Columns):
		return t.scan(d, own)
	}
	unfiltered := &plan.Scan{Source: t.at(d, other), Alias: t.alias, IDs: t.ids, Cols: t.cols}
	return exceptIdentical(t.scan(d, own), unfiltered, t.identity(), t.cols)
}

// constant is a relation that never changes.
type constant struct{ values *plan.Values }

func newConstant(n *plan.Values) constant {
	numbered := &plan.Values{Cols: append(slices.Clip(n.Cols), plan.NewColumn("row", types.Int8.Type()))}
	for i, row := range n.Rows {
		numbered.Rows = append(numbered.Rows, append(slices.Clip(row), plan.Bigint(int64(i))))
	}
	return constant{numbered}
}

func (c constant) columns() []*plan.Column { return c.values.Cols }

func (c constant) identity() []*plan.Column { return c.values.Cols[len(c.values.Cols)-1:] }

func (c constant) searchable(e plan.Expr) bool { return columnSet(c).Covers(e) }

func (c constant) rows(*derivation, moment, *wanted) plan.Node { return c.values }

func (constant) change(*derivation, moment) plan.Node { return nil }
