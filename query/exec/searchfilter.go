package exec

// A search's conditions are given to the index in two forms: a test of candidates, which is cheap if most rows pass,
// and a plan for all the rows that pass. The index may call for that plan from any worker, so it runs as a statement of
// its own, on the same tables.

import (
	"errors"
	"math"
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// narrowFilter is the share of rows below which a filter is resolved before the search.
	narrowFilter = 0.02
	// sharedFilterQueries is the number of queries from which that pays for any filter.
	sharedFilterQueries = 32
)

// searchFilter is the filter of all the queries of a search.
type searchFilter struct {
	*searcher
	// bound has the places in the input of the columns that conditions read.
	bound []int
	// among is nil for all rows.
	among *scan.Selection
	// conds are those that among does not settle, over the columns of tested.
	conds  []plan.Expr
	tested *plan.Scan
	// shared is the filter of every query if nothing is bound. It is nil until the first batch.
	shared *rowFilter
	// nested guards the execution's profile while plans run within the search.
	nested sync.Mutex
}

// rowFilter is the filter of some queries.
type rowFilter struct {
	scan.Filter
	of      *searchFilter
	params  []*column.Vector
	testers sync.Pool

	resolving sync.Once
	resolved  *scan.Selection
	failure   error
}

// tester returns the places of the positions whose rows pass.
type tester = func(positions []int64) ([]uint32, error)

// prepare computes what a batch of queries has in common.
func (f *searchFilter) prepare(queries int) (err error) {
	if f.shared != nil {
		return nil
	}
	if among := f.node.Filter.Among; among.Root != nil {
		f.among, err = selectionOf(math.MaxInt32, func(emit func(*column.Batch) error) error {
			return f.query(among, func(_ int, b *column.Batch) error { return emit(b) })
		})
		if err != nil {
			return err
		}
	}
	filter := &f.node.Filter
	f.conds, f.tested = filter.Conds, &plan.Scan{IDs: filter.IDs, Cols: filter.Cols}
	if err := f.useIndexes(); err != nil {
		return err
	}
	f.shared = f.newFilter(f.Params)
	if f.shared.Test != nil && len(f.bound) == 0 && (f.shared.Selectivity < narrowFilter || queries >= sharedFilterQueries) {
		rows, err := f.shared.resolve()
		f.shared.Filter = scan.Filter{Rows: rows}
		return err
	}
	return nil
}

// useIndexes settles the conditions that scalar indexes serve, if they are the same for every query.
func (f *searchFilter) useIndexes() error {
	filter, ok := f.node.Filter.Passing.Root.(*plan.Filter)
	if !ok || len(f.bound) > 0 || f.among != nil {
		return nil
	}
	table, ok := filter.Input.(*plan.Scan)
	if !ok || !table.Access.Searches() {
		return nil
	}
	among, rest, err := f.selectByIndex(table, filter.Conds)
	if among != nil {
		f.among, f.conds, f.tested = among, rest, table
		if counts := f.measures(filter); counts != nil {
			counts.Rows = among.Len()
		}
	}
	return err
}

// forRow returns the filter of one row of the input.
func (f *searchFilter) forRow(input *column.Batch, row int) *rowFilter {
	params := make([]*column.Vector, f.node.Filter.FirstParam, f.node.Filter.FirstParam+len(f.bound))
	copy(params, f.Params)
	for _, place := range f.bound {
		value := column.New(input.Columns[place].Type)
		value.AppendRow(input.Columns[place], row)
		params = append(params, value)
	}
	return f.newFilter(params)
}

func (f *searchFilter) newFilter(params []*column.Vector) *rowFilter {
	r := &rowFilter{Filter: scan.Filter{Rows: f.among}, of: f, params: params}
	if len(f.conds) > 0 {
		r.Test, r.Selectivity, r.Resolve = r.test, f.node.Filter.Selectivity, r.resolve
	}
	return r
}

