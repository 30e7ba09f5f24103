package query

import (
	"errors"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/copydata"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/spool"
	"github.com/tarndb/tarn/query/write"
)

var errCopyOnServer = sqlerr.Unsupported("COPY with a file or program on the server").WithHint(`Use STDIN or STDOUT, as psql's \copy does.`)

func (c *call) copyRows(stmt *pg.CopyStmt) (Tag, error) {
	var err error
	switch {
	case stmt.IsProgram || stmt.Filename != "":
		err = errCopyOnServer
	case stmt.IsFrom:
		err = c.copyFrom(stmt)
	default:
		err = c.copyTo(stmt)
	}
	return counted("COPY", c.rows), err
}

func (c *call) copyTo(stmt *pg.CopyStmt) error {
	if stmt.Query != nil && stmt.Query.GetSelectStmt() == nil {
		return c.copyReturning(stmt)
	}
	if stmt.Query == nil {
		c.snapshot()
		query, err := c.selectColumns(stmt)
		if err != nil {
			return err
		}
		c.statement, c.prepared = c.statement.inner(query, nil), nil
	}
	p, err := c.plan()
	if err != nil {
		return err
	}
	return c.copyOut(stmt, p.fields, func() error { return c.executePlan(p, c.emit) })
}

func (c *call) copyReturning(stmt *pg.CopyStmt) error {
	// Whatever is wrong with the COPY must show before the write commits.
	described, err := c.session.describe(c.ctx(), c.statement.inner(stmt.Query, c.statement.declared))
	if err != nil {
		return err
	}
	if described.Fields == nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	if _, err := copydata.NewFormat(stmt.Options, fieldNames(described.Fields), false); err != nil {
		return err
	}
	_, err = c.writeThen(func(p *compiled, returned *spool.Spool) error {
		return c.copyOut(stmt, p.fields, func() error {
			_, err := returned.Read(c.ctx(), 0, returned.Rows(), c.emit)
			return err
		})
	})
	return err
}

// selectColumns returns the query that COPY of a table stands for.
func (c *call) selectColumns(stmt *pg.CopyStmt) (*pg.Node, error) {
	table, names, _, err := c.copyColumns(stmt)
	if err != nil {
		return nil, err
	}
	if table.Kind == catalog.View {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "cannot copy from view %q", table.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	query := &pg.SelectStmt{
		FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: stmt.Relation}}},
		Op:         pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
	for _, name := range names {
		reference := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, -1)
		query.TargetList = append(query.TargetList, pg.MakeResTargetNodeWithVal(reference, -1))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}, nil
}

func (c *call) copyOut(stmt *pg.CopyStmt, fields []Field, produce func() error) error {
	format, err := copydata.NewFormat(stmt.Options, fieldNames(fields), false)
	if err != nil {
		return err
	}
	c.session.sendNotices()
	return c.session.client.CopyOut(copydata.NewEncoder(format, fieldTypes(fields), c.session.TextEncoder), produce)
}

func fieldNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// copyColumns returns the table of a COPY, and the names and places of the columns that are copied.
func (c *call) copyColumns(stmt *pg.CopyStmt) (table *catalog.Table, names []string, ordinals []int, err error) {
	if table, err = bind.Table(c.names(), stmt.Relation); err != nil {
		return nil, nil, nil, err
	}
	if names = option.Names(stmt.Attlist); len(names) == 0 {
		for _, visible := range table.Visible() {
			names = append(names, visible.Name)
		}
	}
	ordinals, err = ordinalsOf(table, names)
	return table, names, ordinals, err
}

func ordinalsOf(table *catalog.Table, names []string) ([]int, error) {
	ordinals := make([]int, len(names))
	for i, name := range names {
		if ordinals[i] = table.OrdinalOf(name); ordinals[i] < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, table.Name)
		}
		if slices.Contains(ordinals[:i], ordinals[i]) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name)
		}
	}
	return ordinals, nil
}

