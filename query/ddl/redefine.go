package ddl

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// redefine gives a dynamic table another query. A column that keeps its name and type is the same column, wherever it
// now stands; any other is dropped, which nothing that reads it allows.
func (a *alterer) redefine(stmt *parse.RedefineDynamicTable) error {
	table, next := a.table, new(catalog.Table)
	if table.Mirrors != 0 {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a mirror, which has no query to replace", table.Name)
	}
	if err := a.setQuery(next, stmt.Query, nil); err != nil {
		return err
	}
	for _, reader := range withDependents(a.catalog(), []*catalog.Table{table}) {
		if next.Uses(reader.ID) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "dynamic table %q would read itself", table.Name)
		}
	}
	before := table.Visible()
	table.Query, table.Columns, table.Key = next.Query, nil, nil
	table.Query.SQL = stmt.SQL
	for _, c := range next.Columns {
		if i := slices.IndexFunc(before, func(was catalog.Column) bool { return was.Name == c.Name && was.Type == c.Type }); i >= 0 {
			table.Columns = append(table.Columns, before[i])
		} else {
			table.AddColumn(c)
		}
	}
	for _, c := range before {
		if table.Ordinal(c.ID) < 0 {
			if err := a.checkUnneeded(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *alterer) checkUnneeded(c catalog.Column) error {
	refuse := func(reason string) error {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "the new query of %s must keep column %q of type %s, because %s",
			a.describe(a.table), c.Name, c.Type, reason)
	}
	if c.ID == a.table.PartitionKey {
		return refuse("it is the partition key")
	}
	for _, index := range a.table.Indexes {
		if index.Owner == 0 && slices.Contains(index.Columns, c.ID) {
			return refuse("index " + parse.QuoteName(index.Name) + " is on it")
		}
	}
	isRead := func(used catalog.UsedColumn) bool { return used.ID == c.ID && used.Read }
	for _, dependent := range a.catalog().Dependents(a.table.ID) {
		for _, use := range dependent.Query.Uses {
			if use.Table == a.table.ID && slices.ContainsFunc(use.Columns, isRead) {
				return refuse(a.describe(dependent) + " reads it")
			}
		}
	}
	return nil
}
