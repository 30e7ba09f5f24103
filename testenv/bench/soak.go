package main

// A long mixed load on data that is several times the memory limit, and whose size stays the same. Each tenth of the time is
// reported, so that whatever keeps growing shows.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/testenv/kafka"
)

const (
	soakLimit, soakRows, soakNotes = "256MiB", 6_000_000, 20_000
	soakRate, soakPeriods          = 5_000, 10
)

var soakSchema = []string{
	"CREATE TABLE stock (id bigint PRIMARY KEY, shop integer, amount bigint, label text) WITH (topic = 'stock', format = 'json')",
	"CREATE DYNAMIC TABLE by_shop WITH (freshness = '1 second', auto_refresh_mode = 'incremental') AS " +
		"SELECT shop, count(*) AS n, sum(amount) AS amount FROM stock GROUP BY shop",
	"CREATE TABLE notes (id integer PRIMARY KEY, body text, embedding vector(4))",
	"CREATE INDEX ON notes USING fulltext (body)", "CREATE INDEX ON notes USING hnsw (embedding vector_l2_ops)",
	fmt.Sprintf("INSERT INTO notes SELECT i, %s FROM generate_series(1, %d) AS series (i)", soakNote, soakNotes),
	"REFRESH TABLE by_shop",
}

const soakNote = "'word' || (random() * 500)::integer || ' other', ARRAY[random(), random(), random(), random()]::real[]::vector"

// soakClients each repeat one statement, in which %d is a random number from 1 up to keys.
var soakClients = []struct {
	name, sql string
	keys      int
	every     time.Duration
}{
	{"look-up", "SELECT label FROM stock WHERE id = %d", soakRows, 5 * time.Millisecond},
	{"view", "SELECT amount FROM by_shop WHERE shop = %d", 999, 50 * time.Millisecond},
	{"scan", "SELECT shop, max(amount) FROM stock WHERE amount > %d GROUP BY shop", 1000, 3 * time.Second},
	{"update", "UPDATE notes SET (body, embedding) = (" + soakNote + ") WHERE id = %d", soakNotes, 50 * time.Millisecond},
	{"text search", "SELECT id FROM notes ORDER BY text_search(body, 'word%d') DESC LIMIT 10", 500, 50 * time.Millisecond},
	{"vector search", "SELECT id FROM notes ORDER BY embedding <-> '[0.%d, 0.5, 0.5, 0.5]' LIMIT 10", 999, 50 * time.Millisecond},
}

type soak struct {
	db       *tarnServer
	producer *kgo.Client
	sent     kgo.FirstErrPromise
	// amounts is the model: what was last sent for each key.
	amounts []uint32
	events  int
}

func benchSoak(ctx context.Context, o *options) ([]measurement, error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	broker, err := kafka.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	s := &soak{amounts: make([]uint32, soakRows)}
	if err := broker.CreateTopic(ctx, "stock", orderPartitions, nil); err != nil {
		return nil, err
	} else if s.producer, err = broker.Client(kgo.ProducerLinger(5 * time.Millisecond)); err != nil {
		return nil, err
	}
	defer s.producer.Close()
	if s.db, err = startTarn(ctx, "--brokers", broker.Address, "--memory-limit", soakLimit); err != nil {
		return nil, err
	}
	defer s.db.close()
	for key := range s.amounts {
		s.send(ctx, key)
	}
	if err := errors.Join(s.producer.Flush(ctx), execAll(ctx, s.db, soakSchema...)); err != nil {
		return nil, err
	}
	var measurements []measurement
	for period := range soakPeriods {
		more, err := s.period(ctx, fmt.Sprintf("until %v, ", o.soak*time.Duration(period+1)/soakPeriods), o.soak/soakPeriods)
		if measurements = append(measurements, more...); err != nil {
			return measurements, err
		}
		log.Printf("soak:\n%s", table(more))
	}
	if err := s.check(ctx); err != nil {
		return measurements, err
	}
	idle, err := idleShare(s.db.process.PID(), 3*o.duration)
	return append(measurements, own("idle afterwards, % of a core", idle, 1)), err
}

