//go:build integration

package lakes

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/seaweed"
	"github.com/tarndb/tarn/testenv/tarn"
)

// fleet is the real program as a daemon and two workers, which share a folder in S3. The broker is the embedded one, or
// in a long run Apache Kafka.
type fleet struct {
	session
	server      *tarn.Server
	serverFlags []string
	s3          *seaweed.Server
	location    string
	broker      string
	workers     map[string]*tarn.Worker
	// onResult is called, once, when a worker that has uploaded its segments is about to write its result.
	onResult atomic.Pointer[func(worker string)]
	// results counts those that workers have set out to write.
	results atomic.Int64
}

func startFleet(t *testing.T) *fleet {
	warehouse := onS3(t, "", "shared")
	f := &fleet{s3: warehouse.S3, location: "s3://" + seaweed.Bucket + "/shared", workers: map[string]*tarn.Worker{}}
	brokerFlag := "--brokers"
	if testenv.Long() {
		f.broker = kafka.New(t).Address
	} else {
		port, err := testenv.FreePort()
		testenv.Require(t, err)
		f.broker, brokerFlag = port.Address(), "--embedded-kafka"
	}
	f.serverFlags = append(f.sharing(f.s3), brokerFlag, f.broker, "--worker-timeout", "3s")
	f.server = tarn.New(t, f.serverFlags...)
	f.session = connect(t, f.server)
	f.startWorker("w1")
	f.startWorker("w2")
	return f
}

func (f *fleet) sharing(s3 *seaweed.Server) []string {
	return []string{"--shared", f.location, "--shared-endpoint", s3.Endpoint, "--shared-region", seaweed.Region, "--shared-path-style"}
}

func (f *fleet) startWorker(name string) {
	link, err := StartLink(f.s3, func(r *http.Request) {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, ".result") {
			return
		}
		f.results.Add(1)
		if call := f.onResult.Swap(nil); call != nil {
			(*call)(name)
		}
	})
	testenv.Require(f.t, err)
	f.t.Cleanup(link.Close)
	worker, err := tarn.StartWorker(f.t.Context(), append(f.sharing(link.S3), "--brokers", f.broker, "--worker-name", name)...)
	testenv.Require(f.t, err)
	f.t.Cleanup(worker.Close)
	f.workers[name] = worker
}

// interrupt runs a statement, and calls do while the first worker to have a result is kept from writing it.
func (f *fleet) interrupt(sql string, do func(worker string)) error {
	reached, resume, ended, conn := make(chan string), make(chan struct{}), make(chan error, 1), f.server.Connect(f.t)
	f.onResult.Store(new(func(worker string) {
		reached <- worker
		<-resume
	}))
	go func() { ended <- conn.PgConn().Exec(context.Background(), sql).Close() }()
	select {
	case worker := <-reached:
		func() {
			defer close(resume)
			do(worker)
		}()
	case err := <-ended:
		f.t.Fatalf("%s ended with no result from a worker: %v", sql, err)
	}
	return <-ended
}

// repeatJobs posts again every job that has ever been posted, to each partition.
func (f *fleet) repeatJobs() (stop func()) {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.broker), kgo.ConsumeTopics("tarn.jobs"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testenv.Require(f.t, err)
	var repeating sync.WaitGroup
	repeating.Go(func() {
		for fetches := (kgo.Fetches{}); !fetches.IsClientClosed(); fetches = client.PollFetches(context.Background()) {
			fetches.EachRecord(func(r *kgo.Record) {
				for partition := int32(0); r.Key == nil && partition < 32; partition++ {
					client.Produce(context.Background(), &kgo.Record{Topic: r.Topic, Partition: partition, Key: []byte("again"), Value: r.Value}, nil)
				}
			})
		}
	})
	return func() {
		client.Close()
		repeating.Wait()
	}
}

// files returns how many there are in a folder of the shared location.
func (f *fleet) files(folder string) int {
	objects, err := objstore.Open(f.location, objstore.Options{
		Endpoint: f.s3.Endpoint, Region: seaweed.Region, PathStyle: true, AccessKey: seaweed.AccessKey, SecretKey: seaweed.SecretKey,
	})
	testenv.Require(f.t, err)
	found, err := objects.List(f.t.Context(), objstore.Join(f.location, folder), true)
	testenv.Require(f.t, err)
	return len(found)
}

func (f *fleet) until(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("still waiting until %s", what)
		}
	}
}

const (
	serverless  = "freshness = '1 day', computing_resource = 'serverless', allowed_to_rewrite_query = false, serverless_rows_per_job = 1000"
	lastRefresh = "SELECT %s FROM hologres.hg_dynamic_table_refresh_history ORDER BY refresh_start DESC LIMIT 1"
	// The sales are numbered from 1, and each has its number as its amount.
	addSales = "INSERT INTO sales SELECT i, i %% 50000, DATE '2024-01-01' + i %% 10, i FROM generate_series(%d, %d) i"
)

