package changelog

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
)

// A reader is a pipeline. A fetcher for each broker cuts responses into jobs and queues them; each job is
// decoded on a goroutine of its own, as cores come free; and a sequencer hands their chunks on in the order
// of the queue, which within a partition is that of the log. Every stage is bounded, so a slow consumer of
// chunks slows the fetches.

const (
	// minJobs is the least length of the queue of jobs: enough for a fetch, so that the next can be under way.
	minJobs = 8
	// maxChunks lets decoding go on through a slow commit.
	maxChunks = 128
)

// Chunk is the changes of some consecutive records of a partition.
type Chunk struct {
	*format.Changes
	Topic     Topic
	Partition int32
	// End is the place after the records, and Records counts them.
	End     Offset
	Records int
	// More says that other records are known to follow at once.
	More bool
	// Piece says that the changes are part of a commit that ends with the next chunk that is not a piece.
	Piece bool
	// Err, if not nil, is why the record at End cannot be read. No chunk follows.
	Err error

	// Events has every record of a transactional reader that can change anything, and otherwise those set aside.
	Events     []Event
	Boundaries []Boundary

	kept  []keptRecord
	bytes []byte
	// weight is what the chunk counts for in its partition's backlog.
	weight     int64
	holdsPiece bool
	held       int // as in job

	reader  *Reader
	sealing Event
	seal    *format.Record // the record at End, if it seals a commit
	charge  int64
}

