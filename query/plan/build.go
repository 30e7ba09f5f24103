package plan

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// NewColumn returns a column that differs from all others.
func NewColumn(name string, t types.Type) *Column { return &Column{Name: name, DataType: t} }

// Twin returns a new column with the name and type of c.
func (e *Column) Twin() *Column {
	twin := *e
	return &twin
}

// Twins returns the twin of each column.
func Twins(columns []*Column) []*Column {
	twins := make([]*Column, len(columns))
	for i, c := range columns {
		twins[i] = c.Twin()
	}
	return twins
}

// Exprs returns columns as expressions.
func Exprs(columns []*Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c
	}
	return exprs
}

// Types returns the type of each column or expression.
func Types[E Expr](exprs []E) []types.Type {
	exprTypes := make([]types.Type, len(exprs))
	for i, e := range exprs {
		exprTypes[i] = e.Type()
	}
	return exprTypes
}

// Bool returns a boolean constant.
func Bool(b bool) *Const { return &Const{Value: column.Of(types.Bool.Type(), b)} }

// Bigint returns a bigint constant.
func Bigint(n int64) *Const { return &Const{Value: column.Of(types.Int8.Type(), n)} }

// Null returns a NULL of the type.
func Null(t types.Type) *Const { return &Const{Value: column.Null(t)} }

// IsConst reports whether e is a constant.
func IsConst(e Expr) bool { return is[*Const](e) }

// IsBool reports whether e is the boolean constant b.
func IsBool(e Expr, b bool) bool {
	c, ok := e.(*Const)
	return ok && c.Type().Is(types.Bool) && !c.Value.IsNull(0) && column.Values[bool](c.Value)[0] == b
}

// IsNullConst reports whether e is a NULL constant.
func IsNullConst(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.Value.IsNull(0)
}

// AllOf returns the AND of any number of conditions.
func AllOf(conds ...Expr) Expr {
	switch len(conds) {
	case 0:
		return Bool(true)
	case 1:
		return conds[0]
	}
	return &And{Args: conds}
}

// AnyOf returns the OR of any number of conditions.
func AnyOf(conds ...Expr) Expr {
	switch len(conds) {
	case 0:
		return Bool(false)
	case 1:
		return conds[0]
	}
	return &Or{Args: conds}
}

// Conjuncts splits conditions at their ANDs, and drops those that are the constant true.
func Conjuncts(conds ...Expr) []Expr {
	var parts []Expr
	for _, cond := range conds {
		if and, ok := cond.(*And); ok {
			parts = append(parts, Conjuncts(and.Args...)...)
		} else if !IsBool(cond, true) {
			parts = append(parts, cond)
		}
	}
	return parts
}

// NotNull returns e IS NOT NULL.
func NotNull(e Expr) Expr { return &Not{Arg: &IsNull{Arg: e}} }

// If returns CASE WHEN cond THEN then ELSE otherwise END.
func If(cond, then, otherwise Expr) Expr {
	return &Case{When: []Expr{cond}, Then: []Expr{then}, Else: otherwise, DataType: commonModifiers(then, otherwise)}
}

// OrElse returns COALESCE(e, otherwise).
func OrElse(e, otherwise Expr) Expr {
	return &Coalesce{Args: []Expr{e, otherwise}, DataType: commonModifiers(e, otherwise)}
}

func commonModifiers(a, b Expr) types.Type {
	if a.Type() == b.Type() {
		return a.Type()
	}
	return a.Type().Base()
}

// OneRow returns a node with one row and no columns.
func OneRow() Node { return &Values{Rows: [][]Expr{nil}} }

// NewScan returns a scan of some columns of a table.
func NewScan(source Source, alias string, ids []catalog.ColumnID) *Scan {
	n := &Scan{Source: source, Alias: alias, IDs: ids, Cols: make([]*Column, len(ids))}
	for i, id := range ids {
		c := source.Table.Column(id)
		n.Cols[i] = &Column{Name: c.Name, Table: alias, DataType: c.Type}
	}
	return n
}

// Where filters input, unless the conditions are trivially true.
func Where(input Node, conds ...Expr) Node {
	if conds = Conjuncts(conds...); len(conds) == 0 {
		return input
	}
	return &Filter{Input: input, Conds: conds}
}

// Keep projects input onto some of its columns.
func Keep(input Node, columns ...*Column) *Project {
	n := &Project{Input: input}
	for _, c := range columns {
		n.Add(c)
	}
	return n
}

// Extend returns a projection that passes all of input's columns, for the caller to Add to.
func Extend(input Node) *Project {
	columns := input.Columns()
	return &Project{Input: input, Cols: slices.Clone(columns), Exprs: Exprs(columns)}
}

// Add makes a projection that is still being built yield e, and returns the column that holds it.
func (n *Project) Add(e Expr) *Column {
	c, isColumn := e.(*Column)
	if !isColumn {
		c = NewColumn("", e.Type())
	}
	if !isColumn || !slices.Contains(n.Cols, c) {
		n.Define(c, e)
	}
	return c
}

// Define makes a projection that is still being built yield e as c.
func (n *Project) Define(c *Column, e Expr) {
	n.Cols, n.Exprs = append(n.Cols, c), append(n.Exprs, e)
}

// Inline returns e over the projection's input.
func (n *Project) Inline(e Expr) Expr {
	return Substitute(e, func(c *Column) Expr {
		if i := slices.Index(n.Cols, c); i >= 0 {
			return n.Exprs[i]
		}
		return nil
	})
}

// UnionOf returns the UNION ALL of queries with matching outputs.
func UnionOf(queries ...Query) Query {
	if len(queries) == 1 {
		return queries[0]
	}
	n := &Union{Cols: Twins(queries[0].Output)}
	for _, q := range queries {
		n.Inputs, n.From = append(n.Inputs, q.Root), append(n.From, q.Output)
	}
	return Query{Root: n, Output: n.Cols}
}

// Share returns a new reader of a shared query.
func Share(name string, q *Query) *Shared {
	return &Shared{Name: name, Query: q, Cols: Twins(q.Output)}
}
