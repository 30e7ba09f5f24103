package incremental

import (
	"context"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

// request says what to refresh, and why.
type request struct {
	target catalog.ID
	// task is the target's.
	task
	// manual refreshes come from a statement, and also refresh the paused tables that the target reads.
	manual bool
	// only leaves the tables that the target reads as they stand.
	only    bool
	timeout time.Duration
	// creating says that the statement is the table's CREATE, which leaves paused tables alone.
	creating bool
	// joining says that the refresh is part of another transaction's commit, and is not to wait for lakes.
	joining bool
	// patient says to start again, and not to fail, if the files of a lake's snapshot turn out to be gone.
	patient bool
}

var refreshOptions = []string{optionRefreshMode, optionCascading, optionResource, optionCores, optionMemory, optionJobRows, optionTimeout}

// Refresh returns once a table reflects everything that its topics and the tables it reads held when it was called, and
// that is published if the table is. On a replica it waits for the writer's latest commit.
func (e *Engine) Refresh(ctx context.Context, statement query.RefreshRequest) error {
	if e.options.Writer != nil {
		return e.options.Writer.Await(ctx)
	}
	if err := e.refreshTraced(ctx, statement, nil); err != nil {
		return err
	}
	return e.awaitPublication(ctx, statement)
}

func (e *Engine) refreshTraced(ctx context.Context, statement query.RefreshRequest, trace *explainer) error {
	views := e.latestViews()
	lineage, err := views.lineage(false, statement.Table)
	if err != nil {
		return err
	} else if len(lineage) == 0 {
		return e.awaitSources(ctx, views, []catalog.ID{statement.Table})
	}
	req, err := newRequest(lineage[len(lineage)-1], statement)
	if err != nil {
		return err
	}
	if req.trace = trace; req.timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, req.timeout)
		defer stop()
	}
	for _, v := range lineage {
		if err := e.awaitSources(ctx, views, v.reads); err != nil {
			return err
		}
	}
	return e.refreshInTurn(ctx, req)
}

func (e *Engine) latestViews() *catalogViews {
	version := e.options.Store.Pin()
	defer version.Release()
	return e.views.of(version.Catalog())
}

func (e *Engine) awaitSources(ctx context.Context, views *catalogViews, tables []catalog.ID) error {
	for _, id := range tables {
		if t := views.catalog.Table(id); t != nil && t.Kind == catalog.Source {
			if err := e.sources.Wait(ctx, id); err != nil {
				return err
			}
		}
	}
	return nil
}

func newRequest(v *view, statement query.RefreshRequest) (req request, err error) {
	options := statement.Options
	if err := normalizeOptions(options, refreshOptions, statement.Notice); err != nil {
		return req, err
	}
	req = request{target: v.table.ID, manual: true}
	req.overwrite, req.alone = statement.Overwrite || options[optionRefreshMode] == modeFull, options[optionCascading] == "false"
	if req.timeout, err = timeoutOf(options); err != nil {
		return req, err
	}
	if _, err := v.resources.with(options); err != nil {
		return req, err
	}
	req.placement = options
	if options[optionRefreshMode] == modeIncremental && !req.overwrite && v.refreshMode() == modeFull {
		if v.obstacle != nil {
			return req, v.obstacle
		}
		return req, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q is in full mode, and keeps no state for an incremental refresh", v.table.Name).
			WithHint("Set its %s to 'auto' or 'incremental'.", optionMode)
	}
	if statement.Partitions != nil {
		partitions, err := v.rangeOf(statement.Partitions)
		if err != nil {
			return req, err
		}
		// A backfill overwrites its partitions with exact rows, which a rebuild of the state could not change.
		req.backfill, req.overwrite = []partitionRange{partitions}, req.overwrite && v.program != nil && v.program.Historic
	}
	return req, nil
}

// step is one table's part in a request.
type step struct {
	*view
	task
}

// steps returns what a request does, in order.
func (c *catalogViews) steps(req request) ([]step, error) {
	lineage, err := c.lineage(!req.manual || req.creating, req.target)
	if len(lineage) == 0 {
		return nil, err
	}
	target := lineage[len(lineage)-1]
	if req.only {
		lineage = lineage[len(lineage)-1:]
	}
	var steps []step
	for _, v := range lineage[:len(lineage)-1] {
		steps = append(steps, step{view: v})
	}
	if req.backfill == nil || req.alone {
		return append(steps, step{target, req.task}), nil
	}
	below, err := c.cascade(target)
	// The tables below first take in all other changes, so that only the backfill's own reach their frozen partitions.
	if len(below) > 0 {
		steps = append(steps, step{view: target})
	}
	for _, v := range below {
		steps = append(steps, step{view: v})
	}
	steps = append(steps, step{target, req.task})
	for _, v := range below {
		t := task{thaw: v.freezes() && slices.Contains(c.downstream(req.target), v.table.ID)}
		if t.thaw && v.format == target.format {
			t.backfill = req.backfill
		}
		steps = append(steps, step{v, t})
	}
	return steps, err
}

// cascade returns the tables to refresh after a backfill: the running ones downstream whose partitions can freeze,
// after what else they read.
func (c *catalogViews) cascade(target *view) ([]*view, error) {
	frozen := slices.DeleteFunc(slices.Clone(c.downstream(target.table.ID)), func(id catalog.ID) bool {
		t := c.byID[id].table
		return t.Options[optionActiveTime] == "" || !t.Flag(optionEnable, true)
	})
	below, err := c.lineage(true, frozen...)
	done, _ := c.lineage(false, target.table.ID)
	return slices.DeleteFunc(below, func(v *view) bool { return slices.Contains(done, v) }), err
}
