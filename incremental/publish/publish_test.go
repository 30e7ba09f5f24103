package publish_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
)

// fixture is a daemon that has a warehouse attached as lake, so that it reads back what it publishes.
type fixture struct {
	*testing.T
	warehouse string
	server    *embedded.Server
	conn      *pgx.Conn
	// allowed is how many more changes to the warehouse succeed.
	allowed atomic.Int64
}

const unlimited = 1 << 40

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, warehouse: t.TempDir()}
	f.start(t.TempDir())
	f.exec(fmt.Sprintf("CREATE EXTERNAL DATABASE lake WITH catalog_type 'iceberg' warehouse '%s'", f.warehouse))
	return f
}

func (f *fixture) start(dataDir string) {
	f.allowed.Store(unlimited)
	inject := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasPrefix(op.Path, f.warehouse) && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && f.allowed.Add(-1) < 0 {
			return errorfs.ErrInjected
		}
		return nil
	})
	f.server = embedded.New(f, func(c *daemon.Config) {
		c.DataDir, c.EmbeddedKafka, c.FS = dataDir, "", errorfs.Wrap(vfs.Default, inject)
	})
	f.conn = f.server.Connect(f)
}

func (f *fixture) location(table string) string { return filepath.Join(f.warehouse, "db", table) }

// with returns the options that publish a table, and only on REFRESH.
func (f *fixture) with(table string) string {
	return fmt.Sprintf("orientation = parquet, publish = 'iceberg', publish_interval = '1 day', publish_location = '%s'", f.location(table))
}

func (f *fixture) exec(statements ...string) {
	f.Helper()
	for _, sql := range statements {
		if _, err := f.conn.Exec(f.Context(), sql); err != nil {
			f.Fatalf("%s: %v", sql, err)
		}
	}
}

func (f *fixture) refuse(sql, code, text string) {
	f.Helper()
	_, err := f.conn.Exec(f.Context(), sql)
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code || !strings.Contains(failure.Message, text) {
		f.Errorf("%s: got %v, want %s with %q", sql, err, code, text)
	}
}

func (f *fixture) text(sql string) string {
	f.Helper()
	var out strings.Builder
	_, err := f.conn.PgConn().CopyTo(f.Context(), &out, "COPY ("+sql+") TO STDOUT (HEADER)")
	testenv.Require(f, err)
	return out.String()
}

func (f *fixture) await(condition string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.HasSuffix(f.text(condition), "\nt\n"); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("never true: %s\n%s", condition, f.text("TABLE tarn.published_tables"))
		}
	}
}

func (f *fixture) published(table string) string {
	f.Helper()
	return f.text("SELECT * FROM lake.db." + table + " ORDER BY 1")
}

// agree publishes a table, and checks that a reader of the lake gets the same as one of the table.
func (f *fixture) agree(table string) {
	f.Helper()
	f.exec("REFRESH TABLE " + table)
	if got, want := f.published(table), f.text("SELECT * FROM "+table+" ORDER BY 1"); got != want {
		f.Fatalf("the lake has\n%.500s\nwant\n%.500s", got, want)
	}
}

// files returns the sizes of the files beneath the location of the table t.
func (f *fixture) files() map[string]int64 {
	sizes := map[string]int64{}
	testenv.Require(f, filepath.WalkDir(f.location("t"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				sizes[path] = info.Size()
			}
		}
		return err
	}))
	return sizes
}

// count returns how many files of the table t have a suffix.
func (f *fixture) count(suffix string) (n int) {
	for path := range f.files() {
		if strings.HasSuffix(path, suffix) {
			n++
		}
	}
	return n
}

