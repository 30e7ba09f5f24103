package changelog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// slowestRecord is how long Kafka has to take a record of PublishRecords.
const slowestRecord = 20 * time.Second

// PublishRecords sends the records that produce gives it to a topic's first partition, which keeps them in order. They are no
// commit: after an error some have arrived. It returns how many Kafka has acknowledged.
func (p *Publisher) PublishRecords(ctx context.Context, topic string, produce func(send func(key, value []byte) error) error) (int64, error) {
	client, err := p.config.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation(),
		kgo.MaxBufferedBytes(maxUnsent), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var acknowledged atomic.Int64
	go func() {
		for last := int64(0); sleep(ctx, slowestRecord) == nil; last = acknowledged.Load() {
			if acknowledged.Load() == last && client.BufferedProduceRecords() > 0 {
				fail(errors.New("the brokers take no records"))
			}
		}
	}()
	if err = client.Ping(ctx); err == nil {
		err = produce(func(key, value []byte) error {
			client.Produce(ctx, &kgo.Record{Topic: topic, Key: bytes.Clone(key), Value: bytes.Clone(value)}, func(_ *kgo.Record, err error) {
				if err != nil {
					fail(err)
				} else {
					acknowledged.Add(1)
				}
			})
			return ctx.Err()
		})
	}
	if err == nil {
		err = client.Flush(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		err = fmt.Errorf("publish to %s: %w", topic, err)
	}
	return acknowledged.Load(), err
}
