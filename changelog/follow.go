package changelog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// A session fetches for as long as the topic's partitions and their leaders stay as they are. Any change or
// trouble ends it, and the next begins by checking that the position still means what it did.

const (
	fetchWait = 500 * time.Millisecond
	// A topic is described again this often: to notice new partitions, or to notice that it now exists.
	describeEvery, awaitEvery = 2 * time.Second, 200 * time.Millisecond
	// An outage is logged once it has lasted this long, which a change of leader does not.
	quietOutage = 3 * time.Second

	// The fetchers of all tables share fetchBudget, within these bounds for each.
	fetchBudget                = 32 << 20
	minFetchSize, maxFetchSize = 512 << 10, 8 << 20
)

var (
	errTopicChanged = errors.New("the topic's partitions have changed")
	errTopicGone    = errors.New("the topic no longer exists")
)

// follow runs sessions until one fails for good.
func (r *Reader) follow(ctx context.Context) error {
	var since time.Time
	logged := false
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := r.session(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isFinal(err):
			return err
		case errors.Is(err, errTopicChanged):
			continue
		}
		switch r.fetchTrouble.Store(&err); {
		case r.connected.Swap(false) || since.IsZero():
			since, logged, delay = time.Now(), false, firstRetry
		case !logged && time.Since(since) > quietOutage:
			r.logger.Warn("cannot read from Kafka; still trying", zap.Error(err))
			logged = true
		}
		r.pause(ctx, delay)
	}
}

// pause waits for a time, or until Wake or the end of the context.
func (r *Reader) pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-r.wake:
	case <-ctx.Done():
	}
}

func (r *Reader) session(ctx context.Context) error {
	t, err := describe(ctx, r.client, r.table.Options[TopicOption])
	if err == nil {
		err = r.position.Check(t)
	}
	switch {
	case err != nil:
		return err
	case !t.Exists() && r.position.Name != "":
		return errTopicGone
	case !t.Exists():
		r.connected.Store(true)
		r.pause(ctx, awaitEvery)
		return errTopicChanged
	}
	if err := r.adopt(ctx, t); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.watch(groupCtx, t) })
	for _, partitions := range t.partitionsByNode(r.isWanted) {
		group.Go(func() error {
			return fault.Catch(func() error { return r.fetchFrom(groupCtx, t, partitions) })
		})
	}
	if err = group.Wait(); errors.Is(err, kerr.OffsetOutOfRange) {
		return r.explainRange(ctx, t)
	}
	return err
}

// adopt checks the position against a topic's logs, and takes on any new partitions.
//
// Adding partitions moves keys to them, so their records are later than those of the same keys elsewhere.
// They are therefore held back until the older partitions have been read to where they ended when the new
// ones were noticed. A transactional reader holds none back: its transactions give the order, and wait for
// their events in every partition.
func (r *Reader) adopt(ctx context.Context, t Topic) error {
	if known := len(r.position.Offsets); r.position.Name != "" && t.Partitions() > known && !r.reading.Transactional {
		ends, err := listOffsets(ctx, r.client, t, atEnd, readCommitted)
		if err != nil {
			return err
		}
		r.hold = ends[:cmp.Or(len(r.hold), known)]
	} else if r.position.Name != "" && t.Partitions() < known {
		return kerr.UnknownTopicOrPartition
	}
	if r.position.Behind(r.hold) == 0 {
		r.hold = nil
	}
	r.position.Identity = t.Identity
	r.position.grow(t.Partitions())
	return r.checkEpochs(ctx, t)
}

func (r *Reader) isWanted(partition int32) bool {
	return r.hold == nil || int(partition) < len(r.hold) && r.position.Offsets[partition].Next < r.hold[partition]
}

// checkEpochs asks each new leader whether it has all that was read from an earlier one.
func (r *Reader) checkEpochs(ctx context.Context, t Topic) error {
	offsets := r.position.Offsets
	for node, partitions := range t.partitionsByNode(func(p int32) bool { return offsets[p].Epoch >= 0 && offsets[p].Epoch < t.leaders[p].epoch }) {
		request := kmsg.NewPtrOffsetForLeaderEpochRequest()
		request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.Name}}
		for _, p := range partitions {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: p, CurrentLeaderEpoch: t.leaders[p].epoch, LeaderEpoch: offsets[p].Epoch,
			})
		}
		response, err := request.RequestWith(ctx, r.client.Broker(int(node)))
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				} else if slices.Contains(partitions, p.Partition) && p.EndOffset >= 0 && p.EndOffset < offsets[p.Partition].Next {
					return truncated(int(p.Partition), p.EndOffset, offsets[p.Partition].Next)
				}
			}
		}
	}
	return nil
}

func (r *Reader) watch(ctx context.Context, t Topic) error {
	for {
		r.pause(ctx, describeEvery)
		if now, err := describe(ctx, r.client, t.Name); err != nil {
			return err
		} else if now.Identity != t.Identity || !slices.Equal(now.leaders, t.leaders) {
			return errTopicChanged
		}
		// A partition that is left out of fetches would otherwise seem to have stopped growing.
		if r.reading.Transactional {
			ends, _ := listOffsets(ctx, r.client, t, atEnd, readCommitted)
			r.noteListedEnds(ends)
		}
	}
}

