package bind

// The arguments of the search functions, as Paimon has them. Names and options are constants, and are read from the
// tree; named_struct and map have a meaning only here.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/settings"
)

// searchArguments returns the argument for each parameter, or nil.
func searchArguments(name string, call *pg.FuncCall) []*pg.Node {
	parameters, names := searchParameters[name], argumentNames(call)
	args, fits := make([]*pg.Node, 5), len(call.Args) <= len(parameters.names)
	for i, arg := range call.Args {
		if names != nil && names[i] != "" {
			i, arg = slices.Index(parameters.names, names[i]), arg.GetNamedArgExpr().Arg
		}
		if fits = fits && i >= 0 && args[i] == nil; fits {
			args[i] = arg
		}
	}
	if !fits || slices.Contains(args[:parameters.required], nil) {
		raise(sqlerr.New(sqlerr.UndefinedFunction, "the arguments do not fit function %s", name).
			WithHint("It takes %s.", strings.Join(parameters.names, ", ")).At(call.Location))
	}
	return args
}

// constantText returns a string or a number as it is written.
func constantText(node *pg.Node, what string) string {
	switch value := cmp.Or(node.GetTypeCast().GetArg(), node).GetAConst().GetVal().(type) {
	case *pg.A_Const_Sval:
		return value.Sval.Sval
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		return value.Fval.Fval
	}
	fail(location(node), sqlerr.InvalidParameterValue, "%s must be a constant string", what)
	return ""
}

func isAbsent(node *pg.Node) bool {
	return node == nil || cmp.Or(node.GetTypeCast().GetArg(), node).GetAConst().GetIsnull()
}

