package embedded

import (
	"context"
	"sync"
	"testing"

	"github.com/tarndb/tarn/daemon"
)

// Sharing returns the adjustment that gives a daemon a new folder as its shared location.
func Sharing(t testing.TB) func(*daemon.Config) {
	folder := t.TempDir()
	return func(c *daemon.Config) { c.Sharing.Location, c.Sharing.Key = folder, "the key of one test's daemon" }
}

// Shared returns the daemon's shared location.
func (s *Server) Shared() string { return s.config.Sharing.Location }

// StartWorker returns once a new worker can be given the daemon's jobs. It runs until stop, or the end of the test.
// From then on the embedded broker keeps its address across restarts.
func (s *Server) StartWorker(t testing.TB, name string, adjust ...func(*daemon.Config)) (stop func()) {
	t.Helper()
	if s.config.EmbeddedKafka != "" {
		s.config.EmbeddedKafka = s.Brokers()[0]
	}
	config := s.config
	config.DataDir, config.Sharing.WorkerName = t.TempDir(), name
	for _, change := range adjust {
		change(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- daemon.RunWorker(ctx, config, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		cancel()
		t.Fatalf("worker %s: %v", name, err)
	}
	stop = sync.OnceFunc(func() {
		if cancel(); <-ended != nil {
			t.Errorf("worker %s did not stop cleanly", name)
		}
	})
	t.Cleanup(stop)
	return stop
}
