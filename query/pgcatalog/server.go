package pgcatalog

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/settings"
	"github.com/tarndb/tarn/query/system"
)

// serverTables describe the server and the session.
var serverTables = []system.Table{
	{
		// daticulocale is what psql 15 and 16 ask for in place of datlocale.
		ID: 1262, Name: "pg_database", Fill: fillDatabases,
		Columns: `oid oid, datname name, datdba oid, encoding int4 = 6, datlocprovider char = c, datistemplate bool = f,
			datallowconn bool = t, dathasloginevt bool = f, datconnlimit int4 = -1, datfrozenxid oid = 0, datminmxid oid = 0,
			dattablespace oid, datcollate text = C, datctype text = C, datlocale text = NULL, daticurules text = NULL,
			datcollversion text = NULL, datacl text[], daticulocale text = NULL`,
	},
	{
		ID: 1213, Name: "pg_tablespace", Fill: fillTablespaces,
		Columns: `oid oid, spcname name, spcowner oid, spcacl text[], spcoptions text[]`,
	},
	{
		ID: 2601, Name: "pg_am", Fill: fillMethods,
		Columns: `oid oid, amname name, amhandler regproc = 0, amtype char`,
	},
	{
		ID: 2612, Name: "pg_language", Fill: fixed([]any{"internal"}),
		Columns: `oid oid = 12, lanname name, lanowner oid = 10, lanispl bool = f, lanpltrusted bool = f, lanplcallfoid oid = 0,
			laninline oid = 0, lanvalidator oid = 0, lanacl text[] = NULL`,
	},
	{
		ID: 3456, Name: "pg_collation",
		Fill: fixed(
			[]any{defaultCollationID, "default", "d", nil, nil},
			[]any{cCollationID, "C", "c", "C", "C"},
			[]any{posixCollationID, "POSIX", "c", "POSIX", "POSIX"},
		),
		Columns: `oid oid, collname name, collnamespace oid = 11, collowner oid = 10, collprovider char,
			collisdeterministic bool = t, collencoding int4 = -1, collcollate text, collctype text, colllocale text = NULL,
			collicurules text = NULL, collversion text = NULL`,
	},
	{Name: "pg_settings", Fill: fillSettings, Columns: `name text, setting text, unit text = NULL, category text = NULL,
		short_desc text, extra_desc text = NULL, context text, vartype text = string, source text, min_val text = NULL,
		max_val text = NULL, enumvals text[] = NULL, boot_val text, reset_val text = NULL, sourcefile text = NULL,
		sourceline int4 = NULL, pending_restart bool = f`},
	{Name: "pg_prepared_statements", Fill: fillPreparedStatements, Columns: `name text, statement text,
		prepare_time timestamptz = NULL, parameter_types regtype[], result_types regtype[], from_sql bool,
		generic_plans int8 = NULL, custom_plans int8 = NULL`},
	{Name: "pg_cursors", Fill: fillCursors, Columns: `name text, statement text, is_holdable bool, is_binary bool,
		is_scrollable bool, creation_time timestamptz = NULL`},
}

func fixed(list ...[]any) func(*query.Scope, *system.Rows) error {
	return func(_ *query.Scope, rows *system.Rows) error {
		for _, row := range list {
			rows.Add(row...)
		}
		return nil
	}
}

// fillDatabases leaves out external databases, since tools take each row for one that they can connect to.
func fillDatabases(scope *query.Scope, rows *system.Rows) error {
	own := catalog.OwnDatabase
	rows.Add(own.ID, own.Name, ownerOf(scope, own), databaseTablespace(scope.Version().Catalog()), aclOf(scope, own, 0))
	return nil
}

func fillSettings(scope *query.Scope, rows *system.Rows) error {
	for s := range settings.All() {
		value, err := scope.Setting(s.Name)
		if err != nil {
			return err
		}
		initial, err := settings.Defaults().Get(s.Name)
		if err != nil {
			return err
		}
		rows.Add(s.Name, value, s.Description, choose(s.Settable(), "user", "internal"), choose(value == initial, "default", "session"), initial)
	}
	return nil
}

func fillPreparedStatements(scope *query.Scope, rows *system.Rows) error {
	oids := func(list []types.Type) []uint32 {
		result := make([]uint32, len(list))
		for i, t := range list {
			result[i] = t.OID()
		}
		return result
	}
	for _, p := range scope.PreparedStatements() {
		rows.Add(p.Name, p.SQL, oids(p.Params), when(len(p.Results) > 0, oids(p.Results)), p.FromSQL)
	}
	return nil
}

func fillCursors(scope *query.Scope, rows *system.Rows) error {
	for _, c := range scope.Cursors() {
		rows.Add(c.Name, c.SQL, c.Hold, c.Binary, c.Scroll)
	}
	return nil
}
