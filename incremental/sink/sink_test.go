package sink_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
	"github.com/tarndb/tarn/testenv/replica"
)

const (
	createBase = "CREATE TABLE t (id int PRIMARY KEY, g int, v int); INSERT INTO t VALUES (1, 1, 10), (2, 2, 20);"
	createSums = `CREATE DYNAMIC TABLE sums WITH (freshness = '0 seconds', sink_topic = 'out') AS SELECT g, sum(v) AS total FROM t GROUP BY g;`
)

type fixture struct {
	*testing.T
	broker *kfake.Cluster
	server *embedded.Server
	conn   *pgx.Conn
}

func newFixture(t *testing.T, options ...kfake.Opt) *fixture {
	t.Parallel()
	f := &fixture{T: t}
	f.startBroker(options...)
	t.Cleanup(func() { f.broker.Close() })
	f.server = embedded.New(t, func(c *daemon.Config) { c.EmbeddedKafka, c.Brokers = "", f.broker.ListenAddrs() })
	f.conn = f.server.Connect(t)
	return f
}

func (f *fixture) startBroker(options ...kfake.Opt) {
	var err error
	f.broker, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DefaultNumPartitions(1)}, options...)...)
	testenv.Require(f, err)
}

func (f *fixture) exec(sql string) {
	f.Helper()
	_, err := f.conn.Exec(f.Context(), sql)
	testenv.Require(f, err)
}

func (f *fixture) restart() {
	f.server.Restart(f)
	f.conn = f.server.Connect(f)
}

func (f *fixture) replica(topic string) *replica.Replica {
	return replica.New(f, f.broker.ListenAddrs(), topic)
}

// await waits until a query gives true.
func (f *fixture) await(condition string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		var holds bool
		testenv.Require(f, f.conn.QueryRow(f.Context(), "SELECT coalesce(("+condition+"), false)").Scan(&holds))
		if holds {
			return
		} else if time.Now().After(deadline) {
			f.Fatalf("never true: %s", condition)
		}
	}
}

func (f *fixture) wantLog(r *replica.Replica, want ...string) {
	f.Helper()
	r.ReadUntil(func() bool { return len(r.Log) >= len(want) })
	if got := slices.Sorted(slices.Values(r.Log)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Errorf("the topic has %q, want %q", r.Log, want)
	}
}

func TestATopicGetsTheRowsAndThenOnlyRealChanges(t *testing.T) {
	f := newFixture(t)
	f.exec(createBase + createSums)
	r := f.replica("out")
	for _, change := range []string{
		"SELECT", "UPDATE t SET v = 11 WHERE id = 1", "INSERT INTO t VALUES (3, 1, 0)", "REFRESH OVERWRITE TABLE sums",
		"ALTER TABLE sums SET (auto_refresh_mode = 'full')", "UPDATE t SET v = 12 WHERE id = 1", "UPDATE t SET g = 3 WHERE id = 2",
	} {
		f.exec(change)
		f.await("SELECT NOT behind FROM tarn.sinks")
	}
	r.Reach(f.conn, "TABLE sums")
	f.wantLog(r, `{"g":1} r`, `{"g":2} r`, `{"g":1} u`, `{"g":1} u`, `{"g":2} d`, `{"g":2} -`, `{"g":3} c`)
}

func TestTopicsFollowRandomChangesAcrossCompactionsAndRestarts(t *testing.T) {
	f := newFixture(t, kfake.DefaultNumPartitions(3))
	f.exec(createBase + "INSERT INTO t SELECT i, i % 7, i % 5 FROM generate_series(3, 9000) i;" + createSums + `
		CREATE DYNAMIC TABLE bag WITH (freshness = '0 seconds') AS SELECT g, v FROM t;
		CREATE DYNAMIC TABLE keyed WITH (freshness = '0 seconds', auto_refresh_mode = 'full', sink_topic = 'keyed', sink_key = 'id')
			AS SELECT v, id FROM t WHERE id < 300;
		ALTER TABLE bag SET (sink_topic = 'bag')`)
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 40 {
		f.exec(fmt.Sprintf([]string{
			"UPDATE t SET v = (v + 1) %% 5 WHERE id %% 50 = %d",
			"DELETE FROM t WHERE id %% 50 = %d",
			"INSERT INTO t SELECT i, i %% 9, 1 FROM generate_series(%d, 9000, 50) i ON CONFLICT DO NOTHING",
		}[random.IntN(3)], random.IntN(50)))
		if step%7 == 3 {
			f.exec("VACUUM")
		} else if step%15 == 14 {
			f.restart()
		}
	}
	f.exec("INSERT INTO t VALUES (-1, -1, -1)")
	f.replica("out").Reach(f.conn, "TABLE sums")
	f.replica("bag").Reach(f.conn, "TABLE bag")
	f.replica("keyed").Reach(f.conn, "TABLE keyed")
}

