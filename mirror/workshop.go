package mirror

import (
	"cmp"
	"container/list"
	"context"
	"math"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/remote"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

const (
	// mostIdle bounds the segments that stay open for later loans, and mostOpening those that are opened at once.
	mostIdle, mostOpening = 4096, 16
)

// Workshop borrows the views of other stores' transactions. It reads their files where they lie, through a cache of
// blocks, and keeps the segments open with their indexes for the loans to come. It is safe for concurrent use.
type Workshop struct {
	// store commits nothing, and holds the files that borrowers write until they have returned them.
	store *Store
	// depots is where the lenders' files are, but for the cold ones.
	depots *remote.Origin

	mutex sync.Mutex
	// open has the segments by location, and idle those that no borrower has, the longest unused first.
	open                 map[string]*borrowedSegment
	idle                 list.List
	idleBytes, idleLimit int64
	// tablespaces has those that cold segments have been read from, by location.
	tablespaces map[string]*tablespace
}

type borrowedSegment struct {
	location string
	// opening is held until segment is set, or has failed to be.
	opening sync.Mutex
	segment *storedSegment
	// These are guarded by the workshop's mutex.
	users int
	place *list.Element
}

// OpenWorkshop keeps its files in a directory of its own, and reads those of loans from an object store.
func OpenWorkshop(dir string, options Options, objects objstore.Store) (*Workshop, error) {
	s, err := Open(dir, options)
	if err != nil {
		return nil, err
	}
	return &Workshop{
		store: s, depots: remote.NewOrigin("the shared location", objects), idleLimit: cmp.Or(options.Cache.Bytes, remote.DefaultBytes),
		open: map[string]*borrowedSegment{}, tablespaces: map[string]*tablespace{},
	}, nil
}

// Close follows that of every borrowing.
func (w *Workshop) Close() error {
	w.idleLimit = -1
	w.giveBack(nil)
	return w.store.Close()
}

// Borrowing is a transaction on a loan. It is never committed.
type Borrowing struct {
	Txn      *Txn
	workshop *Workshop
	held     []*borrowedSegment
}

// Borrow opens a loan whose files are in a folder. Only the tables that were lent are stored in its view.
func (w *Workshop) Borrow(ctx context.Context, folder string, loan []byte, lane Lane) (*Borrowing, error) {
	r := field.NewReader(loan)
	lent := make([]catalog.ID, r.Count())
	for i := range lent {
		lent[i] = catalog.ID(r.Int(math.MaxUint32))
	}
	shipment, err := ParseShipment(r.Bytes())
	if err != nil {
		return nil, err
	}
	// The record's counters are the lender's, and are read into a store that is nothing else.
	lender := &Store{counters: counters{live: map[catalog.ID]*counter{}, logged: map[catalog.ID]mark{}}}
	p := lender.newReplayer()
	if err := p.apply(shipment.Records[0]); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a job's tables are malformed: %v", err)
	}
	raise(&w.store.lastSerial, lender.lastSerial.Load())

	b := &Borrowing{workshop: w}
	own, err := b.openSegments(ctx, w.locate(folder, shipment.Files, p), p)
	if err != nil {
		w.giveBack(b.held)
		return nil, err
	}
	v := p.version
	v.store, v.tables = w.store, slices.DeleteFunc(v.tables, func(t *table) bool { return !slices.Contains(lent, t.id()) })
	for _, t := range v.tables {
		t.snapshot.replaceSegments(own)
		for _, pinned := range t.pins {
			pinned.snapshot.replaceSegments(own)
		}
	}
	b.Txn = &Txn{store: w.store, origin: v, base: v, version: v, lane: lane.after(lender.lastRowID.Load())}
	return b, nil
}

// replaceSegments is for a snapshot that has just been read from a record.
func (s *Snapshot) replaceSegments(by map[*storedSegment]*storedSegment) {
	for i, p := range s.parts {
		s.parts[i].segment = by[p.segment]
	}
}

// whereabouts says where the file of a segment in a lender's record is.
type whereabouts struct {
	of     *storedSegment
	origin *remote.Origin
	// object has no size yet if it is in a depot.
	object remote.Object
}

