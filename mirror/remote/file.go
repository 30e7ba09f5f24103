package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// A read asks for at most stepBlocks at a time, in requests of at most requestBlocks.
	stepBlocks, requestBlocks = 32, 8
	// mostAhead bounds the blocks that are fetched ahead of one scan.
	mostAhead = 32
	// A read pauses after a failed request, from leastPause and doubling up to mostPause.
	leastPause, mostPause = 20 * time.Millisecond, time.Second
	// mostDamage is how many downloads of a block may be wrong before the object is taken to be.
	mostDamage = 3
)

var (
	errSilent = sqlerr.New(sqlerr.IOError, "the service does not answer")
	errClosed = sqlerr.New(sqlerr.AdminShutdown, "the store is closed")
)

// Object is a file in an origin. A location is never used for other bytes.
type Object struct {
	Location string
	Size     int64
	// Sums has the checksum of each block, as Summer gives them, or is nil.
	Sums []uint32
}

// File reads an object. It holds nothing, and is safe for concurrent use.
type File struct {
	cache  *Cache
	origin *Origin
	object Object
}

// Open returns a reader of an object, and does no I/O.
func (c *Cache) Open(origin *Origin, object Object) *File {
	return &File{cache: c, origin: origin, object: object}
}

type impatientKey struct{}

// Impatient returns a context whose reads do not try again after a failure, and do not wait for an origin that has lately failed.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatientKey{}, true)
}

// Size returns the object's length.
func (f *File) Size() int64 { return f.object.Size }

// Forget evicts the object's blocks.
func (f *File) Forget() {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for number := range f.blocks() {
		if b := c.blocks[f.name(number)]; b != nil {
			c.dropLocked(b)
		}
	}
}

func (f *File) name(number int) blockName { return blockName{f.object.Location, number} }

func (f *File) blocks() int { return int((f.object.Size + BlockSize - 1) / BlockSize) }

func (f *File) blockSize(number int) int {
	return int(min(BlockSize, f.object.Size-int64(number)*BlockSize))
}

// ReadAt fills p from an offset. While the origin fails it tries again, until the cache's wait is over or the context
// ends. An object that is missing, short or wrong is an error with the code DataCorrupted.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > f.object.Size {
		return sqlerr.New(sqlerr.DataCorrupted, "%s ends before byte %d", f.object.Location, offset+int64(len(p)))
	}
	var claims [stepBlocks]claim
	for len(p) > 0 {
		first, last := int(offset/BlockSize), int((offset+int64(len(p))-1)/BlockSize)
		step := claims[:min(last+1-first, stepBlocks)]
		if err := f.claim(first, step); err != nil {
			return err
		}
		for i, claimed := range step {
			at := int(offset % BlockSize)
			n := min(len(p), BlockSize-at)
			if err := f.readBlock(ctx, first+i, claimed, p[:n], at); err != nil {
				return err
			}
			p, offset = p[n:], offset+int64(n)
		}
	}
	return nil
}

// claim is a block as a read found it: stored, or else on its way in a download.
type claim struct {
	block    *block
	download *download
}

// claim finds the blocks from first on, and starts to download those that are absent. If the read continues a scan,
// it starts on the blocks beyond them too.
func (f *File) claim(first int, claims []claim) error {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errClosed
	}
	end, streak := first+len(claims), 0
	if last := c.blocks[f.name(end-1)]; last == nil || !last.wanted {
		for _, number := range []int{first - 1, first} {
			if before := c.blocks[f.name(number)]; before != nil {
				streak = max(streak, before.streak)
			}
		}
		streak++
	}
	f.startLocked(first, end, streak)
	for i := range claims {
		b := c.blocks[f.name(first+i)]
		if b.wanted, b.streak = true, max(b.streak, streak); b.place != nil {
			c.recent.MoveToFront(b.place)
		}
		claims[i] = claim{b, b.download}
	}
	if streak > 1 {
		f.readAheadLocked(end, min((streak-1)*2*len(claims), mostAhead, c.capacity/8), streak)
	}
	return nil
}

// readAheadLocked keeps a window of blocks on their way. It fills the window when half is used, so requests are large.
func (f *File) readAheadLocked(first, window, streak int) {
	if len(f.origin.downloads) > mostDownloads/2 {
		return
	}
	for number := first; number < min(first+(window+1)/2, f.blocks()); number++ {
		if f.cache.blocks[f.name(number)] == nil {
			f.startLocked(number, min(first+window, f.blocks()), streak)
			return
		}
	}
}

// readBlock fills p from an offset in one block.
func (f *File) readBlock(ctx context.Context, number int, claimed claim, p []byte, offset int) error {
	c := f.cache
	if claimed.download == nil && c.load(claimed.block, f.blockSize(number), p, offset) {
		c.hits.Add(1)
		return nil
	}
	c.misses.Add(1)
	impatient := ctx.Value(impatientKey{}) != nil
	if health := f.origin.Health(); impatient && health.Failure != nil && time.Since(health.Latest) < c.wait {
		return f.unreachable(health.Failure)
	}
	patience := time.NewTimer(c.wait)
	defer patience.Stop()
	var failure error
	for pause, damage := leastPause, 0; ; {
		var again <-chan time.Time
		var done <-chan struct{}
		if claimed.download != nil {
			done = claimed.download.done
		} else if failure != nil {
			again, pause = time.After(pause), min(2*pause, mostPause)
		} else {
			again = time.After(0)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-patience.C:
			return f.unreachable(cmp.Or(failure, f.origin.Health().Failure, error(errSilent)))
		case <-again:
			var claims [1]claim
			if err := f.claim(number, claims[:]); err != nil {
				return err
			}
			if claimed = claims[0]; claimed.download == nil && c.load(claimed.block, f.blockSize(number), p, offset) {
				return nil
			}
		case <-done:
			if failure = claimed.download.copyTo(p, number, offset); failure == nil {
				return nil
			}
			if claimed.download = nil; isLoss(failure) {
				damage++
			}
			if damage == mostDamage {
				return f.lost(failure)
			} else if sqlerr.Is(failure, sqlerr.InsufficientPrivilege) || impatient && !isLoss(failure) {
				return f.unreachable(failure)
			}
		}
	}
}

// isLoss reports whether an error says that an object is missing, short or wrong.
func isLoss(err error) bool {
	return errors.Is(err, objstore.ErrGone) || sqlerr.Is(err, sqlerr.DataCorrupted)
}

func (f *File) lost(cause error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s has lost data: %v", f.origin.Name(), cause).WithHint("Put the object back, or restore a backup.")
}

func (f *File) unreachable(cause error) error {
	return sqlerr.New(sqlerr.IOError, "%s cannot be read: %v", f.origin.Name(), cause).
		WithHint("Nothing is lost. Try again when it can be reached.")
}
