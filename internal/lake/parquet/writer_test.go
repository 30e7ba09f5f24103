package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

type nanoFile interface {
	OpenNanos(ctx context.Context, field int) (datafile.Cursor, error)
}

// countingStore holds one object.
type countingStore struct {
	objstore.Store
	data            []byte
	isRemote        bool
	requests, bytes atomic.Int64
}

func (s *countingStore) Remote() bool { return s.isRemote }

func (s *countingStore) ReadAt(_ context.Context, _ objstore.Object, p []byte, offset int64) error {
	s.requests.Add(1)
	s.bytes.Add(int64(copy(p, s.data[offset:offset+int64(len(p))])))
	return nil
}

func objectOf(data []byte) objstore.Object {
	return objstore.Object{Location: "/f", Size: int64(len(data))}
}

// entries is one leaf of one row group, as a writer takes it.
type entries struct {
	values                   any
	definitions, repetitions []int16
}

const (
	required = arrow.Repetition(iota)
	optional
	repeated
)

func integers(name string, repetition arrow.Repetition) schema.Node {
	return schema.NewInt64Node(name, repetition, -1)
}

func text(name string, repetition arrow.Repetition) schema.Node {
	return must(schema.NewPrimitiveNodeLogical(name, repetition, schema.StringLogicalType{}, arrow.Types.ByteArray, -1, -1))
}

func group(name string, repetition arrow.Repetition, members ...schema.Node) *schema.GroupNode {
	return must(schema.NewGroupNode(name, repetition, members, -1))
}

func list(inner schema.Node) schema.Node {
	return must(schema.NewGroupNodeConverted("v", optional, schema.FieldList{inner}, schema.ConvertedTypes.List, -1))
}

// write makes a file of one field with arrow-go.
func write(field schema.Node, groups [][]entries, properties ...arrow.WriterProperty) []byte {
	var data bytes.Buffer
	writer := arrowfile.NewParquetWriter(&data, group("schema", required, field), arrowfile.WithWriterProps(arrow.NewWriterProperties(properties...)))
	for _, leaves := range groups {
		rowGroup := must(writer.AppendRowGroupChecked())
		for _, e := range leaves {
			switch leaf := must(rowGroup.NextColumn()).(type) {
			case *arrowfile.Int64ColumnChunkWriter:
				must(leaf.WriteBatch(e.values.([]int64), e.definitions, e.repetitions))
			case *arrowfile.Float64ColumnChunkWriter:
				must(leaf.WriteBatch(e.values.([]float64), e.definitions, e.repetitions))
			case *arrowfile.ByteArrayColumnChunkWriter:
				must(leaf.WriteBatch(e.values.([]arrow.ByteArray), e.definitions, e.repetitions))
			}
		}
		must(0, rowGroup.Close())
	}
	must(0, writer.Close())
	return data.Bytes()
}

// randomGroup appends rows to want, and returns them as the entries of an optional scalar or list.
func randomGroup(random *rand.Rand, want *column.Vector) entries {
	var e entries
	var numbers []int64
	var strs []arrow.ByteArray
	nullShare, bits := []float64{0, 0.02, 0.5, 1}[random.IntN(4)], random.UintN(65)
	add := func(dst *column.Vector, deepest, repetition int16) {
		e.definitions, e.repetitions = append(e.definitions, deepest), append(e.repetitions, repetition)
		switch n := int64(random.Uint64() >> (64 - bits)); {
		case random.Float64() < nullShare:
			e.definitions[len(e.definitions)-1]--
			dst.AppendNull()
		case dst.Type.Kind == types.Int8:
			numbers = append(numbers, n)
			column.Append(dst, n)
		default:
			strs = append(strs, []byte(strings.Repeat(fmt.Sprint("é", n), int(n&3))))
			dst.AppendBytes(strs[len(strs)-1])
		}
	}
	for range 1 + random.IntN(700) {
		switch length := []int{-1, 0, 1, 3, 40}[random.IntN(5)]; {
		case !want.Type.IsArray:
			add(want, 1, 0)
		case length < 0:
			e.definitions, e.repetitions = append(e.definitions, 0), append(e.repetitions, 0)
			want.AppendNull()
		case length == 0:
			e.definitions, e.repetitions = append(e.definitions, 1), append(e.repetitions, 0)
			want.EndList()
		default:
			for i := range length {
				add(want.Elems, 3, int16(min(i, 1)))
			}
			want.EndList()
		}
	}
	if e.values = strs; want.Type.Kind == types.Int8 {
		e.values = numbers
	}
	return e
}

