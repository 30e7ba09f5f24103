package bind

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// Conflict is ON CONFLICT.
type Conflict struct {
	// Arbiters has the columns of each key or unique index whose conflicts are resolved. DO UPDATE has one.
	Arbiters [][]catalog.ColumnID
	// Update is nil for DO NOTHING. Its input is the existing row, the proposed row, and a bigint tag of the
	// caller's choice. It yields the new row and then the tag.
	Update *Formulas
	// Where, if not nil, has the same input. It yields whether to update, and then the tag.
	Where *Formulas
}

// Insert binds an INSERT.
func Insert(env *Env, stmt *pg.InsertStmt) (_ *Write, err error) {
	defer catch(&err)
	s := newScope(env)
	s.with(stmt.WithClause)
	table := s.findTable(stmt.Relation)
	in := &insertion{scope: s, table: table, named: stmt.Cols}
	in.findColumns()
	source, values := in.source(stmt.SelectStmt.GetSelectStmt())
	output := &plan.Project{Input: source, Cols: newRow(table), Exprs: in.row(values, stmt.Override, stmt.SelectStmt.GetSelectStmt().GetValuesLists())}
	w := &Write{Table: table, Position: -1, Checks: s.storedChecks(table), Conflict: s.onConflict(table, stmt)}
	s.visible = s.targetRelation(table, stmt.Relation, output.Cols)
	return s.finishWrite(w, output, stmt.ReturningList), nil
}

// insertion matches the values of an INSERT with the table's columns.
type insertion struct {
	*scope
	table *catalog.Table
	named []*pg.Node
	// ordinals has the place in the table of the column that each value goes to.
	ordinals []int
}

func (in *insertion) column(i int) catalog.Column { return in.table.Columns[in.ordinals[i]] }

// row completes the given values with defaults. Lists are the VALUES that they come from, if they do.
func (in *insertion) row(values []plan.Expr, override pg.OverridingKind, lists []*pg.Node) []plan.Expr {
	table, row := in.table, make([]plan.Expr, len(in.table.Columns))
	in.needColumns(table, catalog.Insert, mapped(in.ordinals[:len(values)], func(i int) catalog.ColumnID { return table.Columns[i].ID })...)
	for i, value := range values {
		if in.takes(i, override, lists) {
			row[in.ordinals[i]] = value
		}
	}
	for i, c := range table.Columns {
		if row[i] == nil {
			row[i] = in.defaultOf(c)
		}
	}
	return row
}

func (in *insertion) findColumns() {
	for _, node := range in.named {
		target := node.GetResTarget()
		ordinal := targetColumn(in.table, target)
		if slices.Contains(in.ordinals, ordinal) {
			fail(target.Location, sqlerr.DuplicateColumn, `column "%s" specified more than once`, target.Name)
		}
		in.ordinals = append(in.ordinals, ordinal)
	}
	for i := 0; len(in.named) == 0 && i < len(in.table.Visible()); i++ {
		in.ordinals = append(in.ordinals, i)
	}
}

// source returns the rows to insert, and each given value cast for its column.
func (in *insertion) source(stmt *pg.SelectStmt) (plan.Node, []plan.Expr) {
	switch {
	case stmt == nil:
		return plan.OneRow(), nil
	case len(stmt.ValuesLists) > 0 && stmt.WithClause == nil && !hasResultClauses(stmt):
		return in.valueLists(stmt.ValuesLists)
	}
	q := in.query(stmt, asOperand)
	in.checkCount(q.nodes)
	values := make([]plan.Expr, len(q.fields))
	for i, f := range q.fields {
		values[i] = in.assign(f.expr, in.column(i), "expression", q.nodes[i])
	}
	return q.Root, values
}

