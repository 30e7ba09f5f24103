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

// lakeListing returns the call that a name of a lake table's system table stands for, or nil.
func lakeListing(name *pg.RangeVar) *pg.RangeFunction {
	at := strings.LastIndexByte(name.Relname, '$')
	if !isExternal(name) || at < 0 {
		return nil
	}
	function, known := listings[name.Relname[at:]]
	if !known {
		return nil
	}
	table := strings.Join(mapped([]string{name.Catalogname, name.Schemaname, name.Relname[:at]}, parse.QuoteName), ".")
	call := pg.MakeFuncCallNode(mapped(function[:], pg.MakeStrNode), []*pg.Node{pg.MakeAConstStrNode(table, -1)}, name.Location)
	return &pg.RangeFunction{
		Functions: []*pg.Node{pg.MakeListNode([]*pg.Node{call, {}})},
		Alias:     cmp.Or(name.Alias, &pg.Alias{Aliasname: name.Relname}),
	}
}
