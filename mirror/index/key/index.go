// Package key finds the rows of a segment by the values of some columns.
//
// An index belongs to one segment and never changes. It covers every row that any snapshot may see, and
// the caller says which of them are live, so one index serves all snapshots. It has two forms, each made
// when first needed:
//
//   - a hash table in memory, which finds whole unique keys;
//   - entries sorted into blocks, which find prefixes too, are kept in Badger, and are cached in memory.
//
// Both can be rebuilt from the segment, so an answer never depends on what has been built or kept.
package key

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// rowsPerSearch is how many rows can be hashed in the time of one search of the blocks. A hash table is
// built once searches have cost as much as it will.
const rowsPerSearch = 128

// Index is an index of one segment. It is safe for concurrent use.
type Index struct {
	segment *segment.Segment
	visible rowset.Set
	table   *catalog.Table
	columns []catalog.ColumnID
	// supplied stands for the columns that the table supplies. A column that a transaction adds and takes
	// back leaves its ID to another, so IDs alone do not identify such an index.
	supplied uint64
	vault    *Vault // nil if the index lives in memory alone

	building sync.Mutex
	hash     cached[hashTable]
	filter   cached[hashTable]
	sorted   cached[sortedIndex]
	prefixes atomic.Pointer[prefixFilter]
	// maybeKept is false when the vault is known to lack the blocks; kept is true when it is known to have them.
	maybeKept, kept atomic.Bool

	searches atomic.Int64
	ranged   atomic.Bool
	skipped  atomic.Int64
}

// Source is the segment that an index is of.
type Source struct {
	Segment *segment.Segment
	// Visible holds every row that any snapshot may see.
	Visible rowset.Set
	// Recovered says that an earlier process wrote the segment, and may have left its indexes in the vault.
	Recovered bool
}

// New returns an index on columns of the table, and builds nothing. The caller closes it.
func (c *Cache) New(source Source, table *catalog.Table, columns []catalog.ColumnID) *Index {
	x := &Index{segment: source.Segment, visible: source.Visible, table: table, columns: columns}
	x.supplied = x.suppliedBy(table)
	if source.Segment.Path() != "" {
		x.vault, x.hash.pool, x.filter.pool, x.sorted.pool = c.vault, &c.hashes, &c.filters, &c.blocks
		x.maybeKept.Store(source.Recovered && c.vault != nil)
	}
	return x
}

// Serves reports whether this is the index on the columns as the table defines them.
func (x *Index) Serves(table *catalog.Table, columns []catalog.ColumnID) bool {
	return slices.Equal(x.columns, columns) && (x.table == table || x.supplied == x.suppliedBy(table))
}

func (x *Index) suppliedBy(table *catalog.Table) (hash uint64) {
	for _, id := range x.columns {
		if !x.segment.Stores(id) || x.segment.Converts(table, id) {
			c := table.Column(id)
			hash = xxh3.HashSeed(append([]byte(c.Type.String()), c.Missing...), hash) | 1
		}
	}
	return hash
}

// Columns returns the columns that the index is on.
func (x *Index) Columns() []catalog.ColumnID { return x.columns }

// Skipped returns how many deleted rows searches have passed over.
func (x *Index) Skipped() int64 { return x.skipped.Load() }

// Close frees the index's memory.
func (x *Index) Close() {
	x.hash.set(nil, 0)
	x.filter.set(nil, 0)
	x.sorted.set(nil, 0)
}

// Adopt takes over the table that was made while the segment's rows were appended, if it fits.
func (x *Index) Adopt(g *Growing) {
	t := g.table
	if t == nil || len(t.words) > 3*groupsFor(x.segment.Rows()) || !x.mayHash(t.size()) {
		return
	}
	if t.columns = nil; !x.segment.Direct() {
		columns, err := x.read()
		if err != nil {
			return
		}
		t.keep(columns)
	}
	x.hash.set(t, t.size())
}

// Inherit builds the forms that were in use in the index of a segment that this one replaces.
func (x *Index) Inherit(old *Index) (err error) {
	if old.hash.value.Load() != nil {
		err = x.Prepare(true)
	}
	if old.ranged.Load() && err == nil {
		err = x.Prepare(false)
	}
	return err
}

// Prepare builds the form that Find uses if unique is set, and otherwise the one that Range uses.
func (x *Index) Prepare(unique bool) (err error) {
	if !unique {
		x.ranged.Store(true)
		var s *sortedIndex
		if s, err = x.ordered(nil); err == nil {
			x.loadAll(s)
		}
	} else if !x.countsUp() {
		_, err = x.hashed(x.segment.Rows())
	}
	return err
}

// Find returns the live rows that equal the probe's pending keys, which are then pending no more.
// The probe has all the columns of the index, and no two live rows have the same key.
func (x *Index) Find(p *Probe, live rowset.Set) (*Hits, error) {
	p.hits.reset()
	defer p.retire()
	if x.countsUp() {
		x.findRowIDs(p, live)
		return &p.hits, nil
	}
	if !x.mayHold(p) {
		return &p.hits, nil
	}
	t, err := x.hashed(len(p.pending))
	switch {
	case err != nil:
		return nil, err
	case t != nil && t.slots != nil:
		t.find(p, live)
		return &p.hits, x.confirm(p, t)
	}
	wanted := p.pending
	if t != nil {
		t.screen(p)
		wanted = p.hits.Keys
	}
	if len(wanted) == 0 {
		return &p.hits, nil
	}
	p.wanted = append(p.wanted[:0], make([]bool, p.rows)...)
	for _, key := range wanted {
		p.wanted[key] = true
	}
	return &p.hits, x.search(p, p.wanted, &cursor{live: live, pick: scan.First})
}

