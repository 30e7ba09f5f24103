package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// scratchTable is a copy of a table in testdata, as shop.db/t in a warehouse of its own.
type scratchTable struct {
	lake.Table
	t    *testing.T
	root string
}

func copyTable(t *testing.T, producer, name string) scratchTable {
	t.Helper()
	warehouse := t.TempDir()
	s := scratchTable{Table: openWarehouse(warehouse).Table("shop", "t"), t: t, root: warehouse + "/shop.db/t"}
	check(t, os.CopyFS(s.root, os.DirFS(filepath.Join("testdata", producer, "shop", name))))
	return s
}

func (s scratchTable) files(pattern string) []string {
	return must(filepath.Glob(s.root + "/" + pattern))
}

func (s scratchTable) write(name string, data []byte) {
	check(s.t, os.WriteFile(s.root+"/metadata/"+name, data, 0o600))
}

// edited returns the current metadata after a change.
func (s scratchTable) edited(change func(m map[string]any)) []byte {
	h := must(s.Table.(*table[folderHead]).current(s.t.Context()))
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(h.origin.file.Location))))
	decoder.UseNumber()
	var m map[string]any
	check(s.t, decoder.Decode(&m))
	change(m)
	return must(json.Marshal(m))
}

func (s scratchTable) commit(change func(m map[string]any)) {
	s.write("00099-next.metadata.json", s.edited(change))
}

// addColumn adds a field, given as JSON, to the first schema.
func addColumn(field string) func(map[string]any) {
	return func(m map[string]any) {
		first := m["schemas"].([]any)[0].(map[string]any)
		first["fields"] = append(first["fields"].([]any), json.RawMessage(field))
	}
}

