package exec

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

var effort = flag.Int("effort", 1, "multiplies the number of random plans")

func seeds(n int) int { return n * *effort }

var valueKinds = []types.Kind{types.Int4, types.Int8, types.Text, types.Numeric, types.Float8, types.Bool}

// generator makes random plans over random tables.
type generator struct {
	*database
	spread int // about how many distinct values a column has
}

func newGenerator(seed int) *generator { return &generator{database: newDatabase(seed), spread: 6} }

func oneOf[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// cell returns one of spread values, or once in rarity times NULL.
func (g *generator) cell(kind types.Kind, spread, rarity int) cell {
	if g.random.IntN(rarity) == 0 {
		return nil
	}
	return cellFor(kind, int64(g.random.IntN(spread)))
}

func cellFor(kind types.Kind, n int64) cell {
	switch kind {
	case types.Bool:
		return n % 2
	case types.Text:
		return strings.Repeat("long prefix ", int(n%5*(n%3))) + strings.Repeat(fmt.Sprint(n), min(int(n), 1))
	case types.Numeric, types.Float8:
		return (n - 2) * 50
	case types.Int8:
		return (n - 2) << (n % 1000 / 999 * 30)
	}
	return n - 2
}

// scan returns a table with a column of each kind, some of them ascending and some free of NULLs.
func (g *generator) scan(rows int) *plan.Scan {
	var styles []int
	for range valueKinds {
		styles = append(styles, g.random.IntN(4))
	}
	return g.table(valueKinds, rows, func(i int) row {
		r := make(row, len(valueKinds))
		for k, kind := range valueKinds {
			if r[k] = cellFor(kind, int64(i*g.spread/rows)); styles[k] > 0 {
				r[k] = g.cell(kind, g.spread, [...]int{1: 1 << 30, 8, 1000}[styles[k]])
			}
		}
		return r
	})
}

func (g *generator) column(columns []*plan.Column, kind types.Kind) plan.Expr {
	fitting := slices.DeleteFunc(slices.Clone(columns), func(c *plan.Column) bool { return !c.DataType.Is(kind) })
	if len(fitting) == 0 {
		return g.constant(kind)
	}
	return oneOf(g, fitting...)
}

func (g *generator) constant(kind types.Kind) plan.Expr {
	return constant(kind, g.cell(kind, g.spread, 15))
}

func (g *generator) expr(columns []*plan.Column, kind types.Kind, depth int) plan.Expr {
	operand := func(kind types.Kind) plan.Expr { return g.expr(columns, kind, depth-1) }
	switch choice := g.random.IntN(12); {
	case depth > 0 && kind == types.Bool && choice > 1:
		return g.condition(columns, depth)
	case depth <= 0 || choice > 5:
		return g.column(columns, kind)
	case choice == 0:
		when := []plan.Expr{operand(types.Bool), g.condition(columns, depth-1)}
		return &plan.Case{When: when, Then: []plan.Expr{operand(kind), g.constant(kind)}, Else: operand(kind), DataType: kind.Type()}
	case choice == 1:
		return plan.OrElse(operand(kind), operand(kind))
	case kind == types.Text:
		return call("||", operand(kind), constant(kind, oneOf(g, "", "1")))
	case choice < 4 && (kind == types.Int8 || kind == types.Numeric):
		return cast(operand(types.Int4), kind)
	case kind == types.Int4:
		return call("%", operand(kind), constant(kind, int64(g.spread/2+1)))
	}
	return call("+", operand(kind), g.constant(kind))
}

func (g *generator) condition(columns []*plan.Column, depth int) plan.Expr {
	kind, operator := oneOf(g, valueKinds...), oneOf(g, "=", "<>", "<", "<=", ">", ">=")
	operand := g.expr(columns, kind, depth-1)
	switch g.random.IntN(6 + 6*min(max(depth, 0), 1)) {
	case 0, 1:
		return call(operator, operand, g.constant(kind))
	case 2:
		return call(operator, oneOf(g, g.constant(kind), g.column(columns, kind)), operand)
	case 3:
		return oneOf[plan.Expr](g, &plan.IsNull{Arg: operand}, plan.NotNull(operand), &plan.Same{Left: operand, Right: g.column(columns, kind)})
	case 4:
		in := &plan.In{Arg: operand}
		for range oneOf(g, 1, 3, 12) {
			in.List = append(in.List, g.constant(kind))
		}
		return in
	case 5:
		return call("~~", g.column(columns, types.Text), constant(types.Text, oneOf(g, "1%", "long%", "%")))
	case 6:
		return plan.AllOf(call(">=", operand, g.constant(kind)), call("<", operand, g.constant(kind)))
	case 7:
		return plan.AllOf(g.condition(columns, depth-1), g.condition(columns, depth-1))
	case 8:
		return &plan.Not{Arg: g.condition(columns, depth-1)}
	}
	return plan.AnyOf(g.condition(columns, depth-1), g.condition(columns, depth-1))
}

// some returns at most n of the columns, in any order.
func (g *generator) some(columns []*plan.Column, n int) (chosen []*plan.Column) {
	for _, i := range g.random.Perm(len(columns))[:min(n, len(columns))] {
		chosen = append(chosen, columns[i])
	}
	return chosen
}

func (g *generator) sortKeys(columns []*plan.Column) (keys []plan.SortKey) {
	for _, c := range columns {
		keys = append(keys, plan.SortKey{Column: c, Order: column.Order{Descending: oneOf(g, true, false), NullsFirst: oneOf(g, true, false)}})
	}
	return keys
}

func (g *generator) filter(input plan.Node) plan.Node {
	n := &plan.Filter{Input: input}
	for range 1 + g.random.IntN(2) {
		n.Conds = append(n.Conds, g.condition(input.Columns(), g.random.IntN(3)))
	}
	return n
}

// project yields a column of each kind.
func (g *generator) project(input plan.Node) *plan.Project {
	n := &plan.Project{Input: input}
	for _, kind := range valueKinds {
		n.Add(g.expr(input.Columns(), kind, g.random.IntN(4)))
	}
	return n
}

func (g *generator) join(left, right plan.Node, keys int) *plan.Join {
	n := &plan.Join{Kind: plan.JoinKind(g.random.IntN(int(plan.MarkJoin) + 1)), Left: left, Right: right}
	pair := func() (plan.Expr, plan.Expr) {
		kind, depth := oneOf(g, append(valueKinds[:5:5], types.Int4, types.Int8)...), g.random.IntN(4)/3
		return g.expr(left.Columns(), kind, depth), g.expr(right.Columns(), kind, depth)
	}
	for range keys {
		key := plan.JoinKey{NullsEqual: g.spread < 100 && g.random.IntN(4) == 0}
		key.Left, key.Right = pair()
		n.Keys = append(n.Keys, key)
	}
	if g.random.IntN(3) == 0 {
		a, b := pair()
		n.Conds = []plan.Expr{oneOf(g, call("<=", a, b), g.condition(slices.Concat(left.Columns(), right.Columns()), 1))}
	}
	if n.Kind == plan.MarkJoin {
		a, b := pair()
		n.Mark, n.Test = plan.NewColumn("mark", types.Bool.Type()), oneOf(g, nil, call("<", a, b), call("=", a, b), call("=", a, b))
	}
	if n.Kind == plan.SingleJoin && g.random.IntN(4) > 0 {
		single, groups := plan.Extend(right), &plan.Aggregate{Funcs: []plan.AggregateCall{aggregateCall("count")}}
		for i, key := range n.Keys {
			groups.Keys = append(groups.Keys, single.Add(key.Right))
			n.Keys[i].Right = groups.Keys[i]
		}
		groups.Input, groups.Keys, n.Right, n.Conds = single, plan.SetOf(groups.Keys...).List(), groups, nil
	}
	return n
}

func (g *generator) aggregate(input plan.Node, keys int) plan.Node {
	p := plan.Extend(input)
	n := &plan.Aggregate{Input: p, Keys: g.some(input.Columns(), keys)}
	arg := func(kinds ...types.Kind) *plan.Column { return p.Add(g.column(input.Columns(), oneOf(g, kinds...))) }
	for range 1 + g.random.IntN(3) {
		text := arg(types.Text)
		c := oneOf(g, aggregateCall("count"), aggregateCall("count", arg(valueKinds...)), aggregateCall("sum", arg(types.Int4, types.Numeric)),
			aggregateCall(oneOf(g, "min", "max"), arg(valueKinds[:5]...)), aggregateCall("string_agg", text, p.Add(constant(types.Text, ","))))
		c.Distinct, c.Filter = len(c.Args) > 0 && g.random.IntN(4) == 0, oneOf(g, nil, nil, arg(types.Bool))
		if c.Func.Name == "string_agg" {
			if c.Order = g.sortKeys(c.Args[:1]); g.spread > 100 && keys == 0 {
				continue
			}
		}
		n.Funcs = append(n.Funcs, c)
	}
	n.Funcs = append(n.Funcs, aggregateCall("count"))
	return n
}

// top returns the first rows of an ordering that leaves no doubt which they are.
func (g *generator) top(input plan.Node, most int) plan.Node {
	columns := input.Columns()
	sorted := &plan.Sort{Input: input, Keys: g.sortKeys(g.some(columns, len(columns)))}
	n := &plan.Limit{Input: sorted, Count: plan.Bigint(int64(g.random.IntN(most))), Offset: plan.Bigint(int64(g.random.IntN(2) * g.random.IntN(most)))}
	switch g.random.IntN(3) {
	case 0:
		sorted.Keys = sorted.Keys[:1]
		n.Ties, n.Offset = sorted.Keys, plan.Bigint(0)
	case 1:
		sorted.Keys = sorted.Keys[:1]
		return plan.Keep(n, sorted.Keys[0].Column)
	}
	return n
}

func (g *generator) lookup(input plan.Node) plan.Node {
	keyed, table := plan.Extend(input), g.scan(g.random.IntN(12))
	lookup := &plan.Lookup{
		Input: keyed, Source: table.Source, Index: []catalog.ColumnID{1}, Keys: []*plan.Column{keyed.Add(g.column(input.Columns(), types.Int4))},
		NullsEqual: oneOf(g, true, false), Outer: oneOf(g, true, false), Position: plan.NewColumn("position", types.Int8.Type()),
	}
	return &plan.Fetch{Input: lookup, Source: table.Source, Position: lookup.Position, IDs: table.IDs, Cols: table.Cols}
}

// tree returns any plan over small tables.
func (g *generator) tree(depth int) plan.Node {
	if depth == 0 {
		return g.scan(oneOf(g, 0, 1, 7, 20, 40))
	}
	input := g.tree(depth - 1)
	switch g.random.IntN(9) {
	case 0:
		return g.filter(input)
	case 1:
		return g.project(input)
	case 2:
		return g.aggregate(input, g.random.IntN(3))
	case 3:
		return g.top(input, 12)
	case 4:
		return g.lookup(input)
	case 5:
		shared := whole(input)
		return plan.UnionOf(whole(g.project(plan.Share("s", &shared))), whole(g.project(plan.Share("s", &shared)))).Root
	}
	return g.join(input, g.tree(g.random.IntN(min(depth, 2))), g.random.IntN(3))
}

// check compares a query with the model, in order if it has one.
func (g *generator) check(t *testing.T, q plan.Query, limits ...int64) {
	t.Helper()
	var want []row
	fails := func() (failed bool) {
		defer func() {
			cause := recover()
			if _, failed = cause.(secondMatch); cause != nil && !failed {
				panic(cause)
			}
		}()
		want = g.modelQuery(q)
		return false
	}()
	if fails {
		return // The executor need not reach the row that fails.
	}
	if !isOrdered(q.Root) {
		slices.SortFunc(want, compareRows)
	}
	for _, limit := range limits {
		env := g.env(t, oneOf(g, 1, 2, 5), limit)
		env.Profile = oneOf(g, nil, plan.Profile{})
		got, err := runRows(q, env)
		if limit < plenty && sqlerr.Is(err, sqlerr.OutOfMemory) && !alwaysSpills(q.Root) {
			continue
		}
		if err != nil {
			t.Fatalf("with %d bytes: %v %s", limit, err, sqlerr.From(err).Detail)
		}
		if !isOrdered(q.Root) {
			slices.SortFunc(got, compareRows)
		}
		expectRows(t, got, want)
	}
}

// alwaysSpills reports whether a plan is free of what may have to be in memory at once: a join's right rows
// that no key can split, and a long string_agg.
func alwaysSpills(root plan.Node) bool {
	spills := true
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Join:
			spills = spills && len(n.Keys) > 0 && !slices.ContainsFunc(n.Keys, func(k plan.JoinKey) bool { return plan.Reads(k.Right).Len() == 0 })
		case *plan.Aggregate:
			spills = spills && !slices.ContainsFunc(n.Funcs, func(c plan.AggregateCall) bool { return c.Func.Name == "string_agg" })
		}
	})
	return spills
}