func (s *soak) send(ctx context.Context, key int) {
	s.events++
	bits := mix(uint64(s.events))
	s.amounts[key] = uint32(bits % 100_000)
	value := fmt.Appendf(nil, `{"id":%d,"shop":%d,"amount":%d,"label":"`, key+1, key%1000, s.amounts[key])
	for range 10 {
		bits = mix(bits)
		value = strconv.AppendUint(value, bits, 36)
	}
	s.producer.Produce(ctx, &kgo.Record{Topic: "stock", Key: strconv.AppendInt(nil, int64(key+1), 10), Value: append(value, `"}`...)}, s.sent.Promise())
}

// repeat does some work at a steady pace for a time, and returns how long after it was due each was done.
func repeat(ctx context.Context, length, every time.Duration, work func() error) (delays []time.Duration, err error) {
	begin := time.Now()
	for due := begin; due.Sub(begin) < length && err == nil; due = due.Add(every) {
		time.Sleep(time.Until(due))
		err = errors.Join(ctx.Err(), work())
		delays = append(delays, time.Since(due))
	}
	return delays, err
}

func (s *soak) period(ctx context.Context, name string, length time.Duration) ([]measurement, error) {
	const tick = 10 * time.Millisecond
	pid, measurements := s.db.process.PID(), make([]measurement, len(soakClients))
	group, groupCtx := errgroup.WithContext(ctx)
	begin, events := time.Now(), s.events
	before, err := processorTime(pid)
	group.Go(func() error {
		_, err := repeat(groupCtx, length, tick, func() error {
			for range soakRate * tick / time.Second {
				s.send(ctx, rand.IntN(soakRows))
			}
			return nil
		})
		return errors.Join(err, s.producer.Flush(ctx), s.db.exec(ctx, "REFRESH TABLE by_shop"))
	})
	for i, client := range soakClients {
		group.Go(func() error {
			session := &server{url: s.db.url, stop: func() {}}
			defer session.close()
			if err := session.connect(ctx); err != nil {
				return err
			}
			delays, err := repeat(groupCtx, length, client.every, func() error { return session.exec(ctx, fmt.Sprintf(client.sql, 1+rand.IntN(client.keys))) })
			measurements[i] = own(name+client.name+" p99, ms", milliseconds(quantile(delays, 0.99)), 0)
			return err
		})
	}
	memory, workErr := peakMemory(pid, group.Wait)
	elapsed := time.Since(begin)
	after, timeErr := processorTime(pid)
	files, filesErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return append(measurements, own(name+"changes applied a second", float64(s.events-events)/elapsed.Seconds(), 0),
		own(name+"% of a core", 100*float64(after-before)/float64(elapsed), 0), own(name+"peak anonymous MiB", memory, 0),
		own(name+"open files", float64(len(files)), 0), own(name+"MiB on disk", diskUse(s.db.process.DataDir()), 0),
	), errors.Join(err, workErr, timeErr, filesErr)
}

// diskUse returns the MiB that a folder's files take, passing over those that go meanwhile.
func diskUse(dir string) (mebibytes float64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			mebibytes += float64(stat.Blocks) * 512 / (1 << 20)
		}
		return nil
	})
	return mebibytes
}

func (s *soak) check(ctx context.Context) error {
	var total uint64
	for _, amount := range s.amounts {
		total += uint64(amount)
	}
	failures := errors.Join(s.sent.Err(), s.db.exec(ctx, "SET hg_enable_query_rewrite = off"))
	for _, sql := range []string{"SELECT count(*), sum(amount) FROM stock", "SELECT sum(n), sum(amount) FROM by_shop"} {
		answer, err := s.db.query(ctx, sql)
		failures = errors.Join(failures, err, answer.compare(result{csv: fmt.Appendf(nil, "%d,%d\n", soakRows, total)}))
	}
	return failures
}
