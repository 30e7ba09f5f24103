package orc

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// fixtures are written by testdata/generate.py.
var fixtures = []string{"none", "zlib_v1", "snappy", "lz4", "zstd"}

// memoryStore holds one object, and counts the bytes that are read of it.
type memoryStore struct {
	objstore.Store
	data []byte
	read int
}

func (s *memoryStore) ReadAt(_ context.Context, _ objstore.Object, p []byte, offset int64) error {
	s.read += copy(p, s.data[offset:offset+int64(len(p))])
	return nil
}

func (*memoryStore) Remote() bool { return false }

func (s *memoryStore) open(ctx context.Context) (datafile.File, error) {
	return Open(ctx, s, objstore.Object{Location: "test.orc", Size: int64(len(s.data))}, nil)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) *memoryStore {
	return &memoryStore{data: must(os.ReadFile("testdata/" + name + ".orc"))}
}

// expected returns what pyarrow reads, by column.
func expected(t *testing.T) (columns map[string][]*string) {
	t.Helper()
	file := must(os.Open("testdata/expected.json.gz"))
	defer func() { _ = file.Close() }()
	if err := json.NewDecoder(must(gzip.NewReader(file))).Decode(&columns); err != nil {
		t.Fatal(err)
	}
	return columns
}

func checkRows(t *testing.T, name string, got *column.Vector, want []*string, rows []int64) {
	t.Helper()
	if got.Len() != len(rows) || got.HasNulls() && len(got.Nulls) != len(rows) {
		t.Fatalf("%s: %d rows and %d flags, want %d", name, got.Len(), len(got.Nulls), len(rows))
	}
	encode := codec.TextEncoder(got.Type, time.UTC)
	for i, row := range rows {
		text, wanted := "<null>", "<null>"
		if !got.IsNull(i) {
			text = string(encode(nil, got, i))
		}
		if want[row] != nil {
			wanted = *want[row]
		}
		if text != wanted {
			t.Fatalf("%s row %d: got %.80q, want %.80q", name, row, text, wanted)
		}
	}
}

