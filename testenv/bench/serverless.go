package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

const (
	rebuiltQuery = `SELECT customer, count(*) AS purchases, sum(amount) AS spent, sum(amount * quantity) AS volume, count(*) FILTER (WHERE item % 7 = 0) AS offers
		FROM purchases GROUP BY customer`
	rebuiltDigest = "SELECT count(*), sum(purchases), sum(spent * (customer % 97)), sum(volume), sum(offers) FROM "
	// servedQuery reads about a thousand rows, and servedASecond of it keep a small part of a core busy.
	servedQuery   = "SELECT count(*), sum(amount) FROM purchases WHERE id BETWEEN $1 AND $1 + 999"
	servedASecond = 200
	// servedClients take turns, so that one slow answer does not hold up the queries that are due after it.
	servedClients = 20
)

// benchServerless times small queries while a large table is rebuilt again and again, by the daemon or by a worker.
func benchServerless(ctx context.Context, o *options) (all []measurement, err error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	b := &rebuildBench{rows: o.salesRows, duration: o.duration}
	stop, err := b.start(ctx)
	if err != nil {
		return nil, err
	}
	defer stop()
	cold, err := b.rebuild(ctx, "serverless")
	if err != nil {
		return nil, err
	}
	for _, c := range []struct{ name, resource, cores string }{
		{"no rebuild", "", "0"}, {"local rebuilds", "local", "0"}, {"serverless rebuilds", "serverless", "0"}, {"local rebuilds with both cores", "local", "0,1"},
	} {
		if err := pin(b.db.process.PID(), c.cores); err != nil {
			return all, err
		}
		time.Sleep(1500 * time.Millisecond) // Go looks at its affinity once a second.
		measured, err := b.measure(ctx, c.name, c.resource)
		if all = append(all, measured...); err != nil {
			return all, err
		}
	}
	return append(all, own("first serverless rebuild, which ships the input, s", cold.Seconds(), 0)), nil
}

type rebuildBench struct {
	rows     int
	duration time.Duration
	db       *tarnServer
	clients  []*server
}

// start loads the daemon, and leaves it on the first core and a worker on the second.
func (b *rebuildBench) start(ctx context.Context) (_ func(), err error) {
	dir, err := os.MkdirTemp("", "bench-shared-")
	if err != nil {
		return nil, err
	}
	var worker *tarn.Worker
	stop := func() {
		for _, client := range b.clients {
			client.close()
		}
		if worker != nil {
			worker.Close()
		}
		if b.db != nil {
			b.db.close()
		}
		_ = os.RemoveAll(dir)
	}
	defer func() {
		if err != nil {
			stop()
		}
	}()
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	sharing := []string{"--shared", dir}
	if b.db, err = startTarn(ctx, append(sharing, "--embedded-kafka", port.Address())...); err != nil {
		return nil, err
	}
	if worker, err = tarn.StartWorker(ctx, append(sharing, "--brokers", port.Address())...); err != nil {
		return nil, err
	}
	err = execAll(ctx, b.db,
		fmt.Sprintf(`CREATE TABLE purchases AS SELECT id, id * 7919 %% %d AS customer, (id * 31 %% 5003)::int AS item, (id %% 9 + 1)::int AS quantity,
			(id * 104729 %% 100000 / 100.0)::numeric(10, 2) AS amount FROM generate_series(1::bigint, %d) id`, b.rows/5+1, b.rows),
		"VACUUM purchases",
		// Once the worker has done a job, it has finished starting.
		"CREATE DYNAMIC TABLE warm WITH (freshness = '1 day', computing_resource = 'serverless') AS SELECT 1 AS one",
		"CREATE DYNAMIC TABLE customers WITH (freshness = '1 day', auto_refresh_mode = 'full', allowed_to_rewrite_query = false) AS "+rebuiltQuery)
	for err == nil && len(b.clients) < servedClients {
		err = b.addClient(ctx)
	}
	return stop, errors.Join(err, pin(worker.PID(), "1"), pin(b.db.process.PID(), "0"))
}

func (b *rebuildBench) addClient(ctx context.Context) error {
	client := &server{url: b.db.url, stop: func() {}}
	if err := client.connect(ctx); err != nil {
		return err
	}
	b.clients = append(b.clients, client)
	_, err := client.conn.Prepare(ctx, "served", servedQuery, nil)
	return err
}

// pin confines every thread of a process to a list of cores.
func pin(pid int, cores string) error {
	_, err := testenv.Output(exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", cores, strconv.Itoa(pid)))
	return err
}

func (b *rebuildBench) rebuild(ctx context.Context, resource string) (time.Duration, error) {
	begin := time.Now()
	err := b.db.exec(ctx, "REFRESH OVERWRITE TABLE customers WITH (computing_resource = '"+resource+"')")
	return time.Since(begin), err
}

// measure serves queries during rebuilds with a computing resource, or with "" during none.
func (b *rebuildBench) measure(ctx context.Context, name, resource string) ([]measurement, error) {
	var rebuilds []time.Duration
	begin, delays := time.Now(), make([]time.Duration, max(1, b.duration*servedASecond/time.Second))
	end := begin.Add(b.duration)
	group, within := errgroup.WithContext(ctx)
	for i := range b.clients {
		group.Go(func() error { return b.serve(within, i, begin, delays) })
	}
	group.Go(func() error {
		for resource != "" && time.Now().Before(end) {
			took, err := b.rebuild(within, resource)
			if rebuilds = append(rebuilds, took); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := []measurement{
		own(name+": query median ms", milliseconds(quantile(delays, 0.5)), 0), own(name+": query p99 ms", milliseconds(quantile(delays, 0.99)), 0),
	}
	if resource == "" {
		return all, nil
	}
	before, beforeErr := processorTime(b.db.process.PID())
	_, err := b.rebuild(ctx, resource)
	after, afterErr := processorTime(b.db.process.PID())
	got, gotErr := b.db.query(ctx, rebuiltDigest+"customers")
	want, wantErr := b.db.query(ctx, rebuiltDigest+"("+rebuiltQuery+") AS recomputed")
	if err := errors.Join(err, beforeErr, afterErr, gotErr, wantErr, got.compare(want)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return append(all,
		own(name+": rebuild s", quantile(rebuilds, 0.5).Seconds(), 0), own(name+": daemon's CPU for a rebuild, ms", milliseconds(after-before), 0)), nil
}

// serve runs the queries that fall to one client, and times each from when it was due.
func (b *rebuildBench) serve(ctx context.Context, client int, begin time.Time, delays []time.Duration) error {
	for i := client; i < len(delays); i += servedClients {
		due := begin.Add(time.Duration(i) * time.Second / servedASecond)
		time.Sleep(time.Until(due))
		first := strconv.AppendInt(nil, int64(1+i*7919%max(b.rows-1000, 1)), 10)
		found := b.clients[client].conn.ExecPrepared(ctx, "served", [][]byte{first}, nil, nil).Read()
		if delays[i] = time.Since(due); found.Err != nil {
			return found.Err
		} else if string(found.Rows[0][0]) != "1000" {
			return fmt.Errorf("a range of 1000 purchases has %s", found.Rows[0][0])
		}
	}
	return nil
}
