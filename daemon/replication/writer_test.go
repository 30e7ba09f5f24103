package replication_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/daemon"
)

func TestSecondWriterFencesTheFirstAndLosesNothing(t *testing.T) {
	s := newSite(t)
	first := s.start(ship, hurry)
	first.run(`CREATE TABLESPACE far LOCATION '%s'`, t.TempDir())
	first.run(`CREATE TABLE t (id int PRIMARY KEY, serial serial, pad text);
		CREATE TABLE cold TABLESPACE far AS SELECT md5(i::text) FROM generate_series(1, 1000) i`)
	first.run(`VACUUM cold`)
	replica, bystander := s.start(follow, hurry), s.start(follow)

	// insert goes on until the writer refuses, and then says how far it was acknowledged, and why it stopped.
	type outcome struct {
		last int
		err  error
	}
	insert := func(writer *node, from int) chan outcome {
		done, conn := make(chan outcome, 1), writer.connect()
		go func() {
			for id := from; ; id++ {
				if _, err := ask(conn, fmt.Sprintf(`INSERT INTO t (id, pad) VALUES (%d, repeat('x', %d))`, id, id%7*500)); err != nil {
					done <- outcome{id - 1, err}
					return
				}
				time.Sleep(2 * time.Millisecond)
			}
		}()
		return done
	}
	old, last := first, 0
	for _, successor := range []*node{replica, s.newNode()} {
		inserting := insert(old, last+1)
		old.await(fmt.Sprintf(`SELECT count(*) > %d FROM t`, last+10), "t")
		must(t, successor.restart(ship))
		stopped := <-inserting
		old.wantFailure("fenced")
		last, _ = strconv.Atoi(successor.run(`SELECT count(*) FROM t`))
		if code := codeOf(stopped.err); (code != "25006" || last != stopped.last) && (code != "08007" || last < stopped.last) {
			t.Fatalf("the old writer acknowledged %d rows and then gave %v; the new one has %d", stopped.last, stopped.err, last)
		}
		successor.want(`SELECT max(id) = count(DISTINCT serial), (SELECT count(DISTINCT md5) FROM cold) FROM t`, "t|1000")
		if _, err := ask(old.conn, `DELETE FROM t`); err == nil {
			t.Fatal("a fenced writer acknowledged a write")
		}
		old.wantRefusal("has taken over")
		old.wantRefusal("never shipped", follow)
		old.wantRefusal("--ship", alone)
		old = successor
	}
	old.run(`INSERT INTO t (id) VALUES (0)`)
	bystander.want(`REFRESH TABLE t; SELECT count(*) FROM t`, strconv.Itoa(last+1))
	bystander.wantRefusal("read replica", alone)
}

func TestFencedWriterDeletesNothing(t *testing.T) {
	s := newSite(t)
	first := s.start(ship, hurry)
	first.run(`CREATE TABLE t (pad text)`)
	second := s.start(ship, func(c *daemon.Config) { c.Shrink = 256 })
	// To the first writer, the second's files are ones that nothing needs.
	second.run(`INSERT INTO t SELECT md5(i::text) FROM generate_series(1, 1000) i`)
	first.wantFailure("fenced")
	time.Sleep(10 * first.config.Sharing.CheckpointInterval)
	s.start(follow).want(`SELECT count(DISTINCT pad) FROM t`, "1000")
}

func TestDirectoriesThatDoNotBelongAreRefused(t *testing.T) {
	s := newSite(t)
	writer := s.start(alone)
	writer.run(`CREATE TABLE t AS SELECT 1 AS n`)
	must(t, writer.restart(ship))
	s.start(follow).want(`TABLE t`, "1")

	stranger := s.start(alone)
	stranger.run(`CREATE TABLE mine (n int)`)
	stranger.wantRefusal("tables of its own", ship)
	stranger.wantRefusal("tables of its own", follow)

	stale := s.newNode()
	must(t, os.CopyFS(stale.config.DataDir, os.DirFS(writer.config.DataDir)))
	writer.run(`INSERT INTO t VALUES (2)`)
	stale.wantRefusal("old copy", ship)
	writer.run(`INSERT INTO t VALUES (3)`)
}

