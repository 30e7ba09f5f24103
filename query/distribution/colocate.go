// Package distribution finds what the buckets of distributed tables can do for a plan. It only spares work: a plan gives
// the same rows whether or not the executor heeds it.
//
// Rows with equal keys are in one bucket. So a join whose keys equate two distribution keys, and an aggregation whose
// keys hold one, is the union of the same operator over each bucket.
package distribution

import (
	"slices"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Colocation says that a node yields the same rows if it is run once for each bucket of all the scans under it.
type Colocation struct {
	// Buckets divides the number that each table has.
	Buckets int
	Scans   []*plan.Scan
	// keys has the lists of the node's columns whose hash is the bucket of each row.
	keys [][]*plan.Column
}

// Colocate returns the colocation of a node, or nil if it has none.
func Colocate(n plan.Node) *Colocation {
	switch n := n.(type) {
	case *plan.Scan:
		if key := keyOf(n); key != nil && !n.Access.Searches() {
			return &Colocation{Buckets: n.Table.Storage.Buckets, Scans: []*plan.Scan{n}, keys: [][]*plan.Column{key}}
		}
	case *plan.Filter:
		c := Colocate(n.Input)
		if table, direct := n.Input.(*plan.Scan); c != nil && (!direct || Pin(table, n.Conds) == nil) {
			return c
		}
	case *plan.Fetch:
		return Colocate(n.Input)
	case *plan.Project:
		return Colocate(n.Input).through(plan.Exprs(n.Cols), n.Exprs)
	case *plan.Aggregate:
		keys := plan.Exprs(n.Keys)
		if c := Colocate(n.Input).through(keys, keys); c != nil && c.keys != nil {
			return c
		}
	case *plan.Join:
		return colocateJoin(n)
	}
	return nil
}

// keyOf returns the columns of a scan that are its table's distribution key, or nil if it has none or does not read it.
func keyOf(n *plan.Scan) (key []*plan.Column) {
	if n.Table.Storage.Buckets < 2 || n.State != plan.Current && n.State != plan.AtProcessing {
		return nil
	}
	for _, id := range n.Table.Storage.Distribution {
		i := slices.Index(n.IDs, id)
		if i < 0 {
			return nil
		}
		key = append(key, n.Cols[i])
	}
	return key
}

// source returns the column that is in the same bucket as an expression in every row, or nil.
func source(e plan.Expr) *plan.Column {
	if call, ok := e.(*plan.Call); ok && call.Func.Name == function.CastName && len(call.Args) == 1 && bucket.Keeps(call.Args[0].Type(), e.Type()) {
		return source(call.Args[0])
	}
	c, _ := e.(*plan.Column)
	return c
}

// through restates the keys in terms of some columns and their definitions. It takes nil to nil.
func (c *Colocation) through(columns, definitions []plan.Expr) *Colocation {
	if c == nil {
		return nil
	}
	var keys [][]*plan.Column
	for _, key := range c.keys {
		var restated []*plan.Column
		for _, column := range key {
			if i := slices.IndexFunc(definitions, func(e plan.Expr) bool { return source(e) == column }); i >= 0 {
				restated = append(restated, source(columns[i]))
			}
		}
		if len(restated) == len(key) {
			keys = append(keys, restated)
		}
	}
	c.keys = keys
	return c
}

func colocateJoin(n *plan.Join) *Colocation {
	right := Colocate(n.Right)
	if right == nil || n.Lateral {
		return nil
	}
	left := Colocate(n.Left)
	if left == nil || !linesUp(n.Keys, left, right) {
		return nil
	}
	c := &Colocation{Buckets: commonDivisor(left.Buckets, right.Buckets), Scans: append(left.Scans, right.Scans...)}
	if c.Buckets == 1 {
		return nil
	}
	// The NULLs with which an outer join pads a side are in every bucket.
	switch n.Kind {
	case plan.InnerJoin:
		c.keys = slices.Concat(left.keys, right.keys)
	case plan.RightJoin, plan.RightSemiJoin, plan.RightAntiJoin:
		c.keys = right.keys
	case plan.LeftJoin, plan.SemiJoin, plan.AntiJoin, plan.SingleJoin, plan.MarkJoin:
		c.keys = left.keys
	}
	return c
}

// linesUp reports whether the keys of a join equate a key of each side, column by column.
func linesUp(joined []plan.JoinKey, left, right *Colocation) bool {
	equated := func(l, r *plan.Column) bool {
		return slices.ContainsFunc(joined, func(k plan.JoinKey) bool { return source(k.Left) == l && source(k.Right) == r })
	}
	return slices.ContainsFunc(left.keys, func(l []*plan.Column) bool {
		return slices.ContainsFunc(right.keys, func(r []*plan.Column) bool { return slices.EqualFunc(l, r, equated) })
	})
}

func commonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
