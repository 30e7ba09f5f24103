package sqlgen

import (
	"fmt"
	"slices"
)

// source is an item of FROM.
type source struct {
	sql             string
	columns, unique []value
	// stored says that it is a table, with the columns id, a, b and s.
	stored bool
	// lateral says that it may read the items before it.
	lateral bool
}

func outputColumns(kinds []*kind) []value {
	columns := make([]value, len(kinds))
	for i, k := range kinds {
		columns[i] = value{sql: fmt.Sprint("c", i+1), kind: k}
	}
	return columns
}

func qualified(alias string, columns []value) []value {
	return each(columns, func(c value) value { return value{sql: alias + "." + c.sql, kind: c.kind} })
}

// from returns a tree of joins. The scope has no columns of its own.
func (g *Generator) from(s *scope) source {
	left := g.source(s, nil)
	for g.budget > 0 && g.chance(40) {
		var right source
		if g.budget > 1 && g.chance(15) {
			right = g.join(s, g.source(s, nil), g.source(s, nil))
			right.sql = "(" + right.sql + ")"
		} else {
			right = g.source(s, left.columns)
		}
		left = g.join(s, left, right)
	}
	return left
}

func (g *Generator) join(s *scope, left, right source) source {
	joined := source{columns: slices.Concat(left.columns, right.columns)}
	if left.unique != nil && right.unique != nil {
		joined.unique = slices.Concat(left.unique, right.unique)
	}
	how := g.oneOf("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
	if right.lateral {
		how = g.oneOf("JOIN", "LEFT JOIN", "LEFT JOIN", "CROSS JOIN")
	}
	joined.sql = left.sql + " " + how + " " + right.sql
	switch {
	case how == "CROSS JOIN":
	case right.lateral && g.chance(65):
		joined.sql += " ON true"
	case left.stored && right.stored && g.chance(20):
		alias, using := g.name("j"), sample(g, newTable("", 0, "id int, a int, s text").columns, g.between(1, 2))
		joined.sql += " USING (" + list(each(using, value.text)) + ") AS " + alias
		joined.columns = slices.Concat(joined.columns, qualified(alias, using), qualified(alias, using))
	default:
		joined.sql += " ON " + g.joinCondition(s.over(joined.columns), how, left, right)
	}
	return joined
}

func (g *Generator) joinCondition(s *scope, how string, left, right source) string {
	// PostgreSQL runs a full join only on an equality.
	if how == "FULL JOIN" {
		return g.link(left.columns, right.columns, "=") + g.and(s, 30)
	}
	link := g.link(left.columns, right.columns, linkOperators...)
	if g.chance(8) {
		return g.condition(s)
	}
	if g.chance(8) {
		return link + " OR " + g.condition(s)
	}
	if g.chance(8) {
		return link + " AND " + g.link(left.columns, right.columns, linkOperators...)
	}
	return link + g.and(s, 25)
}

// and returns one more condition, or nothing.
func (g *Generator) and(s *scope, percent int) string {
	if g.chance(percent) {
		return " AND " + g.condition(s)
	}
	return ""
}

// source returns an item that is not a join. It may read the columns before it.
func (g *Generator) source(s *scope, before []value) source {
	lateral := before != nil && g.chance(55)
	inner := s
	if lateral {
		inner = s.over(before).nested()
	}
	var sql string
	var kinds []*kind
	switch n := g.random.IntN(100); {
	case n < 28 && g.budget > 0 && g.names < 12:
		g.names++
		q := g.query(inner, nil)
		sql, kinds = "("+q.sql+")", q.kinds
	case n >= 28 && n < 32:
		kinds = g.someKinds(inner)
		sql = "(" + g.values(inner, kinds) + ")"
	case n >= 32 && n < 40 && len(inner.outer) > 0:
		sql, kinds = g.tableFunction(inner)
	default:
		return g.table(s)
	}
	if lateral {
		sql = "LATERAL " + sql
	}
	alias, columns := g.name("q"), outputColumns(kinds)
	return source{sql: fmt.Sprintf("%s %s (%s)", sql, alias, list(each(columns, value.text))), columns: qualified(alias, columns), lateral: lateral}
}

func (g *Generator) table(s *scope) source {
	g.budget--
	t := pick(g, baseTables)
	switch {
	case len(s.tables) > 0 && g.chance(65):
		t = pick(g, s.tables)
	case g.large != nil && !g.hasLarge && g.chance(60):
		t, g.hasLarge = *g.large, true
	case g.chance(25):
		t = pick(g, g.tables)
	}
	alias := g.name("t")
	item := source{sql: t.name + " " + alias, columns: qualified(alias, t.columns), stored: t.columns[0].sql == "id"}
	if t.key > 0 {
		item.unique = item.columns[:t.key]
	}
	return item
}

func (g *Generator) tableFunction(s *scope) (string, []*kind) {
	call := g.applyAny("set", s, 0)
	kinds := []*kind{call.kind}
	if g.chance(15) {
		second := g.applyAny("set", s, 0)
		call.sql, kinds = "ROWS FROM ("+call.sql+", "+second.sql+")", append(kinds, second.kind)
	}
	if g.chance(30) {
		return call.sql + " WITH ORDINALITY", append(kinds, bigintKind)
	}
	return call.sql, kinds
}

func (g *Generator) values(s *scope, kinds []*kind) string {
	rows := make([]string, g.between(1, 4))
	for i := range rows {
		rows[i] = "(" + list(each(kinds, func(k *kind) string { return g.expr(s, k, g.between(-1, 1)).sql })) + ")"
	}
	return "VALUES " + list(rows)
}

func (g *Generator) someKinds(s *scope) []*kind {
	kinds := make([]*kind, g.between(1, 3))
	for i := range kinds {
		if kinds[i] = g.kindIn(s); g.chance(50) {
			kinds[i] = pick(g, pick(g, baseTables).columns).kind
		}
	}
	return kinds
}
