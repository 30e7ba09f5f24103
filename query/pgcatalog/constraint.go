package pgcatalog

import (
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// Where PostgreSQL keeps the tree of an expression, these tables have its text, which pg_get_expr passes on.

var constraintTables = []system.Table{
	{ID: 2604, Name: "pg_attrdef", Fill: fillDefaults, Columns: `oid oid, adrelid oid, adnum int2, adbin text`},
	{ID: 2606, Name: "pg_constraint", Fill: fillConstraints, Columns: `oid oid, conname name, connamespace oid, contype char,
		condeferrable bool = f, condeferred bool = f, convalidated bool = t, conrelid oid, contypid oid = 0, conindid oid,
		conparentid oid = 0, confrelid oid = 0, confupdtype char, confdeltype char, confmatchtype char, conislocal bool = t,
		coninhcount int2 = 0, connoinherit bool, conkey int2[], confkey int2[] = NULL, conpfeqop oid[] = NULL,
		conppeqop oid[] = NULL, conffeqop oid[] = NULL, confdelsetcols int2[] = NULL, conexclop oid[] = NULL, conbin text`},
}

func fillDefaults(scope *query.Scope, rows *system.Rows) error {
	for _, d := range scope.Objects().Defaults {
		rows.Add(d.OID, d.Table.ID, d.Column.ID, defaultText(scope.Objects(), d.Column))
	}
	return nil
}

func fillConstraints(scope *query.Scope, rows *system.Rows) error {
	const notForeign = " "
	objects := scope.Objects()
	for _, c := range objects.Constraints {
		columns, err := c.Columns()
		if err != nil {
			return err
		}
		schema := objects.SchemaID(c.Table.Schema)
		if c.Index != nil {
			rows.Add(c.OID, c.Name, schema, choose(c.Index.Primary, "p", "u"), c.Table.ID, c.Index.OID, notForeign, notForeign, notForeign, true, columns, nil)
		} else {
			rows.Add(c.OID, c.Name, schema, "c", c.Table.ID, 0, notForeign, notForeign, notForeign, false, columns, checkText(c))
		}
	}
	return nil
}
