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

// note records the progress before a step of building, or with none that the building has paused.
func (p *paces) note(def *catalog.Table, index catalog.Index, progress IndexProgress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := paceKey{def.ID, fingerprint(def, index)}
	if start, known := p.starts[key]; progress.BuiltRows == progress.Rows {
		delete(p.starts, key)
	} else if !known || progress.BuiltRows < start.built {
		if p.starts == nil {
			p.starts = map[paceKey]paceStart{}
		}
		p.starts[key] = paceStart{time.Now(), progress.BuiltRows}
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
