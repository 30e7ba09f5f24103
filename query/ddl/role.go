package ddl

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/secret"
	"github.com/tarndb/tarn/query/settings"
)

// findAccess is Find for the statements about roles, owners and privileges.
func findAccess(node *pg.Node) (command string, apply func(*Env) error) {
	editing := func(edit func(*accessEditor) error) func(*Env) error {
		return func(e *Env) error { return e.editAccess(edit) }
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_CreateRoleStmt:
		return "CREATE ROLE", editing(func(a *accessEditor) error { return a.createRole(n.CreateRoleStmt) })
	case *pg.Node_AlterRoleStmt:
		return "ALTER ROLE", editing(func(a *accessEditor) error { return a.alterRole(n.AlterRoleStmt) })
	case *pg.Node_AlterRoleSetStmt:
		return "ALTER ROLE", editing(func(a *accessEditor) error { return a.alterRoleSetting(n.AlterRoleSetStmt) })
	case *pg.Node_DropRoleStmt:
		return "DROP ROLE", editing(func(a *accessEditor) error { return a.dropRoles(n.DropRoleStmt) })
	case *pg.Node_RenameStmt:
		if n.RenameStmt.RenameType == pg.ObjectType_OBJECT_ROLE {
			return "ALTER ROLE", editing(func(a *accessEditor) error { return a.renameRole(n.RenameStmt) })
		}
	case *pg.Node_GrantRoleStmt:
		return verbOf(n.GrantRoleStmt.IsGrant) + " ROLE", editing(func(a *accessEditor) error { return a.grantRoles(n.GrantRoleStmt) })
	case *pg.Node_GrantStmt:
		return verbOf(n.GrantStmt.IsGrant), editing(func(a *accessEditor) error { return a.grant(n.GrantStmt) })
	case *pg.Node_AlterDefaultPrivilegesStmt:
		return "ALTER DEFAULT PRIVILEGES", editing(func(a *accessEditor) error { return a.alterDefaults(n.AlterDefaultPrivilegesStmt) })
	case *pg.Node_AlterOwnerStmt:
		if kind := kindOf(n.AlterOwnerStmt.ObjectType); kind != "" {
			return "ALTER " + strings.ToUpper(string(kind)), editing(func(a *accessEditor) error { return a.alterOwner(kind, n.AlterOwnerStmt) })
		}
	case *pg.Node_ReassignOwnedStmt:
		return "REASSIGN OWNED", editing(func(a *accessEditor) error { return a.reassignOwned(n.ReassignOwnedStmt) })
	case *pg.Node_DropOwnedStmt:
		return "DROP OWNED", editing(func(a *accessEditor) error { return a.dropOwned(n.DropOwnedStmt) })
	}
	return "", nil
}

func verbOf(grants bool) string {
	if grants {
		return "GRANT"
	}
	return "REVOKE"
}

// accessEditor changes a copy of the roles and privileges, which then replaces them.
type accessEditor struct {
	*Env
	*catalog.Access
}

func (e *Env) access() *catalog.Access { return e.catalog().Access() }

func (e *Env) editAccess(edit func(*accessEditor) error) error {
	a := &accessEditor{e, e.access().Clone()}
	if err := edit(a); err != nil {
		return err
	}
	return e.Txn.SetCatalog(e.catalog().WithAccess(a.Access))
}

func denied(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to "+format, args...)
}

func noSuchRole(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
}

// roleOf finds a role, which cannot be PUBLIC.
func (e *Env) roleOf(spec *pg.RoleSpec) (catalog.ID, error) {
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		return e.User, nil
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		return e.SessionUser, nil
	}
	if r := e.access().RoleNamed(spec.Rolename); r != nil {
		return r.ID, nil
	}
	return 0, noSuchRole(cmp.Or(spec.Rolename, "public"))
}

func (e *Env) rolesOf(specs []*pg.Node, orPublic bool) (ids []catalog.ID, err error) {
	ids = make([]catalog.ID, len(specs))
	for i := 0; i < len(specs) && err == nil; i++ {
		if spec := specs[i].GetRoleSpec(); !orPublic || spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			ids[i], err = e.roleOf(spec)
		}
	}
	return ids, err
}

// self returns the statement's role, which has no attributes if it has been dropped.
func (a *accessEditor) self() catalog.Role { return *cmp.Or(a.Role(a.User), new(catalog.Role)) }

