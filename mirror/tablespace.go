package mirror

// The store keeps a handle for each tablespace of its catalog, and for one that was dropped until its objects are gone.
// These things hold:
//
//  1. An object is whole and durable before a record names it, and its name is never used for other bytes.
//  2. It is deleted only when no version, transaction or replica holds it, and only by the data directory that wrote it.
//  3. No commit waits for a request, and neither does opening the store.

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/remote"
)

// tablespace is the store's handle of one.
type tablespace struct {
	store    *Store
	id       catalog.ID
	location string
	origin   *remote.Origin
	// turn is held by whoever changes the tablespace's objects.
	turn chan struct{}
	wake chan struct{}
	// uploaded counts bytes.
	uploaded atomic.Int64

	mu      sync.Mutex
	def     catalog.Tablespace
	dropped bool
	tenancy tenancy
	// held counts the segments and uploads that need each object.
	held map[string]int
	// unused has the objects to delete, each with the number of a version that lacks it, as all later ones do.
	unused map[string]uint64
	// failure is why the mover's last step failed, or nil.
	failure error
}

// tablespaces is the handles of a store.
type tablespaces struct {
	// open is objstore.Open, except in tests.
	open func(location string, options objstore.Options) (objstore.Store, error)

	mu   sync.Mutex
	byID map[catalog.ID]*tablespace
	// number is that of the version that they are up to date with.
	number uint64
}

func (l *tablespaces) find(id catalog.ID) *tablespace {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *tablespaces) all() []*tablespace {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.byID), func(a, b *tablespace) int { return int(a.id) - int(b.id) })
}

func (l *tablespaces) forget(id catalog.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, id)
}

// noteTablespaces brings the handles up to date with a version, unless they have seen a later one.
func (s *Store) noteTablespaces(v *Version) {
	l := &s.tablespaces
	l.mu.Lock()
	defer l.mu.Unlock()
	if v.number < l.number {
		return
	}
	l.number = v.number
	for _, def := range v.catalog.Tablespaces() {
		if l.byID[def.ID] == nil {
			l.byID[def.ID] = &tablespace{
				store: s, id: def.ID, location: def.Location, origin: remote.NewOrigin("", nil), tenancy: s.loadTenancy(def),
				turn: make(chan struct{}, 1), wake: make(chan struct{}, 1), held: map[string]int{}, unused: map[string]uint64{},
			}
		}
		l.byID[def.ID].configure(def)
	}
	for id, t := range l.byID {
		t.mu.Lock()
		t.dropped = !v.hasTablespace(id)
		t.mu.Unlock()
	}
}

func (t *tablespace) configure(def catalog.Tablespace) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.def.Name != def.Name || !maps.Equal(t.def.Options, def.Options) {
		objects, err := t.store.openTablespace(def)
		if err != nil { // The environment has changed since the tablespace was made.
			objects = objstore.Failing(err)
		}
		t.origin.Change(fmt.Sprintf("tablespace %q", def.Name), objects)
	}
	t.def = def
}

func (s *Store) openTablespace(def catalog.Tablespace) (objstore.Store, error) {
	options, err := objstore.ParseOptions(def.Options)
	if err != nil {
		return nil, err
	}
	options.FS = s.fs
	return s.tablespaces.open(def.Location, options)
}

func (t *tablespace) locate(name string) string { return objstore.Join(t.location, name) }

// identity returns the tablespace's ID and name, without its credentials.
func (t *tablespace) identity() catalog.Tablespace {
	t.mu.Lock()
	defer t.mu.Unlock()
	return catalog.Tablespace{ID: t.id, Name: t.def.Name}
}

// writable reports whether the store may change the tablespace's objects.
func (t *tablespace) writable() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.def.Paused && !t.store.follows
}

func (t *tablespace) hold(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held[name]++
	delete(t.unused, name)
}

// release reports whether that was the last hold on an object.
func (t *tablespace) release(name string) bool {
	number := t.store.visibleNumber()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held[name]--; t.held[name] > 0 {
		return false
	}
	if delete(t.held, name); t.tenancy.owns(name) && !t.store.follows {
		t.unused[name] = number
	}
	select {
	case t.wake <- struct{}{}:
	default:
	}
	return true
}

func (s *Store) visibleNumber() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.visible.number
}

// request makes one of the mover's requests. It gives up on one that moves the bytes slower than any usable link would.
func (t *tablespace) request(ctx context.Context, bytes int64, do func(context.Context, objstore.Store) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.store.coldCache.Patience(bytes))
	defer cancel()
	return t.origin.Do(ctx, func(objects objstore.Store) error { return do(ctx, objects) })
}

