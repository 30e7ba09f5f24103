package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// Write is a bound INSERT, UPDATE, DELETE or MERGE. Whether the table may be written, and NOT NULL, are the caller's
// to enforce.
type Write struct {
	Table *catalog.Table
	// Query yields a row for each row to write. For INSERT and UPDATE its output starts with the new row: a
	// value of exactly the right type for each of Table.Columns. More columns may follow.
	Query plan.Query
	// Position is the place in the output of the target row's catalog.Position, or -1 for INSERT.
	Position int
	// Merges says that the position is followed by what to do with the row, such as MergeInsert.
	Merges bool
	// Repeats says that, through FROM or USING, a position may occur more than once; only the first counts.
	Repeats bool
	// Checks is nil if the table has no CHECK, and for DELETE.
	Checks *Formulas
	// Conflict is nil without ON CONFLICT, and if the table has no key or unique index.
	Conflict *Conflict
	// Returning is nil without RETURNING. Its input is the whole output of Query, which for INSERT is the row.
	Returning *Returning
	Inputs
}

// Formulas is a list of expressions over a batch.
type Formulas struct {
	Input []*plan.Column
	Exprs []plan.Expr
	// Subqueries says that the expressions hold some, and so can run only as an optimised query.
	Subqueries bool
}

// Returning is a RETURNING list.
type Returning struct {
	Formulas
	Names   []string
	Origins []Origin
}

func newFormulas(input []*plan.Column, exprs []plan.Expr) *Formulas {
	return &Formulas{Input: input, Exprs: exprs, Subqueries: slices.ContainsFunc(exprs, hasSubquery)}
}

// Over returns a plan that yields the expressions for each row of a node whose columns are Input. The rows
// are in no particular order if there are subqueries.
func (f *Formulas) Over(input plan.Node) plan.Query {
	node := &plan.Project{Input: input}
	output := mapped(f.Exprs, node.Add)
	return plan.Query{Root: node, Output: output}
}

// Update binds an UPDATE.
func Update(env *Env, stmt *pg.UpdateStmt) (_ *Write, err error) {
	defer catch(&err)
	s := newScope(env)
	s.with(stmt.WithClause)
	w, scan, source := s.scanTarget(stmt.Relation, stmt.FromClause, stmt.WhereClause)
	s.clause = updateClause
	values := s.assignments(w.Table, scan.Cols, stmt.TargetList)
	row := plan.Twins(scan.Cols[:len(values)])
	w.Position, w.Checks = len(row), s.storedChecks(w.Table)
	s.visible = s.replaceTarget(s.targetRelation(w.Table, stmt.Relation, row))
	output := &plan.Project{Input: source, Cols: row, Exprs: values}
	output.Add(scan.Cols[len(scan.Cols)-1])
	return s.finishWrite(w, output, stmt.ReturningList), nil
}

// Delete binds a DELETE.
func Delete(env *Env, stmt *pg.DeleteStmt) (_ *Write, err error) {
	defer catch(&err)
	s := newScope(env)
	s.with(stmt.WithClause)
	w, scan, source := s.scanTarget(stmt.Relation, stmt.UsingClause, stmt.WhereClause)
	s.needs = append(s.needs, Need{Table: w.Table, Privilege: catalog.Delete, Whole: true})
	return s.finishWrite(w, plan.Keep(source, scan.Cols[len(scan.Cols)-1]), stmt.ReturningList), nil
}

// scanTarget finds the rows that an UPDATE or DELETE acts on. The scan's last column is their position.
func (s *scope) scanTarget(name *pg.RangeVar, from []*pg.Node, where *pg.Node) (*Write, *plan.Scan, plan.Node) {
	table := s.findTable(name)
	scan := plan.NewScan(plan.Source{Table: table}, cmp.Or(name.Alias.GetAliasname(), name.Relname), append(table.ColumnIDs(), catalog.Position))
	target := s.targetRelation(table, name, scan.Cols)
	target.relations[0].stored.scan = scan
	source := s.from(&fromItem{node: scan, namespace: target}, from)
	s.lifts = len(from) == 0
	return &Write{Table: table, Repeats: len(from) > 0}, scan, s.where(source.node, where)
}

// targetRelation names a row of the table that is written.
func (s *scope) targetRelation(table *catalog.Table, name *pg.RangeVar, row []*plan.Column) namespace {
	used := usedColumns(table)
	if name.GetRelname() != "" {
		s.need(table, catalog.Select, used, false)
	}
	return s.addRelation(s.tableRelation(table, table.Name, used, row), name.GetAlias())
}

// replaceTarget returns what is visible, with another row in the place of the target's, which comes first.
func (s *scope) replaceTarget(target namespace) namespace {
	return target.with(namespace{s.visible.relations[1:], s.visible.fields[len(target.fields):]})
}

// finishWrite binds RETURNING, and adds to the output the columns that it reads.
func (s *scope) finishWrite(w *Write, output *plan.Project, returning []*pg.Node) *Write {
	if len(returning) > 0 {
		s.clause, s.lifts = returningClause, false
		list := s.outputs(returning)
		w.Returning = new(Returning)
		var exprs []plan.Expr
		for _, t := range list.targets {
			exprs = append(exprs, s.typed(scalar(t.expr, t.node)))
			w.Returning.Names, w.Returning.Origins = append(w.Returning.Names, t.name), append(w.Returning.Origins, t.origin)
		}
		for _, c := range plan.Reads(exprs...).List() {
			output.Add(c)
		}
		w.Returning.Formulas = *newFormulas(output.Cols, exprs)
	}
	s.completeFrom()
	w.Query = plan.Query{Root: s.finish(output), Output: output.Cols}
	for _, f := range w.laterFormulas() {
		if s.hoists && f.Subqueries {
			f.Exprs = plan.Transform(&plan.Join{Left: plan.OneRow(), Right: plan.OneRow(), Conds: f.Exprs}, hoist).(*plan.Join).Conds
		}
	}
	w.Inputs = s.inputs()
	return w
}

