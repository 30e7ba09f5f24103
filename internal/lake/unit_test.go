package lake_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const groupRows, pageRows = 5000, 100

// counting is a run in which every column holds the position plus base.
type counting struct {
	rows, base  int64
	deleted     *lake.Positions
	opens, read int
}

func (*counting) Name() string                         { return "counting" }
func (*counting) Bytes() int64                         { return 1 }
func (*counting) Bounds(catalog.ColumnID) *scan.Bounds { return nil }
func (*counting) Type(catalog.ColumnID) types.Type     { return types.Int8.Type() }
func (*counting) Close()                               {}
func (c *counting) Stored() int64                      { return c.rows }
func (c *counting) Content([]catalog.ColumnID) string  { return fmt.Sprint(c.base) }
func (c *counting) Deletes() string                    { return fmt.Sprint(c.deleted.ToArray()) }
func (c *counting) Groups() []int64                    { return c.starts(groupRows) }

func (c *counting) Deleted(context.Context) (*lake.Positions, error) { return c.deleted, nil }

func (c *counting) Column(context.Context, catalog.ColumnID) (datafile.Cursor, error) { return c, nil }

func (c *counting) Open(context.Context) (lake.RunReader, error) {
	c.opens++
	return c, nil
}

func (c *counting) starts(step int64) (starts []int64) {
	for start := int64(0); start < c.rows; start += step {
		starts = append(starts, start)
	}
	return starts
}

func (c *counting) Zones(_ context.Context, id catalog.ColumnID, fine bool) (*datafile.Zones, error) {
	step := map[bool]int64{false: groupRows, true: pageRows}[fine]
	z := &datafile.Zones{Starts: c.starts(step), Bounds: scan.Bounds{Min: column.New(c.Type(id)), Max: column.New(c.Type(id))}}
	for _, start := range z.Starts {
		column.Append(z.Bounds.Min, c.base+start)
		column.Append(z.Bounds.Max, c.base+start+step-1)
	}
	z.Bounds.HasNulls = make([]bool, len(z.Starts))
	return z, nil
}

func (c *counting) Read(dst *column.Vector, first int64, n int) error {
	for i := range int64(n) {
		column.Append(dst, c.base+first+i)
	}
	c.read += n
	return nil
}

func (c *counting) Gather(dst *column.Vector, rows []int64) error {
	if !slices.IsSorted(rows) || len(slices.Compact(slices.Clone(rows))) != len(rows) {
		return fmt.Errorf("rows out of order: %v", rows)
	}
	for _, row := range rows {
		must(0, c.Read(dst, row, 1))
	}
	return nil
}

// live returns the values of the rows from first up to end that are not deleted.
func (c *counting) live(first, end int64) (values []int64) {
	for position := first; position < min(end, c.rows); position++ {
		if !c.deleted.Contains(uint64(position)) {
			values = append(values, c.base+position)
		}
	}
	return values
}

func randomDeletes(random *rand.Rand) *lake.Positions {
	deleted := roaring64.New()
	for range random.IntN(4) {
		first := random.Uint64N(13_000)
		deleted.AddRange(first, first+1+random.Uint64N(1<<random.IntN(14)))
	}
	return deleted
}

var oneColumn = []catalog.ColumnID{1}

func TestSplitsHoldEachLiveRowOfThePagesThatAreNotPruned(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		run := &counting{rows: []int64{0, 1, 12_345, 600_000}[min(random.IntN(20), 2+int(seed/58))], deleted: randomDeletes(random)}
		least, greatest, need := int64(0), run.rows, scan.Need{Columns: oneColumn}
		if seed%2 == 0 {
			least = random.Int64N(13_000)
			greatest, need.Filtered = least+random.Int64N(7000), oneColumn
			need.Prune = func(n int, bounds func(catalog.ColumnID) *scan.Bounds) (kept []uint32) {
				for i, b := 0, bounds(1); i < n; i++ {
					if column.Values[int64](b.Min)[i] <= greatest && column.Values[int64](b.Max)[i] >= least {
						kept = append(kept, uint32(i))
					}
				}
				return kept
			}
		}
		parts := 1 + random.IntN(5)
		splits := must(lake.UnitOf(run).Splits(t.Context(), need, parts))
		if parts == 1 && run.opens > 0 {
			t.Fatal("one split opened the run early")
		}
		var got []int64
		for _, split := range splits {
			must(0, split(t.Context(), func(g scan.Granule) error {
				_, live := g.Live()
				for row, value := range column.Values[int64](must(g.Read(1))) {
					if _, ok := slices.BinarySearch(live, uint32(row)); ok || live == nil {
						got = append(got, value)
					}
				}
				return nil
			}))
		}
		if want := run.live(least/pageRows*pageRows, (greatest/pageRows+1)*pageRows); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d rows, want %d", seed, len(got), len(want))
		}
	}
}

type copied map[string]int64

func (c copied) Clear() error {
	clear(c)
	return nil
}

func (c copied) Remove(locators *column.Vector) error {
	for i := range locators.Len() {
		delete(c, locators.Str(i))
	}
	return nil
}

func (c copied) Put(locators *column.Vector, rows *column.Batch) error {
	for i, value := range column.Values[int64](rows.Columns[0]) {
		c[string(locators.Bytes(i))] = value
	}
	return nil
}

func TestChangesReadOnlyWhatTheCopyLacks(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), copied{}
	last := &counting{base: -1}
	var state []byte
	for step := range int64(30) {
		run := &counting{rows: 12_345, base: step / 10, deleted: randomDeletes(random)}
		state = must(lake.UnitOf(run).Changes(t.Context(), state, oneColumn, rows))
		if !slices.Equal(slices.Sorted(maps.Values(rows)), run.live(0, run.rows)) {
			t.Fatalf("step %d: the copy differs", step)
		}
		if run.base == last.base {
			back := roaring64.AndNot(last.deleted, run.deleted)
			if want := int(back.Rank(uint64(run.rows - 1))); run.read != want {
				t.Fatalf("step %d: read %d rows, and %d came back", step, run.read, want)
			}
		}
		if again := must(lake.UnitOf(run).Changes(t.Context(), state, oneColumn, nil)); !slices.Equal(again, state) || run.opens > 1 {
			t.Fatalf("step %d: no change was not free", step)
		}
		last = run
	}
	state[3]++
	if _, err := lake.UnitOf(last).Changes(t.Context(), state, oneColumn, rows); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("damaged state: %v", err)
	}
}

func TestFetchKeepsTheOrderAskedFor(t *testing.T) {
	unit, positions := lake.UnitOf(&counting{rows: 1000}), []int64{700, 3, 700, 0, 999}
	var locators [][]byte
	for _, position := range positions {
		locators = append(locators, binary.BigEndian.AppendUint64(nil, uint64(position)))
	}
	dst := column.NewBatch([]types.Type{types.Int8.Type()})
	must(0, unit.Fetch(t.Context(), locators, oneColumn, dst))
	if got := column.Values[int64](dst.Columns[0]); !slices.Equal(got, positions) || dst.Rows != len(positions) {
		t.Errorf("got %v in %d rows", got, dst.Rows)
	}
	if err := unit.Fetch(t.Context(), [][]byte{binary.BigEndian.AppendUint64(nil, 1000)}, oneColumn, dst); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("past the end: %v", err)
	}
}
