package incremental_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
)

// cluster is a daemon with a shared folder, and the workers that are running.
type cluster struct {
	*database
	workers map[string]func()
}

func openCluster(t *testing.T, workers int, adjust ...func(*daemon.Config)) *cluster {
	server := embedded.New(t, append(adjust, embedded.Sharing(t))...)
	c := &cluster{&database{server, server.Connect(t)}, map[string]func(){}}
	for i := range workers {
		c.startWorker(t, fmt.Sprint("w", i))
	}
	return c
}

// makingFiles has a few rows make a segment file.
func makingFiles(c *daemon.Config) { c.Shrink = 1000 }

func (c *cluster) startWorker(t *testing.T, name string) {
	c.workers[name] = c.server.StartWorker(t, name)
}

// awaitNoJobFiles requires that the files of all jobs are soon deleted.
func (c *cluster) awaitNoJobFiles(t *testing.T) {
	t.Helper()
	var files []string
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		files = nil
		_ = filepath.WalkDir(filepath.Join(c.server.Shared(), "jobs"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, path)
			}
			return nil
		})
		if files == nil {
			return
		}
	}
	t.Fatalf("files are left: %v", files)
}

// repeatJobs posts every job a second time, to another partition, until the test ends.
func (c *cluster) repeatJobs(t *testing.T) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.server.Brokers()...), kgo.ConsumeTopics("tarn.jobs"), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite())
	must(t, err)
	var repeating sync.WaitGroup
	repeating.Go(func() {
		for fetches := (kgo.Fetches{}); !fetches.IsClientClosed(); fetches = client.PollFetches(context.Background()) {
			fetches.EachRecord(func(r *kgo.Record) {
				if r.Key == nil {
					again := &kgo.Record{Topic: r.Topic, Partition: (r.Partition + 1 + int32(r.Offset)) % 32, Key: []byte("again"), Value: r.Value}
					client.Produce(context.Background(), again, nil)
				}
			})
		}
	})
	t.Cleanup(func() {
		client.Close()
		repeating.Wait()
	})
}

// sampleOf returns one in every few of the views that the tests of maintenance use, or in a long run all of them.
func sampleOf(t *testing.T, every, from int) (views []string) {
	for i, query := range strings.Split(readTestdata(t, "views.sql"), "\n") {
		if testenv.Long() || i%every == from {
			views = append(views, query)
		}
	}
	return views
}

func (c *cluster) createServerless(t *testing.T, name, options, query string) {
	t.Helper()
	c.createWith(t, name, "computing_resource = 'serverless', "+options, query)
}

func TestServerlessViewsEqualLocalOnesWhileWorkersStopAndJobsRepeat(t *testing.T) {
	t.Parallel()
	c, h := openCluster(t, 2, makingFiles), &history{Rand: rand.New(rand.NewPCG(7, 8))}
	c.repeatJobs(t)
	c.run(t, historyTables+";"+h.batch()+";"+h.batch())
	views, steps := sampleOf(t, 12, 0), 6
	if testenv.Long() {
		steps = 40
	}
	for i, query := range views {
		c.createView(t, fmt.Sprint("local", i), query)
		c.createServerless(t, fmt.Sprint("view", i), "auto_refresh_mode = 'incremental'", query)
	}
	for step := range steps {
		c.run(t, h.batch()+";"+h.batch())
		var refreshes []string
		for i := range views {
			how := ""
			if h.IntN(8) == 0 {
				how = "OVERWRITE"
			}
			refreshes = append(refreshes, fmt.Sprintf("REFRESH %s TABLE view%d; REFRESH TABLE local%[2]d", how, i))
		}
		refreshed := c.background(t, strings.Join(refreshes, "; "))
		if name := fmt.Sprint("w", h.IntN(2)); step%3 == 1 {
			time.Sleep(time.Duration(h.IntN(20)) * time.Millisecond)
			c.workers[name]()
			c.startWorker(t, name)
		} else {
			c.run(t, "VACUUM")
		}
		if failure := <-refreshed; failure != "" {
			t.Fatalf("step %d: %s", step, failure)
		}
		for i, query := range views {
			want := c.run(t, query)
			c.expect(t, fmt.Sprint("TABLE view", i), want)
			c.expect(t, fmt.Sprint("TABLE local", i), want)
		}
	}
	c.expect(t, `SELECT DISTINCT left(dynamic_table_name, 4), computing_resource, left(workers, 1), status FROM hologres.hg_dynamic_table_refresh_history`,
		"(loca local NULL SUCCESS) (view serverless w SUCCESS)")
	c.awaitNoJobFiles(t)
}