func (r *rowFilter) test(positions []int64, pass []bool) (err error) {
	passing, _ := r.testers.Get().(tester)
	if f := r.of; passing == nil {
		env := *f.Env
		env.Params = r.params
		if passing, err = (&execution{Env: &env, ctx: f.ctx}).testOf(f.table, f.tested, f.conds); err != nil {
			return err
		}
	}
	defer r.testers.Put(passing)
	clear(pass[:len(positions)])
	for lo := 0; lo < len(positions); lo += column.BatchRows {
		rows, err := passing(positions[lo:min(lo+column.BatchRows, len(positions))])
		if err != nil {
			return err
		}
		for _, row := range rows {
			pass[lo+int(row)] = true
		}
	}
	return nil
}

// resolve returns all the rows that pass.
func (r *rowFilter) resolve() (*scan.Selection, error) {
	r.resolving.Do(func() {
		switch among := r.of.among; {
		case among == nil:
			r.resolved, r.failure = r.passing(math.MaxInt32)
		case len(r.of.conds) == 0:
			r.resolved = among
		default:
			if r.resolved, r.failure = r.passing(math.MaxInt32); r.failure == nil {
				r.resolved = r.resolved.And(among)
			}
		}
	})
	return r.resolved, r.failure
}

// some returns at least so many of the rows that pass, or all of them.
func (r *rowFilter) some(enough int) (*scan.Selection, error) {
	if r.Rows == nil && r.Test == nil && enough < math.MaxInt32 {
		return r.passing(enough)
	}
	return r.resolve()
}

// keep returns those of some rows that pass.
func (r *rowFilter) keep(rows *scan.Selection) (*scan.Selection, error) {
	if r.Rows != nil {
		rows = rows.And(r.Rows)
	}
	if r.Test == nil {
		return rows, nil
	}
	var kept selectionBuilder
	pass := make([]bool, min(rows.Len(), column.BatchRows))
	for positions := range batchesOf(rows) {
		if err := r.Test(positions, pass); err != nil {
			return nil, err
		}
		for i, position := range positions {
			if pass[i] {
				kept.add(position)
			}
		}
	}
	return kept.finish(), nil
}

// passing runs the plan of the conditions until it has enough rows.
func (r *rowFilter) passing(enough int) (*scan.Selection, error) {
	f := r.of
	env := *f.Env
	if env.Params = r.params; len(f.bound) > 0 {
		env.Workers = 1
	}
	env.Open = f.open
	if env.Profile != nil {
		env.Profile = plan.Profile{}
		defer f.addProfile(env.Profile)
	}
	return selectionOf(enough, func(emit func(*column.Batch) error) error { return Run(f.ctx, f.node.Filter.Passing, &env, emit) })
}

func (f *searchFilter) addProfile(profile plan.Profile) {
	f.nested.Lock()
	defer f.nested.Unlock()
	for node, m := range profile {
		total := f.measures(node)
		total.Rows, total.Time, total.BytesRead = total.Rows+m.Rows, total.Time+m.Time, total.BytesRead+m.BytesRead
		total.GranulesRead, total.GranulesSkipped = total.GranulesRead+m.GranulesRead, total.GranulesSkipped+m.GranulesSkipped
	}
}

// selectionOf gathers the positions that a plan emits, perhaps concurrently, until it has enough.
func selectionOf(enough int, run func(emit func(*column.Batch) error) error) (*scan.Selection, error) {
	var (
		mutex    sync.Mutex
		selected selectionBuilder
		full     stop
	)
	err := run(func(b *column.Batch) error {
		mutex.Lock()
		defer mutex.Unlock()
		if selected.add(column.Values[int64](b.Columns[0])...); enough < math.MaxInt32 {
			if enough -= b.Rows; enough <= 0 {
				return &full
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, &full) {
		return nil, err
	}
	return selected.finish(), nil
}
