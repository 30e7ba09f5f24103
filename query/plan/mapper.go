package plan

import "fmt"

// Mapper says how to copy one node. It is the only code that lists every part of every node; all walks
// and rewrites are built on it. A nil function leaves its parts as they are. Inputs are mapped first, left
// before right. A Shared node's query is not an input.
type Mapper struct {
	Input func(Node) Node
	Expr  func(Expr) Expr
	// Read maps the columns that the node uses outside expressions.
	Read func(*Column) *Column
	// Define maps the columns that the node produces.
	Define func(*Column) *Column
}

// Apply returns the mapped copy of n.
func (m Mapper) Apply(n Node) Node {
	switch n := n.(type) {
	case *Scan:
		return &Scan{Source: n.Source, Alias: n.Alias, IDs: n.IDs, Cols: m.defines(n.Cols), Access: n.Access}
	case *Values:
		return &Values{Rows: mapList(n.Rows, m.exprs), Cols: m.defines(n.Cols)}
	case *Data:
		return &Data{Cols: m.defines(n.Cols), Batch: n.Batch}
	case *Filter:
		return &Filter{Input: m.input(n.Input), Conds: m.exprs(n.Conds)}
	case *Project:
		return m.project(n)
	case *Join:
		return &Join{
			Kind: n.Kind, Left: m.input(n.Left), Right: m.input(n.Right), Keys: mapList(n.Keys, m.joinKey),
			Conds: m.exprs(n.Conds), Test: m.expr(n.Test), Mark: m.define(n.Mark), Lateral: n.Lateral,
		}
	case *Aggregate:
		return &Aggregate{Input: m.input(n.Input), Keys: m.reads(n.Keys), Funcs: mapList(n.Funcs, m.aggregateCall)}
	case *Window:
		return &Window{Input: m.input(n.Input), Partition: m.reads(n.Partition), Order: m.order(n.Order), Funcs: mapList(n.Funcs, m.windowCall)}
	case *Sort:
		return &Sort{Input: m.input(n.Input), Keys: m.order(n.Keys)}
	case *Limit:
		return &Limit{Input: m.input(n.Input), Count: m.expr(n.Count), Offset: m.expr(n.Offset), Ties: m.order(n.Ties)}
	case *Union:
		return &Union{Inputs: mapList(n.Inputs, m.input), From: mapList(n.From, m.reads), Cols: m.defines(n.Cols)}
	case *Expand:
		return &Expand{Input: m.input(n.Input), Funcs: mapList(n.Funcs, m.expandCall), Ordinal: m.define(n.Ordinal)}
	case *Lookup:
		c := *n
		c.Input, c.Keys, c.Position = m.input(n.Input), m.reads(n.Keys), m.define(n.Position)
		return &c
	case *Fetch:
		return &Fetch{Input: m.input(n.Input), Source: n.Source, Position: m.read(n.Position), IDs: n.IDs, Cols: m.defines(n.Cols)}
	case *Search:
		return m.search(n)
	case *Shared:
		return &Shared{Name: n.Name, Query: n.Query, Cols: m.defines(n.Cols)}
	case *Recursive:
		return &Recursive{Work: n.Work, Initial: m.query(n.Initial), Step: m.query(n.Step), Distinct: n.Distinct, Cols: m.defines(n.Cols)}
	case *WorkTable:
		return &WorkTable{Work: n.Work, Cols: m.defines(n.Cols)}
	}
	panic(fmt.Sprintf("plan: unknown node %T", n))
}

func (m Mapper) project(n *Project) *Project {
	c := &Project{Input: m.input(n.Input), Exprs: m.exprs(n.Exprs), Cols: make([]*Column, len(n.Cols))}
	for i, col := range n.Cols {
		if n.Exprs[i] == Expr(col) {
			c.Cols[i] = m.read(col)
		} else {
			c.Cols[i] = m.define(col)
		}
	}
	return c
}

func (m Mapper) joinKey(k JoinKey) JoinKey {
	k.Left, k.Right = m.expr(k.Left), m.expr(k.Right)
	return k
}

func (m Mapper) aggregateCall(f AggregateCall) AggregateCall {
	f.Args, f.Filter, f.Order, f.Result = m.reads(f.Args), m.read(f.Filter), m.order(f.Order), m.define(f.Result)
	return f
}

func (m Mapper) windowCall(f WindowCall) WindowCall {
	f.Args, f.Filter, f.Result = m.reads(f.Args), m.read(f.Filter), m.define(f.Result)
	f.Frame.Start.Offset, f.Frame.End.Offset = m.expr(f.Frame.Start.Offset), m.expr(f.Frame.End.Offset)
	return f
}

func (m Mapper) expandCall(f ExpandCall) ExpandCall {
	f.Args, f.Results = m.reads(f.Args), m.defines(f.Results)
	return f
}

func (m Mapper) query(q Query) Query { return Query{Root: m.input(q.Root), Output: m.reads(q.Output)} }

func (m Mapper) order(keys []SortKey) []SortKey {
	return mapList(keys, func(k SortKey) SortKey { return SortKey{Column: m.read(k.Column), Order: k.Order} })
}

func (m Mapper) input(n Node) Node                { return mapOne(n, m.Input) }
func (m Mapper) expr(e Expr) Expr                 { return mapOne(e, m.Expr) }
func (m Mapper) read(c *Column) *Column           { return mapOne(c, m.Read) }
func (m Mapper) define(c *Column) *Column         { return mapOne(c, m.Define) }
func (m Mapper) exprs(list []Expr) []Expr         { return mapEach(list, m.Expr) }
func (m Mapper) reads(list []*Column) []*Column   { return mapEach(list, m.Read) }
func (m Mapper) defines(list []*Column) []*Column { return mapEach(list, m.Define) }

func mapOne[T comparable](part T, f func(T) T) T {
	var absent T
	if f == nil || part == absent {
		return part
	}
	return f(part)
}

func mapEach[T any](list []T, f func(T) T) []T {
	if f == nil {
		return list
	}
	return mapList(list, f)
}
