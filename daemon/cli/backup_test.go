package cli

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/testenv/embedded"
)

// site is a daemon on a data directory, with a connection to it.
type site struct {
	*embedded.Server
	t    *testing.T
	dir  string
	conn *pgx.Conn
}

func start(t *testing.T, dir string, brokers ...string) *site {
	t.Helper()
	t.Setenv("TARN_PASSWORD", "")
	server := embedded.New(t, func(c *daemon.Config) { c.DataDir, c.EmbeddedKafka, c.Brokers, c.SlowStatement = dir, "", brokers, 0 })
	return &site{server, t, dir, server.Connect(t)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	out, err := run(t.Context(), "", args...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return out
}

func refused(t *testing.T, want string, args ...string) {
	t.Helper()
	if out, err := run(t.Context(), "", args...); err == nil || !strings.Contains(out+err.Error(), want) {
		t.Errorf("%q: got %q, %v; want a failure with %q", args, out, err, want)
	}
}

func (s *site) exec(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		_, err := s.conn.Exec(s.t.Context(), sql)
		must(s.t, err)
	}
}

func (s *site) value(sql string) (text string) {
	s.t.Helper()
	must(s.t, s.conn.QueryRow(s.t.Context(), "SELECT coalesce(("+sql+")::text, 'NULL')").Scan(&text))
	return text
}

func (s *site) expect(sql, want string) {
	s.t.Helper()
	if got := s.value(sql); got != want {
		s.t.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

func (s *site) await(sql string) {
	s.t.Helper()
	for tick, deadline := time.Tick(10*time.Millisecond), time.Now().Add(time.Minute); s.value(sql) != "true"; <-tick {
		if time.Now().After(deadline) {
			s.t.Fatal("still false:", sql)
		}
	}
}

func startBroker(t *testing.T) (address string, produce func(values ...string) error) {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events", "out"))
	must(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"))
	must(t, err)
	t.Cleanup(client.Close)
	return cluster.ListenAddrs()[0], func(values ...string) error {
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, kgo.StringRecord(value))
		}
		return client.ProduceSync(t.Context(), records...).FirstErr()
	}
}

func TestBackupUnderLoadIsOfOneCommitAndCatchesUp(t *testing.T) {
	const accounts = 30000
	broker, produce := startBroker(t)
	original, place := start(t, t.TempDir(), broker), t.TempDir()
	original.exec(
		`CREATE TABLE events (n int) WITH (topic = 'events', format = 'json')`,
		`CREATE DYNAMIC TABLE tens WITH (freshness = '0 seconds') AS SELECT n % 10 AS digit, count(*) AS events FROM events GROUP BY 1`,
		`CREATE TABLE accounts (id int PRIMARY KEY, moves int, note text); CREATE TABLE rounds (n serial PRIMARY KEY)`,
		fmt.Sprintf(`INSERT INTO accounts SELECT i, 0, md5(i::text) FROM generate_series(0, %d) i`, accounts-1))

	var load errgroup.Group
	done, events := make(chan struct{}), 0
	repeat := func(step func() error) {
		load.Go(func() (err error) {
			for tick := time.Tick(2 * time.Millisecond); err == nil; err = step() {
				select {
				case <-done:
					return nil
				case <-tick:
				}
			}
			return err
		})
	}
	repeat(func() error { events++; return produce(fmt.Sprintf(`{"n":%d}`, events)) })
	for _, sql := range []string{
		`UPDATE accounts SET moves = moves + 1 WHERE id % 2 = (SELECT count(*) % 2 FROM rounds); INSERT INTO rounds DEFAULT VALUES`, `VACUUM accounts`,
	} {
		conn := original.Connect(t)
		repeat(func() error { _, err := conn.Exec(t.Context(), sql); return err })
	}
	var names []string
	for i := 1; i <= 3; i++ {
		original.await(fmt.Sprintf(`SELECT (SELECT count(*) FROM rounds) >= %d AND (SELECT count(*) FROM events) >= %d`, 3*i, 10*i))
		names = append(names, strings.Fields(succeed(t, "backup", place, "--data-dir", original.dir))[1])
	}
	close(done)
	must(t, load.Wait())

	for i, name := range names {
		dir := t.TempDir()
		succeed(t, "restore", place, "--name", name, "--data-dir", dir)
		succeed(t, "check", "--data-dir", dir)
		offline := start(t, dir)
		offline.expect(fmt.Sprintf(`SELECT count(*) >= %d AND count(*) = max(n) FROM rounds`, 3*(i+1)), "true")
		offline.expect(fmt.Sprintf(`SELECT count(*) = %d AND sum(moves) = %d * (SELECT count(*) FROM rounds) FROM accounts`, accounts, accounts/2), "true")
		offline.expect(`SELECT count(*) = max(n) AND count(*) = (SELECT sum(events) FROM tens) FROM events`, "true")
		offline.exec(`INSERT INTO rounds DEFAULT VALUES`)
		must(t, offline.Close())

		online := start(t, dir, broker)
		online.exec(`REFRESH TABLE events`)
		online.expect(`SELECT count(*) || ' ' || sum(n) || ' ' || (SELECT sum(events) FROM tens) FROM events`, fmt.Sprint(events, events*(events+1)/2, events))
		must(t, online.Close())
	}
}

func TestRestoredCopyPublishesOnlyWhenToldTo(t *testing.T) {
	broker, _ := startBroker(t)
	original, place := start(t, t.TempDir(), broker), t.TempDir()
	original.exec(`CREATE TABLE t (n int); INSERT INTO t VALUES (1)`,
		`CREATE DYNAMIC TABLE v WITH (freshness = '0 seconds', sink_topic = 'out') AS SELECT n FROM t`,
		`CREATE TABLE published (n int) WITH (topic = 'out', format = 'debezium')`)
	original.await(`SELECT NOT behind FROM tarn.sinks`)
	succeed(t, "backup", place, "--data-dir", original.dir)
	identity := func(s *site) string {
		content, err := os.ReadFile(filepath.Join(s.dir, "identity"))
		must(t, err)
		return string(content)
	}
	expectPublished := func(by *site, want string) {
		t.Helper()
		by.await(`SELECT NOT behind AND NOT paused FROM tarn.sinks`)
		by.await(`SELECT string_agg(n::text, ' ' ORDER BY n) = '` + want + `' FROM published`)
	}

	dir := t.TempDir()
	if out := succeed(t, "restore", place, "--data-dir", dir); !strings.Contains(out, "paused the sink of public.v") {
		t.Errorf("restore said %q", out)
	}
	drill := start(t, dir, broker)
	drill.exec(`INSERT INTO t VALUES (2)`)
	original.exec(`INSERT INTO t VALUES (3)`)
	expectPublished(original, "1 3")
	drill.expect(`SELECT paused AND behind FROM tarn.sinks`, "true")
	refused(t, "another data directory", "backup", place, "--data-dir", drill.dir)
	drill.exec(`ALTER TABLE v RESET (sink_paused)`)
	expectPublished(drill, "1 2 3")
	drill.exec(`ALTER TABLE v SET (sink_paused = true)`, `INSERT INTO t VALUES (5)`)
	must(t, original.Close())

	dir = t.TempDir()
	succeed(t, "restore", place, "--take-over", "--data-dir", dir)
	heir := start(t, dir, broker)
	heir.exec(`INSERT INTO t VALUES (4)`)
	expectPublished(heir, "1 2 3 4")
	if identity(drill) == identity(original) || identity(heir) != identity(original) {
		t.Errorf("the original is %q, the drill %q, and the heir %q", identity(original), identity(drill), identity(heir))
	}
}

func TestRestoredCopyCommitsToItsOwnConsumerGroups(t *testing.T) {
	broker, produce := startBroker(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	must(t, err)
	defer client.Close()
	// awaitGroups waits until two groups have an offset, and returns their names.
	awaitGroups := func(offset int64) (names []string) {
		for tick, admin := time.Tick(20*time.Millisecond), kadm.NewClient(client); len(names) < 2; <-tick {
			groups, err := admin.ListGroups(t.Context())
			must(t, err)
			names = slices.DeleteFunc(groups.Groups(), func(name string) bool {
				offsets, err := admin.FetchOffsets(t.Context(), name)
				must(t, err)
				committed, _ := offsets.Lookup("events", 0)
				return committed.At != offset
			})
		}
		return names
	}
	original, place, dir := start(t, t.TempDir(), broker), t.TempDir(), t.TempDir()
	must(t, produce(`{"n":1}`))
	original.exec(`CREATE TABLE a (n int) WITH (topic = 'events', format = 'json')`,
		`CREATE TABLE b (n int) WITH (topic = 'events', format = 'json', consumer_group = 'watched')`)
	before := awaitGroups(1)
	succeed(t, "backup", place, "--data-dir", original.dir)
	must(t, original.Close())
	must(t, produce(`{"n":2}`))
	succeed(t, "restore", place, "--data-dir", dir)
	start(t, dir, broker)
	if after := awaitGroups(2); slices.Contains(before, after[0]) || slices.Contains(before, after[1]) {
		t.Errorf("the original committed to %q, and its copy to %q", before, after)
	}
}

// startIndexed starts a daemon whose data directory has a file of every kind.
func startIndexed(t *testing.T) *site {
	t.Helper()
	s := start(t, t.TempDir())
	s.exec(`CREATE TABLE docs (id text PRIMARY KEY, body text, embedding vector(2))`,
		`INSERT INTO docs SELECT md5(i::text), 'word' || i % 100, CASE WHEN i <= 5000 THEN ARRAY[i, i % 7]::vector END FROM generate_series(1, 20000) i`,
		`CREATE INDEX ON docs USING fulltext (body)`, `CREATE INDEX ON docs USING hnsw (embedding vector_l2_ops)`, `CREATE INDEX ON docs (body)`, `VACUUM docs`)
	return s
}

func matching(t *testing.T, parts ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(parts...))
	if err != nil || len(paths) == 0 {
		t.Fatal("nothing matches", parts, err)
	}
	return paths
}

// flip inverts a bit a third of the way into the largest of some files, and returns its path and a way to undo that.
func flip(t *testing.T, paths []string) (path string, undo func()) {
	t.Helper()
	var data []byte
	for _, candidate := range paths {
		content, err := os.ReadFile(candidate)
		if must(t, err); len(content) > len(data) {
			path, data = candidate, content
		}
	}
	undo = func() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		at := len(data) / 3
		data[at] ^= 4
		_, err = file.WriteAt(data[at:at+1], int64(at))
		must(t, err)
		must(t, file.Close())
	}
	undo()
	return path, undo
}

func contents(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	sums := map[string][sha256.Size]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(data)
		return err
	}))
	return sums
}

