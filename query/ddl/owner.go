package ddl

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
)

// giving is a statement that adds grants.
var giving = &pg.GrantStmt{IsGrant: true}

func (e *Env) checkOnSchema(name string, wanted catalog.Privileges) error {
	if schema, exists := e.catalog().Schema(name); exists && name != e.Names.Temporary {
		return e.access().Check(e.User, schema.Object(), wanted)
	}
	return nil
}

func (e *Env) checkUsage(schema string) error { return e.checkOnSchema(schema, catalog.Usage) }

// checkOwner requires that the statement's role can name a table, and owns it.
func (e *Env) checkOwner(table *catalog.Table) error {
	return cmp.Or(e.checkUsage(table.Schema), e.access().CheckOwner(e.User, table.Object()))
}

func (e *Env) checkAttach(what string) error {
	if e.access().ActsAs(e.User, catalog.Attach) {
		return nil
	}
	return denied("attach %s", what).WithDetail("Only superusers and roles with the privileges of tarn_attach may do so.")
}

// reachesOut reports whether an option of a table names something outside tarn.
func reachesOut(option string) bool {
	return strings.HasSuffix(option, "topic") || strings.Contains(option, "registry") || option == "consumer_group"
}

// checkDefinition comes before a source or dynamic table is given to those who fill it.
func (e *Env) checkDefinition(table *catalog.Table) error {
	old := e.catalog().Table(table.ID)
	for name, value := range table.Options {
		if reachesOut(name) && (old == nil || old.Options[name] != value) {
			if err := e.checkAttach("a topic"); err != nil {
				return err
			}
		}
	}
	if table.Query == nil || old != nil && old.Query == table.Query {
		return nil
	}
	if old == nil {
		if err := e.adopt(table.Object(), table.Schema, e.User); err != nil {
			return err
		}
	}
	return bind.AuthorizeStored(e.catalog(), table)
}

// adopt gives a new object its owner, and the grants that are that role's defaults.
func (e *Env) adopt(o catalog.Object, schemaName string, owner catalog.ID) error {
	schema, _ := e.catalog().Schema(schemaName)
	s := e.access().Security(o)
	s.Owner, s.Grants = owner, []catalog.Grant{{Grantee: owner, Grantor: owner, Privileges: o.Kind.All()}}
	for _, d := range e.access().Defaults {
		if d.Grantor == owner && d.Kind.All() == o.Kind.All() && (d.Schema == 0 || d.Schema == schema.ID) {
			s.Explicit, s.Grants = true, changed(s.Grants, d.Grant, giving)
		}
	}
	if !s.Explicit && (owner == catalog.Superuser || o.Holder != 0) {
		return nil
	}
	return e.editAccess(func(a *accessEditor) error { a.Put(s); return nil })
}

// Settle ends a statement that has changed the catalog. New tables get their owner, and what belonged to objects that
// are gone is forgotten. As a last line of defence, it refuses a change to the definition of another role's table.
func (e *Env) Settle(before *catalog.Catalog) error {
	for _, t := range e.catalog().Tables() {
		old := before.Table(t.ID)
		if old == t || t.Kind == catalog.Lake || t.Owner != 0 {
			continue
		}
		var err error
		if old == nil {
			err = e.adopt(t.Object(), t.Schema, e.User)
		} else if !e.access().IsSuper(e.User) && !reflect.DeepEqual(usersPart(before, old), usersPart(e.catalog(), t)) {
			err = before.Access().CheckOwner(e.User, old.Object())
		}
		for _, q := range t.Sequences() {
			if err == nil && (old == nil || !slices.ContainsFunc(old.Sequences(), func(was *catalog.Sequence) bool { return was.ID == q.ID })) {
				err = e.adopt(q.Object(t), t.Schema, e.access().Security(t.Object()).Owner)
			}
		}
		if err != nil {
			return err
		}
	}
	if cat := WithoutLeftovers(e.catalog()); cat != e.catalog() {
		return e.Txn.SetCatalog(cat)
	}
	return nil
}

// usersPart returns a table without the indexes that others' dynamic tables keep on it, and with the ID of its
// tablespace for the name, which that one's owner may change.
func usersPart(cat *catalog.Catalog, t *catalog.Table) *catalog.Table {
	t = t.Clone()
	space, _ := cat.Tablespace(t.Storage.Tablespace)
	t.Storage.Tablespace = strconv.Itoa(int(space.ID))
	t.Indexes = append([]catalog.Index{}, slices.DeleteFunc(t.Indexes, func(index catalog.Index) bool { return index.Owner != 0 })...)
	return t
}

// WithoutLeftovers returns a catalog without the lake tables that nothing uses, and the grants on objects that are gone.
func WithoutLeftovers(cat *catalog.Catalog) *catalog.Catalog {
	cat = cat.DropUnusedLakeTables()
	access := cat.Access()
	if len(access.Securities)+len(access.Defaults) == 0 {
		return cat
	}
	exists, kept := map[catalog.ID]bool{0: true}, access.Clone()
	for _, o := range cat.Objects() {
		exists[o.ID] = true
	}
	kept.Securities = slices.DeleteFunc(kept.Securities, func(s catalog.Security) bool { return !exists[s.Object] })
	kept.Defaults = slices.DeleteFunc(kept.Defaults, func(d catalog.DefaultGrant) bool { return !exists[d.Schema] })
	if len(kept.Securities)+len(kept.Defaults) == len(access.Securities)+len(access.Defaults) {
		return cat
	}
	return cat.WithAccess(kept)
}

