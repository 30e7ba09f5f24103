package shared

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/tarndb/tarn/mirror"
)

// slowestUpload is the age at which the temporary file of an upload to a folder counts as abandoned.
const slowestUpload = time.Hour

// Sweeper removes from a store's depot the files that neither the store nor any replica needs.
type Sweeper struct {
	depot *Depot
	store *mirror.Store
	// unused has, for each file that the store does not hold, the commit at which that was first seen.
	unused map[string]uint64
}

// NewSweeper returns a sweeper of the depot to which a store ships.
func NewSweeper(depot *Depot, store *mirror.Store) *Sweeper {
	return &Sweeper{depot: depot, store: store}
}

// Sweep notes the files that are unused, and removes those of them that were so before and are behind the horizon. It lists
// them before it asks for the horizon, so a writer that has been fenced never sees one of its successor's.
func (s *Sweeper) Sweep(ctx context.Context) error {
	objects := s.depot.location.Objects
	files, err := objects.List(ctx, s.depot.folder, false)
	if err != nil {
		return err
	}
	held, version := s.store.Held(), s.store.Pin()
	version.Release()
	unused, due := map[string]uint64{}, []string(nil)
	for _, file := range files {
		name := path.Base(file.Location)
		if file.IsFolder || held[name] || strings.HasPrefix(name, ".") && time.Since(file.Modified) < slowestUpload {
			continue
		}
		unused[file.Location] = version.Number()
		if since, seen := s.unused[file.Location]; seen {
			unused[file.Location], due = since, append(due, file.Location)
		}
	}
	if s.unused = unused; len(due) == 0 {
		return nil
	}
	horizon, err := s.store.Horizon(ctx)
	for _, location := range due {
		if err == nil && unused[location] <= horizon {
			err = objects.Delete(ctx, location)
		}
	}
	return err
}
