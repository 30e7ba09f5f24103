package mirror

import (
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/remote"
)

// TablespaceState describes a tablespace of the latest version.
type TablespaceState struct {
	catalog.Tablespace
	// Prefix is the location beneath which this data directory writes.
	Prefix string
	// Failure is why requests or work fail, or nil. Since is when requests began to, or zero.
	Failure error
	Since   time.Time
	// Segments and Bytes count what tables have there. Arriving and Leaving count the bytes that are yet to be moved.
	Segments                 int
	Bytes, Arriving, Leaving int64
	// Unused counts the objects that are yet to be deleted.
	Unused int
	// Uploaded and Failures count bytes and requests since the store was opened.
	Uploaded, Failures int64
}

// Tablespaces describes the tablespaces, in order of ID.
func (s *Store) Tablespaces() (states []TablespaceState) {
	v := s.Pin()
	defer v.Release()
	s.noteTablespaces(v)
	for _, def := range v.catalog.Tablespaces() {
		t := s.tablespaces.find(def.ID)
		if t == nil {
			continue
		}
		health := t.origin.Health()
		state := TablespaceState{Tablespace: def, Failure: health.Failure, Since: health.Since, Uploaded: t.uploaded.Load(), Failures: health.Failures}
		t.mu.Lock()
		if state.Prefix, state.Unused = t.locate(t.tenancy.Prefix), len(t.unused); state.Failure == nil {
			state.Failure = t.failure
		}
		t.mu.Unlock()
		for _, stored := range v.tables {
			state.count(stored.snapshot)
		}
		states = append(states, state)
	}
	return states
}

func (state *TablespaceState) count(s *Snapshot) {
	wanted := s.def.Storage.Tablespace == state.Name
	for _, p := range s.parts {
		switch c := p.segment.cold; {
		case c != nil && c.tablespace == state.ID:
			if state.Segments, state.Bytes = state.Segments+1, state.Bytes+c.size; !wanted {
				state.Leaving += c.size
			}
		case wanted:
			state.Arriving += p.segment.FileBytes()
		}
	}
}

// CacheStats describes the cache of the blocks of cold segments.
func (s *Store) CacheStats() remote.Stats { return s.coldCache.Stats() }
