package optimize

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// Lazy projection is one rule: a column that is only carried from its table up to a node that keeps few rows is
// replaced on that way by the row's position, and fetched above the node.

const (
	// wideBytes is the mean size from which a column is worth fetching after a filter or a join.
	wideBytes = 32
	// selectiveShare is the greatest share of a table's rows that a filter or a join may keep for that.
	selectiveShare = 0.05
	// remoteShare is that for a column in a lake, where a row costs a page. A filter that leaves at most fewRemoteRows
	// need only halve the table.
	remoteShare, fewRemoteRows = 0.02, 256
)

// deferColumns applies the rule at limits, at selective filters and joins, and at groupings by a primary key.
func (e *Estimator) deferColumns(n plan.Node) plan.Node {
	if aggregate, ok := n.(*plan.Aggregate); ok {
		n = groupByPosition(aggregate)
	}
	if filter, ok := n.(*plan.Filter); ok {
		if local, remote := e.splitRemote(filter); local != nil && remote != nil {
			return &plan.Filter{Input: e.deferColumns(&plan.Filter{Input: filter.Input, Conds: local}), Conds: remote}
		}
	}
	var fetches []*plan.Fetch
	switch top := n.(type) {
	case *plan.Limit:
		if lifted := liftOverTop(top); lifted != nil {
			return e.deferColumns(lifted)
		}
		if _, sorted := top.Input.(*plan.Sort); sorted && (e.Rows(top) <= column.BatchRows || 2*e.Rows(top) < e.Rows(top.Input)) {
			n = plan.MapInputs(n, deferKeys)
			n, fetches = withhold(n, plan.SetOf(), func(*plan.Column) bool { return true })
		}
	case *plan.Filter, *plan.Join:
		rows := e.Rows(n)
		n, fetches = withhold(n, plan.SetOf(), func(c *plan.Column) bool {
			if e.isRemote(c) {
				return rows <= remoteShare*e.origin(c) || rows <= min(fewRemoteRows, e.origin(c)/2)
			}
			layout := c.Type().Layout()
			return (layout == types.LayoutBytes || layout == types.LayoutList) && rows <= selectiveShare*e.origin(c) && e.stats(c).Width >= wideBytes
		})
	}
	return fetchAll(plan.MapInputs(n, e.deferColumns), fetches)
}

func (e *Estimator) isRemote(c *plan.Column) bool { return e.columns[c] != nil && e.columns[c].remote }

// splitRemote parts the conditions that can be tried before any column is fetched from a lake from the others.
func (e *Estimator) splitRemote(n *plan.Filter) (local, remote []plan.Expr) {
	e.Rows(n.Input)
	for _, cond := range n.Conds {
		if slices.ContainsFunc(plan.Reads(cond).List(), e.isRemote) || remote != nil && plan.CanFail(cond) {
			remote = append(remote, cond)
		} else {
			local = append(local, cond)
		}
	}
	return local, remote
}

// WorthFetching reports whether a plan's fetch from a lake, through a mirror of so many rows, beats a scan.
func (e *Estimator) WorthFetching(n *plan.Fetch, rows int64) bool {
	return e.Rows(n.Input) <= max(column.BatchRows, remoteShare*float64(rows))
}

// deferKeys regroups an aggregate under a sort ahead of its turn, so that the fetch it leaves can rise over the limit.
func deferKeys(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Aggregate:
		return groupByPosition(n)
	case *plan.Sort, *plan.Project, *plan.Filter:
		return plan.MapInputs(n, deferKeys)
	}
	return n
}

func fetchAll(n plan.Node, fetches []*plan.Fetch) plan.Node {
	for _, f := range fetches {
		f.Input, n = n, f
	}
	return n
}

// liftOverTop moves the expressions that a sort does not need from under it to above its limit. It returns nil if
// there are none.
func liftOverTop(limit *plan.Limit) plan.Node {
	sort, ok := limit.Input.(*plan.Sort)
	if !ok {
		return nil
	}
	project, ok := sort.Input.(*plan.Project)
	if !ok {
		return nil
	}
	keys := plan.Uses(sort)
	below, above := &plan.Project{Input: project.Input}, &plan.Project{}
	lifted := plan.SetOf()
	moved := false
	for i, c := range project.Cols {
		if expr := project.Exprs[i]; keys.Has(c) || expr == plan.Expr(c) {
			below.Define(c, expr)
			above.Define(c, c)
		} else {
			above.Define(c, expr)
			lifted.AddReads(expr)
			moved = true
		}
	}
	if !moved {
		return nil
	}
	above.Input = withInput(limit, withInput(sort, passing(below, lifted.List())))
	return above
}

