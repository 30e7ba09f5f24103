package sqlgen

import (
	"fmt"
	"slices"
)

// query is a SELECT, a set operation or a WITH.
type query struct {
	sql     string
	kinds   []*kind
	ordered bool
}

// query returns a query whose columns have the kinds, or any if they are nil. The scope has no columns of its own.
func (g *Generator) query(s *scope, kinds []*kind) query {
	switch {
	case g.budget > 1 && g.chance(12):
		return g.with(s, kinds)
	case g.budget > 1 && g.chance(15):
		return g.setOperation(s, kinds)
	}
	return g.selection(s, kinds, false)
}

// singleRow returns a query with one row at most.
func (g *Generator) singleRow(s *scope, kinds []*kind) string {
	if g.chance(6) {
		return "SELECT " + list(each(kinds, func(k *kind) string { return g.expr(s, k, 1).sql }))
	}
	return g.selection(s, kinds, true).sql
}

func (g *Generator) with(s *scope, kinds []*kind) query {
	name, inner := g.name("w"), *s
	head := "WITH "
	var body query
	if g.chance(15) {
		head, body = "WITH RECURSIVE ", g.recursion(s, name)
	} else {
		// A query over the large table could be joined to itself.
		hadLarge := g.hasLarge
		g.hasLarge = true
		body = g.query(s, nil)
		g.hasLarge = hadLarge
	}
	columns := outputColumns(body.kinds)
	inner.tables = append(slices.Clip(s.tables), table{name: name, columns: columns})
	g.budget = max(g.budget, g.between(1, 2))
	q := g.selection(&inner, kinds, false)
	q.sql = fmt.Sprintf("%s%s (%s) AS %s(%s) %s", head, name, list(each(columns, value.text)),
		g.oneOf("", "", "MATERIALIZED ", "NOT MATERIALIZED "), body.sql, q.sql)
	return q
}

// recursion returns the body of a recursive query, whose first column counts the rounds.
func (g *Generator) recursion(s *scope, name string) query {
	g.budget--
	kinds, alias := []*kind{intKind, intKind}, g.name("t")
	base := pick(g, baseTables)
	rows, work := s.over(qualified(alias, base.columns)), s.over(qualified(name, outputColumns(kinds)))
	rows.flat, work.flat = true, true
	from := name
	if g.chance(50) {
		from += fmt.Sprintf(" JOIN keyed %s ON %[1]s.id = %s.c2", alias, name)
		work.columns = append(work.columns, qualified(alias, baseTables[0].columns)...)
	}
	return query{kinds: kinds, sql: fmt.Sprintf("SELECT 1, %s FROM %s %s UNION %sSELECT %s.c1 + 1, %s %% 10 FROM %s WHERE %[5]s.c1 < 3",
		g.expr(rows, intKind, 1).sql, base.name, alias, g.maybe(50, "ALL "), name, g.expr(work, intKind, 1).sql, from)}
}

func (g *Generator) setOperation(s *scope, kinds []*kind) query {
	g.budget--
	left := g.query(s, kinds)
	g.budget++
	right := g.query(s, each(left.kinds, func(k *kind) *kind {
		if k.narrower != "" && g.chance(15) {
			return kindNamed(k.narrower)
		}
		return k
	}))
	operator := g.oneOf("UNION ALL", "UNION ALL", "UNION", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
	q := query{sql: "(" + left.sql + ") " + operator + " (" + right.sql + ")", kinds: left.kinds}
	switch columns := outputColumns(q.kinds); {
	case len(tieBreakers(columns)) == 0:
		if g.chance(30) {
			q.sql, q.ordered = q.sql+" ORDER BY "+list(g.positions(len(columns)))+g.limit(s), true
		}
	case operator != "UNION ALL":
		outputs := each(columns, func(c value) string { return c.canonical().sql })
		q.sql = fmt.Sprintf("SELECT %s FROM (%s) %s (%s)", list(outputs), q.sql, g.name("q"), list(each(columns, value.text)))
	}
	return q
}

// positions returns sort keys for all of so many output columns.
func (g *Generator) positions(count int) []string {
	return each(g.random.Perm(count), func(i int) string { return g.direct(fmt.Sprint(i + 1)) })
}

// limit returns bounds for rows in a total order, or nothing.
func (g *Generator) limit(s *scope) string {
	count := g.oneOf("1", "1", "2", "2", "3", "3", "5", "5", "10", "20", g.oneOf("0", "ALL", "NULL"))
	if g.budget > 0 && g.chance(4) {
		count = "abs((" + g.singleRow(s, []*kind{intKind}) + "))"
	}
	return g.maybe(65, " LIMIT "+count) + g.maybe(15, fmt.Sprint(" OFFSET ", g.between(0, 2)))
}