func TestKafkaOutageDelaysCommitsAndLosesNone(t *testing.T) {
	s := newSite(t)
	writer, replica := s.start(ship), s.start(follow, func(c *daemon.Config) { c.Sharing.MaxLag = time.Second })
	writer.run(`CREATE TABLE t AS SELECT 1 AS n`)
	replica.run(`REFRESH TABLE t`)
	s.down.Store(true)
	writer.run(`SET statement_timeout = '100ms'`)
	writer.wantCode(`INSERT INTO t VALUES (2)`, "08007")
	writer.run(`RESET statement_timeout`)
	writer.want(`TABLE t`, "1")
	replica.want(`TABLE t`, "1")
	eventually(t, "the replica is not ready", func() bool {
		status, _ := replica.get("/readyz")
		return status == http.StatusServiceUnavailable
	})
	replica.wantCode(`SET tarn.max_staleness = '1s'; TABLE t`, "55000")
	s.down.Store(false)
	writer.run(`INSERT INTO t VALUES (3)`)
	replica.want(`REFRESH TABLE t; TABLE t ORDER BY 1`, "1 2 3")
}

func TestCommitWhoseAnswerIsLostIsShippedOnce(t *testing.T) {
	s := newSite(t)
	writer, replica := s.start(ship), s.start(follow)
	writer.run(`CREATE TABLE t (n int)`)
	for i, arrives := range []bool{true, false} {
		var asked atomic.Int32
		s.broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if asked.Add(1) == 1 && arrives {
				s.deaf.Store(true)
				return nil, nil, false
			}
			sent, response := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{
				Topic: sent.Topic, TopicID: sent.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.UnknownServerError.Code}},
			}}
			return response, nil, true
		})
		writer.run(`INSERT INTO t VALUES (%d)`, i)
		writer.run(`INSERT INTO t VALUES (%d)`, i+2)
	}
	replica.want(`REFRESH TABLE t; TABLE t ORDER BY 1`, "0 1 2 3")
}

func TestOutageOfTheSharedLocationDelaysOnlyLargeCommits(t *testing.T) {
	s := newSite(t)
	writer, replica := s.start(ship), s.start(follow)
	writer.run(`CREATE TABLE small (n int); CREATE TABLE large (pad text)`)
	must(t, os.WriteFile(filepath.Join(s.shared, "segments"), nil, 0o600))
	loaded, conn := make(chan error), writer.connect()
	go func() {
		_, err := ask(conn, `INSERT INTO large SELECT md5(i::text) FROM generate_series(1, 30000) i`)
		loaded <- err
	}()
	writer.await(`SELECT failing FROM tarn.replication WHERE is_self`, "t")
	writer.run(`INSERT INTO small VALUES (1)`)
	replica.want(`REFRESH TABLE small; SELECT n, (SELECT count(*) FROM large) FROM small`, "1|0")
	must(t, os.Remove(filepath.Join(s.shared, "segments")))
	must(t, <-loaded)
	replica.want(`REFRESH TABLE large; SELECT count(DISTINCT pad) FROM large`, "30000")
}

func TestLostTopicIsMadeGoodOnlyByItsWriter(t *testing.T) {
	s := newSite(t)
	writer, replica := s.start(ship), s.start(follow)
	writer.run(`CREATE TABLE t AS SELECT 1 AS n`)
	replica.run(`REFRESH TABLE t`)
	writer.stop()
	must(t, s.broker.DeleteTopic(topic))
	s.newNode().wantRefusal("--accept-loss", ship)

	must(t, writer.restart())
	writer.run(`INSERT INTO t VALUES (2)`)
	replica.await(`TABLE t ORDER BY 1`, "1 2")

	writer.stop()
	must(t, s.broker.DeleteTopic(topic))
	s.start(ship, func(c *daemon.Config) { c.Sharing.AcceptLoss = true }).want(`TABLE t`, "1")
	replica.wantFailure("has lost or never had")
	writer.wantRefusal("has taken over")
}
