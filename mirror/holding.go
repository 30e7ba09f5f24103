package mirror

import (
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// Holding is the rows that a snapshot has in one segment. The segment can be read while the snapshot is pinned.
type Holding struct {
	Serial  uint64
	Segment *segment.Segment
	Live    rowset.Set
}

// Holdings returns the snapshot's rows by segment, oldest first.
func (s *Snapshot) Holdings() []Holding {
	holdings := make([]Holding, len(s.parts))
	for i, p := range s.parts {
		holdings[i] = Holding{p.segment.serial, p.segment.Segment, p.live}
	}
	return holdings
}

// Stamp returns a number that changes when the rows do, which compaction does not count as.
func (s *Snapshot) Stamp() uint64 { return s.stamp }
