// Package lakecopy keeps stored tables equal to some columns of lake tables.
//
// A copy's key is each row's unit and locator. Beside it, a state table has what lake.Unit.Changes last returned for
// each unit. An update compares that table with the units of a snapshot, so it needs nothing of the snapshot before, and
// can start from a fill that was cut short. These things hold in every commit:
//
//  1. A unit that has rows in the copy, or dead letters, has a row in the state table.
//  2. A unit's state describes its rows in the copy, or is empty, which says nothing of them.
//  3. If the copy's progress is a warehouse.Mark, it equals that snapshot.
package lakecopy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// The options of the table of units: what the copy was laid out for, and the name under which it pins snapshots.
const layoutOption, holderOption = "layout", "holder"

var address = []catalog.Column{
	{Name: warehouse.UnitColumn, Type: types.Int8.Type(), Hidden: true},
	{Name: warehouse.LocatorColumn, Type: types.Bytea.Type(), Hidden: true},
}

// Copy is a mirror of a lake table, or the state table through which a dynamic table reads one.
type Copy struct {
	Source *catalog.Table
	// Table has the rows: a column for each of values, and then the address.
	Table *catalog.Table

	units         *catalog.Table
	scan          *plan.Scan
	conds, values []plan.Expr
	checks        *bind.Formulas // may be nil
}

func newCopy(table *catalog.Table, owner, unitsID catalog.ID, scan *plan.Scan) *Copy {
	for _, c := range address {
		table.Key = append(table.Key, table.AddColumn(c))
	}
	units := &catalog.Table{ID: unitsID, Schema: table.Schema, Name: table.Name + "$files", Kind: catalog.State, Owner: owner}
	units.Key = []catalog.ColumnID{units.AddColumn(catalog.Column{Name: "unit", Type: types.Int8.Type()})}
	units.AddColumn(catalog.Column{Name: "state", Type: types.Bytea.Type()})
	return &Copy{Source: scan.Table, Table: table, units: units, scan: scan}
}

// Mirror returns the copy that a mirror is, from its bound query and constraints. The table has no hidden columns.
func Mirror(table *catalog.Table, q plan.Query, checks *bind.Formulas, stateID catalog.ID) (*Copy, error) {
	exprs, node := plan.Exprs(q.Output), q.Root
	for _, isScan := node.(*plan.Scan); !isScan; _, isScan = node.(*plan.Scan) {
		switch n := node.(type) {
		case *plan.Project:
			for i, e := range exprs {
				exprs[i] = n.Inline(e)
			}
			node = n.Input
		case *plan.Filter:
			exprs, node = slices.Insert(exprs, len(q.Output), n.Conds...), n.Input
		default:
			return nil, refuse("an aggregate, a window or a set-returning function")
		}
	}
	for _, e := range exprs {
		if plan.Contains(e, func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }) {
			return nil, refuse("a subquery")
		} else if plan.Volatility(e) >= function.Stable {
			return nil, refuse("a volatile function, or one that depends on the time or the session,")
		}
	}
	whole, read := node.(*plan.Scan), plan.Reads(exprs...)
	scan := &plan.Scan{Source: whole.Source, Alias: whole.Alias}
	for i, c := range whole.Cols {
		if read.Has(c) {
			scan.IDs, scan.Cols = append(scan.IDs, whole.IDs[i]), append(scan.Cols, c)
		}
	}
	c := newCopy(table.Clone(), table.ID, stateID, scan)
	c.values, c.conds, c.checks = exprs[:len(q.Output)], plan.Conjuncts(exprs[len(q.Output):]...), checks
	return c, nil
}

func refuse(what string) error {
	return sqlerr.Unsupported("%s in a mirror of a lake table", what).WithHint("CREATE DYNAMIC TABLE ... AS takes any query.")
}

