package bind

// vector_search, full_text_search and hybrid_search are written as the queries that they stand for: each route is
// ORDER BY and LIMIT over a scan, and a hybrid search sums what its routes give each row. So they reach mirrors and
// indexes as any query does. What differs is that a WHERE on their rows is applied before the LIMIT.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

const (
	scoreColumn = "__paimon_search_score"
	// rankOffset is the constant of reciprocal rank fusion.
	rankOffset = 60
	maxRoutes  = 64
)

// searchParameters names the parameters of each search function. The first ones are required.
var searchParameters = map[string]struct {
	names    []string
	required int
}{
	"vector_search":    {[]string{"table_name", "column_name", "query_vector", "limit", "options"}, 4},
	"full_text_search": {[]string{"table_name", "column_name", "query", "limit"}, 4},
	"hybrid_search":    {[]string{"table_name", "vector_routes", "text_routes", "limit", "ranker"}, 4},
}

var bestFirst = column.Order{Descending: true}

// searchItem is a search function in FROM.
type searchItem struct {
	*scope
	scan *plan.Scan
	// fields are the scan's columns under the names that the statement knows.
	fields []*field

	node     plan.Node
	relation *relation
	// row has the item's column for each of the scan's.
	row []*plan.Column
	// filters has the filter under each route's LIMIT, with the route's column for each of the scan's.
	filters []routeFilter
}

type routeFilter struct {
	*plan.Filter
	row []*plan.Column
}

// route is one ranking of a table's rows.
type route struct {
	// column is the place in the scan of the column that is searched.
	column int
	// key ranks a row by that column's value, in the order. score turns the key into a score that is greater for better rows.
	key           func(value plan.Expr) plan.Expr
	order         column.Order
	score         func(key plan.Expr) plan.Expr
	limit, weight plan.Expr
	// conds spare a search that can find nothing.
	conds []plan.Expr
}

// searchCall returns the call of a search function that an item of FROM is, or nil.
func searchCall(n *pg.RangeFunction) *pg.FuncCall {
	for _, f := range tableFunctions(n) {
		call := f.call.GetFuncCall()
		if _, searches := searchParameters[builtinName(call.GetFuncname())]; !searches {
			continue
		}
		if len(n.Functions) > 1 || n.Ordinality || len(f.definitions) > 0 || !isPlainCall(call) {
			unsupported(call.Location, "%s with ROWS FROM, WITH ORDINALITY, a column definition list or an aggregate's clauses", builtinName(call.Funcname))
		}
		return call
	}
	return nil
}

func (s *scope) searchItem(call *pg.FuncCall, alias *pg.Alias) *fromItem {
	name := builtinName(call.Funcname)
	args := searchArguments(name, call)
	s.clause = clause{name: "the arguments of " + name}
	item := s.newSearchItem(args[0])
	limit := item.count(args[3])
	var score *plan.Column
	switch name {
	case "vector_search":
		score = item.single(item.vectorRoute(args[1], args[2], args[4], limit))
	case "full_text_search":
		score = item.single(item.textRoute(args[1], args[2], limit))
	default:
		score = item.fuse(item.routes(args[1], args[2], limit), rankerOf(args[4]), limit)
	}
	r, names := &relation{alias: name}, renaming(item.scan.Cols, item.row)
	for _, f := range item.fields {
		r.fields = append(r.fields, &field{name: f.name, expr: names.Expr(f.expr), origin: f.origin, read: f.read})
	}
	r.fields = append(r.fields, &field{name: scoreColumn, expr: score})
	item.relation, s.searches = r, append(s.searches, item)
	return &fromItem{node: item.node, order: []plan.SortKey{{Column: score, Order: bestFirst}}, namespace: s.addRelation(r, alias)}
}

// newSearchItem binds the table as FROM would, but leaves its name out of sight.
func (s *scope) newSearchItem(argument *pg.Node) *searchItem {
	name := tableNamed(argument)
	from := s.tableItem(name)
	table := from.relations[0].table
	if table.Kind == catalog.View || table.Kind == catalog.System {
		fail(name.Location, sqlerr.WrongObjectType, `"%s" cannot be searched, since it is not a stored table or a lake table`, table.Name)
	}
	s.relations = s.relations[:len(s.relations)-1]
	return &searchItem{scope: s, scan: from.node.(*plan.Scan), fields: from.fields}
}

// rank returns the best rows of a route, with their score. Ties, if not nil, orders rows that are equally good.
func (item *searchItem) rank(r route, input plan.Node, row []*plan.Column, ties *plan.Column) (plan.Node, *plan.Column) {
	filter := &plan.Filter{Input: input, Conds: r.conds}
	item.filters = append(item.filters, routeFilter{filter, row})
	keyed := plan.Extend(filter)
	key := keyed.Add(r.key(row[r.column]))
	sort := &plan.Sort{Input: keyed, Keys: []plan.SortKey{{Column: key, Order: r.order}}}
	if ties != nil {
		sort.Keys = append(sort.Keys, plan.SortKey{Column: ties})
	}
	var best plan.Node = &plan.Limit{Input: sort, Count: r.limit}
	if r.score == nil {
		sort.Input = plan.Where(keyed, plan.Apply(">", key, float8(0)))
		return best, key
	}
	scored, score := plan.Extend(plan.Where(best, plan.NotNull(key))), plan.NewColumn(scoreColumn, types.Float4.Type())
	scored.Define(score, plan.CastTo(r.score(key), score.DataType))
	return scored, score
}

