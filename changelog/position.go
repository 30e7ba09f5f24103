package changelog

import (
	"encoding/json"
	"slices"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	positionVersion = 1
	unknownEpoch    = -1

	recreateHint = "Take a new snapshot at the source; ALTER TABLE ... RESYNC then loads the table afresh."
)

// Identity tells a topic from any other, including an earlier one of the same name.
type Identity struct {
	Name    string `json:"topic"`
	Cluster string `json:"cluster_id"`
	ID      string `json:"topic_id"`
}

// Position is how much of a topic a table reflects. The zero value is the start of any topic.
type Position struct {
	Identity
	// Offsets has one for each partition that the topic is known to have.
	Offsets []Offset `json:"offsets"`
	// Transactions is nil unless the table has a transaction topic.
	Transactions *Transactions `json:"transactions,omitempty"`
}

// Offset is a place in a partition.
type Offset struct {
	// Next is the first offset that has not been read.
	Next int64 `json:"next"`
	// Epoch is the leader epoch of what was last read, by which a truncated log is noticed, or -1.
	Epoch int32 `json:"epoch"`
	// CaughtUp is when the reading was last at the partition's end, or else began, in Unix milliseconds; or 0.
	CaughtUp int64 `json:"caught_up,omitempty"`
	// thinned says that compaction had removed records from the batch that was last read.
	thinned bool
}

type storedPosition struct {
	Version int `json:"version"`
	Position
}

// ParsePosition is the inverse of Marshal. No bytes give the zero Position.
func ParsePosition(data []byte) (Position, error) {
	var stored storedPosition
	if len(data) > 0 && (json.Unmarshal(data, &stored) != nil || stored.Version != positionVersion) {
		return Position{}, sqlerr.New(sqlerr.DataCorrupted, "the stored position in the topic is not one that this version of tarn can read")
	}
	return stored.Position, nil
}

// Marshal returns the form in which a position is stored.
func (p Position) Marshal() []byte {
	data, _ := json.Marshal(storedPosition{positionVersion, p}) // Strings and integers always marshal.
	return data
}

// Clone returns a copy that shares no memory with p.
func (p Position) Clone() Position {
	return Position{p.Identity, slices.Clone(p.Offsets), p.Transactions.Clone()}
}

// Next returns the first offset of a partition that has not been read.
func (p Position) Next(partition int) int64 {
	if partition >= len(p.Offsets) {
		return 0
	}
	return p.Offsets[partition].Next
}

// Behind returns how many offsets lie between p and the given one for each partition.
func (p Position) Behind(ends []int64) int64 {
	var lag int64
	for partition, end := range ends {
		lag += max(end-p.Next(partition), 0)
	}
	return lag
}

// SkipTo moves each partition forward to the given offset, unless it is already there.
func (p *Position) SkipTo(offsets []int64) {
	p.grow(len(offsets))
	for partition, offset := range offsets {
		if offset > p.Offsets[partition].Next {
			p.Offsets[partition] = Offset{Next: offset, Epoch: unknownEpoch}
		}
	}
}

// Advance moves past a chunk. Partitions that are held back stay unknown, so that the next reader holds them back too.
func (p *Position) Advance(chunk *Chunk) {
	p.Identity = chunk.Topic.Identity
	p.grow(chunk.Topic.Partitions() - chunk.held)
	p.Offsets[chunk.Partition] = chunk.End
}

// Reach moves to a record within a chunk.
func (p *Position) Reach(chunk *Chunk, offset int64) {
	p.Advance(chunk)
	p.Offsets[chunk.Partition].Next = offset
}

func (p *Position) grow(partitions int) {
	for len(p.Offsets) < partitions {
		p.Offsets = append(p.Offsets, Offset{Epoch: unknownEpoch})
	}
}

// Check refuses a topic in which p's offsets mean nothing. One that does not exist passes, since a broker
// that is starting may say so for a time.
func (p Position) Check(t Topic) error {
	switch {
	case p.Identity == Identity{}:
	case p.Name != t.Name:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "its rows came from the topic %s", p.Name).WithHint(recreateHint)
	case p.Cluster != t.Cluster && p.Cluster != "" && t.Cluster != "":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "its rows came from the Kafka cluster %s, and the brokers are of %s", p.Cluster, t.Cluster).
			WithHint("Start tarn with the brokers that it had, or load the table afresh with ALTER TABLE ... RESYNC.")
	case t.Exists() && p.ID != t.ID && p.ID != "" && t.ID != "":
		return sqlerr.New(sqlerr.DataCorrupted, "data loss: the topic was deleted and made again, so its id is %s and not %s", t.ID, p.ID).WithHint(recreateHint)
	}
	return nil
}
