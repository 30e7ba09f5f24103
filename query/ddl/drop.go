package ddl

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

func (e *Env) dropTables(stmt *pg.DropStmt, noun string) error {
	var named []*catalog.Table
	for _, object := range stmt.Objects {
		name, err := relationName(object.GetList().Items)
		if err != nil {
			return err
		}
		table, err := e.lookUp(name, stmt.MissingOk, noun)
		if table != nil && e.checkSchemaOwner(table.Schema) != nil {
			err = e.checkOwner(table)
		}
		switch {
		case err != nil:
			return err
		case table == nil || slices.Contains(named, table):
		case nounOfTable(table) != noun && (noun != tableNoun || table.Kind != catalog.Dynamic):
			return wrongKind(table, noun).WithHint("Use DROP %s to remove a %s.", strings.ToUpper(nounOfTable(table)), nounOfTable(table))
		default:
			named = append(named, table)
		}
	}
	if len(named) == 0 {
		return nil
	}
	all := withDependents(e.catalog(), named)
	if err := e.cascade(e.describe(named[0]), all[len(named):], stmt.Behavior); err != nil {
		return err
	}
	return e.remove(all)
}

// cascade requires CASCADE if dropping an object takes others with it, and reports those.
func (e *Env) cascade(object string, dependents []*catalog.Table, behavior pg.DropBehavior) error {
	if len(dependents) == 0 {
		return nil
	}
	lines := make([]string, len(dependents))
	for i, dependent := range dependents {
		if lines[i] = "drop cascades to " + e.describe(dependent); behavior != pg.DropBehavior_DROP_CASCADE {
			lines[i] = fmt.Sprintf("%s depends on %s", e.describe(dependent), object)
		}
	}
	switch detail := strings.Join(lines, "\n"); {
	case behavior != pg.DropBehavior_DROP_CASCADE:
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", object).
			WithDetail("%s", detail).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	case len(lines) == 1:
		e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", detail))
	default:
		e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lines)).WithDetail("%s", detail))
	}
	return nil
}

// describe names a table and its kind, with the schema if that is not on the search path.
func (e *Env) describe(table *catalog.Table) string {
	name := parse.QuoteName(table.Name)
	if !slices.Contains(e.Names.SearchPath, table.Schema) && !e.isTemporary(table.Schema) {
		name = parse.QuoteName(table.Schema) + "." + name
	}
	return nounOfTable(table) + " " + name
}

// remove drops tables, with the state and indexes that they own.
func (e *Env) remove(tables []*catalog.Table) error {
	cat := e.catalog()
	for _, table := range tables {
		if table.Kind == catalog.Dynamic || table.Kind == catalog.Source {
			cat = cat.DropOwned(table.ID)
		}
		cat = cat.Drop(table.ID)
	}
	return e.Txn.SetCatalog(cat)
}
