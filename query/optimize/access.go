package optimize

// The last pass gives each scan its plan.Access. It rules out only the indexes that statistics show to be useless. The
// final choice is made when the query runs, for each segment, from what its indexes hold for the values sought.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/index/scalar"
	"github.com/tarndb/tarn/query/access"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// leastIndexedRows is the size of table from which an index can beat a scan.
	leastIndexedRows = 1000
	// broadShare is the share of rows beyond which no btree does.
	broadShare = 0.2
)

func (e *Estimator) chooseAccess(n plan.Node) plan.Node {
	if first := e.leadingRows(n); first != nil {
		return e.withAccess(n, first)
	}
	if table, _ := filteredScan(n); table != nil {
		return e.withAccess(n, nil)
	}
	return plan.MapInputs(n, e.chooseAccess)
}

// filteredScan returns the scan that n is or directly filters, or nil.
func filteredScan(n plan.Node) (table *plan.Scan, conds []plan.Expr) {
	if filter, ok := n.(*plan.Filter); ok {
		n, conds = filter.Input, filter.Conds
	}
	table, _ = n.(*plan.Scan)
	return table, conds
}

// withAccess completes the scan at the end of a chain of nodes.
func (e *Estimator) withAccess(n plan.Node, first *plan.Access) plan.Node {
	table, conds := filteredScan(n)
	if table == nil {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return e.withAccess(input, first) })
	}
	indexes := searchable(table)
	if indexes == nil || conds == nil && first == nil {
		return n
	}
	chosen, a := *table, &plan.Access{}
	if first != nil {
		a = first
	}
	path := access.Of(table, conds, nil)
	objection := e.objection(table, pick(conds, path.Served), path.Indexes)
	for _, index := range indexes {
		named := func(other catalog.Index) bool { return other.Name == index.Name }
		switch serves := slices.ContainsFunc(path.Indexes, named); {
		case serves && objection == "":
			if a.Served = path.Served; !slices.Contains(a.Indexes, index.Name) {
				a.Indexes = append(a.Indexes, index.Name)
			}
		case slices.Contains(a.Indexes, index.Name):
		case serves:
			a.PassedOver = append(a.PassedOver, index.Name+", because "+objection)
		case index.Name == table.Table.KeyName:
		case scalar.Plan([]catalog.Index{index}, path.Known) != nil:
			a.PassedOver = append(a.PassedOver, index.Name+", because another index serves the same conditions")
		default:
			a.PassedOver = append(a.PassedOver, index.Name+", because it serves no condition on "+table.Table.Column(index.Columns[0]).Name)
		}
	}
	chosen.Access = a
	return plan.Where(&chosen, conds...)
}

// searchable returns the scalar indexes that a scan could use.
func searchable(table *plan.Scan) []catalog.Index {
	if !table.Table.Kind.Stored() || table.State != plan.Current && table.State != plan.AtProcessing {
		return nil
	}
	return scalar.Indexes(table.Table)
}

// objection says why the indexes are not worth searching for the conditions that they serve, or returns "".
func (e *Estimator) objection(table *plan.Scan, served []plan.Expr, indexes []catalog.Index) string {
	if e.Rows(table) < leastIndexedRows {
		return "the table is small enough to scan"
	}
	// Other estimates are guesses, or take all values to be equally common.
	guessed := func(cond plan.Expr) bool {
		if not, ok := cond.(*plan.Not); ok {
			_, notNull := not.Arg.(*plan.IsNull)
			return !notNull
		}
		_, bounded := e.bound(cond)
		return !bounded
	}
	if slices.ContainsFunc(indexes, func(index catalog.Index) bool { return index.Method != catalog.BTree }) ||
		slices.ContainsFunc(served, guessed) || e.selectivity(served...) <= broadShare {
		return ""
	}
	return "too many rows would match"
}
