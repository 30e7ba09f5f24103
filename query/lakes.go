package query

// A statement sees one snapshot of each lake table: that of the mirrors that answer for it, or else the latest. So
// that a mirror can answer with no request to the lake, a mirrored table is planned with the columns that it was
// last seen to have, and the lake is asked only if that fails or the plan reads it after all.

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/rewrite"
)

// lakeReads is what a statement has settled about lake tables.
type lakeReads struct {
	// recalled says that a table was described from memory, and doubted that none may be.
	recalled, doubted bool
	// pins has the snapshots that are read in place of the latest.
	pins map[catalog.ID]warehouse.Mark
	// direct says that the mirrors cannot serve after all.
	direct bool

	mutex  sync.Mutex
	latest map[[3]string]*warehouse.View
}

// Lakes returns the engine's external databases.
func (sc *Scope) Lakes() *warehouse.Pool { return sc.session.engine.options.Lakes }

func (sc *Scope) lakeReads() *lakeReads {
	if sc.lakes == nil {
		sc.lakes = &lakeReads{latest: map[[3]string]*warehouse.View{}}
	}
	return sc.lakes
}

// latestOf asks the lake for a table once in a statement.
func (sc *Scope) latestOf(cat *catalog.Catalog, database, schema, name string) (view *warehouse.View, err error) {
	reads, key := sc.lakeReads(), [3]string{database, schema, name}
	reads.mutex.Lock()
	defer reads.mutex.Unlock()
	if view = reads.latest[key]; view == nil {
		view, err = sc.Lakes().Describe(sc.ctx(), cat, database, schema, name)
		reads.latest[key] = view
	}
	return view, err
}

func (sc *Scope) describeLake(cat *catalog.Catalog, database, schema, name string) (*catalog.Table, error) {
	if err := sc.authorizeLake(cat, database, schema, name); err != nil {
		return nil, err
	}
	view, err := sc.latestOf(cat, database, schema, name)
	if err != nil {
		return nil, err
	}
	return view.Redescribed(cat), nil
}

func (sc *Scope) recallLake(cat *catalog.Catalog, database, schema, name string) (*catalog.Table, error) {
	if reads := sc.lakeReads(); !reads.doubted && cat.NamedIn(database, schema, name) != nil && sc.authorizeLake(cat, database, schema, name) == nil {
		reads.recalled = true
		return sc.Lakes().Recall(cat, database, schema, name), nil
	}
	return sc.describeLake(cat, database, schema, name)
}

// describesAsBefore reports whether the lake tables that a plan names still have the columns that it was made for.
func (sc *Scope) describesAsBefore(p *compiled) bool {
	return !slices.ContainsFunc(p.named, func(t *catalog.Table) bool {
		if p.rewritten != nil && slices.ContainsFunc(p.rewritten.Mirrors, func(m *catalog.Table) bool { return m.Mirrors == t.ID }) {
			return sc.Lakes().Recall(p.catalog, t.Database, t.Schema, t.Name) != t
		}
		now, _ := sc.describeLake(p.catalog, t.Database, t.Schema, t.Name)
		return now != t
	})
}

func lakeTablesOf(q plan.Query) (tables []*catalog.Table) {
	plan.Walk(q.Root, func(n plan.Node) {
		if source, reads := plan.SourceOf(n); reads && source.Table.Kind == catalog.Lake {
			tables = append(tables, source.Table)
		}
	})
	return tables
}

// pinLakes settles the snapshots that a query reads. A write always reads the latest.
func (c *call) pinLakes(p *compiled) error {
	if p.direct.Root == nil {
		if p.scanned != nil {
			c.lakeReads()
		}
		return nil
	}
	reads, mirrors := c.lakeReads(), p.rewritten.Mirrors
	reads.pins = map[catalog.ID]warehouse.Mark{}
	for _, m := range mirrors {
		if failure := c.Maintainer().Failure(m.ID); failure != nil && m.Options["on_stale"] == "error" {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "mirror %q is not being kept up to date", m.Name).WithDetail("%v", failure).
				WithHint("Its on_stale is 'error'. With hg_enable_mirror_table_rewrite off, the query reads the lake.")
		}
	}
	if c.settings.ReadLatest {
		if reads.direct = !c.advanceMirrors(mirrors); reads.direct {
			return c.ctx().Err()
		}
	} else if c.settings.VisibleSnapshot {
		c.pinVisible(p.scanned)
	}
	for _, m := range mirrors {
		reads.pins[m.Mirrors] = rewrite.MarkOf(c.version, m)
	}
	return nil
}