func (c *call) copyFrom(stmt *pg.CopyStmt) error {
	c.snapshot()
	table, names, ordinals, err := c.copyColumns(stmt)
	if err != nil {
		return err
	}
	need := bind.Need{Table: table, Privilege: catalog.Insert, Always: true}
	for _, ordinal := range ordinals {
		need.Columns = append(need.Columns, catalog.UsedColumn{ID: table.Columns[ordinal].ID, Read: true})
	}
	if err := c.authorize(need); err != nil {
		return err
	}
	format, err := copydata.NewFormat(stmt.Options, names, true)
	if err != nil {
		return err
	}
	loader, err := c.newLoader(table, ordinals, stmt.WhereClause)
	if err != nil {
		return err
	}
	s := c.session
	input, err := s.client.CopyIn(format.Binary(), len(names))
	if err != nil {
		return err
	}
	defer input.Close()
	reader := &copydata.Reader{
		Format: format, Table: table.Name, Types: loader.types, Zone: c.settings.Zone, Now: c.functions.TransactionTime, Memory: s.Memory(),
		Notice: func(notice *sqlerr.Error) { s.notice(notice); s.sendNotices() },
	}
	for _, ordinal := range ordinals {
		copied := table.Columns[ordinal]
		reader.Defaults, reader.Required = append(reader.Defaults, copied.Default != "" || copied.Sequence != nil), reader.Required || copied.NotNull
	}
	err = reader.Load(c.ctx(), input, s.engine.options.SpillDir, func(batch *column.Batch, absent []bool) error {
		return loader.load(batch, absent, reader.Where)
	})
	if err == nil {
		err = loader.writer.Finish()
	}
	if c.rows = loader.writer.Rows(); err != nil && sqlerr.From(err).Where == "" {
		return sqlerr.From(err).WithWhere("COPY %s", table.Name)
	}
	return err
}

// loader takes the copied columns to rows of the table.
type loader struct {
	types []types.Type
	// complete adds the defaults of the columns that are not copied, and of those that absent flags. Compile makes it.
	complete *eval.Program
	absent   []bool
	compile  func() (*eval.Program, error)
	// where is nil without WHERE.
	where  *eval.Filter
	kept   *column.Batch
	writer *write.Writer
}

func (c *call) newLoader(table *catalog.Table, ordinals []int, where *pg.Node) (_ *loader, err error) {
	if err := write.Allowed(table); err != nil {
		return nil, err
	}
	env, defaults := c.names(), make([]plan.Expr, len(table.Columns))
	copied := make([]*plan.Column, len(ordinals))
	for i, ordinal := range ordinals {
		copied[i] = plan.NewColumn(table.Columns[ordinal].Name, table.Columns[ordinal].Type)
	}
	l := &loader{types: plan.Types(copied), kept: column.NewBatch(table.Types())}
	l.compile = func() (_ *eval.Program, err error) {
		row := make([]plan.Expr, len(table.Columns))
		for i, target := range table.Columns {
			if at := slices.Index(ordinals, i); at >= 0 && (l.absent == nil || !l.absent[at]) {
				row[i] = copied[at]
			} else if row[i] = defaults[i]; row[i] == nil {
				if row[i], err = bind.Default(env, target, nil); err != nil {
					return nil, err
				}
				defaults[i] = row[i]
			}
		}
		return eval.Compile(row, copied, &c.functions, nil)
	}
	if l.complete, err = l.compile(); err != nil {
		return nil, err
	}
	if where != nil {
		condition, _, err := bind.Check(env, table, where)
		if err != nil {
			return nil, err
		}
		if l.where, err = eval.CompileFilter(condition.Exprs, condition.Input, &c.functions, nil); err != nil {
			return nil, err
		}
	}
	checks, err := bind.Checks(env, table)
	if err != nil {
		return nil, err
	}
	l.writer, err = c.newWriter("COPY FROM", &bind.Write{Table: table, Position: -1, Checks: checks}, nil)
	return l, err
}

// load writes a batch. Place names the line that a row of it came from.
func (l *loader) load(copied *column.Batch, absent []bool, place func(row int) string) (err error) {
	if !slices.Equal(absent, l.absent) {
		l.absent = slices.Clone(absent)
		if l.complete, err = l.compile(); err != nil {
			return err
		}
	}
	batch, err := l.complete.Eval(copied)
	if err != nil {
		return err
	}
	var rows []uint32
	if l.where != nil {
		if rows, err = l.where.Select(batch); err != nil {
			return err
		}
		l.kept.Gather(batch, rows)
		batch = l.kept
	}
	err = l.writer.Write(batch)
	if violation, ok := errors.AsType[*write.Violation](err); ok {
		if rows != nil {
			violation.Row = int(rows[violation.Row])
		}
		return sqlerr.From(err).WithWhere("%s", place(violation.Row))
	}
	return err
}
