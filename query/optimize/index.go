package optimize

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// These say how many rows a scan passes in the time that one row is found by index and fetched. A delta plan's
// indexes are kept in memory, and its scans run on one core beside other work.
const (
	queryLookupCost = 200
	deltaLookupCost = 12
)

// mostProbes bounds the keys that the IN lists of one filter may multiply to.
const mostProbes = 10_000

// useIndexes replaces a scan by index look-ups where a filter pins an index's columns, or where a join brings few
// keys for them.
func (e *Estimator) useIndexes(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		if found := e.lookUpPinned(n); found != nil {
			return found
		}
	case *plan.Limit, *plan.Aggregate:
		if e.followsOrder(n) {
			return n
		}
	case *plan.Join:
		if found := e.lookUpJoined(*n); found != nil {
			return found
		}
	}
	return plan.MapInputs(n, e.useIndexes)
}

// indexesOf lists the columns of each index that a source can be searched by.
func indexesOf(source plan.Source) [][]catalog.ColumnID {
	if !source.Table.Kind.Stored() || source.State == plan.Added || source.State == plan.Removed {
		return nil
	}
	indexes := [][]catalog.ColumnID{{catalog.RowID}}
	if len(source.Table.Key) > 0 {
		indexes = append(indexes, source.Table.Key)
	}
	for _, index := range source.Table.Indexes {
		if index.Method == catalog.BTree {
			indexes = append(indexes, index.Columns)
		}
	}
	return indexes
}

// binding says that a condition holds only where a column of a scan equals one of some values.
type binding struct {
	column *plan.Column
	values []plan.Expr
	// exact says that the condition holds for every such row, so that it need not be tested again.
	exact bool
	// place is that of the condition in its list.
	place int
}

// bind turns the equality of subject with values into a binding, if subject is a column or widens one.
func bind(subject plan.Expr, values []plan.Expr, place int) (binding, bool) {
	if c, ok := subject.(*plan.Column); ok {
		return binding{column: c, values: values, exact: true, place: place}, true
	}
	call, ok := subject.(*plan.Call)
	if !ok || call.Func.Name != function.CastName || call.Type().IsArray || call.Type().HasMod {
		return binding{}, false
	}
	c, ok := call.Args[0].(*plan.Column)
	if !ok {
		return binding{}, false
	}
	b := binding{column: c, place: place}
	from, to := c.Type().Kind, call.Type().Kind
	for _, value := range values {
		switch {
		case from == types.Varchar && to == types.Text:
			value = plan.CastTo(value, from.Type())
		case greatestInteger[from] > 0 && (greatestInteger[to] > greatestInteger[from] || to == types.Numeric):
			most := greatestInteger[from]
			fits := plan.AllOf(plan.Apply(">=", value, plan.Bigint(-most-1)), plan.Apply("<=", value, plan.Bigint(most)))
			value = plan.If(fits, plan.CastTo(value, from.Type()), plan.Null(from.Type()))
		default:
			return binding{}, false
		}
		b.values = append(b.values, simplify(value))
	}
	return b, true
}

// IndexColumn returns the column whose index can find the rows in which e has a given value, or nil.
func IndexColumn(e plan.Expr) *plan.Column {
	b, _ := bind(e, []plan.Expr{plan.Null(e.Type())}, 0)
	return b.column
}

var greatestInteger = map[types.Kind]int64{types.Int2: math.MaxInt16, types.Int4: math.MaxInt32, types.Int8: math.MaxInt64}

// indexUse is the use of some leading columns of an index.
type indexUse struct {
	index    []catalog.ColumnID
	bindings []binding
	// matches is the number of rows expected for each key.
	matches float64
}

// bestAccess returns the index of the scanned table on which the bindings find the fewest rows.
func (e *Estimator) bestAccess(table *plan.Scan, bindings []binding) (best indexUse, ok bool) {
	for _, index := range indexesOf(table.Source) {
		a := indexUse{index: index, bindings: prefix(table, index, bindings), matches: e.Rows(table)}
		if len(a.bindings) == len(index) && (index[0] == catalog.RowID || isUnique(table.Table, index)) {
			a.matches = 1
			return a, true
		}
		for _, b := range a.bindings {
			a.matches = max(1, a.matches/e.distinct(b.column))
		}
		if len(a.bindings) > 0 && a.matches*e.lookupCost < e.Rows(table) && (!ok || a.matches < best.matches) {
			best, ok = a, true
		}
	}
	return best, ok
}

func isUnique(table *catalog.Table, columns []catalog.ColumnID) bool {
	return slices.Equal(columns, table.Key) ||
		slices.ContainsFunc(table.Indexes, func(index catalog.Index) bool { return index.Unique && slices.Equal(index.Columns, columns) })
}

// prefix returns a binding for as many leading columns of an index as have one.
func prefix(table *plan.Scan, index []catalog.ColumnID, bindings []binding) []binding {
	var used []binding
	for _, id := range index {
		at := slices.Index(table.IDs, id)
		i := slices.IndexFunc(bindings, func(b binding) bool { return at >= 0 && b.column == table.Cols[at] })
		if i < 0 {
			break
		}
		used = append(used, bindings[i])
	}
	return used
}