func tableNamed(node *pg.Node) *pg.RangeVar {
	text := constantText(node, "the name of the table")
	parts, ok := settings.SplitNames(text, ".")
	if !ok || len(parts) == 0 || len(parts) > 3 {
		fail(location(node), sqlerr.InvalidName, `"%s" is not the name of a table`, text)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return &pg.RangeVar{Catalogname: parts[0], Schemaname: parts[1], Relname: parts[2], Inh: true, Location: location(node)}
}

// searched returns the place in the scan of the column that an argument names.
func (item *searchItem) searched(node *pg.Node) int {
	name, at := constantText(node, "the name of the column"), location(node)
	f := cmp.Or(findField(item.fields, name, at), findField(item.fields, strings.ToLower(name), at))
	if f == nil {
		fail(at, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, item.scan.Table.Name)
	}
	return slices.Index(plan.Exprs(item.scan.Cols), f.use())
}

func (item *searchItem) count(node *pg.Node) plan.Expr {
	limit := item.demand(item.expr(node), types.Int8, "limit", node)
	if !readsNothing(limit) {
		unsupported(location(node), "a search whose limit reads a column or a subquery")
	}
	if n := node.GetAConst(); n.GetIsnull() || n.GetIval() != nil && n.GetIval().Ival < 1 {
		fail(location(node), sqlerr.InvalidParameterValue, "the limit of a search must be positive")
	}
	return limit
}

func (item *searchItem) textRoute(name, query *pg.Node, limit plan.Expr) route {
	r := route{column: item.searched(name), order: bestFirst, limit: limit}
	if c := item.scan.Cols[r.column]; c.DataType.IsArray || c.DataType.Kind.Info().Category != 'S' {
		fail(location(name), sqlerr.DatatypeMismatch, `a text search needs a column of text, but "%s" is %s`, c.Name, c.DataType)
	}
	text, absent := item.demand(asQuery(item.expr(query)), types.Text, "a text search", query), textConstant("")
	columns := textConstant(item.useTextColumns())
	r.key = func(value plan.Expr) plan.Expr {
		return withColumns(plan.Apply(fulltext.SearchName, value, text, absent, absent, absent, absent, absent).(*plan.Call), columns)
	}
	return r
}

// metricRoutes has the function that ranks by each metric, and Paimon's score for its result.
var metricRoutes = map[vector.Metric]struct {
	function string
	order    column.Order
	score    func(plan.Expr) plan.Expr
}{
	vector.Euclidean: {"approx_squared_euclidean_distance", column.Order{}, func(squared plan.Expr) plan.Expr {
		return plan.Apply("/", float8(1), plan.Apply("+", float8(1), squared))
	}},
	vector.Cosine:       {"approx_cosine_distance", bestFirst, func(e plan.Expr) plan.Expr { return e }},
	vector.InnerProduct: {"approx_inner_product_distance", bestFirst, func(e plan.Expr) plan.Expr { return e }},
}

var metricNames = map[string]vector.Metric{"l2": vector.Euclidean, "cosine": vector.Cosine, "inner_product": vector.InnerProduct}

// searchOptions gives the place of each option among the Width, Probes and Refine of a search.
var searchOptions = map[string]int{"hnsw.ef_search": 0, "diskann.l_search": 0, "ivf.nprobe": 1, "ivf.refine_factor": 2}

func (item *searchItem) vectorRoute(name, query, options *pg.Node, limit plan.Expr) route {
	const mostOption = 100_000
	place, floats := item.searched(name), types.Float4.Array()
	if c := item.scan.Cols[place]; !c.DataType.Is(types.Vector) && c.DataType != floats && c.DataType != types.Float8.Array() {
		fail(location(name), sqlerr.DatatypeMismatch, `a vector search needs a column of type vector or real[], but "%s" is %s`, c.Name, c.DataType)
	}
	metric, args := item.indexedMetric(place), []plan.Expr{item.queryVector(query, item.scan.Cols[place].DataType), integer(0), integer(0), integer(0)}
	given := optionMap(options)
	for _, option := range slices.Sorted(maps.Keys(given)) {
		value, at := given[option], location(options)
		n, err := strconv.Atoi(value)
		slot, known := searchOptions[option]
		switch {
		case option == "metric":
			if metric, known = metricNames[strings.ToLower(value)]; !known {
				fail(at, sqlerr.InvalidParameterValue, `the metric must be l2, cosine or inner_product, not "%s"`, value)
			}
		case !known:
			raise(sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized search option "%s"`, option).
				WithHint("The options are metric, %s.", strings.Join(slices.Sorted(maps.Keys(searchOptions)), ", ")).At(at))
		case err != nil || n < 1 || n > mostOption:
			fail(at, sqlerr.InvalidParameterValue, `option "%s" must be an integer from 1 to %d`, option, mostOption)
		default:
			args[1+slot] = integer(int32(n))
		}
	}
	by := metricRoutes[metric]
	distance, err := function.Resolve(by.function, []types.Type{floats, floats})
	check(err, nowhere)
	var conds []plan.Expr
	if is[*plan.Column](withoutCast(args[0])) {
		conds = append(conds, plan.NotNull(withoutCast(args[0])))
	}
	return route{column: place, conds: conds, order: by.order, score: by.score, limit: limit, key: func(value plan.Expr) plan.Expr {
		return &plan.Call{Func: withOptions(distance, len(args)-1), Args: slices.Concat([]plan.Expr{plan.CastTo(value, floats)}, args)}
	}}
}

func withoutCast(e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && call.Func.Name == function.CastName {
		return call.Args[0]
	}
	return e
}

// queryVector binds a query as a real[]. A parameter takes the column's type, and a literal may be written as either.
func (item *searchItem) queryVector(node *pg.Node, searched types.Type) plan.Expr {
	query := item.expr(node)
	if text, ok := query.(*literal); ok && strings.HasPrefix(strings.TrimSpace(text.text), "[") {
		query = item.cast(query, types.Vector.Type(), function.Implicit)
	} else if is[*parameter](query) {
		query = item.cast(query, searched.Base(), function.Implicit)
	}
	if !function.CanCast(query.Type(), types.Float4.Array(), function.Assignment) {
		fail(location(node), sqlerr.DatatypeMismatch, "the query of a vector search must be a vector or an array of numbers, not %s", query.Type())
	}
	return item.cast(query, types.Float4.Array(), function.Assignment)
}

// indexedMetric returns the metric of the first index on a column, in the table or else in its mirrors. With none it is Euclidean.
func (item *searchItem) indexedMetric(place int) vector.Metric {
	source := item.scan.Table
	tables := []*catalog.Table{source}
	for _, table := range item.env.Catalog.Tables() {
		if table.Mirrors == source.ID {
			tables = append(tables, table)
		}
	}
	for _, table := range tables {
		for _, index := range table.Indexes {
			if !index.Method.OfVectors() {
				continue
			}
			if config, err := vector.Configure(table, index); err == nil && table.Column(config.Column).Name == item.scan.Cols[place].Name {
				return config.Metric
			}
		}
	}
	return vector.Euclidean
}

// pairs returns the arguments of a call such as map('a', 1, 'b', 2) by name, or false if the node is no such call.
func pairs(node *pg.Node, name string) (map[string]*pg.Node, bool) {
	call := node.GetFuncCall()
	if !isPlainCall(call) || builtinName(call.Funcname) != name {
		return nil, false
	}
	if len(call.Args)%2 != 0 {
		fail(call.Location, sqlerr.InvalidParameterValue, "%s takes names and values in pairs", name)
	}
	values := map[string]*pg.Node{}
	for pair := range slices.Chunk(call.Args, 2) {
		key := constantText(pair[0], "a name in "+name)
		if values[key] != nil {
			fail(location(pair[0]), sqlerr.InvalidParameterValue, `"%s" is given twice`, key)
		}
		values[key] = pair[1]
	}
	return values, true
}

// optionMap reads map('name', 'value', ...) or 'name=value;...'.
func optionMap(node *pg.Node) map[string]string {
	options := map[string]string{}
	if values, ok := pairs(node, "map"); ok || isAbsent(node) {
		for name, value := range values {
			options[name] = constantText(value, "the value of an option")
		}
		return options
	}
	for option := range strings.FieldsFuncSeq(constantText(node, "the list of options"), func(r rune) bool { return r == ';' || r == ',' }) {
		name, value, _ := strings.Cut(option, "=")
		options[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return options
}

func rankerOf(node *pg.Node) ranker {
	if isAbsent(node) {
		return rankers["rrf"]
	}
	name := constantText(node, "the ranker")
	if rankers[strings.ToLower(name)] == nil {
		fail(location(node), sqlerr.InvalidParameterValue, `the ranker must be rrf, mrr or weighted_score, not "%s"`, name)
	}
	return rankers[strings.ToLower(name)]
}

// routes binds the two lists of a hybrid search.
func (item *searchItem) routes(vectors, texts *pg.Node, limit plan.Expr) (routes []route) {
	for _, list := range []*pg.Node{vectors, texts} {
		if array := cmp.Or(list.GetTypeCast().GetArg(), list).GetAArrayExpr(); array != nil {
			for _, element := range array.Elements {
				routes = append(routes, item.route(element, list == vectors, limit))
			}
		} else if !isAbsent(list) {
			fail(location(list), sqlerr.InvalidParameterValue, "routes must be written as ARRAY[named_struct(...), ...], or NULL")
		}
	}
	if len(routes) == 0 || len(routes) > maxRoutes {
		fail(location(vectors), sqlerr.InvalidParameterValue, "a hybrid search must have from 1 to %d routes", maxRoutes)
	}
	return routes
}

func (item *searchItem) route(node *pg.Node, ofVectors bool, limit plan.Expr) (r route) {
	fields, ok := pairs(node, "named_struct")
	if !ok {
		fail(location(node), sqlerr.InvalidParameterValue, "a route must be written as named_struct('name', value, ...)")
	}
	take := func(required bool, names ...string) *pg.Node {
		for _, name := range names {
			if value := fields[name]; value != nil {
				delete(fields, name)
				return value
			}
		}
		if required {
			fail(location(node), sqlerr.InvalidParameterValue, `the route lacks "%s"`, names[0])
		}
		return nil
	}
	if own := take(false, "limit"); own != nil {
		limit = item.count(own)
	}
	if options := take(false, "options"); ofVectors {
		r = item.vectorRoute(take(true, "field", "vector_column", "column"), take(true, "query_vector"), options, limit)
	} else if r = item.textRoute(take(true, "column", "field"), take(true, "query"), limit); len(optionMap(options)) > 0 {
		unsupported(location(options), "an option of a text route")
	}
	r.weight = item.weight(take(false, "weight"))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		fail(location(fields[name]), sqlerr.InvalidParameterValue, `a route of this kind has no field "%s"`, name)
	}
	return r
}

func (item *searchItem) weight(node *pg.Node) plan.Expr {
	if node == nil {
		return float8(1)
	}
	return &plan.Call{Func: weightGuard, Args: []plan.Expr{item.demand(item.expr(node), types.Float8, "weight", node)}}
}

// weightGuard passes on the weight of a route, or refuses it.
var weightGuard = func() *function.Function {
	f := &function.Function{Name: "weight", Args: []types.Type{types.Float8.Type()}, Result: types.Float8.Type()}
	f.NewKernel = func() function.Kernel {
		return function.Rows(func(out *column.Vector, r *function.Row) error {
			weight := function.Arg[float64](r, 0)
			if r.IsNull(0) || weight <= 0 || math.IsNaN(weight) || math.IsInf(weight, 0) {
				return sqlerr.New(sqlerr.InvalidParameterValue, "the weight of a route must be finite and positive")
			}
			column.Append(out, weight)
			return nil
		})(f)
	}
	return f
}()
