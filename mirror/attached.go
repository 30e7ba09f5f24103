package mirror

// An attached index belongs to one segment, and is as immutable. It covers every row that any snapshot may see, so
// one serves all snapshots, and the caller says which rows are live. The store makes it once for each segment and
// definition, has it built in the background, and removes what it stored along with its segment or its definition.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/segment"
)

const sidecarSuffix = ".index"

// segmentIndex is an index of one segment. It is safe for concurrent use.
type segmentIndex interface {
	// Built reports whether Build has nothing left to do, and the index's size if so. The first call looks for what an
	// earlier process stored. It turns false again when that is found damaged.
	Built() (bytes int64, ok bool)
	// Build makes the index, and stores it if its site has a place for that.
	Build(ctx context.Context) error
	// Close frees the memory of the index of a segment that has a file. Nothing uses it afterwards. The index of a
	// segment in memory is never closed, but left to the garbage collector.
	Close()
}

// indexSite is what an attached index is made from.
type indexSite struct {
	// segment has the rows, those that are visible, and the store with its budget and logger.
	segment *storedSegment
	def     *catalog.Table
	index   catalog.Index
	// The index may store itself in either of these: blocks in Badger, or a mapped file. Both are nil for a segment
	// in memory, and shelf is also nil in a store with no Badger.
	shelf   *key.Shelf
	sidecar *segment.Sidecar
}

// segmentIndexer is the indexer of a method whose indexes are attached.
type segmentIndexer struct{ segmentKind }

// segmentKind describes a method whose indexes are attached.
type segmentKind struct {
	method catalog.IndexMethod
	// open returns an index, having built and read nothing.
	open func(indexSite) segmentIndex
	// eager says that a segment's file is indexed at once, even while its table is being written.
	eager bool
}

// perSegment returns the start of an indexKind whose indexes are attached.
func perSegment(kind segmentKind) func(*Store) indexer {
	return func(*Store) indexer { return &segmentIndexer{kind} }
}

func (x *segmentIndexer) step(ctx context.Context, snapshot *Snapshot, index catalog.Index, urgency urgency) (bool, error) {
	for _, p := range snapshot.parts {
		g := p.segment
		if g.Damaged() || urgency == whileBusy && g.young() && (g.inMemory() || !x.eager) {
			continue
		}
		attached := g.attachedIndex(snapshot.def, index)
		if _, built := attached.Built(); !built {
			return true, attached.Build(ctx)
		}
	}
	return false, nil
}

func (x *segmentIndexer) progress(snapshot *Snapshot, index catalog.Index) (progress IndexProgress) {
	for _, p := range snapshot.parts {
		bytes, built := p.segment.attachedIndex(snapshot.def, index).Built()
		progress.add(p.live.Len(), built, bytes)
	}
	return progress
}

func (x *segmentIndexer) sweep(v *Version) (err error) {
	for _, t := range v.tables {
		def := t.snapshot.def
		unwanted := func(a *attachment) bool {
			return a.site.index.Method == x.method &&
				!slices.ContainsFunc(def.Indexes, func(index catalog.Index) bool { return fingerprint(def, index) == a.fingerprint })
		}
		t.eachPart(func(p part) { err = errors.Join(err, p.segment.attached.discard(unwanted)) })
	}
	return err
}

func (*segmentIndexer) close() error { return nil }

// attachments are the attached indexes of a segment that have been asked for.
type attachments struct {
	mu   sync.Mutex // held to change list
	list atomic.Pointer[[]*attachment]
	// discarded ones may still serve a query, so they are closed only with the segment.
	discarded []*attachment
}

type attachment struct {
	segmentIndex
	site        indexSite
	fingerprint uint64
}

