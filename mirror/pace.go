package mirror

import (
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
)

// paces remembers when the builds that are under way began, in order to tell when they will end.
type paces struct {
	mu     sync.Mutex
	starts map[paceKey]paceStart
}

type paceKey struct {
	table       catalog.ID
	fingerprint uint64
}

type paceStart struct {
	time  time.Time
	built int64
}

// note records a step of building. A build is timed from the end of its first step until one finds no work.
func (p *paces) note(snapshot *Snapshot, index catalog.Index, worked bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := paceKey{snapshot.def.ID, fingerprint(snapshot.def, index)}
	if _, known := p.starts[key]; !worked {
		delete(p.starts, key)
	} else if !known {
		if p.starts == nil {
			p.starts = map[paceKey]paceStart{}
		}
		p.starts[key] = paceStart{time.Now(), snapshot.IndexProgress(index).BuiltRows}
	}
}

// IndexingTimeLeft returns how long an index with some progress will take to cover the other rows, at its pace so far.
func (s *Snapshot) IndexingTimeLeft(index catalog.Index, progress IndexProgress) (left time.Duration, known bool) {
	if progress.BuiltRows == progress.Rows {
		return 0, true
	}
	p := &s.parts[0].segment.store.paces
	p.mu.Lock()
	defer p.mu.Unlock()
	start, known := p.starts[paceKey{s.def.ID, fingerprint(s.def, index)}]
	if !known || progress.BuiltRows <= start.built {
		return 0, false
	}
	return time.Duration(float64(time.Since(start.time)) * float64(progress.Rows-progress.BuiltRows) / float64(progress.BuiltRows-start.built)), true
}

// forget drops what is remembered of the tables that a catalog lacks.
func (p *paces) forget(c *catalog.Catalog) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.starts {
		if c.Table(key.table) == nil {
			delete(p.starts, key)
		}
	}
}
