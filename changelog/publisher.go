package changelog

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/tarndb/tarn/changelog/arrowlog"
)

// A publisher holds at most this many bytes and records for the broker.
const maxUnsent, maxUnsentRecords = 32 << 20, 4096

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
type Publisher struct {
	client *kgo.Client
	unsent *semaphore.Weighted

	config      Config
	transactors sync.Map // of *transactor, by transaction topic
}

// NewPublisher returns a publisher. It connects when it is first used.
func NewPublisher(config Config) (*Publisher, error) {
	client, err := config.NewClient(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0),
		kgo.MaxBufferedRecords(2*maxUnsentRecords), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
	)
	if err != nil {
		return nil, err
	}
	return &Publisher{client: client, unsent: semaphore.NewWeighted(maxUnsent), config: config}, nil
}

// Close ends the connections. A commit that is still being sent fails, and a transaction is waited for.
func (p *Publisher) Close() {
	p.client.Close()
	for _, found := range p.transactors.Range {
		t := found.(*transactor)
		t.mutex.Lock()
		t.closeLocked()
		t.mutex.Unlock()
	}
}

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
	var parts []*receipt
	writer := arrowlog.NewWriter(func(value []byte) error {
		part, err := p.send(ctx, topic, value)
		parts = append(parts, part)
		return err
	})
	for change, err := range changes {
		if err == nil && change.Rows != nil {
			err = writer.Write(change.Rows, change.Delete)
		}
		if err != nil {
			return err
		}
	}
	value, err := writer.Finish(func() (int64, error) {
		for _, part := range parts {
			if err := part.wait(ctx); err != nil {
				return 0, err
			}
		}
		return parts[0].offset, nil
	})
	if err != nil {
		return err
	}
	last, err := p.send(ctx, topic, value)
	if err != nil {
		return err
	}
	return last.wait(ctx)
}

// receipt is what became of a record, once done is closed.
type receipt struct {
	done   chan struct{}
	offset int64
	err    error
}

// send hands a record to the client, when there is room. The record outlives the context, since the client
// fails all of a partition's records, those of other commits too, when the context of one ends.
func (p *Publisher) send(ctx context.Context, topic string, value []byte) (*receipt, error) {
	size := max(int64(len(value)), maxUnsent/maxUnsentRecords)
	if err := p.unsent.Acquire(ctx, size); err != nil {
		return nil, err
	}
	r := &receipt{done: make(chan struct{})}
	p.client.Produce(context.WithoutCancel(ctx), &kgo.Record{Topic: topic, Value: value}, func(record *kgo.Record, err error) {
		r.offset, r.err = record.Offset, err
		close(r.done)
		p.unsent.Release(size)
	})
	return r, nil
}

func (r *receipt) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