// settles reports whether the look-up makes the condition at a place needless.
func (a indexUse) settles(place int) bool {
	return slices.ContainsFunc(a.bindings, func(b binding) bool { return b.exact && b.place == place })
}

// fetch adds the columns of a scan to a look-up in its table.
func fetch(lookup *plan.Lookup, table *plan.Scan) plan.Node {
	lookup.Source, lookup.Position = table.Source, positionColumn(table.Alias)
	return &plan.Fetch{Input: lookup, Source: table.Source, Position: lookup.Position, IDs: table.IDs, Cols: table.Cols}
}

func positionColumn(alias string) *plan.Column {
	return &plan.Column{Name: "position", Table: alias, DataType: types.Int8.Type()}
}

func pinnedColumns(filter *plan.Filter) []binding {
	var bindings []binding
	for i, cond := range filter.Conds {
		if subject, values := pinned(cond); subject != nil {
			if b, ok := bind(subject, values, i); ok {
				bindings = append(bindings, b)
			}
		}
	}
	return bindings
}

// PinnedByKey returns the scan under n if n is a filter that fixes the table's whole primary key, or else nil.
func PinnedByKey(n plan.Node) *plan.Scan {
	filter, ok := n.(*plan.Filter)
	if !ok {
		return nil
	}
	table, ok := filter.Input.(*plan.Scan)
	if !ok || len(table.Table.Key) == 0 || len(prefix(table, table.Table.Key, pinnedColumns(filter))) < len(table.Table.Key) {
		return nil
	}
	return table
}

func (e *Estimator) lookUpPinned(filter *plan.Filter) plan.Node {
	table, ok := filter.Input.(*plan.Scan)
	if !ok {
		return nil
	}
	a, ok := e.bestAccess(table, pinnedColumns(filter))
	if !ok {
		return nil
	}
	keys := &plan.Values{Rows: [][]plan.Expr{nil}}
	for _, b := range a.bindings {
		if len(keys.Rows)*len(b.values) > mostProbes {
			return nil
		}
		var rows [][]plan.Expr
		for _, row := range keys.Rows {
			for _, value := range b.values {
				rows = append(rows, append(slices.Clip(row), value))
			}
		}
		keys.Rows, keys.Cols = rows, append(keys.Cols, plan.NewColumn(b.column.Name, b.column.Type().Base()))
	}
	lookup := &plan.Lookup{Input: keys, Index: a.index, Keys: keys.Cols}
	if len(keys.Rows) > 1 {
		if float64(len(keys.Rows))*a.matches*e.lookupCost > e.Rows(table) {
			return nil
		}
		lookup.Input = &plan.Aggregate{Input: keys, Keys: keys.Cols}
	}
	return plan.Where(fetch(lookup, table), pick(filter.Conds, indexes(len(filter.Conds), func(i int) bool { return !a.settles(i) }))...)
}

// lookUpJoined handles a join whose large left side is a scan, perhaps filtered.
func (e *Estimator) lookUpJoined(j plan.Join) plan.Node {
	input, conds := j.Left, []plan.Expr(nil)
	if filter, ok := input.(*plan.Filter); ok {
		input, conds = filter.Input, filter.Conds
	}
	table, ok := input.(*plan.Scan)
	if !ok || j.Kind != plan.InnerJoin && j.Kind != plan.RightJoin && j.Kind != plan.RightSemiJoin && j.Kind != plan.RightAntiJoin {
		return nil
	}
	var bindings []binding
	for i, key := range j.Keys {
		if b, ok := bind(key.Left, []plan.Expr{key.Right}, i); ok && (b.exact || !key.NullsEqual) {
			bindings = append(bindings, b)
		}
	}
	a, ok := e.bestAccess(table, bindings)
	if !ok || e.Rows(j.Right)*a.matches*e.lookupCost > e.Rows(table) {
		return nil
	}
	nullsEqual := slices.ContainsFunc(a.bindings, func(b binding) bool { return j.Keys[b.place].NullsEqual })
	for i, key := range j.Keys {
		if !a.settles(i) || key.NullsEqual != nullsEqual {
			conds = append(slices.Clip(conds), key.Cond())
		}
	}
	conds = slices.Concat(conds, j.Conds)
	outer := j.Kind == plan.RightJoin || j.Kind == plan.RightAntiJoin
	if j.Kind != plan.InnerJoin && len(conds) > 0 {
		return nil
	}
	probe := plan.Extend(e.useIndexes(j.Right))
	lookup := &plan.Lookup{Input: probe, Index: a.index, NullsEqual: nullsEqual, Outer: outer}
	for _, b := range a.bindings {
		lookup.Keys = append(lookup.Keys, probe.Add(b.values[0]))
	}
	found := fetch(lookup, table)
	switch j.Kind {
	case plan.RightSemiJoin:
		lookup.Pick = scan.First
		return lookup
	case plan.RightAntiJoin:
		lookup.Pick = scan.First
		return plan.Where(lookup, &plan.IsNull{Arg: lookup.Position})
	default:
		return plan.Where(found, conds...)
	}
}
