package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// commentOn sets the comment of a table, view or column. NULL and the empty string remove it.
func (e *Env) commentOn(stmt *pg.CommentStmt) error {
	parts, columnName := stmt.Object.GetList().Items, ""
	if stmt.Objtype == pg.ObjectType_OBJECT_COLUMN {
		if len(parts) == 1 {
			return sqlerr.New(sqlerr.SyntaxError, "column name must be qualified")
		}
		parts, columnName = parts[:len(parts)-1], parts[len(parts)-1].GetString_().Sval
	}
	name, err := relationName(parts)
	if err != nil {
		return err
	}
	table, err := e.existing(name, false)
	if err != nil {
		return err
	}
	switch table = table.Clone(); {
	case columnName != "":
		i, missing := ordinalOf(table, columnName)
		if missing != nil {
			return missing
		}
		table.Columns[i].Comment = stmt.Comment
	case table.Kind.Stored() == (stmt.Objtype == pg.ObjectType_OBJECT_TABLE):
		table.Comment = stmt.Comment
	default:
		return wrongKind(table, nounOf(stmt.Objtype, false))
	}
	return e.annotate(table)
}
