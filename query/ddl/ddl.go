// Package ddl runs the statements that change the catalog. Each works inside a transaction of the store, so
// it takes effect with that transaction's writes or not at all.
package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/settings"
)

// Env is the statement that changes the catalog.
type Env struct {
	Txn *mirror.Txn
	// User is the role whose privileges the statement has.
	User, SessionUser catalog.ID
	// Names is what names mean. Its Catalog is kept as the transaction has it.
	Names        bind.Env
	TimeZone     string
	Settings     *settings.Values
	Functions    *function.Env
	Notice, Warn func(*sqlerr.Error)
	// Define completes a source or dynamic table, and puts it in the transaction's catalog.
	Define func(*catalog.Table) error
	// Attach checks the options of an external database, and that its lake answers. It may complete them.
	Attach func(database *catalog.Database) error
	// TryTablespace checks that the location of a new or altered tablespace can be used.
	TryTablespace func(catalog.Tablespace) error
	// Run optimises a plan and runs it on the transaction as it now is.
	Run func(q plan.Query, emit func(*column.Batch) error) error
}

// Find returns the name of a statement's command and the function that runs it, or nil if it is none of
// this package's.
func Find(st *parse.Statement) (command string, apply func(*Env) error) {
	if create, ok := st.Extension.(*parse.CreateDynamicTable); ok {
		return "CREATE DYNAMIC TABLE", func(e *Env) error { return e.createDynamicTable(create) }
	}
	if alter, ok := st.Extension.(*parse.RedefineDynamicTable); ok {
		return alteration(dynamicNoun, alter.Name, alter.IfExists, func(a *alterer) error { return a.redefine(alter) })
	}
	if call, ok := st.Extension.(*parse.Call); ok {
		return "CALL", func(e *Env) error { return e.call(call) }
	}
	if database, ok := st.Extension.(*parse.ExternalDatabase); ok {
		return string(database.Verb) + " EXTERNAL DATABASE", func(e *Env) error { return e.externalDatabase(database) }
	}
	if command, apply = findTablespace(st.Node); apply != nil {
		return command, apply
	}
	if command, apply = findAccess(st.Node); apply != nil {
		return command, apply
	}
	switch n := st.Node.GetNode().(type) {
	case *pg.Node_CreateStmt:
		return "CREATE TABLE", func(e *Env) error { return e.createTable(n.CreateStmt) }
	case *pg.Node_ViewStmt:
		return "CREATE VIEW", func(e *Env) error { return e.createView(n.ViewStmt) }
	case *pg.Node_CreateSchemaStmt:
		return "CREATE SCHEMA", func(e *Env) error { return e.createSchema(n.CreateSchemaStmt) }
	case *pg.Node_CreateExtensionStmt:
		return "CREATE EXTENSION", func(*Env) error { return createExtension(n.CreateExtensionStmt) }
	case *pg.Node_IndexStmt:
		return "CREATE INDEX", func(e *Env) error { return e.createIndex(n.IndexStmt) }
	case *pg.Node_ReindexStmt:
		return "REINDEX", func(e *Env) error { return e.reindex(n.ReindexStmt) }
	case *pg.Node_CommentStmt:
		if stmt := n.CommentStmt; stmt.Objtype == pg.ObjectType_OBJECT_COLUMN || nounOf(stmt.Objtype, false) != "" {
			return "COMMENT", func(e *Env) error { return e.commentOn(stmt) }
		}
	case *pg.Node_DropStmt:
		if n.DropStmt.RemoveType == pg.ObjectType_OBJECT_INDEX {
			return "DROP INDEX", func(e *Env) error { return e.dropIndexes(n.DropStmt) }
		}
		if n.DropStmt.RemoveType == pg.ObjectType_OBJECT_SCHEMA {
			return "DROP SCHEMA", func(e *Env) error { return e.dropSchemas(n.DropStmt) }
		}
		if noun := nounOf(n.DropStmt.RemoveType, st.Dynamic); noun != "" {
			return "DROP " + strings.ToUpper(noun), func(e *Env) error { return e.dropTables(n.DropStmt, noun) }
		}
	case *pg.Node_AlterTableStmt:
		stmt := n.AlterTableStmt
		if stmt.Objtype == pg.ObjectType_OBJECT_INDEX {
			return "ALTER INDEX", func(e *Env) error { return e.alterIndex(stmt) }
		}
		return alteration(nounOf(stmt.Objtype, st.Dynamic), stmt.Relation, stmt.MissingOk, func(a *alterer) error { return a.commands(stmt.Cmds) })
	case *pg.Node_RenameStmt:
		stmt := n.RenameStmt
		if stmt.RenameType == pg.ObjectType_OBJECT_INDEX {
			return "ALTER INDEX", func(e *Env) error { return e.alterIndexName(stmt) }
		}
		return alteration(nounOf(renamedObject(stmt), st.Dynamic), stmt.Relation, stmt.MissingOk, func(a *alterer) error { return a.rename(stmt) })
	case *pg.Node_AlterObjectSchemaStmt:
		stmt := n.AlterObjectSchemaStmt
		return alteration(nounOf(stmt.ObjectType, st.Dynamic), stmt.Relation, stmt.MissingOk, func(a *alterer) error { return a.move(stmt.Newschema) })
	}
	return "", nil
}

