package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/objstore/faulty"
	"github.com/tarndb/tarn/internal/sqlerr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is one object in a faulty store, and a cache before it.
type rig struct {
	*File
	t       *testing.T
	disk    vfs.FS
	store   *faulty.Store
	content []byte
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, blocks int, options Options) *rig {
	r := &rig{t: t, disk: vfs.NewMem(), content: make([]byte, blocks*BlockSize-1000)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.content)
	folder, err := objstore.Open("/bucket", objstore.Options{FS: vfs.NewMem()})
	check(t, err)
	r.store = faulty.New(folder)
	check(t, folder.Put(t.Context(), "/bucket/object", r.content))
	var summer Summer
	_, _ = io.CopyBuffer(&summer, struct{ io.Reader }{bytes.NewReader(r.content)}, make([]byte, 100_000))
	budget := memory.NewBudget(1 << 30)
	cache := NewCache(r.disk, "data", budget, options)
	t.Cleanup(func() {
		check(t, cache.Close())
		if names, _ := r.disk.List("data"); budget.Used() != 0 || len(names) > 0 {
			t.Errorf("a closed cache has %d bytes of memory, and the files %q", budget.Used(), names)
		}
	})
	r.File = cache.Open(NewOrigin("the bucket", r.store), Object{"/bucket/object", int64(len(r.content)), summer.Sums})
	return r
}

func (r *rig) read(ctx context.Context, offset, length int) error {
	p := make([]byte, min(length, len(r.content)-offset))
	err := r.ReadAt(ctx, p, int64(offset))
	if err == nil && !bytes.Equal(p, r.content[offset:][:len(p)]) {
		r.t.Errorf("%d bytes at %d are wrong", len(p), offset)
	}
	return err
}

// warm reads a range, and returns when the cache has stored it.
func (r *rig) warm(offset, length int) {
	check(r.t, r.read(r.t.Context(), offset, length))
	r.cache.downloads.Wait()
}

func (r *rig) await(what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestConcurrentReadsAreRightThroughACacheThatStaysWithinItsSize(t *testing.T) {
	for _, capacity := range []int64{1, 9} {
		r := newRig(t, 40, Options{Bytes: capacity * BlockSize})
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 40 {
					if err := r.read(t.Context(), random.IntN(len(r.content)), 1<<random.IntN(21)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		readers.Wait()
		r.warm(0, len(r.content))
		if info, err := r.disk.Stat("data/" + fileName); err != nil || info.Size() > capacity*BlockSize {
			t.Errorf("a cache of %d blocks has the file %v, %v", capacity, info, err)
		}
	}
}

func TestScanIsReadAheadInLargeRequestsAndAPointIsNot(t *testing.T) {
	const blocks, step = 96, 32 << 10
	r := newRig(t, blocks, Options{})
	r.warm(90*BlockSize, 100)
	if stats := r.cache.Stats(); stats.Bytes != BlockSize {
		t.Errorf("one small read brought %d bytes", stats.Bytes)
	}
	for offset := 0; offset < len(r.content); offset += step {
		r.warm(offset, step)
	}
	if reads, stats := r.store.Reads.Load(), r.cache.Stats(); reads > blocks/3 || stats.Misses > 4 || stats.Downloaded != r.Size() {
		t.Errorf("a scan of %d blocks made %d requests: %+v", blocks, reads, stats)
	}
}

func TestStalledOriginHoldsUpOnlyThoseWhoNeedItAndOnlyUntilTheyCancel(t *testing.T) {
	r := newRig(t, 8, Options{Wait: time.Hour})
	r.warm(0, 100)
	r.store.Set(faulty.Stalling)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, patient := make(chan error), make(chan error)
	go func() { cancelled <- r.read(ctx, 5*BlockSize, 100) }()
	go func() { patient <- r.read(t.Context(), 5*BlockSize+200, 100) }()
	r.await("both wait", func() bool { return r.store.Waiting.Load() == 1 && r.cache.Stats().Misses == 3 })
	check(t, r.read(t.Context(), 50, 1000))
	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	r.store.Set(faulty.Healthy)
	if err := <-patient; err != nil || r.store.Reads.Load() != 2 {
		t.Errorf("got %v after %d requests", err, r.store.Reads.Load())
	}
}

func TestReadOutlastsAShortOutage(t *testing.T) {
	r, done := newRig(t, 2, Options{Wait: time.Hour}), make(chan error)
	r.store.Set(faulty.Failing)
	go func() { done <- r.read(t.Context(), 0, 100) }()
	r.await("two requests fail", func() bool { return r.origin.Health().Failures > 1 })
	if err := r.read(Impatient(t.Context()), BlockSize, 100); !sqlerr.Is(err, sqlerr.IOError) {
		t.Errorf("an impatient read got %v", err)
	}
	r.store.Set(faulty.Healthy)
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestLongOutageEndsInAnErrorThatNamesItsCause(t *testing.T) {
	for mode, cause := range map[faulty.Mode]string{faulty.Failing: "503", faulty.Stalling: "does not answer"} {
		r := newRig(t, 2, Options{Wait: 100 * time.Millisecond})
		if r.store.Set(mode); mode == faulty.Failing {
			_, _ = io.ReadAll(r.Stream(t.Context())) // so that the cause is known however slow the machine
		}
		if err := r.read(t.Context(), 0, 100); !sqlerr.Is(err, sqlerr.IOError) || !strings.HasPrefix(err.Error(), "the bucket") || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v", err)
		}
	}
}

func TestWrongBytesAreNeitherServedNorKept(t *testing.T) {
	r := newRig(t, 2, Options{})
	r.store.Set(faulty.Corrupting)
	_, streamed := io.ReadAll(r.Stream(t.Context()))
	if err := r.read(t.Context(), 0, 100); !sqlerr.Is(err, sqlerr.DataCorrupted) || !sqlerr.Is(streamed, sqlerr.DataCorrupted) {
		t.Errorf("got %v and %v", err, streamed)
	}
	r.store.Set(faulty.Healthy)
	r.warm(0, 100)

	file, err := r.cache.disk()
	check(t, err)
	_, err = file.WriteAt([]byte{^r.content[10]}, 10)
	check(t, err)
	r.warm(0, 100)

	r.Forget()
	check(t, r.store.Delete(t.Context(), r.object.Location))
	if err := r.read(t.Context(), 0, 100); !sqlerr.Is(err, sqlerr.DataCorrupted) || r.origin.Health().Failure != nil {
		t.Errorf("a missing object gave %v, and the health %v", err, r.origin.Health())
	}
}
