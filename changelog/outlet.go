package changelog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// outletPatience is how long the brokers may take over any one step before that counts as a failure.
	outletPatience = 20 * time.Second
	// transactionTimeout is within the 15 minutes that brokers allow by default.
	transactionTimeout = 10 * time.Minute
	// An outlet waits for the brokers once it has sent this many bytes or records.
	outletBytes, outletRecords = 4 << 20, 8192
)

// Outlet writes to a topic in transactions. It is for one goroutine, and after any error it can only be closed.
type Outlet struct {
	config Config
	client *kgo.Client
	topic  string
	hasher kgo.TopicPartitioner
	// open says that a transaction has begun, and that its commit has not been asked for.
	open           bool
	bytes, records int

	mutex   sync.Mutex
	receipt Receipt
	failure error
}

// Receipt names a transaction by one of its records.
type Receipt struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	Producer  int64 `json:"producer"`
}

// OpenOutlet takes over a transactional ID. When it returns, no earlier holder of the ID can write or commit, and any
// transaction that one left has ended, one way or the other.
func OpenOutlet(ctx context.Context, config Config, topic, transactionalID string) (*Outlet, error) {
	client, err := config.NewClient(
		kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(transactionTimeout), kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(2*outletRecords), kgo.MetadataMinAge(slowestRetry/4),
	)
	if err != nil {
		return nil, err
	}
	o := &Outlet{config: config, client: client, topic: topic, hasher: kgo.StickyKeyPartitioner(nil).ForTopic(topic)}
	err = o.patiently(ctx, func(ctx context.Context) error {
		if err := client.Ping(ctx); err != nil {
			return err
		}
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err != nil {
		client.Close()
		return nil, err
	}
	return o, nil
}

func (o *Outlet) patiently(ctx context.Context, step func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, outletPatience)
	defer cancel()
	err := step(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer in %s", outletPatience)
	}
	if err == nil || isFinal(err) {
		return err
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && slices.Contains(recordRefusals, refusal) {
		return sqlerr.New(sqlerr.DataException, "Kafka refuses a record: %w", err)
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "cannot write to Kafka: %w", err)
}

// recordRefusals are those that sending the same records again does not cure.
var recordRefusals = []*kerr.Error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord}

// Topic describes the topic. With create, one that does not exist is made, with the brokers' defaults.
func (o *Outlet) Topic(ctx context.Context, create bool) (t Topic, err error) {
	err = o.patiently(ctx, func(ctx context.Context) error {
		if create {
			t, err = describeOrCreate(ctx, o.client, o.topic, -1)
		} else {
			t, err = describe(ctx, o.client, o.topic)
		}
		return err
	})
	return t, err
}

// describeOrCreate makes a topic that does not exist, with a number of partitions or -1 for the brokers' default.
func describeOrCreate(ctx context.Context, client *kgo.Client, name string, partitions int32, settings ...kmsg.CreateTopicsRequestTopicConfig) (Topic, error) {
	for {
		if t, err := describe(ctx, client, name); err != nil || t.Exists() {
			return t, err
		}
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: partitions, ReplicationFactor: -1, Configs: settings}}
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return Topic{}, err
		}
		for _, made := range response.Topics {
			if err := kerr.ErrorForCode(made.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
				return Topic{}, err
			}
		}
		if err := sleep(ctx, firstRetry); err != nil {
			return Topic{}, err
		}
	}
}

// PartitionOf returns the partition that Kafka's own producer chooses for a key.
func (o *Outlet) PartitionOf(key []byte, partitions int) int32 {
	return int32(o.hasher.Partition(&kgo.Record{Key: key}, partitions))
}

// Send adds a record to the transaction, which it begins if need be. It keeps the key and the value.
func (o *Outlet) Send(ctx context.Context, partition int32, key, value []byte) error {
	return o.send(ctx, &kgo.Record{Partition: partition, Key: key, Value: value})
}

