package memory

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/tarndb/tarn/internal/sqlerr"
)

func TestTheHeapRefusesWhatIsLiveAndNotWhatIsGarbage(t *testing.T) {
	const limit = 128 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	held, err := Grow(nil, limit*3/4, "a test")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Grow(nil, limit*3/4, "a test"); !sqlerr.Is(err, sqlerr.OutOfMemory) {
		t.Errorf("with the heap full, got %v", err)
	}
	if err := Admit(Large-1, "a test"); err != nil {
		t.Errorf("a small allocation gave %v", err)
	}
	runtime.KeepAlive(held)
	if _, err := Grow(nil, limit*3/4, "a test"); err != nil {
		t.Errorf("with the heap full of garbage, got %v", err)
	}
}

func TestOnlyTheLargestStalledClientsGiveWay(t *testing.T) {
	budget, evicted := NewBudget(100), map[string]bool{}
	client := func(name string, holds int64, stalled bool) {
		var s *Share
		s = budget.Share(func() {
			evicted[name] = true
			s.Budget().Release(holds)
			s.Resume()
		})
		t.Cleanup(s.Close)
		if s.Budget().Charge(holds); stalled {
			s.Wait(0)
		}
	}
	client("small", 15, true)
	client("large", 40, true)
	client("busy", 45, false)
	if err := budget.Reserve(30, "a test"); err != nil || len(evicted) != 1 || !evicted["large"] {
		t.Errorf("got %v after evicting %v", err, evicted)
	}
	if err := budget.Reserve(30, "a test"); !sqlerr.Is(err, sqlerr.OutOfMemory) || len(evicted) != 1 {
		t.Errorf("with little held by the stalled, got %v after evicting %v", err, evicted)
	}
}
