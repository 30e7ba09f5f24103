//go:build integration && unix

package integration

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/seaweed"
	"github.com/tarndb/tarn/testenv/tarn"
)

var (
	fleetSeed = flag.Uint64("fleet.seed", 1, "the seed of the changes and the kills of a writer, its workers and its replica")
	fleetStop = flag.Duration("fleet.stop", time.Hour, "the time after which no further round of those kills begins")
)

// fleet is a writer, a replica and two workers, on Kafka and S3.
type fleet struct {
	t               *testing.T
	broker          *kafka.Broker
	shared          []string
	writer, replica *tarn.Server
	// workers each deliver a worker once it has started, or nil.
	workers [2]chan *tarn.Worker
	ledger  *ledger

	// These count what has succeeded.
	events, rebuilds, vacuums atomic.Int64
}

// Every step of the writer has an amount of its own, which no other attempt has. So a replica that showed a commit
// which the writer then lacked, or a part of one, would show a state that is not in the ledger.
func TestFleetEndsWithTheRightRowsUnderKills(t *testing.T) {
	// SeaweedFS idles for a long time at its start, which it does while the tests before this one run.
	startS3 := sync.OnceValues(func() (*seaweed.Server, error) { return seaweed.Start(t.Context()) })
	go func() { _, _ = startS3() }()
	t.Parallel()
	s3 := use(t, startS3)
	t.Cleanup(s3.Stop)
	f, rounds := startFleet(t, s3), 1
	if testenv.Long() {
		rounds = 20
	}

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	stop := func() { cancel(); running.Wait() }
	defer stop()
	running.Go(func() { keepConnected(ctx, f.writer.URL(), f.ledger.write) })
	running.Go(func() { keepConnected(ctx, f.replica.URL(), f.ledger.watch) })
	running.Go(func() { keepConnected(ctx, f.writer.URL(), f.maintain) })
	running.Go(func() { f.produce(ctx) })
	random, kills := rand.New(rand.NewPCG(*fleetSeed, 1)), map[string]int{}
	for round, began := 0, time.Now(); round < rounds && time.Since(began) < *fleetStop && !t.Failed(); round++ {
		f.awaitProgress()
		t.Logf("round %d begins at step %d", round, f.ledger.steps())
		victims := f.victims(round)
		random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		for _, v := range victims {
			time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
			testenv.Require(t, v.kill())
			kills[v.name]++
		}
	}
	f.awaitProgress()
	stop()
	f.checkEnd()
	t.Logf("kills: %v; %s; %d events, %d rebuilds by workers, %d VACUUMs", kills, f.ledger, f.events.Load(), f.rebuilds.Load(), f.vacuums.Load())
}

func startFleet(t *testing.T, s3 *seaweed.Server) *fleet {
	f := &fleet{t: t, broker: use(t, sharedBroker), ledger: newLedger(t, *fleetSeed)}
	f.shared = []string{
		"--brokers", f.broker.Address, "--topic-prefix", "fleet.", "--shared", "s3://" + seaweed.Bucket + "/shared",
		"--shared-endpoint", s3.Endpoint, "--shared-region", seaweed.Region, "--shared-path-style",
	}
	testenv.Require(t, f.broker.CreateTopic(t.Context(), "fleet.events", 1, nil))
	for i := range f.workers {
		f.workers[i] = make(chan *tarn.Worker, 1)
		f.launchWorker(i)
		t.Cleanup(func() { f.killWorker(i) })
	}
	f.writer = tarn.New(t, f.writerFlags()...)
	f.replica = tarn.New(t, f.replicaFlags()...)
	for _, slot := range f.workers {
		slot <- <-slot
	}
	psql(t, f.writer.URL(), fmt.Sprintf(`CREATE TABLESPACE far LOCATION 's3://%s/far'
		WITH (endpoint = '%s', region = '%s', path_style = 'true', access_key_id = '%s', secret_access_key = '%s');`,
		seaweed.Bucket, s3.Endpoint, seaweed.Region, seaweed.AccessKey, seaweed.SecretKey)+ledgerSchema)
	psql(t, f.replica.URL(), "REFRESH TABLE accounts")
	return f
}

func (f *fleet) writerFlags() []string {
	return slices.Concat(f.shared, []string{"--ship", "--checkpoint-interval", "1s", "--worker-timeout", "2s"})
}

func (f *fleet) replicaFlags() []string {
	return slices.Concat(f.shared, []string{"--follow", "--lease", "20s"})
}

func (f *fleet) launchWorker(i int) {
	go func() {
		worker, err := tarn.StartWorker(context.Background(), f.shared...)
		if err != nil {
			f.t.Error(err)
		}
		f.workers[i] <- worker
	}()
}

