// Package remote reads objects that never change, by range, through a bounded cache on the local disk.
//
// These things hold:
//
//  1. No lock is held during a request or a read of the disk, so a slow origin delays only those who need its bytes.
//  2. A download belongs to no reader. Any number wait for it, and each may stop waiting.
//  3. What comes from the disk has passed a checksum. What fails it, or cannot be read, is downloaded again.
//  4. The cache's index is in memory, so the cache starts empty, and a crash can leave nothing wrong in it.
package remote

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/mirror/field"
)

const (
	// BlockSize is the unit in which objects are downloaded and evicted.
	BlockSize = 256 << 10
	// pageSize is the unit in which the disk is read and verified.
	pageSize = 16 << 10

	// DefaultBytes stands in for a size of zero in Options.
	DefaultBytes = 4 << 30
	// DefaultWait stands in for a wait of zero.
	DefaultWait = 30 * time.Second

	fileName = "blocks.cache"
)

// Options configures a Cache. The zero value is ready to use.
type Options struct {
	// Bytes bounds the cache's file.
	Bytes int64
	// Wait is how long a read goes on without receiving a block before it fails.
	Wait time.Duration
}

// Cache holds blocks of objects in the slots of one file. It is safe for concurrent use.
type Cache struct {
	fs       vfs.FS
	dir      string
	capacity int // in blocks
	wait     time.Duration
	memory   *memory.Budget

	// ctx ends the downloads when the cache closes.
	ctx       context.Context
	cancel    context.CancelFunc
	downloads sync.WaitGroup
	traffic   objstore.Traffic

	hits, misses atomic.Int64

	opening sync.Mutex
	file    vfs.File // nil until a block is stored

	mu     sync.Mutex
	blocks map[blockName]*block
	// recent has the stored blocks, the last used first.
	recent list.List
	// The slots below slots have been used, and those in free hold nothing.
	slots int
	free  []int
}

type blockName struct {
	location string
	number   int
}

// block is a part of an object that is being downloaded, or is stored. Its fields are guarded by Cache.mu.
type block struct {
	name blockName
	// download is nil once the block is stored. Then slot and sums never change.
	download *download
	slot     int
	sums     [BlockSize / pageSize]uint32
	place    *list.Element
	// streak counts the reads in a row that led up to the block. wanted says that one has come to it.
	streak int
	wanted bool
}

// Stats describes a cache.
type Stats struct {
	Bytes, Limit int64
	// Hits and Misses count the blocks that reads found on the disk, and those that they waited for.
	Hits, Misses int64
	// Requests and Downloaded count the requests for blocks, and the bytes that they brought.
	Requests, Downloaded int64
}

// NewCache returns an empty cache whose file is in dir. It touches the disk only when it has a block to store.
func NewCache(fs vfs.FS, dir string, budget *memory.Budget, options Options) *Cache {
	c := &Cache{
		fs: fs, dir: dir, memory: budget, blocks: map[blockName]*block{},
		capacity: int(cmp.Or(options.Bytes, DefaultBytes) / BlockSize), wait: cmp.Or(options.Wait, DefaultWait),
	}
	c.ctx, c.cancel = context.WithCancel(objstore.WithTraffic(context.Background(), &c.traffic))
	return c
}

// Patience returns how long a request that moves some bytes may take. A small one is given up in time for a read to try
// again, since it may be only the connection that is dead.
func (c *Cache) Patience(bytes int64) time.Duration {
	const slowestLink = 256 << 10 // bytes a second
	return c.wait/3 + time.Duration(bytes*1000/slowestLink)*time.Millisecond
}

// Stats returns the cache's size and counts.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Stats{
		Bytes: int64(c.recent.Len()) * BlockSize, Limit: int64(c.capacity) * BlockSize, Hits: c.hits.Load(), Misses: c.misses.Load(),
		Requests: c.traffic.Requests.Load(), Downloaded: c.traffic.Bytes.Load(),
	}
}

