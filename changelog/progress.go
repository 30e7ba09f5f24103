package changelog

import "maps"

// Transactions is how far a table is in its source's transactions.
type Transactions struct {
	Topic string `json:"topic"`
	// Read is the position in the transaction topic.
	Read Position `json:"read"`
	// Joined says that the table is committed together with the others of the transaction topic.
	Joined bool `json:"joined,omitempty"`
	// The table's own topic may lack events of the transactions that end before the offset ExactFrom, because of
	// compaction or because the table began at Start.
	ExactFrom int64  `json:"exact_from,omitempty"`
	Start     string `json:"start,omitempty"`

	// Last is the last transaction applied, with the Time of its commit and the greatest LSN of its events for the table.
	Last Stamp  `json:"last"`
	Time int64  `json:"time,omitempty"`
	LSN  uint64 `json:"lsn,omitempty"`
	// Elsewhere has the last position in each domain but that of Last.
	Elsewhere map[uint32]uint64 `json:"elsewhere,omitempty"`
	// Counted says that some END has named the table, and First is the position of the first that was read.
	Counted bool   `json:"counted,omitempty"`
	First   uint64 `json:"first,omitempty"`
}

// Clone returns a copy that shares no memory with t, which may be nil.
func (t *Transactions) Clone() *Transactions {
	if t == nil {
		return nil
	}
	c := *t
	c.Read, c.Elsewhere = t.Read.Clone(), maps.Clone(t.Elsewhere)
	return &c
}

// Covers reports whether the transactions that are applied reach as far as a stamp.
func (t *Transactions) Covers(s Stamp) bool {
	if s.Domain == t.Last.Domain {
		return s.Position <= t.Last.Position
	}
	position, known := t.Elsewhere[s.Domain]
	return known && s.Position <= position
}

// Pass notes that a transaction is applied.
func (t *Transactions) Pass(end *Boundary, counted bool) {
	if t.Last.Domain == 0 {
		t.First = end.Position
	} else if t.Last.Domain != end.Domain {
		if t.Elsewhere == nil {
			t.Elsewhere = map[uint32]uint64{}
		}
		t.Elsewhere[t.Last.Domain] = t.Last.Position
	}
	t.Last, t.Time, t.Counted = end.Stamp, end.Time, t.Counted || counted
}