func TestATransactionInDoubtIsNeitherRepeatedNorLost(t *testing.T) {
	for name, committed := range map[string]bool{"committed": true, "never committed": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.exec(createBase + createSums)
			f.await("SELECT NOT behind FROM tarn.sinks")
			asked, stopped := make(chan struct{}), make(chan struct{})
			f.broker.ControlKey(int16(kmsg.EndTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
				f.broker.DropControl()
				close(asked)
				if f.broker.SleepControl(func() { <-stopped }); committed {
					return nil, nil, false
				}
				return nil, errors.New("lost"), true
			})
			f.exec("INSERT INTO t VALUES (3, 3, 30)")
			<-asked
			f.exec("UPDATE t SET v = 31 WHERE id = 3; INSERT INTO t VALUES (4, 4, 40); VACUUM")
			testenv.Require(t, f.server.Close())
			close(stopped)
			r, want := f.replica("out"), []string{`{"g":1} r`, `{"g":2} r`, `{"g":3} c`}
			if committed {
				f.wantLog(r, want...)
				want = append(want, `{"g":3} u`)
			}
			f.restart()
			r.Reach(f.conn, "TABLE sums")
			f.wantLog(r, append(want, `{"g":4} c`)...)
		})
	}
}

func TestAnOutageDelaysOnlyTheSinkAndIsShown(t *testing.T) {
	dir := kfake.DataDir(t.TempDir())
	f := newFixture(t, dir)
	f.exec(createBase + createSums)
	f.await("SELECT NOT behind FROM tarn.sinks")
	address := f.broker.ListenAddrs()[0]
	f.broker.Close()
	f.exec("UPDATE t SET v = v + 1")
	f.restart()
	f.exec("DELETE FROM t WHERE id = 1; REFRESH TABLE sums")
	f.await("SELECT behind AND message LIKE 'topic out: cannot write to Kafka%' FROM tarn.sinks")

	config, warning := f.conn.Config(), ""
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { warning = notice.Message }
	reader, err := pgx.ConnectConfig(t.Context(), config)
	testenv.Require(t, err)
	defer reader.Close(t.Context())
	if _, err := reader.Exec(t.Context(), "TABLE sums"); err != nil || !strings.Contains(warning, "not being published") {
		t.Errorf("a reader got the error %v and the warning %q", err, warning)
	}

	f.startBroker(dir, kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }))
	f.replica("out").Reach(f.conn, "TABLE sums")
	f.await("SELECT NOT behind AND message IS NULL FROM tarn.sinks")
}

func TestARecreatedTopicStopsTheSinkUntilItStartsOver(t *testing.T) {
	f := newFixture(t)
	f.exec(createBase + createSums)
	f.await("SELECT NOT behind FROM tarn.sinks")
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(f.broker.ListenAddrs()...))
	testenv.Require(t, err)
	defer admin.Close()
	_, err = admin.DeleteTopic(t.Context(), "out")
	testenv.Require(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "out")
	testenv.Require(t, err)
	f.restart()
	f.await("SELECT message LIKE '%was deleted%' FROM tarn.sinks")
	f.exec("ALTER TABLE sums RESET (sink_topic); ALTER TABLE sums SET (sink_topic = 'out')")
	f.wantLog(f.replica("out"), `{"g":1} r`, `{"g":2} r`)
	f.exec("DROP TABLE sums")
	f.await("SELECT count(*) = 0 FROM tarn.sinks")
}

func TestARecordThatIsTooLargeIsShownAndNothingOfItsCommitIsSeen(t *testing.T) {
	f := newFixture(t)
	f.exec(`CREATE TABLE t (body text); INSERT INTO t VALUES ('small'), (repeat('x', 2000000));
		CREATE DYNAMIC TABLE d WITH (freshness = '0 seconds', sink_topic = 'out') AS TABLE t`)
	f.await("SELECT message LIKE '%MESSAGE_TOO_LARGE%' FROM tarn.sinks")
	f.exec("UPDATE t SET body = left(body, 5)")
	f.restart()
	r := f.replica("out")
	r.Reach(f.conn, "TABLE d")
	f.wantLog(r, " r", " r")
}

