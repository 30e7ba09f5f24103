package changelog

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/arrowlog"
)

// maxUnsent bounds the bytes that a publisher holds for the broker.
const maxUnsent = 32 << 20

// Change is some rows to write to a table. Fields bind to its columns by name.
type Change struct {
	Rows arrow.RecordBatch
	// Delete removes the rows. They need only the columns of the key, if the table has one.
	Delete bool
}

// Upsert returns the change that adds rows, replacing any with the same keys.
func Upsert(rows arrow.RecordBatch) Change { return Change{Rows: rows} }

// Delete returns the change that removes rows.
func Delete(rows arrow.RecordBatch) Change { return Change{Rows: rows, Delete: true} }

// Commit is changes that are applied in order, and become visible together or not at all.
type Commit []Change

// Publisher sends commits to tables whose format is 'tarn'. It is safe for concurrent use, and any number of
// publishers may share a topic. All commits go to a topic's first partition, which gives them one order.
type Publisher struct{ client *kgo.Client }

// NewPublisher returns a publisher. It connects when it is first used.
func NewPublisher(config Config) (*Publisher, error) {
	client, err := config.newClient(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0),
		kgo.MaxBufferedBytes(maxUnsent), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
	)
	if err != nil {
		return nil, err
	}
	return &Publisher{client}, nil
}

// Close ends the connections. A commit that is still being sent fails.
func (p *Publisher) Close() { p.client.Close() }

// Publish sends a commit of any size, and returns once Kafka has all of it. It tries until the context ends.
// After an error the commit may yet appear, but never in part.
func (p *Publisher) Publish(ctx context.Context, topic string, commit Commit) error {
	return p.PublishStream(ctx, topic, func(yield func(Change, error) bool) {
		for _, change := range commit {
			if !yield(change, nil) {
				return
			}
		}
	})
}

// PublishStream is Publish for a commit that is not all in memory. Each change is done with before the next
// is asked for. An error from the sequence abandons the commit.
func (p *Publisher) PublishStream(ctx context.Context, topic string, changes iter.Seq2[Change, error]) error {
	if err := p.publish(ctx, topic, changes); err != nil {
		return fmt.Errorf("publish to %s: %w", topic, err)
	}
	return nil
}

func (p *Publisher) publish(ctx context.Context, topic string, changes iter.Seq2[Change, error]) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var first *kgo.Record
	var unacknowledged sync.WaitGroup
	writer := arrowlog.NewWriter(func(value []byte) error {
		record := &kgo.Record{Topic: topic, Value: value}
		if first == nil {
			first = record
		}
		unacknowledged.Add(1)
		p.client.Produce(ctx, record, func(_ *kgo.Record, err error) {
			if err != nil {
				fail(err)
			}
			unacknowledged.Done()
		})
		return context.Cause(ctx)
	})
	for change, err := range changes {
		if err == nil && change.Rows != nil {
			err = writer.Write(change.Rows, change.Delete)
		}
		if err != nil {
			return err
		}
	}
	last, err := writer.Finish(func() (int64, error) {
		unacknowledged.Wait()
		return first.Offset, context.Cause(ctx)
	})
	if err != nil {
		return err
	}
	return p.client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: last}).FirstErr()
}
