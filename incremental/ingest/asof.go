package ingest

import (
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// checkpoint says that a position covered the whole topic at a time.
type checkpoint struct {
	position changelog.Position
	at       time.Time
}

// AsOf returns the last time at which the table, as a version has it, is known to have held all of its topic. It is
// zero if it has not caught up since the daemon started.
func (m *Manager) AsOf(version *mirror.Version, id catalog.ID) time.Time {
	f := m.current()[id]
	position, err := changelog.ParsePosition(version.Progress(id))
	if f == nil || err != nil {
		return time.Time{}
	}
	return f.state().asOf(position)
}

func (s state) asOf(position changelog.Position) (asOf time.Time) {
	if s.reader != nil {
		asOf = s.reader.AsOf(position)
	}
	if s.caughtUp.at.After(asOf) && position.Behind(extentOf(s.caughtUp.position)) == 0 {
		return s.caughtUp.at
	}
	return asOf
}