func TestValuesComeBackExactlyThroughASourceTable(t *testing.T) {
	const columns = `(b bool, i2 int2, i8 int8, f4 float4, f8 float8, n numeric, n2 numeric(30,10), "a ""b" text, c char(4), y bytea, d date,
		tm time, ts timestamp, tz timestamptz, iv interval, u uuid, j json, jb jsonb, ia int[], ta text[], na numeric[], za timestamptz[], ya bytea[])`
	const mark = "__debezium_unavailable_value"
	f := newFixture(t)
	f.exec("CREATE TABLE t " + columns + `; INSERT INTO t DEFAULT VALUES; INSERT INTO t VALUES
		(true, -32768, 9223372036854775807, 1.17549435e-38, '-0', 1.500, 12345678901234567890.0123456789, e'é"\\\n\x01😀', 'a', '\x00ff',
		 '0044-03-15 BC',
		 '24:00', '294000-01-01 00:00:00.000001', '0001-01-01 00:00:00.5+05 BC', '1 mon -2 days 00:00:00.000003', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
		 '{"b": 1,  "b": 2}', '"x"', '{1,NULL}', '{"","NULL",NULL}', '{1.0,NaN}', '{infinity,2024-01-01 12:00+02}', '{"\\x01"}'),
		(false, 0, -9223372036854775808, 'NaN', '-Infinity', 'NaN', 0, '` + mark + `', '', '` + mark + `', 'infinity', '00:00', '-infinity', 'infinity',
		 '0', NULL, 'null', 'null', '` + strings.NewReplacer("[", "{", "]", "}", " ", ",").Replace(fmt.Sprintf("%d", []byte(mark))) + `',
		 '{` + mark + `}', '{}', '{}', '{` + mark + `}');
		INSERT INTO t (f8, n) VALUES (1e300, 1e40), (0.1, -1e-40);
		CREATE DYNAMIC TABLE d WITH (freshness = '0 seconds', sink_topic = 'out') AS TABLE t`)
	f.await("SELECT NOT behind FROM tarn.sinks")
	f.exec("CREATE TABLE back " + columns + " WITH (topic = 'out', format = 'debezium')")
	dump := func(table string) string {
		var text strings.Builder
		_, err := f.conn.PgConn().CopyTo(t.Context(), &text, "COPY (SELECT * FROM "+table+" ORDER BY b, f8) TO STDOUT")
		testenv.Require(t, err)
		return text.String()
	}
	for _, change := range []string{"SELECT", "UPDATE t SET n = 1.5, f8 = 0 WHERE b", "DELETE FROM t"} {
		f.exec(change)
		f.await("SELECT NOT behind FROM tarn.sinks")
		if f.exec("REFRESH TABLE back"); dump("back") != dump("t") {
			t.Errorf("after %s, the copy has\n%swant\n%s", change, dump("back"), dump("t"))
		}
	}
}

func TestBadSinksAreRefused(t *testing.T) {
	f := newFixture(t)
	f.exec(createBase + createSums + "CREATE DYNAMIC TABLE d WITH (freshness = '1 second') AS TABLE t")
	for sql, code := range map[string]string{
		"ALTER TABLE t SET (sink_topic = 'x')":                      "22023",
		"ALTER TABLE d SET (sink_topic = 'a b')":                    "22023",
		"ALTER TABLE d SET (sink_topic = '')":                       "22023",
		"ALTER TABLE d SET (sink_key = 'id')":                       "22023",
		"ALTER TABLE d SET (sink_topic = 'x', sink_key = 'nope')":   "42703",
		"ALTER TABLE d SET (sink_topic = 'x', sink_key = 'id, id')": "42701",
		"ALTER TABLE d SET (sink_topic = 'out')":                    "55006",
		"ALTER TABLE sums SET (sink_key = 'total')":                 "55000",
		"ALTER TABLE sums RENAME COLUMN total TO other":             "55000",
		"ALTER DYNAMIC TABLE sums AS SELECT g FROM t":               "55000",
	} {
		_, err := f.conn.Exec(t.Context(), sql)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code {
			t.Errorf("%s: got %v, want %s", sql, err, code)
		}
	}
}