func TestReadsWhatArrowWrites(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 3))
			field, kind := integers("v", optional), types.Int8.Type()
			encodings := []arrow.Encoding{arrow.Encodings.Plain, arrow.Encodings.DeltaBinaryPacked, arrow.Encodings.ByteStreamSplit}
			if seed&1 != 0 {
				field, kind = text("v", optional), types.Text.Type()
				encodings = []arrow.Encoding{arrow.Encodings.Plain, arrow.Encodings.DeltaLengthByteArray, arrow.Encodings.DeltaByteArray}
			}
			if seed&2 != 0 {
				field, kind = list(group("list", repeated, field)), kind.ArrayOf()
			}
			want := column.New(kind)
			var groups [][]entries
			for range 1 + random.IntN(3) {
				groups = append(groups, []entries{randomGroup(random, want)})
			}
			data := write(field, groups,
				arrow.WithEncoding(encodings[random.IntN(3)]), arrow.WithDictionaryDefault(random.IntN(2) == 0),
				arrow.WithDictionaryPageSizeLimit(64<<random.IntN(12)), arrow.WithDataPageSize(16<<random.IntN(10)),
				arrow.WithBatchSize(7+random.Int64N(90)), arrow.WithDataPageVersion(arrow.DataPageVersion(random.IntN(2))),
				arrow.WithPageIndexEnabled(random.IntN(2) == 0),
				arrow.WithCompression([]compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy}[random.IntN(2)]))
			store := &countingStore{data: data, isRemote: random.IntN(2) == 0}
			cache := []*datafile.Cache{nil, datafile.NewCache(nil, 8<<10), datafile.NewCache(nil, 1<<30)}[random.IntN(3)]
			checkField(t, random, must(parquet.Open(t.Context(), store, objectOf(data), cache)), 0, want)
			for range 10 {
				damaged := slices.Clone(data)
				damaged[random.IntN(len(data))] ^= byte(1 + random.IntN(255))
				readEverything(t, damaged)
			}
		})
	}
}