// expectSales requires that a table hold the totals of so many sales, with a row for each of its groups.
func (f *fleet) expectSales(table string, groups, sales int) {
	f.t.Helper()
	f.expect([]string{fmt.Sprintf("%d|%d|%d", groups, sales, sales*(sales+1)/2)}, "SELECT count(*), sum(sales), sum(total) FROM %s", table)
}

func TestWorkersRefreshThroughS3AndEachResultIsCommittedOnce(t *testing.T) {
	t.Parallel()
	f, sales := startFleet(t), 200_000
	f.rows("CREATE TABLE sales (id int, customer int, day date, amount bigint) DISTRIBUTED BY (customer);"+addSales, 1, sales)
	f.rows("VACUUM sales")
	sell := func() {
		f.rows(addSales, sales+1, sales+30_000)
		sales += 30_000
	}

	t.Log("a rebuild splits by bucket, and each job reads its own")
	f.rows("CREATE DYNAMIC TABLE customers WITH (%s) AS SELECT customer, count(*) AS sales, sum(amount) AS total FROM sales GROUP BY 1", serverless)
	f.until("both workers have partitions", func() bool {
		return f.rows("REFRESH OVERWRITE TABLE customers;"+lastRefresh, "serverless_allocated_workers")[0] == "2"
	})
	checkMarks(t, strings.Join(f.rows("EXPLAIN ANALYZE REFRESH OVERWRITE TABLE customers"), "\n"), "w1", "w2", "Buckets: 4 of 8")
	f.expectSales("customers", 50_000, sales)
	if f.files("segments") == 0 {
		t.Error("no input is in S3")
	}

	t.Log("one splits by partition, on a core of each worker")
	f.rows(`CREATE DYNAMIC TABLE days LOGICAL PARTITION BY LIST (day) WITH (%s, refresh_guc_hg_experimental_serverless_computing_required_cores = 1)
		AS SELECT day, count(*) AS sales, sum(amount) AS total FROM sales GROUP BY 1`, serverless)
	f.expect([]string{"2|2"}, lastRefresh, "serverless_allocated_workers, serverless_allocated_cores")
	f.expectSales("days", 10, sales)

	t.Log("a job is held to its memory")
	f.rows(`CREATE DYNAMIC TABLE wide WITH (%s, auto_refresh_mode = 'full') AS SELECT length(string_agg(repeat('x', 200), '')) FROM sales`, serverless)
	if _, err := f.conn.Exec(t.Context(), "REFRESH OVERWRITE TABLE wide WITH (serverless_memory = '16MiB')"); !strings.Contains(fmt.Sprint(err), "53200") {
		t.Errorf("40 MB of text in 16 MiB gives %v", err)
	}
	f.expect([]string{"40000000"}, "TABLE wide")
	f.rows("DROP DYNAMIC TABLE wide")

	t.Log("both workers run one incremental job")
	sell()
	results, stop := f.results.Load(), f.repeatJobs()
	testenv.Require(t, f.interrupt("REFRESH TABLE customers", func(string) {
		f.until("the other worker has a result too", func() bool { return f.results.Load() >= results+2 })
	}))
	stop()
	f.expect([]string{"incremental"}, lastRefresh, "refresh_mode")
	f.expectSales("customers", 50_000, sales)

	t.Log("a worker is killed between its segments and its result")
	sell()
	var killed string
	testenv.Require(t, f.interrupt("REFRESH TABLE customers", func(worker string) {
		killed = worker
		f.workers[worker].Kill()
	}))
	f.expect([]string{"t|SUCCESS"}, lastRefresh, "workers <> '"+killed+"', status")
	f.expectSales("customers", 50_000, sales)

	t.Log("the daemon is killed while a worker has a result")
	sell()
	if f.interrupt("REFRESH TABLE customers", func(string) { f.server.Kill() }) == nil {
		t.Fatal("the refresh outlived its daemon")
	}
	testenv.Require(t, f.server.Restart(t.Context(), f.serverFlags...))
	f.session = connect(t, f.server)
	f.expectSales("customers", 50_000, sales-30_000)
	f.until("a worker has come back", func() bool {
		_, err := f.conn.Exec(t.Context(), "REFRESH TABLE customers; REFRESH TABLE days")
		return err == nil
	})
	f.expectSales("customers", 50_000, sales)
	f.expectSales("days", 10, sales)
	f.until("the files of the jobs are deleted", func() bool { return f.files("jobs") == 0 })
}
