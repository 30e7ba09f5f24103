package paimon

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// unpack returns a warehouse with the generated tables whose names start with a prefix.
func unpack(t *testing.T, prefix string) string {
	warehouse, archive := t.TempDir(), must(os.Open("testdata/warehouse.tar.gz"))
	defer func() { check(archive.Close()) }()
	for reader := tar.NewReader(must(gzip.NewReader(archive))); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return warehouse
		}
		check(err)
		if name := strings.TrimPrefix(header.Name[2:], "d.db/"); header.Typeflag == tar.TypeReg && strings.HasPrefix(name, prefix) {
			path := filepath.Join(warehouse, header.Name)
			check(os.MkdirAll(filepath.Dir(path), 0o700))
			check(os.WriteFile(path, must(io.ReadAll(reader)), 0o600))
		}
	}
}

// recorded returns the rows that a table's writer read at each snapshot.
func recorded(warehouse, name string) map[int64][]string {
	rows := map[int64][]string{}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(warehouse, name+".rows"))))) {
		digits, row, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		id := must(strconv.ParseInt(digits, 10, 64))
		rows[id] = append(rows[id], row)
	}
	return rows
}

func TestGeneratedTablesHaveTheRowsThatTheirWritersRead(t *testing.T) {
	warehouse := unpack(t, "")
	files := must(filepath.Glob(filepath.Join(warehouse, "*.rows")))
	if len(files) != 20 {
		t.Errorf("%d tables have recorded rows", len(files))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".rows")
		t.Run(name, func(t *testing.T) {
			want := recorded(warehouse, name)
			checkHistory(t, openTable(warehouse, name), func(id int64) ([]string, bool) { return want[id], true })
		})
	}
}

func at(t *testing.T, table lake.Table, id int64) *lake.Snapshot {
	return must(table.At(t.Context(), lake.Ref{ID: id}))
}

func TestBucketCopiesReadOnlyWhatChanged(t *testing.T) {
	warehouse, columns := unpack(t, "paged"), []catalog.ColumnID{1, 2}
	copied := tableCopy{}
	copied.follow(t, at(t, openTable(warehouse, "paged"), 1), columns)
	step := func(id int64) (puts int, bytes int64) {
		var traffic objstore.Traffic
		unit := must(at(t, openTable(warehouse, "paged"), id).Units(t.Context()))[0]
		u := copied[unit.Name()]
		u.puts = 0
		u.state = must(unit.Changes(objstore.WithTraffic(t.Context(), &traffic), u.state, columns, u))
		if u.clears > 0 || len(u.rows) != 300_001 {
			t.Fatalf("snapshot %d leaves %d rows, after %d clears", id, len(u.rows), u.clears)
		}
		return u.puts, traffic.Bytes.Load()
	}
	if puts, _ := step(2); puts != 3 {
		t.Errorf("a commit of 3 rows put %d", puts)
	}
	for _, file := range must(filepath.Glob(filepath.Join(warehouse, "d.db/paged/bucket-0/*"))) {
		check(os.Remove(file))
	}
	if puts, _ := step(3); puts != 0 {
		t.Errorf("a compaction put %d rows", puts)
	}
	if _, bytes := step(3); bytes != 0 {
		t.Errorf("no change read %d bytes", bytes)
	}
}

func TestLargeMergesDivideAndPruneByKey(t *testing.T) {
	s, columns := at(t, openTable(unpack(t, "paged"), "paged"), 2), []catalog.ColumnID{1, 2}
	if splits := must(must(s.Units(t.Context()))[0].Splits(t.Context(), scan.Need{}, 4)); len(splits) < 2 {
		t.Errorf("the merge has %d splits", len(splits))
	}
	want := make([]string, 300_001)
	for k := range want {
		want[k] = fmt.Sprint(k, "|1")
	}
	want[7], want[200_000], want[300_000] = "7|11", "200000|11", "300000|10"
	if !slices.Equal(want, scanRows(t, s, scan.Need{Columns: columns})) {
		t.Error("the splits do not hold each row once")
	}
	key := column.Of(types.Int4.Type(), int32(200_000))
	if rows := scanRows(t, s, between(1, key, key, columns)); len(rows) > 10_000 || !slices.Contains(rows, "200000|11") {
		t.Errorf("a scan for one key read %d rows, or missed it", len(rows))
	}
}

func TestCopiesOfOtherColumnsIgnoreUpdatesAndNewRowIDs(t *testing.T) {
	table, copied, columns := openTable(unpack(t, "evolved"), "evolved"), tableCopy{}, []catalog.ColumnID{1, 2}
	copied.follow(t, at(t, table, 4), columns)
	for id := int64(5); id <= 7; id++ {
		if _, puts, clears := copied.follow(t, at(t, table, id), columns); puts+clears > 0 {
			t.Errorf("snapshot %d put %d rows and cleared %d units", id, puts, clears)
		}
	}
}
