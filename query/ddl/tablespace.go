package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/settings"
)

const pausedOption = "paused"

// findTablespace is Find for the statements about tablespaces.
func findTablespace(node *pg.Node) (command string, apply func(*Env) error) {
	switch n := node.GetNode().(type) {
	case *pg.Node_CreateTableSpaceStmt:
		return "CREATE TABLESPACE", func(e *Env) error { return e.createTablespace(n.CreateTableSpaceStmt) }
	case *pg.Node_AlterTableSpaceOptionsStmt:
		return "ALTER TABLESPACE", func(e *Env) error { return e.alterTablespace(n.AlterTableSpaceOptionsStmt) }
	case *pg.Node_RenameStmt:
		if stmt := n.RenameStmt; stmt.RenameType == pg.ObjectType_OBJECT_TABLESPACE {
			return "ALTER TABLESPACE", func(e *Env) error { return e.renameTablespace(stmt.Subname, stmt.Newname) }
		}
	case *pg.Node_DropTableSpaceStmt:
		return "DROP TABLESPACE", func(e *Env) error { return e.dropTablespace(n.DropTableSpaceStmt) }
	case *pg.Node_AlterTableMoveAllStmt:
		if stmt := n.AlterTableMoveAllStmt; stmt.Objtype == pg.ObjectType_OBJECT_TABLE {
			return "ALTER TABLE", func(e *Env) error { return e.moveAll(stmt) }
		}
	case *pg.Node_AlterDatabaseStmt:
		if stmt := n.AlterDatabaseStmt; len(stmt.Options) == 1 && stmt.Options[0].GetDefElem().Defname == tablespaceOption {
			name := stmt.Options[0].GetDefElem().Arg.GetString_().GetSval()
			return "ALTER DATABASE", func(e *Env) error { return e.setDatabaseTablespace(stmt.Dbname, name) }
		}
	case *pg.Node_AlterDatabaseSetStmt:
		if stmt := n.AlterDatabaseSetStmt; stmt.Setstmt.Name == "default_tablespace" {
			return "ALTER DATABASE", func(e *Env) error { return e.setDatabaseTablespace(stmt.Dbname, e.tablespaceSetBy(stmt.Setstmt)) }
		}
	}
	return "", nil
}

func (e *Env) tablespaceSetBy(stmt *pg.VariableSetStmt) string {
	if stmt.Kind == pg.VariableSetKind_VAR_SET_CURRENT {
		return e.Settings.Tablespace
	}
	var names []string
	for _, arg := range stmt.Args {
		names = append(names, cmp.Or(arg.GetAConst().GetSval(), &pg.String{Sval: "?"}).Sval)
	}
	return strings.Join(names, ", ")
}

// tablespace returns the tablespace with a name, which may be the local one.
func (e *Env) tablespace(name string) (catalog.Tablespace, *sqlerr.Error) {
	if space, exists := e.catalog().Tablespace(name); exists {
		return space, nil
	} else if name == catalog.LocalTablespace.Name {
		return catalog.LocalTablespace, nil
	}
	return catalog.Tablespace{}, sqlerr.New(sqlerr.UndefinedObject, "tablespace %q does not exist", name)
}

// madeTablespace is tablespace for a statement that cannot change the local one.
func (e *Env) madeTablespace(name string) (catalog.Tablespace, error) {
	switch space, missing := e.tablespace(name); {
	case missing != nil:
		return space, missing
	case space.ID == catalog.LocalTablespace.ID:
		return space, space.Object().Denied().WithDetail("It is the data directory, which every role may use and none may change.")
	default:
		return space, nil
	}
}

func (e *Env) ownTablespace(name string) (catalog.Tablespace, error) {
	space, err := e.madeTablespace(name)
	if err != nil {
		return space, err
	}
	return space, e.access().CheckOwner(e.User, space.Object())
}

func (e *Env) checkTablespaceName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable tablespace name %q", name).WithDetail(`The prefix "pg_" is reserved for system tablespaces.`)
	}
	if _, exists := e.catalog().Tablespace(name); exists {
		return sqlerr.New(sqlerr.DuplicateObject, "tablespace %q already exists", name)
	}
	return nil
}

func (e *Env) createTablespace(stmt *pg.CreateTableSpaceStmt) (err error) {
	space := catalog.Tablespace{ID: e.Txn.NewID(), Name: stmt.Tablespacename, Location: stmt.Location}
	if _, isFolder := objstore.LocalPath(space.Location); isFolder && !e.access().IsSuper(e.User) {
		return denied("create tablespace %q", space.Name).WithHint("Only a superuser may put a tablespace in a folder.")
	}
	owner := e.User
	if stmt.Owner != nil {
		if owner, err = e.roleOf(stmt.Owner); err == nil {
			err = e.checkMayBecome(owner)
		}
	}
	if err := cmp.Or(e.checkAttach("a tablespace"), e.checkTablespaceName(space.Name), err); err != nil {
		return err
	}
	if err := changeTablespaceOptions(&space, stmt.Options, false); err != nil {
		return err
	}
	if err := e.putTablespace(space, true); err != nil {
		return err
	}
	return e.adopt(space.Object(), "", owner)
}

func (e *Env) alterTablespace(stmt *pg.AlterTableSpaceOptionsStmt) error {
	space, err := e.ownTablespace(stmt.Tablespacename)
	if err != nil {
		return err
	}
	before := space.Options
	if err := cmp.Or(e.checkAttach("a tablespace"), changeTablespaceOptions(&space, stmt.Options, stmt.IsReset)); err != nil {
		return err
	}
	return e.putTablespace(space, !maps.Equal(before, space.Options))
}

