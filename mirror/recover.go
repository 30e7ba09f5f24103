package mirror

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// recover makes the last durable version visible. It reads the log and each segment's footer, and no more.
func (s *Store) recover() error {
	names, err := s.fs.List(s.segmentDir())
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		suffix := filepath.Ext(name)
		return !segment.IsSuffix(suffix) && suffix != stubSuffix && suffix != extractSuffix
	})
	exists, err := commitlog.Check(s.fs, s.dir)
	switch {
	case err != nil:
		return err
	case !exists && len(names) > 0:
		return sqlerr.New(sqlerr.DataCorrupted, "data directory %s has segments, but no commit log", s.dir).
			WithHint("Restore the data directory from a copy.")
	case !exists:
		return s.initialize()
	}
	p := s.newReplayer()
	torn, err := commitlog.Replay(s.fs, s.dir, p.apply)
	if err != nil {
		return err
	}
	if torn > 0 {
		s.logger.Warn("the commit log ends in an unfinished write, which is dropped", zap.Int("bytes", torn))
	}
	used, err := s.openSegments(p)
	if err != nil {
		return err
	}
	s.visible = p.version.hold(p.version.number)
	s.counters.keepOnly(s.visible.catalog)
	s.sweepSidecars()
	if err := s.coldCache.RemoveStale(); err != nil {
		s.logger.Warn("the cache of an earlier run stays on the disk", zap.Error(err))
	}
	for _, name := range names {
		if path := s.fs.PathJoin(s.segmentDir(), name); used[path] == nil {
			if err := s.fs.Remove(path); err != nil {
				s.logger.Warn("an unused segment stays until the next start", zap.String("path", path), zap.Error(err))
			}
		}
	}
	return nil
}

func (s *Store) initialize() error {
	s.visible = s.emptyVersion().hold(0)
	s.reserveIDs(s.visible.catalog)
	return s.checkpointLocked(s.visible)
}

// openSegments opens the files of the replayed version, and returns them by path. A damaged one fails only
// the reads that need it.
func (s *Store) openSegments(p *replayer) (opened map[string]*segment.Segment, err error) {
	opened = map[string]*segment.Segment{}
	s.noteTablespaces(p.version)
	for _, t := range p.version.tables {
		t.eachPart(func(in part) {
			g := in.segment
			g.visible, g.recovered = g.visible.Union(in.live), true
			if s.follows {
				g.visible = rowset.First(p.rows[g.serial])
			}
			if g.Segment != nil || err != nil {
				return
			}
			if g.Segment, err = p.open(context.Background(), g); g.Segment == nil {
				return
			}
			if err != nil {
				s.logger.Error("a table has lost data", zap.String("table", t.snapshot.def.Name), zap.Error(err))
			}
			for _, path := range g.localFiles() {
				opened[path], err = g.Segment, nil
			}
		})
	}
	if err != nil {
		for _, data := range opened {
			err = errors.Join(err, data.Close())
		}
	}
	return opened, err
}

// open opens the file of a replayed segment, as segment.Open does. The store has noted the version's tablespaces.
func (p *replayer) open(ctx context.Context, g *storedSegment) (*segment.Segment, error) {
	s, form, rows := p.store, p.forms[g.serial], p.rows[g.serial]
	if g.cold != nil {
		return s.openCold(ctx, g.serial, g.cold, form, rows)
	}
	return segment.Open(s.fs, s.segmentPath(g.serial, form), form, rows)
}