// attachedIndex returns the segment's index, built or not, of a method that perSegment serves.
func (g *storedSegment) attachedIndex(def *catalog.Table, index catalog.Index) segmentIndex {
	name := fingerprint(def, index)
	if a := g.attached.find(name); a != nil {
		return a.segmentIndex
	}
	g.attached.mu.Lock()
	defer g.attached.mu.Unlock()
	if a := g.attached.find(name); a != nil {
		return a.segmentIndex
	}
	s, site := g.store, indexSite{segment: g, def: def, index: index}
	if !g.inMemory() {
		site.sidecar = segment.NewSidecar(s.fs, s.fs.PathJoin(s.segmentDir(), attachedName{g.Nonce(), name}.file()))
		if s.vault != nil {
			site.shelf = s.vault.Shelf(g.Nonce(), name)
		}
	}
	a := &attachment{s.indexer(index.Method).(*segmentIndexer).open(site), site, name}
	g.attached.list.Store(new(append(slices.Clip(g.attached.all()), a)))
	return a.segmentIndex
}

func (l *attachments) all() []*attachment {
	if list := l.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (l *attachments) find(fingerprint uint64) *attachment {
	for _, a := range l.all() {
		if a.fingerprint == fingerprint {
			return a
		}
	}
	return nil
}

// discard forgets the chosen indexes, and removes what they stored.
func (l *attachments) discard(chosen func(*attachment) bool) (err error) {
	if l.list.Load() == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var kept []*attachment
	for _, a := range l.all() {
		switch {
		case !chosen(a):
			kept = append(kept, a)
		case a.site.sidecar != nil:
			l.discarded, err = append(l.discarded, a), errors.Join(err, a.site.sidecar.Remove())
			if a.site.shelf != nil {
				err = errors.Join(err, a.site.shelf.Clear())
			}
		}
	}
	l.list.Store(&kept)
	return err
}

// close frees the indexes of a segment that has a file.
func (l *attachments) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range slices.Concat(l.discarded, l.all()) {
		a.Close()
		err = errors.Join(err, a.site.sidecar.Close())
	}
	return err
}

// inheritAttached builds for the target of a merge the indexes that cover most of its rows in the sources, so that a
// merge never sends queries back to reading rows. What fails here is left to the builder.
func (m *merge) inheritAttached(ctx context.Context, target *storedSegment) {
	for _, index := range m.def.Indexes {
		name, covered := fingerprint(m.def, index), 0
		for _, source := range m.sources {
			if a := source.attached.find(name); a != nil && !source.inMemory() {
				if _, built := a.Built(); built {
					covered += len(source.rows)
				}
			}
		}
		if 2*covered > m.rows {
			m.store.builders[index.Method].report(ctx, fault.Catch(func() error { return target.attachedIndex(m.def, index).Build(ctx) }))
		}
	}
}

// attachedName names what an attached index stores.
type attachedName struct{ nonce, fingerprint uint64 }

func (n attachedName) file() string {
	return fmt.Sprintf("%016x-%016x%s", n.nonce, n.fingerprint, sidecarSuffix)
}

// attachedNames returns the names under which the version's indexes may have stored something.
func (v *Version) attachedNames() map[attachedName]bool {
	names := map[attachedName]bool{}
	for _, t := range v.tables {
		for _, index := range t.snapshot.def.Indexes {
			name := fingerprint(t.snapshot.def, index)
			t.eachPart(func(p part) { names[attachedName{p.segment.Nonce(), name}] = true })
		}
	}
	return names
}

// sweepSidecars removes the files that a crash left behind of the indexes that are gone, or whose segments are.
func (s *Store) sweepSidecars() {
	wanted := map[string]bool{}
	for name := range s.visible.attachedNames() {
		wanted[name.file()] = true
	}
	names, err := s.fs.List(s.segmentDir())
	for _, name := range names {
		if strings.HasSuffix(name, sidecarSuffix) && !wanted[name] {
			err = errors.Join(err, s.fs.Remove(s.fs.PathJoin(s.segmentDir(), name)))
		}
	}
	if err != nil {
		s.logger.Warn("an unused index stays until the next start", zap.Error(err))
	}
}
