package incremental

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/exec"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/rewrite"
)

// refresh brings one dynamic table up to a transaction's view of its inputs.
type refresh struct {
	*view
	ctx context.Context
	txn *mirror.Txn
	env exec.Env
	// last is the progress that the table had, if it was filled, and next that which the refresh will store.
	last, next progress
	filled     bool
	// written counts the rows written to the dynamic table itself.
	written int64
	// mode is that of the refresh, which what it finds in lakes may change.
	mode  string
	meter *lakecopy.Meter
	// trace, if not nil, is shown each plan that has run.
	trace *explainer
	// errand is nil unless workers are to do the work.
	errand *errand
}

// task is what is asked of one table's refresh.
type task struct {
	overwrite bool
	// laidOut says that the transaction has just laid the table out.
	laidOut bool
	// alone keeps the tables with freshness 'upstream' from following this refresh.
	alone bool
	// backfill lists partitions to bring up to date even if they are frozen, and thaw adds any that the refresh changes.
	backfill []partitionRange
	thaw     bool
	trace    *explainer
	// lakes is nil if the table's copies are to stay as they are, and ahead says that a lake has moved on from one.
	lakes *lakeViews
	ahead bool
	// placement has what a REFRESH says of where to run, and gated says that commits wait for this refresh.
	placement map[string]string
	gated     bool
}

func (e *Engine) newRefresh(ctx context.Context, txn *mirror.Txn, v *view, start time.Time, meter *lakecopy.Meter) *refresh {
	now, version := start.UnixMicro(), txn.View()
	functions := v.functions(ctx, now)
	r := &refresh{view: v, ctx: ctx, txn: txn, meter: meter, env: exec.Env{Functions: functions, Memory: e.options.Memory, SpillDir: e.options.SpillDir}}
	r.next = progress{Time: now, AsOf: e.newDating(version, start).oldest(v.inputs).UnixMicro()}
	if v.freezes() {
		last, _ := progressOf(version, v.table.ID)
		r.next.FrozenUpTo = max(last.FrozenUpTo, start.Add(-v.activeTime).UnixMicro())
	}
	return r
}

// functions returns what the functions of a refresh at some time may know.
func (v *view) functions(ctx context.Context, now int64) *function.Env {
	return &function.Env{Context: ctx, Zone: v.zone, TransactionTime: now, StatementTime: now, Session: noSession{}}
}

type noSession struct{}

func (noSession) Setting(name string) (string, error) {
	return "", sqlerr.Unsupported("reading the setting %q in a dynamic table", name)
}

// modeFor returns the kind of refresh that a task calls for, or "" if it calls for none.
func (v *view) modeFor(version *mirror.Version, t task) string {
	switch {
	case t.overwrite || !v.fits(version):
		return modeFull
	case v.mirrorsLake && t.ahead:
		return v.refreshMode()
	case t.ahead || v.restless || v.behind(version):
		if v.program == nil || v.shrunk(version) || v.mode == modeAuto && !v.program.Historic && v.mostlyReplaced(version) {
			return modeFull
		}
		return modeIncremental
	case t.backfill != nil:
		return modeIncremental
	}
	return ""
}

// run does a refresh of the mode that modeFor chose. It returns false if there turned out to be nothing to do.
func (r *refresh) run(mode string, t task) (done bool, err error) {
	version := r.txn.View()
	if err := r.authorize(); err != nil {
		return true, err
	}
	r.last, r.filled = progressOf(version, r.table.ID)
	r.mode, r.next.Alone, r.trace = mode, t.alone, t.trace
	switch {
	case t.laidOut, !r.filled && r.copiesLaidOut(version.Catalog()):
	case !r.fits(version):
		// A view or a key under the table may have changed since its state was laid out.
		if r.view, err = layOut(r.txn, version.Catalog().Table(r.table.ID)); err != nil {
			return true, err
		}
	case t.overwrite:
		r.txn.Supersede(r.table.ID)
	}
	work := r.compute
	if r.errand != nil {
		work = r.delegate
	}
	wrote, err := work(t)
	if err != nil || wrote != wroteResult {
		return err != nil || wrote == wroteCopies || t.ahead, err
	}
	if r.follow(); r.mode == modeFull && r.program != nil && r.errand == nil {
		err = r.prepareIndexes()
	}
	return true, err
}

// outcome says how far the work of a refresh went.
type outcome uint8

const (
	wroteNothing outcome = iota
	// wroteCopies says that copies of lake tables were brought up to date, and that nothing else was to do.
	wroteCopies
	wroteResult
)

// compute writes the rows of a table that is laid out. It changes neither the catalog nor what the table follows, and
// is the part of a refresh that a worker can do.
func (r *refresh) compute(t task) (_ outcome, err error) {
	if len(r.copies) > 0 && t.lakes != nil {
		mode, err := r.takeInLakes(t)
		if mode == "" {
			return wroteCopies, err
		}
		r.mode = mode
	}
	changed := r.mode == modeFull
	if changed {
		err = r.fill(nil)
	} else {
		changed, err = r.applyChanges(r.last)
	}
	if err != nil || !changed && t.backfill == nil {
		return wroteNothing, err
	}
	return wroteResult, r.publish(t)
}

