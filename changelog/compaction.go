package changelog

import (
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Compaction keeps the latest record of each key, and so may leave only the tombstone of a row that a table holds.
// The tombstone goes too, delete.retention.ms after that. A table can therefore have missed a delete only if it meets
// offsets that compaction has removed, and was last at the partition's end longer ago than that.

const (
	// defaultDeleteRetention is Kafka's, and is assumed of a topic whose settings cannot be read.
	defaultDeleteRetention = 24 * time.Hour
	// leastReadingTime is how long a table that is reading always has to reach the end.
	leastReadingTime = time.Minute
)

// OnlyCompacts reports whether a topic is known to lose records to compaction alone, which can move its start
// and yet keeps the latest record of every key.
func (c *Cluster) OnlyCompacts(ctx context.Context, name string) bool {
	policy, _ := c.setting(ctx, name, "cleanup.policy")
	return policy == "compact"
}

// setting returns a setting of a topic, or nothing if the broker will not tell.
func (c *Cluster) setting(ctx context.Context, topic, name string) (string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return "", err
	}
	for _, resource := range response.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); kerr.IsRetriable(err) {
			return "", err
		}
		for _, config := range resource.Configs {
			if config.Name == name && config.Value != nil {
				return *config.Value, nil
			}
		}
	}
	return "", nil
}

// noteCompaction marks the batches of a response that compaction has touched, and dates them all. It fails if the
// table may have missed a delete.
func (r *Reader) noteCompaction(ctx context.Context, response *kmsg.FetchResponseTopicPartition, batches []batch) error {
	now, at, compacted := time.Now().UnixMilli(), &r.position.Offsets[response.Partition], false
	if at.CaughtUp == 0 || len(batches) == 0 && at.Next >= response.LastStableOffset {
		at.CaughtUp = now
	}
	before := *at
	for i := range batches {
		b := &batches[i]
		if b.caughtUp = at.CaughtUp; b.end().Next >= response.LastStableOffset {
			b.caughtUp = now
		}
		touched := b.FirstOffset > before.Next || b.end().thinned
		b.mayLackDeletes, compacted, before = r.resumed && (touched || before.thinned), compacted || touched, b.end()
	}
	if !compacted || len(r.table.Key) == 0 || at.CaughtUp == now {
		return nil
	}
	return r.checkDeletesAreKept(ctx, response.Partition, time.UnixMilli(at.CaughtUp))
}

func (r *Reader) checkDeletesAreKept(ctx context.Context, partition int32, caughtUp time.Time) error {
	away := time.Since(caughtUp)
	if caughtUp.After(r.started) && away < leastReadingTime {
		return nil
	}
	text, err := r.cluster.setting(ctx, r.table.Options[TopicOption], "delete.retention.ms")
	if err != nil {
		return err
	}
	kept, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		kept = defaultDeleteRetention.Milliseconds()
	}
	if away.Milliseconds() <= kept {
		return nil
	}
	return sqlerr.New(sqlerr.DataCorrupted, "data loss: compaction may have removed deletes from partition %d after offset %d",
		partition, r.position.Offsets[partition].Next).
		WithDetail("The table last reached the partition's end %s ago, and the topic's delete.retention.ms is %d.", away.Round(time.Second), kept).
		WithHint(recreateHint)
}
