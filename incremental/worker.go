package incremental

import (
	"context"
	"encoding/json"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/incremental/serverless"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/shared"
	"github.com/tarndb/tarn/query/exec"
)

// Worker does the compute step of other processes' refreshes. It is safe for concurrent use.
type Worker struct {
	Workshop *mirror.Workshop
	Shared   *shared.Location
	Lakes    *warehouse.Pool
	// SpillDir holds the temporary files of jobs that exceed their memory.
	SpillDir string
}

// Handle is the serverless.Handler for the jobs that an Engine gives out.
func (w *Worker) Handle(ctx context.Context, job *serverless.Assignment) ([][]byte, error) {
	var o order
	if len(job.Input) != 2 || json.Unmarshal(job.Input[0], &o) != nil {
		return nil, errOtherVersion
	}
	borrowed, err := w.Workshop.Borrow(ctx, w.Shared.Segments(job.Owner).Folder(), job.Input[1], o.Lane)
	if err != nil {
		return nil, err
	}
	defer borrowed.Close()
	r, t, err := w.resume(ctx, borrowed.Txn, o, exec.Env{Memory: job.Memory, SpillDir: w.SpillDir, Workers: job.Cores})
	if err != nil {
		return nil, err
	}
	job.Progress.Store(new(func() (counts []int64) {
		for _, counter := range r.meter.Counters() {
			counts = append(counts, counter.Load())
		}
		return counts
	}))

	got := receipt{Outcome: wroteResult}
	switch {
	case o.Share != nil:
		err = r.fill(o.Share)
	case o.Publish:
		err = r.publish(t)
	default:
		got.Outcome, err = r.compute(t)
	}
	if err != nil {
		return nil, err
	}
	if got.Mode, got.Rows = r.mode, r.written; r.trace != nil {
		got.Plans = r.trace.plans
	}
	text, err := json.Marshal(got)
	if err != nil {
		return nil, err
	}
	written, err := borrowed.Return(ctx, job.Files)
	return [][]byte{text, written}, err
}

// resume returns the refresh that an order was made from.
func (w *Worker) resume(ctx context.Context, txn *mirror.Txn, o order, env exec.Env) (*refresh, task, error) {
	cat := txn.View().Catalog()
	t := task{overwrite: o.Overwrite, laidOut: o.LaidOut, thaw: o.Thaw}
	v, err := recompile(cat, cat.Table(o.Table))
	if err != nil {
		return nil, t, err
	} else if v.fingerprint != o.Fingerprint {
		return nil, t, errOtherVersion
	}
	env.Functions = v.functions(ctx, o.Next.Time)
	r := &refresh{view: v, ctx: ctx, txn: txn, env: env, last: o.Last, next: o.Next, filled: o.Filled, mode: o.Mode, meter: new(lakecopy.Meter)}
	if o.Explain != nil {
		r.trace = &explainer{options: *o.Explain}
	}
	for _, partitions := range o.Backfill {
		t.backfill = append(t.backfill, partitionRange{partitions[0], partitions[1]})
	}
	if o.Lakes != nil {
		t.lakes = &lakeViews{known: map[catalog.ID]*warehouse.View{}}
	}
	for id, mark := range o.Lakes {
		if t.lakes.known[id], err = w.snapshot(ctx, cat, cat.Table(id), mark); err != nil {
			return nil, t, err
		}
	}
	return r, t, nil
}

// snapshot reads the very snapshot of a lake table that the daemon saw.
func (w *Worker) snapshot(ctx context.Context, cat *catalog.Catalog, table *catalog.Table, mark warehouse.Mark) (*warehouse.View, error) {
	view, err := w.Lakes.Latest(ctx, cat, table)
	if err == nil && view.Mark != mark {
		view, err = w.Lakes.At(ctx, cat, table, mark.Ref)
	}
	if err == nil && view.Mark != mark {
		err = sqlerr.New(sqlerr.IOError, "a worker does not find snapshot %d of lake table %s: %w", mark.Ref.ID, table.LakeName(), objstore.ErrGone)
	}
	return view, err
}