// authorize requires that the table's owner may still read what its query does.
func (r *refresh) authorize() error {
	if err := bind.AuthorizeStored(r.txn.View().Catalog(), r.table); err != nil {
		return sqlerr.Prefix(err, "the owner of %s", r.table.Name)
	}
	return nil
}

// shrunk reports whether rows have left an input that the program takes to only grow.
func (v *view) shrunk(version *mirror.Version) bool {
	return slices.ContainsFunc(v.inputs, func(id catalog.ID) bool {
		return delta.Grows(version.Catalog().Table(id)) && v.sizeOf(version, id).removed > 0
	})
}

// mostlyReplaced reports whether the changes outnumber the rows of the inputs, so that a rebuild reads less.
func (v *view) mostlyReplaced(version *mirror.Version) bool {
	const leastWorthRebuilding = 10_000
	var changed, rows int64
	for _, id := range v.inputs {
		size := v.sizeOf(version, id)
		changed, rows = changed+size.added+size.removed, rows+size.rows
	}
	return changed > max(rows, leastWorthRebuilding)
}

// fill rebuilds the result and its state, or with a share a part of them.
func (r *refresh) fill(share *delta.Share) error {
	tables, queries := r.stages()
	_, err := r.setClock(r.next.Time)
	for i := 0; i < len(tables) && err == nil; i++ {
		if err = r.fillTable(tables[i], queries[i], share); err == nil && r.program != nil {
			err = r.setThresholds(r.program.Stages[i], false)
		}
	}
	return err
}

// prepareIndexes builds the indexes that the program searches, which would otherwise hold up the next refresh.
func (r *refresh) prepareIndexes() error {
	version, searches := r.txn.View(), slices.Clone(r.program.Searches)
	for _, stage := range r.program.Stages {
		searches = append(searches, delta.Search{Table: stage.Table.ID, Index: stage.Table.Key, Unique: true})
	}
	for _, search := range searches {
		if err := version.Table(search.Table).Prepare(r.ctx, search.Index, search.Unique); err != nil {
			return err
		}
	}
	return nil
}

func (r *refresh) fillTable(table *catalog.Table, q plan.Query, share *delta.Share) error {
	id := table.ID
	if err := r.txn.Truncate(id); err != nil {
		return err
	}
	r.env.Open = opener(r.txn.View())
	q, err := share.Restrict(q)
	if err == nil {
		q, err = optimize.Query(q, r.env.Open)
	}
	if err != nil {
		return err
	}
	insert := r.txn.Insert
	if r.program != nil {
		insert = r.txn.InsertDistinct // A stage's key is the identity of its rows.
	}
	return r.execute(table, q, func(batch *column.Batch) error {
		if err := r.admit(id, batch, nil); err != nil {
			return err
		}
		return insert(id, batch)
	})
}

// execute runs the optimised plan of the rows to write to a table.
func (r *refresh) execute(table *catalog.Table, q plan.Query, write func(*column.Batch) error) error {
	if r.trace == nil {
		return exec.Run(r.ctx, q, &r.env, write)
	}
	env := r.env
	env.Profile = plan.Profile{}
	err := exec.Run(r.ctx, q, &env, write)
	r.trace.addPlan(table, q, &env)
	return err
}

func opener(version *mirror.Version) func(plan.Source) (scan.Table, error) {
	return func(source plan.Source) (scan.Table, error) { return rewrite.Open(version, source) }
}

// applyChanges returns false if neither the inputs nor the time have changed anything.
func (r *refresh) applyChanges(last progress) (bool, error) {
	ticked, err := r.setClock(last.Time)
	if err == nil && !ticked && !r.behind(r.txn.View()) {
		return false, nil
	}
	for i := 0; i < len(r.program.Stages) && err == nil; i++ {
		if err = r.applyStage(r.program.Stages[i], ticked); err == nil {
			err = r.setThresholds(r.program.Stages[i], false, true)
		}
	}
	return true, err
}

func (r *refresh) applyStage(stage *delta.Stage, ticked bool) error {
	version := r.txn.View()
	r.env.Open = opener(version)
	sizes := map[catalog.ID]changeSize{}
	// Plans are reused for changes of about the same size, since sizes decide between look-ups and scans.
	key := planKey{stage: stage, ticked: ticked}
	for _, id := range stage.Reads {
		size := r.sizeOf(version, id)
		if size.err != nil {
			return size.err
		}
		sizes[id] = size
		key.sizes += string([]byte{magnitude(size.added), magnitude(size.removed), magnitude(size.rows)})
	}
	q := r.plans.get(key, func() *plan.Query {
		q, ok := stage.Delta(r.table.ID, delta.Changes{Clock: ticked, Tables: func(id catalog.ID) (bool, bool) {
			return sizes[id].added > 0, sizes[id].removed > 0
		}})
		if !ok {
			return nil
		}
		q = optimize.AsOrdered(q, r.env.Open)
		return &q
	})
	if q == nil {
		return nil
	}
	return r.execute(stage.Table, *q, func(batch *column.Batch) error {
		flag := len(batch.Columns) - 1
		rows, deletes := &column.Batch{Columns: batch.Columns[:flag], Rows: batch.Rows}, column.Values[bool](batch.Columns[flag])
		if err := r.admit(stage.Table.ID, rows, deletes); err != nil {
			return err
		}
		return r.txn.Upsert(stage.Table.ID, rows, deletes)
	})
}

