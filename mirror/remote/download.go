package remote

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// download is one request for a run of blocks.
type download struct {
	first  int
	blocks []*block
	// data and err are set before done is closed.
	done chan struct{}
	data []byte
	err  error
}

// startLocked starts to download the blocks from first up to end that the cache lacks.
func (f *File) startLocked(first, end, streak int) {
	c := f.cache
	for number := first; number < end; {
		if c.blocks[f.name(number)] != nil {
			number++
			continue
		}
		d := &download{first: number, done: make(chan struct{})}
		for ; number < min(end, d.first+requestBlocks) && c.blocks[f.name(number)] == nil; number++ {
			b := &block{name: f.name(number), download: d, streak: streak}
			c.blocks[b.name], d.blocks = b, append(d.blocks, b)
		}
		c.downloads.Go(func() { f.run(d) })
	}
}

func (f *File) run(d *download) {
	c := f.cache
	queued, cancel := context.WithTimeout(c.ctx, c.wait)
	defer cancel()
	select {
	case f.origin.downloads <- struct{}{}:
		defer func() { <-f.origin.downloads }()
		size := int64(f.runSize(d.first, len(d.blocks)))
		c.memory.Charge(size)
		defer c.memory.Release(size)
		d.data = make([]byte, size)
		d.err = f.request(c.ctx, d.first, d.data)
	case <-queued.Done():
		d.err = errSilent
	}
	if d.err != nil {
		c.mu.Lock()
		for _, b := range d.blocks {
			c.dropLocked(b)
		}
		c.mu.Unlock()
	}
	close(d.done)
	for i := 0; i < len(d.blocks) && d.err == nil; i++ {
		c.keep(d.blocks[i], d.block(d.first+i))
	}
}

// runSize returns the bytes in some blocks.
func (f *File) runSize(first, blocks int) int {
	return (blocks-1)*BlockSize + f.blockSize(first+blocks-1)
}

// request fills data with the blocks from first on, and verifies them.
func (f *File) request(ctx context.Context, first int, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, f.cache.Patience(int64(len(data))))
	defer cancel()
	err := f.origin.Do(ctx, func(store objstore.Store) error {
		return store.ReadAt(ctx, objstore.Object{Location: f.object.Location}, data, int64(first)*BlockSize)
	})
	if err != nil || f.object.Sums == nil {
		return err
	}
	number := first
	for block := range slices.Chunk(data, BlockSize) {
		if number >= len(f.object.Sums) || field.Checksum(0, block) != f.object.Sums[number] {
			return sqlerr.New(sqlerr.DataCorrupted, "block %d of %s fails its checksum", number, f.object.Location)
		}
		number++
	}
	return nil
}

func (d *download) block(number int) []byte {
	data := d.data[(number-d.first)*BlockSize:]
	return data[:min(len(data), BlockSize)]
}

// copyTo fills p from an offset in a block of a download that is done.
func (d *download) copyTo(p []byte, number, offset int) error {
	if d.err == nil {
		copy(p, d.block(number)[offset:])
	}
	return d.err
}

// Summer is a writer that works out the Sums of an object.
type Summer struct {
	Sums []uint32
	size int
}

func (s *Summer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.size%BlockSize == 0 {
			s.Sums = append(s.Sums, 0)
		}
		n, sum := min(len(rest), BlockSize-s.size%BlockSize), &s.Sums[len(s.Sums)-1]
		*sum, rest, s.size = field.Checksum(*sum, rest[:n]), rest[n:], s.size+n
	}
	return len(p), nil
}
