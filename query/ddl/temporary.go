package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
)

// A temporary table or view is an ordinary one in a schema of its session's. Nothing outside that schema depends on
// it, so the schema can be dropped at any time.

// temporaryPersistence is how the parse tree marks a name that follows TEMPORARY.
const temporaryPersistence = "t"

func (e *Env) isTemporary(schema string) bool {
	return schema == bind.TemporaryAlias || schema == e.Names.Temporary
}

// temporarySchema returns the session's, and makes it if need be.
func (e *Env) temporarySchema(name *pg.RangeVar) (string, error) {
	if name.Schemaname != "" && !e.isTemporary(name.Schemaname) {
		return "", sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").At(name.Location)
	}
	schema := e.Names.Temporary
	if err := e.access().Check(e.User, catalog.OwnDatabase, catalog.Temporary); err != nil {
		return "", err
	}
	if _, exists := e.catalog().Schema(schema); exists {
		return schema, nil
	}
	return schema, e.Txn.SetCatalog(e.catalog().PutSchema(catalog.Schema{ID: e.Txn.NewID(), Name: schema}))
}

func (e *Env) readsTemporary(table *catalog.Table) bool {
	return table.Query != nil && slices.ContainsFunc(table.Query.Uses, func(use catalog.Use) bool {
		used := e.catalog().Table(use.Table)
		return used != nil && used.Kind != catalog.Lake && bind.IsTemporary(used.Schema)
	})
}

// viewSchema returns the schema of a new view, which is temporary if it reads what is.
func (e *Env) viewSchema(name *pg.RangeVar, view *catalog.Table) (string, error) {
	if name.Relpersistence == temporaryPersistence || !e.readsTemporary(view) {
		return e.creationSchema(name)
	}
	e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "view %q will be a temporary view", name.Relname))
	return e.temporarySchema(&pg.RangeVar{Schemaname: name.Schemaname, Location: -1})
}

// checkLasting refuses a source or dynamic table that would end with the session.
func (e *Env) checkLasting(table *catalog.Table) error {
	switch {
	case bind.IsTemporary(table.Schema):
		return sqlerr.Unsupported("a temporary %s table", table.Kind)
	case e.readsTemporary(table):
		return sqlerr.Unsupported("a dynamic table on a temporary table or view")
	}
	return nil
}

// WithoutTemporary returns a catalog without some temporary schemas and all that is in them.
func WithoutTemporary(cat *catalog.Catalog, drops func(schema string) bool) *catalog.Catalog {
	shared := cat.Shared()
	shared.Schemas = slices.DeleteFunc(slices.Clone(shared.Schemas), func(s catalog.Schema) bool { return drops(s.Name) })
	if len(shared.Schemas) == len(cat.Schemas()) {
		return cat
	}
	tables := slices.DeleteFunc(slices.Clone(cat.Tables()), func(t *catalog.Table) bool { return t.Kind != catalog.Lake && drops(t.Schema) })
	return WithoutLeftovers(catalog.Of(shared, tables))
}
