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
	if err := cmp.Or(only(stmt, "CREATE SCHEMA", "schemaname", "authrole", "if_not_exists"), checkRole(stmt.Authrole)); err != nil {
		return err
	}
	name := cmp.Or(stmt.Schemaname, settings.User)
	if isSystemSchema(name) || name == settings.User {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name).
			WithDetail(`tarn, information_schema and the prefix "pg_" are reserved for system schemas.`)
	}
	if _, exists := e.catalog().Schema(name); exists {
		return e.skip(stmt.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name))
	}
	return e.Txn.SetCatalog(e.catalog().PutSchema(catalog.Schema{ID: e.Txn.NewID(), Name: name}))
}

// checkRole accepts the one user, by any of its names, or no role.
func checkRole(role *pg.RoleSpec) error {
	if role.GetRoletype() == pg.RoleSpecType_ROLESPEC_PUBLIC || cmp.Or(role.GetRolename(), settings.User) != settings.User {
		return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", cmp.Or(role.Rolename, "public"))
	}
	return nil
}

func (e *Env) dropSchemas(stmt *pg.DropStmt) error {
	for _, name := range option.Names(stmt.Objects) {
		if refusal := e.checkSchema(name); refusal != nil {
			if err := e.skip(stmt.MissingOk && refusal.Code == sqlerr.InvalidSchemaName, refusal); err != nil {
				return err
			}
			continue
		}
		held := slices.DeleteFunc(slices.Clone(e.catalog().Tables()), func(t *catalog.Table) bool {
			return t.Schema != name || t.Kind == catalog.State || t.Kind == catalog.Lake
		})
		all := withDependents(e.catalog(), held)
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
