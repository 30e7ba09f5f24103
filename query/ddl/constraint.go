package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
)

// maxKeyColumns is PostgreSQL's limit on the columns of an index.
const maxKeyColumns = 32

// columnConstraint is a constraint, and the column in whose definition it was written, if any.
type columnConstraint struct {
	*pg.Constraint
	column string
}

var missingConstraints = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_UNIQUE:          "UNIQUE",
	pg.ConstrType_CONSTR_FOREIGN:         "a foreign key",
	pg.ConstrType_CONSTR_EXCLUSION:       "EXCLUDE",
	pg.ConstrType_CONSTR_IDENTITY:        "an identity column",
	pg.ConstrType_CONSTR_GENERATED:       "a generated column",
	pg.ConstrType_CONSTR_ATTR_DEFERRABLE: "DEFERRABLE",
	pg.ConstrType_CONSTR_ATTR_DEFERRED:   "INITIALLY DEFERRED",
}

func (e *Env) addConstraints(table *catalog.Table, constraints []columnConstraint) error {
	for _, c := range constraints {
		var err error
		switch c.Contype {
		case pg.ConstrType_CONSTR_PRIMARY:
			err = e.addKey(table, c)
		case pg.ConstrType_CONSTR_CHECK:
			err = e.addCheck(table, c.Constraint)
		case pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
			// Every constraint is both.
		default:
			err = sqlerr.Unsupported("%s", cmp.Or(missingConstraints[c.Contype], "this constraint")).At(c.Location)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasConstraint(table *catalog.Table, name string) bool {
	return table.KeyName == name || checkNamed(table, name) >= 0
}

func checkNamed(table *catalog.Table, name string) int {
	return slices.IndexFunc(table.Checks, func(c catalog.Check) bool { return c.Name == name })
}

func checkConstraintFree(table *catalog.Table, name string) error {
	if hasConstraint(table, name) {
		return sqlerr.New(sqlerr.DuplicateObject, "constraint %q for relation %q already exists", name, table.Name)
	}
	return nil
}

func (e *Env) addKey(table *catalog.Table, c columnConstraint) error {
	if err := only(c.Constraint, "PRIMARY KEY", "contype", "conname", "keys"); err != nil {
		return err
	}
	names := option.Names(c.Keys)
	if c.column != "" {
		names = []string{c.column}
	}
	switch {
	case table.Kind == catalog.Dynamic:
		return sqlerr.Unsupported("PRIMARY KEY on a dynamic table").At(c.Location)
	case len(table.Key) > 0:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", table.Name).At(c.Location)
	case len(names) > maxKeyColumns:
		return sqlerr.New(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxKeyColumns)
	}
	for _, name := range names {
		i := table.OrdinalOf(name)
		switch {
		case i < 0:
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q named in key does not exist", name).At(c.Location)
		case slices.Contains(table.Key, table.Columns[i].ID):
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in primary key constraint", name).At(c.Location)
		case table.Columns[i].Type.Kind == types.JSON:
			return sqlerr.New(sqlerr.UndefinedObject, "data type json has no equality, so it cannot be in a key").WithHint("Use jsonb.")
		}
		table.Key, table.Columns[i].NotNull = append(table.Key, table.Columns[i].ID), true
	}
	name := c.Conname
	if name == "" {
		name = chooseName(table.Name, "", "pkey", func(name string) bool {
			return hasConstraint(table, name) || e.checkFree(table.Schema, name) != nil
		})
	}
	return e.nameKey(table, name)
}

func (e *Env) nameKey(table *catalog.Table, name string) error {
	if err := e.checkFree(table.Schema, name); err != nil {
		return err
	}
	err := checkConstraintFree(table, name)
	table.KeyName = name
	return err
}

// addCheck keeps the constraints in order of name, which is the order that PostgreSQL tries them in.
func (e *Env) addCheck(table *catalog.Table, c *pg.Constraint) error {
	if err := only(c, "CHECK", "contype", "conname", "raw_expr", "initially_valid"); err != nil {
		return err
	}
	var read []catalog.ColumnID
	text, err := e.storedText(c.RawExpr, func(env *bind.Env) (err error) {
		_, read, err = bind.Check(env, table, c.RawExpr)
		return err
	})
	if err != nil {
		return err
	}
	name := c.Conname
	if name == "" {
		var column string
		if len(read) == 1 {
			column = table.Column(read[0]).Name
		}
		name = chooseName(table.Name, column, "check", func(name string) bool { return hasConstraint(table, name) })
	}
	if err := checkConstraintFree(table, name); err != nil {
		return err
	}
	table.Checks = append(table.Checks, catalog.Check{Name: name, Expr: text})
	sortChecks(table)
	return nil
}

func sortChecks(table *catalog.Table) {
	slices.SortFunc(table.Checks, func(a, b catalog.Check) int { return cmp.Compare(a.Name, b.Name) })
}

func (e *Env) defaultText(c catalog.Column, expr *pg.Node) (string, error) {
	return e.storedText(expr, func(env *bind.Env) error {
		_, err := bind.Default(env, c, expr)
		return err
	})
}
