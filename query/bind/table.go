package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

const (
	database     = "tarn"
	systemSchema = "pg_catalog"
)

func checkDatabase(parts []string, at int32) {
	if parts[0] != database {
		fail(at, sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", strings.Join(parts, "."))
	}
}

func (t *text) findTable(name *pg.RangeVar) *catalog.Table {
	if isExternal(name) {
		return t.findLakeTable(name)
	}
	spelling := strings.TrimPrefix(name.Schemaname+"."+name.Relname, ".")
	for _, schema := range Path(name.Schemaname, t.path, t.env.Temporary) {
		if t.env.System != nil {
			if table := t.env.System(schema, name.Relname); table != nil {
				return table
			}
		}
		// A stored query reaches the catalog only through its Uses.
		if table := t.env.Catalog.Named(schema, name.Relname); table != nil && t.viewDepth == 0 {
			if err := t.env.CheckReachable(schema); err != nil {
				raise(err)
			}
			return table
		}
	}
	if t.env.System == nil && t.viewDepth > 0 { // the query was bound once, so only a system table can be missing from its Uses
		unsupported(nowhere, "a dynamic table on the system table %s", spelling)
	}
	fail(name.Location, sqlerr.UndefinedTable, `relation "%s" does not exist`, spelling)
	return nil
}

// useTable returns the table that a name denotes, and its columns as this text knows them.
func (t *text) useTable(name *pg.RangeVar) (*catalog.Table, []catalog.UsedColumn) {
	for _, use := range t.uses {
		if use.Schema == name.Schemaname && use.Name == name.Relname && cmp.Or(name.Catalogname, database) == cmp.Or(use.Database, database) {
			if table := cmp.Or(t.describedLake(use.Table), t.env.Catalog.Table(use.Table)); table != nil {
				return table, use.Columns
			}
		}
	}
	table := t.findTable(name)
	columns := usedColumns(table)
	if table.Kind == catalog.Lake {
		t.lakes = append(t.lakes, table)
	}
	if table.Kind == catalog.Lake || t.env.Catalog.Table(table.ID) == table {
		t.uses = append(t.uses, catalog.Use{Database: table.Database, Schema: name.Schemaname, Name: name.Relname, Table: table.ID, Columns: columns})
	}
	return table, columns
}

func usedColumns(table *catalog.Table) []catalog.UsedColumn {
	return mapped(table.Visible(), func(c catalog.Column) catalog.UsedColumn { return catalog.UsedColumn{ID: c.ID, Name: c.Name} })
}

// tableItem binds a table or view in FROM.
func (s *scope) tableItem(name *pg.RangeVar) *fromItem {
	table, used := s.useTable(name)
	s.need(table, catalog.Select, used, true)
	item := new(fromItem)
	var row []*plan.Column
	if table.Kind == catalog.View {
		refuseProcessingTime(name)
		q := s.storedQuery(table)
		item.node, item.order, row = q.Root, q.order, q.Output
	} else {
		ids := table.ColumnIDs()
		if table.Kind != catalog.Lake {
			ids = ids[:len(table.Visible())]
		}
		source := plan.Source{Table: table}
		if parse.AtProcessingTime(name) {
			source.State = plan.AtProcessing
		}
		scan := plan.NewScan(source, cmp.Or(name.Alias.GetAliasname(), name.Relname), ids)
		item.node, row = scan, scan.Cols
	}
	r := s.tableRelation(table, name.Relname, used, row)
	r.stored.scan, _ = item.node.(*plan.Scan)
	item.namespace = s.addRelation(r, name.Alias)
	return item
}

func refuseProcessingTime(name *pg.RangeVar) {
	if parse.AtProcessingTime(name) {
		unsupported(name.Location, "FOR SYSTEM_TIME on a view or a WITH query")
	}
}

// tableRelation names a row that has a column for each of the table's, in order.
func (s *scope) tableRelation(table *catalog.Table, name string, used []catalog.UsedColumn, row []*plan.Column) *relation {
	r := &relation{alias: name, schema: table.Schema, table: table, stored: storedRow{columns: row}, fields: make([]*field, len(used))}
	fields := make([]field, len(used))
	for i, c := range used {
		f := &fields[i]
		f.name, f.origin = c.Name, Origin{table.ID, c.ID}
		if ordinal := table.Ordinal(c.ID); ordinal >= 0 {
			f.expr = row[ordinal]
		} else { // dropped since the query was stored, and so never read
			f.expr = plan.Null(types.Text.Type())
		}
		if s.viewDepth == 0 {
			f.read = &used[i].Read
		}
		r.fields[i] = f
	}
	r.row = r.fields
	return r
}

// storedQuery binds the definition of a view or dynamic table under the settings that it was made with.
func (s *scope) storedQuery(table *catalog.Table) *query {
	defer withoutLocation()
	if s.viewDepth == maxViewDepth {
		fail(nowhere, sqlerr.StatementTooComplex, "views are nested more than %d deep", maxViewDepth)
	}
	definition := table.Query
	if s.views[definition] == nil {
		stmt, err := parse.Query(definition.SQL)
		check(err, nowhere)
		if s.views == nil {
			s.views = map[*catalog.Query]*pg.SelectStmt{}
		}
		s.views[definition] = stmt
	}
	zone, err := datetime.LoadZone(cmp.Or(definition.TimeZone, "UTC"))
	check(err, nowhere)
	view := &text{statement: s.statement, path: definition.SearchPath, zone: zone, uses: slices.Clip(definition.Uses), viewDepth: s.viewDepth + 1, definer: table}
	return (&scope{text: view}).query(s.views[definition], asValues)
}