func TestDamageIsNamed(t *testing.T) {
	s, place := startIndexed(t), filepath.Join(t.TempDir(), "it's new")
	succeed(t, "backup", place, "--data-dir", s.dir)

	t.Run("by a backup", func(t *testing.T) {
		path, undo := flip(t, matching(t, s.dir, "store/segments/*.segment"))
		defer undo()
		elsewhere := t.TempDir()
		refused(t, path, "backup", elsewhere, "--data-dir", s.dir)
		refused(t, "no complete backup", "restore", elsewhere, "--data-dir", t.TempDir())
	})
	t.Run("by a restore", func(t *testing.T) {
		dir := t.TempDir()
		for _, folder := range []string{"chunks", "manifests"} {
			path, undo := flip(t, matching(t, place, folder, "*"))
			refused(t, path, "restore", place, "--data-dir", dir)
			undo()
		}
		succeed(t, "restore", place, "--data-dir", dir)
		matching(t, dir, "store/segments/*.index")
		matching(t, dir, "store/vectors/*")
		restored := start(t, dir)
		restored.expect(`SELECT count(*) FROM docs WHERE body = 'word7'`, "200")
		restored.expect(`SELECT id = md5('700') FROM docs ORDER BY embedding <-> '[700,0]' LIMIT 1`, "true")
	})
	t.Run("by a check", func(t *testing.T) {
		refused(t, "in use", "check", "--data-dir", s.dir)
		must(t, s.Close())
		before := contents(t, s.dir)
		for _, pattern := range []string{"commit.log", "segments/*.segment", "segments/*.index", "vectors/*", "index/*.vlog", "index/*.sst", "index/MANIFEST"} {
			path, undo := flip(t, matching(t, s.dir, "store", pattern))
			refused(t, path, "check", "--data-dir", s.dir)
			undo()
		}
		if out := succeed(t, "check", "--data-dir", s.dir); !strings.Contains(out, "20000 rows") || !maps.Equal(before, contents(t, s.dir)) {
			t.Errorf("the check changed a file, or said %q", out)
		}
		lost := matching(t, s.dir, "store/segments/*.segment")[0]
		must(t, os.Remove(lost))
		refused(t, lost, "check", "--data-dir", s.dir)
	})
}

