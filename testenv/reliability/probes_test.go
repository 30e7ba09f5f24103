package reliability

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// probe is a query with the rows that the model gives for it, in any order.
type probe struct {
	SQL  string
	Want []string
}

// view is a dynamic table on items.
type view struct {
	name, query string
	// definition is what follows the name in CREATE DYNAMIC TABLE, with %s for the options, unless that is AS query.
	definition string
	rows       func(s *state, items []item) []string
}

func (v view) create(options string) string {
	return "CREATE DYNAMIC TABLE " + v.name + " " + strings.Replace(cmp.Or(v.definition, "%s AS "+v.query), "%s", options, 1)
}

const byShelfQuery = "SELECT shelf, count(*) AS n, sum(price) AS total, min(label) AS least, count(DISTINCT rev) AS revs FROM items GROUP BY shelf"

// views has one of each kind of operator state. Only the first is read by another.
var views = []view{
	{name: "by_shelf", query: byShelfQuery, rows: func(_ *state, items []item) (rows []string) {
		for shelf, group := range groups(items, item.shelf) {
			least := slices.MinFunc(group, func(a, b item) int { return strings.Compare(a.label(), b.label()) })
			revs := groups(group, func(i item) int { return i.rev })
			rows = append(rows, row(shelfText(shelf), len(group), money(total(group)), least.label(), len(revs)))
		}
		return rows
	}},
	{
		name:       "by_aisle",
		query:      "SELECT aisle, sum(price) FROM items JOIN shelves USING (shelf) GROUP BY aisle",
		definition: "%s AS SELECT aisle, sum(total) FROM by_shelf JOIN shelves USING (shelf) GROUP BY aisle",
		rows: func(s *state, items []item) (rows []string) {
			for aisle, group := range groups(items, s.aisle) {
				if aisle != null {
					rows = append(rows, row(aisle, money(total(group))))
				}
			}
			return rows
		},
	},
	{name: "placed", query: "SELECT id, aisle, price FROM items LEFT JOIN shelves USING (shelf) WHERE id % 16 = 0", rows: func(s *state, items []item) []string {
		return selected(items, func(i item) bool { return i.id%16 == 0 }, func(i item) string { return row(i.id, s.aisle(i), money(i.cents())) })
	}},
	{
		name:  "dearest",
		query: "SELECT shelf, id FROM (SELECT shelf, id, row_number() OVER (PARTITION BY shelf ORDER BY price DESC, id) AS place FROM items) AS ranked WHERE place <= 2",
		rows: func(_ *state, items []item) (rows []string) {
			for shelf, group := range groups(items, item.shelf) {
				for _, i := range least(group, 2, func(i item) int { return -i.cents() }) {
					rows = append(rows, row(shelfText(shelf), i.id))
				}
			}
			return rows
		},
	},
	{name: "sold", query: "SELECT id, price FROM items WHERE sold", definition: "MIRRORS items (id, price) WHERE sold %s", rows: func(_ *state, items []item) []string {
		return selected(items, item.sold, idAndPrice)
	}},
}

// indexes has one of each method but ivfpq, whose answers are too approximate to compare.
var indexes = []struct{ name, on string }{
	{"by_label", "(label, id)"},
	{"shelf_bitmap", "USING bitmap (shelf)"},
	{"tag_lists", "USING multivalue (tags)"},
	{"note_words", "USING fulltext (note)"},
	{"place_graph", "USING hnsw (place vector_l2_ops) WITH (m = 8, ef_construction = 32)"},
}

const (
	countSteps = "SELECT count(*) FROM steps"
	listTables = "SELECT relname FROM pg_class WHERE relnamespace = 2200 AND relkind <> 'S' AND relname NOT LIKE '%pkey'"
)

