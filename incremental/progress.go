package incremental

import (
	"encoding/binary"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// progress is what a refresh stores with a dynamic table's rows. A table that was never filled has none. Times are
// microseconds from 1970.
type progress struct {
	Fingerprint uint64
	// Time is that of the refresh, and AsOf that up to which it reflected the sources.
	Time, AsOf int64
	// FrozenUpTo is the latest start of a frozen partition. It never goes back, so no partition thaws by itself.
	FrozenUpTo int64
	// Alone says that the tables with freshness 'upstream' are not to follow this refresh.
	Alone bool
}

// progressSize is that of the stored form. In a mirror of a lake table, that comes after a warehouse.Mark.
const progressSize = 33

func (p progress) marshal() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, p) // every field has a fixed size
	return data
}

func progressOf(version *mirror.Version, id catalog.ID) (p progress, filled bool) {
	stored, order := version.Progress(id), binary.LittleEndian
	if len(stored) < progressSize {
		return p, false
	}
	stored = stored[len(stored)-progressSize:]
	word := func(i int) int64 { return int64(order.Uint64(stored[8*i:])) }
	return progress{order.Uint64(stored), word(1), word(2), word(3), stored[32] != 0}, true
}
