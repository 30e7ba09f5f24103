//go:build integration

package lakes

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestALakeIsWrittenToOnlyForPins(t *testing.T) {
	server, writer := tarn.New(t), New(t, Warehouse{Format: Paimon, Location: t.TempDir()})
	s, commits := connect(t, server), 0
	commit := func() {
		testenv.Require(t, writer.Append("shop.items", 10*commits, 10, 1))
		commits++
	}
	files := func() (names []string) {
		testenv.Require(t, filepath.WalkDir(writer.Location, func(path string, _ fs.DirEntry, err error) error {
			names = append(names, path)
			return err
		}))
		return names
	}
	testenv.Require(t, writer.Create("shop.items", Append))
	commit()
	before := files()
	s.rows("%s", writer.Attach("lake"))
	s.rows("CREATE DYNAMIC TABLE a MIRRORS lake.shop.items (id) WITH (freshness = '1 hour')")
	s.rows("SELECT body FROM lake.shop.items ORDER BY id LIMIT 1")
	if !slices.Equal(files(), before) {
		t.Fatal("tarn has written to the lake")
	}

	const first, second = `{"nextSnapshot":1}`, `{"nextSnapshot":2}`
	s.rows("ALTER EXTERNAL DATABASE lake SET (pin_snapshots = 'true')")
	s.rows("CREATE DYNAMIC TABLE b MIRRORS lake.shop.items (score) WITH (freshness = '1 hour')")
	expectPins(t, writer, first, first)
	commit()
	s.rows("REFRESH TABLE b")
	expectPins(t, writer, first, second)
	s.rows("BEGIN; DROP TABLE a; ROLLBACK")
	expectPins(t, writer, first, second)
	testenv.Require(t, server.Restart(t.Context()))
	s = connect(t, server)
	s.rows("DROP TABLE a")
	expectPins(t, writer, second)
	s.rows("DROP EXTERNAL DATABASE lake CASCADE")
	expectPins(t, writer)
}

func expectPins(t *testing.T, writer *Writer, want ...string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(writer.Location, "shop.db", "items", "consumer", "*"))
	testenv.Require(t, err)
	var got []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testenv.Require(t, err)
		got = append(got, string(data))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the pins are %q, want %q", got, want)
	}
}
