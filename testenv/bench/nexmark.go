package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv/kafka"
)

// auctionTopics is a topic for each of auctionTables, which together hold the first events.
type auctionTopics struct {
	broker *kafka.Broker
	prefix string
	events int
}

// idleEvents is the size of the topics on which a Flink job does little but start and end.
const idleEvents = 1000

func benchNexmark(ctx context.Context, o *options) ([]measurement, error) {
	broker, err := kafka.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	topics, idle := auctionTopics{broker, "", o.nexmarkEvents}, auctionTopics{broker, "idle-", idleEvents}
	log.Printf("nexmark: producing %s events", count(topics.events))
	if err := errors.Join(topics.fill(ctx), idle.fill(ctx)); err != nil {
		return nil, err
	}
	queries := slices.DeleteFunc(slices.Clone(nexmarkQueries), func(q nexmarkQuery) bool { return !o.includes(q.name) })
	rates, referee := make([]measurement, len(queries)), newReferee()
	for i, q := range queries {
		rates[i] = measurement{name: q.name + ", events/s", values: map[system]float64{}, rate: true}
	}
	timeAll := func(s system, run func(nexmarkQuery) (result, time.Duration, error)) {
		for i := 0; i < len(queries) && ctx.Err() == nil; i++ {
			syscall.Sync()
			summary, elapsed, err := run(queries[i])
			if referee.accept(queries[i].name, s, summary, err) {
				log.Printf("nexmark: %s on %s took %.2f s", queries[i].name, s, elapsed.Seconds())
				rates[i].values[s] = float64(topics.events) / elapsed.Seconds()
			}
		}
	}
	if slices.Contains(o.systems, flink) {
		runner, err := topics.warmFlink(ctx)
		if err != nil {
			return nil, err
		}
		timeAll(flink, func(q nexmarkQuery) (result, time.Duration, error) { return topics.timeFlink(runner, q, idle) })
		runner.close()
	}
	if slices.Contains(o.systems, tarnDB) {
		timeAll(tarnDB, func(q nexmarkQuery) (result, time.Duration, error) { return topics.timeTarn(ctx, q) })
	}
	mean := measurement{name: "geometric mean, events/s", values: geometricMeans(rates), rate: true, speedUp: 3}
	return append(rates, mean), errors.Join(referee.failures, ctx.Err())
}

func (t auctionTopics) fill(ctx context.Context) error {
	for table := range auctionTables {
		if err := t.broker.CreateTopic(ctx, t.prefix+table, orderPartitions, nil); err != nil {
			return err
		}
	}
	producer, err := t.broker.Client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	var sent kgo.FirstErrPromise
	for event := 0; event < t.events && ctx.Err() == nil; event++ {
		table, value := auctionEvent(event)
		producer.Produce(ctx, &kgo.Record{Topic: t.prefix + table, Value: value}, sent.Promise())
	}
	return errors.Join(sent.Err(), ctx.Err())
}

// tables lists the tables that the query reads.
func (q nexmarkQuery) tables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(auctionTables)), func(table string) bool {
		return !regexp.MustCompile(`(FROM|JOIN) ` + table + `\b`).MatchString(q.sql)
	})
}

// summary returns the query for the count and the checksum of a relation that has the query's rows.
func (q nexmarkQuery) summary(relation string) string {
	return fmt.Sprintf("SELECT count(*), sum(CAST(mod(%s, 1000003) AS bigint)) FROM %s", q.checksum, relation)
}

// timeTarn takes an empty tarn to a dynamic table that reflects the topics. The tables are made in one transaction, so
// that the first fill finds no rows and every event is applied as a change.
func (t auctionTopics) timeTarn(ctx context.Context, q nexmarkQuery) (result, time.Duration, error) {
	db, err := startTarn(ctx, "--brokers", t.broker.Address)
	if err != nil {
		return result{}, 0, err
	}
	defer db.close()
	statements := []string{"BEGIN"}
	for _, table := range q.tables() {
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (%s) WITH (topic = '%s', format = 'json')", table, auctionTables[table], t.prefix+table))
	}
	statements = append(statements, "CREATE DYNAMIC TABLE answer WITH (freshness = '2 seconds', auto_refresh_mode = 'incremental') AS "+q.sql)
	if err := execAll(ctx, db, statements...); err != nil {
		return result{}, 0, err
	}
	begin := time.Now()
	if err := execAll(ctx, db, "COMMIT", "REFRESH TABLE answer"); err != nil {
		return result{}, 0, err
	}
	elapsed := time.Since(begin)
	summary, err := db.query(ctx, q.summary("answer"))
	return summary, elapsed, err
}

// warmFlink starts Flink and has it read all bids once, so that its common code is compiled and the broker is warm.
func (t auctionTopics) warmFlink(ctx context.Context) (*flinkRunner, error) {
	runner, err := startFlink(ctx)
	if err != nil {
		return nil, err
	}
	if _, _, err := runner.run(t.flinkJob(nexmarkQueries[0])...); err != nil {
		runner.close()
		return nil, fmt.Errorf("warm up %s: %w", flink, err)
	}
	return runner, nil
}

// timeFlink returns how much longer a job takes on the topics than on those that are nearly empty.
func (t auctionTopics) timeFlink(runner *flinkRunner, q nexmarkQuery, idle auctionTopics) (result, time.Duration, error) {
	summary, elapsed, err := runner.run(t.flinkJob(q)...)
	if err != nil {
		return result{}, 0, err
	}
	_, overhead, err := runner.run(idle.flinkJob(q)...)
	if err == nil && overhead >= elapsed {
		err = errors.New("the events are too few to time")
	}
	return summary, elapsed - overhead, err
}

func (t auctionTopics) flinkJob(q nexmarkQuery) []string {
	var statements []string
	for _, table := range q.tables() {
		columns := auctionTables[table]
		if q.windowed != "" {
			columns += ", WATERMARK FOR date_time AS date_time - interval '4' second"
		}
		statements = append(statements, fmt.Sprintf(`CREATE TABLE %s (%s) WITH ('connector' = 'kafka', 'topic' = '%s', 'format' = 'json',
			'properties.bootstrap.servers' = '%s', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')`,
			table, columns, t.prefix+table, t.broker.Address))
	}
	return append(statements, q.summary("("+cmp.Or(q.windowed, q.sql)+")"))
}