// confirm drops the hits whose row only hashes like their key.
func (x *Index) confirm(p *Probe, t *hashTable) error {
	for i := 0; i < len(x.columns) && len(p.hits.Rows) > 0; i++ {
		stored := p.emptyStored(x.table.Column(x.columns[i]).Type)
		if t.columns != nil {
			stored.AppendRows(t.columns[i], p.hits.Rows)
		} else if err := x.segment.Gather(stored, x.table, x.columns[i], p.hits.Rows); err != nil {
			p.hits.reset()
			return err
		}
		p.keepEqual(p.columns[i], stored)
	}
	return nil
}

// Range returns the live rows whose leading columns equal a key of the probe, picked as by a scan.Probe.
func (x *Index) Range(p *Probe, live rowset.Set, pick scan.Pick, ranks int) (*Hits, error) {
	p.hits.reset()
	if !x.mayHold(p) {
		return &p.hits, nil
	}
	x.ranged.Store(true)
	only, err := x.screenPrefixes(p)
	if err != nil || only != nil && !slices.Contains(only, true) {
		return &p.hits, err
	}
	return &p.hits, x.search(p, only, &cursor{live: live, pick: pick, ranks: ranks})
}

// mayHold reports false if the first column's bounds rule out every key.
func (x *Index) mayHold(p *Probe) bool {
	if p.least < 0 || x.segment.Path() == "" {
		return true
	}
	s := x.segment.Summary(x.table, x.columns[0])
	return s == nil || s.Least < 0 ||
		column.Compare(p.columns[0], p.greatest, s.Min, s.Least) >= 0 && column.Compare(p.columns[0], p.least, s.Max, s.Greatest) <= 0
}

// countsUp reports whether the index is on row ids that need none.
func (x *Index) countsUp() bool {
	_, ok := x.segment.FirstRowID()
	return ok && x.columns[0] == catalog.RowID
}

func (x *Index) findRowIDs(p *Probe, live rowset.Set) {
	first, _ := x.segment.FirstRowID()
	ids := column.Values[int64](p.columns[0])
	for _, key := range p.pending {
		if row := uint64(ids[key] - first); row < segment.MaxRows && live.Has(uint32(row)) && !p.columns[0].IsNull(int(key)) {
			p.hits.add(key, uint32(row))
		}
	}
}

// hashed returns the hash table, or a filter if there is only room for that, or nil if the given number
// of keys is better sought in the blocks.
func (x *Index) hashed(keys int) (*hashTable, error) {
	if t := x.hash.get(); t != nil {
		return t, nil
	}
	x.building.Lock()
	defer x.building.Unlock()
	if t := x.hash.get(); t != nil {
		return t, nil
	}
	if x.searches.Add(int64(keys))*rowsPerSearch < int64(x.visible.Len()) && x.recallLocked() != nil {
		return x.filter.get(), nil
	}
	groups := groupsFor(x.visible.Len())
	whole := x.mayHash(groups * (8 + 4*groupSlots))
	if t := x.filter.get(); !whole && (t != nil || !x.filter.pool.hasRoom(8*groups)) {
		return t, nil
	}
	columns, err := x.read()
	if err != nil {
		return nil, err
	}
	t := buildHash(columns, x.visible)
	if !whole {
		t = &hashTable{words: t.words}
		x.filter.set(t, t.size())
		return t, nil
	}
	if !x.segment.Direct() {
		t.keep(columns)
	}
	x.hash.set(t, t.size())
	x.filter.set(nil, 0)
	if !x.ranged.Load() {
		x.sorted.set(nil, 0)
	}
	return t, nil
}

func (x *Index) mayHash(size int) bool {
	return x.hash.pool == nil || x.hash.pool.hasRoom(size) || x.vault == nil
}

// ordered returns the sorted index. If the caller has found one broken, it returns another, held in memory.
func (x *Index) ordered(broken *sortedIndex) (*sortedIndex, error) {
	if s := x.sorted.get(); s != nil && s != broken {
		return s, nil
	}
	x.building.Lock()
	defer x.building.Unlock()
	if broken != nil {
		x.maybeKept.Store(false)
		x.kept.Store(false)
	}
	if s := x.recallLocked(); s != nil && s != broken {
		return s, nil
	}
	columns, err := x.read()
	if err != nil {
		return nil, err
	}
	s := buildSorted(columns, x.visible)
	if x.sorted.pool != nil && !x.sorted.pool.hasRoom(s.size()) && x.vault != nil && broken == nil {
		if fences, err := x.deposit(s); err == nil {
			s = fences
		} else {
			x.vault.report(err)
		}
	}
	x.sorted.set(s, s.size())
	return s, nil
}

func (x *Index) read() ([]*column.Vector, error) {
	columns := make([]*column.Vector, len(x.columns))
	for i, id := range x.columns {
		var err error
		if columns[i], err = x.segment.Column(x.table, id); err != nil {
			return nil, err
		}
	}
	return columns, nil
}
