package paimon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// editJSON writes a changed copy of a JSON file.
func editJSON(from, to string, edit func(map[string]any)) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(from))))
	decoder.UseNumber()
	check(decoder.Decode(&object))
	edit(object)
	check(os.WriteFile(to, must(json.Marshal(object)), 0o600))
}

func TestLatestFollowsWhateverHappensToTheFolder(t *testing.T) {
	warehouse := unpack(t, "deduplicate")
	root, table := filepath.Join(warehouse, "d.db/deduplicate"), openTable(warehouse, "deduplicate")
	snapshot := func(id int) string { return fmt.Sprintf("%s/snapshot/snapshot-%d", root, id) }
	latest := func(want int64) *lake.Snapshot {
		t.Helper()
		s := must(table.Latest(t.Context()))
		if s.Ref.ID != want {
			t.Fatalf("the latest snapshot is %d, not %d", s.Ref.ID, want)
		}
		return s
	}
	gone := func(why string, ref lake.Ref) {
		t.Helper()
		if _, err := table.At(t.Context(), ref); !isGone(err) {
			t.Errorf("after %s, snapshot %d gives %v", why, ref.ID, err)
		}
	}
	check(os.WriteFile(root+"/snapshot/LATEST", []byte("2"), 0o600))
	first, seventh := latest(8), at(t, table, 7)
	var traffic objstore.Traffic
	if must(table.Latest(objstore.WithTraffic(t.Context(), &traffic))) != first || traffic.Requests.Load() > 4 {
		t.Errorf("a poll gave another snapshot, or made %d requests", traffic.Requests.Load())
	}

	check(os.Remove(snapshot(8)))
	editJSON(snapshot(3), snapshot(7), func(s map[string]any) { s["id"] = 7 })
	sameRows(t, "a reused id", 7, recorded(warehouse, "deduplicate")[3], scanRows(t, latest(7), scan.Need{Columns: columnsOf(first)}))
	gone("a rollback", first.Ref)
	gone("a rollback", seventh.Ref)
	check(os.Remove(snapshot(1)))
	gone("expiry", lake.Ref{ID: 1})

	before := latest(7)
	editJSON(root+"/schema/schema-0", root+"/schema/schema-1", func(s map[string]any) {
		s["id"], s["fields"] = 1, append(s["fields"].([]any), map[string]any{"id": 9, "name": "added", "type": "INT"})
	})
	if after := latest(7); len(after.Fields) != 10 || after.Identity != before.Identity {
		t.Errorf("a new column gives %+v", after)
	}
	if old := must(openTable(warehouse, "deduplicate").At(t.Context(), before.Ref)); len(old.Fields) != 9 {
		t.Errorf("an old ref has %d fields", len(old.Fields))
	}

	check(os.RemoveAll(root + "/snapshot"))
	check(os.Remove(root + "/schema/schema-1"))
	editJSON(root+"/schema/schema-0", root+"/schema/schema-0", func(s map[string]any) { s["timeMillis"] = 1 })
	if empty := latest(0); empty.Identity == first.Identity || len(must(empty.Units(t.Context()))) > 0 {
		t.Errorf("a new, empty table gives %+v", empty)
	}
	gone("a new table", before.Ref)
	check(os.RemoveAll(root))
	if _, err := table.Latest(t.Context()); !sqlerr.Is(err, sqlerr.UndefinedTable) {
		t.Errorf("a dropped table gives %v", err)
	}
}

func TestCopiesAreMadeAgainOnceTheirCommitsExpire(t *testing.T) {
	warehouse := unpack(t, "deduplicate")
	table, copied := openTable(warehouse, "deduplicate"), tableCopy{}
	columns := columnsOf(at(t, table, 1))
	copied.follow(t, at(t, table, 1), columns)
	check(os.Remove(warehouse + "/d.db/deduplicate/snapshot/snapshot-2"))
	rows, _, _ := copied.follow(t, at(t, table, 6), columns)
	sameRows(t, "a copy", 6, recorded(warehouse, "deduplicate")[6], rows)
}

