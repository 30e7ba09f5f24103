package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/testenv/kafka"
)

const (
	// latencyWarmUp is the start of the stream, in which the broker's code is still being compiled. It is not measured.
	latencyWarmUp = 10 * time.Second
	probesASecond = 200
)

// benchLatency streams order events at a steady rate and times how long new orders take to answer a look-up. Each is
// timed from when it was due, so a producer or a prober that falls behind adds to the figure and hides nothing.
func benchLatency(ctx context.Context, o *options) ([]measurement, error) {
	if len(o.chosen(tarnDB)) == 0 {
		return nil, nil
	}
	broker, err := kafka.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	topic := orderTopic{broker, "orders", int((latencyWarmUp + o.duration).Seconds() * float64(o.rate))}
	if err := broker.CreateTopic(ctx, topic.name, orderPartitions, nil); err != nil {
		return nil, err
	}
	db, err := startTarn(ctx, "--brokers", broker.Address)
	if err != nil {
		return nil, err
	}
	defer db.close()
	if err := db.exec(ctx, topic.sourceTable()); err != nil {
		return nil, err
	}
	delays, err := stream{topic, o.rate, time.Now()}.run(ctx, db.conn)
	if err != nil {
		return nil, err
	}
	if err := db.exec(ctx, "REFRESH TABLE orders"); err != nil {
		return nil, err
	}
	name := "produce to visible at " + count(o.rate) + " changes/s, "
	return []measurement{
		own(name+"median ms", milliseconds(quantile(delays, 0.5)), 0),
		own(name+"p99 ms", milliseconds(quantile(delays, 0.99)), 50),
	}, topic.check(ctx, tarnDB, db)
}

// stream is a topic whose events are due at a steady rate.
type stream struct {
	orderTopic
	rate  int
	begin time.Time
}

func (s stream) due(event int) time.Time {
	return s.begin.Add(time.Duration(event) * time.Second / time.Duration(s.rate))
}

func (s stream) run(ctx context.Context, conn *pgconn.PgConn) (delays []time.Duration, err error) {
	ctx, cancel := context.WithDeadline(ctx, s.due(s.events).Add(time.Minute))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.produce(ctx) })
	group.Go(func() (err error) {
		delays, err = s.probe(ctx, conn)
		return err
	})
	err = group.Wait()
	return delays, err
}

func (s stream) produce(ctx context.Context) error {
	// 5 ms is the linger of Kafka's own producer, and so of Debezium.
	producer, err := s.broker.Client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(5*time.Millisecond))
	if err != nil {
		return err
	}
	defer producer.Close()
	var sent kgo.FirstErrPromise
	for event := 0; event < s.events && ctx.Err() == nil; event++ {
		if early := time.Until(s.due(event)); early > 0 {
			time.Sleep(max(early, time.Millisecond))
		}
		producer.Produce(ctx, orderRecord(s.name, event), sent.Promise())
	}
	return sent.Err()
}

// probe looks up a sample of the new orders, each every millisecond until it is there.
func (s stream) probe(ctx context.Context, conn *pgconn.PgConn) ([]time.Duration, error) {
	if _, err := conn.Prepare(ctx, "probe", "SELECT id FROM orders WHERE id = $1", nil); err != nil {
		return nil, err
	}
	var delays []time.Duration
	step := 2 * max(1, s.rate/probesASecond/2) // Even events create orders.
	for event := int(latencyWarmUp.Seconds()) * s.rate &^ 1; event < s.events; event += step {
		time.Sleep(time.Until(s.due(event)))
		id := [][]byte{strconv.AppendUint(nil, orderID(event), 10)}
		for {
			found := conn.ExecPrepared(ctx, "probe", id, nil, nil).Read()
			if found.Err != nil {
				return nil, fmt.Errorf("look up order %s: %w", id[0], found.Err)
			}
			if len(found.Rows) > 0 {
				break
			}
			time.Sleep(time.Millisecond)
		}
		delays = append(delays, time.Since(s.due(event)))
	}
	if len(delays) == 0 {
		return nil, errors.New("the stream is too short to measure")
	}
	return delays, nil
}