func (item *searchItem) single(r route) (score *plan.Column) {
	item.row = item.scan.Cols
	item.node, score = item.rank(r, item.scan, item.row, nil)
	return score
}

// ranker gives a route's rows what they add to their fused score, before the route's weight.
type ranker func(window *plan.Window, score *plan.Column) plan.Expr

var rankers = map[string]ranker{
	"rrf": reciprocalRank(rankOffset),
	"mrr": reciprocalRank(0),
	"weighted_score": func(window *plan.Window, score *plan.Column) plan.Expr {
		wide := func(e plan.Expr) plan.Expr { return plan.CastTo(e, types.Float8.Type()) }
		least, most := wide(overPartition(window, "min", score)), wide(overPartition(window, "max", score))
		return plan.If(plan.Apply(">", most, least), plan.Apply("/", plan.Apply("-", wide(score), least), plan.Apply("-", most, least)), float8(1))
	},
}

func reciprocalRank(offset float64) ranker {
	return func(window *plan.Window, _ *plan.Column) plan.Expr {
		number := numbering("row_number")
		window.Funcs = append(window.Funcs, number)
		return plan.Apply("/", float8(1), plan.Apply("+", float8(offset), number.Result))
	}
}

// overPartition makes a window that is still being built yield an aggregate of each whole partition.
func overPartition(window *plan.Window, name string, arg *plan.Column) *plan.Column {
	f, err := aggregate.Resolve(name, []types.Type{arg.DataType})
	check(err, nowhere)
	call := plan.WindowCall{Result: plan.NewColumn(name, f.Result), Aggregate: f, Args: []*plan.Column{arg}}
	call.Frame.End.Kind = plan.UnboundedFollowing
	window.Funcs = append(window.Funcs, call)
	return call.Result
}

// fuse ranks the rows that any route finds by the sum of what the routes give them. The routes read one numbered scan,
// so that they agree on which row is which whatever table stands in for it.
func (item *searchItem) fuse(routes []route, share ranker, limit plan.Expr) *plan.Column {
	number := numbering("row_number")
	numbered := &plan.Query{Root: &plan.Window{Input: item.scan, Funcs: []plan.WindowCall{number}}, Output: append(slices.Clip(item.scan.Cols), number.Result)}
	width := len(item.scan.Cols)
	found := plan.UnionOf(mapped(routes, func(r route) plan.Query {
		rows := plan.Share(plan.NumberedRows, numbered)
		item.spend(width)
		best, score := item.rank(r, rows, rows.Cols[:width], rows.Cols[width])
		window := &plan.Window{Input: best, Order: []plan.SortKey{{Column: score, Order: bestFirst}, {Column: rows.Cols[width]}}}
		value := plan.Apply("*", r.weight, share(window, score))
		project := plan.Keep(window, rows.Cols...)
		project.Add(value)
		return plan.Query{Root: project, Output: project.Cols}
	})...)
	identity, first := found.Output[width], numbering("row_number")
	window := &plan.Window{Input: found.Root, Partition: []*plan.Column{identity}, Funcs: []plan.WindowCall{first}}
	sum := overPartition(window, "sum", found.Output[width+1])
	fused, score := plan.Extend(plan.Where(window, plan.Apply("<=", first.Result, plan.Bigint(1)))), plan.NewColumn(scoreColumn, types.Float4.Type())
	fused.Define(score, plan.CastTo(sum, score.DataType))
	item.row = found.Output[:width]
	item.node = &plan.Limit{Input: &plan.Sort{Input: fused, Keys: []plan.SortKey{{Column: score, Order: bestFirst}, {Column: identity}}}, Count: limit}
	return score
}

func renaming(from, to []*plan.Column) plan.Renaming {
	names := plan.Renaming{}
	for i, c := range from {
		names[c] = to[i]
	}
	return names
}

func float8(f float64) *plan.Const { return &plan.Const{Value: column.Of(types.Float8.Type(), f)} }

// preFilter moves under the level's searches the conditions of WHERE that are on their tables, and returns the others.
func (s *scope) preFilter(from plan.Node, cond plan.Expr) []plan.Expr {
	return slices.DeleteFunc(plan.Conjuncts(cond), func(cond plan.Expr) bool {
		reads := plan.SetOf(plan.Reads(cond).Within(plan.SetOf(from.Columns()...))...)
		for _, item := range s.searches {
			if item.relation.side == nil && !volatileExpr(cond) && reads.HasAny(item.row) && item.sees(from).HasAll(reads.List()) {
				for _, filter := range item.filters {
					filter.Conds = append(filter.Conds, renaming(item.row, filter.row).Expr(cond))
				}
				return true
			}
		}
		return false
	})
}

// sees returns the columns of FROM that the item's filters may read: the table's, and those to its left if it is lateral.
func (item *searchItem) sees(from plan.Node) *plan.ColumnSet {
	columns := plan.SetOf(item.row...)
	for join, ok := from.(*plan.Join); ok; join, ok = join.Left.(*plan.Join) {
		if join.Right == item.node && join.Lateral {
			columns.Add(join.Left.Columns()...)
		}
	}
	return columns
}

// withOptions returns a distance function that takes the settings of a search as further arguments. It is stable, as
// its use asks for an answer that may depend on an index.
func withOptions(f *function.Function, options int) *function.Function {
	extended := *f
	extended.Args, extended.Volatility = slices.Concat(f.Args, slices.Repeat([]types.Type{types.Int4.Type()}, options)), function.Stable
	return &extended
}
