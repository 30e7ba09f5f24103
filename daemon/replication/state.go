package replication

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/durable"
)

// The parts that a data directory can have.
const (
	writerRole  = "writer"
	replicaRole = "replica"
)

// state is what a data directory remembers of its part in a stream. It has no role if it has had none.
type state struct {
	Role string `json:"role"`
	// Identity is the stream's, once that is known.
	Identity string `json:"identity,omitempty"`
	// Term is one in which the store's latest commit was part of the history, or is about to be.
	Term string `json:"term,omitempty"`
	// Claim is the term that a writer may have begun since.
	Claim string `json:"claim,omitempty"`
	// Lease names a replica's lease.
	Lease string `json:"lease,omitempty"`
}

func readState(disk vfs.FS, path string) (s state, _ error) {
	data, err := durable.ReadSealed(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	err = json.Unmarshal(data, &s)
	return s, err
}

func (s *stream) saveState(next state) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return durable.WriteSealed(s.FS, s.StateFile, data)
}

// RefuseAlone fails if a data directory has a part in a stream. Run by itself, it would share its sinks, its
// tablespaces and its published tables with a writer that does not know of it.
func RefuseAlone(disk vfs.FS, stateFile string) error {
	switch s, err := readState(disk, stateFile); s.Role {
	case writerRole:
		return refuse("Start it with --ship. To stop shipping for good, make sure that no other writer has taken over, and delete "+stateFile+".",
			"the data directory is that of a writer which ships its commits")
	case replicaRole:
		return refuse("Start it with --follow, or with --ship to make it the writer.", "the data directory is that of a read replica")
	default:
		return err
	}
}
