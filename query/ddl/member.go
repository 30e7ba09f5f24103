package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// grantRoles runs GRANT and REVOKE of membership. A membership is kept once, whoever granted it.
func (a *accessEditor) grantRoles(stmt *pg.GrantRoleStmt) error {
	members, err := a.rolesOf(stmt.GranteeRoles, false)
	if err != nil {
		return err
	}
	if stmt.Grantor != nil {
		return sqlerr.Unsupported("GRANTED BY")
	}
	options := map[string]bool{}
	for _, node := range stmt.Opt {
		o := node.GetDefElem()
		if !slices.Contains([]string{"admin", "inherit", "set"}, o.Defname) {
			return sqlerr.New(sqlerr.SyntaxError, "unrecognized role option %q", o.Defname).At(o.Location)
		}
		options[o.Defname] = o.Arg.GetBoolean().GetBoolval()
	}
	change := a.removeMember
	if stmt.IsGrant {
		change = a.addMember
	}
	for _, node := range stmt.GrantedRoles {
		if node.GetAccessPriv().Cols != nil {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		role, err := a.roleOf(&pg.RoleSpec{Rolename: node.GetAccessPriv().PrivName})
		for i := 0; i < len(members) && err == nil; i++ {
			err = change(role, members[i], options)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// membership returns the place of a membership that the statement's role may change, or -1.
func (a *accessEditor) membership(role, member catalog.ID, verb string) (int, error) {
	if !a.Administers(a.User, role) {
		return -1, denied("%s role %q", verb, a.RoleName(role)).WithDetail("Only roles with the ADMIN option on it may do so.")
	}
	return slices.IndexFunc(a.Memberships, func(m catalog.Membership) bool { return m.Role == role && m.Member == member }), nil
}

func setMembershipOptions(m *catalog.Membership, options map[string]bool) {
	for name, value := range map[string]*bool{"admin": &m.Admin, "inherit": &m.Inherit, "set": &m.Set} {
		if on, given := options[name]; given {
			*value = on
		}
	}
}

func (a *accessEditor) addMember(role, member catalog.ID, options map[string]bool) error {
	i, err := a.membership(role, member, "grant")
	if err != nil {
		return err
	}
	if slices.Contains(a.Groups(role), member) {
		return sqlerr.New(sqlerr.InvalidGrantOperation, "role %q is a member of role %q", a.RoleName(role), a.RoleName(member))
	}
	fresh := catalog.Membership{Role: role, Member: member, Grantor: a.User, Inherit: a.Role(member).Inherit, Set: true}
	if i < 0 {
		i, a.Memberships = len(a.Memberships), append(a.Memberships, fresh)
	} else if m := &a.Memberships[i]; m.Grantor != a.User {
		m.Grantor, m.Inherit, m.Set = a.User, m.Inherit || fresh.Inherit, true
	}
	setMembershipOptions(&a.Memberships[i], options)
	return nil
}

// removeMember takes away the options that are given, or with none the membership.
func (a *accessEditor) removeMember(role, member catalog.ID, options map[string]bool) error {
	switch i, err := a.membership(role, member, "revoke"); {
	case err != nil:
		return err
	case i < 0:
		a.Warn(sqlerr.New(sqlerr.Warning, "role %q has not been granted membership in role %q", a.RoleName(member), a.RoleName(role)))
	case len(options) > 0:
		setMembershipOptions(&a.Memberships[i], options)
	default:
		a.Memberships = slices.Delete(a.Memberships, i, i+1)
	}
	return nil
}