// The nouns by which statements name a kind of table.
const (
	tableNoun   = "table"
	dynamicNoun = "dynamic table"
	viewNoun    = "view"
)

func nounOf(object pg.ObjectType, dynamic bool) string {
	switch {
	case object == pg.ObjectType_OBJECT_VIEW:
		return viewNoun
	case object != pg.ObjectType_OBJECT_TABLE:
		return ""
	case dynamic:
		return dynamicNoun
	}
	return tableNoun
}

func nounOfTable(table *catalog.Table) string {
	switch table.Kind {
	case catalog.View:
		return viewNoun
	case catalog.Dynamic:
		return dynamicNoun
	}
	return tableNoun
}

func (e *Env) catalog() *catalog.Catalog { return e.Txn.View().Catalog() }

func (e *Env) names() *bind.Env {
	e.Names.Catalog = e.catalog()
	return &e.Names
}

// put adds or replaces a table.
func (e *Env) put(table *catalog.Table) error {
	if err := cmp.Or(e.followProperties(table), e.settleStorage(table)); err != nil {
		return err
	}
	if table.Kind != catalog.Source && table.Kind != catalog.Dynamic {
		return e.annotate(table)
	}
	if err := cmp.Or(checkPlainOnly(table), e.checkLasting(table)); err != nil {
		return err
	}
	if err := e.checkDefinition(table); err != nil {
		return err
	}
	return e.Define(table)
}

// annotate replaces a table after a change that leaves what fills it alone, such as to its indexes or comments.
func (e *Env) annotate(table *catalog.Table) error {
	if err := checkPlainOnly(table); err != nil {
		return err
	}
	return e.Txn.SetCatalog(e.catalog().Put(table))
}

// checkPlainOnly refuses, on other tables, what only statements that write rows take care of.
func checkPlainOnly(table *catalog.Table) error {
	switch {
	case table.Kind == catalog.Plain:
	case table.Uniques() != nil:
		return sqlerr.Unsupported("UNIQUE on a %s table", table.Kind)
	case table.Sequences() != nil:
		return sqlerr.Unsupported("a serial or identity column in a %s table", table.Kind).WithHint("Declare it as a plain integer.")
	}
	return nil
}

// skip reports what IF EXISTS or IF NOT EXISTS lets pass, or else returns it.
func (e *Env) skip(allowed bool, err *sqlerr.Error) error {
	if !allowed {
		return err
	}
	notice := sqlerr.New(sqlerr.SuccessfulCompletion, "%s, skipping", err.Message)
	if strings.HasSuffix(err.Message, "already exists") {
		notice.Code = err.Code
	}
	e.Notice(notice)
	return nil
}

// clauseNames gives the SQL for fields of the parse tree.
var clauseNames = map[protoreflect.Name]string{
	"access_method": "USING an access method", "coll_clause": "COLLATE", "compression": "COMPRESSION",
	"concurrent": "CONCURRENTLY", "deferrable": "DEFERRABLE", "fdwoptions": "OPTIONS", "including": "INCLUDE",
	"indexname": "USING INDEX", "indexspace": "USING INDEX TABLESPACE", "inh_relations": "INHERITS",
	"initdeferred": "INITIALLY DEFERRED", "is_no_inherit": "NO INHERIT", "of_typename": "OF a type",
	"options": "WITH options", "partbound": "PARTITION OF", "partspec": "PARTITION BY", "schema_elts": "a nested statement",
	"collation": "COLLATE", "expr": "an expression", "index_including_params": "INCLUDE", "nulls_not_distinct": "NULLS NOT DISTINCT",
	"opclassopts": "options of an operator class", "table_space": "TABLESPACE", "where_clause": "WHERE (a partial index)",
	"skip_validation": "NOT VALID", "storage_name": "STORAGE",
}

// only refuses a node that has any field but the honoured ones, so that no clause can be ignored.
func only(node proto.Message, within string, honoured ...protoreflect.Name) error {
	message := node.ProtoReflect()
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		name := fields.Get(i).Name()
		if message.Has(fields.Get(i)) && name != "location" && !slices.Contains(honoured, name) {
			clause, known := clauseNames[name]
			if !known {
				clause = string(name)
			}
			return sqlerr.Unsupported("%s in %s", clause, within)
		}
	}
	return nil
}
