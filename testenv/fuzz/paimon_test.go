package fuzz

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/paimon"
	"github.com/tarndb/tarn/internal/scan"
)

// FuzzPaimon edits one file of a table that is not a data file: a schema, the last snapshot, a manifest, deletions or blobs.
func FuzzPaimon(f *testing.F) {
	warehouse := f.TempDir()
	files := unpackMetadata(warehouse, "upserts", "vectors64", "blobs", "aggregates", "evolved")
	addEdits(f, 12)
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		path := files[int(which)*37%len(files)]
		sound := must(os.ReadFile(path))
		check(os.WriteFile(path, patched(sound, edits), 0o600))
		defer func() { check(os.WriteFile(path, sound, 0o600)) }()
		name := strings.Split(must(filepath.Rel(warehouse, path)), string(filepath.Separator))[1]
		config := lake.Config{Options: map[string]string{"warehouse": warehouse}, Cache: lake.NewCache(nil)}
		refused(t, len(edits) == 0, readLake(t, must(paimon.Metastores.Open(config)).Table("d", name)))
	})
}

func readLake(t *testing.T, table lake.Table) error {
	snapshot, err := table.Latest(t.Context())
	if err != nil {
		return err
	}
	var need scan.Need
	for _, field := range snapshot.Fields {
		if field.Unsupported == "" {
			need.Columns = append(need.Columns, field.ID)
		}
	}
	units, err := snapshot.Units(t.Context())
	for i := 0; i < len(units) && err == nil; i++ {
		for _, id := range need.Columns {
			if bounds := units[i].Bounds(id); bounds != nil {
				use(t, bounds.Min, 1)
				use(t, bounds.Max, 1)
			}
		}
		var splits []scan.Split
		splits, err = units[i].Splits(t.Context(), need, 1)
		for j := 0; j < len(splits) && err == nil; j++ {
			err = splits[j](t.Context(), func(g scan.Granule) (err error) {
				rows, _ := g.Live()
				for k := 0; k < len(need.Columns) && err == nil; k++ {
					var v *column.Vector
					if v, err = g.Read(need.Columns[k]); err == nil {
						use(t, v, rows)
					}
				}
				return err
			})
		}
	}
	return err
}

// unpackMetadata writes some tables with their manifests uncompressed, and returns the paths of the files to edit.
func unpackMetadata(warehouse string, tables ...string) (paths []string) {
	archive := bytes.NewReader(must(os.ReadFile("../../internal/lake/paimon/testdata/warehouse.tar.gz")))
	for reader := tar.NewReader(must(gzip.NewReader(archive))); ; {
		header, err := reader.Next()
		if err != nil {
			slices.Sort(paths)
			return paths
		}
		if parts := strings.Split(header.Name, "/"); header.Typeflag != tar.TypeReg || len(parts) < 4 || !slices.Contains(tables, parts[2]) {
			continue
		}
		path, data := filepath.Join(warehouse, header.Name), must(io.ReadAll(reader))
		if extension := filepath.Ext(path); extension != ".parquet" && extension != ".orc" && extension != ".avro" {
			paths, data = append(paths, path), uncompressedAvro(data)
		}
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, data, 0o600))
	}
}

// uncompressedAvro rewrites an object container file of the codec zstandard, and leaves any other file as it is.
func uncompressedAvro(data []byte) []byte {
	const codec, syncSize = "\x14avro.codec\x12zstandard", 16
	if !bytes.Contains(data, []byte(codec)) {
		return data
	}
	blocks := bytes.Split(data, data[len(data)-syncSize:])
	blocks[0] = bytes.Replace(blocks[0], []byte(codec), []byte("\x14avro.codec\x08null"), 1)
	for i := 1; i < len(blocks)-1; i++ {
		_, count := binary.Varint(blocks[i])
		_, size := binary.Varint(blocks[i][count:])
		plain := must(zstd.DecodeTo(nil, blocks[i][count+size:]))
		blocks[i] = append(binary.AppendVarint(slices.Clone(blocks[i][:count]), int64(len(plain))), plain...)
	}
	return bytes.Join(blocks, data[len(data)-syncSize:])
}