// RemoveStale removes the file that an earlier process left. Only the directory's owner calls it, before any read.
func (c *Cache) RemoveStale() error {
	if err := c.fs.Remove(c.fs.PathJoin(c.dir, fileName)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Close ends the downloads and removes the file. Reads fail afterwards.
func (c *Cache) Close() error {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.downloads.Wait()
	c.opening.Lock()
	defer c.opening.Unlock()
	file := c.file
	if c.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Close(), c.RemoveStale())
}

func (c *Cache) disk() (file vfs.File, err error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.file == nil {
		if err := cmp.Or(c.ctx.Err(), c.fs.MkdirAll(c.dir, 0o700)); err != nil {
			return nil, err
		}
		if file, err = c.fs.OpenReadWrite(c.fs.PathJoin(c.dir, fileName), vfs.WriteCategoryUnspecified); err != nil {
			return nil, err
		}
		c.file = file
	}
	return c.file, nil
}

// keep stores a block that has been downloaded. If there is no room, or the disk refuses it, the block is forgotten.
func (c *Cache) keep(b *block, data []byte) {
	c.mu.Lock()
	slot, found := c.takeSlotLocked()
	c.mu.Unlock()
	var sums [BlockSize / pageSize]uint32
	for at := 0; at < len(data); at += pageSize {
		sums[at/pageSize] = field.Checksum(0, data[at:min(at+pageSize, len(data))])
	}
	written := found && c.write(slot, data) == nil

	c.mu.Lock()
	defer c.mu.Unlock()
	if written && c.blocks[b.name] == b {
		b.download, b.slot, b.sums, b.place = nil, slot, sums, c.recent.PushFront(b)
		return
	}
	if c.dropLocked(b); found {
		c.free = append(c.free, slot)
	}
}

func (c *Cache) write(slot int, data []byte) error {
	file, err := c.disk()
	if err != nil {
		return err
	}
	// A vfs.File may change what it is given.
	buffer := buffers.Get().(*[BlockSize]byte)
	defer buffers.Put(buffer)
	_, err = file.WriteAt(buffer[:copy(buffer[:], data)], int64(slot)*BlockSize)
	return err
}

func (c *Cache) takeSlotLocked() (slot int, found bool) {
	if len(c.free) == 0 && c.slots < c.capacity {
		c.slots++
		return c.slots - 1, true
	}
	if len(c.free) == 0 && c.recent.Len() > 0 {
		c.dropLocked(c.recent.Back().Value.(*block))
	}
	if len(c.free) == 0 {
		return 0, false
	}
	slot, c.free = c.free[len(c.free)-1], c.free[:len(c.free)-1]
	return slot, true
}

func (c *Cache) dropLocked(b *block) {
	if c.blocks[b.name] != b {
		return
	}
	if delete(c.blocks, b.name); b.place != nil {
		c.recent.Remove(b.place)
		c.free = append(c.free, b.slot)
	}
}

var buffers = sync.Pool{New: func() any { return new([BlockSize]byte) }}

// load fills p from an offset in a stored block of the given size. It reports false, and the block is gone, if the
// disk failed or the slot was taken meanwhile.
func (c *Cache) load(b *block, size int, p []byte, offset int) bool {
	buffer := buffers.Get().(*[BlockSize]byte)
	defer buffers.Put(buffer)
	lo, hi := offset/pageSize*pageSize, min((offset+len(p)+pageSize-1)/pageSize*pageSize, size)
	file, err := c.disk()
	n := 0
	if err == nil {
		n, _ = file.ReadAt(buffer[lo:hi], int64(b.slot)*BlockSize+int64(lo))
	}
	sound := n == hi-lo
	for at := lo; at < hi && sound; at += pageSize {
		sound = field.Checksum(0, buffer[at:min(at+pageSize, hi)]) == b.sums[at/pageSize]
	}
	copy(p, buffer[offset:])
	c.mu.Lock()
	defer c.mu.Unlock()
	if !sound {
		c.dropLocked(b)
	}
	return c.blocks[b.name] == b
}
