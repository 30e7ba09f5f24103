package incremental

// A serverless refresh is a refresh like any other, in a transaction of the daemon's, whose compute step is done
// elsewhere. The daemon ships the transaction's view to a worker, and adopts into the transaction what the worker wrote.
// So a result is committed at most once, and only where a local one would be: the transaction takes one result for each
// job, is lost with the daemon, and conflicts with whatever has since been done to the table.

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/incremental/serverless"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/optimize"
)

// order tells a worker what to do with a shipped version.
type order struct {
	Table       catalog.ID `json:"table"`
	Fingerprint uint64     `json:"fingerprint"`
	Mode        string     `json:"mode"`
	Last        progress   `json:"last"`
	Next        progress   `json:"next"`
	Filled      bool       `json:"filled,omitempty"`

	Overwrite bool        `json:"overwrite,omitempty"`
	LaidOut   bool        `json:"laid_out,omitempty"`
	Thaw      bool        `json:"thaw,omitempty"`
	Backfill  [][2]string `json:"backfill,omitempty"`
	// Lakes has the snapshot to bring each copy to, and is nil if they are to stay as they are.
	Lakes   map[catalog.ID]warehouse.Mark `json:"lakes,omitempty"`
	Explain *query.ExplainOptions         `json:"explain,omitempty"`

	// With a Share, the job only fills that. With Publish, it only publishes what such jobs have filled.
	Share   *delta.Share `json:"share,omitempty"`
	Lane    mirror.Lane  `json:"lane"`
	Publish bool         `json:"publish,omitempty"`
}

// receipt goes with what a worker wrote.
type receipt struct {
	Outcome outcome  `json:"outcome"`
	Mode    string   `json:"mode"`
	Rows    int64    `json:"rows"`
	Plans   []string `json:"plans,omitempty"`
}

// errand is the part of one attempt that workers do. It may be read while they run.
type errand struct {
	resources
	workers *serverless.Dispatcher
	depot   mirror.Depot
	start   time.Time

	mutex sync.Mutex
	// jobs has how each stands, and began is when the first was seen to run.
	jobs  []serverless.Status
	began time.Time
}

// usage is what a serverless refresh has had of workers.
type usage struct {
	Workers []string `json:"workers,omitempty"`
	Cores   int      `json:"cores,omitempty"`
	// Queued is the time until a worker began, and Used the sum of the times that jobs ran.
	Queued time.Duration `json:"queued,omitempty"`
	Used   time.Duration `json:"used,omitempty"`
}

// newErrand returns nil for a refresh that is to run here.
func (e *Engine) newErrand(v *view, t task) (*errand, error) {
	x := &errand{resources: v.resourcesFor(t), workers: e.options.Workers, depot: e.options.Depot, start: time.Now()}
	switch {
	case !x.serverless:
		return nil, nil
	case x.workers == nil:
		return x, errNoWorkers
	case t.gated:
		return x, e.status.failure(v.table.ID) // Commits are not kept waiting for workers that were just missing.
	}
	return x, nil
}