func (g *generator) someOf(n plan.Node) plan.Query {
	return plan.Query{Root: n, Output: g.some(n.Columns(), g.random.IntN(len(n.Columns())+2))}
}

func forSeeds(t *testing.T, n int, test func(t *testing.T, g *generator)) {
	for seed := range seeds(n) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, newGenerator(seed)) })
	}
}

func TestSmallPlansMatchTheModel(t *testing.T) {
	forSeeds(t, 600, func(t *testing.T, g *generator) {
		// Ties leave the order open, so a Union hides it.
		n := g.tree(1 + g.random.IntN(3))
		g.check(t, g.someOf(&plan.Union{Inputs: []plan.Node{n}, From: [][]*plan.Column{n.Columns()}, Cols: plan.Twins(n.Columns())}), plenty)
	})
}

// tight is a budget in which a few thousand rows do not fit.
const tight = 512 << 10

// large is enough rows to be read in parallel.
const large = serialRows + 3000

func TestScansMatchTheModel(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, g *generator) {
		g.spread = oneOf(g, 6, 300, 20000)
		table := g.scan(large)
		for range 10 {
			g.check(t, g.someOf(g.project(g.filter(table))), plenty)
		}
	})
}

func TestJoinsMatchTheModel(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, g *generator) {
		g.spread = 30000
		left, right, third := g.scan(large), g.scan(oneOf(g, 300, 12000)), g.scan(2000)
		for range 8 {
			n := g.join(left, right, 1+g.random.IntN(5)/4)
			if g.random.IntN(2) == 0 {
				n = g.join(oneOf[plan.Node](g, n, g.aggregate(n, 2)), third, 1)
			}
			if manageable(n) {
				g.check(t, g.someOf(n), plenty, tight)
			}
		}
	})
}

