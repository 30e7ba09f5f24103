package catalog

import "slices"

// The roles that every catalog has, under PostgreSQL's OIDs where it has the role.
const (
	// Public stands for every role in a grant.
	Public        ID = 0
	Superuser     ID = 10
	Monitor       ID = 3373
	SignalBackend ID = 4200
	ReadAllData   ID = 6181
	WriteAllData  ID = 6182
	MaintainAll   ID = 6337
	// Attach may connect tarn to topics, sinks, lakes and buckets, with the server's own reach and credentials.
	Attach ID = 9200
)

var builtinRoles = []Role{
	{ID: Superuser, Name: "tarn", Super: true, Inherit: true, CreateRole: true, CreateDB: true, Login: true, Replication: true, BypassRLS: true, Connections: -1},
	{ID: Monitor, Name: "pg_monitor", Inherit: true, Connections: -1},
	{ID: SignalBackend, Name: "pg_signal_backend", Inherit: true, Connections: -1},
	{ID: ReadAllData, Name: "pg_read_all_data", Inherit: true, Connections: -1},
	{ID: WriteAllData, Name: "pg_write_all_data", Inherit: true, Connections: -1},
	{ID: MaintainAll, Name: "pg_maintain", Inherit: true, Connections: -1},
	{ID: Attach, Name: "tarn_attach", Inherit: true, Connections: -1},
}

// Role is a user or a group. CreateDB, Replication and BypassRLS are recorded, and allow nothing.
type Role struct {
	ID          ID     `json:"id"`
	Name        string `json:"name"`
	Super       bool   `json:"super,omitempty"`
	Inherit     bool   `json:"inherit,omitempty"`
	CreateRole  bool   `json:"create_role,omitempty"`
	CreateDB    bool   `json:"create_db,omitempty"`
	Login       bool   `json:"login,omitempty"`
	Replication bool   `json:"replication,omitempty"`
	BypassRLS   bool   `json:"bypass_rls,omitempty"`
	// Connections limits the role's sessions, unless it is negative.
	Connections int `json:"connections"`
	// Secret is what SCRAM keeps of the password, in PostgreSQL's form, or empty.
	Secret string `json:"secret,omitempty"`
	// ValidUntil is the timestamp at which the password expires, or nil.
	ValidUntil *int64 `json:"valid_until,omitempty"`
	// Settings are those that the role's sessions start with. The map never changes.
	Settings map[string]string `json:"settings,omitempty"`
}

// Membership makes Member a member of Role.
type Membership struct {
	Role    ID `json:"role"`
	Member  ID `json:"member"`
	Grantor ID `json:"grantor"`
	// Admin lets the member grant the role, Inherit gives it the role's privileges, and Set lets it become the role.
	Admin   bool `json:"admin,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	Set     bool `json:"set,omitempty"`
}

// Access says who there is and what they may do. It never changes once it is in a Catalog, and neither do its lists.
type Access struct {
	// Roles lacks the built-in ones.
	Roles       []Role       `json:"roles,omitempty"`
	Memberships []Membership `json:"memberships,omitempty"`
	// Securities lacks the objects that the superuser owns and has granted nothing on.
	Securities []Security     `json:"securities,omitempty"`
	Defaults   []DefaultGrant `json:"defaults,omitempty"`
}

// Access returns the roles and privileges.
func (c *Catalog) Access() *Access { return c.shared.Access }

// WithAccess replaces them.
func (c *Catalog) WithAccess(a *Access) *Catalog {
	next := *c
	next.shared.Access = a
	return &next
}

// Clone returns a copy whose lists can be changed, though not the lists in their items.
func (a *Access) Clone() *Access {
	return &Access{slices.Clone(a.Roles), slices.Clone(a.Memberships), slices.Clone(a.Securities), slices.Clone(a.Defaults)}
}

// AllRoles returns the built-in roles and then the others.
func (a *Access) AllRoles() []Role { return slices.Concat(builtinRoles, a.Roles) }

func (a *Access) find(is func(Role) bool) *Role {
	for _, roles := range [2][]Role{builtinRoles, a.Roles} {
		if i := slices.IndexFunc(roles, is); i >= 0 {
			return &roles[i]
		}
	}
	return nil
}

// Role returns the role with the ID, or nil. The caller must not change it.
func (a *Access) Role(id ID) *Role { return a.find(func(r Role) bool { return r.ID == id }) }

// RoleNamed returns the role with the name, or nil. The caller must not change it.
func (a *Access) RoleNamed(name string) *Role {
	return a.find(func(r Role) bool { return r.Name == name })
}

// RoleName returns the name of a role, or "" if there is none with the ID.
func (a *Access) RoleName(id ID) string {
	if r := a.Role(id); r != nil {
		return r.Name
	}
	return ""
}

// IsSuper reports whether a role is exempt from every check.
func (a *Access) IsSuper(id ID) bool {
	if id == Superuser {
		return true
	}
	r := a.Role(id)
	return r != nil && r.Super
}

// reach returns a role and all that it is a member of, through the memberships that pass.
func (a *Access) reach(id ID, passes func(Membership) bool) []ID {
	roles := []ID{id}
	for i := 0; i < len(roles); i++ {
		for _, m := range a.Memberships {
			if m.Member == roles[i] && passes(m) && !slices.Contains(roles, m.Role) {
				roles = append(roles, m.Role)
			}
		}
	}
	return roles
}

// Inherited returns a role and those whose privileges it has.
func (a *Access) Inherited(id ID) []ID {
	return a.reach(id, func(m Membership) bool { return m.Inherit })
}

// Groups returns a role and all that it is a member of, at any remove.
func (a *Access) Groups(id ID) []ID { return a.reach(id, func(Membership) bool { return true }) }

// ActsAs reports whether a role has the privileges of another.
func (a *Access) ActsAs(id, other ID) bool {
	return a.IsSuper(id) || slices.Contains(a.Inherited(id), other)
}

// MayBecome reports whether a role may SET ROLE to another.
func (a *Access) MayBecome(id, other ID) bool {
	return a.IsSuper(id) || slices.Contains(a.reach(id, func(m Membership) bool { return m.Set }), other)
}

// Administers reports whether a role may grant membership in another.
func (a *Access) Administers(id, other ID) bool {
	groups := a.Groups(id)
	return a.IsSuper(id) || !a.IsSuper(other) &&
		slices.ContainsFunc(a.Memberships, func(m Membership) bool { return m.Role == other && m.Admin && slices.Contains(groups, m.Member) })
}

// Sound reports whether every role that is mentioned exists, and nothing is recorded twice.
func (a *Access) Sound() bool {
	var mentioned []ID
	seen := map[any]bool{}
	once := func(key any) bool { defer func() { seen[key] = true }(); return !seen[key] }
	sound := true
	for _, r := range a.Roles {
		sound = sound && once(r.Name) && once(r.ID)
	}
	for _, m := range a.Memberships {
		mentioned, sound = append(mentioned, m.Role, m.Member), sound && once([2]ID{m.Role, m.Member})
	}
	for _, s := range a.Securities {
		mentioned, sound = append(mentioned, s.Owner), sound && once(s.Object)
		for _, g := range s.Grants {
			mentioned = append(mentioned, g.Grantee, g.Grantor)
		}
	}
	for _, d := range a.Defaults {
		mentioned = append(mentioned, d.Grantee, d.Grantor)
	}
	return sound && !slices.ContainsFunc(mentioned, func(id ID) bool { return id != Public && a.Role(id) == nil })
}