type changeSize struct {
	added, removed, rows int64
	err                  error
}

func (v *view) sizeOf(version *mirror.Version, id catalog.ID) changeSize {
	size := changeSize{rows: version.Table(id).Rows()}
	if version.Pending(v.table.ID, id) {
		var changes *mirror.Changes
		if changes, size.err = version.Changes(v.table.ID, id); size.err == nil {
			size.added, size.removed = changes.Added.Rows(), changes.Removed.Rows()
		}
	}
	return size
}

// magnitude is 0 for 0, and then goes up by one for each factor of four.
func magnitude(n int64) byte { return byte(bits.Len64(uint64(n))+1) / 2 }

// setClock gives the plans the values of the program's time expressions, now and at the last refresh. It reports
// whether any differs.
func (r *refresh) setClock(last int64) (ticked bool, err error) {
	if r.program == nil {
		return false, nil
	}
	then := *r.env.Functions
	then.TransactionTime, then.StatementTime = last, last
	r.env.Params = make([]*column.Vector, r.program.Parameters)
	for i, e := range r.program.Clock {
		now, nowErr := eval.Constant(e, r.env.Functions, nil)
		before, beforeErr := eval.Constant(e, &then, nil)
		if err := errors.Join(nowErr, beforeErr); err != nil {
			return false, err
		}
		r.env.Params[2*i], r.env.Params[2*i+1] = now, before
		ticked = ticked || column.Compare(now, 0, before, 0) != 0
	}
	return ticked, nil
}

// setThresholds gives the plans the values of a stage's thresholds, now and, where earlier says so, at the last refresh.
func (r *refresh) setThresholds(stage *delta.Stage, earlier ...bool) error {
	for _, threshold := range stage.Thresholds {
		r.env.Open = opener(r.txn.View())
		for _, when := range earlier {
			q, numbers := threshold.Read(r.table.ID, when)
			err := exec.Run(r.ctx, q, &r.env, func(row *column.Batch) error {
				for i, number := range numbers {
					r.env.Params[number] = row.Columns[i].Clone()
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// follow records that the table reflects the transaction's view of its inputs and state.
func (r *refresh) follow() {
	followed := slices.Clone(r.inputs)
	if r.program != nil {
		for _, stage := range r.program.Stages {
			followed = append(followed, stage.Reads...)
		}
	}
	if r.isCopy() {
		followed = append(followed, r.result.ID)
	}
	slices.Sort(followed)
	for _, id := range slices.Compact(followed) {
		r.txn.Follow(r.table.ID, id)
	}
	r.next.Fingerprint = r.fingerprint
	r.txn.SetProgress(r.table.ID, r.next.marshal())
}

// admit counts the rows written to the dynamic table, and holds those that are not deletes to its constraints.
func (r *refresh) admit(id catalog.ID, rows *column.Batch, deletes []bool) error {
	if id != r.table.ID {
		return nil
	}
	r.written += int64(rows.Rows)
	if r.checks == nil {
		return nil
	}
	var kept []uint32
	for i := range rows.Rows {
		if deletes == nil || !deletes[i] {
			kept = append(kept, uint32(i))
		}
	}
	visible := column.NewBatch(r.table.Types())
	visible.AppendRows(rows, kept)
	return exec.Run(r.ctx, r.checks.Over(&plan.Data{Cols: r.checks.Input, Batch: visible}), &exec.Env{Functions: r.env.Functions}, func(results *column.Batch) error {
		for i, holds := range results.Columns {
			for row, value := range column.Values[bool](holds) {
				if !value && !holds.IsNull(row) {
					return sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", r.table.Name, r.table.Checks[i].Name)
				}
			}
		}
		return nil
	})
}

// planCache holds a view's optimised delta plans. A nil plan says that the stage has nothing to do.
type planCache struct {
	mutex sync.Mutex
	plans map[planKey]*plan.Query
}

type planKey struct {
	stage  *delta.Stage
	ticked bool
	sizes  string
}

func (c *planCache) get(key planKey, derive func() *plan.Query) *plan.Query {
	const mostPlans = 256
	c.mutex.Lock()
	defer c.mutex.Unlock()
	q, ok := c.plans[key]
	if !ok {
		if c.plans == nil || len(c.plans) == mostPlans {
			c.plans = map[planKey]*plan.Query{}
		}
		q = derive()
		c.plans[key] = q
	}
	return q
}