func wantError(t *testing.T, err error, code sqlerr.Code, text string) {
	t.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func TestFollowsExpiryDroppingAndRecreation(t *testing.T) {
	s, ctx := copyTable(t, "pyiceberg", "orders"), t.Context()
	first := must(s.At(ctx, lake.Ref{ID: must(s.History(ctx))[0].ID})).Ref
	s.commit(func(m map[string]any) { m["snapshots"] = m["snapshots"].([]any)[3:] })
	latest := must(s.Latest(ctx))
	if _, err := s.At(ctx, first); !errors.Is(err, objstore.ErrGone) {
		t.Errorf("an expired snapshot: %v", err)
	}
	check(t, os.RemoveAll(s.root))
	if _, err := readRows(ctx, latest); !errors.Is(err, objstore.ErrGone) {
		t.Errorf("removed files: %v", err)
	}
	_, err := s.Latest(ctx)
	wantError(t, err, sqlerr.UndefinedTable, "shop.t")
	check(t, os.CopyFS(s.root, os.DirFS("testdata/pyiceberg/shop/imported")))
	equal(t, "rows", must(readLatest(ctx, s)), produced(t, "pyiceberg")["imported"]["latest"])
	if _, err := s.At(ctx, latest.Ref); !errors.Is(err, objstore.ErrGone) || must(s.Latest(ctx)).Identity == latest.Identity {
		t.Errorf("the dropped table's snapshot: %v", err)
	}
}

func TestRivalCommitsAreRefusedUntilSettled(t *testing.T) {
	s, ctx := copyTable(t, "pyiceberg", "orders"), t.Context()
	want := must(readLatest(ctx, s))
	won, lost := s.edited(func(map[string]any) {}), s.edited(func(m map[string]any) { m["current-snapshot-id"] = -1 })
	s.write("00020-won.metadata.json", won)
	s.write("00020-lost.metadata.json", lost)
	_, err := s.Latest(ctx)
	wantError(t, err, sqlerr.ObjectNotInPrerequisiteState, "was committed")
	s.write("version-hint.text", []byte("00020-won\n"))
	equal(t, "with a hint", must(readLatest(ctx, s)), want)
	check(t, os.Remove(s.root+"/metadata/version-hint.text"))
	s.write("00021-next.metadata.json", won)
	equal(t, "after the next commit", must(readLatest(ctx, s)), want)
}

func TestAHintHidesAFailedCommitAndNoLaterOne(t *testing.T) {
	s, ctx := copyTable(t, "pyiceberg", "orders"), t.Context()
	rows := must(readLatest(ctx, s))
	full, empty := s.edited(func(map[string]any) {}), s.edited(func(m map[string]any) { m["current-snapshot-id"] = -1 })
	s.write("00020-won.metadata.json", full)
	s.write("00021-failed.metadata.json", empty)
	s.write("version-hint.text", []byte("00020-won"))
	equal(t, "with a hint", must(readLatest(ctx, s)), rows)
	s.write("00021-next.metadata.json", empty)
	check(t, os.Chtimes(s.root+"/metadata/00021-next.metadata.json", time.Time{}, time.Now().Add(time.Minute)))
	if got := must(readLatest(ctx, s)); len(got) > 0 {
		t.Errorf("after a commit that empties the table there are %d rows", len(got))
	}
}

func TestAHalfWrittenVersionIsPassedOverOnlyWhileItIsNew(t *testing.T) {
	s, ctx := copyTable(t, "pyiceberg", "orders"), t.Context()
	before := must(s.Latest(ctx))
	s.write("00020-next.metadata.json", []byte(`{"format-version": 2, "loc`))
	if must(s.Latest(ctx)) != before {
		t.Error("the snapshot changed")
	}
	check(t, os.Chtimes(s.root+"/metadata/00020-next.metadata.json", time.Time{}, time.Now().Add(-time.Hour)))
	_, err := s.Latest(ctx)
	wantError(t, err, sqlerr.DataCorrupted, "00020-next")
}

func TestFindsHadoopVersionsBeyondTheHint(t *testing.T) {
	for _, otherFiles := range []int{0, longListing} {
		s, ctx := copyTable(t, "iceberg-go", "vectors"), t.Context()
		for i := range otherFiles {
			s.write(fmt.Sprint(i, ".avro"), nil)
		}
		next, first := len(s.files("metadata/v*.metadata.json"))+1, must(s.History(ctx))[0].ID
		s.write(fmt.Sprintf("v%d.metadata.json", next), s.edited(func(map[string]any) {}))
		s.write("12345678-677c-4bbd-a479-3f349cb785e7.metadata.json", s.edited(func(m map[string]any) { m["current-snapshot-id"] = -1 }))
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		must(writer.Write(s.edited(func(m map[string]any) { m["current-snapshot-id"] = first })))
		check(t, writer.Close())
		s.write(fmt.Sprintf("v%d.gz.metadata.json", next+1), packed.Bytes())
		equal(t, "the snapshot rolled back to", must(s.Latest(ctx)).Ref.ID, first)
		check(t, os.RemoveAll(s.root))
		check(t, os.CopyFS(s.root, os.DirFS("testdata/iceberg-go/shop/upserts")))
		equal(t, "a new table", must(readLatest(ctx, s)), produced(t, "iceberg-go")["upserts"]["latest"])
	}
}

// The defaults are spelt as in the specification's table of JSON values.
func TestInitialDefaultsOfEveryScalarType(t *testing.T) {
	for _, c := range [][3]string{
		{"long", `9007199254740993`, "9007199254740993"},
		{"boolean", `true`, "t"},
		{"double", `1.0`, "1"},
		{"decimal(9, 2)", `"14.2"`, "14.20"},
		{"time", `"22:31:08.123456"`, "22:31:08.123456"},
		{"timestamp", `"2017-11-16T22:31:08.123456"`, "2017-11-16 22:31:08.123456"},
		{"timestamptz_ns", `"2017-11-16T22:31:08.123456789+00:00"`, "2017-11-16 22:31:08.123456+00"},
		{"uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"fixed[4]", `"000102ff"`, `\x000102ff`},
		{"unknown", `null`, "NULL"},
	} {
		s := copyTable(t, "pyiceberg", "recreated")
		s.commit(addColumn(fmt.Sprintf(`{"id": 9, "name": "v", "type": %q, "initial-default": %s}`, c[0], c[1])))
		equal(t, c[0], must(readLatest(t.Context(), s)), []string{"new=x v=" + c[2]})
	}
}

func TestRefusesByName(t *testing.T) {
	for _, c := range []struct {
		table, named string
		change       func(map[string]any)
	}{
		{"orders", "format version 4", func(m map[string]any) { m["format-version"] = 4 }},
		{"orders", "encryption", func(m map[string]any) { m["properties"] = map[string]string{"encryption.key-id": "k"} }},
		{"imported", "no name mapping", func(m map[string]any) { delete(m, "properties") }},
		{"orders", "variant", addColumn(`{"id": 9, "name": "v", "type": "variant"}`)},
		{"orders", "geometry", addColumn(`{"id": 9, "name": "v", "type": {"type": "list", "element-id": 10, "element": "geometry"}}`)},
		{"orders", "initial default", addColumn(`{"id": 9, "name": "v", "initial-default": {}, "type": {"type": "struct", "fields": []}}`)},
		{"imported", `initial default of "w"`, func(m map[string]any) {
			point := m["schemas"].([]any)[1].(map[string]any)["fields"].([]any)[3].(map[string]any)["type"].(map[string]any)
			point["fields"] = append(point["fields"].([]any), json.RawMessage(`{"id": 9, "name": "w", "type": "int", "initial-default": 1}`))
		}},
	} {
		s := copyTable(t, "pyiceberg", c.table)
		s.commit(c.change)
		_, err := readLatest(t.Context(), s)
		wantError(t, err, sqlerr.FeatureNotSupported, c.named)
	}
}

func TestEqualityDeletesOutliveChangesToTheirColumns(t *testing.T) {
	s := copyTable(t, "iceberg-go", "upserts")
	s.write("v99.metadata.json", s.edited(func(m map[string]any) {
		m["current-schema-id"] = 7
		m["schemas"] = append(m["schemas"].([]any), json.RawMessage(`{"schema-id": 7, "fields": [{"id": 1, "name": "id", "type": "long"}]}`))
	}))
	var want []string
	for _, row := range produced(t, "iceberg-go")["upserts"]["latest"] {
		want = append(want, strings.Fields(row)[0])
	}
	equal(t, "rows", must(readLatest(t.Context(), s)), want)
}

func TestReadsORCDataFiles(t *testing.T) {
	s := copyTable(t, "pyiceberg", "empty")
	data, snapshotID := must(os.ReadFile("../../orc/testdata/zstd.orc")), int64(1)
	s.write("data.orc", data)
	file := must(iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, s.root+"/metadata/data.orc",
		iceberg.OrcFile, nil, nil, nil, 700, int64(len(data)))).Build()
	var manifest, list bytes.Buffer
	written := must(iceberg.WriteManifest(s.root+"/metadata/manifest.avro", &manifest, 2, *iceberg.UnpartitionedSpec, iceberg.NewSchema(0),
		snapshotID, []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshotID, nil, nil, file)}))
	check(t, iceberg.WriteManifestList(2, &list, snapshotID, nil, new(int64(1)), 0, []iceberg.ManifestFile{written}))
	s.write("manifest.avro", manifest.Bytes())
	s.write("list.avro", list.Bytes())
	s.commit(func(m map[string]any) {
		m["properties"] = map[string]string{mappingProperty: `[{"field-id": 1, "names": ["id"]}]`}
		m["current-snapshot-id"], m["snapshots"] = 1, []any{map[string]any{"snapshot-id": 1, "manifest-list": s.root + "/metadata/list.avro"}}
	})
	var want []string
	for id := range 700 {
		want = append(want, fmt.Sprint("id=", id))
	}
	slices.Sort(want)
	equal(t, "rows", must(readLatest(t.Context(), s)), want)
}