// manages reports whether the statement's role may alter or drop another.
func (a *accessEditor) manages(id catalog.ID) bool {
	return a.self().Super || a.self().CreateRole && a.Administers(a.User, id)
}

func (a *accessEditor) checkRoleName(name string) error {
	switch {
	case a.RoleNamed(name) != nil && !strings.HasPrefix(name, "pg_"):
		return sqlerr.New(sqlerr.DuplicateObject, "role %q already exists", name)
	case strings.HasPrefix(name, "pg_"):
		return sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", name).WithDetail(`Role names starting with "pg_" are reserved.`)
	}
	return nil
}

func (a *accessEditor) createRole(stmt *pg.CreateRoleStmt) error {
	if !a.self().Super && !a.self().CreateRole {
		return denied("create role").WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	if err := a.checkRoleName(stmt.Role); err != nil {
		return err
	}
	id := a.Txn.NewID()
	a.Roles = append(a.Roles, catalog.Role{ID: id, Name: stmt.Role, Inherit: true, Login: stmt.StmtType == pg.RoleStmtType_ROLESTMT_USER, Connections: -1})
	if !a.self().Super {
		a.Memberships = append(a.Memberships, catalog.Membership{Role: id, Member: a.User, Grantor: catalog.Superuser, Admin: true})
	}
	return a.setRoleOptions(&a.Roles[len(a.Roles)-1], stmt.Options, true)
}

// editable returns a role to be changed in place.
func (a *accessEditor) editable(id catalog.ID) (*catalog.Role, error) {
	if i := slices.IndexFunc(a.Roles, func(r catalog.Role) bool { return r.ID == id }); i >= 0 {
		return &a.Roles[i], nil
	}
	return nil, sqlerr.New(sqlerr.ReservedName, "role %q is built in, and cannot be changed", a.RoleName(id)).
		WithHint("The password of tarn is TARN_PASSWORD, or the file in the data directory.")
}

// altered returns the role of an ALTER ROLE. Personal says that a role may make the change to itself.
func (a *accessEditor) altered(spec *pg.RoleSpec, personal bool) (*catalog.Role, error) {
	id, err := a.roleOf(spec)
	if err != nil {
		return nil, err
	}
	if !a.manages(id) && (!personal || id != a.User) {
		return nil, denied("alter role").WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option on role %q may alter it.", a.RoleName(id))
	}
	return a.editable(id)
}

func (a *accessEditor) alterRole(stmt *pg.AlterRoleStmt) error {
	role, err := a.altered(stmt.Role, len(stmt.Options) == 1 && stmt.Options[0].GetDefElem().Defname == "password")
	if err != nil {
		return err
	}
	return a.setRoleOptions(role, stmt.Options, stmt.Action >= 0)
}

func (a *accessEditor) setRoleOptions(role *catalog.Role, options []*pg.Node, adding bool) error {
	self := a.self()
	// Each attribute is listed with whether the statement's role may confer it.
	attributes := map[string]struct {
		value   *bool
		allowed bool
	}{
		"superuser": {&role.Super, false}, "inherit": {&role.Inherit, true}, "canlogin": {&role.Login, true}, "createrole": {&role.CreateRole, true},
		"createdb": {&role.CreateDB, self.CreateDB}, "isreplication": {&role.Replication, self.Replication}, "bypassrls": {&role.BypassRLS, self.BypassRLS},
	}
	given := map[string]bool{}
	for _, node := range options {
		o := node.GetDefElem()
		if given[o.Defname] {
			return sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Location)
		}
		given[o.Defname] = true
		attribute, isAttribute := attributes[o.Defname]
		switch on := o.Arg.GetBoolean().GetBoolval(); {
		case !isAttribute:
			if err := a.setRoleOption(role, o, adding); err != nil {
				return err
			}
		case on != *attribute.value && !attribute.allowed && !self.Super:
			return denied("set that attribute of a role").WithDetail("Only roles that have an attribute may give or take it.").At(o.Location)
		default:
			*attribute.value = on
		}
	}
	return nil
}

var md5Password = regexp.MustCompile("^md5[0-9a-f]{32}$")