// fetchFrom reads the partitions that one broker leads. A broker fills its response in the order asked, so
// the order rotates. The first fetch does not wait, so that where the partitions end is known at once.
func (r *Reader) fetchFrom(ctx context.Context, t Topic, partitions []int32) error {
	r.cluster.fetchers.Add(1)
	defer r.cluster.fetchers.Add(-1)
	if r.reading.Transactional {
		r.cluster.pacedPartitions.Add(int64(len(partitions)))
		defer r.cluster.pacedPartitions.Add(-int64(len(partitions)))
	}
	wants := make([]want, len(partitions))
	for turn := 0; slices.ContainsFunc(partitions, r.isWanted); turn++ {
		for i := range wants {
			partition := partitions[(turn+i)%len(partitions)]
			wants[i] = want{partition, r.position.Offsets[partition].Next}
		}
		responses, err := r.fetchPaced(ctx, t, wants, fetchWait*time.Duration(min(turn, 1)))
		if err == nil {
			err = r.take(ctx, t, responses)
		}
		if err != nil {
			return err
		}
		r.connected.Store(true)
	}
	return errTopicChanged
}

func (r *Reader) fetchPaced(ctx context.Context, t Topic, wants []want, wait time.Duration) (_ []kmsg.FetchResponseTopicPartition, err error) {
	size := r.fetchSize()
	if all := len(wants); r.reading.Transactional {
		allowance := r.cluster.allowance()
		if wants, err = r.backlogs.admit(ctx, wants, allowance); err != nil {
			return nil, err
		} else if len(wants) < all {
			wait = min(wait, pacedWait)
		}
		size = min(size, int32(allowance))
	}
	r.noteFetch(wants)
	return fetch(ctx, r.client, t, wants, size, wait)
}

func (r *Reader) fetchSize() int32 {
	return int32(min(max(min(fetchBudget, r.cluster.bufferSize)/max(r.cluster.fetchers.Load(), 1), minFetchSize), maxFetchSize))
}

// take queues the batches of a response.
func (r *Reader) take(ctx context.Context, t Topic, responses []kmsg.FetchResponseTopicPartition) error {
	batches, last, behind := make([][]batch, len(responses)), 0, false
	for i := range responses {
		response, next := &responses[i], r.position.Offsets[responses[i].Partition].Next
		var err error
		if batches[i], err = batchesOf(response, next); err == nil {
			err = r.noteCompaction(ctx, response, batches[i])
		}
		if err != nil {
			return err
		} else if n := len(batches[i]); n > 0 {
			last, next = i, batches[i][n-1].end().Next
		}
		behind = behind || next < response.LastStableOffset
		r.noteEnd(t, response.Partition, response.LastStableOffset)
	}
	for i := range responses {
		if err := r.enqueue(ctx, t, responses[i].Partition, batches[i], behind || i < last); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) noteEnd(t Topic, partition int32, end int64) {
	r.endsMutex.Lock()
	defer r.endsMutex.Unlock()
	r.ends = append(r.ends, make([]int64, max(t.Partitions()-len(r.ends), 0))...)
	r.ends[partition] = end
	r.sightings = append(r.sightings, make([]sightings, len(r.ends)-len(r.sightings))...)
	r.sightings[partition].add(end, time.Now())
}

func (r *Reader) noteListedEnds(ends []int64) {
	r.endsMutex.Lock()
	defer r.endsMutex.Unlock()
	for partition := range min(len(ends), len(r.ends)) {
		r.ends[partition] = max(r.ends[partition], ends[partition])
	}
}

// explainRange finds out on which side of the log the position lies.
func (r *Reader) explainRange(ctx context.Context, t Topic) error {
	starts, err := listOffsets(ctx, r.client, t, atStart, readUncommitted)
	if err != nil {
		return err
	}
	ends, err := listOffsets(ctx, r.client, t, atEnd, readUncommitted)
	if err != nil {
		return err
	}
	for partition, start := range starts {
		if next := r.position.Next(partition); next < start {
			return sqlerr.New(sqlerr.DataCorrupted, "data loss: it needs partition %d offset %d, and retention has removed the offsets before %d", partition, next, start).
				WithHint("ALTER TABLE ... SET (start = 'earliest') goes on without the lost records. " +
					"For an exact copy, take a new snapshot at the source and run ALTER TABLE ... RESYNC.")
		} else if next > ends[partition] {
			return truncated(partition, ends[partition], next)
		}
	}
	return kerr.OffsetOutOfRange
}

func truncated(partition int, end, next int64) error {
	return sqlerr.New(sqlerr.DataCorrupted, "data loss: it has read up to partition %d offset %d, and the log was cut back to %d", partition, next, end).
		WithHint(recreateHint)
}
