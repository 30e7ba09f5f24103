package mirror

import (
	"context"
	"math"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Outbox takes a store's commits to other machines. A commit is visible, and acknowledged, only once it is shipped.
type Outbox interface {
	Depot
	// Send returns when a shipment, whose files are in the depot, is durable elsewhere.
	Send(ctx context.Context, shipment *Shipment) error
	// Horizon fails if another writer has taken over, or if that cannot be ruled out. Otherwise it returns a commit
	// number such that no other store reads an earlier version, or ever will.
	Horizon(ctx context.Context) (uint64, error)
	// Confirm fails if another writer has taken over, or if that cannot be ruled out.
	Confirm(ctx context.Context) error
}

// Confirm returns nil if the store is still the one that writes its tables. Call it before changing anything
// outside the data directory in their name. It may cost a round trip to Kafka.
func (s *Store) Confirm(ctx context.Context) error {
	if s.follows {
		return errFollows
	}
	if outbox := s.outbox.Load(); outbox != nil {
		return (*outbox).Confirm(ctx)
	}
	return nil
}

// Horizon is Confirm for one who deletes files that replicas read. A file that the version with some number lacks, and
// that no later one can have, may go if the number is at most the horizon. To sweep, list the files first.
func (s *Store) Horizon(ctx context.Context) (uint64, error) {
	if s.follows {
		return 0, errFollows
	}
	if outbox := s.outbox.Load(); outbox != nil {
		return (*outbox).Horizon(ctx)
	}
	return math.MaxUint64, nil
}

var errFollows = sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot write to a read replica").WithHint("Connect to the writer.")
