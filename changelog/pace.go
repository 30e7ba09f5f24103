package changelog

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Whoever applies transactions holds the chunks of one partition while it waits for those of another. One buffer for
// all could fill with the former, so each partition has its own allowance, and is left out of fetches while that is
// spent. What cannot be applied yet therefore waits in Kafka, however much there is of it.

const (
	// A partition's allowance is its share of the cluster's buffer, within these bounds.
	minAllowance, maxAllowance = 64 << 10, 2 << 20
	// recordWeight is what a record counts for besides its bytes, which may be compressed.
	recordWeight = 64
	// pacedWait is how long a fetch waits for records while it leaves a partition out.
	pacedWait = 10 * time.Millisecond
	// maxPieces is how many pieces of a commit may wait.
	maxPieces = 2
)

// backlogs counts, for each partition, the weight of what has been fetched and not yet passed.
type backlogs struct {
	mutex   sync.Mutex
	weights map[int32]int64
	// eased is closed when a weight falls, if anyone waits for that.
	eased chan struct{}
}

func (b *backlogs) add(partition int32, weight int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.weights == nil {
		b.weights = map[int32]int64{}
	}
	if b.weights[partition] += weight; weight < 0 && b.eased != nil {
		close(b.eased)
		b.eased = nil
	}
}

// admit removes the wants of partitions that have spent an allowance. If that is all of them, it waits.
func (b *backlogs) admit(ctx context.Context, wants []want, allowance int64) ([]want, error) {
	spent := func(w want) bool { return b.weights[w.partition] >= allowance }
	for {
		b.mutex.Lock()
		if slices.ContainsFunc(wants, func(w want) bool { return !spent(w) }) {
			wants = slices.DeleteFunc(wants, spent)
			b.mutex.Unlock()
			return wants, nil
		} else if b.eased == nil {
			b.eased = make(chan struct{})
		}
		eased := b.eased
		b.mutex.Unlock()
		select {
		case <-eased:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Cluster) allowance() int64 {
	return min(max(c.bufferSize/max(c.pacedPartitions.Load(), 1), minAllowance), maxAllowance)
}

// Pass says that a transactional chunk no longer waits, so that its partition can be read further. It stays valid.
func (c *Chunk) Pass() {
	if c.weight > 0 {
		c.reader.backlogs.add(c.Partition, -c.weight)
	}
	if c.holdsPiece {
		<-c.reader.pieces
	}
	c.weight, c.holdsPiece = 0, false
}
