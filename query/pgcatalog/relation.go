package pgcatalog

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// Every stored table, whatever fills it, is an ordinary table here, since that is the kind that all tools list.
// A column's number is its ID, so a dropped column leaves a gap.

const pageSize = 8192

var relationTables = []system.Table{
	{ID: 2615, Name: "pg_namespace", Fill: fillNamespaces, Columns: `oid oid, nspname name, nspowner oid, nspacl text[]`},
	{ID: 1259, Name: "pg_class", Fill: fillClasses, Columns: `oid oid, relname name, relnamespace oid, reltype oid = 0,
		reloftype oid = 0, relowner oid, relam oid, relfilenode oid = 0, reltablespace oid, relpages int4,
		reltuples float4, relallvisible int4 = 0, reltoastrelid oid = 0, relhasindex bool, relisshared bool = f,
		relpersistence char, relkind char, relnatts int2, relchecks int2, relhasrules bool, relhastriggers bool = f,
		relhassubclass bool = f, relrowsecurity bool = f, relforcerowsecurity bool = f, relispopulated bool = t,
		relreplident char, relispartition bool = f, relrewrite oid = 0, relfrozenxid oid = 0, relminmxid oid = 0,
		relacl text[], reloptions text[], relpartbound text = NULL`},
	{ID: 1249, Name: "pg_attribute", Fill: fillAttributes, Columns: `attrelid oid, attname name, atttypid oid, attlen int2,
		attnum int2, attcacheoff int4 = -1, atttypmod int4, attndims int2, attbyval bool, attalign char, attstorage char,
		attcompression char =, attnotnull bool, atthasdef bool, atthasmissing bool = f, attidentity char,
		attgenerated char =, attisdropped bool = f, attislocal bool = t, attinhcount int2 = 0, attcollation oid,
		attstattarget int2 = NULL, attacl text[], attoptions text[] = NULL, attfdwoptions text[] = NULL,
		attmissingval text[] = NULL`},
	{ID: 2610, Name: "pg_index", Fill: fillIndexes, Columns: `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2,
		indisunique bool, indnullsnotdistinct bool = f, indisprimary bool, indisexclusion bool = f, indimmediate bool = t,
		indisclustered bool = f, indisvalid bool = t, indcheckxmin bool = f, indisready bool = t, indislive bool = t,
		indisreplident bool = f, indkey int2vector, indcollation oidvector, indclass oidvector, indoption int2vector,
		indexprs text = NULL, indpred text = NULL`},
	{
		Name: "pg_tables",
		Columns: `schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool, hasrules bool,
			hastriggers bool, rowsecurity bool`,
		Query: `SELECT nspname, relname, pg_get_userbyid(relowner), spcname, relhasindex, relhasrules, relhastriggers,
			relrowsecurity FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
			LEFT JOIN pg_tablespace s ON s.oid = reltablespace WHERE relkind = 'r'`,
	},
	{
		Name: "pg_views", Columns: `schemaname name, viewname name, viewowner name, definition text`,
		Query: `SELECT nspname, relname, pg_get_userbyid(relowner), pg_get_viewdef(c.oid)
			FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v'`,
	},
	{
		Name: "pg_indexes", Columns: `schemaname name, tablename name, indexname name, tablespace name, indexdef text`,
		Query: `SELECT nspname, t.relname, i.relname, NULL::name, pg_get_indexdef(i.oid) FROM pg_index
			JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid JOIN pg_namespace n ON n.oid = t.relnamespace`,
	},
}

func fillNamespaces(scope *query.Scope, rows *system.Rows) error {
	for _, schema := range scope.Objects().Schemas {
		rows.Add(schema.ID, schema.Name, ownerOf(scope, schema.Object()), aclOf(scope, schema.Object(), 0))
	}
	return nil
}

