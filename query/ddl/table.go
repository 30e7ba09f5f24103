package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/option"
)

// maxColumns is PostgreSQL's limit on the columns of a table.
const maxColumns = 1600

func (e *Env) createTable(stmt *pg.CreateStmt) error {
	err := cmp.Or(
		only(stmt, "CREATE TABLE", "relation", "table_elts", "options", "oncommit", "if_not_exists", "tablespacename"),
		checkOnCommit(stmt.Oncommit),
	)
	if err != nil {
		return err
	}
	table, err := e.newTable(stmt.Relation, catalog.Plain, stmt.IfNotExists)
	if table == nil {
		return err
	}
	// Constraints may name any column, so they wait until all are there.
	var constraints []columnConstraint
	var likes []likeness
	for _, element := range stmt.TableElts {
		switch n := element.Node.(type) {
		case *pg.Node_ColumnDef:
			own, err := e.addColumn(table, n.ColumnDef)
			if err != nil {
				return err
			}
			constraints = append(constraints, own...)
		case *pg.Node_Constraint:
			constraints = append(constraints, columnConstraint{Constraint: n.Constraint})
		default:
			like, err := e.addLike(table, element.GetTableLikeClause())
			if err != nil {
				return err
			}
			likes = append(likes, like)
		}
	}
	if err := e.addConstraints(table, constraints); err != nil {
		return err
	}
	return e.create(table, withTablespace(stmt.Options, stmt.Tablespacename), likes...)
}

// CreateTableAs makes the empty table of CREATE TABLE AS, whose query has the columns. It returns nil if the
// table exists and that may be skipped.
func (e *Env) CreateTableAs(stmt *pg.CreateTableAsStmt, columns []catalog.Column) (*catalog.Table, error) {
	into := stmt.Into
	err := cmp.Or(only(into, "CREATE TABLE AS", "rel", "col_names", "options", "on_commit", "skip_data", "table_space_name"), checkOnCommit(into.OnCommit))
	if err != nil {
		return nil, err
	}
	table, err := e.newTable(into.Rel, catalog.Plain, stmt.IfNotExists)
	if table == nil {
		return nil, err
	}
	if err := addResultColumns(table, columns, option.Names(into.ColNames)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(into.Options, func(o *pg.Node) bool { return optionName(o.GetDefElem()) == "topic" }) {
		return nil, sqlerr.Unsupported("a topic in CREATE TABLE AS")
	}
	return table, e.create(table, withTablespace(into.Options, into.TableSpaceName))
}

func checkOnCommit(action pg.OnCommitAction) error {
	if action > pg.OnCommitAction_ONCOMMIT_PRESERVE_ROWS {
		return sqlerr.Unsupported("ON COMMIT DROP or DELETE ROWS")
	}
	return nil
}

// addResultColumns gives a table the columns of its query, the first of them under other names.
func addResultColumns(table *catalog.Table, columns []catalog.Column, names []string) error {
	if len(names) > len(columns) {
		return sqlerr.New(sqlerr.SyntaxError, "too many column names were specified")
	}
	for i, c := range columns {
		if i < len(names) {
			c.Name = names[i]
		}
		if err := appendColumn(table, c); err != nil {
			return err
		}
	}
	return nil
}

// appendColumn adds a visible column after the others.
func appendColumn(table *catalog.Table, c catalog.Column) error {
	visible := len(table.Visible())
	switch {
	case table.OrdinalOf(c.Name) >= 0:
		return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", c.Name)
	case visible >= maxColumns:
		return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	case c.Type.Kind == types.Void || c.Type.Kind == types.Unknown:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q has pseudo-type %s", c.Name, c.Type)
	}
	c.ID = table.AddColumn(c)
	table.Columns = slices.Insert(table.Columns[:len(table.Columns)-1], visible, c)
	return nil
}

// addColumn adds a column with its DEFAULT, identity and NOT NULL, and returns its other constraints.
func (e *Env) addColumn(table *catalog.Table, def *pg.ColumnDef) ([]columnConstraint, error) {
	if err := only(def, "a column definition", "colname", "type_name", "is_local", "constraints"); err != nil {
		return nil, err
	}
	c, err := e.typedColumn(table, def)
	if err != nil {
		return nil, err
	}
	var others []columnConstraint
	var nullable bool
	for _, node := range def.Constraints {
		switch constraint := node.GetConstraint(); constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			c.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_IDENTITY:
			switch {
			case c.Default != "" || c.Sequence != nil:
				err = sqlerr.New(sqlerr.SyntaxError, "multiple default values specified for column %q of table %q", c.Name, table.Name).
					At(constraint.Location)
			case constraint.Contype == pg.ConstrType_CONSTR_DEFAULT:
				c.Default, err = e.defaultText(c, constraint.RawExpr)
			default:
				c.NotNull = true
				c.Sequence, err = e.identity(table, c, constraint)
			}
			if err != nil {
				return nil, err
			}
		default:
			others = append(others, columnConstraint{constraint, c.Name})
		}
	}
	if nullable && c.NotNull {
		return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting NULL/NOT NULL declarations for column %q of table %q", c.Name, table.Name).
			At(def.Location)
	}
	return others, appendColumn(table, c)
}

// setOptions adds a WITH list to a table's options, but for those of its storage, which it returns. A new plain table
// that gets a topic becomes a source table.
func (e *Env) setOptions(table *catalog.Table, list []*pg.Node) (storage map[string]string, _ error) {
	given, err := optionValues(list)
	if err != nil {
		return nil, err
	}
	storage = takeStorageOptions(given)
	if table.Options == nil {
		table.Options = maps.Clone(given)
	}
	maps.Copy(table.Options, given)
	_, follows := given["topic"]
	switch {
	case table.Kind != catalog.Plain:
		return storage, nil
	case !follows:
		return storage, catalog.CheckOptions(given, nil, e.Notice)
	case e.catalog().Table(table.ID) != nil:
		return nil, sqlerr.Unsupported("giving a topic to a table that has none")
	}
	table.Kind = catalog.Source
	return storage, nil
}

// optionValues reads a WITH list. It returns nil for an empty one.
func optionValues(list []*pg.Node) (given map[string]string, err error) {
	for _, node := range list {
		o := node.GetDefElem()
		name, value := optionName(o), "true"
		if _, repeated := given[name]; repeated {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q specified more than once", name)
		}
		if o.Arg != nil {
			if value, err = option.Text(o); err != nil {
				return nil, err
			}
		}
		if given == nil {
			given = map[string]string{}
		}
		given[name] = value
	}
	return given, nil
}

func optionName(o *pg.DefElem) string {
	if o.Defnamespace != "" {
		return strings.ToLower(o.Defnamespace + "." + o.Defname)
	}
	return strings.ToLower(o.Defname)
}