func TestPinsAreWrittenRenewedAndRemoved(t *testing.T) {
	warehouse := unpack(t, "deduplicate")
	pinned, path := openTable(warehouse, "deduplicate").(*table), warehouse+"/d.db/deduplicate/consumer/consumer-m"
	check(pinned.Pin(t.Context(), "m", at(t, pinned, 3).Ref))
	check(os.Remove(path))
	held := pinned.pins.held["m"]
	held.written = time.Now().Add(-pinRenewal)
	pinned.pins.held["m"] = held
	must(pinned.Latest(t.Context()))
	if text := string(must(os.ReadFile(path))); text != `{"nextSnapshot":3}` {
		t.Errorf("the consumer file holds %s", text)
	}
	check(pinned.Unpin(t.Context(), "m"))
	if err := pinned.Pin(t.Context(), "m", lake.Ref{ID: 99}); !isGone(err) {
		t.Errorf("pinning no snapshot gives %v", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the consumer file is still there")
	}
}

func TestUnimplementedFeaturesAreRefusedByName(t *testing.T) {
	warehouse := unpack(t, "aggregates")
	path := warehouse + "/d.db/aggregates/schema/schema-"
	for _, c := range []struct{ key, value, name string }{
		{"merge-engine", "other", "other"},
		{"type", "format-table", "format-table"},
		{"scan.fallback-branch", "b", "scan.fallback-branch"},
		{"query-auth.enabled", "true", "query-auth.enabled"},
		{"pk-clustering-override", "true", "pk-clustering-override"},
		{"fields.t.aggregate-function", "theta_sketch", "theta_sketch"},
	} {
		editJSON(path+"0", path+"1", func(s map[string]any) { s["id"], s["options"].(map[string]any)[c.key] = 1, c.value })
		s := must(openTable(warehouse, "aggregates").Latest(t.Context()))
		units, err := s.Units(t.Context())
		if err == nil {
			_, err = units[0].Changes(t.Context(), nil, columnsOf(s), &unitCopy{rows: map[string]string{}})
		}
		if !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%s=%s gives %v", c.key, c.value, err)
		}
	}
}

func TestBlobDescriptorsStayInTheWarehouse(t *testing.T) {
	folder := t.TempDir()
	check(os.Mkdir(folder+"/in", 0o700))
	for _, name := range []string{"/in/blob", "/inner"} {
		check(os.WriteFile(folder+name, []byte("content"), 0o600))
	}
	h := &home{store: must(objstore.Open(folder, objstore.Options{})), fence: folder + "/in"}
	for length, want := range map[int64]string{3: "ont", -1: "ontent"} {
		if got := must(h.follow(t.Context(), descriptor{"file:" + folder + "/in/blob", 1, length}.marshal())); string(got) != want {
			t.Errorf("the blob is %q, not %q", got, want)
		}
	}
	for _, name := range []string{"/inner", "/in/../inner"} {
		if _, err := h.follow(t.Context(), descriptor{folder + name, 0, 1}.marshal()); !sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestDamagedFilesAreErrors(t *testing.T) {
	for name, pattern := range map[string]string{"vectors32": "index/*", "blobs": "bucket-0/*.blob", "upserts": "manifest/*"} {
		warehouse := unpack(t, name)
		for _, path := range must(filepath.Glob(filepath.Join(warehouse, "d.db", name, pattern))) {
			data := must(os.ReadFile(path))
			clear(data[len(data)/2 : max(len(data)/2, len(data)-5)])
			check(os.WriteFile(path, data, 0o600))
		}
		s := at(t, openTable(warehouse, name), map[string]int64{"vectors32": 4, "blobs": 1, "upserts": 1}[name])
		units, err := s.Units(t.Context())
		for i := 0; err == nil && i < len(units); i++ {
			_, err = units[i].Changes(t.Context(), nil, columnsOf(s), &unitCopy{rows: map[string]string{}})
		}
		if !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("damage to %s of %s gives %v", pattern, name, err)
		}
	}
}
