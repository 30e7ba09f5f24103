package mirror

import "sync/atomic"

// laneWidth is the number of consecutive row ids that fall to one lane. No write takes more at once.
const laneWidth = 1 << 20

// Lane is one of several that divide the unused row ids among the borrowers of a loan, in turn.
type Lane struct {
	Number int `json:"number"`
	Of     int `json:"of"`
}

// laneIDs gives out the row ids of a lane.
type laneIDs struct {
	// last is the greatest that has been given out, and the next is after cursor unless that is past end.
	last, cursor, end uint64
	// gap is the number of ids of the other lanes, between two runs of this one's.
	gap uint64
}

func (l Lane) after(last uint64) *laneIDs {
	cursor := last + uint64(l.Number)*laneWidth
	return &laneIDs{last: last, cursor: cursor, end: cursor + laneWidth, gap: uint64(l.Of-1) * laneWidth}
}

// takeRowIDs reserves n consecutive ids, and returns the one before them.
func (t *Txn) takeRowIDs(n uint64) uint64 {
	l := t.lane
	if l == nil {
		return t.store.lastRowID.Add(n) - n
	}
	if l.cursor+n > l.end && l.gap > 0 {
		l.cursor = l.end + l.gap
		l.end = l.cursor + laneWidth
	}
	l.cursor += n
	l.last = l.cursor
	return l.cursor - n
}

// raise makes a counter at least as great as a value.
func raise(counter *atomic.Uint64, least uint64) {
	for last := counter.Load(); last < least && !counter.CompareAndSwap(last, least); {
		last = counter.Load()
	}
}
