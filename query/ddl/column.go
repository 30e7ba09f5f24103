package ddl

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

func columnExists(table *catalog.Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name, table.Name)
}

// addColumn touches no row unless the default is volatile or large. Rows that lack a column read as its Missing value.
func (a *alterer) addColumn(def *pg.ColumnDef, ifNotExists bool) error {
	table := a.table
	if table.OrdinalOf(def.Colname) >= 0 {
		return a.skip(ifNotExists, columnExists(table, def.Colname))
	}
	constraints, err := a.Env.addColumn(table, def)
	if err != nil {
		return err
	}
	added := &table.Columns[table.OrdinalOf(def.Colname)]
	expr, err := bind.Default(a.names(), *added, nil)
	switch {
	case err != nil:
		return err
	case plan.Volatility(expr) == function.Volatile && table.Kind != catalog.Plain:
		return sqlerr.Unsupported("adding a column with a volatile default to a source table")
	case plan.Volatility(expr) == function.Volatile:
		a.volatile = append(a.volatile, added.ID)
	default:
		value, err := eval.Constant(expr, a.Functions, nil)
		switch {
		case err != nil:
			return err
		case value.Size() > catalog.MaxMissing && table.Kind != catalog.Plain:
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the default of column %q, which is added to a source table, exceeds %d bytes", added.Name, catalog.MaxMissing)
		case value.Size() > catalog.MaxMissing:
			a.volatile = append(a.volatile, added.ID)
		case !value.IsNull(0):
			added.Missing = column.BatchOf(value).Marshal(nil)
		}
	}
	return a.addConstraints(table, constraints)
}

func (a *alterer) dropColumn(cmd *pg.AlterTableCmd) error {
	table := a.table
	i, missing := ordinalOf(table, cmd.Name)
	if missing != nil {
		return a.skip(cmd.MissingOk, missing)
	}
	id := table.Columns[i].ID
	if err := a.dropReaders(id, cmd.Behavior); err != nil {
		return err
	}
	if slices.Contains(table.Key, id) {
		if err := a.dropKey(); err != nil {
			return err
		}
	}
	for j, check := range slices.Backward(table.Checks) {
		_, places, err := mentions(check.Expr, cmd.Name)
		if err != nil {
			return err
		}
		if places != nil {
			table.Checks = slices.Delete(table.Checks, j, j+1)
		}
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index catalog.Index) bool { return slices.Contains(index.Columns, id) })
	table.Columns = slices.Delete(table.Columns, i, i+1)
	return nil
}

// dropReaders drops the stored queries that read a column, if the behaviour allows.
func (a *alterer) dropReaders(id catalog.ColumnID, behavior pg.DropBehavior) error {
	table := a.table
	reads := func(use catalog.Use) bool {
		return use.Table == table.ID && slices.ContainsFunc(use.Columns, func(c catalog.UsedColumn) bool { return c.ID == id && c.Read })
	}
	readers := withDependents(a.catalog(), slices.DeleteFunc(a.catalog().Dependents(table.ID), func(t *catalog.Table) bool {
		return !slices.ContainsFunc(t.Query.Uses, reads)
	}))
	if err := a.cascade(fmt.Sprintf("column %s of %s", parse.QuoteName(table.Column(id).Name), a.describe(table)), readers, behavior); err != nil {
		return err
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index catalog.Index) bool {
		return slices.ContainsFunc(readers, func(t *catalog.Table) bool { return t.ID == index.Owner })
	})
	return a.remove(readers)
}