func TestEveryKindOfChangeIsPublished(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int PRIMARY KEY, a int, b text, n numeric(6,2)) WITH (" + f.with("t") + ")")
	for _, change := range []string{
		"SELECT",
		"INSERT INTO t SELECT i, i, 'row ' || i, i / 4.0 FROM generate_series(1, 300) i",
		"DELETE FROM t WHERE id % 7 = 0",
		"UPDATE t SET a = NULL WHERE id % 5 = 0",
		"ALTER TABLE t ADD COLUMN c int[]",
		"ALTER TABLE t ADD COLUMN d text DEFAULT 'older'",
		"INSERT INTO t VALUES (1000, 1, '', 0, '{1,NULL}', NULL)",
		"ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b",
		"ALTER TABLE t ALTER b TYPE bigint, ALTER n TYPE numeric(30,2)",
		"ALTER TABLE t ALTER n TYPE numeric(31,3)",
		"ALTER TABLE t ALTER b TYPE text",
		"ALTER TABLE t DROP COLUMN d; ALTER TABLE t ADD COLUMN d text",
		"VACUUM t",
		"ALTER TABLE t SET (compresstype = zstd); DELETE FROM t WHERE id < 250",
		"TRUNCATE t",
		"INSERT INTO t (id) VALUES (1)",
	} {
		t.Log(change)
		f.exec(change)
		f.agree("t")
	}
	f.exec("DROP TABLE t", "CREATE TABLE t (other text) WITH ("+f.with("t")+")", "INSERT INTO t VALUES ('anew')")
	f.agree("t")
}

func TestADynamicTableIsPublishedByItself(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (g int, v int)", "INSERT INTO t VALUES (1, 10), (2, 20)",
		"CREATE DYNAMIC TABLE sums WITH (freshness = '0 seconds', "+f.with("sums")+") AS SELECT g, sum(v) AS total FROM t GROUP BY g",
		"ALTER TABLE sums SET (publish_interval = '1 ms')", "INSERT INTO t VALUES (1, 5)")
	f.await("SELECT NOT behind FROM tarn.published_tables")
	if got := f.published("sums"); got != "g\ttotal\n1\t15\n2\t20\n" {
		t.Errorf("the lake has %q", got)
	}
	f.exec("ALTER DYNAMIC TABLE sums AS SELECT g, max(v)::text AS most, count(*) FROM t GROUP BY g")
	f.agree("sums")
}

func TestASmallChangeWritesLittleEvenAfterARestart(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int, body text) WITH ("+f.with("t")+")", "INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 30000) i",
		"VACUUM t", "REFRESH TABLE t")
	for i, change := range []string{"DELETE FROM t WHERE id = 7", "UPDATE t SET body = '' WHERE id = 8", "ALTER TABLE t ADD COLUMN c int", "DELETE FROM t WHERE id = 9"} {
		if i%2 == 1 {
			f.server.Restart(t)
			f.conn = f.server.Connect(t)
		}
		before, written := f.files(), int64(0)
		f.exec(change, "REFRESH TABLE t")
		for path, size := range f.files() {
			written += size - before[path]
		}
		if written > 40<<10 {
			t.Errorf("%s wrote %d bytes", change, written)
		}
	}
	f.agree("t")
}

func TestAFailureAtAnyStepLeavesTheLastSnapshotOrTheNext(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	f.exec("CREATE TABLE t (id int, v int) WITH (publish_retention = '1 ms', "+f.with("t")+")", "INSERT INTO t SELECT i, 0 FROM generate_series(1, 200) i")
	f.agree("t")
	for allowed, failed := int64(0), true; failed; allowed += 1 + random.Int64N(3) {
		before := f.published("t")
		f.allowed.Store(allowed)
		f.exec(fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id %% 10 = %d", allowed%10))
		_, err := f.conn.Exec(t.Context(), "REFRESH TABLE t")
		if got := f.published("t"); got != f.text("SELECT * FROM t ORDER BY 1") && (got != before || err == nil) {
			t.Fatalf("after %d steps and the error %v, the lake has neither state", allowed, err)
		}
		if failed = err != nil; failed {
			f.await("SELECT message IS NOT NULL FROM tarn.published_tables")
		}
		f.allowed.Store(unlimited)
		f.agree("t")
	}
	f.await("SELECT snapshots = 1 AND message IS NULL FROM tarn.published_tables")
	f.exec("REFRESH TABLE t")
	want := fmt.Sprintf("files\n%d\n", f.count(".parquet"))
	if got := f.text("SELECT data_files + delete_files AS files FROM tarn.published_tables"); got != want || f.count(".list.avro") != 1 ||
		f.count(".metadata.json") > 11 || f.count(".tmp") > 0 {
		t.Errorf("the snapshot has %q, and these are left: %v", got, f.files())
	}
}

func TestFilesStayWhileAKeptSnapshotNamesThem(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int) WITH ("+f.with("t")+")", "INSERT INTO t VALUES (1)", "REFRESH TABLE t", "TRUNCATE t", "REFRESH TABLE t")
	f.server.Restart(t)
	f.conn = f.server.Connect(t)
	if f.agree("t"); f.count(".parquet") != 1 {
		t.Errorf("the files are %v", f.files())
	}
	f.exec("ALTER TABLE t SET (publish_retention = '1 ms')")
	f.await("SELECT snapshots = 1 FROM tarn.published_tables")
	if f.agree("t"); f.count(".parquet") != 0 || f.count(".list.avro") != 1 {
		t.Errorf("the files are %v", f.files())
	}
}

