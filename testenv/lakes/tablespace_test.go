//go:build integration

package lakes

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/seaweed"
	"github.com/tarndb/tarn/testenv/tarn"
)

// What a link does with requests.
const (
	passing = iota
	dropping
	stalling
)

func TestColdTopicInS3OutlastsAnOutageAndAKillAndIsBackedUp(t *testing.T) {
	place := onS3(t, Paimon, "tablespace")
	var mode atomic.Int32
	link, err := StartLink(place.S3, func(r *http.Request) {
		if mode.Load() == stalling && r.Method != http.MethodPut { // The server does not notice the end of an unread request.
			<-r.Context().Done()
		}
		if mode.Load() != passing {
			panic(http.ErrAbortHandler)
		}
	})
	testenv.Require(t, err)
	t.Cleanup(link.Close)
	broker, err := testenv.FreePort()
	testenv.Require(t, err)
	flags := []string{"--embedded-kafka", broker.Address(), "--cache-size", "16MiB", "--log-level", "debug", "--slow-statement", "1ns"}
	server := tarn.New(t, flags...)
	s := connect(t, server)
	restart := func(more ...string) {
		testenv.Require(t, server.Restart(t.Context(), append(more, flags...)...))
		s = connect(t, server)
	}
	fails := func(sql string, texts ...string) {
		t.Helper()
		_, err := s.conn.Exec(t.Context(), sql)
		for _, text := range texts {
			if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), seaweed.SecretKey) {
				t.Errorf("got %v, want an error with %q", err, text)
			}
		}
	}
	const rows = 20000
	body := func(id, round int) string { return fmt.Sprintf("%d %0200x", round, uint64(id)*0x9E3779B97F4A7C15) }
	produce := func(lo, step, round int) {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address()), kgo.DefaultProduceTopic("docs"), kgo.AllowAutoTopicCreation())
		testenv.Require(t, err)
		defer client.Close()
		var records []*kgo.Record
		for id := lo; id < rows; id += step {
			records = append(records, kgo.StringRecord(fmt.Sprintf(`{"id": %d, "score": %d, "body": %q}`, id, id, body(id, round))))
		}
		testenv.Require(t, client.ProduceSync(t.Context(), records...).FirstErr())
	}

	create := "CREATE TABLESPACE far LOCATION '" + place.Location + "' WITH (paused = false"
	for name, value := range link.S3.Options() {
		create += fmt.Sprintf(", %s = '%s'", name, value)
	}
	fails(strings.Replace(create, seaweed.SecretKey, seaweed.SecretKey+"x", 1)+")", "42501")
	fails(create+" '"+seaweed.SecretKey+"')", "42601")
	s.rows("%s)", create)
	fails("ALTER TABLESPACE far SET (secret_access_key = 'wrong')", "42501")
	produce(0, 1, 0)
	s.rows("CREATE TABLE docs (id int PRIMARY KEY, score int, body text) WITH (topic = 'docs', format = 'json') TABLESPACE far")
	s.rows("CREATE DYNAMIC TABLE hot MIRRORS docs (id, score) WITH (freshness = '0 seconds')")
	s.rows("REFRESH TABLE docs; VACUUM docs")
	for _, model := range []string{"row", "parquet", "orc"} {
		s.rows("CREATE TABLE in_%[1]s WITH (orientation = '%[1]s', storage_mode = 'cold') AS TABLE docs; VACUUM in_%[1]s", model)
		s.expect([]string{body(12345, 0)}, "SELECT body FROM in_%s WHERE id = 12345", model)
	}
	s.expect([]string{"4|0"}, "SELECT segments, arriving_bytes FROM tarn.tablespaces")
	shown := s.rows("SELECT spcoptions::text FROM pg_tablespace UNION ALL SELECT prefix FROM tarn.tablespaces UNION ALL SELECT hg_dump_script('docs')")
	if all := strings.Join(shown, "") + server.Log(); strings.Contains(all, seaweed.SecretKey) || strings.Contains(all, seaweed.AccessKey) {
		t.Error("a credential is shown")
	}

	const topK = "SELECT id, body FROM docs ORDER BY score DESC LIMIT 2"
	mode.Store(stalling)
	restart("--tablespace-timeout", "1h")
	fails("SET LOCAL statement_timeout = 200; "+topK, "57014")
	mode.Store(dropping)
	restart("--tablespace-timeout", "600ms")
	produce(1, 4, 1)
	s.rows("REFRESH TABLE docs")
	s.expect([]string{fmt.Sprint(rows, "|", rows*(rows-1)/2)}, "SELECT count(*), sum(score) FROM hot")
	fails(topK, "58030", `tablespace "far" cannot be read`)
	fails("VACUUM docs", "58030")
	s.rows("DROP TABLE in_row, in_parquet, in_orc")
	s.await("failing", "SELECT state FROM tarn.tablespaces WHERE error IS NOT NULL AND arriving_bytes > 0")

	restart()
	mode.Store(passing)
	s.rows("VACUUM docs")
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprint(id, "|", body(id, []int{0, 1, 0, 0}[id%4])))
	}
	s.expect(want[rows-2:], topK)
	s.expect(want, "SELECT id, body FROM docs")

	options, err := objstore.ParseOptions(place.S3.Options())
	testenv.Require(t, err)
	bucket, err := objstore.Open(place.Location, options)
	testenv.Require(t, err)
	awaitObjects := func(n string) {
		testenv.Require(t, testenv.Await(t.Context(), "the sweep", server.Process, func(ctx context.Context) error {
			if objects, err := bucket.List(ctx, place.Location, true); err != nil || fmt.Sprint(len(objects)) != n {
				return fmt.Errorf("the bucket has %v, %w; want %s objects", objects, err, n)
			}
			return nil
		}))
	}
	awaitObjects(s.rows("SELECT segments + 1 FROM tarn.tablespaces")[0])
	backups, drill := t.TempDir(), filepath.Join(t.TempDir(), "drill")
	s.rows("CALL tarn.backup('%s')", backups)
	server.Stop()
	testenv.Require(t, runTarn(t, "check", "--data-dir", server.DataDir()))

	objects, err := bucket.List(t.Context(), place.Location, true)
	testenv.Require(t, err)
	largest := slices.MaxFunc(objects, func(a, b objstore.Object) int { return cmp.Compare(a.Size, b.Size) }).Location
	data, err := bucket.Get(t.Context(), largest)
	testenv.Require(t, err)
	data[len(data)/2] ^= 1
	testenv.Require(t, bucket.Put(t.Context(), largest, data))
	if err := runTarn(t, "check", "--data-dir", server.DataDir()); err == nil || !strings.Contains(err.Error(), path.Base(largest)) {
		t.Errorf("with a wrong bit in %s, the check gave %v", largest, err)
	}
	restart()
	s.rows("DROP TABLE docs CASCADE; DROP TABLESPACE far")
	awaitObjects("0")

	testenv.Require(t, runTarn(t, "restore", backups, "--data-dir", drill))
	testenv.Require(t, runTarn(t, "check", "--data-dir", drill))
	restart("--data-dir", drill)
	s.expect(want, "SELECT id, body FROM docs")
	s.expect([]string{"paused|0"}, "SELECT state, segments FROM tarn.tablespaces")
	server.Stop()
}

func runTarn(t *testing.T, arguments ...string) error {
	program, err := tarn.Binary()
	if err == nil {
		_, err = testenv.Output(exec.CommandContext(t.Context(), program, arguments...))
	}
	return err
}
