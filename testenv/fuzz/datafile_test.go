package fuzz

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/orc"
)

// object is a store of one object.
type object struct {
	objstore.Store
	data []byte
}

func (o object) ReadAt(_ context.Context, _ objstore.Object, p []byte, offset int64) error {
	copy(p, o.data[offset:][:len(p)])
	return nil
}

func (object) Remote() bool { return false }

func FuzzParquet(f *testing.F) {
	fuzzDataFiles(f, "../../internal/lake/parquet/testdata/*.parquet", parquet.Open, func(out io.Writer, rows int, c catalog.Compression) datafile.Writer {
		return parquet.NewWriter(out, rows, c)
	})
}

func FuzzORC(f *testing.F) {
	fuzzDataFiles(f, "../../internal/orc/testdata/*.orc", orc.Open, orc.NewWriter)
}

// fuzzDataFiles edits the files that pyarrow wrote, and one that is not compressed.
func fuzzDataFiles(
	f *testing.F, pattern string, open func(context.Context, objstore.Store, objstore.Object, *datafile.Cache) (datafile.File, error),
	create func(io.Writer, int, catalog.Compression) datafile.Writer,
) {
	var plain bytes.Buffer
	table, rows := sample(60)
	w := create(&plain, rows.Rows, catalog.Uncompressed)
	for i, c := range table.Columns {
		check(w.Add(datafile.Label{Name: c.Name, ID: int32(c.ID), ElementID: int32(100 + i)}, rows.Columns[i]))
	}
	check(w.EndColumns())
	files := [][]byte{append(plain.Bytes(), w.Footer()...)}
	for _, path := range must(filepath.Glob(pattern)) {
		files = append(files, must(os.ReadFile(path)))
	}
	addEdits(f, len(files))
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		data := patched(files[int(which)%len(files)], edits)
		file, err := open(t.Context(), object{data: data}, objstore.Object{Location: "file", Size: int64(len(data))}, nil)
		if refused(t, len(edits) == 0, err) {
			return
		}
		for i, field := range file.Fields() {
			if field.Unsupported == "" {
				readField(t, file, i)
			}
		}
	})
}

func readField(t *testing.T, file datafile.File, field int) {
	for _, fine := range []bool{false, true} {
		if zones, err := file.Zones(t.Context(), field, fine); !refused(t, false, err) && zones != nil {
			use(t, zones.Bounds.Min, len(zones.Starts))
			use(t, zones.Bounds.Max, len(zones.Starts))
		}
	}
	read := func(rows int, into func(datafile.Cursor, *column.Vector) error) {
		cursor, err := file.Open(t.Context(), field)
		if refused(t, false, err) {
			return
		}
		defer cursor.Close()
		if v := column.New(file.Fields()[field].Type); !refused(t, false, into(cursor, v)) {
			use(t, v, rows)
		}
	}
	if rows := min(file.Rows(), column.BatchRows); rows > 2 {
		read(int(rows), func(c datafile.Cursor, v *column.Vector) error { return c.Read(v, 0, int(rows)) })
		read(2, func(c datafile.Cursor, v *column.Vector) error { return c.Gather(v, []int64{rows / 2, rows - 1}) })
	}
}
