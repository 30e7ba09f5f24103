package changelog

import (
	"context"
	"encoding/base64"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// maxBuffered bounds the decoded changes that wait to be applied, over all tables.
	maxBuffered = 96 << 20

	firstRetry, slowestRetry = 20 * time.Millisecond, time.Second

	// markerPatience is how long Ends waits for open transactions. A broker acknowledges a commit shortly
	// before it writes the markers that make the records readable.
	markerPatience = 500 * time.Millisecond
)

// Kafka's numbers for isolation levels, and for the two ends of a log and its greatest timestamp in place of a time.
const (
	readUncommitted, readCommitted = 0, 1
	atEnd, atStart, atLatestTime   = -1, -2, -3
)

// Cluster is what the readers of one Kafka cluster share. It is safe for concurrent use.
type Cluster struct {
	config Config
	// client is for short requests. Each reader has its own for fetches that wait.
	client *kgo.Client
	logger *zap.Logger
	// unpacked is where the client's decompressor gets its buffers.
	unpacked *bufferPool

	memory                    *memory.Budget
	bufferSize                int64
	buffer                    *semaphore.Weighted // bytes of chunks that are not yet released
	cores                     *semaphore.Weighted
	fetchers, pacedPartitions atomic.Int64
}

// NewCluster returns a cluster. It connects when it is first used.
func NewCluster(config Config, budget *memory.Budget, logger *zap.Logger) (*Cluster, error) {
	unpacked := new(bufferPool)
	client, err := config.NewClient(kgo.RequestRetries(1), kgo.MaxDecompressBatchBytes(maxBatchBytes), kgo.WithPools(unpacked))
	if err != nil {
		return nil, err
	}
	size := min(maxBuffered, budget.Limit()/8)
	return &Cluster{
		config: config, client: client, logger: logger, unpacked: unpacked, memory: budget,
		bufferSize: size, buffer: semaphore.NewWeighted(size), cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}, nil
}

// Close ends the connections. Readers must have been closed.
func (c *Cluster) Close() { c.client.Close() }

// Topic is a topic as the brokers described it at one time.
type Topic struct {
	Identity
	id [16]byte
	// leaders has one for each partition, and none if the topic does not exist.
	leaders []leader
}

// leader is the broker that serves a partition, or has a negative node if none does.
type leader struct{ node, epoch int32 }

// Exists reports whether the cluster has the topic.
func (t Topic) Exists() bool { return len(t.leaders) > 0 }

// Partitions returns how many the topic has.
func (t Topic) Partitions() int { return len(t.leaders) }

// partitionsByNode groups the partitions that have a leader and pass a test.
func (t Topic) partitionsByNode(wanted func(partition int32) bool) map[int32][]int32 {
	groups := map[int32][]int32{}
	for partition, l := range t.leaders {
		if l.node >= 0 && wanted(int32(partition)) {
			groups[l.node] = append(groups[l.node], int32(partition))
		}
	}
	return groups
}

func everyPartition(int32) bool { return true }

// describe asks afresh, where the client's own cache could be seconds old. It never makes the topic.
func describe(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return Topic{}, err
	}
	t := Topic{Identity: Identity{Name: name}}
	if response.ClusterID != nil {
		t.Cluster = *response.ClusterID
	}
	for _, found := range response.Topics {
		if err := kerr.ErrorForCode(found.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			break
		} else if err != nil {
			return Topic{}, err
		}
		if t.id = found.TopicID; t.id != [16]byte{} {
			t.ID = base64.RawURLEncoding.EncodeToString(t.id[:])
		}
		t.leaders = make([]leader, len(found.Partitions))
		for _, p := range found.Partitions {
			if p.Partition < 0 || int(p.Partition) >= len(t.leaders) {
				return Topic{}, kerr.LeaderNotAvailable
			}
			t.leaders[p.Partition] = leader{p.Leader, p.LeaderEpoch}
		}
	}
	return t, nil
}

// listOffsets returns for each partition the first offset at or after a time in milliseconds, or -1.
func listOffsets(ctx context.Context, client *kgo.Client, t Topic, at int64, isolation int8) ([]int64, error) {
	offsets := make([]int64, len(t.leaders))
	err := eachOffset(ctx, client, t, at, isolation, func(p *kmsg.ListOffsetsResponseTopicPartition) { offsets[p.Partition] = p.Offset })
	if err != nil {
		return nil, err
	}
	return offsets, nil
}

func eachOffset(ctx context.Context, client *kgo.Client, t Topic, at int64, isolation int8, visit func(*kmsg.ListOffsetsResponseTopicPartition)) error {
	answers := 0
	for node, partitions := range t.partitionsByNode(everyPartition) {
		request := kmsg.NewPtrListOffsetsRequest()
		request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{{Topic: t.Name}}
		for _, partition := range partitions {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ListOffsetsRequestTopicPartition{
				Partition: partition, CurrentLeaderEpoch: t.leaders[partition].epoch, Timestamp: at,
			})
		}
		response, err := request.RequestWith(ctx, client.Broker(int(node)))
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				} else if p.Partition >= 0 && int(p.Partition) < len(t.leaders) {
					visit(&p)
					answers++
				}
			}
		}
	}
	if answers != len(t.leaders) {
		return kerr.LeaderNotAvailable
	}
	return nil
}

// Ends describes a topic, and returns for each partition the offset that a reader has reached once it has
// everything now committed. It keeps trying for as long as patience allows.
func (c *Cluster) Ends(ctx context.Context, name string, patience time.Duration) (t Topic, ends []int64, err error) {
	err = c.persist(ctx, patience, func(ctx context.Context) error {
		if t, err = describe(ctx, c.client, name); err != nil {
			return err
		}
		written, err := listOffsets(ctx, c.client, t, atEnd, readUncommitted)
		for deadline := time.Now().Add(markerPatience); err == nil; err = sleep(ctx, firstRetry) {
			if ends, err = listOffsets(ctx, c.client, t, atEnd, readCommitted); err != nil || covers(ends, written) || time.Now().After(deadline) {
				break
			}
		}
		return err
	})
	return t, ends, err
}

func covers(offsets, others []int64) bool {
	for i, other := range others {
		if offsets[i] < other {
			return false
		}
	}
	return true
}

// persist repeats an attempt until it works, fails for good, or has been failing for too long.
func (c *Cluster) persist(parent context.Context, patience time.Duration, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, patience)
	defer cancel()
	var cause error
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := attempt(ctx)
		if err == nil || isFinal(err) {
			return err
		} else if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable || sleep(ctx, delay) != nil {
			break
		}
	}
	if parent.Err() != nil {
		return parent.Err()
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "cannot read from Kafka at %s: %v", strings.Join(c.config.Brokers, ","), cause)
}

// isFinal tells tarn's own verdicts from the troubles of brokers and networks, which pass.
func isFinal(err error) bool {
	_, ok := errors.AsType[*sqlerr.Error](err)
	return ok
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
