package changelog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/arrowlog"
)

// A commit to several tables is one Kafka transaction: a commit in each table's topic, whose last record has the
// transaction's id in a header, and a BEGIN and an END like Debezium's. Kafka lets one producer at a time hold the
// transaction topic, so every topic has the transactions in one order, and none that was left unfinished.

// publisherDomain starts the id of a transaction, which ends with the transaction topic's end as the publisher last knew it.
const publisherDomain = "tarn"

// transactor writes the transactions of one transaction topic.
type transactor struct {
	mutex  sync.Mutex
	outlet *Outlet // nil until it is needed, and after an error
	next   int64
	made   map[string]bool // the topics known to exist
}

// PublishTransaction sends commits, by topic, that become visible together in the tables that have the given
// transaction_topic. After an error they may yet appear, but never in part. A transaction topic has one publisher at a
// time: a call from another makes this one's next call fail, and the call after that takes the topic back.
func (p *Publisher) PublishTransaction(ctx context.Context, transactionTopic string, commits map[string]Commit) error {
	found, _ := p.transactors.LoadOrStore(transactionTopic, &transactor{made: map[string]bool{}})
	t := found.(*transactor)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	err := t.open(ctx, p.config, transactionTopic)
	if err == nil {
		err = t.publish(ctx, commits)
	}
	if err != nil {
		t.closeLocked()
		return fmt.Errorf("publish a transaction to %s: %w", transactionTopic, err)
	}
	return nil
}

func (t *transactor) closeLocked() {
	if t.outlet != nil {
		t.outlet.Close()
		t.outlet = nil
	}
}

func (t *transactor) open(ctx context.Context, config Config, topic string) (err error) {
	if t.outlet != nil {
		return nil
	} else if t.outlet, err = OpenOutlet(ctx, config, topic, "tarn-publisher-"+topic); err != nil {
		return err
	}
	return t.outlet.patiently(ctx, func(ctx context.Context) error {
		for {
			described, err := describeOrCreate(ctx, t.outlet.client, topic, 1)
			if err != nil {
				return err
			}
			if ends, err := listOffsets(ctx, t.outlet.client, described, atEnd, readUncommitted); err == nil {
				t.next = ends[0] + 1
				return nil
			} else if sleep(ctx, firstRetry) != nil {
				return err
			}
		}
	})
}

func (t *transactor) publish(ctx context.Context, commits map[string]Commit) error {
	type count struct {
		Collection string `json:"data_collection"`
		Events     int    `json:"event_count"`
	}
	boundary := struct {
		Status string  `json:"status"`
		ID     string  `json:"id"`
		Counts []count `json:"data_collections"`
	}{ID: publisherDomain + ":" + strconv.FormatInt(t.next, 10)}
	t.next++
	mark := func(status string) error {
		boundary.Status = status
		value, _ := json.Marshal(boundary) // Strings and integers always marshal.
		return t.outlet.Send(ctx, 0, nil, value)
	}
	if err := mark("BEGIN"); err != nil {
		return err
	}
	for _, topic := range slices.Sorted(maps.Keys(commits)) {
		if err := t.send(ctx, topic, boundary.ID, commits[topic]); err != nil {
			return fmt.Errorf("%s: %w", topic, err)
		}
		boundary.Counts = append(boundary.Counts, count{topic, 1})
	}
	if err := mark("END"); err != nil {
		return err
	} else if _, err := t.outlet.Prepare(ctx); err != nil {
		return err
	}
	return t.outlet.Commit(ctx)
}

func (t *transactor) send(ctx context.Context, topic, id string, commit Commit) error {
	if !t.made[topic] {
		err := t.outlet.patiently(ctx, func(ctx context.Context) error {
			_, err := describeOrCreate(ctx, t.outlet.client, topic, 1)
			return err
		})
		if t.made[topic] = err == nil; err != nil {
			return err
		}
	}
	var first *kgo.Record
	writer := arrowlog.NewWriter(func(value []byte) error {
		part := &kgo.Record{Topic: topic, Value: value}
		if first == nil {
			first = part
		}
		return t.outlet.send(ctx, part)
	})
	for _, change := range commit {
		if change.Rows == nil {
			continue
		} else if err := writer.Write(change.Rows, change.Delete); err != nil {
			return err
		}
	}
	value, err := writer.Finish(func() (int64, error) {
		if _, err := t.outlet.Prepare(ctx); err != nil {
			return 0, err
		}
		return first.Offset, nil
	})
	if err != nil {
		return err
	}
	return t.outlet.send(ctx, &kgo.Record{Topic: topic, Value: value, Headers: []kgo.RecordHeader{{Key: arrowlog.TransactionHeader, Value: []byte(id)}}})
}
