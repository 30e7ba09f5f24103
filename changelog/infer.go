package changelog

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Infer returns a table that has no columns with the columns and key of the oldest message that it would read. If it
// would read none as yet, they are those of the topic's latest.
func (c *Cluster) Infer(ctx context.Context, table *catalog.Table, start []int64, patience time.Duration) (*catalog.Table, error) {
	// The latest message with a schema may have tombstones after it.
	const tail = 16
	topic := table.Options[TopicOption]
	_, ends, err := c.Ends(ctx, topic, patience)
	if err != nil {
		return nil, err
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	extent, err := c.Extent(patient, topic, patience)
	if err != nil {
		return nil, err
	}
	unread, latest := map[int32]kgo.Offset{}, map[int32]kgo.Offset{}
	for p := range min(len(ends), len(extent.Starts)) {
		first := extent.Starts[p]
		if first < ends[p] {
			latest[int32(p)] = kgo.NewOffset().At(max(first, ends[p]-tail))
		}
		if p < len(start) {
			first = max(first, start[p])
		}
		if first < ends[p] {
			unread[int32(p)] = kgo.NewOffset().At(first)
		}
	}
	for _, from := range []map[int32]kgo.Offset{unread, latest} {
		if inferred, err := c.firstSchema(patient, table, from, ends); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if inferred != nil || err != nil {
			return inferred, err
		}
	}
	return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no message for %s has been found in topic %q, to take its columns from", table.Name, topic).
		WithHint("Wait for the producer to send one, or declare the columns.")
}

// firstSchema reads each partition up to its first message with a schema, and returns the table that the oldest calls for.
func (c *Cluster) firstSchema(ctx context.Context, table *catalog.Table, from map[int32]kgo.Offset, ends []int64) (inferred *catalog.Table, _ error) {
	wireFormat, err := c.formatOf(table)
	if err != nil || len(from) == 0 {
		return nil, err
	}
	decoder, err := wireFormat.NewDecoder(table)
	if err != nil {
		return nil, err
	}
	topic, waiting := table.Options[TopicOption], map[int32]bool{}
	for partition := range from {
		waiting[partition] = true
	}
	client, err := c.config.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var oldest time.Time
	for changes := format.NewChanges(table); len(waiting) > 0 && ctx.Err() == nil; {
		for record := range client.PollFetches(ctx).RecordsAll() {
			if !waiting[record.Partition] {
				continue
			}
			var err error
			if changes.Reset(); !record.Attrs.IsControl() {
				err = decoder.Decode(recordOf(record), changes)
			}
			change, found := errors.AsType[*format.SchemaChange](err)
			if err != nil && !found {
				return nil, sqlerr.Prefix(err, "%s cannot take its columns from %s partition %d offset %d", table.Name, topic, record.Partition, record.Offset)
			} else if found && (inferred == nil || record.Timestamp.Before(oldest)) {
				inferred, oldest = change.Table, record.Timestamp
			}
			if found || record.Offset+1 >= ends[record.Partition] {
				delete(waiting, record.Partition)
				client.PauseFetchPartitions(map[string][]int32{topic: {record.Partition}})
			}
		}
	}
	return inferred, nil
}

func recordOf(record *kgo.Record) *format.Record {
	headers := kbin.AppendVarint(nil, int32(len(record.Headers)))
	for _, header := range record.Headers {
		headers = kbin.AppendVarintBytes(kbin.AppendVarintString(headers, header.Key), header.Value)
	}
	return &format.Record{Partition: record.Partition, Offset: record.Offset, Key: record.Key, Value: record.Value, Headers: headers}
}
