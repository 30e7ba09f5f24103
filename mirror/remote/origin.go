package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/objstore"
)

// mostDownloads bounds the requests in flight for one origin, and with them the memory that they fill.
const mostDownloads = 24

// Origin is an object store, with what is known of its health. It is safe for concurrent use.
type Origin struct {
	downloads chan struct{}

	mu     sync.Mutex
	name   string
	store  objstore.Store
	health Health
}

// Health says whether an origin's last request failed.
type Health struct {
	// Failure is nil if it did not.
	Failure error
	// Since is when requests began to fail, and Latest when one last did.
	Since, Latest time.Time
	// Failures counts all that ever have.
	Failures int64
}

// NewOrigin returns an origin that errors call by the name, such as `tablespace "archive"`.
func NewOrigin(name string, store objstore.Store) *Origin {
	return &Origin{name: name, store: store, downloads: make(chan struct{}, mostDownloads)}
}

// Change gives the origin another name, or another way to the same objects.
func (o *Origin) Change(name string, store objstore.Store) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.name, o.store = name, store
}

// Name returns what errors call the origin.
func (o *Origin) Name() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.name
}

// Health returns the origin's state.
func (o *Origin) Health() Health {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.health
}

// Do makes a request, and notes how it went. An answer about one object, such as that it is missing, shows health.
func (o *Origin) Do(ctx context.Context, request func(objstore.Store) error) error {
	o.mu.Lock()
	store := o.store
	o.mu.Unlock()
	err := request(store)
	if errors.Is(ctx.Err(), context.Canceled) {
		return err
	} else if err != nil && ctx.Err() != nil {
		err = errSilent
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil || isLoss(err) {
		o.health = Health{Failures: o.health.Failures}
		return err
	}
	if o.health.Latest = time.Now(); o.health.Failure == nil {
		o.health.Since = o.health.Latest
	}
	o.health.Failure = err
	o.health.Failures++
	return err
}