func fillClasses(scope *query.Scope, rows *system.Rows) error {
	objects := scope.Objects()
	for _, r := range objects.Relations {
		table, schema := r.Table, objects.SchemaID(r.Table.Schema)
		owner, acl := ownerOf(scope, objectOf(r)), when(r.Key == nil, aclOf(scope, objectOf(r), 0))
		persistence := choose(bind.IsTemporary(table.Schema), "t", "p")
		count, columns := int64(-1), catalog.ColumnID(0)
		if table.Kind.Stored() {
			count = scope.Version().Table(table.ID).Rows()
		}
		for c := range attributes(r) {
			columns = max(columns, c.ID)
		}
		switch {
		case r.Numbered != nil:
			rows.Add(r.OID, r.Name, schema, owner, 0, 0, 0, 1, false, persistence, "S", columns, 0, false, "n", acl, nil)
		case r.Key != nil:
			rows.Add(r.OID, r.Name, schema, owner, methodID(r.Index.Using()), 0, 0, count, false, persistence, "i", columns, 0, false, "n", acl, options(r.Index.Options))
		case table.Kind == catalog.View:
			rows.Add(r.OID, r.Name, schema, owner, 0, 0, 0, count, false, persistence, "v", columns, 0, true, "n", acl, nil)
		default:
			pages := (storedSize(scope, r) + pageSize - 1) / pageSize
			rows.Add(r.OID, r.Name, schema, owner, heapMethodID, relationTablespace(scope.Version().Catalog(), table), pages, count, r.Indexed, persistence, "r", columns, len(table.Checks), false, "d", acl, options(table.Properties()))
		}
	}
	return nil
}

func options(values map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+"="+values[name])
	}
	return list
}

// storedSize returns the bytes of a table's segments. It is 0 for any other relation.
func storedSize(scope *query.Scope, r *object.Relation) int64 {
	if !r.IsTable() || !r.Table.Kind.Stored() {
		return 0
	}
	return scope.Version().Table(r.OID).StoredBytes()
}

// attributes yields the columns of a relation. Those of an index are numbered from 1, and a sequence has none.
func attributes(r *object.Relation) iter.Seq[catalog.Column] {
	if r.IsTable() {
		return slices.Values(r.Table.Visible())
	}
	columns := make([]catalog.Column, len(r.Key))
	for i, id := range r.Key {
		c := r.Table.Column(id)
		columns[i] = catalog.Column{ID: catalog.ColumnID(i + 1), Name: c.Name, Type: c.Type}
	}
	return slices.Values(columns)
}

func fillAttributes(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		for c := range attributes(r) {
			t := c.Type
			rows.Add(r.OID, c.Name, t.OID(), t.Size(), c.ID, t.Typmod(), choose(t.IsArray, 1, 0), byValue(t), alignment(t), storage(t),
				c.NotNull, c.HasDefault(), identityCodes[c.Generation()], collation(t), when(r.IsTable(), aclOf(scope, objectOf(r), c.ID)))
		}
	}
	return nil
}

func fillIndexes(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		if r.Key == nil {
			continue
		}
		var numbers, collations, classes, orders strings.Builder
		for i, id := range r.Key {
			t := r.Table.Column(id).Type
			fmt.Fprint(&numbers, id, " ")
			fmt.Fprint(&collations, collation(t), " ")
			fmt.Fprint(&classes, classID(r.Index, t), " ")
			fmt.Fprint(&orders, orderFlags(r.Index, i), " ")
		}
		rows.Add(r.OID, r.Table.ID, len(r.Key), len(r.Key), r.Unique, r.Primary,
			numbers.String(), collations.String(), classes.String(), orders.String())
	}
	return nil
}

// orderFlags gives the order of an index's column: 1 for descending, plus 2 for NULLs first.
func orderFlags(index catalog.Index, i int) int {
	if index.Orders == nil {
		return 0
	}
	return slices.Index([]string{"", " DESC NULLS LAST", " NULLS FIRST", " DESC"}, index.Orders[i])
}
