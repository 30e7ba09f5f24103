package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// selection returns a SELECT; with single, one that has one row at most.
func (g *Generator) selection(outer *scope, kinds []*kind, single bool) query {
	from := g.from(outer)
	s := outer.over(from.columns)
	s.unique = from.unique
	body := " FROM " + from.sql + g.where(s)
	// made are the aggregates or window functions, which the output should show.
	var made []value
	if whole := single && g.chance(65); whole || g.chance(28) {
		var clauses string
		s, made, clauses = g.group(s, kinds, whole)
		if body += clauses; whole {
			return query{sql: "SELECT " + selectList(g.outputs(s, kinds, made)) + body, kinds: kinds}
		}
	}
	if g.chance(16) {
		s, made = g.windows(s, kinds)
	}
	outputs := g.outputs(s, kinds, made)
	head, tail, ordered := g.arrange(s, outputs, single)
	return query{sql: "SELECT " + head + selectList(outputs) + body + tail, kinds: kindsOf(outputs), ordered: ordered}
}

func (g *Generator) where(s *scope) string {
	var conds []string
	if len(s.outer) > 0 && g.chance(65) {
		conds = append(conds, g.link(s.columns, s.outer, linkOperators...))
	}
	for percent := 35 - 25*len(conds) + 10*min(g.budget, 2); g.chance(percent); percent = 15 {
		conds = append(conds, g.condition(s))
	}
	if len(conds) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conds, g.oneOf(" AND ", " AND ", " AND ", " OR "))
}

func (g *Generator) outputs(s *scope, kinds []*kind, made []value) []value {
	if kinds != nil {
		return each(kinds, func(k *kind) value {
			if fitting := filter(made, func(v value) bool { return v.kind == k }); len(fitting) > 0 && g.chance(75) {
				return pick(g, fitting)
			}
			return g.expr(s, k, g.between(0, 1))
		})
	}
	if made == nil && g.chance(10) {
		return sample(g, s.columns, 12)
	}
	outputs := slices.Clone(made)
	if made != nil {
		// More of them would mostly repeat the calls.
		plain := filter(s.columns, func(c value) bool { return !slices.Contains(made, c) })
		if outputs = append(outputs, sample(g, plain, 2)...); g.chance(75) {
			return outputs
		}
		return append(outputs, g.compound(s, g.kindIn(s), 1))
	}
	for range g.between(1, 3) {
		outputs = append(outputs, g.expr(s, g.kindIn(s), g.between(0, 2)))
	}
	return sample(g, outputs, len(outputs))
}

func selectList(outputs []value) string {
	items := make([]string, len(outputs))
	for i, v := range outputs {
		items[i] = fmt.Sprint(v.sql, " AS c", i+1)
	}
	return list(items)
}

// arrange returns the DISTINCT clause and those that follow HAVING. It may change the outputs to suit them.
func (g *Generator) arrange(s *scope, outputs []value, single bool) (head, tail string, ordered bool) {
	switch n := g.random.IntN(100); {
	case single:
		return "", " ORDER BY " + g.totalOrder(s, outputs) + " LIMIT 1" + g.maybe(15, " OFFSET 1"), true
	case n < 10:
		copy(outputs, each(outputs, value.canonical))
		if g.chance(60) {
			return "DISTINCT ", "", false
		}
		return "DISTINCT ", " ORDER BY " + list(g.positions(len(outputs))) + g.limit(s.over(nil)), true
	case n < 16:
		keys := each(sample(g, s.columns, g.between(1, 2)), value.text)
		return "DISTINCT ON (" + list(keys) + ") ", " ORDER BY " + list(each(keys, g.direct)) + ", " + g.totalOrder(s, outputs) + g.limit(s.over(nil)), true
	case n < 20:
		return "", fmt.Sprintf(" ORDER BY %s FETCH FIRST %d ROWS WITH TIES", g.direct(g.key(s).sql), g.between(1, 4)), false
	case n < 24:
		plain := s.over(filter(s.columns, func(c value) bool { return !c.private }))
		if call, ok := g.apply("set", plain, outputs[0].kind, 0); ok {
			outputs[0] = call
		}
	case n < 48:
		return "", " ORDER BY " + g.totalOrder(s, outputs) + g.limit(s.over(nil)), true
	}
	return "", "", false
}

// totalOrder returns sort keys under which only rows with identical outputs tie.
func (g *Generator) totalOrder(s *scope, outputs []value) string {
	var keys []string
	if g.chance(50) {
		keys = append(keys, g.direct(g.key(s).sql))
	}
	if s.unique != nil && g.chance(70) {
		return list(append(keys, each(each(s.unique, value.text), g.direct)...))
	}
	return list(slices.Concat(keys, g.positions(len(outputs)), tieBreakers(outputs)))
}
