package replication

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"sync"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/shared"
)

const (
	// bulletinInterval is how often a writer says how fresh its tables are, and so also how soon it learns that it is fenced.
	bulletinInterval = time.Second
	// largestBody leaves room in an entry for the header and the seal.
	largestBody = changelog.MaxEntry - 4<<10
	// confirmPatience is how long Confirm waits for the brokers.
	confirmPatience = 3 * changelog.JournalPatience
)

var errAbandoned = sqlerr.New(sqlerr.TransactionResolutionUnknown, "tarn is shutting down, and could not ship the commit").
	WithDetail("It may take effect at the next start.")

// Writer ships a store's commits. It implements mirror.Outbox, whose methods wait until Start has succeeded.
type Writer struct {
	*stream
	// life ends, with the reason, when the writer will never ship again.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	// These are set before started is closed.
	started chan struct{}
	store   *mirror.Store
	depot   *shared.Depot
	own     term

	// parcels go to the one goroutine that appends, to which appender belongs.
	parcels  chan parcel
	appender *changelog.Appender

	leases                                leaseBoard
	sending, uploading, tending, trimming trouble

	mutex sync.Mutex
	standing
}

// standing is how far a writer has come.
type standing struct {
	// at is the end of the stream, reached at the time sent, and saved the position of the latest checkpoint.
	at, saved position
	sent      time.Time
	// gapped says that the topic has lost some of what follows the latest checkpoint.
	gapped bool
}

// parcel is a message on its way to the topic.
type parcel struct {
	// commit is the last of the shipment in the body, or 0 if that is no shipment.
	commit uint64
	body   []byte
	object string
	done   chan error
}

// NewWriter returns a writer that has done nothing yet.
func NewWriter(options Options) (w *Writer, err error) {
	w = &Writer{started: make(chan struct{}), parcels: make(chan parcel)}
	if w.stream, err = openStream(options); err != nil {
		return nil, err
	}
	w.life, w.end = context.WithCancelCause(context.Background())
	w.sending = trouble{logger: w.Logger, begins: "commits wait, because Kafka cannot be written", ends: "Kafka is written again"}
	w.uploading = trouble{logger: w.Logger, begins: "large commits wait, because the shared location cannot be written", ends: "the shared location is written again"}
	w.tending = trouble{logger: w.Logger, begins: "checkpoints cannot be written or cleared away for now", ends: "checkpoints are written again"}
	w.trimming = trouble{logger: w.Logger, begins: "the topic cannot be trimmed, and grows", ends: "the topic is trimmed again"}
	return w, nil
}

// Abandon fails every commit that is waiting to be shipped, and every later one.
func (w *Writer) Abandon() { w.end(errAbandoned) }

// Close abandons what is not yet shipped, and ends the connections. It comes after the store is closed.
func (w *Writer) Close() {
	w.Abandon()
	w.running.Wait()
	if w.appender != nil {
		w.appender.Close()
	}
	w.journal.Close()
}

// Wait returns why the writer can never ship again, or nil once it is closed.
func (w *Writer) Wait() error {
	if <-w.life.Done(); errors.Is(context.Cause(w.life), errAbandoned) {
		return nil
	}
	return context.Cause(w.life)
}

func (w *Writer) awaitStart(ctx context.Context) error {
	select {
	case <-w.started:
		return nil
	case <-w.life.Done():
		return context.Cause(w.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// outlast repeats a write to the shared location until it works, or the context or the writer ends.
func (w *Writer) outlast(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(w.life, func() { cancel(context.Cause(w.life)) })()
	if err := w.awaitStart(ctx); err != nil {
		return err
	}
	err := persist(ctx, w.uploading.note, func() error { return write(ctx) })
	if err == nil {
		w.uploading.note(nil)
	}
	return err
}

// Put stores a segment's file.
func (w *Writer) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return w.outlast(ctx, func(ctx context.Context) error { return w.depot.Put(ctx, name, content, size) })
}

// Get fetches a segment's file.
func (w *Writer) Get(ctx context.Context, name string, content io.Writer) error {
	return w.depot.Get(ctx, name, content)
}

// Send returns when a shipment is in the topic.
func (w *Writer) Send(shipment *mirror.Shipment) error {
	p := parcel{commit: shipment.Number, body: shipment.Marshal()}
	if len(p.body) > largestBody {
		if err := w.outlast(context.Background(), func(ctx context.Context) error { return w.setAside(ctx, &p) }); err != nil {
			return err
		}
	}
	return w.post(context.Background(), p)
}

// setAside moves a parcel's body to the shared location.
func (w *Writer) setAside(ctx context.Context, p *parcel) error {
	name := recordsName(p.commit, w.own.ID)
	err := w.Location.Put(ctx, recordsPurpose, path.Join(recordsFolder, name), p.body)
	if err == nil {
		p.object, p.body = name, nil
	}
	return err
}

func (w *Writer) post(ctx context.Context, p parcel) error {
	p.done = make(chan error, 1)
	select {
	case w.parcels <- p:
	case <-w.life.Done():
		return context.Cause(w.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case err := <-p.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Confirm proves that the writer was not fenced at the call, by appending an empty message.
func (w *Writer) Confirm(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, confirmPatience, sqlerr.New(sqlerr.ConnectionFailure, "Kafka has not confirmed that this is still the writer"))
	defer cancel()
	return w.post(ctx, parcel{})
}

// Announce sends replicas a bulletin every so often, until the function that it returns is called.
func (w *Writer) Announce(latest func() incremental.Bulletin) (stop func()) {
	ctx, cancel := context.WithCancel(w.life)
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			body, err := json.Marshal(latest())
			if err != nil || len(body) > largestBody { // Replicas then say that ages are unknown.
				body = nil
			}
			if w.post(ctx, parcel{body: body}) == nil {
				_ = sleep(ctx, bulletinInterval)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// deliver appends parcels until the writer ends.
func (w *Writer) deliver() {
	for {
		select {
		case <-w.life.Done():
			return
		case p := <-w.parcels:
			err := w.ship(p)
			if p.done <- err; err != nil {
				w.end(err)
			}
		}
	}
}

// ship appends a parcel once, however often it has to try.
func (w *Writer) ship(p parcel) error {
	var failure error
	err := persist(w.life, w.sending.note, func() error {
		if w.appender == nil {
			if err := w.reclaim(failure, p.commit); err != nil {
				return err
			}
		}
		if p.commit != 0 && p.commit == w.look().at.Commit { // An earlier attempt got through.
			return nil
		}
		failure = w.append(w.life, p)
		return failure
	})
	if err == nil {
		w.sending.note(nil)
	}
	return err
}

// append makes one attempt, and drops the appender if that fails.
func (w *Writer) append(ctx context.Context, p parcel) error {
	at := w.look().at
	m := &message{Term: w.own, Identity: at.Identity, From: at.Commit, To: max(at.Commit, p.commit), Time: time.Now(), Object: p.object}
	offset, err := w.appender.Append(ctx, w.Location.Seal(messagePurpose, pack(m, p.body)))
	if err != nil {
		w.dropAppender()
		return err
	}
	at.pass(m)
	at.Offset = offset + 1
	w.moveTo(at, false)
	return nil
}

func (w *Writer) dropAppender() {
	if w.appender != nil {
		w.appender.Close()
		w.appender = nil
	}
}

func (w *Writer) look() standing {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.standing
}

func (w *Writer) moveTo(at position, gapped bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.at, w.sent, w.gapped = at, time.Now(), w.gapped || gapped
}