func (in *insertion) checkCount(values []*pg.Node) {
	switch {
	case len(values) > len(in.ordinals):
		fail(location(values[len(in.ordinals)]), sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	case len(values) < len(in.named):
		fail(location(in.named[len(values)]), sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
}

func (in *insertion) valueLists(lists []*pg.Node) (plan.Node, []plan.Expr) {
	rows := mapped(lists, func(list *pg.Node) []*pg.Node { return list.GetList().Items })
	in.checkCount(rows[0])
	for _, row := range rows {
		if len(row) != len(rows[0]) {
			fail(location(row[0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	columns := make([]*plan.Column, len(rows[0]))
	for i := range columns {
		columns[i] = plan.NewColumn(in.column(i).Name, in.column(i).Type)
	}
	if in.template == nil {
		if batch := in.literalRows(rows, columns); batch != nil {
			return &plan.Data{Cols: columns, Batch: batch}, plan.Exprs(columns)
		}
	}
	in.clause, in.lifts = valuesClause, true
	in.clause.sets = len(rows) == 1
	node := &plan.Values{Cols: columns, Rows: make([][]plan.Expr, len(rows))}
	for r, row := range rows {
		node.Rows[r] = make([]plan.Expr, len(row))
		for i, item := range row {
			node.Rows[r][i] = in.cell(item, in.column(i))
		}
	}
	if in.lifts = false; len(rows) == 1 {
		return in.planSets(plan.OneRow(), node.Rows[0]...), node.Rows[0]
	}
	return node, plan.Exprs(columns)
}

// literalRows reads rows of literals straight into a batch. It returns nil if any value needs more care, be it
// only to report an error.
func (in *insertion) literalRows(rows [][]*pg.Node, columns []*plan.Column) *column.Batch {
	batch := column.NewBatch(plan.Types(columns))
	for i, v := range batch.Columns {
		for _, row := range rows {
			n := row[i].GetAConst()
			if n.GetIsnull() {
				v.AppendNull()
			} else if text, ok := literalText(n, v.Type); !ok || codec.ParseText(v, text, in.zone) != nil {
				return nil
			}
		}
	}
	batch.Rows = len(rows)
	return batch
}

// literalText returns text that reads as the value that a literal has when assigned to a type.
func literalText(n *pg.A_Const, to types.Type) (string, bool) {
	isNumber := !to.IsArray && types.Int2 <= to.Kind && to.Kind <= types.Numeric
	switch value := n.GetVal().(type) {
	case *pg.A_Const_Sval:
		return value.Sval.Sval, !codec.DependsOnNow(to, value.Sval.Sval)
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival)), isNumber
	case *pg.A_Const_Fval:
		negativeZero := strings.HasPrefix(value.Fval.Fval, "-") && strings.Trim(value.Fval.Fval, "-0.") == ""
		return value.Fval.Fval, isNumber && !negativeZero
	case *pg.A_Const_Boolval:
		return strconv.FormatBool(value.Boolval.Boolval), to.Is(types.Bool)
	}
	return "", false
}

func (s *scope) onConflict(table *catalog.Table, stmt *pg.InsertStmt) *Conflict {
	n := stmt.OnConflictClause
	if n == nil {
		return nil
	}
	arbiters := table.Uniques()
	if len(table.Key) > 0 {
		arbiters = slices.Insert(arbiters, 0, catalog.Index{Name: table.KeyName, Columns: table.Key, Constraint: true})
	}
	switch {
	case n.Infer != nil:
		arbiters = []catalog.Index{inferArbiter(table, arbiters, n.Infer)}
		s.needColumns(table, catalog.Select, arbiters[0].Columns...)
	case n.Action == pg.OnConflictAction_ONCONFLICT_UPDATE:
		raise(sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).").At(n.Location))
	case len(arbiters) == 0:
		return nil
	}
	conflict := &Conflict{Arbiters: mapped(arbiters, func(index catalog.Index) []catalog.ColumnID { return index.Columns })}
	if n.Action != pg.OnConflictAction_ONCONFLICT_UPDATE {
		return conflict
	}
	existing, proposed, tag := newRow(table), newRow(table), plan.NewColumn("tag", types.Int8.Type())
	input := slices.Concat(existing, proposed, []*plan.Column{tag})
	s = s.child()
	excluded := &pg.RangeVar{Alias: &pg.Alias{Aliasname: "excluded"}}
	s.visible = s.targetRelation(table, stmt.Relation, existing).with(s.targetRelation(table, excluded, proposed))
	s.clause = clause{name: "UPDATE"}
	conflict.Update = newFormulas(input, append(s.assignments(table, existing, n.TargetList), tag))
	if n.WhereClause != nil {
		conflict.Where = newFormulas(input, []plan.Expr{s.condition(n.WhereClause, clause{name: "WHERE"}, "WHERE"), tag})
	}
	return conflict
}

// inferArbiter returns the one among the table's key and unique indexes that ON CONFLICT names.
func inferArbiter(table *catalog.Table, uniques []catalog.Index, n *pg.InferClause) catalog.Index {
	if n.Conname != "" {
		i := slices.IndexFunc(uniques, func(index catalog.Index) bool { return index.Constraint && index.Name == n.Conname })
		if i < 0 {
			fail(nowhere, sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, n.Conname, table.Name)
		}
		return uniques[i]
	}
	var named []catalog.ColumnID
	for _, node := range n.IndexElems {
		element := node.GetIndexElem()
		ordinal := table.OrdinalOf(element.Name)
		switch {
		case element.Ordering != pg.SortByDir_SORTBY_DEFAULT, element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_DEFAULT:
			fail(n.Location, sqlerr.InvalidColumnReference, "ASC, DESC and NULLS are not allowed in ON CONFLICT clause")
		case element.Expr != nil, len(element.Collation) > 0, len(element.Opclass) > 0, n.WhereClause != nil:
			unsupported(n.Location, "an ON CONFLICT target with an expression, collation, operator class or WHERE")
		case ordinal < 0:
			fail(n.Location, sqlerr.UndefinedColumn, `column "%s" does not exist`, element.Name)
		}
		named = append(named, table.Columns[ordinal].ID)
	}
	named = slices.Compact(slices.Sorted(slices.Values(named)))
	i := slices.IndexFunc(uniques, func(index catalog.Index) bool {
		return slices.Equal(named, slices.Sorted(slices.Values(index.Columns)))
	})
	if i < 0 {
		fail(nowhere, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return uniques[i]
}