func (e *Env) putTablespace(space catalog.Tablespace, tried bool) error {
	if tried {
		if err := e.TryTablespace(space); err != nil {
			return sqlerr.Prefix(err, "tablespace %q cannot be used", space.Name)
		}
	}
	return e.Txn.SetCatalog(e.catalog().PutTablespace(space))
}

// changeTablespaceOptions sets or resets some options. No error has the value of one, which might be a credential.
func changeTablespaceOptions(space *catalog.Tablespace, list []*pg.Node, reset bool) error {
	if reset && slices.ContainsFunc(list, func(o *pg.Node) bool { return o.GetDefElem().Arg != nil }) {
		return errResetWithValue
	}
	given, err := optionValues(list)
	if err != nil {
		return err
	}
	_, isFolder := objstore.LocalPath(space.Location)
	options := map[string]string{}
	maps.Copy(options, space.Options)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case name == pausedOption:
			paused, valid := settings.ParseBool(given[name])
			if space.Paused = paused && !reset; !valid {
				return sqlerr.New(sqlerr.InvalidParameterValue, "option %q must be true or false", name)
			}
		case !slices.Contains(objstore.OptionNames, name):
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", name).
				WithHint("A tablespace takes %s and %s.", strings.Join(objstore.OptionNames, ", "), pausedOption)
		case isFolder:
			return sqlerr.New(sqlerr.InvalidParameterValue, "option %q does not apply to a tablespace in a folder", name)
		case reset:
			delete(options, name)
		default:
			options[name] = given[name]
		}
	}
	if space.Options = nil; len(options) > 0 {
		space.Options = options
	}
	return nil
}

func (e *Env) renameTablespace(from, to string) error {
	space, err := e.ownTablespace(from)
	if err := cmp.Or(err, e.checkTablespaceName(to)); err != nil {
		return err
	}
	space.Name = to
	cat := e.catalog().PutTablespace(space)
	for _, table := range cat.Tables() {
		if table.Storage.Tablespace == from {
			table = table.Clone()
			table.Storage.Tablespace = to
			cat = cat.Put(table)
		}
	}
	return e.Txn.SetCatalog(cat)
}

func (e *Env) dropTablespace(stmt *pg.DropTableSpaceStmt) error {
	if _, missing := e.tablespace(stmt.Tablespacename); missing != nil {
		return e.skip(stmt.MissingOk, missing)
	}
	space, err := e.ownTablespace(stmt.Tablespacename)
	if err != nil {
		return err
	}
	if space.Default {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "tablespace %q cannot be dropped because it is the database's default", space.Name).
			WithHint("Run ALTER DATABASE %s SET TABLESPACE %s first.", catalog.OwnDatabase.Name, catalog.LocalTablespace.Name)
	}
	if err := e.Txn.View().CheckVacant(space); err != nil {
		return err
	}
	return e.Txn.SetCatalog(e.catalog().DropTablespace(space.ID))
}

// setDatabaseTablespace chooses where new tables go, and moves none.
func (e *Env) setDatabaseTablespace(database, name string) error {
	object, err := e.namedObject(catalog.DatabaseObject, database)
	if err != nil {
		return err
	} else if object.ID != catalog.OwnDatabase.ID {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is an external database, whose tables are in its lake", database)
	}
	if err := e.access().CheckOwner(e.User, object); err != nil {
		return err
	}
	space, err := e.usableTablespace(cmp.Or(name, catalog.LocalTablespace.Name))
	if err != nil {
		return err
	}
	cat := e.catalog()
	old, _ := cat.DefaultTablespace()
	for _, s := range cat.Tablespaces() {
		if s.Default != (s.ID == space.ID) {
			s.Default = !s.Default
			cat = cat.PutTablespace(s)
		}
	}
	stays := func(t *catalog.Table) bool { return isPlaced(t) && t.Storage.Tablespace == old.Name }
	if from := cmp.Or(old.Name, catalog.LocalTablespace.Name); from != space.Name && slices.ContainsFunc(cat.Tables(), stays) {
		e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "new tables go to tablespace %q, and those that exist stay where they are", space.Name).
			WithHint("ALTER TABLE ALL IN TABLESPACE moves them."))
	}
	return e.Txn.SetCatalog(cat)
}

// moveAll runs ALTER TABLE ALL IN TABLESPACE. As a default does, it leaves hot mirrors hot.
func (e *Env) moveAll(stmt *pg.AlterTableMoveAllStmt) error {
	from, missing := e.tablespace(stmt.OrigTablespacename)
	if missing != nil {
		return missing
	}
	to, err := e.usableTablespace(stmt.NewTablespacename)
	if err != nil {
		return err
	}
	owners, err := e.rolesOf(stmt.Roles, false)
	if err != nil {
		return err
	}
	for _, table := range e.catalog().Tables() {
		owner, place := e.access().Security(table.Object()).Owner, table.Storage.Tablespace
		if place != from.Stored() || place == "" && !isPlaced(table) || len(owners) > 0 && !slices.Contains(owners, owner) {
			continue
		}
		table = table.Clone()
		table.Storage.Tablespace = to.Stored()
		if err := cmp.Or(e.checkOwner(table), e.settleStorage(table)); err != nil {
			return err
		}
		if err := e.annotate(table); err != nil {
			return err
		}
	}
	return nil
}
