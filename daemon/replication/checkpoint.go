package replication

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// The folders of the shared location.
const checkpointsFolder, recordsFolder, leasesFolder = "checkpoints", "records", "leases"

const checkpointPurpose = "checkpoint"

// checkpoint is the whole store at a position. The zero value is the empty store at the start of the stream.
type checkpoint struct {
	position
	shipment *mirror.Shipment
}

// checkpointName is greater for a later position, even if the topic has been made anew.
func (p *position) checkpointName() string {
	return fmt.Sprintf("%010d-%020d", p.term().Epoch, p.Commit)
}

// list returns the names in a folder, in order.
func (s *stream) list(ctx context.Context, folder string) (names []string, _ error) {
	objects, err := s.Location.Objects.List(ctx, s.Location.Join(folder), false)
	for _, object := range objects {
		if name := path.Base(object.Location); !object.IsFolder && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names, err
}

func (s *stream) latestCheckpoint(ctx context.Context) (c checkpoint, _ error) {
	names, err := s.list(ctx, checkpointsFolder)
	if err != nil || len(names) == 0 {
		return c, err
	}
	data, err := s.Location.Get(ctx, checkpointPurpose, path.Join(checkpointsFolder, slices.Max(names)))
	if err == nil {
		data, err = unpack(data, &c.position)
	}
	if err == nil {
		c.shipment, err = mirror.ParseShipment(data)
	}
	if sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
		err = refusal{sqlerr.From(err)}
	}
	return c, err
}

func (s *stream) putCheckpoint(ctx context.Context, c checkpoint) error {
	return s.Location.Put(ctx, checkpointPurpose, path.Join(checkpointsFolder, c.checkpointName()), pack(c.position, c.shipment.Marshal()))
}

// recordsName names a body that is too large for a message. It starts with its last commit.
func recordsName(commit uint64, termID string) string { return fmt.Sprintf("%020d-%s", commit, termID) }

// shipmentOf returns the body of a message that moves the store on.
func (s *stream) shipmentOf(ctx context.Context, m *message) (*mirror.Shipment, error) {
	if m.Object == "" {
		return mirror.ParseShipment(m.body)
	}
	body, err := s.Location.Get(ctx, recordsPurpose, path.Join(recordsFolder, m.Object))
	if err != nil {
		return nil, err
	}
	return mirror.ParseShipment(body)
}

// removeBefore removes what a folder has under names that are less than one.
func (s *stream) removeBefore(ctx context.Context, folder, kept string) error {
	names, err := s.list(ctx, folder)
	for _, name := range names {
		if name < kept && err == nil {
			err = s.Location.Objects.Delete(ctx, s.Location.Join(folder, name))
		}
	}
	return err
}

func isGone(err error) bool { return errors.Is(err, objstore.ErrGone) }
