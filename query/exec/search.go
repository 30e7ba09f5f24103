package exec

// A search takes its queries in batches. The queries of a batch are shared among the cores, and then all their hits are
// pushed together, so that the fetch above visits the table once for the batch.

import (
	"cmp"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

// SearchOptions are the settings of searches. A field that is 0 leaves the choice to the index or the operator.
type SearchOptions struct {
	// Width and Probes are those of scan.Neighbours.
	Width, Probes int
	// BatchRows is how many queries are searched at a time, and Parallelism into how many shares they are cut.
	BatchRows, Parallelism int
}

const (
	defaultSearchBatch = 256
	// mostHeldHits bounds the hits of one batch, unless a single query has more.
	mostHeldHits = 1 << 22
	// hitBytes is the memory of a hit: its position and score as found, and again with its query as they are pushed.
	hitBytes = 28
)

type searcher struct {
	*execution
	node   *plan.Search
	table  scan.Table
	filter searchFilter
	// count is how many rows each query wants. With math.MaxInt32 it wants all, and nothing is ranked.
	count int
	// columns are those of the input: first the ones that are passed on, then the others that the search reads.
	columns []*plan.Column
	passed  int
	args    *eval.Program
	space   *spill.Space
	hold    spill.Hold // of the hits of a batch
	// waiting has the hits that are yet to be pushed, and rows the row of the input for each.
	waiting scan.Hits
	rows    []uint32
	output  assembler
	out     sink
}

// queryBatch is some rows of the input, their arguments, and what was found for each.
type queryBatch struct {
	input, args *column.Batch
	found       []found
}

// found is the rows for one query: its hits, and then rows of padding that are not among those, up to enough in all.
type found struct {
	scan.Hits
	// matches stands in for Hits if all the rows that match a text are wanted. They are scored as they are pushed.
	matches *scan.Selection
	text    scan.TextSearch
	padding *scan.Selection
	enough  int
}

func (e *execution) search(n *plan.Search, r request, out sink) (err error) {
	own := []*plan.Column{n.Position, n.Score}
	if n.Score == nil {
		own = own[:1]
	}
	_, columns := split(r.columns, own)
	s := &searcher{execution: e, node: n, passed: len(columns), out: e.arrange(slices.Concat(columns, own), r.columns, out)}
	includeAll(&columns, plan.Reads(n.Args...).List())
	s.filter.searcher, s.filter.bound = s, includeAll(&columns, n.Filter.Bound)
	s.columns = columns
	count, err := e.rowCount(n.Count, math.MaxInt32, sqlerr.InvalidRowCountInLimit, "LIMIT")
	if err != nil || count == 0 {
		return err
	}
	if s.table, err = e.open(n.Source); err != nil {
		return err
	}
	if s.count = int(count); count >= s.table.Rows() {
		s.count = math.MaxInt32
	}
	if s.args, err = eval.Compile(n.Args, columns, e.Functions, e.Params); err != nil {
		return err
	}
	s.space = e.newSpace("a search")
	defer e.closeSpace(n, s.space)
	s.hold = s.space.Hold()
	if values, ok := n.Input.(*plan.Values); ok && len(values.Rows) == 1 && len(columns) == 0 {
		return s.searchBatch(&column.Batch{Rows: 1})
	}
	return s.searchInput()
}

// searchInput keeps the whole input first, since a sink may neither run operators nor start workers.
func (s *searcher) searchInput() error {
	chunks, err := s.collect(s.space, func(out sink) error { return s.run(s.node.Input, request{columns: s.columns}, out) })
	if err != nil {
		return err
	}
	step := min(cmp.Or(s.Search.BatchRows, defaultSearchBatch), max(mostHeldHits/min(s.count, int(s.table.Rows())+1), 1))
	for step > 1 && !s.hold.Try(s.bytesFor(step)) {
		step /= 2
	}
	var reader spill.Reader
	for _, chunk := range chunks {
		b, err := reader.Read(chunk)
		if err != nil {
			return err
		}
		if err := s.pushSliced(0, b, step, func(_ int, b *column.Batch) error { return s.searchBatch(b) }); err != nil {
			return err
		}
	}
	return nil
}

// bytesFor returns the memory that the hits of some queries take. Rows that are not ranked are held as bits.
func (s *searcher) bytesFor(queries int) int {
	if s.count == math.MaxInt32 {
		return queries * int(s.table.Rows()/8)
	}
	return queries * s.wanted() * hitBytes
}

func (s *searcher) searchBatch(input *column.Batch) (err error) {
	if err := s.hold.Need(s.bytesFor(input.Rows)); err != nil {
		return err
	}
	b := &queryBatch{input: input, found: make([]found, input.Rows)}
	if b.args, err = s.args.Eval(input); err != nil {
		return err
	}
	if err := s.filter.prepare(input.Rows); err != nil {
		return err
	}
	shares := min(cmp.Or(s.Search.Parallelism, s.workers), input.Rows)
	err = s.parallel(shares, func(_, share int) error {
		lo, hi := input.Rows*share/shares, input.Rows*(share+1)/shares
		if len(s.filter.bound) == 0 {
			return s.find(b, lo, hi, s.filter.shared)
		}
		for row := lo; row < hi; row++ {
			if err := cmp.Or(s.find(b, row, row+1, s.filter.forRow(input, row)), s.check()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.push(b)
}

// find searches for some rows of a batch that have the same filter.
func (s *searcher) find(b *queryBatch, lo, hi int, filter *rowFilter) (err error) {
	if s.node.Space != nil {
		return s.findNearest(b, lo, hi, filter)
	}
	for row := lo; row < hi && err == nil; row++ {
		err = s.findText(&b.found[row], b.args, row, filter)
	}
	return err
}

// wanted is how many rows to ask an index for. One more than the count shows whether the last has a tie.
func (s *searcher) wanted() int {
	if s.node.Ties {
		return s.count + 1
	}
	return s.count
}

// withTies asks for ever more rows until the last is worse than the one at the count.
func (s *searcher) withTies(hits scan.Hits, top func(k int) (scan.Hits, error)) (_ scan.Hits, err error) {
	for k := s.wanted(); err == nil && s.node.Ties && len(hits.Scores) == k && hits.Scores[k-1] == hits.Scores[s.count-1]; {
		k *= 4
		hits, err = top(k)
	}
	end := min(s.count, len(hits.Scores))
	for end < len(hits.Scores) && hits.Scores[end] == hits.Scores[end-1] {
		end++
	}
	return scan.Hits{Positions: hits.Positions[:end], Scores: hits.Scores[:end]}, err
}

// vectorTable is a table with vector indexes, which can list the rows that they do not rank.
type vectorTable interface {
	scan.VectorSearcher
	Unranked(index *catalog.Index) (*scan.Selection, error)
}

func (s *searcher) findNearest(b *queryBatch, lo, hi int, filter *rowFilter) error {
	index, ok := s.table.(vectorTable)
	if !ok {
		return sqlerr.New(sqlerr.InternalError, "a vector search of a table that has no such index")
	}
	request := scan.Neighbours{Index: s.node.Index, K: s.wanted(), Width: s.Search.Width, Probes: s.Search.Probes, Filter: filter.Filter}
	for i, option := range []*int{&request.Width, &request.Probes, &request.Refine}[:len(b.args.Columns)-1] {
		*option = cmp.Or(int(column.Values[int32](b.args.Columns[i+1])[lo]), *option)
	}
	var rows []int
	for row := lo; row < hi; row++ {
		query, err := s.queryVector(b.args.Columns[0], row)
		if query != nil && s.count < math.MaxInt32 {
			rows, request.Queries = append(rows, row), append(request.Queries, query)
		} else if err == nil {
			err = s.padWith(&b.found[row], filter, false)
		}
		if err != nil {
			return err
		}
	}
	if len(rows) == 0 {
		return nil
	}
	unranked, err := s.unranked(index, filter)
	if err != nil {
		return err
	}
	hits, err := index.Nearest(s.ctx, request)
	for i := 0; i < len(rows) && err == nil; i++ {
		f := &b.found[rows[i]]
		f.Hits, err = s.withTies(hits[i], func(k int) (scan.Hits, error) {
			again := request
			again.Queries, again.K = request.Queries[i:i+1], k
			more, err := index.Nearest(s.ctx, again)
			return append(more, scan.Hits{})[0], err
		})
		if n := len(f.Scores); unranked != nil {
			f.padding, f.enough = unranked, math.MaxInt32
		} else if err == nil && (n < s.count || s.node.Space.ZeroIsOrthogonal && f.Scores[n-1] >= 1) {
			err = s.pad(f, filter, !s.node.Ties && !s.node.Space.Cosine)
		}
	}
	return err
}

// unranked returns the rows that pass and that the index may not rank, or nil unless the search asks for them.
func (s *searcher) unranked(index vectorTable, filter *rowFilter) (*scan.Selection, error) {
	if !s.node.Space.Unranked {
		return nil, nil
	}
	rows, err := index.Unranked(s.node.Index)
	if err != nil {
		return nil, err
	}
	return filter.keep(rows)
}

// queryVector returns what to ask the index for. All vectors are equally far from NULL, and from zero under the cosine, so
// the neighbours of any other vector serve for those. If ties are wanted it returns nil, for every row.
func (s *searcher) queryVector(v *column.Vector, row int) ([]float32, error) {
	space := s.node.Space
	if !v.IsNull(row) {
		if err := vectorfn.Check(v, row, space.Dimensions); err != nil {
			return nil, sqlerr.Prefix(err, "search of index %q", s.node.Index.Name)
		}
		if query := v.Floats(row); !space.Cosine || slices.ContainsFunc(query, func(f float32) bool { return f != 0 }) {
			return query, nil
		}
	}
	if s.node.Ties {
		return nil, nil
	}
	return slices.Repeat([]float32{1}, space.Dimensions), nil
}

func (s *searcher) findText(f *found, args *column.Batch, row int, filter *rowFilter) error {
	index, ok := s.table.(scan.TextSearcher)
	if !ok {
		return sqlerr.New(sqlerr.InternalError, "a text search of a table that has no such index")
	}
	if !args.Columns[0].IsNull(row) {
		search, err := index.SearchText(s.ctx, s.node.Index, cloneTextQuery(textQueryAt(args.Columns, row)))
		if err != nil {
			return err
		}
		if err := s.rankText(f, search, filter); err != nil {
			return err
		}
	}
	if len(f.Positions) < s.count {
		return s.pad(f, filter, !s.node.Ties)
	}
	return nil
}

func (s *searcher) rankText(f *found, search scan.TextSearch, filter *rowFilter) (err error) {
	if s.count == math.MaxInt32 {
		if f.matches, err = search.Matches(s.ctx); err == nil {
			f.text = search
			f.matches, err = filter.keep(f.matches)
		}
		return err
	}
	top := func(k int) (scan.Hits, error) { return search.Top(s.ctx, k, filter.Filter) }
	if f.Hits, err = top(s.wanted()); err == nil {
		f.Hits, err = s.withTies(f.Hits, top)
	}
	return err
}

// pad adds the rows that the index does not rank, if they are of use.
func (s *searcher) pad(f *found, filter *rowFilter, alike bool) error {
	useful, err := eval.Constant(s.node.Pad, s.Functions, s.Params)
	if err != nil || useful.IsNull(0) || !column.Values[bool](useful)[0] {
		return err
	}
	return s.padWith(f, filter, alike)
}

// padWith adds rows that pass the filter: any few if they are alike to the sort above, and otherwise all.
func (s *searcher) padWith(f *found, filter *rowFilter, alike bool) (err error) {
	if f.enough = math.MaxInt32; alike {
		f.enough = s.count
	}
	f.padding, err = filter.some(f.enough)
	return err
}
