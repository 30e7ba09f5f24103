package sqlgen

import (
	"slices"
	"strings"
)

// group returns the scope after grouping, its aggregates, and the GROUP BY and HAVING clauses. With whole, all
// rows make one group. Where it can, it makes an aggregate of each wanted kind.
func (g *Generator) group(s *scope, wanted []*kind, whole bool) (grouped *scope, aggregates []value, clauses string) {
	var keys []value
	switch {
	case whole, g.chance(15):
	case g.chance(22):
		keys = sample(g, s.columns, g.between(1, 3))
		clauses = " GROUP BY " + g.groupingSets(each(keys, value.text))
		if g.chance(50) {
			aggregates = append(aggregates, value{sql: "grouping(" + list(each(sample(g, keys, 2), value.text)) + ")", kind: intKind, private: true})
		}
	default:
		for range g.between(1, 2) {
			keys = append(keys, g.key(s))
		}
		clauses = " GROUP BY " + list(each(keys, value.text))
	}
	for _, k := range slices.Concat(wanted, make([]*kind, g.between(1, 2))) {
		if call, ok := g.aggregate(s, k, g.oneOf("aggregate", "aggregate", "aggregate", "grouped")); ok {
			aggregates = append(aggregates, settled(call))
		}
	}
	// An aggregate that is never used does not make the query a grouped one, but HAVING does.
	grouped = s.over(slices.Concat(each(keys, value.canonical), aggregates))
	if g.chance(20) {
		clauses += " HAVING " + g.condition(grouped)
	} else if keys == nil {
		clauses += " HAVING true"
	}
	return grouped, aggregates, clauses
}

func (g *Generator) groupingSets(keys []string) string {
	switch g.random.IntN(4) {
	case 0:
		return "ROLLUP (" + list(keys) + ")"
	case 1:
		return g.maybe(30, "DISTINCT ") + "CUBE (" + list(keys) + ")"
	case 2:
		return keys[0] + ", ROLLUP (" + list(sample(g, keys, len(keys))) + ")"
	}
	sets := []string{"(" + list(keys) + ")"}
	for range g.between(1, 2) {
		sets = append(sets, "("+list(sample(g, keys, g.between(0, 2)))+")")
	}
	return "GROUPING SETS (" + list(sets) + ")"
}

// aggregate returns a call by a rule of the section, with or without FILTER.
func (g *Generator) aggregate(s *scope, k *kind, section string) (value, bool) {
	// A call that reads only outer columns would belong to the outer query.
	own := s.over(s.columns)
	own.outer = nil
	own.tables = nil
	filtered := ""
	switch {
	case slices.ContainsFunc(s.columns, func(c value) bool { return c.private }):
		// The FILTER of a window function may not read an aggregate.
	case g.chance(12):
		column := pick(g, s.columns).sql
		own, filtered = s, " FILTER (WHERE "+column+" IS NULL OR "+g.condition(s)+")"
	case g.chance(8):
		filtered = " FILTER (WHERE " + g.condition(own) + ")"
	}
	call, ok := g.apply(section, own, k, g.between(0, 1))
	call.sql += filtered
	return call, ok
}

// settled returns a finished call, hiding which of several equal values it chose.
func settled(call value) value {
	call.private = true
	if strings.HasPrefix(call.sql, "min(") || strings.HasPrefix(call.sql, "max(") {
		return call.canonical()
	}
	return call
}
