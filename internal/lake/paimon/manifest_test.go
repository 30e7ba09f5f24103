package paimon

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarndb/tarn/internal/objstore"
)

func TestANewSnapshotCostsOnlyItsNewManifests(t *testing.T) {
	const manifests, filesEach = 20, 500
	warehouse := t.TempDir()
	write := func(name string, data []byte) {
		path := filepath.Join(warehouse, "d.db/t", name)
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, data, 0o600))
	}
	write("schema/schema-0", []byte(`{"id": 0, "fields": [{"id": 0, "name": "k", "type": "INT"}]}`))
	table := openTable(warehouse, "t")
	var base []listed
	for id := 1; id <= manifests; id++ {
		entries, delta := make([]entry, filesEach), listed{fmt.Sprint("manifest-", id)}
		for i := range entries {
			entries[i].File = fileMeta{Name: fmt.Sprintf("%d-%d.parquet", id, i), Rows: 1}
		}
		write("manifest/"+delta.Name, encodeAvro(entries))
		write(fmt.Sprint("manifest/base-", id), encodeAvro(base))
		write(fmt.Sprint("manifest/delta-", id), encodeAvro([]listed{delta}))
		write(fmt.Sprint("snapshot/snapshot-", id), fmt.Appendf(nil, `{"id": %d, "baseManifestList": "base-%[1]d", "deltaManifestList": "delta-%[1]d"}`, id))
		base = append(base, delta)

		var traffic objstore.Traffic
		units := must(must(table.Latest(t.Context())).Units(objstore.WithTraffic(t.Context(), &traffic)))
		if len(units) != id*filesEach || traffic.Requests.Load() != 3 {
			t.Fatalf("snapshot %d has %d units, for %d requests", id, len(units), traffic.Requests.Load())
		}
	}
}

func encodeAvro[T any](records []T) []byte {
	var data bytes.Buffer
	writer := must(ocf.NewWriter(&data, must(avro.SchemaFor[T]())))
	for _, record := range records {
		check(writer.Encode(record))
	}
	check(writer.Close())
	return data.Bytes()
}
