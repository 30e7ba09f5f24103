package reliability

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// held lists the process's mappings and descriptors whose names have some text.
func held(text string) []string {
	mappings, _ := os.ReadFile("/proc/self/maps") // The test has found /proc.
	names := strings.Split(string(mappings), "\n")
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		names = append(names, target)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, text) })
}

func none(what string, found []string) error {
	if len(found) > 0 {
		return fmt.Errorf("%d %s are left: %q", len(found), what, found[:min(len(found), 8)])
	}
	return nil
}

// abandoned are statements that hold a snapshot or a temporary file when their client goes.
var abandoned = []string{
	"BEGIN; DECLARE c CURSOR FOR SELECT * FROM items, generate_series(1, 9); FETCH 1 FROM c",
	"BEGIN; DECLARE c CURSOR FOR SELECT repeat(note, 90) FROM items, generate_series(1, 5) ORDER BY 1; FETCH 1 FROM c",
	"DECLARE c CURSOR WITH HOLD FOR SELECT repeat(note, 200) FROM items",
	"BEGIN; DECLARE c CURSOR FOR SUBSCRIBE by_shelf; FETCH 1 FROM c",
	"BEGIN; UPDATE items SET price = 0; SELECT count(*) FROM items WHERE text_search(note, 'red') > 0",
	"CREATE TEMPORARY TABLE mine AS TABLE items",
	"PREPARE p AS SELECT price FROM items WHERE id = 3; EXECUTE p",
}

// failing are statements that end in an error once they are under way.
var failing = []string{
	"INSERT INTO items (id, rev) SELECT 9000 - n, 1 FROM generate_series(0, 9000) AS n",
	"CREATE DYNAMIC TABLE broken WITH (freshness = '1 hour') AS SELECT shelf, 1 / (count(*) - count(*)) FROM items GROUP BY shelf",
	"SET LOCAL statement_timeout = '30ms'; SELECT repeat(a.note, 50) FROM items AS a, items AS b ORDER BY 1 OFFSET 9999999",
}

func TestNoFileOrMappingIsLeft(t *testing.T) {
	if _, err := os.Stat("/proc/self/maps"); err != nil {
		t.Skip("there is no /proc")
	}
	b, h := newBroker(t), newHistory(*seed, smallTable, style{})
	config := b.configure(nil, t.TempDir())
	config.MemoryLimit = 16 << 20
	s := start(t, config)
	must(t, cmp.Or(s.play(b, h, sized(6, oneRound+2*len(moves))), s.check(h.state.everything(b.records.get())...)))
	for _, sql := range slices.Concat(abandoned, failing) {
		c, err := dial(s.daemon.URL())
		must(t, err)
		if _, err := c.query(sql); (err != nil) != slices.Contains(failing, sql) {
			t.Errorf("%s: got %v", sql, err)
		}
		must(t, c.conn.Conn().Close())
	}
	must(t, s.commit("DROP SCHEMA public CASCADE"))
	store := filepath.Join(config.DataDir, "store")
	must(t, eventually(func() error {
		return cmp.Or(
			none("temporary files", held(filepath.Join(config.DataDir, "spill"))),
			none("segments", slices.Concat(entries(vfs.Default, filepath.Join(store, "segments")), entries(vfs.Default, filepath.Join(store, "vectors")))),
			none("mappings of segments", held(filepath.Join(store, "segments"))))
	}))
	must(t, cmp.Or(s.stop(), none("files and mappings", held(config.DataDir))))
}
