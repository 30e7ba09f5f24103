package changelog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
)

const (
	// A listener starts with the events of the last eventsReplayed, so that none is lost while it connects.
	eventsReplayed = time.Minute
	// topicRetry is how often a listener looks for a topic that does not exist yet.
	topicRetry = 250 * time.Millisecond
)

// CommitEvent says that a lake table has a new snapshot. It is only a reason to look: it may be lost or repeated.
type CommitEvent struct {
	// Table is schema.table.
	Table      string `json:"table"`
	SnapshotID int64  `json:"snapshot_id"`
}

// PublishCommit sends an event, and returns once Kafka has it. It tries until the context ends.
func (p *Publisher) PublishCommit(ctx context.Context, topic string, event CommitEvent) error {
	value, err := json.Marshal(event)
	if err != nil {
		return err
	}
	sent, err := p.send(ctx, topic, value)
	if err == nil {
		err = sent.wait(ctx)
	}
	if err != nil {
		return fmt.Errorf("publish to %s: %w", topic, err)
	}
	return nil
}

// ListenForCommits passes on the table that each event of a topic names, until the context ends. It waits for the topic and outlasts the
// troubles of brokers, and logs and passes over a record that is no event.
func ListenForCommits(ctx context.Context, config Config, topic string, logger *zap.Logger, visit func(table string)) error {
	if err := errors.Join(config.Check(), CheckTopicName("commit_topic", topic)); err != nil {
		return err
	}
	l := &listener{config: config, topic: topic, logger: logger, visit: visit, since: time.Now().Add(-eventsReplayed)}
	for {
		if err := l.consume(ctx); ctx.Err() == nil && !l.failing {
			l.failing = true
			logger.Warn("commit events cannot be read for now", zap.Error(err))
		}
		if err := sleep(ctx, slowestRetry); err != nil {
			return err
		}
	}
}

type listener struct {
	config Config
	topic  string
	logger *zap.Logger
	visit  func(table string)
	// since is the time from which events may not have been passed on.
	since   time.Time
	failing bool
}

func (l *listener) consume(ctx context.Context) error {
	client, err := l.config.NewClient(kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(l.since.UnixMilli())), kgo.MetadataMinAge(topicRetry))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		t, err := describe(ctx, client, l.topic)
		if err != nil {
			return err
		} else if l.failing = false; t.Exists() {
			break
		}
		if err := sleep(ctx, topicRetry); err != nil {
			return err
		}
	}
	client.AddConsumeTopics(l.topic)
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		l.since = time.Now().Add(-eventsReplayed)
		fetches.EachRecord(l.take)
	}
}

func (l *listener) take(record *kgo.Record) {
	// Only the table's name is needed, so the rest may be anything.
	var event struct{ Table string }
	err := json.Unmarshal(record.Value, &event)
	if err == nil && event.Table == "" {
		err = errors.New(`it has no "table"`)
	}
	if err != nil {
		l.logger.Warn("a record is not a commit event", zap.Int32("partition", record.Partition), zap.Int64("offset", record.Offset), zap.Error(err))
		return
	}
	l.visit(event.Table)
}
