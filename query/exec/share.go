package exec

// Work that only compares rows with equal keys is done in shares, by a hash of the keys. A share is small enough to stay
// near the cache, and one worker takes it from start to end, with nothing to merge. A small input is one share.

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/spill"
)

// workBytesPerRow is about the memory that the work on a share takes, besides copies of its rows.
const workBytesPerRow = 100

// dealer keeps one worker's rows together while they are few, and otherwise deals them into shares.
type dealer struct {
	space *spill.Space
	types []types.Type
	keys  []int
	rows  int
	few   *spill.Buffer
	dealt *spill.Partitioner
}

func (d *dealer) add(b *column.Batch) error {
	if d.rows += b.Rows; d.rows <= serialRows {
		return d.few.Append(b)
	}
	if err := d.deal(); err != nil {
		return err
	}
	return d.dealt.Append(b)
}

// deal moves the rows that were kept together into their shares.
func (d *dealer) deal() error {
	if d.dealt != nil {
		return nil
	}
	d.dealt = d.space.Partitioner(d.types, d.keys, 0)
	chunks, err := d.few.Finish()
	if err != nil {
		return err
	}
	defer chunks.Release()
	var reader spill.Reader
	for _, chunk := range chunks {
		b, err := reader.Read(chunk)
		if err == nil {
			err = d.dealt.Append(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inShares does some work once for each share of the input.
func (e *execution) inShares(space *spill.Space, keys []int, input producer, out sink, work func(*execution, producer, sink) error) error {
	shares, err := e.deal(space, keys, input)
	if err != nil {
		return err
	}
	do := func(e *execution, share spill.Chunks, out sink) error {
		return work(e, func(add sink) error { return e.pushChunks(share, spill.Chunks.Release, add) }, out)
	}
	total, _ := slices.Concat(shares...).Size()
	var small []spill.Chunks
	for _, share := range shares {
		// A share has all the workers, and all the memory, if it would keep one busy for longer than all the others, or might not fit beside theirs.
		switch rows, bytes := share.Size(); {
		case rows == 0:
		case rows*min(e.workers, spill.Fanout/4) < total && int64(4*e.workers*(3*bytes+workBytesPerRow*rows)) < e.Memory.Limit():
			small = append(small, share)
		default:
			if err := do(e, share, out); err != nil {
				return err
			}
		}
	}
	return e.parallel(len(small), func(worker, task int) error {
		return do(e.within(nil, worker, 1), small[task], func(_ int, b *column.Batch) error { return out(worker, b) })
	})
}

func (e *execution) deal(space *spill.Space, keys []int, input producer) ([]spill.Chunks, error) {
	dealers := make(local[dealer], e.workers)
	err := input(func(worker int, b *column.Batch) error {
		if dealers[worker] == nil {
			dealers[worker] = &dealer{space: space, types: b.Types(), keys: keys, few: space.Buffer(b.Types())}
		}
		return dealers[worker].add(b)
	})
	started := dealers.started()
	if err != nil {
		return nil, err
	} else if len(started) == 1 && started[0].dealt == nil {
		all, err := started[0].few.Finish()
		return []spill.Chunks{all}, err
	}
	partitioners := make([]*spill.Partitioner, len(started))
	for i, d := range started {
		if err := d.deal(); err != nil {
			return nil, err
		}
		partitioners[i] = d.dealt
	}
	return spill.Partitions(partitioners...)
}
