package catalog

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Privileges is a set of PostgreSQL's privileges.
type Privileges uint16

// The privileges, in the order in which an ACL prints them.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Usage
	Create
	Temporary
	Connect
	Maintain

	// OnColumns are those that can be granted on a column.
	OnColumns = Insert | Select | Update | References
)

const privilegeLetters = "arwdDxtUCTcm"

var privilegeNames = strings.Fields("INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER USAGE CREATE TEMPORARY CONNECT MAINTAIN")

// PrivilegeNamed returns the privilege with the name, in any case, or 0.
func PrivilegeNamed(name string) Privileges {
	if name = strings.ToUpper(name); name == "TEMP" {
		return Temporary
	}
	if i := slices.Index(privilegeNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names lists the privileges in the set.
func (p Privileges) Names() (names []string) {
	for i, name := range privilegeNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// ObjectKind is the noun for something that privileges are held on.
type ObjectKind string

// The kinds of object. A view is a table, save in messages.
const (
	TableObject      ObjectKind = "table"
	ViewObject       ObjectKind = "view"
	SequenceObject   ObjectKind = "sequence"
	SchemaObject     ObjectKind = "schema"
	DatabaseObject   ObjectKind = "database"
	TablespaceObject ObjectKind = "tablespace"
)

// All returns the privileges that an object of the kind can have.
func (k ObjectKind) All() Privileges {
	switch k {
	case SequenceObject:
		return Select | Update | Usage
	case SchemaObject:
		return Usage | Create
	case DatabaseObject:
		return Create | Temporary | Connect
	case TablespaceObject:
		return Create
	}
	return OnColumns | Delete | Truncate | Trigger | Maintain
}

// OwnDatabase is the database that tarn's own schemas are in.
var OwnDatabase = Object{Kind: DatabaseObject, ID: 5, Name: "tarn"}

// Object is something that privileges are held on.
type Object struct {
	Kind ObjectKind
	ID   ID
	Name string
	// Holder, if not 0, is the object whose owner is this one's too.
	Holder ID
}

// Object returns the table as an object. One that belongs to another table goes by that one's privileges.
func (t *Table) Object() Object {
	o := Object{Kind: TableObject, ID: t.ID, Name: t.Name}
	if t.Owner != 0 {
		o.ID = t.Owner
	} else if t.Kind == View {
		o.Kind = ViewObject
	}
	return o
}

// ObjectOf is Table.Object, with a lake table owned by whoever owns its database.
func (c *Catalog) ObjectOf(t *Table) Object {
	o := t.Object()
	if d, external := c.Database(t.Database); external {
		o.Holder, o.Name = d.ID, t.LakeName()
	}
	return o
}

// Object returns a sequence of a table as an object.
func (q *Sequence) Object(t *Table) Object { return Object{SequenceObject, q.ID, q.Name, t.ID} }

// Object returns the schema as an object.
func (s Schema) Object() Object { return Object{Kind: SchemaObject, ID: s.ID, Name: s.Name} }

// Object returns the database as an object.
func (d Database) Object() Object { return Object{Kind: DatabaseObject, ID: d.ID, Name: d.Name} }

// Denied returns the error for a role that lacks a privilege on the object.
func (o Object) Denied() *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", o.Kind, o.Name)
}

// Grant gives privileges on an object, or on one column of it.
type Grant struct {
	Grantee    ID         `json:"grantee"`
	Grantor    ID         `json:"grantor"`
	Column     ColumnID   `json:"column,omitempty"`
	Privileges Privileges `json:"privileges"`
	// Grantable are those that the grantee may pass on.
	Grantable Privileges `json:"grantable,omitempty"`
}

// Security is an object's owner and grants.
type Security struct {
	Object ID `json:"object"`
	Owner  ID `json:"owner"`
	// Explicit says that Grants holds, in place of the object's defaults.
	Explicit bool    `json:"explicit,omitempty"`
	Grants   []Grant `json:"grants,omitempty"`
}

// DefaultGrant is made on each object of a kind that its grantor creates, in one schema or if that is 0 in any.
type DefaultGrant struct {
	Grant
	Kind   ObjectKind `json:"kind"`
	Schema ID         `json:"schema,omitempty"`
}

func (a *Access) place(id ID) int {
	return slices.IndexFunc(a.Securities, func(s Security) bool { return s.Object == id })
}

// Security returns an object's owner and grants, defaults included. The caller must not change the grants.
func (a *Access) Security(o Object) Security {
	s := Security{Object: o.ID, Owner: Superuser}
	if i := a.place(o.ID); i >= 0 {
		s = a.Securities[i]
	} else if o.Holder != 0 {
		s.Owner = a.Security(Object{ID: o.Holder}).Owner
	}
	if s.Explicit {
		return s
	}
	s.Grants = []Grant{{Grantee: s.Owner, Grantor: s.Owner, Privileges: o.Kind.All()}}
	switch {
	case o.ID == OwnDatabase.ID:
		s.Grants = slices.Insert(s.Grants, 0, Grant{Grantor: s.Owner, Privileges: Temporary | Connect})
	case o.ID < FirstUserID:
		s.Grants = append(s.Grants, Grant{Grantor: s.Owner, Privileges: o.Kind.All() & (Select | Usage)})
	}
	return s
}

// Put records an object's security, in an Access that is not yet in a Catalog.
func (a *Access) Put(s Security) {
	if !s.Explicit {
		s.Grants = nil
	}
	a.Securities = slices.DeleteFunc(a.Securities, func(old Security) bool { return old.Object == s.Object })
	if s.Explicit || s.Owner != Superuser {
		a.Securities = append(a.Securities, s)
	}
}

// Owns reports whether a role has the rights of an object's owner.
func (a *Access) Owns(role ID, o Object) bool { return a.ActsAs(role, a.Security(o).Owner) }

// CheckOwner requires that.
func (a *Access) CheckOwner(role ID, o Object) error {
	if a.Owns(role, o) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", o.Kind, o.Name)
}

// AnyColumn asks Held for what is held on the whole of a table or on any one of its columns.
const AnyColumn ColumnID = -100

// Held returns what a role may do with an object, and may pass on. For a column that is not 0, grants on it count too.
func (a *Access) Held(role ID, o Object, column ColumnID) (held, grantable Privileges) {
	all := o.Kind.All()
	if a.IsSuper(role) {
		return all, all
	}
	roles, s := a.Inherited(role), a.Security(o)
	for _, g := range s.Grants {
		if (g.Column == 0 || g.Column == column || column == AnyColumn) && (g.Grantee == Public || slices.Contains(roles, g.Grantee)) {
			held, grantable = held|g.Privileges, grantable|g.Grantable
		}
	}
	for _, id := range roles {
		if wide := roleWide[id]; o.Kind == SchemaObject {
			held |= wide & Usage
		} else {
			held |= wide & all &^ Usage
		}
	}
	if slices.Contains(roles, s.Owner) {
		grantable = all
	}
	if o.Kind == TableObject && o.Holder != 0 && a.Has(role, Object{Kind: DatabaseObject, ID: o.Holder}, Connect) {
		held |= Select
	}
	return held, grantable
}

// roleWide has what the members of built-in roles may do with every table, sequence and schema.
var roleWide = map[ID]Privileges{ReadAllData: Select | Usage, WriteAllData: Insert | Update | Delete | Usage, MaintainAll: Maintain}

// Has reports whether a role holds any of some privileges on the whole of an object.
func (a *Access) Has(role ID, o Object, wanted Privileges) bool {
	held, _ := a.Held(role, o, 0)
	return held&wanted != 0
}

// Check requires that.
func (a *Access) Check(role ID, o Object, wanted Privileges) error {
	if a.Has(role, o, wanted) {
		return nil
	}
	return o.Denied()
}

// ACL prints the grants on a column, or for 0 on the whole object, as PostgreSQL does.
func (a *Access) ACL(grants []Grant, column ColumnID, quote func(string) string) []string {
	var items []string
	for _, g := range grants {
		if g.Column != column {
			continue
		}
		var item []byte
		if g.Grantee != Public {
			item = append(item, quote(a.RoleName(g.Grantee))...)
		}
		item = append(item, '=')
		for i, letter := range []byte(privilegeLetters) {
			if g.Privileges&(1<<i) != 0 {
				item = append(item, letter)
			}
			if g.Grantable&(1<<i) != 0 {
				item = append(item, '*')
			}
		}
		items = append(items, string(item)+"/"+quote(a.RoleName(g.Grantor)))
	}
	return items
}

// Objects lists all that privileges can be held on.
func (c *Catalog) Objects() []Object {
	objects := []Object{OwnDatabase}
	for _, s := range c.Schemas() {
		objects = append(objects, s.Object())
	}
	for _, d := range c.Databases() {
		objects = append(objects, d.Object())
	}
	for _, s := range c.Tablespaces() {
		objects = append(objects, s.Object())
	}
	for _, t := range c.tables {
		if t.Owner == 0 {
			objects = append(objects, c.ObjectOf(t))
		}
		for _, q := range t.Sequences() {
			objects = append(objects, q.Object(t))
		}
	}
	return objects
}