// usage returns nil for a nil errand.
func (x *errand) usage() *usage {
	if x == nil {
		return nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	u, cores := &usage{Queued: cmp.Or(x.began, time.Now()).Sub(x.start)}, map[string]int{}
	for _, job := range x.jobs {
		if u.Used += job.Elapsed; job.Worker != "" {
			cores[job.Worker] = max(cores[job.Worker], job.Cores)
		}
	}
	for worker, n := range cores {
		u.Workers, u.Cores = append(u.Workers, worker), u.Cores+n
	}
	slices.Sort(u.Workers)
	return u
}

// watcher returns the function that notes how a new job stands.
func (r *refresh) watcher() func(serverless.Status) {
	x := r.errand
	x.mutex.Lock()
	defer x.mutex.Unlock()
	at := len(x.jobs)
	x.jobs = append(x.jobs, serverless.Status{})
	return func(status serverless.Status) {
		x.mutex.Lock()
		defer x.mutex.Unlock()
		if x.jobs[at] = status; x.began.IsZero() && status.Cores > 0 {
			x.began = later(x.start, time.Now().Add(-status.Elapsed))
		}
		if counters := r.meter.Counters(); len(status.Progress) == len(counters) {
			for i, counter := range counters {
				counter.Store(status.Progress[i])
			}
		}
	}
}

// delegate is compute, done by workers.
func (r *refresh) delegate(t task) (outcome, error) {
	ctx := r.ctx
	if limit := r.errand.workers.Patience(); t.gated {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, limit, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a commit cannot wait more than %s for a worker", limit))
		defer stop()
	}
	workers, err := r.errand.workers.Workers(ctx)
	if err != nil {
		return wroteNothing, err
	}
	whole, err := r.newOrder(t)
	if err != nil {
		return wroteNothing, err
	}
	shares, err := r.prepareRebuild(t, workers)
	if err != nil {
		return wroteNothing, err
	} else if len(shares) == 0 {
		return r.dispatch(ctx, whole)
	}
	orders := slices.Repeat([]order{whole}, len(shares))
	for i := range orders {
		orders[i].Share, orders[i].Lane = &shares[i], mirror.Lane{Number: i, Of: len(shares)}
	}
	if wrote, err := r.dispatch(ctx, orders...); err != nil || !r.isCopy() {
		return wrote, err
	}
	whole.Publish = true
	return r.dispatch(ctx, whole)
}

func (r *refresh) newOrder(t task) (order, error) {
	o := order{
		Table: r.table.ID, Fingerprint: r.fingerprint, Mode: r.mode, Last: r.last, Next: r.next, Filled: r.filled,
		Overwrite: t.overwrite, LaidOut: t.laidOut, Thaw: t.thaw, Lane: mirror.Lane{Of: 1},
	}
	for _, partitions := range t.backfill {
		o.Backfill = append(o.Backfill, [2]string{partitions.first, partitions.last})
	}
	if r.trace != nil {
		o.Explain = &r.trace.options
	}
	if t.lakes == nil {
		return o, nil
	}
	o.Lakes = map[catalog.ID]warehouse.Mark{}
	for _, c := range r.copies {
		latest, err := t.lakes.of(r.ctx, r.txn.View().Catalog(), c.Source.ID)
		if err != nil {
			return o, err
		}
		o.Lakes[c.Source.ID] = latest.Mark
	}
	return o, nil
}

// prepareRebuild empties the tables that are sure to be filled anew, so that their rows are not shipped. It returns
// the shares of such a fill, or none if one job is to do it all.
func (r *refresh) prepareRebuild(t task, workers int) ([]delta.Share, error) {
	if r.mode != modeFull || r.mirrorsLake || len(r.copies) > 0 && !t.overwrite && r.fits(r.txn.View()) {
		return nil, nil
	}
	tables, queries := r.stages()
	for _, table := range tables {
		if err := r.txn.Truncate(table.ID); err != nil {
			return nil, err
		}
	}
	if len(r.copies) > 0 || r.program != nil && r.program.Parameters > 2*len(r.program.Clock) {
		return nil, nil // Every share would need the whole of a copy, or of what a threshold is computed from.
	}
	if r.program == nil {
		// Joins and their keys can be seen only once the query is normalised.
		normal, err := optimize.Normalize(queries[0])
		if err != nil {
			return nil, err
		}
		queries[0] = normal
	}
	fill := delta.Fill{Tables: tables, Queries: queries, Partition: r.table.PartitionKey}
	return fill.Split(r.ctx, opener(r.txn.View()), workers, r.errand.jobRows)
}

// dispatch has workers carry out some orders at once, on the transaction's present view, and adopts what they write.
func (r *refresh) dispatch(ctx context.Context, orders ...order) (wrote outcome, _ error) {
	x := r.errand
	loan, err := r.txn.Lend(ctx, x.depot, r.table.ID, r.reads)
	if err != nil {
		return wrote, err
	}
	long := r.mode == modeFull
	var adopting sync.Mutex
	err = parallel.Each(ctx, len(orders), len(orders), func(ctx context.Context, i int) error {
		text, err := json.Marshal(orders[i])
		if err != nil {
			return err
		}
		job := serverless.Job{
			Input: [][]byte{text, loan.Shipment}, Affinity: uint64(r.table.ID), Share: i, Long: long, Cores: x.cores, Memory: x.memory,
			Watch: r.watcher(),
		}
		return x.workers.Run(ctx, job, func(result serverless.Result) error {
			var got receipt
			if len(result.Output) != 2 || json.Unmarshal(result.Output[0], &got) != nil {
				return errOtherVersion
			}
			adopting.Lock()
			defer adopting.Unlock()
			wrote, r.mode, r.written = got.Outcome, got.Mode, r.written+got.Rows
			if r.trace != nil {
				r.trace.addLines(got.Plans...)
			}
			return loan.Adopt(ctx, result.Files, result.Output[1])
		})
	})
	return wrote, cmp.Or(context.Cause(ctx), err)
}

var errOtherVersion = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a worker runs another version of tarn").
	WithHint("Upgrade the daemon and its workers together.")