// checkTablespaces fails if a commit would leave a segment in a tablespace that is gone.
func checkTablespaces(head, next *Version) (err error) {
	same := head.catalog == next.catalog
	for i, t := range next.tables {
		if same && head.shares(i, t) {
			continue
		}
		t.eachPart(func(p part) {
			if c := p.segment.cold; c != nil && !next.hasTablespace(c.tablespace) {
				err = conflict("could not serialize access due to a concurrent change to the tablespace of %q", t.snapshot.def.Name)
			}
		})
	}
	return err
}

func (v *Version) hasTablespace(id catalog.ID) bool {
	return slices.ContainsFunc(v.catalog.Tablespaces(), func(def catalog.Tablespace) bool { return def.ID == id })
}

// CheckVacant fails if a table is in the tablespace, or still has a segment there.
func (v *Version) CheckVacant(space catalog.Tablespace) error {
	notEmpty := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "tablespace %q is not empty", space.Name)
	inside := func(p part) bool { return p.segment.cold != nil && p.segment.cold.tablespace == space.ID }
	for _, t := range v.tables {
		switch def := t.snapshot.def; {
		case def.Storage.Tablespace == space.Name:
			return notEmpty.WithDetail("Table %q is in it.", def.Name)
		case slices.ContainsFunc(t.snapshot.parts, inside):
			return notEmpty.WithDetail("Table %q is still being moved out of it.", def.Name).WithHint("VACUUM that table first.")
		case slices.ContainsFunc(t.pins, func(p pin) bool { return slices.ContainsFunc(p.snapshot.parts, inside) }):
			return notEmpty.WithDetail("It has deleted rows of table %q that a dependent has yet to see go.", def.Name).
				WithHint("REFRESH the dynamic tables that read that table first.")
		}
	}
	return nil
}

// TryTablespace checks that a new or altered tablespace can be used: that the objects in use are there and, unless it is
// paused, that one can be written, read, listed and deleted. It makes a folder that does not exist.
func (s *Store) TryTablespace(ctx context.Context, def catalog.Tablespace) error {
	objects, err := s.openTablespace(def)
	if err != nil {
		return err
	}
	if path, isFolder := objstore.LocalPath(def.Location); isFolder && !def.Paused {
		if err := durable.MakeDir(s.fs, path, 0o700); err != nil {
			return ioError(err, "make the tablespace's folder")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.coldCache.Patience(0))
	defer cancel()
	return remote.NewOrigin("", objects).Do(ctx, func(objstore.Store) error {
		if t := s.tablespaces.find(def.ID); t != nil {
			if err := t.findAny(ctx, objects, func(string) bool { return true }); err != nil || def.Paused {
				return err
			}
		}
		folder, content := objstore.Join(def.Location, "trial-"+strings.ToLower(rand.Text())), []byte("tarn")
		trial := objstore.Join(folder, "object")
		err := objects.Put(ctx, trial, content)
		if err != nil {
			return err
		}
		if err = objects.ReadAt(ctx, objstore.Object{Location: trial}, content[1:], 1); err == nil {
			_, err = objects.List(ctx, folder, true)
		}
		if failure := objects.Delete(ctx, trial); err == nil {
			err = failure
		}
		s.removeFolder(folder)
		return err
	})
}

// removeFolder removes an empty folder of a tablespace that is on a disk. A bucket has none to remove.
func (s *Store) removeFolder(location string) {
	if path, isFolder := objstore.LocalPath(location); isFolder {
		_ = s.fs.Remove(path) // One that stays takes no room.
	}
}

// findAny fails if the chosen objects that are in use are not in a store. It asks for one of them.
func (t *tablespace) findAny(ctx context.Context, objects objstore.Store, chosen func(name string) bool) error {
	for _, value := range t.store.resident.Range {
		if g := value.(*storedSegment); g.cold != nil && g.cold.space == t && g.refs.Load() > 0 && chosen(g.cold.name) {
			_, err := objects.Stat(ctx, t.locate(g.cold.name))
			return err
		}
	}
	return nil
}

// prepareTablespaces touches nothing.
func (s *Store) prepareTablespaces(options Options) {
	s.coldCache = remote.NewCache(s.fs, s.dir, s.memory, options.Cache)
	s.tablespaces.byID, s.tablespaces.open = map[catalog.ID]*tablespace{}, options.openObjects
	if s.tablespaces.open == nil {
		s.tablespaces.open = objstore.Open
	}
}
