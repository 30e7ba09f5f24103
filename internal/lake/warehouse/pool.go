// Package warehouse joins lakes to the catalog: it opens external databases, describes their tables as tables of
// tarn, and reads their snapshots under those descriptions.
package warehouse

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// keptTables is how many tables of a database have their metadata at hand, and keptViews how many snapshots of each.
	keptTables, keptViews = 1024, 4
	// firstPassingID numbers the tables that no catalog holds, far above the IDs that the store gives.
	firstPassingID = 0x7000_0000
)

// Pool holds the open external databases, and what has been read of them. It is safe for concurrent use.
type Pool struct {
	cache   *lake.Cache
	passing atomic.Uint32

	mutex     sync.Mutex
	databases map[string]*attached
}

// attached is a database as opened under some options.
type attached struct {
	lake.Catalog
	options map[string]string
	tables  *lru.Cache[[2]string, *source]
}

// source is one name in a database.
type source struct {
	lake.Table
	// blank has the names, and the ID that the table goes by while no catalog holds it.
	blank *catalog.Table
	seen  atomic.Pointer[lake.Snapshot]

	mutex     sync.Mutex
	described description
	views     []*View // the last made is first
}

// New returns a pool whose caches draw on a budget.
func New(budget *memory.Budget) *Pool {
	return &Pool{cache: lake.NewCache(budget), databases: map[string]*attached{}}
}

// Catalog opens an external database, with no I/O.
func (p *Pool) Catalog(cat *catalog.Catalog, database string) (lake.Catalog, error) {
	a, err := p.attach(cat, database)
	if err != nil {
		return nil, err
	}
	return a.Catalog, nil
}

func (p *Pool) attach(cat *catalog.Catalog, name string) (*attached, error) {
	database, exists := cat.Database(name)
	if !exists {
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "external database %q does not exist", name)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if a := p.databases[name]; a != nil && maps.Equal(a.options, database.Options) {
		return a, nil
	}
	opened, err := Open(lake.Config{Options: database.Options, Cache: p.cache})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(p.databases, func(name string, _ *attached) bool { _, exists := cat.Database(name); return !exists })
	tables, err := lru.New[[2]string, *source](keptTables)
	p.databases[name] = &attached{Catalog: opened, options: database.Options, tables: tables}
	return p.databases[name], err
}

func (p *Pool) source(cat *catalog.Catalog, database, schema, name string) (*source, error) {
	a, err := p.attach(cat, database)
	if err != nil {
		return nil, err
	}
	key := [2]string{schema, name}
	if s, found := a.tables.Get(key); found {
		return s, nil
	}
	if err := checkNames(schema, name); err != nil {
		return nil, err
	}
	id := catalog.ID(firstPassingID + p.passing.Add(1))
	s := &source{Table: a.Table(schema, name), blank: &catalog.Table{ID: id, Kind: catalog.Lake, Database: database, Schema: schema, Name: name}}
	if earlier, found, _ := a.tables.PeekOrAdd(key, s); found {
		return earlier, nil
	}
	return s, nil
}

func (p *Pool) sourceOf(cat *catalog.Catalog, table *catalog.Table) (*source, error) {
	return p.source(cat, table.Database, table.Schema, table.Name)
}

// Source returns the lake's own side of a table.
func (p *Pool) Source(cat *catalog.Catalog, table *catalog.Table) (lake.Table, error) {
	s, err := p.sourceOf(cat, table)
	if err != nil {
		return nil, err
	}
	return s.Table, nil
}

// Describe asks the lake for a table's columns. The result has the same address for as long as those and the
// catalog's record of the table stay as they are.
func (p *Pool) Describe(ctx context.Context, cat *catalog.Catalog, database, schema, name string) (*View, error) {
	s, err := p.source(cat, database, schema, name)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	return s.view(s.describe(cat, snapshot), snapshot), nil
}

// Recall is Describe with no I/O: it gives the table as last seen, or else as the catalog has it, or else nil.
func (p *Pool) Recall(cat *catalog.Catalog, database, schema, name string) *catalog.Table {
	if s, err := p.source(cat, database, schema, name); err == nil {
		if snapshot := s.seen.Load(); snapshot != nil {
			return s.describe(cat, snapshot)
		}
	}
	return cat.NamedIn(database, schema, name)
}

// Latest reads the newest snapshot of a table.
func (p *Pool) Latest(ctx context.Context, cat *catalog.Catalog, table *catalog.Table) (*View, error) {
	s, err := p.sourceOf(cat, table)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	return s.view(table, snapshot), nil
}

// At reads an earlier snapshot of a table, as lake.Table's At does.
func (p *Pool) At(ctx context.Context, cat *catalog.Catalog, table *catalog.Table, ref lake.Ref) (*View, error) {
	s, err := p.sourceOf(cat, table)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.At(ctx, ref)
	if err != nil {
		return nil, s.located(err)
	}
	return s.view(table, snapshot), nil
}

func (s *source) latest(ctx context.Context) (*lake.Snapshot, error) {
	snapshot, err := s.Latest(ctx)
	if err != nil {
		return nil, s.located(err)
	}
	s.seen.Store(snapshot)
	return snapshot, nil
}

func (s *source) view(table *catalog.Table, snapshot *lake.Snapshot) *View {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.IndexFunc(s.views, func(v *View) bool { return v.Described == table && v.snapshot == snapshot }); i >= 0 {
		return s.views[i]
	}
	v := newView(s, table, snapshot)
	s.views = slices.Insert(s.views[:min(len(s.views), keptViews-1)], 0, v)
	return v
}
