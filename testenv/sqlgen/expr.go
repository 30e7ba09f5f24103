package sqlgen

import "slices"

// scope is what an expression may read.
type scope struct {
	// columns are those of the query's own rows, and outer those of the queries around it.
	columns, outer []value
	// unique tells the query's rows apart. It is nil if nothing is known to.
	unique []value
	// tables are the common table expressions.
	tables []table
	// flat forbids subqueries.
	flat bool
}

// nested returns the scope in which a subquery starts.
func (s *scope) nested() *scope {
	return &scope{outer: slices.Concat(s.outer, filter(s.columns, func(c value) bool { return !c.private })), tables: s.tables}
}

// over returns the scope with other rows.
func (s *scope) over(columns []value) *scope {
	return &scope{columns: columns, outer: s.outer, tables: s.tables, flat: s.flat}
}

// kindIn returns a kind, most often one that the scope has a column of.
func (g *Generator) kindIn(s *scope) *kind {
	switch {
	case g.chance(4):
		return pick(g, kinds)
	case len(s.columns) > 0:
		return pick(g, s.columns).kind
	case len(s.outer) > 0:
		return pick(g, s.outer).kind
	}
	return intKind
}

// expr returns an expression with at most about depth levels of operators.
func (g *Generator) expr(s *scope, k *kind, depth int) value {
	if depth > 0 && g.chance(45) {
		return g.compound(s, k, depth)
	}
	ofKind := func(c value) bool { return c.kind == k }
	own, outer := filter(s.columns, ofKind), filter(s.outer, ofKind)
	switch {
	case len(outer) > 0 && (g.chance(15) || len(own) == 0 && g.chance(60)):
		return pick(g, outer)
	case len(own) > 0 && g.chance(90):
		return pick(g, own)
	case len(own) == 0 && depth >= 0 && g.chance(30):
		return g.compound(s, k, depth)
	}
	return value{sql: g.literal(k, 6), kind: k}
}

// compound returns an expression that is neither a column nor a literal.
func (g *Generator) compound(s *scope, k *kind, depth int) value {
	section := "scalar"
	if g.budget > 0 && !s.flat && (g.chance(20) || k == boolKind && g.chance(35)) {
		section = "subquery"
	}
	v, _ := g.apply(section, s, k, depth-1)
	return v
}

func (g *Generator) condition(s *scope) string {
	return g.compound(s, boolKind, pick(g, []int{1, 1, 2})).sql
}

// key returns something to sort or group by.
func (g *Generator) key(s *scope) value {
	if len(s.columns) > 0 && g.chance(80) {
		return pick(g, s.columns)
	}
	// A key is written many times over, so it seldom gets a subquery.
	within := *s
	within.flat = s.flat || g.chance(70)
	v := g.compound(&within, g.kindIn(s), 1)
	v.private = true
	return v
}

func (g *Generator) comparison() string { return g.oneOf("=", "=", "<>", "<>", "<", "<=", ">", ">=") }

// link returns a condition between a column of each list, with one of the operators.
func (g *Generator) link(left, right []value, operators ...string) string {
	for range 20 {
		a, b := pick(g, left), pick(g, right)
		if a.kind == b.kind && (a.kind == intKind || g.chance(60)) || a.kind.comparesWith(b.kind) && g.chance(20) {
			return a.sql + " " + pick(g, operators) + " " + b.sql
		}
	}
	return "(" + pick(g, left).sql + " IS NULL) = (" + pick(g, right).sql + " IS NULL)"
}

var linkOperators = []string{"=", "=", "=", "=", "=", "=", "=", "<", ">=", "<>", "IS NOT DISTINCT FROM"}

// direct gives a sort key a direction.
func (g *Generator) direct(key string) string {
	return key + g.maybe(35, " DESC") + g.maybe(25, g.oneOf(" NULLS FIRST", " NULLS LAST"))
}

// tieBreakers returns sort keys that part the values that are equal and yet differ.
func tieBreakers(values []value) []string {
	loose := filter(values, func(v value) bool { return v.kind.canonical != "" })
	return each(loose, func(v value) string { return "(" + v.sql + ")::text" })
}
