package changelog

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// A job takes batches until it has this many records or bytes.
	jobRecords = column.BatchRows
	jobBytes   = 1 << 20
)

// job is some consecutive batches of a partition, to be decoded on one core.
type job struct {
	topic     Topic
	partition int32
	start     Offset
	batches   []batch
	more      bool
	weight    int64
	// held counts the partitions that were held back when the batches were fetched.
	held int

	done   chan struct{}
	chunks []*Chunk
}

// worker is what a job borrows in order to decode.
type worker struct {
	*unpacker
	decoder    format.Decoder
	boundaries *boundaryDecoder // nil unless the topic is a transaction topic
}

func (r *Reader) borrowWorker() (*worker, error) {
	if w, ok := r.workers.Get().(*worker); ok {
		return w, nil
	}
	return r.newWorker()
}

// enqueue starts jobs for a partition's batches, and moves the fetchers' position past each that is queued.
func (r *Reader) enqueue(ctx context.Context, t Topic, partition int32, batches []batch, more bool) error {
	for len(batches) > 0 {
		n, records, size := 0, 0, 0
		for ; n < len(batches) && records < jobRecords && size < jobBytes; n++ {
			records, size = records+int(batches[n].NumRecords), size+len(batches[n].Records)
		}
		j := &job{
			topic: t, partition: partition, start: r.position.Offsets[partition],
			batches: batches[:n], more: more || n < len(batches), done: make(chan struct{}),
		}
		if r.hold != nil {
			j.held = t.Partitions() - len(r.hold)
		}
		select {
		case r.jobs <- j:
		case <-ctx.Done():
			return ctx.Err()
		}
		if r.reading.Transactional {
			j.weight = int64(size + recordWeight*records)
			r.backlogs.add(partition, j.weight)
		}
		r.position.Offsets[partition], batches = batches[n-1].end(), batches[n:]
		r.running.Go(func() { r.decode(ctx, j) })
	}
	return nil
}

// decode makes a job's chunks. There is one, and one more after each seal.
func (r *Reader) decode(ctx context.Context, j *job) {
	defer close(j.done)
	_ = r.cluster.cores.Acquire(context.WithoutCancel(ctx), 1) // It fails only when its context ends.
	defer r.cluster.cores.Release(1)

	chunk := r.newChunk(j)
	defer func() {
		if cause := recover(); cause != nil {
			r.logger.Error("a decoder panicked", zap.Any("cause", cause), zap.Stack("stack"))
			chunk.FailAt(chunk.End.Next, fault.Error(cause))
		}
		j.chunks, j.batches, chunk.weight = append(j.chunks, chunk), nil, j.weight
	}()
	w, err := r.borrowWorker()
	if err != nil {
		chunk.Err = err
		return
	}
	defer r.workers.Put(w)
	plain := !r.reading.Transactional && !r.reading.SetAside && len(r.reading.Verdicts) == 0
	decodeRecord := func(record *format.Record) bool {
		var err error
		switch {
		case plain:
			err = r.decodePatiently(ctx, w, record, chunk)
		case w.boundaries != nil:
			err = r.decodeBoundary(ctx, w, record, chunk)
		default:
			err = r.decodeEvent(ctx, w, record, chunk)
		}
		switch {
		case err == nil:
		case errors.Is(err, format.ErrSeal):
			chunk.End.Next, chunk.seal = record.Offset, &format.Record{Offset: record.Offset, Value: bytes.Clone(record.Value)}
			sealing := chunk.sealing
			j.chunks, chunk = append(j.chunks, chunk), r.newChunk(j)
			if chunk.End.Next = record.Offset + 1; r.reading.Transactional {
				chunk.Events = append(chunk.Events, sealing)
			}
		default:
			chunk.FailAt(record.Offset, err)
			return false
		}
		chunk.Records++
		return true
	}
	for i := range j.batches {
		b := &j.batches[i]
		if err := w.each(b, j.partition, j.start.Next, decodeRecord); err != nil {
			chunk.FailAt(chunk.End.Next, err)
		}
		if chunk.Err != nil {
			return
		}
		chunk.End = b.end()
	}
	chunk.More = j.more
}

// assemble delivers, as pieces, the commit that is sealed at the start of a job.
func (r *Reader) assemble(ctx context.Context, j *job, seal *format.Record, sealing Event) error {
	w, err := r.borrowWorker()
	if err != nil {
		return err
	}
	defer r.workers.Put(w)
	piece := r.newChunk(j)
	deliver := func() error {
		if piece.Piece = true; r.reading.Transactional {
			sealing.Hi, sealing.Piece = piece.Rows.Rows, true
			piece.Events = append(piece.Events, sealing)
		}
		return r.deliver(ctx, piece)
	}
	next := func() (*format.Changes, error) {
		if piece.Rows.Rows > 0 {
			err := deliver()
			if piece = r.newChunk(j); err != nil {
				return nil, err
			}
		}
		return piece.Changes, nil
	}
	earlier := func(from int64) iter.Seq2[*format.Record, error] { return r.reread(ctx, w.unpacker, j, from) }
	if err := fault.Catch(func() error { return w.decoder.(format.Assembler).Assemble(seal, earlier, next) }); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		piece.FailAt(seal.Offset, err)
	}
	return deliver()
}

// reread yields the records from an offset up to the start of a job.
func (r *Reader) reread(ctx context.Context, u *unpacker, j *job, from int64) iter.Seq2[*format.Record, error] {
	return func(yield func(*format.Record, error) bool) {
		for going := true; going && from < j.start.Next; {
			batches, err := r.refetch(ctx, j, from)
			for i := 0; i < len(batches) && going && err == nil; i++ {
				err = u.each(&batches[i], j.partition, from, func(record *format.Record) bool {
					going = record.Offset < j.start.Next && yield(record, nil)
					return going
				})
				from = batches[i].end().Next
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// refetch returns some batches that have been fetched before, trying for as long as it takes.
func (r *Reader) refetch(ctx context.Context, j *job, from int64) ([]batch, error) {
	client := r.cluster.client
	for t, delay := j.topic, firstRetry; ; delay = min(2*delay, slowestRetry) {
		responses, err := fetch(ctx, client, t, []want{{j.partition, from}}, r.fetchSize(), 0)
		if err == nil && len(responses) > 0 {
			batches, err := batchesOf(&responses[0], from)
			if errors.Is(err, kerr.OffsetOutOfRange) {
				return nil, sqlerr.New(sqlerr.DataCorrupted, "data loss: the commit starts at offset %d, which retention has removed", from)
			} else if len(batches) > 0 || isFinal(err) {
				return batches, err
			}
		}
		if err := sleep(ctx, delay); err != nil {
			return nil, err
		}
		if now, err := describe(ctx, client, t.Name); err == nil && now.Partitions() > int(j.partition) {
			if err := (Position{Identity: j.topic.Identity}).Check(now); err != nil {
				return nil, err
			}
			t = now
		}
	}
}