// probes returns the queries on the plain tables, some of which an index or a dynamic table can answer.
func (s *state) probes() []probe {
	if s.steps == 0 {
		return []probe{{listTables, nil}}
	}
	items, names := s.live(), []string{"steps", "items", "shelves", "events", "stock", "by_sku", "accounts", "transfers"}
	for name := range s.made {
		names = append(names, name)
	}
	all := func(item) bool { return true }
	distance := func(i item) int {
		p := i.place()
		return (p[0]-9)*(p[0]-9) + (p[1]-4)*(p[1]-4) + p[2]*p[2]
	}
	probes := []probe{
		{"SELECT count(*), count(DISTINCT n), max(n), count(DISTINCT ticket) FROM steps", []string{row(s.steps, s.steps, s.steps, s.steps)}},
		{"TABLE items", selected(items, all, s.text)},
		{"SELECT id, price FROM items WHERE id IN (3, 70, 701, 1400)", selected(items, func(i item) bool { return slices.Contains([]int{3, 70, 701, 1400}, i.id) }, idAndPrice)},
		{"SELECT id, price FROM items WHERE label = 'label-77'", selected(items, func(i item) bool { return i.label() == "label-77" }, idAndPrice)},
		{"SELECT id, price FROM items WHERE shelf = 3 AND tags @> '{u5}'", selected(items, func(i item) bool { return i.shelf() == 3 && i.tag() == 5 }, idAndPrice)},
		{"SELECT id, price FROM items WHERE text_search(note, 'w17') > 0", selected(items, func(i item) bool { return i.word() == 17 }, idAndPrice)},
		{"SELECT id, note IS NULL FROM items ORDER BY price, id LIMIT 7", selected(least(items, 7, item.cents), all, func(i item) string { return row(i.id, "f") })},
		{"SELECT round((place <-> '[9,4,0]') ^ 2) FROM items ORDER BY place <-> '[9,4,0]' LIMIT 12", selected(least(items, 12, distance), all, func(i item) string { return row(distance(i)) })},
	}
	if s.copyName != "" {
		names, probes = append(names, s.copyName), append(probes, probe{"TABLE " + s.copyName, s.copied})
	}
	for _, v := range views {
		probes = append(probes, probe{v.query, v.rows(s, items)})
	}
	return append(probes, probe{listTables, names})
}

// viewProbes refreshes each dynamic table on items, and reads it.
func (s *state) viewProbes() (probes []probe) {
	items := s.live()
	for _, v := range views {
		if s.made[v.name] {
			probes = append(probes, probe{"REFRESH TABLE " + v.name, nil}, probe{"TABLE " + v.name, v.rows(s, items)})
		}
	}
	return probes
}

// topicProbes refreshes the tables that follow a topic of so many records, and reads them.
func topicProbes(records int) []probe {
	var stock, bySku []string
	events := make([]event, records)
	for n := range events {
		events[n] = event(n)
	}
	for sku, group := range groups(events, event.sku) {
		sum := 0
		for _, e := range group {
			sum += e.amount()
		}
		stock, bySku = append(stock, row(sku, int(group[len(group)-1]))), append(bySku, row(sku, len(group), sum))
	}
	return []probe{
		{"REFRESH TABLE by_sku", nil}, {"TABLE by_sku", bySku},
		{"REFRESH TABLE stock", nil}, {"TABLE stock", stock},
		{"SELECT count(*), count(DISTINCT n) FROM events", []string{row(records, records)}},
	}
}

// text spells a row of items, with the column that comes and goes.
func (s *state) text(i item) string {
	if s.extra == 0 {
		return i.text()
	}
	return row(i.text(), s.extra)
}

func (s *state) aisle(i item) string {
	if i.shelf() == noShelf {
		return null
	}
	return cmp.Or(s.shelves[i.shelf()], null)
}

func row(values ...any) string {
	return fmt.Sprintf(strings.Repeat("|%v", len(values))[1:], values...)
}

func idAndPrice(i item) string { return row(i.id, money(i.cents())) }

func total(items []item) (cents int) {
	for _, i := range items {
		cents += i.cents()
	}
	return cents
}

func selected(items []item, where func(item) bool, text func(item) string) (rows []string) {
	for _, i := range items {
		if where(i) {
			rows = append(rows, text(i))
		}
	}
	return rows
}

func groups[T any, K comparable](values []T, key func(T) K) map[K][]T {
	all := map[K][]T{}
	for _, value := range values {
		all[key(value)] = append(all[key(value)], value)
	}
	return all
}

// least returns the first items by a measure, and then by id.
func least(items []item, count int, measure func(item) int) []item {
	items = slices.Clone(items)
	slices.SortFunc(items, func(a, b item) int { return cmp.Or(measure(a)-measure(b), a.id-b.id) })
	return items[:min(count, len(items))]
}
