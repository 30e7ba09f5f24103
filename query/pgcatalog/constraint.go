package pgcatalog

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/parse"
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
		rows.Add(d.OID, d.Table.ID, d.Column.ID, defaultText(d.Column))
	}
	return nil
}

func fillConstraints(scope *query.Scope, rows *system.Rows) error {
	const notForeign = " "
	objects := scope.Objects()
	for _, c := range objects.Constraints {
		columns, err := constrained(objects.Catalog, c)
		if err != nil {
			return err
		}
		schema := objects.SchemaID(c.Table.Schema)
		if c.Index != nil {
			rows.Add(c.OID, c.Name, schema, "p", c.Table.ID, c.Index.OID, notForeign, notForeign, notForeign, true, columns, nil)
		} else {
			rows.Add(c.OID, c.Name, schema, "c", c.Table.ID, 0, notForeign, notForeign, notForeign, false, columns, checkText(c))
		}
	}
	return nil
}

// constrained returns the columns of a key, or those that a CHECK reads.
func constrained(cat *catalog.Catalog, c *object.Constraint) ([]catalog.ColumnID, error) {
	if c.Index != nil {
		return c.Index.Key, nil
	}
	expr, err := parse.Expr(c.Expr)
	if err != nil {
		return nil, err
	}
	_, read, err := bind.Check(&bind.Env{Catalog: cat, NoParams: true}, c.Table, expr)
	return read, err
}
