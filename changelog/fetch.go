package changelog

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The client's own consumer checks, decompresses and unpacks all of a broker's records on one goroutine, and
// allocates for each. Fetching through it by request leaves that work to the goroutines that decode, which
// do it in place, a batch at a time.

// The layout of a record batch, from Kafka's protocol guide.
const (
	batchLengthEnd = 12 // after the first offset and the length of the rest
	batchMagicAt   = 16
	batchCRCEnd    = 21 // the checksum covers what follows
	batchMagic     = 2

	codecBits        = 0x07
	transactionalBit = 0x10
	controlBit       = 0x20
)

// batch is a record batch as it was fetched.
type batch struct {
	kmsg.RecordBatch
	checked []byte // what CRC covers
	// hidden says that the batch is a transaction's marker, or belongs to one that was aborted.
	hidden bool
	// mayLackDeletes is for the batch's records, and caughtUp for its end.
	mayLackDeletes bool
	caughtUp       int64
}

func (b *batch) end() Offset {
	return Offset{
		Next: b.FirstOffset + int64(b.LastOffsetDelta) + 1, Epoch: b.PartitionLeaderEpoch,
		CaughtUp: b.caughtUp, thinned: b.NumRecords <= b.LastOffsetDelta,
	}
}

// want asks for a partition's records from an offset.
type want struct {
	partition int32
	from      int64
}

// fetch asks the leader of some partitions for about size bytes, and waits up to a time for the first.
func fetch(ctx context.Context, client *kgo.Client, t Topic, wants []want, size int32, wait time.Duration) ([]kmsg.FetchResponseTopicPartition, error) {
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes, request.IsolationLevel = int32(wait.Milliseconds()), 1, size, readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.Name, TopicID: t.id}}
	for _, w := range wants {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = w.partition, t.leaders[w.partition].epoch, w.from, size
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	response, err := request.RequestWith(ctx, client.Broker(int(t.leaders[wants[0].partition].node)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil || len(response.Topics) == 0 {
		return nil, err
	}
	return slices.DeleteFunc(response.Topics[0].Partitions, func(p kmsg.FetchResponseTopicPartition) bool {
		return !slices.ContainsFunc(wants, func(w want) bool { return w.partition == p.Partition })
	}), nil
}

// batchesOf returns the whole batches of a response that reach past an offset. A broker may cut the last short.
func batchesOf(response *kmsg.FetchResponseTopicPartition, from int64) ([]batch, error) {
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	aborted := response.AbortedTransactions
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{} // the producers whose open transaction will be aborted
	var batches []batch
	for data := response.RecordBatches; len(data) > batchMagicAt; {
		size := batchLengthEnd + int(binary.BigEndian.Uint32(data[batchLengthEnd-4:]))
		if size > len(data) {
			break
		} else if data[batchMagicAt] != batchMagic {
			return nil, sqlerr.Unsupported("the record format of Kafka before 0.11")
		}
		var b batch
		if b.ReadFrom(data[:size]) != nil {
			return nil, damaged(response.Partition, from, "its header is cut short")
		}
		b.checked, data = data[batchCRCEnd:size], data[size:]
		for ; len(aborted) > 0 && aborted[0].FirstOffset < b.end().Next; aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		b.hidden = b.Attributes&controlBit != 0 || b.Attributes&transactionalBit != 0 && aborting[b.ProducerID]
		if b.Attributes&controlBit != 0 {
			delete(aborting, b.ProducerID)
		}
		if b.end().Next > from {
			batches = append(batches, b)
		}
	}
	return batches, nil
}

func damaged(partition int32, offset int64, cause string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the record batch at partition %d offset %d is damaged: %s", partition, offset, cause)
}
