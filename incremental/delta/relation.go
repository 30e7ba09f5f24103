package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

// moment is one end of a refresh. The change at after is the rows added, and the change at before the rows removed,
// so that one formula gives both.
type moment int

const (
	after moment = iota
	before
)

var moments = []moment{after, before}

// relation is a part of the query that is computed from stored tables without state of its own.
//
// Every node that a relation returns yields the relation's own columns, so two of them cannot stand in one tree as
// they are. The functions of this file that combine nodes rename as needed.
type relation interface {
	// columns lists what the nodes yield, the identity included.
	columns() []*plan.Column
	// identity lists the columns that tell the rows apart.
	identity() []*plan.Column
	// searchable reports whether rows can use an index to find the values of e.
	searchable(e plan.Expr) bool
	// rows returns the rows at a moment: all of them if wanted is nil, or else at least those that it asks for.
	rows(d *derivation, at moment, wanted *wanted) plan.Node
	// change returns the rows that exist at the moment and not at the other, or nil if there are none. It may also
	// have rows that exist at both, if the other moment's change has them too.
	change(d *derivation, at moment) plan.Node
}

// wanted asks for the rows that match a row of another node.
type wanted struct {
	// from returns a new reader of the other node.
	from func() plan.Node
	// keys have the other node's expression on the left, and the relation's on the right.
	keys []plan.JoinKey
}

// where returns the request with each expression of the relation passed through f, which may drop it by returning
// nil. With no keys left it asks for everything.
func (w *wanted) where(f func(plan.Expr) plan.Expr) *wanted {
	if w == nil {
		return nil
	}
	var keys []plan.JoinKey
	for _, key := range w.keys {
		if key.Right = f(key.Right); key.Right != nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return &wanted{from: w.from, keys: keys}
}

// on keeps the keys that a relation can search by.
func (w *wanted) on(r relation) *wanted {
	return w.where(func(e plan.Expr) plan.Expr {
		if r.searchable(e) {
			return e
		}
		return nil
	})
}

// derivation is the making of one stage's plan.
type derivation struct {
	owner   catalog.ID
	changes Changes
	// filling says that the plan computes a whole table, and follows no change.
	filling bool
	// program, if not nil, is told of each search, and each index that is searched is added to its table's draft.
	program *Program
	derived map[derived]func() plan.Node
}

type derived struct {
	relation
	moment
}

// searches notes the use of an index. Growing tables are left out: their changes tend to be large and met by scans.
func (d *derivation) searches(t *table, index []catalog.ColumnID, unique bool) {
	if d.program != nil && !Grows(t.source.Table) {
		d.program.Searches = append(d.program.Searches, Search{t.source.Table.ID, index, unique})
	}
}

// change is r.change, computed once in the plan however often it is read.
func (d *derivation) change(r relation, at moment) plan.Node {
	read, ok := d.derived[derived{r, at}]
	if !ok {
		read = share("change", r.change(d, at))
		if d.derived == nil {
			d.derived = map[derived]func() plan.Node{}
		}
		d.derived[derived{r, at}] = read
	}
	return read()
}

// eitherChange returns the rows added to r and those removed.
func (d *derivation) eitherChange(r relation) plan.Node {
	return union(r.columns(), d.change(r, after), d.change(r, before))
}

// unchanged drops from a node that holds rows of r at a moment those that are in r's change.
func (d *derivation) unchanged(n plan.Node, r relation, at moment) plan.Node {
	return except(n, d.change(r, at), r.identity())
}

// share returns a maker of readers of n, which is then computed once. A scan is cheaper to repeat.
func share(name string, n plan.Node) func() plan.Node {
	switch n.(type) {
	case nil, *plan.Scan, *plan.Shared:
		return func() plan.Node { return n }
	}
	columns := n.Columns()
	q := plan.Clone(plan.Query{Root: n, Output: columns})
	return func() plan.Node { return &plan.Shared{Name: name, Query: &q, Cols: columns} }
}

// union returns the rows of the nodes that are not nil, each of which has the columns, or nil if there are none.
func union(columns []*plan.Column, nodes ...plan.Node) plan.Node {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n plan.Node) bool { return n == nil })
	switch len(nodes) {
	case 0:
		return nil
	case 1:
		return plan.Keep(nodes[0], columns...)
	}
	u := &plan.Union{Cols: columns}
	for _, n := range nodes {
		branch := plan.Clone(plan.Query{Root: n, Output: columns})
		u.Inputs, u.From = append(u.Inputs, branch.Root), append(u.From, branch.Output)
	}
	return u
}

// except returns the rows of n whose key is not in other, which has the same key columns. Either may be nil.
func except(n, other plan.Node, key []*plan.Column) plan.Node {
	if n == nil || other == nil {
		return n
	}
	join, _ := matchOn(plan.AntiJoin, n, other, key)
	return join
}

// within returns the rows of n whose key is in other.
func within(n, other plan.Node, key []*plan.Column) plan.Node {
	if n == nil || other == nil {
		return nil
	}
	join, _ := matchOn(plan.SemiJoin, n, other, key)
	return join
}

// exceptIdentical returns the rows of n that other does not have with the same key and the very same values.
func exceptIdentical(n, other plan.Node, key, values []*plan.Column) plan.Node {
	if n == nil || other == nil {
		return n
	}
	join, names := matchOn(plan.AntiJoin, n, other, key)
	settled := func(c *plan.Column) bool { return slices.Contains(key, c) && plan.EqualMeansIdentical(c.Type()) }
	if values = slices.DeleteFunc(joined(values), settled); len(values) > 0 {
		join.Conds = append(join.Conds, identical(values, names.Columns(values)))
	}
	return join
}

// matchOn joins n with a renamed copy of other on columns that both have.
func matchOn(kind plan.JoinKind, n, other plan.Node, key []*plan.Column) (*plan.Join, plan.Renaming) {
	names := plan.Renaming{}
	join := &plan.Join{Kind: kind, Left: n, Right: names.Clone(other)}
	for _, c := range key {
		join.Conds = append(join.Conds, &plan.Same{Left: c, Right: names.Column(c)})
	}
	return join, names
}

// byColumns asks for the rows that have the same values in some columns as a row of from.
func byColumns(from func() plan.Node, columns []*plan.Column) *wanted {
	if len(columns) == 0 {
		return nil
	}
	w := &wanted{from: from}
	for _, c := range columns {
		w.keys = append(w.keys, plan.JoinKey{Left: c, Right: c, NullsEqual: true})
	}
	return w
}

func columnSet(r relation) *plan.ColumnSet { return plan.SetOf(r.columns()...) }

// joined returns the columns of several lists, each once.
func joined(lists ...[]*plan.Column) []*plan.Column {
	return plan.SetOf(slices.Concat(lists...)...).List()
}
