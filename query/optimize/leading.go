package optimize

// ORDER BY with LIMIT, min and max want only the first rows of some order. Where a btree has that order, the scan below
// yields just the first rows of each segment, and the sort or the aggregate chooses among those.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/access"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// usualLimit is the guess for a LIMIT that is a parameter.
	usualLimit = 10
	// leastSpared is how many times more rows than are wanted must pass the filter for an order to be worth following.
	leastSpared = 8
)

// leadingRows returns the access by which the scan under n finds the first rows that n wants, or nil.
func (e *Estimator) leadingRows(n plan.Node) *plan.Access {
	switch n := n.(type) {
	case *plan.Limit:
		sort, sorted := n.Input.(*plan.Sort)
		if !sorted || n.Count == nil || len(sort.Keys) == 0 {
			return nil
		}
		count, constant := plan.ConstantCount(n.Count)
		if !constant {
			count = usualLimit
		}
		a := &plan.Access{Count: n.Count, Offset: n.Offset}
		if e.addOrder(a, sort.Input, sort.Keys, scan.Leading{Rows: count, Ties: n.Ties != nil}) {
			return a
		}
	case *plan.Aggregate:
		a := &plan.Access{}
		for _, f := range n.Funcs {
			if len(n.Keys) > 0 || f.Filter != nil || f.Func.Name != "min" && f.Func.Name != "max" {
				return nil
			}
			key := plan.SortKey{Column: f.Args[0], Order: column.Order{Descending: f.Func.Name == "max"}}
			if !e.addOrder(a, n.Input, []plan.SortKey{key}, scan.Leading{Rows: 1, NoNulls: true}) {
				return nil
			}
		}
		if a.Searches() {
			return a
		}
	}
	return nil
}

// addOrder adds to an access the btree that has the most of an order of n's rows, and reports whether there is one.
func (e *Estimator) addOrder(a *plan.Access, n plan.Node, keys []plan.SortKey, wanted scan.Leading) bool {
	n, keys = beneathProjections(n, keys)
	table, conds := filteredScan(n)
	if table == nil || slices.ContainsFunc(conds, isVolatile) {
		return false
	}
	indexes := searchable(table)
	if indexes == nil || e.Rows(table) < leastIndexedRows || e.Rows(n) < leastSpared*float64(wanted.Rows) {
		return false
	}
	known := access.Of(table, conds, nil).Known
	var best scan.Leading
	var name string
	for _, index := range indexes {
		next := orderOf(index, table, known, keys, wanted)
		if next.Ordered > 0 && next.Fixed+next.Ordered > best.Fixed+best.Ordered {
			best, name = next, index.Name
		}
	}
	if name == "" {
		return false
	}
	if a.Leading = append(a.Leading, best); !slices.Contains(a.Indexes, name) {
		a.Indexes = append(a.Indexes, name)
	}
	return true
}

// beneathProjections returns the first node from n down that does more than add or drop columns, and the keys in terms
// of its columns. A key that is computed on the way has no column.
func beneathProjections(n plan.Node, keys []plan.SortKey) (plan.Node, []plan.SortKey) {
	keys = slices.Clone(keys)
	for {
		switch node := n.(type) {
		case *plan.Fetch:
			n = node.Input
		case *plan.Project:
			for i, key := range keys {
				if at := slices.Index(node.Cols, key.Column); at >= 0 {
					keys[i].Column = eval.Widened(node.Exprs[at], nil)
				}
			}
			n = node.Input
		default:
			return n, keys
		}
	}
}

// orderOf returns how far an index has an order, after the columns to which a condition gives one value.
func orderOf(index catalog.Index, table *plan.Scan, known scan.Condition, keys []plan.SortKey, l scan.Leading) scan.Leading {
	if index.Method != catalog.BTree {
		return l
	}
	l.Index, l.Descending, l.NullsFirst = index.Columns, keys[0].Descending, keys[0].NullsFirst
	for _, id := range index.Columns {
		key := keys[l.Ordered]
		at := slices.Index(table.Cols, key.Column)
		inOrder := l.Ordered == 0 || key.Descending == l.Descending && (key.NullsFirst == key.Descending || table.Table.Column(id).NotNull)
		if at >= 0 && table.IDs[at] == id && inOrder {
			if l.Ordered++; l.Ordered == len(keys) {
				return l
			}
		} else if spans, _ := known.SpansOn(id); l.Ordered == 0 && len(spans) == 1 && spans[0].Point {
			l.Fixed++
		} else {
			break
		}
	}
	l.Ties = true
	return l
}

// followsOrder reports whether n is better served by following a btree's order than by looking up its fixed columns.
func (e *Estimator) followsOrder(n plan.Node) bool {
	if e.lookupCost != queryLookupCost {
		return false
	}
	a := e.leadingRows(n)
	return a != nil && a.Leading[0].Fixed > 0
}
