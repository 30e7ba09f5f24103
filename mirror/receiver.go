package mirror

// A replica puts the records that it receives in a log of its own, and shows their version once that is synced. So it
// restarts as any store does, no earlier than anything that it has shown, and is a writer if it is opened as one.

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/rowset"
)

// downloads is how many files a receiver fetches at once.
const downloads = 4

// Receiver applies a writer's shipments to a store that follows. A store has one, and one Apply at a time.
type Receiver struct {
	store *Store

	mutex sync.Mutex
	// staged holds the files of the next version, so that an Apply that fails need not fetch them all again.
	staged []*storedSegment
	// shown lists the versions that may still be in use, oldest first. It does not hold them.
	shown []*Version
}

// NewReceiver returns the store's receiver, which is closed before the store is.
func (s *Store) NewReceiver() *Receiver {
	v := s.Pin()
	defer v.Release()
	return &Receiver{store: s, shown: []*Version{v}}
}

// Oldest returns the number of the oldest version that is in use.
func (r *Receiver) Oldest() uint64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.forgetLocked()
	return r.shown[0].number
}

func (r *Receiver) forgetLocked() {
	latest := r.shown[len(r.shown)-1]
	r.shown = slices.DeleteFunc(r.shown, func(v *Version) bool { return v != latest && v.refs.Load() == 0 })
}

// Apply takes the store to the version after some consecutive shipments, or leaves it as it is. Of the files that they
// name, it fetches those that this version has and the store has not.
func (r *Receiver) Apply(ctx context.Context, depot Depot, shipments []*Shipment) error {
	s := r.store
	head := s.Pin()
	defer head.Release()
	p, files := s.newReplayer(), map[uint64]File{}
	p.version, p.live = head.clone(), true
	var records [][]byte
	whole := false
	for _, shipment := range shipments {
		if shipment.Whole {
			p.version, whole = nil, true
		}
		for _, record := range shipment.Records {
			if err := p.apply(record); err != nil {
				return sqlerr.New(sqlerr.DataCorrupted, "a shipment does not apply: %w", err)
			}
		}
		for _, f := range shipment.Files {
			files[f.Serial] = f
		}
		records = append(records, shipment.Records...)
	}
	s.noteTablespaces(p.version)
	if err := r.fetch(ctx, depot, p, files, r.reuse(head, p.version)); err != nil {
		return ioError(err, "fetch a segment")
	}
	r.handOverIndexes()
	next := p.version.hold(p.version.number)
	r.unstage()
	if err := s.receive(next, records, whole); err != nil {
		return ioError(err, "write the commit log")
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.shown = append(r.shown, next)
	r.forgetLocked()
	return nil
}

// know lets a record name the segments that a table of a live version has.
func (p *replayer) know(t tableState) {
	t.eachPart(func(in part) {
		if g := in.segment; g.Segment != nil {
			p.segments[g.serial], p.rows[g.serial] = g, g.Rows()
		}
	})
}

// reuse puts the segments that the store has in place of their replayed twins, and returns the others that are new.
func (r *Receiver) reuse(head, next *Version) (added []*storedSegment) {
	for i, t := range next.tables {
		if head.shares(i, t) {
			continue
		}
		known := map[uint64]*storedSegment{}
		if old := head.table(t.id()); old != nil {
			old.eachPart(func(p part) { known[p.segment.serial] = p.segment })
		}
		snapshots := []*Snapshot{t.snapshot}
		for _, pinned := range t.pins {
			snapshots = append(snapshots, pinned.snapshot)
		}
		for _, snapshot := range snapshots {
			for at, p := range snapshot.parts {
				serial := p.segment.serial
				if known[serial] == nil {
					if known[serial] = r.revive(serial); known[serial] == nil {
						known[serial], added = p.segment, append(added, p.segment)
					}
				}
				// A part that differs is the replayer's own, so nobody else reads it.
				if known[serial] != p.segment {
					snapshot.parts[at].segment = known[serial]
				}
			}
		}
	}
	return added
}

// revive stages the segment with a serial if its file is in use, and otherwise returns nil once the file is gone.
func (r *Receiver) revive(serial uint64) *storedSegment {
	for {
		found, _ := r.store.resident.Load(serial)
		g, _ := found.(*storedSegment)
		if g == nil {
			return nil
		}
		if refs := g.refs.Load(); refs == 0 {
			time.Sleep(time.Millisecond) // The janitor has it.
		} else if g.refs.CompareAndSwap(refs, refs+1) {
			r.stage(g)
			return g
		}
	}
}

// fetch makes new segments ready for use. Their indexes cover all their rows, since a later record may bring back any.
func (r *Receiver) fetch(ctx context.Context, depot Depot, p *replayer, files map[uint64]File, added []*storedSegment) error {
	s := r.store
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for _, g := range added {
		rows, form := p.rows[g.serial], p.forms[g.serial]
		if g.visible = rowset.First(rows); g.Segment != nil {
			continue
		}
		group.Go(func() (err error) {
			if f, shipped := files[g.serial]; g.cold != nil {
				g.Segment, err = p.open(ctx, g)
			} else if shipped {
				g.Segment, err = s.download(ctx, depot, f, s.segmentPath(g.serial, form), form, rows)
			} else {
				err = sqlerr.New(sqlerr.DataCorrupted, "a shipment does not list the file of segment %d", g.serial)
			}
			if g.Segment == nil {
				return err
			}
			// Another segment may have the same file, and indexes of it.
			g.recovered = true
			g.sharesIndexes.Store(true)
			if s.retain(g); err != nil {
				s.release(g)
			} else {
				r.stage(g)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || len(r.staged) == 0 {
		return err
	}
	return durable.SyncDir(s.fs, s.segmentDir())
}

// handOverIndexes makes the staged segments the owners of what is stored under their nonces. A segment that has only
// changed its place so keeps its indexes.
func (r *Receiver) handOverIndexes() {
	if len(r.staged) == 0 {
		return
	}
	heirs := map[uint64]*storedSegment{}
	for _, g := range r.staged {
		if heir := heirs[g.Nonce()]; heir == nil || heir.serial < g.serial {
			heirs[g.Nonce()] = g
		}
	}
	for _, value := range r.store.resident.Range {
		if g := value.(*storedSegment); heirs[g.Nonce()] != nil {
			g.sharesIndexes.Store(heirs[g.Nonce()] != g)
		}
	}
}

func (r *Receiver) stage(g *storedSegment) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.staged = append(r.staged, g)
}

func (r *Receiver) unstage() {
	for _, g := range r.staged {
		r.store.release(g)
	}
	r.staged = nil
}

// Close lets go of what a failed Apply had fetched.
func (r *Receiver) Close() { r.unstage() }

// receive logs the records that lead to a held version, and makes it visible.
func (s *Store) receive(next *Version, records [][]byte, whole bool) (err error) {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	if whole || s.log.NeedsCheckpoint(s.limits.logBytes) {
		err = s.checkpointLocked(next)
	} else {
		err = s.log.Append(records)
	}
	if err != nil {
		s.doubtful = append(s.doubtful, next)
		return err
	}
	s.showLocked(next, 0).Release()
	return nil
}
