package query

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
)

// User returns the role whose privileges the statement has.
func (sc *Scope) User() catalog.ID { return catalog.ID(sc.settings.User.ID) }

// Access returns the roles and privileges that the statement sees.
func (sc *Scope) Access() *catalog.Access { return sc.version.Catalog().Access() }

// UserName returns current_user, or session_user.
func (sc *Scope) UserName(ofSession bool) string {
	identity := sc.Settings().User
	if ofSession {
		identity = sc.Settings().SessionUser
	}
	if name := sc.Access().RoleName(catalog.ID(identity.ID)); name != "" {
		return name
	}
	return identity.Name
}

// authorize requires that needs are met. In a block, whose snapshot may be old, they must be met in the latest catalog
// too, unless the block has changed the catalog itself.
func (sc *Scope) authorize(needs ...bind.Need) error {
	cat, s := sc.version.Catalog(), sc.session
	err := bind.Authorize(cat, sc.User(), needs...)
	if err != nil || !s.tx.block || sc.User() == catalog.Superuser || slices.Contains(s.tx.touched, 0) {
		return err
	}
	latest := s.engine.catalog()
	if latest.Access() == cat.Access() {
		return nil
	}
	dropped := func(n bind.Need) bool { return cat.Table(n.Table.ID) != nil && latest.Table(n.Table.ID) == nil }
	return bind.Authorize(latest, sc.User(), slices.DeleteFunc(slices.Clone(needs), dropped)...)
}

// Authorize requires any of some privileges on the whole of a table.
func (sc *Scope) Authorize(table *catalog.Table, privileges catalog.Privileges) error {
	return sc.authorize(bind.Need{Table: table, Privilege: privileges, Whole: true})
}

// MayMaintain requires the right to refresh or compact a table, or to stop that.
func (sc *Scope) MayMaintain(table *catalog.Table) error {
	return sc.Authorize(table, catalog.Maintain)
}

// MayRead reports whether the statement may read all of a table, and so what is said of its rows: errors, statistics
// and history.
func (sc *Scope) MayRead(table *catalog.Table) bool {
	return sc.Authorize(table, catalog.Select) == nil
}

// Monitors reports whether the statement may see how a table is being kept up to date. The table may be nil.
func (sc *Scope) Monitors(table *catalog.Table) bool {
	return table != nil && sc.MayRead(table) || table != nil && sc.Access().Owns(sc.User(), table.Object()) || sc.Access().ActsAs(sc.User(), catalog.Monitor)
}

// usableSchemas returns the search path without the schemas that the statement's role may not look in.
func (sc *Scope) usableSchemas(path []string) []string {
	cat := sc.version.Catalog()
	if cat.Access().IsSuper(sc.User()) {
		return path
	}
	return slices.DeleteFunc(slices.Clone(path), func(name string) bool {
		schema, exists := cat.Schema(name)
		return exists && !cat.Access().Has(sc.User(), schema.Object(), catalog.Usage)
	})
}

// authorizeLake keeps a role from having the lake asked about a table that it may not read.
func (sc *Scope) authorizeLake(cat *catalog.Catalog, database, schema, name string) error {
	if table := cat.NamedIn(database, schema, name); table != nil {
		if held, _ := cat.Access().Held(sc.User(), cat.ObjectOf(table), catalog.AnyColumn); held != 0 {
			return nil
		}
	}
	return sc.MayBrowse(cat, database)
}

// MayBrowse requires the right to read every table of an external database.
func (sc *Scope) MayBrowse(cat *catalog.Catalog, database string) error {
	if cat.Access().ActsAs(sc.User(), catalog.ReadAllData) {
		return nil
	}
	d, _ := cat.Database(database)
	return cat.Access().Check(sc.User(), d.Object(), catalog.Connect)
}

// maySignal requires the right to stop what a role is running.
func (sc *Scope) maySignal(target catalog.ID) error {
	access := sc.Access()
	if access.IsSuper(sc.User()) || !access.IsSuper(target) && (access.ActsAs(sc.User(), target) || access.ActsAs(sc.User(), catalog.SignalBackend)) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to cancel or terminate the process").
		WithDetail("That takes the privileges of the role that it runs as, or of pg_signal_backend; only a superuser may stop a superuser.")
}