func TestJoinsOnRangesMatchTheModel(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, g *generator) {
		g.spread = oneOf(g, 6, 300)
		left, right := g.scan(100), g.scan(2*leastBandedRows)
		n := g.join(left, right, 0)
		for range 1 + g.random.IntN(3) {
			kind := oneOf(g, valueKinds[:5]...)
			sides := []plan.Expr{g.expr(left.Cols, kind, g.random.IntN(2)), g.expr(right.Cols, kind, g.random.IntN(2))}
			if first := g.random.IntN(2); n.Right == plan.Node(right) {
				n.Conds = append(n.Conds, call(oneOf(g, "<", "<=", ">", ">="), sides[first], sides[1-first]))
			}
		}
		g.check(t, g.someOf(n), plenty)
	})
}

// manageable reports whether every join has keys that are columns with many values.
func manageable(root plan.Node) bool {
	ok := true
	plan.Walk(root, func(n plan.Node) {
		if join, isJoin := n.(*plan.Join); isJoin {
			ok = ok && hintable(join.Keys[0].Right) != nil
		}
	})
	return ok
}

func TestAggregatesMatchTheModel(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, g *generator) {
		g.spread = oneOf(g, 400, 4000, 20000)
		table := g.scan(large)
		for range 5 {
			g.check(t, whole(g.aggregate(table, oneOf(g, 0, 1, 1, 2, 3))), plenty, tight)
		}
	})
}

func TestSortsMatchTheModel(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, g *generator) {
		g.spread = oneOf(g, 6, 300, 20000)
		table := g.scan(large)
		keys := g.some(table.Cols, 1+g.random.IntN(4))
		g.check(t, plan.Query{Root: &plan.Sort{Input: table, Keys: g.sortKeys(keys)}, Output: keys}, plenty, tight, tight/16)
		for range 4 {
			n := g.top(plan.Keep(table, g.some(table.Cols, 3)...), oneOf(g, 10, 1000, 20000))
			q := whole(n)
			if limit, ok := n.(*plan.Limit); ok && limit.Ties != nil {
				q.Output = []*plan.Column{limit.Ties[0].Column}
			}
			g.check(t, q, plenty, tight)
		}
	})
}
