package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
)

func (e *Env) createView(stmt *pg.ViewStmt) error {
	if err := only(stmt, "CREATE VIEW", "view", "aliases", "query", "replace", "with_check_option"); err != nil {
		return err
	}
	if stmt.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION {
		return sqlerr.Unsupported("WITH CHECK OPTION")
	}
	view := &catalog.Table{Name: stmt.View.Relname, Kind: catalog.View}
	query, err := e.withFixedTimes(stmt.Query, func(env *bind.Env) error {
		_, err := bind.Select(env, stmt.Query.GetSelectStmt())
		return err
	})
	if err != nil {
		return err
	}
	if err := e.setQuery(view, query.GetSelectStmt(), option.Names(stmt.Aliases)); err != nil {
		return err
	}
	if view.Query.SQL, err = parse.DeparseQuery(query.GetSelectStmt()); err != nil {
		return err
	}
	if view.Schema, err = e.viewSchema(stmt.View, view); err != nil {
		return err
	}
	if old := e.catalog().Named(view.Schema, view.Name); old != nil && stmt.Replace {
		view.ID, view.Comment = old.ID, old.Comment
		if err := cmp.Or(e.checkOwner(old), e.checkReplacement(old, view)); err != nil {
			return err
		}
		for i, c := range old.Columns {
			view.Columns[i].Comment = c.Comment
		}
		return e.put(view)
	}
	if err := e.checkFree(view.Schema, view.Name); err != nil {
		return err
	}
	view.ID = e.Txn.NewID()
	return e.put(view)
}

// setQuery gives a view or dynamic table its columns, and its Query but for the text.
func (e *Env) setQuery(table *catalog.Table, query *pg.SelectStmt, names []string) error {
	result, err := bind.Select(e.names(), query)
	if err != nil {
		return err
	}
	columns := make([]catalog.Column, len(result.Names))
	for i, name := range result.Names {
		columns[i] = catalog.Column{Name: name, Type: result.Query.Output[i].Type()}
	}
	if err := e.recordLakeTables(result); err != nil {
		return err
	}
	table.Query = &catalog.Query{SearchPath: e.Names.SearchPath, TimeZone: e.TimeZone, Uses: result.Uses}
	return addResultColumns(table, columns, names)
}

// checkReplacement requires that whatever reads a view can go on reading it.
func (e *Env) checkReplacement(old, view *catalog.Table) error {
	if old.Kind != catalog.View {
		return wrongKind(old, viewNoun)
	}
	if len(view.Columns) < len(old.Columns) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch is := view.Columns[i]; {
		case is.Name != was.Name:
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change name of view column %q to %q", was.Name, is.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		case is.Type != was.Type:
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", was.Name, was.Type, is.Type)
		}
	}
	for _, reader := range withDependents(e.catalog(), []*catalog.Table{old}) {
		if view.Uses(reader.ID) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "view %q would read itself", view.Name)
		}
		if reader.Kind == catalog.Dynamic {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot replace view %s because dynamic table %s depends on it", view.Name, reader.Name).
				WithHint("Drop the dynamic table, and create it again afterwards.")
		}
	}
	return nil
}

func (e *Env) createDynamicTable(stmt *parse.CreateDynamicTable) error {
	table, err := e.newTable(stmt.Name, catalog.Dynamic, stmt.IfNotExists)
	if table == nil {
		return err
	}
	if err := e.setQuery(table, stmt.Query, stmt.Columns); err != nil {
		return err
	}
	table.Query.SQL = stmt.SQL
	if stmt.PartitionKey != "" {
		key := table.OrdinalOf(stmt.PartitionKey)
		if key < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q named in partition key does not exist", stmt.PartitionKey)
		}
		table.PartitionKey = table.Columns[key].ID
	}
	if stmt.Mirrors != nil {
		source, err := bind.Table(e.names(), stmt.Mirrors)
		if err != nil {
			return err
		}
		if !source.Kind.Stored() && source.Kind != catalog.Lake {
			return wrongKind(source, tableNoun)
		}
		table.Mirrors = source.ID
	}
	constraints := make([]columnConstraint, len(stmt.Constraints))
	for i, c := range stmt.Constraints {
		constraints[i].Constraint = c
	}
	table.Options = map[string]string{}
	if err := e.addConstraints(table, constraints); err != nil {
		return err
	}
	return e.create(table, withTablespace(stmt.Options, stmt.Tablespace))
}

// withDependents returns the tables followed by all that read them, at any remove.
func withDependents(cat *catalog.Catalog, tables []*catalog.Table) []*catalog.Table {
	tables = slices.Clone(tables)
	for i := 0; i < len(tables); i++ {
		dependents := cat.Dependents(tables[i].ID)
		if letters := cat.DeadLettersOf(tables[i].ID); letters != nil {
			dependents = append(dependents, cat.Dependents(letters.ID)...)
		}
		for _, dependent := range dependents {
			if dependent.Kind != catalog.State && !slices.Contains(tables, dependent) {
				tables = append(tables, dependent)
			}
		}
	}
	return tables
}