func TestLostFilesAreWrittenAgain(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int) WITH ("+f.with("t")+")", "INSERT INTO t VALUES (1), (2)", "REFRESH TABLE t")
	testenv.Require(t, os.RemoveAll(f.location("t")))
	f.agree("t")
	testenv.Require(t, os.RemoveAll(filepath.Join(f.location("t"), "data")))
	f.server.Restart(t)
	f.conn = f.server.Connect(t)
	f.agree("t")
}

func TestAValueThatIcebergCannotHoldStopsPublishingUntilItGoes(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int, n numeric(5,1), d date, z timestamptz[]) WITH ("+f.with("t")+")", "INSERT INTO t VALUES (1)")
	f.agree("t")
	for column, value := range map[string]string{"n": "NaN", "d": "-infinity", "z": "{infinity}"} {
		before := f.published("t")
		f.exec(fmt.Sprintf("INSERT INTO t (id, %s) VALUES (2, '%s')", column, value))
		f.refuse("REFRESH TABLE t", "22000", fmt.Sprintf(`column %q: Iceberg cannot hold the value %s`, column, strings.Trim(value, "{}")))
		if f.await("SELECT behind AND sqlstate = '22000' FROM tarn.published_tables"); f.published("t") != before {
			t.Errorf("the lake has %s", f.published("t"))
		}
		f.exec(fmt.Sprintf("UPDATE t SET %s = NULL", column))
		f.agree("t")
	}
}

