package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// A MERGE is one join of its source and its target. Each joined row picks the first WHEN clause that fits it, and
// becomes the new row, the target's position and the action of that clause.

// The actions of a MERGE, as they stand in the output of its query.
const (
	MergeInsert int64 = iota
	MergeUpdate
	MergeDelete
)

const (
	whenOnlySource = pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET
	whenOnlyTarget = pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE
)

var whenClause = clause{name: "MERGE WHEN conditions", hoists: true}

// merger binds the WHEN clauses of a MERGE.
type merger struct {
	*scope
	table          *catalog.Table
	source, target namespace
	// old is the target's row and then its position. It is NULL in a row of the source alone, as sourced is in one of the target alone.
	old     []*plan.Column
	sourced *plan.Column
	// closed lists the kinds of row that a clause with no condition has taken.
	closed []pg.MergeMatchKind
}

// Merge binds a MERGE.
func Merge(env *Env, stmt *pg.MergeStmt) (_ *Write, err error) {
	defer catch(&err)
	if len(stmt.ReturningList) > 0 {
		unsupported(nowhere, "RETURNING in MERGE")
	}
	s := newScope(env)
	s.with(stmt.WithClause)
	m := &merger{scope: s, table: s.findTable(stmt.Relation), sourced: plan.NewColumn("sourced", types.Bool.Type())}
	clauses := mapped(stmt.MergeWhenClauses, (*pg.Node).GetMergeWhenClause)
	join := m.joinSource(stmt, clauses)

	chosen := plan.NewColumn("clause", types.Int8.Type())
	choice := &plan.Case{Else: plan.Null(chosen.Type()), DataType: chosen.Type()}
	output := &plan.Project{Cols: newRow(m.table)}
	output.Cols = append(output.Cols, m.position().Twin(), plan.NewColumn("action", types.Int8.Type()))
	output.Exprs = mapped(output.Cols, func(c *plan.Column) plan.Expr { return plan.Null(c.Type()) })
	for i, when := range clauses {
		choice.When, choice.Then = append(choice.When, m.fits(when)), append(choice.Then, plan.Null(chosen.Type()))
		for j, value := range m.outcome(when) {
			choice.Then[i] = plan.Bigint(int64(i))
			output.Exprs[j] = &plan.Case{
				When: []plan.Expr{plan.Apply("=", chosen, plan.Bigint(int64(i)))}, Then: []plan.Expr{value},
				Else: output.Exprs[j], DataType: output.Cols[j].Type(),
			}
		}
	}
	s.completeFrom()
	joined := plan.Extend(join)
	joined.Define(chosen, choice)
	s.outerSides, output.Input = nil, plan.Where(joined, plan.NotNull(chosen))
	w := &Write{Table: m.table, Position: len(m.table.Columns), Merges: true, Checks: s.storedChecks(m.table)}
	return s.finishWrite(w, output, nil), nil
}

func (m *merger) position() *plan.Column { return m.old[len(m.old)-1] }

// joinSource returns the matched rows, and the unmatched ones that some clause is for.
func (m *merger) joinSource(stmt *pg.MergeStmt, clauses []*pg.MergeWhenClause) plan.Node {
	source := m.fromItem(stmt.SourceRelation, lateral{})
	alias := cmp.Or(stmt.Relation.Alias.GetAliasname(), stmt.Relation.Relname)
	scan := plan.NewScan(plan.Source{Table: m.table}, alias, append(m.table.ColumnIDs(), catalog.Position))
	m.old, m.source, m.target = scan.Cols, source.namespace, m.targetRelation(m.table, stmt.Relation, scan.Cols)
	m.source.checkDisjoint(m.target)
	join := &plan.Join{Kind: plan.InnerJoin, Left: source.node, Right: scan}
	m.outerSides = append(m.outerSides, &outerSide{node: &join.Left, present: m.sourced})
	has := func(kind pg.MergeMatchKind) bool {
		return slices.ContainsFunc(clauses, func(when *pg.MergeWhenClause) bool { return when.MatchKind == kind })
	}
	switch {
	case has(whenOnlySource) && has(whenOnlyTarget):
		join.Kind = plan.FullJoin
	case has(whenOnlySource):
		join.Kind = plan.LeftJoin
	case has(whenOnlyTarget):
		join.Kind = plan.RightJoin
	}
	m.visible, m.barred = m.source.with(m.target), namespace{}
	join.Conds = plan.Conjuncts(m.condition(stmt.JoinCondition, joinClause, "JOIN/ON"))
	return join
}

// fits returns the condition under which a clause applies, and makes visible the rows that it may read.
func (m *merger) fits(when *pg.MergeWhenClause) plan.Expr {
	if slices.Contains(m.closed, when.MatchKind) {
		fail(nowhere, sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
	}
	var kind plan.Expr
	switch when.MatchKind {
	case whenOnlySource:
		m.visible, kind = m.source, &plan.IsNull{Arg: m.position()}
	case whenOnlyTarget:
		m.visible, kind = m.target, &plan.IsNull{Arg: m.sourced}
	default:
		m.visible, kind = m.source.with(m.target), plan.AllOf(plan.NotNull(m.position()), plan.NotNull(m.sourced))
	}
	if when.Condition == nil {
		m.closed = append(m.closed, when.MatchKind)
		return kind
	}
	return plan.If(kind, m.condition(when.Condition, whenClause, "WHEN"), plan.Bool(false))
}

// outcome returns the output for a row that a clause applies to, or nil for DO NOTHING.
func (m *merger) outcome(when *pg.MergeWhenClause) []plan.Expr {
	switch when.CommandType {
	case pg.CmdType_CMD_INSERT:
		in := &insertion{scope: m.scope, table: m.table, named: when.TargetList}
		in.findColumns()
		in.checkCount(when.Values)
		m.clause = valuesClause
		values := make([]plan.Expr, len(when.Values))
		for i, value := range when.Values {
			values[i] = m.cell(value, in.column(i))
		}
		return append(in.row(values, when.Override, []*pg.Node{pg.MakeListNode(when.Values)}), m.position(), plan.Bigint(MergeInsert))
	case pg.CmdType_CMD_UPDATE:
		m.clause = updateClause
		return append(m.assignments(m.table, m.old, when.TargetList), m.position(), plan.Bigint(MergeUpdate))
	case pg.CmdType_CMD_DELETE:
		m.needs = append(m.needs, Need{Table: m.table, Privilege: catalog.Delete, Whole: true})
		row := mapped(m.table.Columns, func(c catalog.Column) plan.Expr { return plan.Null(c.Type) })
		return append(row, m.position(), plan.Bigint(MergeDelete))
	}
	m.needColumns(m.table, catalog.Select)
	return nil
}