func (f *fleet) killWorker(i int) {
	if worker := <-f.workers[i]; worker != nil {
		if worker.Exited() {
			f.t.Errorf("a worker ended by itself:\n%s", worker.Log())
		}
		worker.Close()
	}
}

type victim struct {
	name string
	// kill starts another in its place, and does not wait for it.
	kill func() error
}

// victims returns those of a round. From the second round on, one of them also loses its disk, or Kafka is killed too.
func (f *fleet) victims(round int) []victim {
	server := func(name string, s *tarn.Server, flags []string, wipe bool) victim {
		if wipe {
			name += " and its disk"
		}
		return victim{name, func() error {
			if s.Exited() {
				return fmt.Errorf("the %s had ended by itself", name)
			}
			if s.Kill(); wipe {
				if err := os.RemoveAll(s.DataDir()); err != nil {
					return err
				}
			}
			return s.Relaunch(flags...)
		}}
	}
	victims := []victim{server("writer", f.writer, f.writerFlags(), round%4 == 1), server("replica", f.replica, f.replicaFlags(), round%4 == 2)}
	for i := range f.workers {
		victims = append(victims, victim{"worker", func() error { f.killWorker(i); f.launchWorker(i); return nil }})
	}
	if round%8 == 3 {
		victims = append(victims, victim{"broker", func() error { return f.broker.Restart(f.t.Context()) }})
	}
	return victims
}

// awaitProgress waits until the replica shows that a worker has refreshed a table with a step that is yet to be made.
func (f *fleet) awaitProgress() {
	step := f.ledger.steps()
	testenv.Require(f.t, testenv.Await(f.t.Context(), "the fleet", f.writer, func(context.Context) error {
		if f.replica.Exited() {
			f.t.Fatal("the replica has ended by itself")
		}
		return expect(f.ledger.copiedStep() > step)
	}))
}

// keepConnected calls use again and again, on a new connection after each failure.
func keepConnected(ctx context.Context, url string, use func(*pgx.Conn) error) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			continue
		}
		for ctx.Err() == nil && use(conn) == nil {
			time.Sleep(10 * time.Millisecond)
		}
		_ = conn.Close(context.Background())
	}
}

// maintain keeps split rebuilds, merges and moves to the tablespace under way.
func (f *fleet) maintain(conn *pgx.Conn) error {
	time.Sleep(500 * time.Millisecond)
	if _, err := ask(conn, "VACUUM"); err != nil {
		return err
	}
	f.vacuums.Add(1)
	_, err := ask(conn, "REFRESH OVERWRITE TABLE copied")
	if err == nil {
		f.rebuilds.Add(1)
	}
	return err
}

// produce sends the numbers from 1 on, each once.
func (f *fleet) produce(ctx context.Context) {
	client, err := f.broker.Client(kgo.DefaultProduceTopic("fleet.events"))
	if err != nil {
		f.t.Error(err)
		return
	}
	defer client.Close()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if err := client.ProduceSync(context.Background(), kgo.StringRecord(fmt.Sprintf(`{"n":%d}`, f.events.Add(1)))).FirstErr(); err != nil {
			f.t.Error(err)
			return
		}
	}
}

// checkEnd compares every row of the writer, of the replica and of a new replica with the model's.
func (f *fleet) checkEnd() {
	t := f.t
	testenv.Require(t, testenv.Await(t.Context(), "the last refreshes", f.writer, func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, f.writer.URL())
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		if err = f.ledger.settle(conn); err == nil {
			_, err = ask(conn, "REFRESH TABLE copied; REFRESH TABLE totals")
		}
		return err
	}))
	psql(t, f.replica.URL(), "REFRESH TABLE copied")
	events := f.events.Load()
	for _, server := range []*tarn.Server{f.writer, f.replica, tarn.New(t, f.replicaFlags()...)} {
		wantRows(t, server.URL(), "SELECT id, n FROM accounts ORDER BY id", f.ledger.rows())
		wantRows(t, server.URL(), "SELECT id, n FROM copied ORDER BY id", f.ledger.rows())
		wantRows(t, server.URL(), "SELECT step, amount FROM journal ORDER BY step", f.ledger.journal())
		wantRows(t, server.URL(), "SELECT count(DISTINCT n), sum(n) FROM events UNION ALL TABLE totals", fmt.Sprintf("%d|%d\n%[1]d|%[2]d", events, triangle(events)))
	}
	wantRows(t, f.writer.URL(), "SELECT DISTINCT computing_resource FROM hologres.hg_dynamic_table_refresh_history", "serverless")
	f.ledger.checkSightings()
}