func (w *Write) laterFormulas() (formulas []*Formulas) {
	if w.Returning != nil {
		formulas = append(formulas, &w.Returning.Formulas)
	}
	if w.Conflict != nil {
		formulas = append(formulas, w.Conflict.Update, w.Conflict.Where)
	}
	return slices.DeleteFunc(formulas, func(f *Formulas) bool { return f == nil })
}

// targetColumn returns the place of a column that is assigned to.
func targetColumn(table *catalog.Table, target *pg.ResTarget) int {
	ordinal := table.OrdinalOf(target.Name)
	if ordinal < 0 {
		fail(target.Location, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, target.Name, table.Name)
	}
	if len(target.Indirection) > 0 {
		unsupported(target.Location, "assignment to a part of a column")
	}
	return ordinal
}

// assignments binds SET, and returns the whole new row.
func (s *scope) assignments(table *catalog.Table, old []*plan.Column, items []*pg.Node) []plan.Expr {
	row, assigned := plan.Exprs(old[:len(table.Columns)]), map[int]bool{}
	for _, item := range items {
		target := item.GetResTarget()
		ordinal := targetColumn(table, target)
		if assigned[ordinal] {
			fail(nowhere, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, target.Name)
		}
		s.needColumns(table, catalog.Update, table.Columns[ordinal].ID)
		checkUpdatable(table.Columns[ordinal], target.Val)
		if assigned[ordinal] = true; target.Val.GetMultiAssignRef() != nil {
			row[ordinal] = s.partOfAssignment(target.Val.GetMultiAssignRef(), table.Columns[ordinal])
		} else {
			row[ordinal] = s.cell(target.Val, table.Columns[ordinal])
		}
	}
	return row
}

// cell binds the value to write to a column, which may be DEFAULT.
func (s *scope) cell(node *pg.Node, c catalog.Column) plan.Expr {
	if node.GetSetToDefault() != nil {
		return s.defaultOf(c)
	}
	return s.assign(scalar(s.operand(node), node), c, "expression", node)
}

// partOfAssignment binds one column's share of SET (a, b) = ....
func (s *scope) partOfAssignment(n *pg.MultiAssignRef, c catalog.Column) plan.Expr {
	part := func(count int) int {
		if count != int(n.Ncolumns) {
			fail(location(n.Source), sqlerr.SyntaxError, "number of columns does not match number of values")
		}
		return int(n.Colno) - 1
	}
	if link := n.Source.GetSubLink(); link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		q := s.innerQuery(link)
		if n.Ncolumns > 1 && isVolatile(q.Root) {
			unsupported(link.Location, "assignment to several columns from a volatile subquery")
		}
		return s.assign(&plan.Subquery{Kind: plan.ScalarSubquery, Plan: q.Root, Value: q.Output[part(len(q.Output))]}, c, "expression", n.Source)
	}
	row := n.Source.GetRowExpr()
	if row == nil {
		fail(location(n.Source), sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if !slices.ContainsFunc(row.Args, isStar) {
		return s.cell(row.Args[part(len(row.Args))], c)
	}
	values := s.exprList(row.Args)
	return s.assign(values[part(len(values))], c, "expression", n.Source)
}

func (s *scope) defaultOf(c catalog.Column) plan.Expr {
	if c.Generation() != catalog.Unused {
		return nextValue(c)
	}
	if c.Default == "" {
		return plan.Null(c.Type)
	}
	defer withoutLocation()
	return s.defaultExpr(c, storedExpr(c.Default))
}

func (s *scope) defaultExpr(c catalog.Column, node *pg.Node) plan.Expr {
	s = &scope{text: s.text, clause: defaultClause}
	return s.assign(s.expr(node), c, "default expression", nil)
}

func storedExpr(sql string) *pg.Node {
	node, err := parse.Expr(sql)
	check(err, nowhere)
	return node
}

func (s *scope) storedChecks(table *catalog.Table) *Formulas {
	if len(table.Checks) == 0 && !indexesArrays(table) {
		return nil
	}
	defer withoutLocation()
	checks := s.checks(table, mapped(table.Checks, func(c catalog.Check) *pg.Node { return storedExpr(c.Expr) }))
	return newFormulas(checks.Input, withVectorChecks(table, checks.Input, checks.Exprs))
}

func (s *scope) checks(table *catalog.Table, nodes []*pg.Node) *Formulas {
	s = &scope{text: s.text}
	row := newRow(table)
	s.visible = s.targetRelation(table, nil, row)
	return newFormulas(row, mapped(nodes, func(node *pg.Node) plan.Expr { return s.condition(node, checkClause, "CHECK") }))
}

func newRow(table *catalog.Table) []*plan.Column {
	return mapped(table.Columns, func(c catalog.Column) *plan.Column { return plan.NewColumn(c.Name, c.Type) })
}
