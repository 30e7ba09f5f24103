package changelog

// A journal uses transactions only to fence. An entry counts as soon as the brokers have it, however its transaction
// ends, so readers read uncommitted, and an entry costs one request. That is sound because a claim returns only when the
// open transaction has been aborted, and the marker which says so makes the partition refuse the earlier epoch. With no
// transaction open, it is the coordinator that refuses to begin one.

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// JournalPatience is how long the brokers may take over one step.
	JournalPatience = 10 * time.Second
	// journalTimeout is the age at which the brokers abort an appender's transaction, and fence it.
	journalTimeout = time.Minute
	// MaxEntry is the size of the largest entry. Brokers take twice that unless they are told otherwise.
	MaxEntry = 512 << 10
)

// ErrFenced is wrapped by the error of an appender that the brokers no longer accept. Another has claimed the journal,
// or its own transaction has timed out: brokers do not reliably tell the two apart.
var ErrFenced = errors.New("fenced")

// Journal is a topic with one partition and one appender at a time, who holds the transactional ID that is the topic's
// name. It is safe for concurrent use.
type Journal struct {
	cluster *Cluster
	topic   string
}

// OpenJournal returns a journal. It connects when it is first used.
func OpenJournal(config Config, topic string) (*Journal, error) {
	cluster, err := NewCluster(config, nil, zap.NewNop())
	return &Journal{cluster, topic}, err
}

// Close ends the connections.
func (j *Journal) Close() { j.cluster.Close() }

// Bounds describes a journal at one time. It is zero if the topic does not exist.
type Bounds struct {
	Topic Identity
	// Start is the first offset that is kept, and End the next to be written.
	Start, End int64
}

// Bounds asks the brokers. An entry whose Append has returned lies before End.
func (j *Journal) Bounds(ctx context.Context) (b Bounds, err error) {
	client := j.cluster.client
	err = j.cluster.persist(ctx, JournalPatience, func(ctx context.Context) error {
		t, err := describe(ctx, client, j.topic)
		if b = (Bounds{}); err != nil || !t.Exists() {
			return err
		} else if t.Partitions() > 1 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "topic %s has %d partitions, and must have one", j.topic, t.Partitions())
		}
		offset := func(at int64) int64 {
			offsets := []int64{0}
			if err == nil {
				offsets, err = listOffsets(ctx, client, t, at, readUncommitted)
			}
			if err != nil {
				return 0
			}
			return offsets[0]
		}
		b = Bounds{t.Identity, offset(atStart), offset(atEnd)}
		return err
	})
	return b, err
}

// Create makes the topic unless it exists. It keeps its entries until they are trimmed.
func (j *Journal) Create(ctx context.Context) error {
	return j.cluster.persist(ctx, JournalPatience, func(ctx context.Context) error {
		if t, err := describe(ctx, j.cluster.client, j.topic); err != nil || t.Exists() {
			return err
		}
		configs := map[string]*string{"cleanup.policy": new("delete"), "retention.ms": new("-1"), "retention.bytes": new("-1"), "segment.bytes": new("134217728")}
		_, err := kadm.NewClient(j.cluster.client).CreateTopic(ctx, 1, -1, configs, j.topic)
		if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
			return kerr.UnknownTopicOrPartition // until the brokers describe it
		}
		return err
	})
}

// Trim removes the entries before an offset.
func (j *Journal) Trim(ctx context.Context, offset int64) error {
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: j.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	response, err := request.RequestWith(ctx, j.cluster.client)
	if err != nil {
		return j.failure(err)
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return j.failure(err)
}

func (j *Journal) failure(err error) error {
	switch {
	case err == nil || isFinal(err):
		return err
	case errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch):
		err = errors.Join(ErrFenced, err)
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("no answer in " + JournalPatience.String())
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "topic %s at %s: %w", j.topic, strings.Join(j.cluster.config.Brokers, ","), err)
}

// Appender adds entries to a journal. It is for one goroutine, and after any error it can only be closed. One that
// appends nothing for half a minute may find itself fenced.
type Appender struct {
	journal *Journal
	client  *kgo.Client
	// renewal is when the open transaction is due to end, or zero if there is none.
	renewal time.Time
}

// Claim fences every earlier appender. When it returns, all that they will ever have appended can be read.
func (j *Journal) Claim(ctx context.Context) (*Appender, error) {
	client, err := j.cluster.config.NewClient(
		kgo.TransactionalID(j.topic), kgo.TransactionTimeout(journalTimeout), kgo.ConcurrentTransactionsBackoff(time.Millisecond),
		kgo.DefaultProduceTopic(j.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(slowestRetry/4),
	)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, JournalPatience)
	defer cancel()
	// The client learns from a first answer which protocol of transactions the brokers speak.
	if err = client.Ping(ctx); err == nil {
		_, _, err = client.ProducerID(ctx)
	}
	if err != nil {
		client.Close()
		return nil, j.failure(err)
	}
	return &Appender{journal: j, client: client}, nil
}

// Append adds an entry, and returns its offset. Success also proves that whoever claims the journal next will find it.
// After an error, only a new claim and a reader can say whether it was added.
func (a *Appender) Append(ctx context.Context, entry []byte) (offset int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, JournalPatience)
	defer cancel()
	if err := a.keepOpen(ctx); err != nil {
		return 0, a.journal.failure(err)
	}
	// A record that is in flight ignores its context.
	record, produced := &kgo.Record{Value: entry}, make(chan error, 1)
	a.client.Produce(ctx, record, func(_ *kgo.Record, err error) { produced <- err })
	select {
	case err = <-produced:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return 0, a.journal.failure(err)
	}
	return record.Offset, nil
}

// keepOpen makes sure of a transaction that is far from timing out.
func (a *Appender) keepOpen(ctx context.Context) error {
	if time.Now().Before(a.renewal) {
		return nil
	}
	if !a.renewal.IsZero() {
		if err := a.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return err
		}
	}
	a.renewal = time.Now().Add(journalTimeout / 3)
	return a.client.BeginTransaction()
}

// Close ends the connections.
func (a *Appender) Close() { a.client.Close() }

// JournalReader reads entries. It is for one goroutine.
type JournalReader struct {
	journal *Journal
	client  *kgo.Client
	// Offset is the next to be read.
	Offset int64
}

// Read starts reading at an offset.
func (j *Journal) Read(offset int64) (*JournalReader, error) {
	const fetchBytes = 16 << 20
	client, err := j.cluster.config.NewClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{j.topic: {0: kgo.NewOffset().At(offset)}}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadUncommitted()), kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(fetchBytes),
		kgo.FetchMaxWait(slowestRetry/2), kgo.MetadataMinAge(slowestRetry/4),
	)
	return &JournalReader{j, client, offset}, err
}

// Next returns the entries that have come, and none if it has waited for as long as it may.
func (r *JournalReader) Next(ctx context.Context, wait time.Duration) (entries [][]byte, _ error) {
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	fetches := r.client.PollFetches(limited)
	if err := fetches.Err(); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, r.journal.failure(err)
	}
	for record := range fetches.RecordsAll() {
		if r.Offset = record.Offset + 1; !record.Attrs.IsControl() {
			entries = append(entries, record.Value)
		}
	}
	return entries, nil
}

// Close ends the connections.
func (r *JournalReader) Close() { r.client.Close() }