// Reader reads the changes to one table.
type Reader struct {
	cluster   *Cluster
	table     *catalog.Table
	reading   Reading
	newWorker func() (*worker, error)
	client    *kgo.Client
	logger    *zap.Logger
	// started is when the reader was made, and resumed says that the table had read from the topic by then.
	started time.Time
	resumed bool

	position Position // of the fetchers, each of which touches only its own partitions
	hold     []int64  // while partitions are held back, the offsets that the older ones must first reach
	wake     chan struct{}
	jobs     chan *job
	chunks   chan *Chunk
	err      error // why chunks is closed

	workers, spare              sync.Pool // of *worker and *format.Changes
	connected                   atomic.Bool
	fetchTrouble, decodeTrouble atomic.Pointer[error]
	backlogs                    backlogs
	pieces                      chan struct{} // has an element for each piece that is not yet passed
	endsMutex                   sync.Mutex
	ends                        []int64
	sightings                   []sightings // of each partition

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Read starts reading a table's topic from a position. It tries for as long as it takes to reach the brokers,
// and waits for a topic that does not exist.
func (c *Cluster) Read(table *catalog.Table, from Position, reading Reading) (*Reader, error) {
	wireFormat, err := c.formatOf(table)
	if err != nil {
		return nil, err
	}
	return c.start(table, from, reading, func() (*worker, error) {
		decoder, err := wireFormat.NewDecoder(table)
		return &worker{unpacker: c.newUnpacker(), decoder: decoder}, err
	})
}

func (c *Cluster) start(table *catalog.Table, from Position, reading Reading, newWorker func() (*worker, error)) (*Reader, error) {
	client, err := c.config.NewClient(kgo.RequestRetries(1))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Reader{
		cluster: c, table: table, reading: reading, newWorker: newWorker, client: client, position: from.Clone(), cancel: cancel,
		started: time.Now(), resumed: from.Name != "", pieces: make(chan struct{}, maxPieces),
		logger: c.logger.With(zap.String("table", table.Name), zap.String("topic", table.Options[TopicOption])),
		wake:   make(chan struct{}, 1), jobs: make(chan *job, max(minJobs, 2*runtime.GOMAXPROCS(0))), chunks: make(chan *Chunk, maxChunks),
	}
	r.running.Go(func() {
		r.err = r.follow(ctx)
		close(r.jobs)
	})
	r.running.Go(func() { r.sequence(ctx) })
	return r, nil
}

// Chunks delivers the changes in order. It is closed if the topic cannot be read any further.
func (r *Reader) Chunks() <-chan *Chunk { return r.chunks }

// Err says why Chunks was closed, if no chunk did.
func (r *Reader) Err() error {
	r.running.Wait()
	return r.err
}

// Wake makes the reader look at once for a topic or partitions that it has not yet seen.
func (r *Reader) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Connected reports whether the latest attempt to reach the topic worked.
func (r *Reader) Connected() bool { return r.connected.Load() }

// Trouble says what the reader keeps trying to get past, or returns nil.
func (r *Reader) Trouble() error {
	if err := r.decodeTrouble.Load(); err != nil {
		return *err
	} else if err := r.fetchTrouble.Load(); err != nil && !r.Connected() {
		return *err
	}
	return nil
}

// Ends returns where each partition was last seen to end.
func (r *Reader) Ends() []int64 {
	r.endsMutex.Lock()
	defer r.endsMutex.Unlock()
	return slices.Clone(r.ends)
}

// Close stops the reader, and releases the chunks that were not received.
func (r *Reader) Close() {
	r.cancel()
	r.running.Wait()
	for chunk := range r.chunks {
		chunk.Release()
	}
	r.client.Close()
}

// Release ends the use of a chunk's changes, so that more can be read.
func (c *Chunk) Release() {
	cluster := c.reader.cluster
	if c.Pass(); !c.reader.reading.Transactional {
		cluster.buffer.Release(min(c.charge, cluster.bufferSize))
	}
	cluster.memory.Release(c.charge)
	c.Reset()
	c.reader.spare.Put(c.Changes)
	c.Changes = nil
}

// Size returns the bytes that the chunk holds.
func (c *Chunk) Size() int64 { return c.charge }

// FailAt drops the changes from a record on, for a cause that lies in that record.
func (c *Chunk) FailAt(offset int64, cause error) {
	c.Cut(offset)
	c.End.Next, c.Err = offset, cause
}

func (r *Reader) newChunk(j *job) *Chunk {
	changes, ok := r.spare.Get().(*format.Changes)
	if !ok {
		changes = format.NewChanges(r.table)
	}
	changes.Interleaved, changes.Transactional = j.topic.Partitions() > 1, r.reading.Transactional
	return &Chunk{Changes: changes, Topic: j.topic, Partition: j.partition, End: j.start, More: true, held: j.held, reader: r}
}

func (r *Reader) sequence(ctx context.Context) {
	defer close(r.chunks)
	defer r.cancel()
	for j := range r.jobs {
		if err := r.deliverJob(ctx, j); err != nil {
			return
		}
	}
}

var errFailedChunk = errors.New("a chunk has failed")

func (r *Reader) deliverJob(ctx context.Context, j *job) error {
	if <-j.done; ctx.Err() != nil {
		return ctx.Err()
	}
	for _, chunk := range j.chunks {
		seal, sealing, end := chunk.seal, chunk.sealing, chunk.End
		if err := r.deliver(ctx, chunk); err != nil {
			return err
		}
		if seal != nil {
			if err := r.assemble(ctx, &job{topic: j.topic, partition: j.partition, start: end, held: j.held}, seal, sealing); err != nil {
				return err
			}
		}
	}
	return nil
}

// deliver waits for room in the buffer, and hands a chunk over.
func (r *Reader) deliver(ctx context.Context, chunk *Chunk) error {
	const perRow, perEvent = 9, 128 // Deletes and Offsets; an Event or a Boundary
	failed := chunk.Err != nil
	size := int64(chunk.Rows.Size() + perRow*chunk.Rows.Rows + perEvent*(len(chunk.Events)+len(chunk.Boundaries)) + len(chunk.bytes))
	if !r.reading.Transactional {
		if err := r.cluster.buffer.Acquire(ctx, min(size, r.cluster.bufferSize)); err != nil {
			return err
		}
	} else if chunk.Piece {
		select {
		case r.pieces <- struct{}{}:
			chunk.holdsPiece = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	chunk.charge = size
	r.cluster.memory.Charge(size)
	select {
	case r.chunks <- chunk:
	case <-ctx.Done():
		chunk.Release()
		return ctx.Err()
	}
	if failed {
		return errFailedChunk
	}
	return nil
}