// Substitute returns a dynamic table's query with each lake table replaced by a copy of the columns that are read of
// it. Each copy takes two IDs for its state tables.
func Substitute(owner *catalog.Table, q plan.Query, stateID func() catalog.ID) (plan.Query, []*Copy, error) {
	q, err := optimize.Normalize(q)
	if err != nil {
		return q, nil, err
	}
	var sources []*catalog.Table
	read := map[catalog.ID][]catalog.ColumnID{}
	plan.Walk(q.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Table.Kind == catalog.Lake {
			if _, known := read[scan.Table.ID]; !known {
				sources = append(sources, scan.Table)
			}
			read[scan.Table.ID] = slices.Compact(slices.Sorted(slices.Values(append(read[scan.Table.ID], scan.IDs...))))
		}
	})
	copies := make([]*Copy, len(sources))
	for i, source := range sources {
		table := &catalog.Table{ID: stateID(), Schema: owner.Schema, Name: owner.Name + "$" + source.Name, Kind: catalog.State, Owner: owner.ID}
		scan := plan.NewScan(plan.Source{Table: source}, source.Name, read[source.ID])
		for _, c := range scan.Cols {
			table.AddColumn(catalog.Column{Name: c.Name, Type: c.Type()})
		}
		copies[i] = newCopy(table, owner.ID, stateID(), scan)
		copies[i].values = plan.Exprs(scan.Cols)
	}
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.Scan)
		if !ok || scan.Table.Kind != catalog.Lake {
			return n
		}
		c := copies[slices.IndexFunc(copies, func(c *Copy) bool { return c.Source.ID == scan.Table.ID })]
		local := &plan.Scan{Source: plan.Source{Table: c.Table, State: scan.State}, Alias: scan.Alias, Cols: scan.Cols}
		for _, id := range scan.IDs {
			local.IDs = append(local.IDs, c.Table.Columns[slices.Index(c.scan.IDs, id)].ID)
		}
		return local
	})
	return q, copies, nil
}

// Query returns the plan of the copy's rows, for showing.
func (c *Copy) Query() plan.Query {
	project := &plan.Project{Input: plan.Where(c.scan, c.conds...)}
	for _, e := range c.values {
		project.Add(e)
	}
	return plan.Query{Root: project, Output: project.Cols}
}

// Shape is text that differs if stored rows would no longer fit the copy.
func (c *Copy) Shape() string { return fmt.Sprint(c.Source.ID, c.scan.IDs, c.Table.Types()) }

// LayOut adds the copy's tables to a catalog, for a definition that a number stands for.
func (c *Copy) LayOut(cat *catalog.Catalog, layout uint64) *catalog.Catalog {
	units := c.units.Clone()
	units.Options = map[string]string{layoutOption: strconv.FormatUint(layout, 16), holderOption: newHolder()}
	return cat.Put(c.Table).Put(units)
}

func newHolder() string { return "tarn-" + strings.ToLower(rand.Text()) }

// RenameHolders gives every copy in a catalog a new Holder.
func RenameHolders(cat *catalog.Catalog) *catalog.Catalog {
	for _, t := range cat.Tables() {
		if t.Kind == catalog.State && t.Options[holderOption] != "" {
			units := t.Clone()
			units.Options = map[string]string{layoutOption: t.Options[layoutOption], holderOption: newHolder()}
			cat = cat.Put(units)
		}
	}
	return cat
}

// LaidOut reports whether a catalog has the tables that LayOut added for the same number.
func (c *Copy) LaidOut(cat *catalog.Catalog, layout uint64) bool {
	return c.option(cat, layoutOption) == strconv.FormatUint(layout, 16)
}

// Holder returns a name that no other copy has, in any daemon. It is empty if the copy is not laid out.
func (c *Copy) Holder(cat *catalog.Catalog) string { return c.option(cat, holderOption) }

func (c *Copy) option(cat *catalog.Catalog, name string) string {
	if units := cat.Table(c.units.ID); units != nil {
		return units.Options[name]
	}
	return ""
}

// Mark returns the snapshot that the copy equals, or false until it is filled.
func (c *Copy) Mark(version *mirror.Version) (warehouse.Mark, bool) {
	return warehouse.ParseMark(version.Progress(c.Table.ID))
}

// DefineDeadLetters is deadletter.Define for a mirror, which cannot go back to stopping while it lacks rows.
func DefineDeadLetters(txn *mirror.Txn, table *catalog.Table) error {
	version := txn.View()
	if letters := version.Catalog().DeadLettersOf(table.ID); letters != nil && !deadletter.Wanted(table) && version.Table(letters.ID).Rows() > 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q lacks the rows that are in %q", table.Name, letters.Name).
			WithHint("Mend or remove them in the lake, and REFRESH, before changing %s.", deadletter.Option)
	}
	return deadletter.Define(txn, table, address...)
}
