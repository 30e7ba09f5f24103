package changelog

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CommitOffsets stores a position as that of a consumer group, for the tools that measure lag. Nothing reads it back.
// The brokers refuse it while the group has members.
func (c *Cluster) CommitOffsets(ctx context.Context, group string, position Position) error {
	t, err := describe(ctx, c.client, position.Name)
	if err != nil || !t.Exists() || position.Check(t) != nil {
		return err
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{{Topic: t.Name, TopicID: t.id}}
	for partition, offset := range position.Offsets {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset = int32(partition), offset.Next
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}

// LatestRecord returns the greatest timestamp of a topic's records, or the zero time if it has none.
func (c *Cluster) LatestRecord(ctx context.Context, name string) (latest time.Time, err error) {
	t, err := describe(ctx, c.client, name)
	if err != nil {
		return latest, err
	}
	err = eachOffset(ctx, c.client, t, atLatestTime, readUncommitted, func(p *kmsg.ListOffsetsResponseTopicPartition) {
		if at := time.UnixMilli(p.Timestamp); p.Timestamp > 0 && at.After(latest) {
			latest = at
		}
	})
	return latest, err
}

// Compacts reports whether a topic is known to lose records to compaction.
func (c *Cluster) Compacts(ctx context.Context, name string) (bool, error) {
	policy, err := c.setting(ctx, name, "cleanup.policy")
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, nil
	}
	return policy != "" && policy != "delete", err
}
