package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
)

// columnConstraint is a constraint, and the column in whose definition it was written, if any.
type columnConstraint struct {
	*pg.Constraint
	column string
}

var missingConstraints = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_FOREIGN:         "a foreign key",
	pg.ConstrType_CONSTR_EXCLUSION:       "EXCLUDE",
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
		case pg.ConstrType_CONSTR_UNIQUE:
			err = only(c.Constraint, "UNIQUE", "contype", "conname", "keys")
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
	return e.addUniques(table, constraints)
}

func hasConstraint(table *catalog.Table, name string) bool {
	return table.KeyName == name || checkNamed(table, name) >= 0 || isUniqueConstraint(table, name)
}

func isUniqueConstraint(table *catalog.Table, name string) bool {
	i := indexNamed(table, name)
	return i >= 0 && table.Indexes[i].Constraint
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

// columnNames returns those of a PRIMARY KEY or UNIQUE constraint.
func (c columnConstraint) columnNames() []string {
	if c.column != "" {
		return []string{c.column}
	}
	return option.Names(c.Keys)
}

func (e *Env) addKey(table *catalog.Table, c columnConstraint) error {
	switch err := only(c.Constraint, "PRIMARY KEY", "contype", "conname", "keys"); {
	case err != nil:
		return err
	case table.Kind == catalog.Dynamic:
		return sqlerr.Unsupported("PRIMARY KEY on a dynamic table").At(c.Location)
	case len(table.Key) > 0:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", table.Name).At(c.Location)
	}
	key, err := indexColumns(table, c.columnNames(), "primary key")
	if err != nil {
		return sqlerr.From(err).At(c.Location)
	}
	for _, id := range key {
		table.Columns[table.Ordinal(id)].NotNull = true
	}
	table.Key = key
	table.KeyName, err = e.constraintName(table, c.Conname, "", "pkey")
	return err
}

// addUniques leaves out, as PostgreSQL does, an unnamed constraint that repeats a key or constraint of the same list.
func (e *Env) addUniques(table *catalog.Table, constraints []columnConstraint) error {
	var made [][]catalog.ColumnID
	if slices.ContainsFunc(constraints, func(c columnConstraint) bool { return c.Contype == pg.ConstrType_CONSTR_PRIMARY }) {
		made = append(made, table.Key)
	}
	for _, c := range constraints {
		if c.Contype != pg.ConstrType_CONSTR_UNIQUE {
			continue
		}
		columns, err := indexColumns(table, c.columnNames(), "unique")
		if err != nil {
			return sqlerr.From(err).At(c.Location)
		}
		if c.Conname == "" && slices.ContainsFunc(made, func(other []catalog.ColumnID) bool { return slices.Equal(other, columns) }) {
			continue
		}
		name, err := e.constraintName(table, c.Conname, strings.Join(c.columnNames(), "_"), "key")
		if err != nil {
			return err
		}
		made, table.Indexes = append(made, columns), append(table.Indexes, catalog.Index{Name: name, Columns: columns, Unique: true, Constraint: true})
	}
	return nil
}

// constraintName checks the name given to a constraint that has an index, or chooses one.
func (e *Env) constraintName(table *catalog.Table, given, columns, label string) (string, error) {
	if given == "" {
		return e.chooseRelationName(table, columns, label), nil
	}
	if err := e.checkFreeBeside(table, given); err != nil {
		return "", err
	}
	return given, checkConstraintFree(table, given)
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
