// Package rewrite answers queries on tables from the mirrors and dynamic tables that are defined on them.
//
// A mirror of a lake table answers from the snapshot that it was last refreshed to (lake.go). Otherwise a rewrite
// never changes an answer. A dynamic table is used only in versions in which it is current, and only if its rows
// are a function of those of its inputs: not of the time, of the order of their arrival, or of another time zone.
// So one whose partitions can freeze is never used.
package rewrite

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// Rewriter remembers the definitions of the latest catalog that it has seen. The zero value is ready, and it is safe
// for concurrent use.
type Rewriter struct {
	mutex   sync.Mutex
	catalog *catalog.Catalog
	// readers has, for each table, the dynamic tables that name it and allow rewriting.
	readers map[catalog.ID][]func() *definition
	// mirrors has all the mirrors of each table.
	mirrors map[catalog.ID][]*catalog.Table
	// compiled has the same by their own IDs, for the next catalog to keep those that it leaves alone.
	compiled map[catalog.ID]func() *definition
}

// Options has the session's settings.
type Options struct {
	// Mirrors and Others say which dynamic tables may be used.
	Mirrors, Others bool
	// FetchBack lets a mirror answer for columns that only its lake, or its cold source, has.
	FetchBack bool
	Zone      *time.Location
	// Readable says whether the query may read a dynamic table. No other is used, or mentioned.
	Readable func(*catalog.Table) bool
	// Failure says why a dynamic table's refreshes fail, or returns nil.
	Failure func(catalog.ID) error
	// Open gives the statistics by which paths to a lake table are compared.
	Open optimize.Opener
}

// Result is a query after rewriting, which may have left it as it was.
type Result struct {
	Query plan.Query
	// Used says that some dynamic table answers a part of it.
	Used bool
	// Answering lists those that do.
	Answering []catalog.ID
	// Optimized is the plan of Query, if it took planning to choose.
	Optimized *plan.Query
	// Mirrors lists those that stand in for lake tables. Those of one table have the same snapshot of it.
	Mirrors []*catalog.Table
	// Passed lists the mirrors of the query's tables that are not used.
	Passed []Passed
	// Literal says that a dynamic table on the query's tables has conditions, so that what the query matches depends on
	// the values of its constants.
	Literal bool
	// matched lists the dynamic tables that could answer a part of the query.
	matched []choice
	failure func(catalog.ID) error
}

// Passed says why a mirror is not used.
type Passed struct {
	Mirror *catalog.Table
	Reason string
}

type choice struct {
	*definition
	current bool
}

// Valid reports whether the rewrite holds, and is still the one that would be made, in another version of the same
// catalog.
func (r *Result) Valid(version *mirror.Version) bool {
	return !slices.ContainsFunc(r.matched, func(c choice) bool { return (c.unready(version, r.failure) == "") != c.current }) &&
		Agree(version, r.Mirrors)
}

// Query replaces each largest part of a bound query that a current dynamic table can answer.
func (r *Rewriter) Query(q plan.Query, version *mirror.Version, options Options) (*Result, error) {
	readers, mirrors := r.readersIn(version.Catalog())
	p := problem{version: version, options: options, candidates: candidates(q, readers, version, options)}
	best := &search{Result: &Result{Query: q}}
	if len(p.candidates) > 0 {
		var err error
		if p.query, err = optimize.Normalize(q); err != nil {
			return nil, err
		}
		if best, err = p.choose(); err != nil {
			return nil, err
		}
	}
	best.Used, best.Answering, best.Passed = best.used != nil, best.used, best.passed(q, mirrors, options)
	return best.Result, nil
}

// candidates returns the usable dynamic tables on the tables that a query scans, smallest first. Of the mirrors of
// lake tables, those with the newest snapshot come first.
func candidates(q plan.Query, readers map[catalog.ID][]func() *definition, version *mirror.Version, options Options) []*definition {
	if len(readers) == 0 {
		return nil
	}
	var found []*definition
	plan.Walk(q.Root, func(n plan.Node) {
		if table, ok := n.(*plan.Scan); ok {
			for _, compiled := range readers[table.Table.ID] {
				if d := compiled(); d != nil && d.suits(options) && !slices.Contains(found, d) {
					found = append(found, d)
				}
			}
		}
	})
	slices.SortStableFunc(found, func(a, b *definition) int {
		return cmp.Or(cmp.Compare(b.committed(version), a.committed(version)),
			cmp.Compare(version.Table(a.table.ID).Rows(), version.Table(b.table.ID).Rows()), len(a.outputs)-len(b.outputs))
	})
	return found
}

