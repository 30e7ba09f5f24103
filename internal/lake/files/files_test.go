package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/files"
	"github.com/tarndb/tarn/internal/objstore"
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

// oneRow returns a Parquet file of one row, from names that are each followed by an int or a float64.
func oneRow(cells ...any) []byte {
	var fields schema.FieldList
	for i := 0; i < len(cells); i += 2 {
		if _, isInt := cells[i+1].(int); isInt {
			fields = append(fields, schema.NewInt64Node(cells[i].(string), parquet.Repetitions.Required, -1))
		} else {
			fields = append(fields, schema.NewFloat64Node(cells[i].(string), parquet.Repetitions.Required, -1))
		}
	}
	var data bytes.Buffer
	writer := file.NewParquetWriter(&data, must(schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)))
	group := must(writer.AppendRowGroupChecked())
	for i := range fields {
		switch leaf := must(group.NextColumn()).(type) {
		case *file.Int64ColumnChunkWriter:
			must(leaf.WriteBatch([]int64{int64(cells[2*i+1].(int))}, nil, nil))
		case *file.Float64ColumnChunkWriter:
			must(leaf.WriteBatch([]float64{cells[2*i+1].(float64)}, nil, nil))
		}
	}
	must(0, writer.Close())
	return data.Bytes()
}

// warehouse writes files beneath the table s.t, each a second newer than the last.
type warehouse struct {
	root    string
	written int64
}

func (w *warehouse) put(name string, data []byte) {
	path := filepath.Join(w.root, "s", "t", name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, data, 0o600))
	w.written++
	must(0, os.Chtimes(path, time.Time{}, time.Unix(1e9+w.written, 0)))
}

func (w *warehouse) open() lake.Catalog {
	return must(files.Metastores.Open(lake.Config{Options: map[string]string{"warehouse": w.root}, Cache: lake.NewCache(nil)}))
}

func dump(t *testing.T, snapshot *lake.Snapshot) string {
	var text []byte
	var need scan.Need
	for _, field := range snapshot.Fields {
		text, need.Columns = fmt.Appendf(text, "%s:%s ", field.Name, field.Type), append(need.Columns, field.ID)
	}
	for _, unit := range must(snapshot.Units(t.Context())) {
		must(0, must(unit.Splits(t.Context(), need, 1))[0](t.Context(), func(g scan.Granule) error {
			text = append(text, '|')
			for _, id := range need.Columns {
				if v := must(g.Read(id)); v.IsNull(0) {
					text = append(text, " -"...)
				} else {
					text = codec.TextEncoder(v.Type, nil)(append(text, ' '), v, 0)
				}
			}
			return nil
		}))
	}
	return string(text)
}

