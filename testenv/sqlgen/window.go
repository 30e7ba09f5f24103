package sqlgen

import "slices"

// windows returns a scope with the results of some window functions, and those results.
//
// Functions that tell peers apart all share one window, which orders by every column left in the scope. Rows that
// still tie are identical, so it does not matter which gets which result.
func (g *Generator) windows(s *scope, wanted []*kind) (*scope, []value) {
	order := s.unique
	if order == nil || g.chance(30) {
		s = s.over(sample(g, s.columns, g.between(2, 4)))
		order = s.columns
	}
	keys := slices.Concat([]string{g.direct(pick(g, s.columns).sql)}, each(each(order, value.text), g.direct), tieBreakers(order))
	total := g.partition(s) + "ORDER BY " + list(keys)
	var calls []value
	for _, k := range slices.Concat(wanted, make([]*kind, g.between(1, 2))) {
		if call, ok := g.window(s, k, total); ok {
			calls = append(calls, settled(call))
		}
	}
	after := s.over(slices.Concat(s.columns, calls))
	after.unique = s.unique
	return after, calls
}

func (g *Generator) window(s *scope, k *kind, total string) (call value, ok bool) {
	var over string
	switch n := g.random.IntN(100); {
	case n < 35:
		call, ok = g.apply("positional", s, k, 0)
		over = total + g.maybe(50, g.frame(g.oneOf("ROWS", "ROWS", "GROUPS"), "1", "2"))
	case n < 55:
		call, ok = g.aggregate(s, k, "aggregate")
		over = total + g.frame("ROWS", "0", "1", "2")
	case n < 70:
		call, ok = g.apply("ranking", s, k, 0)
		over = g.partition(s) + "ORDER BY " + g.direct(g.key(s).sql)
	case n < 80:
		call, ok = g.aggregate(s, k, "aggregate")
		over = g.partition(s)
	default:
		call, ok = g.aggregate(s, k, "aggregate")
		key := g.key(s)
		over = g.partition(s) + "ORDER BY " + g.direct(key.sql)
		if key.kind.distance != "" && g.chance(60) {
			over += g.frame("RANGE", key.kind.distance)
		} else {
			over += g.maybe(60, g.frame("GROUPS", "0", "1", "2"))
		}
	}
	call.sql += " OVER (" + over + ")"
	return call, ok
}

func (g *Generator) partition(s *scope) string {
	if g.chance(35) {
		return ""
	}
	return "PARTITION BY " + g.key(s).sql + g.maybe(15, ", "+pick(g, s.columns).sql) + " "
}

func (g *Generator) frame(unit string, offsets ...string) string {
	bound := func(place int) string {
		offset := pick(g, offsets)
		return []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING", "UNBOUNDED FOLLOWING"}[place]
	}
	start := pick(g, []int{0, 0, 1, 1, 1, 2, 3})
	end := g.between(max(start, 1), 4)
	if g.large != nil && (unit != "ROWS" || start == 0 || end == 4) {
		// PostgreSQL takes quadratic time over a wide frame that loses rows.
		return " " + unit + " BETWEEN UNBOUNDED PRECEDING AND " + bound(end)
	}
	return " " + unit + " BETWEEN " + bound(start) + " AND " + bound(end) +
		g.maybe(25, " EXCLUDE "+g.oneOf("CURRENT ROW", "GROUP", "TIES"))
}
