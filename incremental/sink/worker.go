package sink

import (
	"context"
	"runtime/debug"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/debezium"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/rowdiff"
)

const (
	firstRetry, lastRetry = 100 * time.Millisecond, 5 * time.Second
	// refusedRetry is long because each attempt leaves aborted records in the topic.
	refusedRetry = time.Minute
)

// worker runs one sink.
type worker struct {
	Options
	id, table catalog.ID
	stop      context.CancelFunc
	failure   atomic.Pointer[sqlerr.Error]

	// progress is as the store has it, and is read again after any error.
	progress progress
	outlet   *changelog.Outlet
}

func (w *worker) failed() error {
	if failure := w.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

func (w *worker) run(ctx context.Context) {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		err := w.publish(ctx)
		if ctx.Err() != nil {
			return
		}
		failure := sqlerr.Prefix(err, "topic %s", w.progress.Topic.Name)
		// A conflict says that DDL has come in between, which is no failure of the sink.
		if !sqlerr.Is(err, sqlerr.SerializationFailure) && w.failure.Swap(failure) == nil {
			delay = firstRetry
			w.Logger.Warn("changes cannot be published", zap.Error(failure))
		}
		if sqlerr.Is(err, sqlerr.DataException) {
			delay = refusedRetry
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

// publish connects, and runs a round whenever the table has been written, until something fails.
func (w *worker) publish(ctx context.Context) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			w.Logger.Error("a sink panicked", zap.Any("cause", cause), zap.Stack("stack"))
			err = fault.Error(cause)
		}
	}()
	if err := w.awaitTurn(ctx); err != nil {
		return err
	}
	if err := w.resume(ctx); err != nil {
		return err
	}
	if w.outlet, err = changelog.OpenOutlet(ctx, w.Kafka, w.progress.Topic.Name, w.progress.transactionalID()); err != nil {
		return err
	}
	defer w.outlet.Close()
	for {
		changed := w.Store.Changed()
		if err := w.round(ctx); err != nil {
			return err
		}
		if w.failure.Swap(nil) != nil {
			w.Logger.Info("changes are published again", zap.String("topic", w.progress.Topic.Name))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// resume fences the last producer, settles what it left in doubt, and moves on to a new transactional ID. The
// embedded broker needs that: after its own crash it would confuse an ID's unfinished transaction with the next.
func (w *worker) resume(ctx context.Context) (err error) {
	txn := w.Store.Begin()
	defer txn.Rollback()
	if w.progress, err = progressOf(txn.View(), w.id); err != nil {
		return err
	}
	p := &w.progress
	last, err := changelog.OpenOutlet(ctx, w.Kafka, p.Topic.Name, p.transactionalID())
	if err != nil {
		return err
	}
	defer last.Close()
	topic, err := last.Topic(ctx, p.Partitions == 0)
	switch {
	case err != nil:
		return err
	case p.Partitions == 0:
		p.Topic, p.Partitions = topic.Identity, topic.Partitions()
	case !topic.Exists() || changelog.Position{Identity: p.Topic}.Check(topic) != nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic that has the earlier changes was deleted, or is on other brokers").
			WithHint(restartHint)
	}
	if p.Doubt != nil {
		committed, err := last.Committed(ctx, topic, p.Doubt.Receipt)
		if sqlerr.Is(err, sqlerr.DataCorrupted) {
			return sqlerr.From(err).WithHint(restartHint)
		} else if err != nil {
			return err
		}
		p.settle(committed)
		w.Logger.Info("settled a transaction in doubt", zap.String("topic", p.Topic.Name), zap.Bool("committed", committed))
	}
	p.Generation++
	return w.save(ctx, txn)
}

// save commits the progress. No rows are written, so no dynamic table has to join the commit.
func (w *worker) save(ctx context.Context, txn *mirror.Txn) error {
	if txn.View().Table(w.id) == nil {
		return errRemoved
	}
	w.progress.store(txn, w.id)
	return txn.Commit(ctx, nil)
}

var errRemoved = sqlerr.New(sqlerr.SerializationFailure, "the sink has been removed or paused")

// round takes the steps that the package describes, if the table has been written.
func (w *worker) round(ctx context.Context) error {
	txn := w.Store.Begin()
	defer txn.Rollback()
	version, p := txn.View(), &w.progress
	if version.Table(w.id) == nil || version.Table(w.table) == nil || Paused(version.Catalog().Table(w.table)) {
		return errRemoved
	} else if !version.Pending(p.Published, w.table) {
		return nil
	}
	if err := w.send(ctx, version); err != nil {
		return err
	}
	receipt, err := w.outlet.Prepare(ctx)
	if err != nil {
		return err
	}
	if receipt == nil {
		txn.Follow(p.Published, w.table)
		txn.Follow(p.Spare, w.table)
		p.Commit = version.Number()
		return w.save(ctx, txn)
	}
	txn.Follow(p.Spare, w.table)
	p.Doubt = &doubt{*receipt, version.Number()}
	if err := w.save(ctx, txn); err != nil {
		return err
	}
	if err := w.outlet.Commit(ctx); err != nil {
		return err
	}
	return w.confirm(ctx)
}

// confirm is the last step of a round. It also moves the spare pin on, so that it keeps no old rows.
func (w *worker) confirm(ctx context.Context) error {
	txn := w.Store.Begin()
	defer txn.Rollback()
	if txn.View().Table(w.table) == nil {
		return errRemoved
	}
	w.progress.settle(true)
	txn.Follow(w.progress.Spare, w.table)
	return w.save(ctx, txn)
}

// send writes the events that take the topic from the published snapshot to a version's.
func (w *worker) send(ctx context.Context, version *mirror.Version) error {
	p, table := &w.progress, version.Catalog().Table(w.table)
	changes, err := version.Changes(p.Published, w.table)
	if err != nil {
		return err
	}
	encoder := debezium.NewEncoder(debezium.Origin{Table: table, Commit: version.Number(), Snapshot: p.Commit == 0, Time: time.Now()}, p.Key)
	observer := rowdiff.Observer{Columns: table.Visible(), Key: p.Key, Memory: w.Memory}
	return observer.Walk(ctx, changes, func(before, after *column.Batch) error { return w.sendBatch(ctx, encoder, before, after) })
}

// sendBatch sends an event for each row, and after the delete of a key a tombstone. With no key, the whole row chooses
// the partition, so that its delete follows its insert.
func (w *worker) sendBatch(ctx context.Context, encoder *debezium.Encoder, before, after *column.Batch) error {
	const chunkSize = 64 << 10
	rows, keyed := after, len(w.progress.Key) > 0
	if after == nil {
		rows = before
	}
	// The outlet keeps what it is given, so records are cut from chunks that are never used again.
	var chunk []byte
	for row := range rows.Rows {
		if len(chunk) > chunkSize {
			chunk = make([]byte, 0, chunkSize+chunkSize/8)
		}
		start := len(chunk)
		if keyed {
			chunk = encoder.AppendKey(chunk, rows, row)
		} else if w.progress.Partitions > 1 {
			chunk = encoder.AppendRow(chunk, rows, row)
		}
		key := chunk[start:]
		partition := int32(0)
		if w.progress.Partitions > 1 {
			partition = w.outlet.PartitionOf(key, w.progress.Partitions)
		}
		if !keyed {
			key, chunk = nil, chunk[:start]
		}
		start = len(chunk)
		chunk = encoder.AppendEvent(chunk, before, after, row)
		err := w.outlet.Send(ctx, partition, key, chunk[start:])
		if err == nil && keyed && after == nil {
			err = w.outlet.Send(ctx, partition, key, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