// advanceMirrors lets the statement alone see the mirrors as a refresh would now leave them, and reports whether it could.
func (c *call) advanceMirrors(mirrors []*catalog.Table) bool {
	if c.settings.Standby {
		return false
	}
	txn := c.session.tx.store
	defer txn.RollbackTo(txn.Savepoint())
	if slices.ContainsFunc(mirrors, func(m *catalog.Table) bool { return c.Maintainer().Advance(c.ctx(), txn, m.ID) != nil }) {
		return false
	}
	c.version = txn.View()
	return rewrite.Agree(c.version, mirrors)
}

// pinVisible pins each table at the newest snapshot that a mirror of it has.
func (c *call) pinVisible(tables []*catalog.Table) {
	for _, table := range tables {
		for _, m := range c.version.Catalog().Dependents(table.ID) {
			if m.Mirrors != table.ID || rewrite.Unready(c.version, m, c.Maintainer().Failure) != "" {
				continue
			}
			if mark := rewrite.MarkOf(c.version, m); mark.Ref.Time >= c.lakes.pins[table.ID].Ref.Time {
				c.lakes.pins[table.ID] = mark
			}
		}
	}
}

func (sc *Scope) lakeView(table *catalog.Table) (*warehouse.View, error) {
	cat := sc.version.Catalog()
	if mark, pinned := sc.lakeReads().pins[table.ID]; pinned {
		return sc.Lakes().At(sc.ctx(), cat, table, mark.Ref)
	}
	view, err := sc.latestOf(cat, table.Database, table.Schema, table.Name)
	if err != nil {
		return nil, err
	}
	return view.As(table), nil
}

func (sc *Scope) openLake(source plan.Source) (scan.Table, error) {
	view, err := sc.lakeView(source.Table)
	switch {
	case err != nil:
		return nil, err
	case source.Via != nil:
		return view.Behind(sc.ctx(), source.Via, sc.version.Table(source.Via.ID))
	}
	return view.Table(sc.ctx())
}

// snapshotOf returns the lake snapshot at which the statement sees a lake table or a mirror of one.
func (sc *Scope) snapshotOf(table *catalog.Table) (id int64, known bool) {
	if table.Kind == catalog.Lake {
		view, err := sc.lakeView(table)
		if err != nil {
			return 0, false
		}
		return view.Ref.ID, true
	}
	if source := sc.version.Catalog().Table(table.Mirrors); source == nil || source.Kind != catalog.Lake {
		return 0, false
	}
	return rewrite.MarkOf(sc.version, table).Ref.ID, true
}

// executeOrFallBack runs a plan, and returns the one that gave the rows. If it reads an earlier snapshot of a lake, its
// rows are held back to the end, so that the whole query can run on the latest should that snapshot prove to be gone,
// or to lack a column that was added since.
func (sc *Scope) executeOrFallBack(p *compiled, emit func(*column.Batch) error) (*compiled, error) {
	if p.direct.Root == nil || !sc.lakes.direct && (p.scanned == nil || len(sc.lakes.pins) == 0) {
		return p, sc.execute(p.query, emit)
	}
	if !sc.lakes.direct {
		held := sc.session.newSpool(p.fields)
		defer held.Close()
		err := sc.execute(p.query, held.Append)
		if !errors.Is(err, objstore.ErrGone) && !sqlerr.Is(err, sqlerr.UndefinedColumn) {
			if err == nil {
				_, err = held.Read(sc.ctx(), 0, math.MaxInt64, emit)
			}
			return p, err
		}
	}
	sc.lakes.pins = nil
	direct, err := optimize.Query(p.direct, sc.open)
	if err != nil {
		return nil, err
	}
	return &compiled{query: direct, paths: [paths]bool{FromLake: true}}, sc.execute(direct, emit)
}

// attach checks an external database that is about to be created or altered.
func (c *call) attach(database *catalog.Database) error {
	if err := warehouse.Settle(database.Options); err != nil {
		return err
	}
	opened, err := c.Lakes().Catalog(c.version.Catalog().PutDatabase(*database), database.Name)
	if err != nil {
		return err
	}
	schemas, err := opened.Schemas(c.ctx())
	if err != nil {
		return warehouse.Located(err, "external database "+database.Name)
	}
	if len(schemas) == 0 {
		c.session.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "external database %q holds no schemas yet", database.Name))
	}
	return nil
}
