package key

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEntriesAreInTheOrderOfTheirBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int{0, 1, 2, 100, 20_000} {
		numbers, texts := column.New(types.Int4.Type()), column.New(types.Text.Type())
		for range rows {
			column.Append(numbers, int32(random.IntN(7)-3))
			texts.AppendString(strings.Repeat("a\x00b", random.IntN(99)) + fmt.Sprint(random.IntN(1<<random.IntN(30))))
		}
		columns, visible := []*column.Vector{numbers, texts}, rowset.First(rows-rows/3)
		entry := func(row uint32) []byte {
			return texts.AppendKey(numbers.AppendKey(nil, int(row), column.Order{}), int(row), column.Order{})
		}
		want := slices.SortedStableFunc(slices.Values(visible.Rows()), func(a, b uint32) int { return bytes.Compare(entry(a), entry(b)) })
		var got []uint32
		s := buildSorted(columns, visible)
		for number := range s.blocks {
			b := s.blocks[number].Load()
			for i, row := range column.Values[uint32](b.numbers) {
				if got = append(got, row); !bytes.Equal(b.entry(i), entry(row)) {
					t.Fatalf("row %d has the entry %q", row, b.entry(i))
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d entries are out of order", rows)
		}
	}
}

// evenKeys returns a segment in which row i has the key 2i.
func evenKeys(t *testing.T, rows int) Source {
	v := column.New(types.Int8.Type())
	for row := range rows {
		column.Append(v, int64(2*row))
	}
	w, err := segment.Create(vfs.NewMem(), "segment", segment.Form{}, new(catalog.Table), rows)
	check(t, err)
	check(t, w.Add(1, v))
	s, makeDurable, err := w.Finish()
	check(t, err)
	check(t, makeDurable())
	return Source{Segment: s, Visible: rowset.First(rows)}
}

func newVault(t *testing.T) *Vault {
	v := NewVault(filepath.Join(t.TempDir(), "index"), zap.NewNop())
	t.Cleanup(v.Close)
	return v
}

func TestKeysAreFoundWithinAnyMemory(t *testing.T) {
	const rows, fences = 50_000, 4 << 10
	source, live, owner := evenKeys(t, rows), rowset.First(rows), rowset.NewOwner()
	for row := 0; row < rows; row += 3 {
		live.Remove(uint32(row), owner)
	}
	for form, limit := range map[string]int64{"hash": 3 << 19, "filter": 750 << 10, "blocks": 0} {
		budget, random := memory.NewBudget(1<<30), rand.New(rand.NewPCG(1, 2))
		x := NewCache(limit, budget, newVault(t)).New(source, &catalog.Table{Columns: []catalog.Column{{ID: 1, Type: types.Int8.Type()}}}, []catalog.ColumnID{1})
		keys := column.New(types.Int8.Type())
		var want, got []string
		for i := range 3000 {
			k := random.Int64N(2*rows + 100)
			if column.Append(keys, k); k%2 == 0 && live.Has(uint32(k/2)) {
				want = append(want, fmt.Sprint(i, k/2))
			}
		}
		p := NewProbe(column.BatchOf(keys))
		hits, err := x.Find(p, live)
		check(t, err)
		for i, k := range hits.Keys {
			got = append(got, fmt.Sprint(k, hits.Rows[i]))
		}
		slices.Sort(got)
		slices.Sort(want)
		inForm := (x.hash.get() != nil) == (form == "hash") && (x.filter.get() != nil) == (form == "filter")
		if !slices.Equal(got, want) || !inForm || budget.Used() > limit+fences {
			t.Errorf("%s: found %d of %d keys in %d bytes; in that form: %v", form, len(got), len(want), budget.Used(), inForm)
		}
		if x.Close(); budget.Used() != 0 {
			t.Errorf("%s: a closed index holds %d bytes", form, budget.Used())
		}
	}
}

func TestIdleIndexGivesWay(t *testing.T) {
	c := NewCache(800, nil, nil)
	idle, busy := &cached[int]{pool: &c.hashes}, &cached[int]{pool: &c.hashes}
	idle.set(new(1), 200)
	busy.set(new(2), 200)
	for _, wantRoom := range []bool{false, true} {
		c.hashes.swept = c.hashes.swept.Add(-2 * sweepInterval)
		if busy.get(); c.hashes.hasRoom(100) != wantRoom {
			t.Fatalf("room should be %v", wantRoom)
		}
	}
	if idle.get() != nil || busy.get() == nil {
		t.Fatal("the wrong index gave way")
	}
}

func TestFiltersTakeRoomFromIndexesInUse(t *testing.T) {
	const rows, segments, limit = 20_000, 40, 2 << 20
	source, budget := evenKeys(t, rows), memory.NewBudget(1<<30)
	c, table := NewCache(limit, budget, newVault(t)), &catalog.Table{Columns: []catalog.Column{{ID: 1, Type: types.Int8.Type()}}}
	indexes := make([]*Index, segments)
	for i := range indexes {
		indexes[i] = c.New(source, table, []catalog.ColumnID{1})
	}
	for range 8 {
		for _, x := range indexes {
			keys := column.New(types.Int8.Type())
			for key := range int64(200) {
				column.Append(keys, 199*key)
			}
			hits, err := x.Find(NewProbe(column.BatchOf(keys)), source.Visible)
			if check(t, err); len(hits.Rows) != 100 {
				t.Fatalf("found %d of the 100 even keys", len(hits.Rows))
			}
		}
		c.hashes.swept, c.blocks.swept = time.Time{}, time.Time{}
	}
	for i, x := range indexes {
		if x.hash.get() == nil && x.filter.get() == nil {
			t.Errorf("segment %d has no filter", i)
		}
	}
	if budget.Used() > limit+limit/16 {
		t.Errorf("the cache holds %d bytes", budget.Used())
	}
}

func TestDroppedIndexesFreeTheirDisk(t *testing.T) {
	const segments, size = 6, 32 << 20
	v, value := newVault(t), make([]byte, 256<<10)
	name := func(nonce byte) []byte { return []byte{0, 0, 0, 0, 0, 0, 0, nonce} }
	for nonce := range byte(segments) {
		check(t, v.write(size, func(put func(name, value []byte) error) (err error) {
			for block := 0; block < size/len(value) && err == nil; block++ {
				err = put(blockName(name(nonce), block), value)
			}
			return err
		}))
	}
	check(t, v.Sweep(func(nonce, _ uint64) bool { return nonce == 1 }))
	v.closeIfIdle()
	v.closeIfIdle()
	entries, err := os.ReadDir(v.dir)
	check(t, err)
	var total int64
	for _, entry := range entries {
		info, err := entry.Info()
		check(t, err)
		total += info.Size()
	}
	if v.db != nil || total > 3*size {
		t.Errorf("an idle vault of %d bytes takes %d; open: %v", size, total, v.db != nil)
	}
	check(t, v.read(blockName(name(1), 3), func(got []byte) error {
		if len(got) != len(value) {
			return errMismatch
		}
		return nil
	}))
}