func TestColumnsComeFromFilesAndFoldersByName(t *testing.T) {
	w := &warehouse{root: t.TempDir()}
	w.put("day=007/a.parquet", oneRow("a", 1, "b", 2))
	w.put("day=a%2Fb/000000_0", oneRow("c", 0.5, "a", 3))
	w.put("day=__HIVE_DEFAULT_PARTITION__/b=9/c.parquet", oneRow("a", 4))
	for _, name := range []string{"_SUCCESS", ".a.parquet.crc", "_temporary/0/d.parquet", "README.md", "e.parquet.tmp"} {
		w.put(name, []byte("not data"))
	}
	database := w.open()
	snapshot := must(database.Table("s", "t").Latest(t.Context()))
	if got, want := dump(t, snapshot), "a:bigint b:bigint c:double precision day:text | 1 2 - 007| 4 9 - -| 3 - 0.5 a/b"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if bounds := must(snapshot.Units(t.Context()))[0].Bounds(snapshot.Fields[3].ID); bounds.Min.Str(0) != "007" || bounds.HasNulls[0] {
		t.Errorf("bounds %v", bounds)
	}
	if got := fmt.Sprint(must(database.Schemas(t.Context())), must(database.Tables(t.Context(), "s"))); got != "[s] [t]" {
		t.Errorf("got %s", got)
	}
	for _, name := range []string{"none", "..", "t/day=007", ""} {
		if _, err := database.Table("s", name).Latest(t.Context()); !sqlerr.Is(err, sqlerr.UndefinedTable) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestReadsORC(t *testing.T) {
	w := &warehouse{root: t.TempDir()}
	w.put("k=v/000000_0", must(os.ReadFile("../../orc/testdata/zstd.orc")))
	snapshot := must(w.open().Table("s", "t").Latest(t.Context()))
	if n := len(snapshot.Fields); n < 2 || snapshot.Fields[n-1].Name != "k" || must(snapshot.Units(t.Context()))[0].Rows() == 0 {
		t.Errorf("fields %v", snapshot.Fields)
	}
}

func TestFolderThatWouldBeMisreadIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"b.parquet":         {oneRow("a", 0.5), `column "a" is bigint in`},
		"twice.parquet":     {oneRow("b", 1, "b", 2), `two columns are named "b"`},
		"short.parquet":     {oneRow("a", 1)[:30], "short.parquet"},
		"more.csv":          {[]byte("1"), "neither Parquet nor ORC"},
		"000000_0":          {[]byte("1"), "neither Parquet nor ORC"},
		"_delta_log/0.json": {[]byte("{}"), "Delta Lake"},
	} {
		w := &warehouse{root: t.TempDir()}
		w.put("a.parquet", oneRow("a", 1))
		w.put(name, c.data)
		if _, err := w.open().Table("s", "t").Latest(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFileReplacedInPlaceIsNoticedBeforeAFetch(t *testing.T) {
	w := &warehouse{root: t.TempDir()}
	w.put("b.parquet", oneRow("v", 1))
	table := w.open().Table("s", "t")
	first := must(table.Latest(t.Context()))
	unit := must(first.Units(t.Context()))[0]
	fetch := func() error {
		return unit.Fetch(t.Context(), [][]byte{make([]byte, 8)}, []catalog.ColumnID{first.Fields[0].ID}, column.NewBatch([]types.Type{types.Int8.Type()}))
	}
	must(0, fetch())
	if must(table.Latest(t.Context())) != first {
		t.Error("nothing changed, yet the snapshot is new")
	}

	w.put("a.parquet", oneRow("u", 5, "v", 6))
	if got := dump(t, must(w.open().Table("s", "t").At(t.Context(), first.Ref))); got != "v:bigint | 1" {
		t.Errorf("after a restart, the first snapshot is %s", got)
	}

	w.put("b.parquet", oneRow("v", 2))
	_, err := w.open().Table("s", "t").At(t.Context(), first.Ref)
	if fetched := fetch(); !errors.Is(fetched, objstore.ErrGone) || !errors.Is(err, objstore.ErrGone) {
		t.Errorf("got %v and %v", fetched, err)
	}
	last := must(table.Latest(t.Context()))
	if got := dump(t, last); got != "u:bigint v:bigint | 5 6| - 2" || last.Fields[1].ID != first.Fields[0].ID ||
		must(last.Units(t.Context()))[1].Name() == unit.Name() {
		t.Errorf("got %s", got)
	}
}

func TestNewSnapshotOfManyFilesReadsOnlyTheNewFooter(t *testing.T) {
	const many = 10_000
	w := &warehouse{root: t.TempDir()}
	w.put("first.parquet", oneRow("a", 1))
	folder := filepath.Join(w.root, "s", "t")
	for i := range many - 1 {
		must(0, os.Link(filepath.Join(folder, "first.parquet"), filepath.Join(folder, fmt.Sprint(i, ".parquet"))))
	}
	table := w.open().Table("s", "t")
	must(table.Latest(t.Context()))
	w.put("last.parquet", oneRow("a", 2))
	var traffic objstore.Traffic
	units := must(must(table.Latest(objstore.WithTraffic(t.Context(), &traffic))).Units(t.Context()))
	if len(units) != many+1 || traffic.Requests.Load() != 2 {
		t.Errorf("%d units in %d requests", len(units), traffic.Requests.Load())
	}
}