func TestReadersAndMetricsTellOfAFailure(t *testing.T) {
	f := newFixture(t)
	config, warnings := f.conn.Config(), ""
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { warnings += notice.Message }
	reader, err := pgx.ConnectConfig(t.Context(), config)
	testenv.Require(t, err)
	defer reader.Close(t.Context())
	check := func(failing int) {
		t.Helper()
		warnings = ""
		_, err := reader.Exec(t.Context(), "SELECT * FROM t")
		if testenv.Require(t, err); strings.Count(warnings, "Iceberg cannot hold") != failing {
			t.Errorf("the warnings are %q", warnings)
		}
		response, err := http.Get("http://" + f.server.HTTPAddress() + "/metrics")
		testenv.Require(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		if want := fmt.Sprintf(`tarn_publishing_failing{schema="public",table="t"} %d`, failing); err != nil || !strings.Contains(string(metrics), want) {
			t.Errorf("the metrics lack %s: %v", want, err)
		}
	}
	f.exec("CREATE TABLE t (d date) WITH ("+f.with("t")+")", "INSERT INTO t VALUES ('infinity')")
	f.refuse("REFRESH TABLE t", "22000", "infinity")
	check(1)
	f.exec("DELETE FROM t", "REFRESH TABLE t")
	check(0)
}

func TestARestoredCopyPublishesOnlyIfItTookOver(t *testing.T) {
	f, backups := newFixture(t), t.TempDir()
	f.exec("CREATE TABLE t (id int, a text) WITH ("+f.with("t")+")", "INSERT INTO t SELECT i, 'old' FROM generate_series(1, 9) i",
		fmt.Sprintf("CALL tarn.backup('%s')", backups), "DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (20, 'lost')", "ALTER TABLE t DROP COLUMN a")
	f.agree("t")
	original := f.published("t")
	testenv.Require(t, f.server.Close())
	restore := func(takeOver bool) {
		dir := t.TempDir()
		_, err := daemon.Restore(t.Context(), dir, daemon.RestoreOptions{Location: backups, TakeOver: takeOver})
		testenv.Require(t, err)
		f.start(dir)
		f.exec("INSERT INTO t VALUES (30, 'new')")
	}

	restore(false)
	f.exec("REFRESH TABLE t")
	f.await("SELECT paused FROM tarn.published_tables")
	f.exec("ALTER TABLE t RESET (publish_paused)")
	if f.refuse("REFRESH TABLE t", "55006", "another data directory"); f.published("t") != original {
		t.Errorf("a copy changed the lake to %s", f.published("t"))
	}

	restore(true)
	f.agree("t")
}

func TestAnotherWritersTableIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	foreign := filepath.Join(f.location("t"), "metadata", "00001-x.metadata.json")
	testenv.Require(t, errors.Join(os.MkdirAll(filepath.Dir(foreign), 0o755), os.WriteFile(foreign, []byte("{}"), 0o644)))
	f.exec("CREATE TABLE t (id int) WITH ("+f.with("t")+")", "INSERT INTO t VALUES (1)")
	if f.refuse("REFRESH TABLE t", "55006", "another program"); len(f.files()) != 1 {
		t.Errorf("the files are %v", f.files())
	}

	f.exec("CREATE TABLE u (id int) WITH ("+f.with("u")+")", "REFRESH TABLE u")
	metadata, err := os.ReadFile(filepath.Join(f.location("u"), "metadata", "v1.metadata.json"))
	testenv.Require(t, errors.Join(err, os.WriteFile(filepath.Join(f.location("u"), "metadata", "v2.metadata.json"), metadata, 0o644)))
	f.refuse("REFRESH TABLE u", "55006", "has been written by another program")
}

func TestBadPublicationsAreRefused(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id int) WITH ("+f.with("t")+")", "CREATE TABLE u (id int) WITH (orientation = parquet)")
	publishAt := func(location string) string {
		return fmt.Sprintf("ALTER TABLE u SET (publish = 'iceberg', publish_location = '%s')", location)
	}
	for _, c := range []struct{ sql, code, text string }{
		{"ALTER TABLE u SET (publish = 'delta')", "22023", "publish"},
		{"ALTER TABLE u SET (publish = 'iceberg')", "22023", "publish_location"},
		{"ALTER TABLE u SET (publish_interval = '1 hour')", "22023", "need publish"},
		{"ALTER TABLE t SET (publish_interval = '0')", "22023", "publish_interval"},
		{"ALTER TABLE t SET (publish_paused = 'perhaps')", "22023", "publish_paused"},
		{"ALTER TABLE t SET (orientation = orc)", "22023", "needs orientation parquet"},
		{publishAt("relative"), "22023", "absolute path"},
		{publishAt("s3://key:secret@bucket/path"), "22023", "no credentials"},
		{publishAt("hdfs://host/path"), "0A000", "hdfs"},
		{publishAt("file://" + f.location("t") + "/./"), "55006", `"t" is already published`},
		{"CREATE TEMP TABLE v (id int) WITH (" + f.with("v") + ")", "0A000", "temporary"},
	} {
		f.refuse(c.sql, c.code, c.text)
	}
	f.exec("CREATE ROLE ann", "ALTER TABLE u OWNER TO ann", "ALTER TABLE t OWNER TO ann", "SET ROLE ann", "ALTER TABLE t SET (publish_paused = true)")
	f.refuse(publishAt(f.location("u")), "42501", "attach")
	f.refuse("ALTER TABLE t RESET (publish_paused)", "42501", "attach")
	f.exec("ALTER TABLE t RESET (publish)", "RESET ROLE", "GRANT tarn_attach TO ann", "SET ROLE ann", publishAt(f.location("u")), "RESET ROLE")
	f.agree("u")
}