// withhold returns n without the wanted table columns that it only carries, with their rows' positions in their
// place, and the fetches that bring them back. The columns in used are read by the nodes above.
func withhold(n plan.Node, used *plan.ColumnSet, want func(*plan.Column) bool) (plan.Node, []*plan.Fetch) {
	free := func(c *plan.Column) bool { return !used.Has(c) && want(c) }
	switch n := n.(type) {
	case *plan.Scan:
		late, kept := splitColumns(n.Source, n.IDs, n.Cols, free)
		if len(late.IDs) == 0 || !n.Table.Kind.Stored() {
			return n, nil
		}
		late.Position = positionColumn(n.Alias)
		kept.IDs, kept.Cols = append(kept.IDs, catalog.Position), append(kept.Cols, late.Position)
		return &plan.Scan{Source: n.Source, Alias: n.Alias, IDs: kept.IDs, Cols: kept.Cols}, []*plan.Fetch{late}
	case *plan.Fetch:
		late, kept := splitColumns(n.Source, n.IDs, n.Cols, free)
		if len(late.IDs) == 0 {
			return n, nil
		}
		late.Position, kept.Position, kept.Input = n.Position, n.Position, n.Input
		return kept, []*plan.Fetch{late}
	case *plan.Project:
		return withholdFromProject(n, used, want)
	case *plan.Union:
		return withholdFromUnion(n, used, want)
	case *plan.Filter, *plan.Join, *plan.Sort, *plan.Limit, *plan.Window:
		below, yielded := plan.Uses(n), columnsOf(n)
		below.Add(used.List()...)
		var fetches []*plan.Fetch
		return plan.MapInputs(n, func(input plan.Node) plan.Node {
			input, more := withhold(input, below, func(c *plan.Column) bool { return yielded.Has(c) && want(c) })
			fetches = append(fetches, more...)
			return input
		}), fetches
	}
	return n, nil
}

func withholdFromProject(n *plan.Project, used *plan.ColumnSet, want func(*plan.Column) bool) (plan.Node, []*plan.Fetch) {
	// names has what the projection calls each column that it yields once and unchanged, and that nothing above reads.
	below, names := plan.SetOf(), plan.Renaming{}
	for i, expr := range n.Exprs {
		if c, ok := expr.(*plan.Column); ok && names[c] == nil && !used.Has(n.Cols[i]) {
			names[c] = n.Cols[i]
		} else {
			below.AddReads(expr)
		}
	}
	input, fetches := withhold(n.Input, below, func(c *plan.Column) bool { return names[c] != nil && want(names[c]) })
	project, late := &plan.Project{Input: input}, plan.SetOf()
	for _, f := range fetches {
		f.Cols = names.Columns(f.Cols)
		late.Add(f.Cols...)
	}
	for i, c := range n.Cols {
		if !late.Has(c) {
			project.Define(c, n.Exprs[i])
		}
	}
	for _, f := range fetches {
		project.Add(f.Position)
	}
	return project, fetches
}

// splitColumns parts the stored columns that pass the test from the others.
func splitColumns(source plan.Source, ids []catalog.ColumnID, columns []*plan.Column, test func(*plan.Column) bool) (passed, others *plan.Fetch) {
	passed, others = &plan.Fetch{Source: source}, &plan.Fetch{Source: source}
	for i, c := range columns {
		to := others
		if ids[i] > 0 && test(c) {
			to = passed
		}
		to.IDs, to.Cols = append(to.IDs, ids[i]), append(to.Cols, c)
	}
	return passed, others
}

// groupByPosition replaces the keys that come from a table by the row's position, if the table's primary key is
// among them.
func groupByPosition(n *plan.Aggregate) plan.Node {
	keys := plan.SetOf(n.Keys...)
	determined := plan.SetOf()
	plan.Walk(n.Input, func(node plan.Node) {
		table, ok := node.(*plan.Scan)
		if !ok || table.Table.Kind != catalog.Plain && table.Table.Kind != catalog.Source {
			return
		}
		grouped, _ := splitColumns(table.Source, table.IDs, table.Cols, keys.Has)
		ungrouped := func(id catalog.ColumnID) bool { return !slices.Contains(grouped.IDs, id) }
		if key := table.Table.Key; len(key) > 0 && !slices.ContainsFunc(key, ungrouped) {
			others, _ := splitColumns(table.Source, grouped.IDs, grouped.Cols, func(c *plan.Column) bool {
				return !slices.Contains(key, grouped.IDs[slices.Index(grouped.Cols, c)])
			})
			determined.Add(others.Cols...)
		}
	})
	input, fetches := withhold(n.Input, plan.Uses(&plan.Aggregate{Funcs: n.Funcs}), determined.Has)
	if len(fetches) == 0 {
		return n
	}
	grouped := &plan.Aggregate{Input: input, Keys: slices.Clone(n.Keys), Funcs: n.Funcs}
	for _, f := range fetches {
		grouped.Keys = append(slices.DeleteFunc(grouped.Keys, plan.SetOf(f.Cols...).Has), f.Position)
	}
	return fetchAll(grouped, fetches)
}