const distributedTables = `
CREATE TABLE a (id int, g int, v int, s text, n numeric(6,2)) WITH (bucketnum = 5) DISTRIBUTED BY (g);
CREATE TABLE b (g int, v int, s text) WITH (bucketnum = 5) DISTRIBUTED BY (g);
CREATE TABLE c (id bigint PRIMARY KEY, name text)`

const lastWorkers = `SELECT serverless_allocated_workers FROM hologres.hg_dynamic_table_refresh_history ORDER BY refresh_start DESC LIMIT 1`

// awaitSplits returns once the group has given every worker its partitions.
func (c *cluster) awaitSplits(t *testing.T) {
	c.run(t, `CREATE TABLE probed AS SELECT generate_series(1, 8) AS i;
		CREATE DYNAMIC TABLE probe LOGICAL PARTITION BY LIST (i) WITH (freshness = '1 hour', computing_resource = 'serverless', serverless_rows_per_job = 1) AS TABLE probed`)
	c.await(t, "REFRESH OVERWRITE TABLE probe; "+lastWorkers, fmt.Sprintf("(%d)", len(c.workers)))
}

// A line of splits.txt says whether a rebuild must be split by g, must be whole, or may be any of these, and gives the query.
func TestSplitRebuildsEqualRecomputation(t *testing.T) {
	t.Parallel()
	c, h := openCluster(t, 3, makingFiles), &history{Rand: rand.New(rand.NewPCG(9, 10))}
	c.awaitSplits(t)
	c.run(t, distributedTables)
	for range 150 {
		if statement := h.statement(); !strings.HasPrefix(statement, "DELETE") {
			c.run(t, statement)
		}
	}
	c.run(t, "INSERT INTO a SELECT -i, nullif(i % 9, 8), i % 7, 's' || i % 4, i FROM generate_series(1, 100) i; VACUUM a")
	cases := strings.Split(readTestdata(t, "splits.txt"), "\n")
	for _, query := range sampleOf(t, 25, 3) {
		cases = append(cases, "any "+query)
	}
	var queries []string
	for _, line := range cases {
		verdict, query, _ := strings.Cut(line, " ")
		for _, mode := range []string{"auto", "full"} {
			name := fmt.Sprint("view", len(queries))
			c.createServerless(t, name, "serverless_rows_per_job = 1, auto_refresh_mode = '"+mode+"'", query)
			if want, known := map[string]string{"split": "(3)", "whole": "(1)"}[verdict]; known && c.run(t, lastWorkers) != want {
				t.Errorf("%s, in %s mode, had %s workers", line, mode, c.run(t, lastWorkers))
			}
			c.expect(t, "TABLE "+name, c.run(t, query))
			queries = append(queries, query)
		}
	}
	// The state that the shares wrote must serve later refreshes, wherever they run.
	for range 3 {
		c.run(t, h.batch()+";"+h.batch())
		for i := 0; i < len(queries); i += 2 {
			c.expect(t, fmt.Sprintf("REFRESH TABLE view%d WITH (computing_resource = 'local'); TABLE view%[1]d", i), c.run(t, queries[i]))
		}
	}
}

// The cases in serverless.txt are as for TestLakeScripts, with no worker at first, and have these steps too:
//
//	start name       starts a worker
//	stop name        stops one
//	tablespace name  makes one in a new folder
//	balance          waits until all workers can be given jobs
//	begin statements starts them on another connection
//	end result       waits for those, which must give that
//	clean            requires that the files of jobs are soon deleted
func TestServerlessScripts(t *testing.T) {
	for text := range strings.SplitSeq(readTestdata(t, "serverless.txt"), "\n\n") {
		lines := strings.Split(text, "\n")
		t.Run(lines[0], func(t *testing.T) {
			t.Parallel()
			tablespace := t.TempDir() // which must outlast the daemon
			c := openCluster(t, 0, makingFiles, func(c *daemon.Config) { c.Sharing.WorkerTimeout = time.Second })
			f := attachFolder(t, c.database)
			var begun <-chan string
			for _, line := range lines[1:] {
				switch verb, rest, _ := strings.Cut(line, " "); verb {
				case "start":
					c.startWorker(t, rest)
				case "stop":
					c.workers[rest]()
					delete(c.workers, rest)
				case "tablespace":
					c.run(t, fmt.Sprintf("CREATE TABLESPACE %s LOCATION '%s'", rest, tablespace))
				case "balance":
					c.awaitSplits(t)
				case "begin":
					begun = c.background(t, rest)
				case "end":
					if got := <-begun; got != rest {
						t.Fatalf("got %s, want %s", got, rest)
					}
				case "clean":
					c.awaitNoJobFiles(t)
				default:
					f.lakeStep(t, line)
				}
			}
		})
	}
}
