package datafile_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func parse(t *testing.T, kind types.Type, text string) *column.Vector {
	v := column.New(kind)
	if err := codec.ParseText(v, text, time.UTC); err != nil {
		t.Fatal(err)
	}
	return v
}

// outcome returns the first value, or the error's SQLSTATE.
func outcome(v *column.Vector, err error) string {
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	return string(codec.TextEncoder(v.Type, time.UTC)(nil, v, 0))
}

var (
	int4, int8Type, text = types.Int4.Type(), types.Int8.Type(), types.Text.Type()
	money                = types.Numeric.Type().WithMod(6, 2)
)

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		from, to    types.Type
		value, want string
	}{
		{int4, int8Type, "-7", "-7"},
		{int8Type, int4, "2147483648", "22003"},
		{int4, types.Int2.Type(), "32768", "22003"},
		{int4, money, "12", "12.00"},
		{int4, money, "12345", "22003"},
		{money, int4, "-1.99", "-1"},
		{types.Float8.Type(), int8Type, "2.9", "2"},
		{types.Float8.Type(), int8Type, "NaN", "22003"},
		{types.Float8.Type(), money, "2.5", "2.50"},
		{types.Float4.Type(), types.Float8.Type(), "0.1", "0.10000000149011612"},
		{text, int4, " 42", "42"},
		{text, int4, "x", "22P02"},
		{text, types.Varchar.Type().WithMod(2, 0), "long", "long"},
		{text, types.Char.Type(), "a  ", "a"},
		{types.Bytea.Type(), text, `\x6162`, "ab"},
		{types.Bytea.Type(), text, `\xff`, "22021"},
		{types.Bool.Type(), text, "t", "true"},
		{types.Date.Type(), types.TimestampTZ.Type(), "2024-02-29", "2024-02-29 00:00:00+00"},
		{types.Timestamp.Type(), types.Date.Type(), "1969-12-31 23:00", "1969-12-31"},
		{types.Int4.Array(), types.Int8.Array(), "{1,NULL}", "{1,NULL}"},
		{types.Text.Array(), types.JSONB.Type(), `{a,NULL}`, `["a", null]`},
		{int4, types.Int4.Array(), "1", "42846"},
	} {
		src, dst := parse(t, c.from, c.value), column.New(c.to)
		src.AppendNull()
		err := datafile.Convert(dst, src)
		if got := outcome(dst, err); got != c.want || err == nil && (dst.Len() != 2 || !dst.IsNull(1)) {
			t.Errorf("%s %s as %s: got %s, want %s and then NULL", c.from, c.value, c.to, got, c.want)
		}
	}
}

func TestZonesAreDroppedByACastThatReorders(t *testing.T) {
	zones := &datafile.Zones{Starts: []int64{0}, Bounds: scan.Bounds{Min: parse(t, int4, "9"), Max: parse(t, int4, "10"), HasNulls: []bool{false}}}
	if datafile.ConvertZones(zones, text) != nil || outcome(datafile.ConvertZones(zones, money).Bounds.Max, nil) != "10.00" {
		t.Error("wrong zones")
	}
}

func TestReshapedFollowsMembersByID(t *testing.T) {
	nest := func(shape datafile.Shape, members ...datafile.Field) datafile.Field {
		return datafile.Field{Shape: shape, Members: members, Type: datafile.TypeOf(shape, members)}
	}
	from := nest(datafile.Map, datafile.Field{Type: int4}, nest(datafile.Row,
		datafile.Field{ID: 1, Name: "a", Type: int4}, datafile.Field{ID: 2, Name: "b", Type: text}, datafile.Field{ID: 3, Name: "c", Type: int4}))
	to := nest(datafile.Map, datafile.Field{Type: int8Type}, nest(datafile.Row,
		datafile.Field{ID: 1, Name: "b", Type: money}, datafile.Field{ID: 2, Name: "a", Type: text}, datafile.Field{ID: 4, Name: "c", Type: int4}))
	cursor := datafile.Reshaped(datafile.Constant(parse(t, from.Type, `{"1": {"a": 5, "b": "x", "c": 6}, "2": null}`)), from, to)
	dst := column.New(to.Type)
	if got, want := outcome(dst, cursor.Read(dst, 0, 1)), `{"1": {"a": "x", "b": 5.00, "c": null}, "2": null}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCacheLoadsOnceAndStaysWithinItsBudget(t *testing.T) {
	budget := memory.NewBudget(25_000)
	cache := datafile.NewCache(budget, 1<<20)
	var loads atomic.Int64
	get := func(key int, failure error) {
		value, err := datafile.Load(t.Context(), cache, key, func() (int, int, error) {
			loads.Add(1)
			return key, 10_000, failure
		})
		if value != key || !errors.Is(err, failure) {
			t.Errorf("key %d: got %d, %v", key, value, err)
		}
	}
	get(1, errors.New("failed"))
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { get(1, nil) })
	}
	callers.Wait()
	for _, key := range []int{2, 1, 3, 1} {
		get(key, nil)
	}
	if _, kept := datafile.Cached[int](cache, 2); kept || loads.Load() != 4 || budget.Used() < 20_000 {
		t.Errorf("%d loads, %d bytes, oldest kept: %v", loads.Load(), budget.Used(), kept)
	}
	if cache.Clear(); budget.Used() != 0 {
		t.Errorf("%d bytes are left", budget.Used())
	}
}

func TestManyReadersReadAheadLessAndGiveAllBack(t *testing.T) {
	const limit, wanted = 128 << 20, 4 << 20
	budget := memory.NewBudget(8 * limit)
	cache, readers := datafile.NewCache(budget, limit), make([]datafile.Buffers, 500)
	for i := range readers {
		readers[i] = cache.Buffers()
		ahead := readers[i].ReadAhead(wanted)
		if readers[i].Hold(int(2 * ahead)); ahead <= 0 || i == 0 && ahead != wanted {
			t.Fatalf("reader %d may read %d bytes ahead", i, ahead)
		}
	}
	if used := budget.Used(); used < limit/2 || used > 2*limit {
		t.Errorf("%d readers are charged %d bytes, want about %d", len(readers), used, limit)
	}
	for i := range readers {
		readers[i].Hold(0)
	}
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still charged", budget.Used())
	}
}