func TestDamagedFilesAreReported(t *testing.T) {
	for _, c := range []struct {
		pattern string
		damage  func([]byte) []byte
	}{
		{"data/*.puffin", func(data []byte) []byte { return slices.Concat(data[:30], []byte{^data[30]}, data[31:]) }},
		{"metadata/*-m*.avro", func(data []byte) []byte { return data[:len(data)-20] }},
		{"metadata/*-m*.avro", func(data []byte) []byte { return data[:bytes.Index(data, data[len(data)-16:])+16] }},
		{"metadata/*-m*.avro", func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("data_file"), []byte("some_file")) }},
		{"metadata/snap-*.avro", func(data []byte) []byte { return data[1:] }},
		{"metadata/snap-*.avro", func(data []byte) []byte { return data[:bytes.Index(data, data[len(data)-16:])+16] }},
	} {
		s := copyTable(t, "iceberg-go", "vectors")
		for _, file := range s.files(c.pattern) {
			check(t, os.WriteFile(file, c.damage(must(os.ReadFile(file))), 0o600))
		}
		_, err := readLatest(t.Context(), s)
		wantError(t, err, sqlerr.DataCorrupted, "is damaged")
	}
}

func TestNamesStayInTheWarehouse(t *testing.T) {
	warehouse := openWarehouse("testdata/pyiceberg/shop")
	for _, name := range [][2]string{{".", "orders"}, {"orders", "."}, {"empty", "../orders"}} {
		_, err := warehouse.Table(name[0], name[1]).Latest(t.Context())
		wantError(t, err, sqlerr.UndefinedTable, "does not exist")
	}
}

func TestRefusesBadOptions(t *testing.T) {
	for options, text := range map[string]string{
		``:                        `"warehouse"`,
		`warehouse=/lake token=t`: `needs metastore_type 'rest'`,
		`metastore_type=rest`:     `"uri"`,
		`metastore_type=rest uri=http://a:b@127.0.0.1`:                  `"uri"`,
		`metastore_type=rest uri=http://127.0.0.1 token=t credential=c`: `not both`,
		`metastore_type=rest uri=http://127.0.0.1 scope=all`:            `need "credential"`,
	} {
		config := lake.Config{Options: map[string]string{}}
		for _, option := range strings.Fields(options) {
			name, value, _ := strings.Cut(option, "=")
			config.Options[name] = value
		}
		_, err := Metastores.Open(config)
		wantError(t, err, sqlerr.InvalidParameterValue, text)
	}
}
