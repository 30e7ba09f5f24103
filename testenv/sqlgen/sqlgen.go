// Package sqlgen makes random tables, changes and queries from a seed.
//
// The answer to every query is determined by SQL. Whatever depends on the order of rows gets a total order; floats
// are summed only where they cannot round; and where one of several equal values is chosen, such as 1.0 and 1.00,
// the choice is put in a canonical form before anything can see it.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Generator makes statements over a set of tables.
type Generator struct {
	random *rand.Rand
	tables []table
	// large is read at most once in a query, so that joins stay small. It is nil until Enlarge.
	large *table

	// The rest describes the query that is being made.
	names int
	// budget is how many more tables the query should read.
	budget            int
	hasLarge, mayFail bool
}

// Query is a SELECT statement.
type Query struct {
	SQL string
	// Ordered says that the order of the rows is determined too.
	Ordered bool
	// MayFail says that the query has an expression that fails on some values. SQL leaves it open whether such an
	// expression is evaluated for rows that do not reach the result.
	MayFail bool
	kinds   []*kind
}

// Width returns the number of the query's columns.
func (q Query) Width() int { return len(q.kinds) }

// New returns a generator whose output depends only on the seed and on the calls made to it.
func New(seed uint64) *Generator {
	return &Generator{random: rand.New(rand.NewPCG(seed, 0)), tables: slices.Clone(baseTables)}
}

// Query returns a new query.
func (g *Generator) Query() Query {
	g.names, g.hasLarge, g.mayFail = 0, false, false
	g.budget = pick(g, []int{1, 2, 2, 2, 3, 3, 3, 4, 5})
	if g.large != nil {
		g.budget = min(g.budget, 3)
	}
	q := g.query(&scope{}, nil)
	return Query{SQL: q.sql, Ordered: q.ordered, MayFail: g.mayFail, kinds: q.kinds}
}

// AddView lets later queries read a table that holds the result of q.
func (g *Generator) AddView(name string, q Query) {
	g.tables = append(g.tables, table{name: name, columns: outputColumns(q.kinds)})
}

func (g *Generator) chance(percent int) bool { return g.random.IntN(100) < percent }

// between returns a number from low to high, both included.
func (g *Generator) between(low, high int) int { return low + g.random.IntN(high-low+1) }

// maybe returns the text or nothing.
func (g *Generator) maybe(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

func (g *Generator) oneOf(texts ...string) string { return pick(g, texts) }

// name returns a name that the query does not have yet.
func (g *Generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func pick[T any](g *Generator, items []T) T { return items[g.random.IntN(len(items))] }

// sample returns up to n of the items, in random order.
func sample[T any](g *Generator, items []T, n int) []T {
	items = slices.Clone(items)
	g.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func list(items []string) string { return strings.Join(items, ", ") }