func (e *Env) checkMayBecome(role catalog.ID) error {
	if e.access().MayBecome(e.User, role) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be able to SET ROLE %q", e.access().RoleName(role))
}

// transfer gives an object, and those that it holds, to another owner, who takes the old one's place in its grants.
func (a *accessEditor) transfer(o catalog.Object, to catalog.ID) {
	for _, held := range a.catalog().Objects() {
		if held.Holder == o.ID && a.Security(held).Explicit {
			a.transfer(held, to)
		}
	}
	s := a.Security(o)
	var grants []catalog.Grant
	for _, g := range s.Grants {
		for _, role := range []*catalog.ID{&g.Grantee, &g.Grantor} {
			if *role == s.Owner {
				*role = to
			}
		}
		grants = changed(grants, g, giving)
	}
	s.Owner, s.Grants = to, grants
	a.Put(s)
}

// changeOwner runs ALTER TABLE ... OWNER TO.
func (e *Env) changeOwner(table *catalog.Table, spec *pg.RoleSpec) error {
	to, err := e.roleOf(spec)
	if err != nil || to == e.access().Security(table.Object()).Owner {
		return err
	}
	if schema, _ := e.catalog().Schema(table.Schema); !e.access().IsSuper(e.User) {
		if err := cmp.Or(e.checkMayBecome(to), e.access().Check(to, schema.Object(), catalog.Create)); err != nil {
			return err
		}
	}
	return e.editAccess(func(a *accessEditor) error { a.transfer(table.Object(), to); return nil })
}

func (a *accessEditor) alterOwner(kind catalog.ObjectKind, stmt *pg.AlterOwnerStmt) error {
	to, roleErr := a.roleOf(stmt.Newowner)
	o, err := a.namedObject(kind, stmt.Object.GetString_().GetSval())
	if err = cmp.Or(roleErr, err); err != nil {
		return err
	}
	if err := cmp.Or(a.CheckOwner(a.User, o), a.checkMayBecome(to), a.Check(a.User, catalog.OwnDatabase, catalog.Create)); err != nil {
		return err
	}
	a.transfer(o, to)
	return nil
}

// givingUp returns the roles of REASSIGN OWNED or DROP OWNED.
func (a *accessEditor) givingUp(specs []*pg.Node, verb string) ([]catalog.ID, error) {
	roles, err := a.rolesOf(specs, false)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(roles, func(role catalog.ID) bool { return !a.ActsAs(a.User, role) }):
		return nil, denied("%s objects", verb)
	case slices.Contains(roles, catalog.Superuser):
		return nil, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot %s the objects of tarn, because the database system needs them", verb)
	}
	return roles, nil
}

func (a *accessEditor) ownedBy(roles []catalog.ID) []catalog.Object {
	return slices.DeleteFunc(a.catalog().Objects(), func(o catalog.Object) bool {
		return o.Holder != 0 || !slices.Contains(roles, a.Security(o).Owner)
	})
}

func (a *accessEditor) reassignOwned(stmt *pg.ReassignOwnedStmt) error {
	roles, err := a.givingUp(stmt.Roles, "reassign")
	to, roleErr := a.roleOf(stmt.Newrole)
	if err = cmp.Or(err, roleErr); err != nil {
		return err
	}
	if !a.ActsAs(a.User, to) {
		return denied("reassign objects")
	}
	for _, o := range a.ownedBy(roles) {
		a.transfer(o, to)
	}
	return nil
}

// dropOwned drops the roles' tables and schemas, and takes their privileges. Like PostgreSQL, it drops no database.
func (a *accessEditor) dropOwned(stmt *pg.DropOwnedStmt) error {
	roles, err := a.givingUp(stmt.Roles, "drop")
	if err != nil {
		return err
	}
	var owned, housed []*catalog.Table
	var schemas []string
	for _, o := range a.ownedBy(roles) {
		if table := a.catalog().Table(o.ID); table != nil {
			owned = append(owned, table)
		} else if o.Kind == catalog.SchemaObject {
			schemas, housed = append(schemas, o.Name), append(housed, a.tablesIn(o.Name)...)
		}
	}
	housed = slices.DeleteFunc(housed, func(t *catalog.Table) bool { return slices.Contains(owned, t) })
	all := withDependents(a.catalog(), slices.Concat(owned, housed))
	if err := a.cascade("what the role owns", all[len(owned):], stmt.Behavior); err != nil {
		return err
	}
	err = a.remove(all)
	for i := 0; i < len(schemas) && err == nil; i++ {
		err = a.Txn.SetCatalog(a.catalog().DropSchema(schemas[i]))
	}
	isTheirs := func(g catalog.Grant) bool { return slices.Contains(roles, g.Grantee) }
	for i, s := range a.Securities {
		s.Grants = slices.DeleteFunc(slices.Clone(s.Grants), isTheirs)
		a.Securities[i].Grants = foundedGrants(s)
	}
	a.Defaults = slices.DeleteFunc(a.Defaults, func(d catalog.DefaultGrant) bool { return isTheirs(d.Grant) || slices.Contains(roles, d.Grantor) })
	return err
}
