package replication

import (
	"context"
	"encoding/json"
	"path"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	leasePurpose = "lease"
	// slowestRenewal bounds the time between two renewals, and so how old tarn.replication's news of a replica is.
	slowestRenewal = 5 * time.Second
)

// lease keeps every file of the versions from Oldest on. It lasts for Duration from when the writer first reads it, by the
// writer's clock alone.
type lease struct {
	Oldest   uint64        `json:"oldest"`
	Duration time.Duration `json:"duration"`
	// Written makes each renewal differ from the last.
	Written time.Time `json:"written"`

	Host    string        `json:"host"`
	Commit  uint64        `json:"commit"`
	Lag     time.Duration `json:"lag"`
	Failure string        `json:"failure,omitempty"`
}

func (s *stream) putLease(ctx context.Context, name string, l lease) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return s.Location.Put(ctx, leasePurpose, path.Join(leasesFolder, name), data)
}

// leaseBoard is the leases as a writer last read them.
type leaseBoard struct {
	mutex sync.Mutex
	held  map[string]heldLease
}

type heldLease struct {
	lease
	seen time.Time
}

func (b *leaseBoard) all() map[string]heldLease {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.held
}

// read returns the leases that hold, and the names of those that have expired.
func (b *leaseBoard) read(ctx context.Context, s *stream) (held map[string]heldLease, expired []string, _ error) {
	names, err := s.list(ctx, leasesFolder)
	if err != nil {
		return nil, nil, err
	}
	before, held := b.all(), map[string]heldLease{}
	for _, name := range names {
		var l heldLease
		data, err := s.Location.Get(ctx, leasePurpose, path.Join(leasesFolder, name))
		switch {
		case isGone(err):
			continue
		case sqlerr.Is(err, sqlerr.DataCorrupted) || err == nil && json.Unmarshal(data, &l.lease) != nil:
			l.lease = lease{Duration: s.Lease, Failure: "its lease cannot be read"}
		case err != nil:
			return nil, nil, err
		}
		was, known := before[name]
		if l.seen = time.Now(); known && was.Written.Equal(l.Written) {
			l.seen = was.seen
		}
		if held[name] = l; l.expired() {
			expired = append(expired, name)
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.held = held
	return held, expired, nil
}

func (l heldLease) expired() bool { return time.Since(l.seen) > l.Duration }

func (s *stream) removeLeases(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := s.Location.Objects.Delete(ctx, s.Location.Join(leasesFolder, name)); err != nil {
			return err
		}
		s.Logger.Warn("the lease of a silent replica has expired", zap.String("lease", name))
	}
	return nil
}
