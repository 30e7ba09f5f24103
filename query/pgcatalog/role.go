package pgcatalog

import (
	"maps"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// roleTables describe roles and what is granted to them. None shows the secret of a password.
var roleTables = []system.Table{
	{
		Name: "pg_roles", Fill: fillRoles,
		Columns: `rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool,
			rolreplication bool, rolconnlimit int4, rolpassword text = ********, rolvaliduntil timestamptz, rolbypassrls bool,
			rolconfig text[], oid oid`,
	},
	{
		Name: "pg_user",
		Columns: `usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text,
			valuntil timestamptz, useconfig text[]`,
		Query: `SELECT rolname, oid, rolcreatedb, rolsuper, rolreplication, rolbypassrls, rolpassword, rolvaliduntil, rolconfig
			FROM pg_roles WHERE rolcanlogin`,
	},
	{ID: 1261, Name: "pg_auth_members", Fill: fillMembers, Columns: `oid oid, roleid oid, member oid, grantor oid, admin_option bool,
		inherit_option bool, set_option bool`},
	{
		ID: 2964, Name: "pg_db_role_setting", Columns: `setdatabase oid, setrole oid, setconfig text[]`,
		Query: `SELECT 0::oid, oid, rolconfig FROM pg_roles WHERE rolconfig IS NOT NULL`,
	},
	{ID: 826, Name: "pg_default_acl", Fill: fillDefaultGrants, Columns: `oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char,
		defaclacl text[]`},
}

const tableGrantColumns = "grantor name, grantee name, " + tableName + "privilege_type varchar, is_grantable varchar, with_hierarchy varchar"

var standardGrantTables = []system.Table{
	{Name: "table_privileges", Fill: fillTableGrants(true), Columns: tableGrantColumns},
	{Name: "role_table_grants", Fill: fillTableGrants(false), Columns: tableGrantColumns},
}

func fillRoles(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Access().AllRoles() {
		var config []string
		for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
			config = append(config, name+"="+r.Settings[name])
		}
		var until any
		if r.ValidUntil != nil {
			until = string(datetime.AppendTimestamp(nil, *r.ValidUntil, time.UTC))
		}
		rows.Add(r.Name, r.Super, r.Inherit, r.CreateRole, r.CreateDB, r.Login, r.Replication, r.Connections, until, r.BypassRLS,
			when(config != nil, config), r.ID)
	}
	return nil
}

func fillMembers(scope *query.Scope, rows *system.Rows) error {
	for i, m := range scope.Access().Memberships {
		rows.Add(catalog.ID(i+1), m.Role, m.Member, m.Grantor, m.Admin, m.Inherit, m.Set)
	}
	return nil
}

var defaultKindCodes = map[catalog.ObjectKind]string{catalog.TableObject: "r", catalog.SequenceObject: "S", catalog.SchemaObject: "n"}

func fillDefaultGrants(scope *query.Scope, rows *system.Rows) error {
	access := scope.Access()
	for i, d := range access.Defaults {
		alike := func(o catalog.DefaultGrant) bool {
			return o.Grantor == d.Grantor && o.Schema == d.Schema && o.Kind == d.Kind
		}
		if slices.ContainsFunc(access.Defaults[:i], alike) {
			continue
		}
		var grants []catalog.Grant
		for _, o := range access.Defaults {
			if alike(o) {
				grants = append(grants, o.Grant)
			}
		}
		rows.Add(catalog.ID(i+1), d.Grantor, d.Schema, defaultKindCodes[d.Kind], access.ACL(grants, 0, object.Quote))
	}
	return nil
}

// objectOf returns what privileges on a relation are held on. An index goes by its table.
func objectOf(r *object.Relation) catalog.Object {
	if r.Numbered != nil {
		return r.Numbered.Sequence.Object(r.Table)
	}
	return r.Table.Object()
}

func ownerOf(scope *query.Scope, o catalog.Object) catalog.ID {
	return scope.Access().Security(o).Owner
}

// aclOf returns the grants on an object or on a column of it, or nil where they are the defaults.
func aclOf(scope *query.Scope, o catalog.Object, column catalog.ColumnID) any {
	s := scope.Access().Security(o)
	items := scope.Access().ACL(s.Grants, column, object.Quote)
	return when(s.Explicit && (column == 0 || items != nil), items)
}

// hasAny reports whether the statement's role has anything to do with an object, or with a column of it.
func hasAny(scope *query.Scope, o catalog.Object, column catalog.ColumnID) bool {
	held, grantable := scope.Access().Held(scope.User(), o, column)
	return held|grantable != 0
}

func fillTableGrants(toPublic bool) func(*query.Scope, *system.Rows) error {
	return func(scope *query.Scope, rows *system.Rows) error {
		access := scope.Access()
		for _, t := range tablesOf(scope) {
			s := access.Security(t.Object())
			for _, g := range s.Grants {
				public := g.Grantee == catalog.Public
				if g.Column != 0 || !access.ActsAs(scope.User(), g.Grantor) && !choose(public, toPublic, access.ActsAs(scope.User(), g.Grantee)) {
					continue
				}
				for _, name := range (g.Privileges &^ catalog.Maintain).Names() {
					grantable := g.Grantee == s.Owner || g.Grantable&catalog.PrivilegeNamed(name) != 0
					rows.Add(access.RoleName(g.Grantor), choose(public, "PUBLIC", access.RoleName(g.Grantee)), t.Schema, t.Name, name,
						yesOrNo(grantable), yesOrNo(name == "SELECT"))
				}
			}
		}
		return nil
	}
}
