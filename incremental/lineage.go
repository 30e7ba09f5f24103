package incremental

import (
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
)

// viewCache keeps the views of the last few catalogs that were asked about. More than one is in use while a
// transaction changes the catalog.
type viewCache struct {
	mutex  sync.Mutex
	recent []*catalogViews
}

// catalogViews is the dynamic tables of one catalog, and how they stand on each other.
type catalogViews struct {
	catalog *catalog.Catalog
	// dynamic lists the dynamic tables, and byID has what is known of each.
	dynamic []*catalog.Table
	byID    map[catalog.ID]*entry
	// readers has, for each table or view, the views and dynamic tables that name it.
	readers      map[catalog.ID][]catalog.ID
	anyImmediate bool
	// below and immediateBelow remember what downstream and immediatesDownstream returned.
	below, immediateBelow sync.Map
}

// entry is shared by the catalogs in which a table and all that it names mean the same.
type entry struct {
	table     *catalog.Table
	immediate bool
	compiled  func() (*view, error)
}

func (c *viewCache) of(cat *catalog.Catalog) *catalogViews {
	const catalogsKept = 4
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i := slices.IndexFunc(c.recent, func(v *catalogViews) bool { return v.catalog == cat }); i >= 0 {
		c.recent[0], c.recent[i] = c.recent[i], c.recent[0]
		return c.recent[0]
	}
	earlier := &catalogViews{catalog: cat}
	if len(c.recent) > 0 {
		earlier = c.recent[0]
	}
	v := newCatalogViews(cat, earlier)
	c.recent = slices.Insert(c.recent[:min(len(c.recent), catalogsKept-1)], 0, v)
	return v
}

func newCatalogViews(cat *catalog.Catalog, earlier *catalogViews) *catalogViews {
	c := &catalogViews{catalog: cat, byID: map[catalog.ID]*entry{}, readers: map[catalog.ID][]catalog.ID{}}
	same := bind.Compare(earlier.catalog, cat)
	for _, t := range cat.Tables() {
		if t.Query != nil {
			for _, use := range t.Query.Uses {
				c.readers[use.Table] = append(c.readers[use.Table], t.ID)
			}
		}
		if t.Kind != catalog.Dynamic {
			continue
		}
		e := earlier.byID[t.ID]
		if e == nil || !same.Query(t) {
			s, _ := settingsOf(t)
			e = &entry{t, s.immediate(), sync.OnceValues(func() (v *view, err error) {
				// The scheduler compiles too, and a panic there must fail one table, not the daemon.
				err = fault.Catch(func() (err error) {
					v, err = recompile(cat, t)
					return err
				})
				return v, err
			})}
		}
		c.dynamic, c.byID[t.ID], c.anyImmediate = append(c.dynamic, t), e, c.anyImmediate || e.immediate
	}
	return c
}

// view returns a compiled dynamic table, or nil for any other ID.
func (c *catalogViews) view(id catalog.ID) (*view, error) {
	if e := c.byID[id]; e != nil {
		return e.compiled()
	}
	return nil, nil
}

// lineage returns some dynamic tables with those that they read, directly or not, each after its own. With skipPaused
// it leaves out a paused table that is read, and what only that one reads.
func (c *catalogViews) lineage(skipPaused bool, ids ...catalog.ID) ([]*view, error) {
	var order []*view
	var visit func(catalog.ID) error
	visit = func(next catalog.ID) error {
		v, err := c.view(next)
		if v == nil || slices.Contains(order, v) || skipPaused && !v.enabled && !slices.Contains(ids, next) {
			return err
		}
		for _, read := range v.reads {
			if err := visit(read); err != nil {
				return err
			}
		}
		order = append(order, v)
		return nil
	}
	for _, id := range ids {
		if err := visit(id); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// stale reports whether a running dynamic table, or one that it reads, is behind its inputs.
func (c *catalogViews) stale(version *mirror.Version, id catalog.ID) bool {
	if e := c.byID[id]; e == nil || !e.table.Flag(optionEnable, true) {
		return false
	}
	lineage, err := c.lineage(true, id)
	return err != nil || anyBehind(version, lineage)
}

func anyBehind(version *mirror.Version, views []*view) bool {
	return slices.ContainsFunc(views, func(v *view) bool { return v.behind(version) })
}

// obstructs returns a paused table that keeps a table from being refreshed, or nil. It is one that is behind a table
// which is also read along another path, so that the refresh would mix two versions of that.
func (c *catalogViews) obstructs(version *mirror.Version, id catalog.ID) *catalog.Table {
	lineage, _ := c.lineage(false, id)
	for _, paused := range lineage {
		if paused.enabled || paused.table.ID == id {
			continue
		}
		above, _ := c.lineage(false, paused.table.ID)
		elsewhere := map[catalog.ID]bool{}
		c.reach(id, paused.table.ID, elsewhere)
		shares := func(v *view) bool {
			return slices.ContainsFunc(v.inputs, func(input catalog.ID) bool { return elsewhere[input] })
		}
		if anyBehind(version, above) && slices.ContainsFunc(above, shares) {
			return paused.table
		}
	}
	return nil
}

// reach marks a table and those that it follows, directly or not, without going through one.
func (c *catalogViews) reach(id, avoided catalog.ID, reached map[catalog.ID]bool) {
	if id == avoided || reached[id] {
		return
	}
	reached[id] = true
	if v, _ := c.view(id); v != nil {
		for _, input := range v.inputs {
			c.reach(input, avoided, reached)
		}
	}
}

// downstream returns the dynamic tables that read a table, directly or not. The caller must not change the list.
func (c *catalogViews) downstream(id catalog.ID) []catalog.ID {
	return remembered(&c.below, id, func() []catalog.ID {
		found, seen := []catalog.ID{id}, map[catalog.ID]bool{}
		for i := 0; i < len(found); i++ {
			for _, reader := range c.readers[found[i]] {
				if !seen[reader] {
					found, seen[reader] = append(found, reader), true
				}
			}
		}
		return slices.DeleteFunc(found[1:], func(id catalog.ID) bool { return c.byID[id] == nil })
	})
}

// immediatesDownstream is downstream for the tables with zero freshness.
func (c *catalogViews) immediatesDownstream(id catalog.ID) []catalog.ID {
	return remembered(&c.immediateBelow, id, func() []catalog.ID {
		return slices.DeleteFunc(slices.Clone(c.downstream(id)), func(id catalog.ID) bool { return !c.byID[id].immediate })
	})
}

func remembered(lists *sync.Map, id catalog.ID, compute func() []catalog.ID) []catalog.ID {
	list, ok := lists.Load(id)
	if !ok {
		list, _ = lists.LoadOrStore(id, compute())
	}
	return list.([]catalog.ID)
}