func (a *accessEditor) setRoleOption(role *catalog.Role, o *pg.DefElem, adding bool) error {
	text := o.Arg.GetString_().GetSval()
	switch o.Defname {
	case "password":
		if _, given := secret.Parse(text); given || text == "" {
			role.Secret = text
			return nil
		}
		if md5Password.MatchString(text) {
			return sqlerr.Unsupported("an MD5 password")
		}
		s, err := secret.New(text)
		role.Secret = s.Text()
		return err
	case "connectionlimit":
		if role.Connections = int(o.Arg.GetInteger().GetIval()); role.Connections < -1 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid connection limit: %d", role.Connections)
		}
		return nil
	case "validUntil":
		until := column.New(types.TimestampTZ.Type())
		if err := codec.ParseText(until, text, a.Names.Zone); err != nil {
			return err
		}
		role.ValidUntil = &column.Values[int64](until)[0]
		return nil
	case "addroleto", "rolemembers", "adminmembers":
		others, err := a.rolesOf(o.Arg.GetList().Items, false)
		for i := 0; i < len(others) && err == nil; i++ {
			switch {
			case o.Defname == "addroleto":
				err = a.addMember(others[i], role.ID, nil)
			case adding:
				err = a.addMember(role.ID, others[i], map[string]bool{"admin": o.Defname == "adminmembers"})
			default:
				err = a.removeMember(role.ID, others[i], nil)
			}
		}
		return err
	}
	return sqlerr.Unsupported("the role option %s", strings.ToUpper(o.Defname)).At(o.Location)
}

func (a *accessEditor) alterRoleSetting(stmt *pg.AlterRoleSetStmt) error {
	if stmt.Role == nil || cmp.Or(stmt.Database, settings.Database) != settings.Database {
		return sqlerr.Unsupported("a setting for all roles, or for another database,")
	}
	role, err := a.altered(stmt.Role, true)
	if err != nil {
		return err
	}
	set, name := stmt.Setstmt, strings.ToLower(stmt.Setstmt.Name)
	role.Settings = maps.Collect(maps.All(role.Settings))
	switch set.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		role.Settings = nil
	case pg.VariableSetKind_VAR_RESET, pg.VariableSetKind_VAR_SET_DEFAULT:
		delete(role.Settings, name)
	case pg.VariableSetKind_VAR_SET_VALUE:
		if role.Settings[name], err = settings.TextOf(name, set.Args); err == nil {
			_, err = settings.Starting(role.Settings)
		}
	default:
		err = sqlerr.Unsupported("this form of SET in ALTER ROLE")
	}
	return err
}

func (a *accessEditor) renameRole(stmt *pg.RenameStmt) error {
	role, err := a.altered(&pg.RoleSpec{Rolename: stmt.Subname}, false)
	if err != nil {
		return err
	}
	if role.ID == a.User || role.ID == a.SessionUser {
		return sqlerr.New(sqlerr.FeatureNotSupported, "the session's user cannot be renamed")
	}
	err = a.checkRoleName(stmt.Newname)
	role.Name = stmt.Newname
	return err
}

func (a *accessEditor) dropRoles(stmt *pg.DropRoleStmt) error {
	if !a.self().Super && !a.self().CreateRole {
		return denied("drop role").WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option on a role may drop it.")
	}
	a.Access = WithoutLeftovers(a.catalog()).Access().Clone()
	for _, node := range stmt.Roles {
		name := node.GetRoleSpec().Rolename
		role := a.RoleNamed(name)
		if role == nil {
			if err := a.skip(stmt.MissingOk, noSuchRole(name)); err != nil {
				return err
			}
			continue
		}
		id := role.ID
		switch {
		case id == a.User || id == a.SessionUser:
			return sqlerr.New(sqlerr.ObjectInUse, "current user cannot be dropped")
		case !a.manages(id):
			return denied("drop role").WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option on role %q may drop it.", name)
		}
		a.Roles = slices.DeleteFunc(a.Roles, func(r catalog.Role) bool { return r.ID == id })
		a.Memberships = slices.DeleteFunc(a.Memberships, func(m catalog.Membership) bool { return m.Role == id || m.Member == id })
		if id < catalog.FirstUserID || !a.Sound() {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "role %q cannot be dropped because some objects depend on it", name).
				WithHint("REASSIGN OWNED and DROP OWNED take its objects and privileges from it.")
		}
	}
	return nil
}
