package mirror

import (
	"time"

	"github.com/tarndb/tarn/internal/memory"
)

// limits are the sizes at which the store changes what it does. Tests shrink them.
type limits struct {
	// inlineBytes is the largest segment that stays in memory and rides in the commit log.
	inlineBytes int
	// A transaction writes out a buffer that reaches bufferRows, and holds at most bufferBytes in all.
	bufferRows, bufferBytes int
	// logBytes is how much the log grows between checkpoints.
	logBytes   int
	indexBytes int64
	// blockBytes is the memory for decompressed blocks of segments.
	blockBytes int
	// keptRows is the size from which a segment's indexes are worth keeping in Badger.
	keptRows int
	// textBytes is the memory in which a full-text index is sorted.
	textBytes int

	// fanIn is the least number of segments that are merged for their number alone.
	fanIn int
	// A merge makes at most mergeRows rows of mergeBytes, and holds one column of columnBytes in memory.
	mergeRows, mergeBytes, columnBytes int
	// Segments up to smallBytes have a merger of their own, which a large merge does not hold up.
	smallBytes int
	// settledBytes is the size from which a segment is large enough.
	settledBytes int
	// quietAfter is how long a table goes unwritten before it is tidied.
	quietAfter time.Duration
	// renewEvery is how often the store shows that it is still the tenant of its prefix in a tablespace.
	renewEvery time.Duration
	// manual turns background compaction off.
	manual bool
}

func limitsFor(budget *memory.Budget) *limits {
	share := func(divisor, least, most int64) int { return int(min(max(budget.Limit()/divisor, least), most)) }
	return &limits{
		inlineBytes: 512 << 10,
		bufferRows:  1 << 20, bufferBytes: share(8, 4<<20, 64<<20),
		logBytes:   32 << 20,
		indexBytes: int64(share(3, 8<<20, 16<<30)),
		blockBytes: share(32, 2<<20, 128<<20),
		keptRows:   16 << 10,
		textBytes:  share(16, 8<<20, 384<<20),
		fanIn:      10,
		mergeRows:  2 << 20, mergeBytes: 512 << 20, columnBytes: share(8, 8<<20, 128<<20),
		smallBytes:   1 << 20,
		settledBytes: 48 << 20,
		quietAfter:   3 * time.Second,
		renewEvery:   time.Minute,
	}
}

// shrunk divides the limits as Options.Shrink says.
func (l *limits) shrunk(divisor int) *limits {
	if divisor > 1 {
		for _, size := range []*int{&l.inlineBytes, &l.bufferRows, &l.logBytes, &l.keptRows, &l.smallBytes, &l.settledBytes} {
			*size /= divisor
		}
		l.quietAfter /= time.Duration(divisor)
		l.renewEvery /= time.Duration(divisor)
	}
	return l
}