func TestReadsAndGathersWhatPyarrowReads(t *testing.T) {
	want := expected(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range fixtures {
		f := must(fixture(name).open(t.Context()))
		if len(f.Fields()) != 22 || f.Rows() != int64(len(want["id"])) || len(f.Groups()) < 2 {
			t.Fatalf("%s: %d fields, %d rows, %d stripes", name, len(f.Fields()), f.Rows(), len(f.Groups()))
		}
		for i, field := range f.Fields() {
			// A longest gap of 0 reads every row.
			for _, longestGap := range []int64{0, 0, 2, 30, 150, 400} {
				cursor, got := must(f.Open(t.Context(), i)), column.New(field.Type)
				var all []int64
				for row := random.Int64N(longestGap + 1); row < f.Rows(); row += random.Int64N(longestGap + 1) {
					var rows []int64
					gather := random.IntN(2) == 0
					for n := 1 + random.Int64N(600/(longestGap+1)); n > 0 && row < f.Rows(); n-- {
						rows, row = append(rows, row), row+1
						if gather {
							row += random.Int64N(longestGap + 1)
						}
					}
					var err error
					if all = append(all, rows...); gather {
						err = cursor.Gather(got, rows)
					} else {
						err = cursor.Read(got, rows[0], len(rows))
					}
					if err != nil {
						t.Fatalf("%s.%s: %v", name, field.Name, err)
					}
				}
				cursor.Close()
				checkRows(t, name+"."+field.Name, got, want[field.Name], all)
			}
		}
	}
}

func TestTimestampsAreTheWritersWallClock(t *testing.T) {
	f, want := must(fixture("zoned").open(t.Context())), expected(t)
	rows := make([]int64, f.Rows())
	for i := range rows {
		rows[i] = int64(i)
	}
	checkRows(t, "zoned", must(readAll(t.Context(), f, 0)), want["zoned"], rows)
	cursor, nanos := must(f.(*file).OpenNanos(t.Context(), 1)), column.New(types.Int4.Type())
	defer cursor.Close()
	if err := cursor.Gather(nanos, rows[250:]); err != nil {
		t.Fatal(err)
	}
	checkRows(t, "fine", nanos, want["fine"], rows[250:])
}

func readAll(ctx context.Context, f datafile.File, field int) (*column.Vector, error) {
	cursor, err := f.Open(ctx, field)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	values := column.New(f.Fields()[field].Type)
	return values, cursor.Read(values, 0, int(f.Rows()))
}

func TestZonesHoldTheirValues(t *testing.T) {
	f := must(fixture("zstd").open(t.Context()))
	unbounded := []string{"flag", "raw", "nothing"}
	for i, field := range f.Fields() {
		values := must(readAll(t.Context(), f, i))
		for fine, count := range map[bool]int{false: 3, true: 8} {
			zones := must(f.Zones(t.Context(), i, fine))
			if field.Shape != datafile.Scalar {
				continue
			}
			b := zones.Bounds
			if len(zones.Starts) != count || b.Min.IsNull(0) != slices.Contains(unbounded, field.Name) {
				t.Fatalf("%s: zones at %v, and the first is unbounded: %v", field.Name, zones.Starts, b.Min.IsNull(0))
			}
			for row := range values.Len() {
				zone, _ := slices.BinarySearch(zones.Starts, int64(row)+1)
				zone--
				if values.IsNull(row) && !b.HasNulls[zone] || !values.IsNull(row) &&
					(!b.Min.IsNull(zone) && column.Compare(values, row, b.Min, zone) < 0 || column.Compare(values, row, b.Max, zone) > 0) {
					t.Fatalf("%s: row %d lies outside zone %d", field.Name, row, zone)
				}
			}
		}
	}
}

func TestGatherReadsOnlyItsStride(t *testing.T) {
	store := fixture("none")
	f := must(store.open(t.Context()))
	field := slices.IndexFunc(f.Fields(), func(field datafile.Field) bool { return field.Name == "line" })
	cursor, got := must(f.Open(t.Context(), field)), column.New(f.Fields()[field].Type)
	defer cursor.Close()
	store.read = 0
	// Rows 10 and 420 have 70,000 bytes each, in the same stripes as these.
	rows := []int64{150, 260}
	if err := cursor.Gather(got, rows); err != nil {
		t.Fatal(err)
	}
	checkRows(t, "line", got, expected(t)["line"], rows)
	if store.read > 16<<10 {
		t.Errorf("read %d bytes", store.read)
	}
}

func TestGatherNeedsNoPositionsForTheFirstStride(t *testing.T) {
	f := must(fixture("zstd").open(t.Context())).(*file)
	first := &f.stripes[0]
	must(f.index(t.Context(), first, &must(f.layout(t.Context(), first)).columns[1]))[0].positions = nil
	cursor, got, rows := must(f.Open(t.Context(), 0)), column.New(types.Int8.Type()), []int64{5, 150}
	defer cursor.Close()
	if err := cursor.Gather(got, rows); err != nil {
		t.Fatal(err)
	}
	checkRows(t, "id", got, expected(t)["id"], rows)
}

// The examples are those of the specification.
func TestDecodesIntegerRuns(t *testing.T) {
	for _, c := range []struct {
		decode func(*stream, []int64) int
		stored []byte
		want   []int64
	}{
		{unsigned.decodeV1, []byte{0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b}, []int64{2, 3, 6, 7, 11}},
		{unsigned.decodeV2, []byte{0x0a, 0x27, 0x10}, []int64{10000, 10000, 10000, 10000, 10000}},
		{unsigned.decodeV2, []byte{0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef}, []int64{23713, 43806, 57005, 48879}},
		{unsigned.decodeV2, []byte{0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46}, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
		{
			unsigned.decodeV2,
			[]byte{
				0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46,
				0x50, 0x5a, 0x64, 0x6e, 0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
			},
			[]int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090, 2100, 2110, 2120, 2130, 2140, 2150, 2160, 2170, 2180, 2190},
		},
	} {
		s := &stream{source: &source{file: &file{}}, unread: c.stored}
		got := make([]int64, maxRun)
		if got = got[:c.decode(s, got)]; s.err != nil || len(s.unread) > 0 || !slices.Equal(got, c.want) {
			t.Errorf("% x: got %v, %v; want %v", c.stored, got, s.err, c.want)
		}
	}
}

func TestDamageGivesErrorsAndNoPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	failures := 0
	for _, name := range fixtures {
		whole := fixture(name).data
		for trial := range 60 {
			store := &memoryStore{data: slices.Clone(whole)}
			switch trial % 3 {
			case 0:
				store.data[len(whole)-1-random.IntN(600)] ^= 1 << random.IntN(8)
			case 1:
				for range 100 {
					store.data[random.IntN(len(whole)-2000)] = byte(random.Uint32())
				}
			default:
				store.data = store.data[:random.IntN(len(whole))]
			}
			for _, err := range readEverything(t.Context(), store) {
				if failures++; sqlerr.From(err).Code == sqlerr.InternalError {
					t.Errorf("%s: %v has no SQLSTATE", name, err)
				}
			}
		}
	}
	if failures < 300 {
		t.Errorf("only %d failures", failures)
	}
}

func readEverything(ctx context.Context, store *memoryStore) (failures []error) {
	f, err := store.open(ctx)
	if err != nil {
		return []error{err}
	}
	for i, field := range f.Fields() {
		_, readErr := readAll(ctx, f, i)
		_, zonesErr := f.Zones(ctx, i, true)
		cursor, err := f.Open(ctx, i)
		if err == nil {
			err = cursor.Gather(column.New(field.Type), []int64{120, 470, 699})
			cursor.Close()
		}
		failures = append(failures, readErr, zonesErr, err)
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}
