package changelog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Place is where a record is in its topic.
type Place struct {
	Partition int32
	Offset    int64
}

// Reading says what a reader does besides decoding.
type Reading struct {
	// Transactional makes an Event of every record, and lets each partition be consumed at its own pace.
	Transactional bool
	// SetAside makes an Event of a record that is at fault, in place of failing its chunk, and keeps the bytes of all.
	SetAside bool
	// Verdicts has the cause for which a record is to fail, or nil for one that is to change nothing.
	Verdicts map[Place]error
}

// Event is one record's part in a chunk.
type Event struct {
	Offset int64
	Stamp
	// Order counts the events of a transaction for one table from 1. LSN is the event's own, if it is from PostgreSQL.
	Order int64
	LSN   uint64
	// Lo and Hi bound its rows.
	Lo, Hi int
	// Truncates and Restarts are as in format.Event.
	Truncates, Restarts bool
	// Piece says that the record goes on in the next event.
	Piece bool
	// Cause, if not nil, is why the record cannot be applied.
	Cause error
}

// keptRecord locates a record's key and value in the bytes that a chunk keeps. A length of -1 is null.
type keptRecord struct {
	offset            int64
	start, key, value int
}

// IsRecordsFault tells the errors that lie in one record from those that would befall the next just the same.
func IsRecordsFault(err error) bool {
	if _, changes := errors.AsType[*format.SchemaChange](err); changes {
		return false
	}
	code := string(sqlerr.From(err).Code)
	return !slices.ContainsFunc([]string{"08", "42", "53", "55", "57", "58", "XX"}, func(class string) bool { return strings.HasPrefix(code, class) })
}

// Record returns the key and value of one of the chunk's records, if the reader sets records aside.
func (c *Chunk) Record(offset int64) (key, value []byte) {
	i, found := slices.BinarySearchFunc(c.kept, offset, func(r keptRecord, offset int64) int { return cmp.Compare(r.offset, offset) })
	if !found {
		return nil, nil
	}
	r := c.kept[i]
	if r.key >= 0 {
		key = c.bytes[r.start:][:r.key]
	}
	if r.value >= 0 {
		value = c.bytes[r.start+len(key):][:r.value]
	}
	return key, value
}

func (c *Chunk) keep(record *format.Record) {
	length := func(data []byte) int {
		if data == nil {
			return -1
		}
		return len(data)
	}
	if c.bytes == nil {
		c.bytes = []byte{}
	}
	c.kept = append(c.kept, keptRecord{record.Offset, len(c.bytes), length(record.Key), length(record.Value)})
	c.bytes = append(append(c.bytes, record.Key...), record.Value...)
}

// decodeEvent is Decode for a reader that does more than decode. It returns the errors that end the chunk.
func (r *Reader) decodeEvent(ctx context.Context, w *worker, record *format.Record, chunk *Chunk) error {
	if r.reading.SetAside {
		chunk.keep(record)
	}
	// In a transaction the delete has done a tombstone's work, and nothing says whether a tombstone is one sent again.
	if r.reading.Transactional && isTombstone(record) {
		return nil
	}
	verdict, judged := r.reading.Verdicts[Place{chunk.Partition, record.Offset}]
	event := Event{Offset: record.Offset, Lo: chunk.Rows.Rows}
	if chunk.Event = (format.Event{}); !judged || r.reading.Transactional {
		event.Cause = r.decodePatiently(ctx, w, record, chunk)
	}
	if r.reading.Transactional {
		if err := event.place(chunk.Event); err != nil {
			return err
		}
	}
	if judged {
		event.Cause, event.Truncates = verdict, false
	} else if errors.Is(event.Cause, format.ErrSeal) {
		event.Cause, event.Lo, event.Hi = nil, 0, 0
		chunk.sealing = event
		return format.ErrSeal
	}
	if judged || event.Cause != nil {
		chunk.Cut(record.Offset)
	}
	switch event.Hi = chunk.Rows.Rows; {
	case r.reading.Transactional && (event.Domain != 0 || event.Hi > event.Lo || event.Cause != nil || event.Restarts):
	case event.Cause == nil:
		return nil
	case !r.reading.SetAside || !IsRecordsFault(event.Cause):
		return event.Cause
	}
	chunk.Events = append(chunk.Events, event)
	return nil
}

func isTombstone(record *format.Record) bool {
	const wrapped = `{"schema":null,"payload":null}`
	return len(record.Value) == 0 || string(record.Value) == "null" || string(record.Value) == wrapped
}

func (e *Event) place(said format.Event) (err error) {
	if e.Restarts = said.Restarts; len(said.Transaction) == 0 {
		return nil
	}
	e.Order, e.Truncates = said.Order, said.Truncates
	if e.Stamp, err = parseStamp(said.Transaction); e.Domain == postgresDomain {
		e.LSN, e.Position = e.Position, max(e.Position, previousCommit(said.Sequence))+1
	}
	return err
}

// decodePatiently outlasts the troubles that pass, such as an outage of the schema registry. It gives up its core meanwhile.
func (r *Reader) decodePatiently(ctx context.Context, w *worker, record *format.Record, chunk *Chunk) error {
	err := w.decoder.Decode(record, chunk.Changes)
	for delay := firstRetry; err != nil && isTransient(err) && ctx.Err() == nil; delay = min(2*delay, slowestRetry) {
		chunk.Cut(record.Offset)
		r.decodeTrouble.Store(new(err))
		r.cluster.cores.Release(1)
		_ = sleep(ctx, delay)
		_ = r.cluster.cores.Acquire(context.WithoutCancel(ctx), 1) // It fails only when its context ends.
		err = w.decoder.Decode(record, chunk.Changes)
		r.decodeTrouble.Store(nil)
	}
	return err
}

func isTransient(err error) bool {
	_, ok := errors.AsType[format.Transient](err)
	return ok
}