// The layouts, and what they mean, are those of the format's rules for backward compatibility.
func TestOlderListLayouts(t *testing.T) {
	pair := entries{[]int64{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}}
	for _, c := range []struct {
		field  schema.Node
		leaves []entries
		want   string
	}{
		{list(integers("element", repeated)), []entries{pair}, "{1,2}|{}|NULL"},
		{list(group("array", repeated, integers("a", required))), []entries{pair}, `[{"a": 1}, {"a": 2}]|[]|NULL`},
		{list(group("v_tuple", repeated, integers("a", required))), []entries{pair}, `[{"a": 1}, {"a": 2}]|[]|NULL`},
		{list(group("bag", repeated, integers("item", required))), []entries{pair}, "{1,2}|{}|NULL"},
		{list(group("e", repeated, integers("a", required), integers("b", required))), []entries{pair, pair}, `[{"a": 1, "b": 1}, {"a": 2, "b": 2}]|[]|NULL`},
		{integers("v", repeated), []entries{{[]int64{1, 2}, []int16{1, 1, 0}, []int16{0, 1, 0}}}, "{1,2}|{}"},
		{group("v", optional, integers("a", repeated)), []entries{pair}, `{"a": [1, 2]}|{"a": []}|NULL`},
	} {
		file := must(parquet.OpenBytes(t.Context(), "f", write(c.field, [][]entries{c.leaves})))
		if got := strings.Join(texts(must(readAll(t, file, 0))), "|"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func strs(values ...string) [][]entries {
	var all []arrow.ByteArray
	for _, value := range values {
		all = append(all, []byte(value))
	}
	return [][]entries{{{values: all}}}
}

func TestTextThatPostgresCannotHoldIsRefused(t *testing.T) {
	for _, values := range [][]string{{"a\x00b"}, {strings.Repeat("a", 70) + "\x00" + strings.Repeat("a", 70)}, {"ok", "\xff"}, {"\xc3", "\xa9"}} {
		for _, hasDictionary := range []bool{false, true} {
			data := write(text("name", required), strs(values...), arrow.WithDictionaryDefault(hasDictionary))
			_, err := readAll(t, must(parquet.OpenBytes(t.Context(), "f", data)), 0)
			if !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) || !strings.Contains(err.Error(), `"name"`) {
				t.Errorf("%q: %v", values, err)
			}
		}
	}
}

func TestScanKeepsDictionaryAcrossPages(t *testing.T) {
	values := slices.Repeat([]string{"a", "b", "c"}, 500)
	file := must(parquet.OpenBytes(t.Context(), "f", write(text("v", required), strs(values...), arrow.WithDataPageSize(16), arrow.WithBatchSize(100))))
	got := must(datafile.View(must(file.Open(t.Context(), 0)), column.New(types.Text.Type()), 0, len(values)))
	if got.Dict == nil || !slices.Equal(texts(got), values) {
		t.Errorf("dictionary %v, values %v", got.Dict, texts(got)[:3])
	}
}

func TestZonesBoundIntegersAndAllowForNaN(t *testing.T) {
	data := write(integers("v", required), [][]entries{{{values: []int64{3, 1, 8, 9}}}, {{values: []int64{-4}}}},
		arrow.WithPageIndexEnabled(true), arrow.WithDataPageSize(1), arrow.WithBatchSize(2), arrow.WithDictionaryDefault(false))
	file := must(parquet.OpenBytes(t.Context(), "f", data))
	for fine, want := range map[bool]string{false: "[0 4] [1 -4] [9 -4]", true: "[0 2 4] [1 8 -4] [3 9 -4]"} {
		zones := must(file.Zones(t.Context(), 0, fine))
		if got := fmt.Sprint(zones.Starts, texts(zones.Bounds.Min), texts(zones.Bounds.Max)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	data = write(schema.NewFloat64Node("v", required, -1), [][]entries{{{values: []float64{1, math.NaN(), 2}}}})
	b := must(must(parquet.OpenBytes(t.Context(), "f", data)).Zones(t.Context(), 0, false)).Bounds
	if got := fmt.Sprint(texts(b.Min), texts(b.Max)); got != "[1] [NULL]" {
		t.Errorf("got %s", got)
	}
}

func TestRemoteGatherReadsOnlyItsPages(t *testing.T) {
	const rows, width, pageRows = 12_000, 1000, 200
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf("%0*d", width, i)
	}
	for _, isIndexed := range []bool{true, false} {
		data := write(text("v", required), strs(values...), arrow.WithPageIndexEnabled(isIndexed), arrow.WithDictionaryDefault(false),
			arrow.WithDataPageSize(pageRows*width), arrow.WithBatchSize(pageRows))
		store := &countingStore{data: data, isRemote: true}
		file := must(parquet.Open(t.Context(), store, objectOf(data), datafile.NewCache(nil, 1<<30)))
		gather := func(wanted ...int64) (requests, pages int64) {
			store.requests.Store(0)
			store.bytes.Store(0)
			cursor, got := must(file.Open(t.Context(), 0)), column.New(types.Text.Type())
			defer cursor.Close()
			must(0, cursor.Gather(got, wanted))
			for i, row := range wanted {
				if got.Str(i) != values[row] {
					t.Fatalf("row %d is wrong", row)
				}
			}
			return store.requests.Load(), store.bytes.Load() / (pageRows * width)
		}
		if requests, pages := gather(rows - 1); pages > 2 || isIndexed && requests != 2 {
			t.Errorf("indexed %v: the first gather made %d requests for %d pages", isIndexed, requests, pages)
		}
		if requests, pages := gather(5, 6, pageRows, 9000); requests != 2 || pages != 3 {
			t.Errorf("indexed %v: two neighbours and one more took %d requests for %d pages", isIndexed, requests, pages)
		}
		if requests, _ := gather(7, 9001); requests != 0 {
			t.Errorf("indexed %v: cached pages took %d requests", isIndexed, requests)
		}
		assertSame(t, "scan", must(readAll(t, file, 0)), column.OfStrings(types.Text.Type(), values...))
	}
}

func TestLargePagesThatAreDecodedInPartGiveTheSameRows(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 4))
		want, repetition := column.New(types.Text.Type()), arrow.Repetition(seed&1)
		var values []arrow.ByteArray
		var definitions []int16
		for i := range 900 {
			if definitions = append(definitions, 0); repetition == optional && random.IntN(5) == 0 {
				want.AppendNull()
				continue
			}
			definitions[i], values = 1, append(values, []byte(strings.Repeat(fmt.Sprint(i, " "), random.IntN(700))))
			want.AppendBytes(values[len(values)-1])
		}
		data := write(text("v", repetition), [][]entries{{{values: values, definitions: definitions}}},
			arrow.WithCompression(compress.Codecs.Zstd), arrow.WithDictionaryDefault(false), arrow.WithDataPageSize(400<<10),
			arrow.WithBatchSize(10), arrow.WithDataPageVersion(arrow.DataPageVersion(seed>>1&1)), arrow.WithPageIndexEnabled(seed&4 != 0))
		budget := memory.NewBudget(1 << 30)
		file := must(parquet.Open(t.Context(), &countingStore{data: data}, objectOf(data), datafile.NewCache(budget, 1<<30)))
		cursor, got := must(file.Open(t.Context(), 0)), column.New(want.Type)
		must(0, cursor.Gather(got, []int64{0, 1, 2}))
		if budget.Used() > 100<<10 {
			t.Errorf("seed %d: three rows took %d bytes", seed, budget.Used())
		}
		must(0, cursor.Read(got, 3, 2))
		must(0, cursor.Gather(got, []int64{5, 6}))
		cursor.Close()
		assertSame(t, "first rows", got, want.Slice(0, 7))
		checkField(t, random, file, 0, want)
		for range 10 {
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			readEverything(t, data)
		}
	}
}