func TestLaterBackupsShareFilesAndOldOnesGo(t *testing.T) {
	s, place := start(t, t.TempDir()), t.TempDir()
	s.exec(`CREATE TABLE big AS SELECT i, md5(i::text) FROM generate_series(1, 250000) i`, `CREATE TABLE small (n int)`, `VACUUM big`)
	first := strings.Fields(succeed(t, "backup", place, "--data-dir", s.dir))[1]
	chunks := len(matching(t, place, "chunks/*"))
	s.exec(`INSERT INTO small VALUES (1)`)
	succeed(t, "backup", place, "--data-dir", s.dir)
	if now := len(matching(t, place, "chunks/*")); chunks < 3 || now != chunks+1 {
		t.Errorf("%d chunks became %d; want one more, for the log", chunks, now)
	}
	succeed(t, "backup", place, "--keep", "1", "--data-dir", s.dir)
	if now := len(matching(t, place, "chunks/*")); now != chunks {
		t.Errorf("%d chunks are kept, want %d", now, chunks)
	}
	dir := t.TempDir()
	refused(t, "has no backup", "restore", place, "--name", first, "--data-dir", dir)
	succeed(t, "restore", place, "--data-dir", dir)
	start(t, dir).expect(`SELECT count(*) + (SELECT n FROM small) FROM big WHERE md5 = md5(i::text)`, "250001")
}

func TestBackupCommandsRefuseWhatIsUnsafe(t *testing.T) {
	s, place := start(t, t.TempDir()), t.TempDir()
	succeed(t, "backup", place, "--data-dir", s.dir)
	refused(t, "is not empty", "restore", place, "--data-dir", s.dir)
	refused(t, "at least 1", "backup", place, "--keep", "0", "--data-dir", s.dir)
	refused(t, `unrecognized parameter "colour"`, "backup", place, "--option", "colour=red", "--data-dir", s.dir)
	refused(t, "there is no store", "check", "--data-dir", t.TempDir())

	half := t.TempDir()
	must(t, os.Mkdir(filepath.Join(half, "restoring"), 0o700))
	refused(t, "has not finished", "serve", "--data-dir", half, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")

	s.exec(`CREATE ROLE reader IN ROLE pg_read_all_data, tarn_attach`, `SET ROLE reader`)
	if _, err := s.conn.Exec(t.Context(), "CALL tarn.backup('"+place+"')"); err == nil || !strings.Contains(err.Error(), string(sqlerr.InsufficientPrivilege)) {
		t.Errorf("a backup by a reader: got %v", err)
	}
}