func (o *Outlet) send(ctx context.Context, record *kgo.Record) error {
	if !o.open {
		if err := o.patiently(ctx, func(context.Context) error { return o.client.BeginTransaction() }); err != nil {
			return err
		}
		o.open = true
	}
	o.client.Produce(ctx, record, o.acknowledged)
	if o.bytes, o.records = o.bytes+len(record.Key)+len(record.Value), o.records+1; o.bytes < outletBytes && o.records < outletRecords {
		return nil
	}
	_, err := o.Prepare(ctx)
	return err
}

func (o *Outlet) acknowledged(record *kgo.Record, err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.receipt = (Receipt{record.Partition, record.Offset, record.ProducerID}); o.failure == nil {
		o.failure = err
	}
}

// Prepare waits until the brokers have every record. It returns nil if no transaction is open.
func (o *Outlet) Prepare(ctx context.Context) (receipt *Receipt, err error) {
	if !o.open {
		return nil, nil
	}
	o.bytes, o.records = 0, 0
	err = o.patiently(ctx, func(ctx context.Context) error {
		if err := o.client.Flush(ctx); err != nil {
			return err
		}
		o.mutex.Lock()
		defer o.mutex.Unlock()
		receipt = new(o.receipt)
		return o.failure
	})
	return receipt, err
}

// Commit commits a prepared transaction. After an error, only Committed can say whether it did.
func (o *Outlet) Commit(ctx context.Context) error {
	o.open = false
	return o.patiently(ctx, func(ctx context.Context) error { return o.client.EndTransaction(ctx, kgo.TryCommit) })
}

// Committed reports how the last transaction of an earlier holder of the outlet's ID ended. The answer is the first
// marker of its producer after its record, which the topic keeps for at least as long as the transaction's records.
func (o *Outlet) Committed(ctx context.Context, t Topic, r Receipt) (committed bool, err error) {
	err = o.patiently(ctx, func(ctx context.Context) error {
		ends, err := listOffsets(ctx, o.client, t, atEnd, readUncommitted)
		if err != nil {
			return err
		}
		starts, err := listOffsets(ctx, o.client, t, atStart, readUncommitted)
		if err != nil {
			return err
		}
		if int(r.Partition) >= len(ends) {
			return errUntraceable(r)
		}
		committed, err = o.findMarker(ctx, r, max(r.Offset, starts[r.Partition]), ends[r.Partition])
		return err
	})
	return committed, err
}

func (o *Outlet) findMarker(ctx context.Context, r Receipt, next, end int64) (committed bool, err error) {
	reader, err := o.config.NewClient(kgo.KeepControlRecords(), kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{o.topic: {r.Partition: kgo.NewOffset().At(next)}}))
	if err != nil {
		return false, err
	}
	defer reader.Close()
	found := false
	for next < end {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return false, err
		}
		for record := range fetches.RecordsAll() {
			if next = record.Offset + 1; record.ProducerID != r.Producer {
				continue
			}
			var marker kmsg.ControlRecordKey
			if record.Attrs.IsControl() && marker.ReadFrom(record.Key) == nil {
				return marker.Type == kmsg.ControlRecordKeyTypeCommit, nil
			}
			found = true
		}
	}
	if !found {
		return false, errUntraceable(r)
	}
	// The embedded broker writes no marker for a transaction that its own crash aborted.
	return false, nil
}

func errUntraceable(r Receipt) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the topic no longer says whether the changes up to partition %d offset %d were committed",
		r.Partition, r.Offset)
}

// Close tries briefly to abort an open transaction, which otherwise holds consumers up until it is fenced or times out.
func (o *Outlet) Close() {
	if o.open {
		ctx, cancel := context.WithTimeout(context.Background(), slowestRetry)
		defer cancel()
		if o.client.AbortBufferedRecords(ctx) == nil {
			_ = o.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	o.client.Close()
}
