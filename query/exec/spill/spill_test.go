package spill

import (
	"testing"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func TestDamageToTheFileIsAnError(t *testing.T) {
	space := NewSpace(memory.NewBudget(0), t.TempDir(), "a test", 1)
	defer space.Close()
	b := column.BatchOf(column.Of[int64](types.Int8.Type(), 1, 2, 3))
	buffer := space.Buffer(b.Types())
	if err := buffer.Append(b); err != nil {
		t.Fatal(err)
	}
	chunks, err := buffer.Finish()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := space.file.WriteAt([]byte{0xff}, space.written-1); err != nil {
		t.Fatal(err)
	}
	if _, err := new(Reader).Read(chunks[0]); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("got %v", err)
	}
}

func TestWhatCanSpillLeavesRoomForWhatCannot(t *testing.T) {
	budget := memory.NewBudget(1000)
	space := NewSpace(budget, t.TempDir(), "a test", 1)
	hold := space.Hold()
	if !hold.Try(500) || hold.Try(501) || hold.Need(1000) != nil || !sqlerr.Is(hold.Need(1001), sqlerr.OutOfMemory) {
		t.Errorf("%d bytes are held", budget.Used())
	}
	if space.Close(); budget.Used() != 0 {
		t.Errorf("%d bytes were left", budget.Used())
	}
}
