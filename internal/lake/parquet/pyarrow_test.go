package parquet_test

import (
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func texts(v *column.Vector) []string {
	encode, values := codec.TextEncoder(v.Type, time.UTC), make([]string, v.Len())
	for i := range values {
		if values[i] = "NULL"; !v.IsNull(i) {
			values[i] = string(encode(nil, v, i))
		}
	}
	return values
}

func assertSame(t *testing.T, what string, got, want *column.Vector) {
	t.Helper()
	gotTexts, wantTexts := texts(got), texts(want)
	if len(gotTexts) != len(wantTexts) {
		t.Fatalf("%s: %d rows, want %d", what, len(gotTexts), len(wantTexts))
	}
	for i := range wantTexts {
		if gotTexts[i] != wantTexts[i] {
			t.Fatalf("%s: value %d is %s, want %s", what, i, gotTexts[i], wantTexts[i])
		}
	}
}

func readAll(t *testing.T, file datafile.File, field int) (*column.Vector, error) {
	cursor, err := file.Open(t.Context(), field)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	values := column.New(file.Fields()[field].Type)
	return values, cursor.Read(values, 0, int(file.Rows()))
}

// checkField reads a field by a random mixture of calls, then whole, and checks that its zones hold its values.
func checkField(t *testing.T, random *rand.Rand, file datafile.File, field int, want *column.Vector) {
	t.Helper()
	name, rows := file.Fields()[field].Name, want.Len()
	for range 3 {
		cursor := must(file.Open(t.Context(), field))
		for at := random.IntN(2) * random.IntN(rows); at < rows; at += random.IntN(2) * random.IntN(1+rows/4) {
			n := 1 + random.IntN(min(rows-at, 1+rows/3))
			got, expected := column.New(want.Type), want.Slice(at, at+n)
			var err error
			switch random.IntN(3) {
			case 0:
				err = cursor.Read(got, int64(at), n)
			case 1:
				datafile.Prefetch(cursor, int64(at), int64(at+n+random.IntN(2)*(rows-at-n)))
				got, err = datafile.View(cursor, got, int64(at), n)
			default:
				var picked []int64
				expected = column.New(want.Type)
				for row := at; row < at+n; row += 1 + random.IntN(2)*random.IntN(n) {
					picked = append(picked, int64(row))
					expected.AppendRow(want, row)
				}
				err = cursor.Gather(got, picked)
			}
			if err != nil {
				t.Fatal(err)
			}
			assertSame(t, name, got, expected)
			at += n
		}
		cursor.Close()
	}
	assertSame(t, name, must(readAll(t, file, field)), want)
	for _, fine := range []bool{false, true} {
		zones := must(file.Zones(t.Context(), field, fine))
		for row := 0; zones != nil && row < rows; row++ {
			next, _ := slices.BinarySearch(zones.Starts, int64(row)+1)
			b, zone := zones.Bounds, next-1
			if want.IsNull(row) && !b.HasNulls[zone] || !want.IsNull(row) &&
				(!b.Min.IsNull(zone) && column.Compare(want, row, b.Min, zone) < 0 || column.Compare(want, row, b.Max, zone) > 0) {
				t.Fatalf("%s: row %d lies outside its zone, %q to %q", name, row, texts(b.Min)[zone], texts(b.Max)[zone])
			}
		}
	}
}

func fixture(name string) []byte {
	return must(os.ReadFile(filepath.Join("testdata", name+".parquet")))
}

func TestReadsWhatPyarrowReads(t *testing.T) {
	var expected map[string]struct {
		Type   string
		Values []*string
	}
	packed := must(os.Open("testdata/expected.json.gz"))
	defer packed.Close()
	if err := json.NewDecoder(must(gzip.NewReader(packed))).Decode(&expected); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"snappy", "zstd_indexed", "gzip_delta", "lz4_plain", "brotli", "int96"} {
		t.Run(name, func(t *testing.T) {
			file := must(parquet.OpenBytes(t.Context(), name, fixture(name)))
			if name != "int96" && len(file.Fields()) != len(expected) {
				t.Fatalf("%d fields, want %d", len(file.Fields()), len(expected))
			}
			for i, field := range file.Fields() {
				if field.Type.String() != expected[field.Name].Type {
					t.Fatalf("%s is %s, want %s", field.Name, field.Type, expected[field.Name].Type)
				}
				want := column.New(field.Type)
				for _, text := range expected[field.Name].Values {
					if text == nil {
						want.AppendNull()
					} else if err := codec.ParseText(want, *text, time.UTC); err != nil {
						t.Fatal(err)
					}
				}
				checkField(t, rand.New(rand.NewPCG(1, uint64(i))), file, i, want)
			}
		})
	}
}

