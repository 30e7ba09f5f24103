package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/settings"
)

func (e *Env) createSchema(stmt *pg.CreateSchemaStmt) error {
	owner, err := e.roleOf(cmp.Or(stmt.Authrole, &pg.RoleSpec{Roletype: pg.RoleSpecType_ROLESPEC_CURRENT_USER}))
	if err = cmp.Or(only(stmt, "CREATE SCHEMA", "schemaname", "authrole", "if_not_exists"), err); err != nil {
		return err
	}
	if err := cmp.Or(e.access().Check(e.User, catalog.OwnDatabase, catalog.Create), e.checkMayBecome(owner)); err != nil {
		return err
	}
	name := cmp.Or(stmt.Schemaname, e.access().RoleName(owner))
	if isSystemSchema(name) || name == settings.User {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name).
			WithDetail(`tarn, information_schema and the prefix "pg_" are reserved for system schemas.`)
	}
	if _, exists := e.catalog().Schema(name); exists {
		return e.skip(stmt.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name))
	}
	schema := catalog.Schema{ID: e.Txn.NewID(), Name: name}
	if err := e.Txn.SetCatalog(e.catalog().PutSchema(schema)); err != nil {
		return err
	}
	return e.adopt(schema.Object(), "", owner)
}

func (e *Env) checkSchemaOwner(name string) error {
	schema, _ := e.catalog().Schema(name)
	return e.access().CheckOwner(e.User, schema.Object())
}

// tablesIn returns the tables and views of a schema, but for those that go with another.
func (e *Env) tablesIn(schema string) []*catalog.Table {
	return slices.DeleteFunc(slices.Clone(e.catalog().Tables()), func(t *catalog.Table) bool {
		return t.Schema != schema || t.Owner != 0 || t.Kind == catalog.Lake
	})
}

func (e *Env) dropSchemas(stmt *pg.DropStmt) error {
	for _, name := range option.Names(stmt.Objects) {
		if refusal := e.checkSchema(name); refusal != nil {
			if err := e.skip(stmt.MissingOk && refusal.Code == sqlerr.InvalidSchemaName, refusal); err != nil {
				return err
			}
			continue
		}
		if err := e.checkSchemaOwner(name); err != nil {
			return err
		}
		all := withDependents(e.catalog(), e.tablesIn(name))
		if err := e.cascade("schema "+parse.QuoteName(name), all, stmt.Behavior); err != nil {
			return err
		}
		if err := e.remove(all); err != nil {
			return err
		}
		if err := e.Txn.SetCatalog(e.catalog().DropSchema(name)); err != nil {
			return err
		}
	}
	return nil
}
