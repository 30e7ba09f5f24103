package pgcatalog

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

var commentTables = []system.Table{
	{ID: 2609, Name: "pg_description", Fill: fillComments, Columns: `objoid oid, classoid oid = 1259, objsubid int4, description text`},
}

func init() {
	register("obj_description(oid) text", func(c call) (any, error) { return comment(c, 0), nil })
	register("obj_description(oid, name) text", func(c call) (any, error) { return when(c.Str(1) == "pg_class", comment(c, 0)), nil })
	register("col_description(oid, int4) text", func(c call) (any, error) { return comment(c, catalog.ColumnID(c.Int(1))), nil })
}

// comment returns that of a column of the table in the first argument, or for 0 that of the table.
func comment(c call, id catalog.ColumnID) any {
	switch table := c.Catalog.Table(catalog.ID(c.oid(0))); {
	case table == nil:
	case id == 0:
		return when(table.Comment != "", table.Comment)
	case table.Ordinal(id) >= 0:
		return when(table.Column(id).Comment != "", table.Column(id).Comment)
	}
	return nil
}

func fillComments(scope *query.Scope, rows *system.Rows) error {
	for _, table := range tablesOf(scope) {
		if table.Comment != "" {
			rows.Add(table.ID, 0, table.Comment)
		}
		for _, c := range table.Visible() {
			if c.Comment != "" {
				rows.Add(table.ID, c.ID, c.Comment)
			}
		}
	}
	return nil
}
