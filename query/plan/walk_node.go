package plan

// Inputs returns the nodes directly below n.
func Inputs(n Node) []Node {
	var inputs []Node
	Mapper{Input: func(input Node) Node {
		inputs = append(inputs, input)
		return input
	}}.Apply(n)
	return inputs
}

// MapInputs returns n with f applied to each input.
func MapInputs(n Node, f func(Node) Node) Node { return Mapper{Input: f}.Apply(n) }

// ExprsOf returns the expressions that n holds.
func ExprsOf(n Node) []Expr {
	var exprs []Expr
	Mapper{Expr: func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	}}.Apply(n)
	return exprs
}

// Uses returns the columns that n itself reads.
func Uses(n Node) *ColumnSet {
	set := new(ColumnSet)
	set.reader().Apply(n)
	return set
}

// reader returns a Mapper that adds the columns that a node reads.
func (s *ColumnSet) reader() Mapper {
	return Mapper{
		Expr: func(e Expr) Expr {
			s.AddReads(e)
			return e
		},
		Read: func(c *Column) *Column {
			s.Add(c)
			return c
		},
	}
}

// Free returns the columns that the tree at n reads from an enclosing query.
func Free(n Node) *ColumnSet {
	used, produced := new(ColumnSet), new(ColumnSet)
	m := used.reader()
	m.Input = func(input Node) Node {
		m.Apply(input)
		return input
	}
	m.Define = func(c *Column) *Column {
		produced.Add(c)
		return c
	}
	m.Apply(n)
	return SetOf(used.Without(produced)...)
}

// Walk calls visit for n and every node under it, parents first. It enters subqueries, and each shared
// query once.
func Walk(n Node, visit func(Node)) {
	entered := map[*Query]bool{}
	var walk func(Node)
	var enter func(Expr) bool
	enter = func(e Expr) bool {
		if subquery, ok := e.(*Subquery); ok {
			walk(subquery.Plan)
			return subquery.Value != nil && Contains(subquery.Value, enter)
		}
		return false
	}
	walk = func(n Node) {
		visit(n)
		if shared, ok := n.(*Shared); ok && !entered[shared.Query] {
			entered[shared.Query] = true
			walk(shared.Query.Root)
		}
		for _, input := range Inputs(n) {
			walk(input)
		}
		for _, e := range ExprsOf(n) {
			Contains(e, enter)
		}
	}
	walk(n)
}

// Transform rebuilds the tree at n from the leaves up, passing each node through f. Like Walk, it enters
// subqueries, and each shared query once.
func Transform(n Node, f func(Node) Node) Node {
	queries := map[*Query]*Query{}
	var node func(Node) Node
	var expr func(Expr) Expr
	expr = func(e Expr) Expr {
		if subquery, ok := e.(*Subquery); ok {
			return &Subquery{Kind: subquery.Kind, Plan: node(subquery.Plan), Value: mapOne(subquery.Value, expr)}
		}
		return MapOperands(e, expr)
	}
	node = func(n Node) Node {
		n = Mapper{Input: node, Expr: expr}.Apply(n)
		if shared, ok := n.(*Shared); ok {
			if queries[shared.Query] == nil {
				queries[shared.Query] = &Query{Root: node(shared.Query.Root), Output: shared.Query.Output}
			}
			shared.Query = queries[shared.Query]
		}
		return f(n)
	}
	return node(n)
}

// Renaming replaces some columns by others.
type Renaming map[*Column]*Column

// Column returns what replaces c, or c.
func (r Renaming) Column(c *Column) *Column {
	if renamed, ok := r[c]; ok {
		return renamed
	}
	return c
}

// Columns renames each column.
func (r Renaming) Columns(columns []*Column) []*Column { return mapList(columns, r.Column) }

// Expr renames the columns that e reads, and clones its subqueries.
func (r Renaming) Expr(e Expr) Expr {
	switch e := e.(type) {
	case *Column:
		return r.Column(e)
	case *Subquery:
		return &Subquery{Kind: e.Kind, Plan: r.Clone(e.Plan), Value: mapOne(e.Value, r.Expr)}
	}
	return MapOperands(e, r.Expr)
}

// Exprs renames each expression.
func (r Renaming) Exprs(exprs []Expr) []Expr { return mapList(exprs, r.Expr) }

// Clone copies the tree at n, giving each column that it produces a twin and adding that to r. Shared
// queries stay shared.
func (r Renaming) Clone(n Node) Node {
	return Mapper{Input: r.Clone, Expr: r.Expr, Read: r.Column, Define: r.Fresh}.Apply(n)
}

// Fresh replaces c by a twin from now on, and returns the twin.
func (r Renaming) Fresh(c *Column) *Column {
	r[c] = c.Twin()
	return r[c]
}

// Clone returns a copy of q that can stand beside it in one plan.
func Clone(q Query) Query {
	r := Renaming{}
	return Query{Root: r.Clone(q.Root), Output: r.Columns(q.Output)}
}