func (r *Rewriter) readersIn(c *catalog.Catalog) (map[catalog.ID][]func() *definition, map[catalog.ID][]*catalog.Table) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.catalog == c {
		return r.readers, r.mirrors
	}
	same, earlier := bind.Compare(cmp.Or(r.catalog, c), c), r.compiled
	r.catalog, r.readers, r.compiled = c, map[catalog.ID][]func() *definition{}, map[catalog.ID]func() *definition{}
	r.mirrors = map[catalog.ID][]*catalog.Table{}
	for _, t := range c.Tables() {
		if t.Mirrors != 0 {
			r.mirrors[t.Mirrors] = append(r.mirrors[t.Mirrors], t)
		}
		if t.Kind != catalog.Dynamic || !t.Flag("allowed_to_rewrite_query", true) || t.Options["auto_refresh_partition_active_time"] != "" || t.Storage.TimeToLive > 0 {
			continue
		}
		compiled := earlier[t.ID]
		if compiled == nil || !same.Query(t) {
			compiled = sync.OnceValue(func() *definition { return define(c, t) })
		}
		r.compiled[t.ID] = compiled
		for _, use := range t.Query.Uses {
			r.readers[use.Table] = append(r.readers[use.Table], compiled)
		}
	}
	return r.readers, r.mirrors
}

// problem is a normalised query and the dynamic tables that might serve it.
type problem struct {
	query      plan.Query
	version    *mirror.Version
	options    Options
	candidates []*definition
}

// search is one rewrite of a problem.
type search struct {
	*problem
	*Result
	steering
	shared map[*plan.Query]*plan.Query
	// fetchBacks lists the uses that are given to fetch-back.
	fetchBacks []fetchBack
	cost       float64
	// used has the dynamic tables that answer, and reasons what kept each of the others from it.
	used    []catalog.ID
	reasons map[catalog.ID]string
}

func (p *problem) search(way steering) *search {
	s := &search{problem: p, Result: &Result{failure: p.options.Failure}, steering: way}
	s.shared, s.reasons = map[*plan.Query]*plan.Query{}, map[catalog.ID]string{}
	s.Query = plan.Query{Root: s.node(p.query.Root, plan.SetOf(p.query.Output...)), Output: p.query.Output}
	return s
}

// node rewrites n, of whose columns the nodes above read those in needed.
func (s *search) node(n plan.Node, needed *plan.ColumnSet) plan.Node {
	if optimize.PinnedByKey(n) != nil {
		return n
	}
	if answer := s.answer(n, plan.SetOf(n.Columns()...).Within(needed)); answer != nil {
		return answer
	}
	if shared, ok := n.(*plan.Shared); ok {
		q := shared.Query
		if s.shared[q] == nil {
			s.shared[q] = &plan.Query{Root: s.node(q.Root, plan.SetOf(q.Output...)), Output: q.Output}
		}
		return &plan.Shared{Name: shared.Name, Query: s.shared[q], Cols: shared.Cols}
	}
	below := plan.Uses(n)
	below.Add(needed.List()...)
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return s.node(input, below) })
}

func (s *search) answer(n plan.Node, columns []*plan.Column) plan.Node {
	query := blockOf(n)
	// A look-up by primary key beats a scan of any table that could stand in for it.
	if query == nil || query.byKey {
		return nil
	}
	for _, d := range s.candidates {
		if s.Literal = s.Literal || d.hasConstants; d.ofLake || slices.Contains(s.shunned, d) {
			continue
		}
		answer := d.filterAndProject(query, columns)
		if _, groups := n.(*plan.Aggregate); groups && answer == nil {
			answer = d.regroup(query.leaves[0])
		}
		if answer != nil && s.ready(d) {
			s.used = append(s.used, d.table.ID)
			return answer
		}
	}
	return s.answerForMirrored(query, columns)
}

// ready reports whether a dynamic table that could answer may do so now.
func (s *search) ready(d *definition) bool {
	if reason := s.changesTextSearch(d); reason != "" {
		s.reasons[d.table.ID] = reason
		return false
	}
	reason := d.unready(s.version, s.failure)
	if s.matched = append(s.matched, choice{d, reason == ""}); reason != "" {
		s.reasons[d.table.ID] = reason
	}
	return reason == ""
}
