package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

func isExternal(name *pg.RangeVar) bool { return cmp.Or(name.Catalogname, database) != database }

func (t *text) findLakeTable(name *pg.RangeVar) *catalog.Table {
	if _, exists := t.env.Catalog.Database(name.Catalogname); !exists || t.env.Lake == nil {
		raise(sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s.%s.%s", name.Catalogname, name.Schemaname, name.Relname).
			WithHint("No external database is named %q.", name.Catalogname).At(name.Location))
	}
	table, err := t.env.Lake(t.env.Catalog, name.Catalogname, name.Schemaname, name.Relname)
	check(err, name.Location)
	return table
}

// describedLake returns the lake table with the ID, if this text has named it and is not that of a stored query.
func (t *text) describedLake(id catalog.ID) *catalog.Table {
	if i := slices.IndexFunc(t.lakes, func(table *catalog.Table) bool { return table.ID == id }); i >= 0 {
		return t.lakes[i]
	}
	return nil
}

// listings has the function behind each of a lake table's system tables, such as "t$snapshots".
var listings = map[string][2]string{
	"$snapshots":     {"hologres", "hg_list_snapshots"},
	"$table_indexes": {"tarn", "lake_indexes"},
}

// listing returns the call that a name such as "t$snapshots" stands for, or nil. A stored table of that name comes first.
func (t *text) listing(name *pg.RangeVar) *pg.RangeFunction {
	at := max(strings.LastIndexByte(name.Relname, '$'), 0)
	function, known := listings[name.Relname[at:]]
	if !known || at == 0 || !isExternal(name) && t.isStored(name) {
		return nil
	}
	parts := slices.DeleteFunc([]string{name.Catalogname, name.Schemaname, name.Relname[:at]}, func(part string) bool { return part == "" })
	table := strings.Join(mapped(parts, parse.QuoteName), ".")
	call := pg.MakeFuncCallNode(mapped(function[:], pg.MakeStrNode), []*pg.Node{pg.MakeAConstStrNode(table, -1)}, name.Location)
	return &pg.RangeFunction{
		Functions: []*pg.Node{pg.MakeListNode([]*pg.Node{call, {}})},
		Alias:     cmp.Or(name.Alias, &pg.Alias{Aliasname: name.Relname}),
	}
}

func (t *text) isStored(name *pg.RangeVar) bool {
	if t.viewDepth > 0 {
		return slices.ContainsFunc(t.uses, func(use catalog.Use) bool { return use.Schema == name.Schemaname && use.Name == name.Relname })
	}
	path := Path(name.Schemaname, t.path, t.env.Temporary)
	return slices.ContainsFunc(path, func(schema string) bool { return t.env.Catalog.Named(schema, name.Relname) != nil })
}
