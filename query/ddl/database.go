package ddl

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/settings"
)

func (e *Env) externalDatabase(stmt *parse.ExternalDatabase) error {
	database, exists := e.catalog().Database(stmt.Name)
	switch {
	case stmt.Verb == parse.Create && (exists || stmt.Name == settings.Database):
		return e.skip(stmt.Optional && exists, sqlerr.New(sqlerr.DuplicateDatabase, "database %q already exists", stmt.Name))
	case stmt.Verb == parse.Create:
		database = catalog.Database{ID: e.Txn.NewID(), Name: stmt.Name, Options: map[string]string{}}
	case !exists:
		return e.skip(stmt.Optional, sqlerr.New(sqlerr.InvalidCatalogName, "external database %q does not exist", stmt.Name))
	case !e.access().Owns(e.User, database.Object()):
		return e.access().CheckOwner(e.User, database.Object())
	case stmt.Verb == parse.Drop:
		return e.dropDatabase(stmt)
	}
	if err := e.checkAttach("a lake"); err != nil {
		return err
	}
	database.Options = maps.Clone(database.Options)
	if err := changeOptions(database.Options, stmt); err != nil {
		return err
	}
	if err := e.Attach(&database); err != nil {
		return err
	}
	if err := e.Txn.SetCatalog(e.catalog().PutDatabase(database)); err != nil || exists {
		return err
	}
	return e.adopt(database.Object(), "", e.User)
}

func changeOptions(options map[string]string, stmt *parse.ExternalDatabase) (err error) {
	var given []string
	for _, node := range stmt.Options {
		o := node.GetDefElem()
		name := strings.ToLower(o.Defname)
		switch {
		case slices.Contains(given, name):
			return sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q specified more than once", name).At(o.Location)
		case stmt.Reset && o.Arg != nil:
			return sqlerr.New(sqlerr.SyntaxError, "RESET must not include values for parameters").At(o.Location)
		case stmt.Reset:
			delete(options, name)
		default:
			if options[name], err = option.Text(o); err != nil {
				return err
			}
		}
		given = append(given, name)
	}
	return nil
}

func (e *Env) dropDatabase(stmt *parse.ExternalDatabase) error {
	used := slices.DeleteFunc(slices.Clone(e.catalog().Tables()), func(t *catalog.Table) bool { return t.Database != stmt.Name })
	all, behavior := withDependents(e.catalog(), used), pg.DropBehavior_DROP_RESTRICT
	if stmt.Cascade {
		behavior = pg.DropBehavior_DROP_CASCADE
	}
	if err := e.cascade("external database "+parse.QuoteName(stmt.Name), all[len(used):], behavior); err != nil {
		return err
	}
	if err := e.remove(all); err != nil {
		return err
	}
	return e.Txn.SetCatalog(e.catalog().DropDatabase(stmt.Name))
}

// recordLakeTables puts the lake tables that a query is about to be stored with in the catalog, as it saw them.
func (e *Env) recordLakeTables(query *bind.Result) error {
	cat := e.catalog()
	for _, described := range query.Lakes {
		table := described
		if cat.Table(table.ID) == nil {
			table = described.Clone()
			table.ID = e.Txn.NewID()
		}
		for i := range query.Uses {
			if query.Uses[i].Table == described.ID {
				query.Uses[i].Table = table.ID
			}
		}
		if cat.Table(table.ID) != table {
			cat = cat.Put(table)
		}
	}
	if cat == e.catalog() {
		return nil
	}
	return e.Txn.SetCatalog(cat)
}
