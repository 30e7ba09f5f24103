package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
)

func kindOf(object pg.ObjectType) catalog.ObjectKind {
	return map[pg.ObjectType]catalog.ObjectKind{
		pg.ObjectType_OBJECT_TABLE: catalog.TableObject, pg.ObjectType_OBJECT_SEQUENCE: catalog.SequenceObject,
		pg.ObjectType_OBJECT_SCHEMA: catalog.SchemaObject, pg.ObjectType_OBJECT_DATABASE: catalog.DatabaseObject,
		pg.ObjectType_OBJECT_TABLESPACE: catalog.TablespaceObject,
	}[object]
}

// target is an object of a GRANT, with its table if it is one.
type target struct {
	catalog.Object
	table *catalog.Table
}

func (a *accessEditor) grant(stmt *pg.GrantStmt) error {
	kind := kindOf(stmt.Objtype)
	grantees, err := a.granteesOf(stmt)
	if err != nil {
		return err
	}
	for _, node := range stmt.Objects {
		targets, err := a.targetsOf(kind, node, stmt.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA)
		for i := 0; i < len(targets) && err == nil; i++ {
			err = a.grantOn(targets[i], stmt, grantees)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *accessEditor) granteesOf(stmt *pg.GrantStmt) ([]catalog.ID, error) {
	grantees, err := a.rolesOf(stmt.Grantees, true)
	switch {
	case kindOf(stmt.Objtype) == "":
		return nil, sqlerr.Unsupported("a privilege on anything but a table, sequence, schema, database or tablespace")
	case stmt.Grantor != nil:
		return nil, sqlerr.Unsupported("GRANTED BY")
	case err == nil && stmt.IsGrant && stmt.GrantOption && slices.Contains(grantees, catalog.Public):
		return nil, sqlerr.New(sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
	}
	return grantees, err
}

// namedObject returns a schema, a database or a tablespace.
func (e *Env) namedObject(kind catalog.ObjectKind, name string) (catalog.Object, error) {
	if kind == catalog.TablespaceObject {
		space, err := e.madeTablespace(name)
		return space.Object(), err
	}
	if kind == catalog.SchemaObject {
		if err := e.checkSchema(name); err != nil {
			return catalog.Object{}, err
		}
		schema, _ := e.catalog().Schema(name)
		return schema.Object(), nil
	}
	if database, external := e.catalog().Database(name); external {
		return database.Object(), nil
	} else if name != catalog.OwnDatabase.Name {
		return catalog.Object{}, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
	}
	return catalog.OwnDatabase, nil
}

func (a *accessEditor) targetsOf(kind catalog.ObjectKind, node *pg.Node, inSchema bool) ([]target, error) {
	name := node.GetRangeVar()
	switch {
	case inSchema:
		schema, err := a.namedObject(catalog.SchemaObject, node.GetString_().Sval)
		if err != nil {
			return nil, err
		}
		return a.targetsIn(kind, schema.Name), a.Check(a.User, schema, catalog.Usage)
	case name == nil:
		object, err := a.namedObject(kind, node.GetString_().Sval)
		return []target{{Object: object}}, err
	}
	for _, schema := range a.path(name) {
		for _, sequence := range a.targetsIn(catalog.SequenceObject, schema) {
			if sequence.Name == name.Relname && checkDatabase(name) == nil {
				return []target{sequence}, a.checkUsage(schema)
			}
		}
	}
	table, err := a.grantedTable(name)
	if err == nil && kind == catalog.SequenceObject {
		err = wrongKind(table, "sequence")
	}
	if err != nil {
		return nil, err
	}
	return []target{{a.catalog().ObjectOf(table), table}}, nil
}

// grantedTable finds a table. One in a lake is put in the catalog, which gives its grants something to hold on to.
func (a *accessEditor) grantedTable(name *pg.RangeVar) (*catalog.Table, error) {
	table, err := bind.Table(a.names(), name)
	switch {
	case err != nil:
		return nil, err
	case table.Kind == catalog.Lake:
		err = a.recordLakeTables(&bind.Result{Lakes: []*catalog.Table{table}})
		return a.catalog().NamedIn(table.Database, table.Schema, table.Name), err
	case a.catalog().Table(table.ID) != table:
		return nil, sqlerr.Unsupported("a privilege on a system table").WithHint("Every role can read them, and sees only its own rows in those that hold data.")
	case table.Owner != 0:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q has the privileges of table %q", table.Name, a.catalog().Table(table.Owner).Name)
	}
	return table, a.checkUsage(table.Schema)
}

func (a *accessEditor) targetsIn(kind catalog.ObjectKind, schema string) (targets []target) {
	for _, t := range a.tablesIn(schema) {
		if kind == catalog.TableObject {
			targets = append(targets, target{t.Object(), t})
			continue
		}
		for _, q := range t.Sequences() {
			targets = append(targets, target{Object: q.Object(t)})
		}
	}
	return targets
}

// privilegesOf returns what a statement lists, for the whole of an object and for each of its columns.
func privilegesOf(stmt *pg.GrantStmt, kind catalog.ObjectKind, table *catalog.Table) (map[catalog.ColumnID]catalog.Privileges, error) {
	listed := map[catalog.ColumnID]catalog.Privileges{}
	if stmt.Privileges == nil {
		listed[0] = kind.All()
	}
	for _, node := range stmt.Privileges {
		item, possible := node.GetAccessPriv(), kind.All()
		if item.Cols != nil {
			possible &= catalog.OnColumns
		}
		privileges := catalog.PrivilegeNamed(item.PrivName)
		switch {
		case item.Cols != nil && table == nil:
			return nil, sqlerr.New(sqlerr.InvalidGrantOperation, "column privileges are only valid for relations")
		case item.PrivName == "":
			privileges = possible
		case privileges == 0 && item.PrivName != "execute":
			return nil, sqlerr.New(sqlerr.SyntaxError, "unrecognized privilege type %q", item.PrivName)
		case privileges&possible == 0:
			return nil, sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for this %s or its columns", item.PrivName, kind)
		}
		if item.Cols == nil {
			listed[0] |= privileges
		}
		for _, name := range option.Names(item.Cols) {
			i, err := ordinalOf(table, name)
			if err != nil {
				return nil, err
			}
			listed[table.Columns[i].ID] |= privileges
		}
	}
	return listed, nil
}

func (a *accessEditor) grantOn(t target, stmt *pg.GrantStmt, grantees []catalog.ID) error {
	listed, err := privilegesOf(stmt, t.Kind, t.table)
	if err != nil {
		return err
	}
	s := a.Security(t.Object)
	s.Explicit, s.Grants = true, slices.Clone(s.Grants)
	columns := []catalog.ColumnID{0}
	if t.table != nil {
		columns = append(columns, t.table.ColumnIDs()...)
	}
	for _, column := range columns {
		wanted := listed[column]
		if !stmt.IsGrant && column != 0 { // what is taken from a table is taken from its columns
			wanted |= listed[0] & catalog.OnColumns
		}
		if wanted == 0 {
			continue
		}
		grantor, allowed := a.grantorOf(t.Object, s, column, wanted)
		if held, _ := a.Held(a.User, t.Object, column); listed[column] != 0 && allowed == 0 && held == 0 {
			return t.Denied()
		}
		if listed[column] != 0 && (allowed == 0 || allowed != wanted && stmt.Privileges != nil) {
			a.Warn(notAllDone(stmt.IsGrant, t.Name))
		}
		for _, grantee := range grantees {
			s.Grants = changed(s.Grants, catalog.Grant{Grantee: grantee, Grantor: grantor, Column: column, Privileges: allowed}, stmt)
		}
	}
	founded := foundedGrants(s)
	if !slices.Equal(founded, s.Grants) && stmt.Behavior != pg.DropBehavior_DROP_CASCADE {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")
	}
	s.Grants = founded
	a.Put(s)
	return nil
}

func notAllDone(grants bool, name string) *sqlerr.Error {
	if grants {
		return sqlerr.New(sqlerr.PrivilegeNotGranted, "not all privileges were granted for %q", name)
	}
	return sqlerr.New(sqlerr.PrivilegeNotRevoked, "not all privileges could be revoked for %q", name)
}

// grantorOf returns the role in whose name the statement's role can pass on most of some privileges, and which.
func (a *accessEditor) grantorOf(o catalog.Object, s catalog.Security, column catalog.ColumnID, wanted catalog.Privileges) (catalog.ID, catalog.Privileges) {
	if a.Owns(a.User, o) {
		return s.Owner, wanted
	}
	best, most := a.User, catalog.Privileges(0)
	for _, role := range a.Inherited(a.User) {
		if allowed := grantableBy(s.Grants, role, column) & wanted; len(allowed.Names()) > len(most.Names()) {
			best, most = role, allowed
		}
	}
	return best, most
}

func grantableBy(grants []catalog.Grant, role catalog.ID, column catalog.ColumnID) (grantable catalog.Privileges) {
	for _, g := range grants {
		if g.Grantee == role && (g.Column == 0 || g.Column == column) {
			grantable |= g.Grantable
		}
	}
	return grantable
}

// changed gives or takes the privileges of change, as a statement says, in a list that it may alter.
func changed(grants []catalog.Grant, change catalog.Grant, stmt *pg.GrantStmt) []catalog.Grant {
	i := slices.IndexFunc(grants, func(g catalog.Grant) bool {
		return g.Grantee == change.Grantee && g.Grantor == change.Grantor && g.Column == change.Column
	})
	if i < 0 {
		i, grants = len(grants), append(grants, catalog.Grant{Grantee: change.Grantee, Grantor: change.Grantor, Column: change.Column})
	}
	switch g := &grants[i]; {
	case stmt.IsGrant && stmt.GrantOption:
		g.Privileges, g.Grantable = g.Privileges|change.Privileges, g.Grantable|change.Privileges|change.Grantable
	case stmt.IsGrant:
		g.Privileges, g.Grantable = g.Privileges|change.Privileges, g.Grantable|change.Grantable
	case stmt.GrantOption:
		g.Grantable &^= change.Privileges
	default:
		g.Privileges, g.Grantable = g.Privileges&^change.Privileges, g.Grantable&^change.Privileges
	}
	return slices.DeleteFunc(grants, func(g catalog.Grant) bool { return g.Privileges == 0 })
}

// foundedGrants returns as much of each grant as a chain of grant options leads to from the owner.
func foundedGrants(s catalog.Security) []catalog.Grant {
	founded := make([]catalog.Grant, len(s.Grants))
	for again := true; again; {
		again = false
		for i, g := range s.Grants {
			if g.Grantor != s.Owner {
				allowed := grantableBy(founded, g.Grantor, g.Column)
				g.Privileges, g.Grantable = g.Privileges&allowed, g.Grantable&allowed
			}
			founded[i], again = g, again || founded[i] != g
		}
	}
	return slices.DeleteFunc(founded, func(g catalog.Grant) bool { return g.Privileges == 0 })
}

func (a *accessEditor) alterDefaults(stmt *pg.AlterDefaultPrivilegesStmt) error {
	kind, creators, schemas := kindOf(stmt.Action.Objtype), []catalog.ID{a.User}, []catalog.ID{0}
	grantees, err := a.granteesOf(stmt.Action)
	listed, listErr := privilegesOf(stmt.Action, kind, nil)
	for _, node := range stmt.Options {
		o := node.GetDefElem()
		var optionErr error
		if o.Defname == "roles" {
			creators, optionErr = a.rolesOf(o.Arg.GetList().Items, false)
		} else {
			schemas, optionErr = a.schemaIDs(option.Names(o.Arg.GetList().Items))
		}
		err = cmp.Or(err, optionErr)
	}
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	for _, creator := range creators {
		if !a.ActsAs(a.User, creator) {
			return denied("change default privileges")
		}
		for _, schema := range schemas {
			for _, grantee := range grantees {
				a.changeDefault(catalog.DefaultGrant{Grant: catalog.Grant{Grantee: grantee, Grantor: creator, Privileges: listed[0]}, Kind: kind, Schema: schema}, stmt.Action)
			}
		}
	}
	return nil
}

func (a *accessEditor) schemaIDs(names []string) (ids []catalog.ID, err error) {
	for _, name := range names {
		schema, err := a.namedObject(catalog.SchemaObject, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, schema.ID)
	}
	return ids, nil
}

func (a *accessEditor) changeDefault(change catalog.DefaultGrant, stmt *pg.GrantStmt) {
	var grants []catalog.Grant
	a.Defaults = slices.DeleteFunc(a.Defaults, func(d catalog.DefaultGrant) bool {
		alike := d.Kind == change.Kind && d.Schema == change.Schema
		if alike {
			grants = append(grants, d.Grant)
		}
		return alike
	})
	for _, change.Grant = range changed(grants, change.Grant, stmt) {
		a.Defaults = append(a.Defaults, change)
	}
}