// alterColumn sets or drops a DEFAULT or NOT NULL.
func (a *alterer) alterColumn(cmd *pg.AlterTableCmd) (err error) {
	i, missing := ordinalOf(a.table, cmd.Name)
	if missing != nil {
		return missing
	}
	switch c := &a.table.Columns[i]; {
	case cmd.Subtype == pg.AlterTableType_AT_SetNotNull:
		c.NotNull = true
	case c.IsIdentity():
		err = sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is an identity column", c.Name, a.table.Name)
	case cmd.Subtype == pg.AlterTableType_AT_DropNotNull && slices.Contains(a.table.Key, c.ID):
		err = sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a primary key", c.Name)
	case cmd.Subtype == pg.AlterTableType_AT_DropNotNull:
		c.NotNull = false
	default:
		if c.Sequence != nil {
			unused := *c.Sequence
			unused.Generation, c.Sequence = catalog.Unused, &unused
		}
		if c.Default = ""; cmd.Def != nil {
			c.Default, err = a.defaultText(*c, cmd.Def)
		}
	}
	return err
}

// fillVolatile gives each row its own value of the volatile defaults. It does so before they become part of a key.
func (a *alterer) fillVolatile() error {
	if a.volatile == nil {
		return nil
	}
	table := a.table.Clone()
	if slices.ContainsFunc(table.Key, func(id catalog.ColumnID) bool { return slices.Contains(a.volatile, id) }) {
		table.Key, table.KeyName = nil, ""
	}
	if err := a.put(table); err != nil {
		return err
	}
	rows := plan.NewScan(plan.Source{Table: table}, table.Name, append(table.ColumnIDs(), catalog.Position))
	project := &plan.Project{Input: rows, Cols: slices.Clone(rows.Cols), Exprs: plan.Exprs(rows.Cols)}
	for i, c := range table.Columns {
		if slices.Contains(a.volatile, c.ID) {
			expr, err := bind.Default(a.names(), c, nil)
			if err != nil {
				return err
			}
			project.Cols[i], project.Exprs[i] = plan.NewColumn(c.Name, c.Type), expr
		}
	}
	return a.Run(plan.Query{Root: project, Output: project.Cols}, func(batch *column.Batch) error {
		width := len(table.Columns)
		return a.Txn.Update(table.ID, column.Values[int64](batch.Columns[width]), &column.Batch{Columns: batch.Columns[:width], Rows: batch.Rows})
	})
}

// validate holds the stored rows to the NOT NULL, CHECK and UNIQUE constraints that old did not have.
func (a *alterer) validate(old *catalog.Table) error {
	table := a.catalog().Table(a.table.ID)
	if table.Kind != catalog.Plain && table.Kind != catalog.Source {
		return nil
	}
	for _, c := range table.Visible() {
		if was := old.Ordinal(c.ID); c.NotNull && (was < 0 || !old.Columns[was].NotNull) {
			rows := plan.NewScan(plan.Source{Table: table}, table.Name, []catalog.ColumnID{c.ID})
			failure := sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", c.Name, table.Name).
				About(sqlerr.Subject{Schema: table.Schema, Table: table.Name, Column: c.Name})
			if err := a.forbid(rows, &plan.IsNull{Arg: rows.Cols[0]}, failure); err != nil {
				return err
			}
		}
	}
	checks, err := bind.Checks(a.names(), table)
	if err != nil {
		return err
	}
	for i, check := range table.Checks {
		if !slices.Contains(old.Checks, check) {
			rows := &plan.Scan{Source: plan.Source{Table: table}, Alias: table.Name, IDs: table.ColumnIDs(), Cols: checks.Input}
			failure := sqlerr.New(sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", check.Name, table.Name).
				About(sqlerr.Subject{Schema: table.Schema, Table: table.Name, Constraint: check.Name})
			if err := a.forbid(rows, &plan.Not{Arg: checks.Exprs[i]}, failure); err != nil {
				return err
			}
		}
	}
	return a.validateUniques(old)
}

// forbid fails if any row meets the condition.
func (a *alterer) forbid(rows *plan.Scan, condition plan.Expr, failure error) error {
	return a.Run(plan.Query{Root: plan.Where(rows, condition)}, func(batch *column.Batch) error {
		if batch.Rows > 0 {
			return failure
		}
		return nil
	})
}
