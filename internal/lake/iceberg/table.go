package iceberg

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// keptSnapshots is how many snapshots a table keeps, with their units.
const keptSnapshots = 4

// table is a lake.Table. Origin is what its catalog needs in order to tell cheaply that nothing has changed.
type table[Origin any] struct {
	// load asks the catalog for the current metadata, and returns last, which may be nil, if that is still it.
	load func(ctx context.Context, last *head[Origin]) (*head[Origin], error)

	mutex sync.Mutex
	last  *head[Origin]
	// recent has the snapshots of last that were asked for lately, latest first.
	recent []*lake.Snapshot
}

// head is the current metadata of a table.
type head[Origin any] struct {
	*metadata
	home   home
	origin Origin
}

// home is where a table's files are.
type home struct {
	store objstore.Store
	cache *lake.Cache
	// Files that were written beneath the folder from are now beneath to.
	from, to string
}

// relocated returns the home of a table that was found at root. Iceberg records whole locations, which go stale when
// a warehouse is copied or mounted elsewhere.
func (h home) relocated(m *metadata, root string) home {
	if m.Properties["write.metadata.path"] == "" && m.Location != "" {
		h.from, h.to = strings.TrimRight(m.Location, "/")+"/", root
	}
	return h
}

func (h home) locate(recorded string) string {
	if rest, found := strings.CutPrefix(recorded, h.from); found && h.from != "" {
		return objstore.Join(h.to, rest)
	}
	return recorded
}

func (t *table[Origin]) current(ctx context.Context) (*head[Origin], error) {
	t.mutex.Lock()
	last := t.last
	t.mutex.Unlock()
	h, err := t.load(ctx, last)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case sqlerr.Is(err, sqlerr.UndefinedTable):
		t.last, t.recent = nil, nil
	case err == nil && h != last:
		if t.last != nil && (t.last.home != h.home || t.last.Properties[mappingProperty] != h.Properties[mappingProperty]) {
			t.recent = nil
		}
		t.last = h
		t.recent = slices.DeleteFunc(t.recent, func(s *lake.Snapshot) bool { return s.Identity != h.identity() || h.commit(s.Ref.ID) == nil })
	}
	return h, err
}

func (t *table[Origin]) Latest(ctx context.Context) (*lake.Snapshot, error) {
	h, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	return t.snapshot(h, h.commit(h.SnapshotID), h.schema(h.SchemaID)), nil
}

// At also finds a snapshot that was rolled back, since Iceberg keeps it until it expires and never reuses its ID.
func (t *table[Origin]) At(ctx context.Context, ref lake.Ref) (*lake.Snapshot, error) {
	t.mutex.Lock()
	kept := t.recallLocked(ref)
	t.mutex.Unlock()
	if kept != nil {
		return kept, nil
	}
	h, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	if c := h.commit(ref.ID); c != nil {
		for _, s := range h.Schemas {
			if ref.Token == token(h.metadata, s) || ref.Token == "" && s.ID == h.schemaOf(c) {
				return t.snapshot(h, c, s), nil
			}
		}
	}
	return nil, sqlerr.New(sqlerr.IOError, "Iceberg table %s has no snapshot %d: %w", h.Location, ref.ID, objstore.ErrGone)
}

func (t *table[Origin]) History(ctx context.Context) ([]lake.Commit, error) {
	h, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	return h.history(), nil
}

// token names the table and the schema, which changes without a snapshot.
func token(m *metadata, s *schema) string {
	return m.identity() + "/" + strconv.FormatInt(s.ID, 10) + "/" + strconv.FormatUint(xxh3.HashString(m.Properties[mappingProperty]), 36)
}

func (t *table[Origin]) snapshot(h *head[Origin], c *commit, s *schema) *lake.Snapshot {
	ref := lake.Ref{ID: c.ID, Token: token(h.metadata, s), Time: c.Millis * 1000}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if kept := t.recallLocked(ref); kept != nil {
		return kept
	}
	made := &lake.Snapshot{Ref: ref, Identity: h.identity(), Fields: s.lakeFields(), Units: newSnapshot(h.home, h.metadata, c, s).list}
	t.recent = append([]*lake.Snapshot{made}, t.recent[:min(len(t.recent), keptSnapshots-1)]...)
	return made
}

func (t *table[Origin]) recallLocked(ref lake.Ref) *lake.Snapshot {
	for i, s := range t.recent {
		if s.Ref == ref {
			copy(t.recent[1:], t.recent[:i])
			t.recent[0] = s
			return s
		}
	}
	return nil
}