func (w *Workshop) locate(folder string, files []File, p *replayer) (all []whereabouts) {
	for _, f := range files {
		all = append(all, whereabouts{p.segments[f.Serial], w.depots, remote.Object{Location: objstore.Join(folder, f.Name())}})
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, def := range p.version.catalog.Tablespaces() {
		for _, g := range p.segments {
			if g.cold == nil || g.cold.tablespace != def.ID {
				continue
			}
			if w.tablespaces[def.Location] == nil {
				w.tablespaces[def.Location] = &tablespace{store: w.store, location: def.Location, origin: remote.NewOrigin("", nil)}
			}
			space := w.tablespaces[def.Location]
			space.configure(def)
			all = append(all, whereabouts{g, space.origin, remote.Object{Location: space.locate(g.cold.name), Size: g.cold.size}})
		}
	}
	return all
}

// openSegments returns the workshop's own for each segment of a record.
func (b *Borrowing) openSegments(ctx context.Context, files []whereabouts, p *replayer) (map[*storedSegment]*storedSegment, error) {
	w, own := b.workshop, map[*storedSegment]*storedSegment{}
	for _, f := range files {
		b.held = append(b.held, w.hold(f.object.Location))
	}
	err := parallel.Each(ctx, len(files), mostOpening, func(ctx context.Context, i int) error {
		held, g := b.held[i], files[i].of
		held.opening.Lock()
		defer held.opening.Unlock()
		if held.segment != nil {
			return nil
		}
		data, err := w.openFile(ctx, files[i], p.forms[g.serial], p.rows[g.serial])
		if err == nil {
			held.segment = w.take(g, data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, f := range files {
		own[f.of] = b.held[i].segment
	}
	for _, g := range p.segments {
		if own[g] == nil {
			own[g] = w.take(g, g.Segment)
		}
	}
	return own, nil
}

func (w *Workshop) openFile(ctx context.Context, f whereabouts, form segment.Form, rows int) (*segment.Segment, error) {
	if f.object.Size == 0 {
		err := f.origin.Do(ctx, func(objects objstore.Store) error {
			found, err := objects.Stat(ctx, f.object.Location)
			f.object.Size = found.Size
			return err
		})
		if err != nil {
			return nil, sqlerr.New(sqlerr.IOError, "a worker cannot read %s: %v", f.object.Location, err)
		}
	}
	data, err := segment.OpenSource(ctx, &coldSource{File: w.store.coldCache.Open(f.origin, f.object)}, f.object.Location, form, rows)
	if err == nil {
		data.UseCache(w.store.blocks)
	}
	return data, err
}

// take makes a segment of a lender's record the workshop's. Its indexes have every row, since loans come in any order.
func (w *Workshop) take(g *storedSegment, data *segment.Segment) *storedSegment {
	g.Segment, g.store, g.serial, g.visible = data, w.store, w.store.lastSerial.Add(1), rowset.First(data.Rows())
	g.cold = nil    // which is for a store that keeps stubs
	g.refs.Store(1) // which keeps the janitor from it
	return g
}

func (w *Workshop) hold(location string) *borrowedSegment {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	held := w.open[location]
	if held == nil {
		held = &borrowedSegment{location: location}
		w.open[location] = held
	} else if held.users == 0 {
		w.idle.Remove(held.place)
		w.idleBytes -= held.segment.FileBytes()
	}
	held.users++
	return held
}

// giveBack undoes hold, and closes the segments that have been idle longest, as far as there are too many.
func (w *Workshop) giveBack(segments []*borrowedSegment) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, held := range segments {
		switch held.users--; {
		case held.users > 0:
		case held.segment == nil:
			delete(w.open, held.location)
		case held.segment.Damaged():
			w.closeLocked(held)
		default:
			held.place = w.idle.PushBack(held)
			w.idleBytes += held.segment.FileBytes()
		}
	}
	for w.idle.Len() > 0 && (w.idle.Len() > mostIdle || w.idleBytes > w.idleLimit) {
		held := w.idle.Remove(w.idle.Front()).(*borrowedSegment)
		w.idleBytes -= held.segment.FileBytes()
		w.closeLocked(held)
	}
}

func (w *Workshop) closeLocked(held *borrowedSegment) {
	delete(w.open, held.location)
	if err := w.store.forget(held.segment); err != nil {
		w.store.logger.Warn("the indexes of an unused segment stay until the next start", zap.Error(err))
	}
}

// Return puts the files that the transaction has written in a depot, and returns the rest of what Loan.Adopt needs.
func (b *Borrowing) Return(ctx context.Context, depot Depot) ([]byte, error) {
	t := b.Txn
	if err := t.closeDrafts(func(*draft) bool { return true }); err != nil {
		return nil, err
	}
	w := new(field.Writer)
	w.Uint(t.lane.last)
	for i, ours := range t.version.tables {
		if t.base.shares(i, ours) {
			continue
		}
		lent := t.base.state(ours.id())
		w.Int(int(ours.id()))
		if w.Flag(ours.progressStamp != lent.progressStamp) {
			w.Bytes(ours.progress)
		}
		(&tableEncoder{w: w, old: lent}).snapshot(ours.snapshot, lent.snapshot)
	}
	files, err := t.store.deposit(ctx, depot, t.version.filesSince(t.base))
	return (&Shipment{Records: [][]byte{w.Data}, Files: files}).Marshal(), err
}

// Close ends the transaction.
func (b *Borrowing) Close() {
	b.Txn.Rollback()
	b.workshop.giveBack(b.held)
}