func TestDamageIsAnErrorAndNeverAPanic(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(2, 0)), 0
	for _, name := range []string{"snappy", "zstd_indexed", "gzip_delta", "lz4_plain", "brotli"} {
		sound := fixture(name)
		for range 30 {
			data := slices.Clone(sound)
			for range 1 + random.IntN(8) {
				data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			}
			refused += readEverything(t, data)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

// readEverything returns the number of errors.
func readEverything(t *testing.T, data []byte) (refused int) {
	note := func(err error) {
		if err != nil {
			if refused++; sqlerr.From(err).Code == sqlerr.InternalError || !strings.Contains(err.Error(), "damaged.parquet") {
				t.Errorf("unclear error: %v", err)
			}
		}
	}
	file, err := parquet.OpenBytes(t.Context(), "damaged.parquet", data)
	if note(err); err != nil {
		return refused
	}
	for i, field := range file.Fields() {
		if cursor, err := file.Open(t.Context(), i); err == nil && file.Rows() > 1 {
			note(cursor.Gather(column.New(field.Type), []int64{0, file.Rows() - 1}))
			cursor.Close()
		}
		values, err := readAll(t, file, i)
		if note(err); err == nil && len(texts(values)) != int(file.Rows()) {
			t.Errorf("%s has %d of %d rows", field.Name, values.Len(), file.Rows())
		}
		_, err = file.Zones(t.Context(), i, true)
		note(err)
	}
	return refused
}

func TestFileThatIsCutShortIsRefused(t *testing.T) {
	data := fixture("snappy")
	for _, size := range []int{0, 4, 12, len(data) / 2, len(data) - 1} {
		if _, err := parquet.OpenBytes(t.Context(), "short", data[:size]); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestPageChecksumIsChecked(t *testing.T) {
	data := fixture("zstd_indexed")
	frame := strings.Index(string(data), "\x28\xb5\x2f\xfd")
	data[frame+10] ^= 1
	file := must(parquet.OpenBytes(t.Context(), "f", data))
	var err error
	for field := 0; err == nil && field < len(file.Fields()); field++ {
		_, err = readAll(t, file, field)
	}
	if err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("got %v", err)
	}
}

func TestNanosecondsAreKeptApart(t *testing.T) {
	var results []*column.Vector
	for _, name := range []string{"snappy", "int96"} {
		file := must(parquet.Open(t.Context(), &countingStore{data: fixture(name)}, objectOf(fixture(name)), datafile.NewCache(nil, 1<<20)))
		field := slices.IndexFunc(file.Fields(), func(f datafile.Field) bool { return f.Name == "ts_ns" })
		whole, rest := must(readAll(t, file, field)), column.New(types.Int4.Type())
		cursor := must(file.(nanoFile).OpenNanos(t.Context(), field))
		if err := cursor.Read(rest, 0, whole.Len()); err != nil {
			t.Fatal(err)
		}
		// The least value that the generator makes is 1 - 10^18 nanoseconds.
		if least := slices.Index(column.Values[int64](whole), -1e15); least < 0 || texts(rest)[least+slices.Index(whole.Nulls[least:], false)] != "1" {
			t.Errorf("%s: wrong nanoseconds at row %d", name, least)
		}
		results = append(results, rest)
	}
	assertSame(t, "nanoseconds", results[0], results[1])
}
