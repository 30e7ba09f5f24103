package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv/kafka"
)

// orderTopic is a topic of order events.
type orderTopic struct {
	broker *kafka.Broker
	name   string
	events int
}

// A route takes a system from nothing to a durable table, orders, that reflects the whole topic.
type route func(context.Context, database, orderTopic) error

var routes = map[system]route{
	tarnDB:     tarnFromTopic,
	duckDB:     duckDBFromBatches,
	clickHouse: clickHouseFromBatches,
	postgreSQL: postgresFromBatches,
}

// smallTopic is the largest that is measured more than once, and that PostgreSQL, by far the slowest, is given.
const smallTopic, smallTopicTurns = 1_000_000, 3

func benchIngest(ctx context.Context, o *options) (measurements []measurement, failures error) {
	broker, err := kafka.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	for i, events := range o.events {
		topic := orderTopic{broker, fmt.Sprint("orders", i), events}
		if err := topic.fill(ctx); err != nil {
			return measurements, errors.Join(failures, err)
		}
		more, err := topic.ingest(ctx, o)
		measurements, failures = append(measurements, more...), errors.Join(failures, err)
	}
	return measurements, failures
}

// fill creates the topic and produces its events. It reads them once, so that the broker is warm for whoever is first.
func (t orderTopic) fill(ctx context.Context) error {
	log.Printf("ingest: producing %s events", count(t.events))
	if err := t.broker.CreateTopic(ctx, t.name, orderPartitions, nil); err != nil {
		return err
	}
	producer, err := t.broker.Client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer producer.Close()
	var sent kgo.FirstErrPromise
	for event := 0; event < t.events && ctx.Err() == nil; event++ {
		producer.Produce(ctx, orderRecord(t.name, event), sent.Promise())
	}
	if err := errors.Join(sent.Err(), ctx.Err()); err != nil {
		return err
	}
	return t.consume(ctx, func(*kgo.Record) error { return nil })
}

// consume passes each event of the topic to visit.
func (t orderTopic) consume(ctx context.Context, visit func(*kgo.Record) error) error {
	starts, err := t.broker.Admin.ListStartOffsets(ctx, t.name)
	if err != nil {
		return err
	}
	consumer, err := t.broker.Client(kgo.ConsumePartitions(starts.KOffsets()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxPartitionBytes(4<<20))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for left := t.events; left > 0; {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := visit(record); err != nil {
				return err
			}
			left--
		}
	}
	return nil
}

// ingest measures each chosen system on the topic. A small topic takes a second or so, and whoever goes first shares the
// cores with the broker's compiler, so there the systems take several turns and the median counts.
func (t orderTopic) ingest(ctx context.Context, o *options) ([]measurement, error) {
	turns, chosen := smallTopicTurns, o.chosen(tarnDB, duckDB, clickHouse, postgreSQL)
	if t.events > smallTopic {
		turns, chosen = 1, o.chosen(tarnDB, duckDB, clickHouse)
	}
	var failures error
	var peak float64
	measured := map[system][]float64{}
	for range turns {
		for _, s := range chosen {
			rate, memory, err := t.timeRoute(ctx, s)
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
				continue
			}
			log.Printf("ingest: %s applied %s events/s", s, number(rate))
			measured[s], peak = append(measured[s], rate), max(peak, memory)
		}
	}
	rates := measurement{name: count(t.events) + " events, events/s", values: map[system]float64{}, rate: true, speedUp: 2}
	for s, all := range measured {
		if slices.Sort(all); len(all) == turns {
			rates.values[s] = all[turns/2]
		}
	}
	if peak == 0 {
		return []measurement{rates}, failures
	}
	return []measurement{rates, own(count(t.events)+" events, peak anonymous MiB", peak, 1024)}, failures
}

// timeRoute returns the events that a system applies in a second and, for tarn, its peak memory. It checks the table.
func (t orderTopic) timeRoute(ctx context.Context, s system) (rate, memory float64, err error) {
	db, err := start(ctx, s, "--brokers", t.broker.Address)
	if err != nil {
		return 0, 0, err
	}
	defer db.close()
	apply := func() error { return routes[s](ctx, db, t) }
	syscall.Sync() // No system's syncs wait behind another's dirty pages.
	begin := time.Now()
	if running, ok := db.(*tarnServer); ok {
		memory, err = peakMemory(running.process.PID(), apply)
	} else {
		err = apply()
	}
	if err != nil {
		return 0, 0, err
	}
	rate = float64(t.events) / time.Since(begin).Seconds()
	return rate, memory, t.check(ctx, s, db)
}

func tarnFromTopic(ctx context.Context, db database, t orderTopic) error {
	return execAll(ctx, db, t.sourceTable(), "REFRESH TABLE orders")
}

func (t orderTopic) check(ctx context.Context, s system, db database) error {
	sql := orderSummary
	if s == clickHouse {
		sql = strings.Replace(sql, "max(updated_at)", "toString(max(updated_at))", 1) + " FINAL"
	}
	summary, err := db.query(ctx, sql)
	if err != nil {
		return err
	}
	return summary.compare(expectedSummary(t.events))
}

// sourceTable returns the statement that makes tarn follow the topic.
func (t orderTopic) sourceTable() string {
	return fmt.Sprintf("CREATE TABLE orders (%s) WITH (topic = '%s', format = 'debezium', decimal_mode = 'string', time_unit = 'microseconds')",
		orderColumns, t.name)
}
