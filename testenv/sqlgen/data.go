package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

type table struct {
	name    string
	columns []value
	// key is how many leading columns make the primary key.
	key int
}

var baseTables = []table{
	newTable("keyed", 1, "id int, a int, b int, s text, d decimal, n numeric, f float, day date, ok bool, xs ints, c char"),
	newTable("bag", 0, "id int, a int, b bigint, s text, n numeric, v varchar, at timestamp, span interval, doc jsonb, ok bool"),
	newTable("pair", 2, "id int, v varchar, a int, b small, s text, d decimal, tz instant, tod time, u uuid, tags texts, day date"),
}

func newTable(name string, key int, columns string) table {
	t := table{name: name, key: key}
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		t.columns = append(t.columns, value{sql: name, kind: kindNamed(kind)})
	}
	return t
}

func (t table) keyList() string { return list(each(t.columns[:t.key], value.text)) }

func (t table) create() string {
	parts := each(t.columns, func(c value) string { return c.sql + " " + c.kind.sqlType })
	if t.key > 0 {
		parts = append(parts, "PRIMARY KEY ("+t.keyList()+")")
	}
	return "CREATE TABLE " + t.name + " (" + list(parts) + ")"
}

// Tables returns statements that create the tables and put a few rows in each.
func (g *Generator) Tables() []string {
	var statements []string
	for _, t := range baseTables {
		statements = append(statements, t.create(), g.insert(t, g.between(6, 12)))
	}
	return statements
}

// Enlarge returns statements that add a table of about so many rows, in several parts and with holes. Later
// queries read it.
func (g *Generator) Enlarge(rows int) []string {
	large := baseTables[0]
	large.name = "large"
	g.large = &large
	statements := []string{large.create()}
	const parts = 3
	for part := range parts {
		columns := []string{"i"}
		for _, c := range large.columns[1:] {
			columns = append(columns, g.cycle(c))
		}
		statements = append(statements, fmt.Sprintf("INSERT INTO large SELECT %s FROM generate_series(%d, %d) i",
			list(columns), part*rows/parts, (part+1)*rows/parts-1))
		if part == 1 {
			statements = append(statements, "VACUUM large")
		}
	}
	return append(statements, "DELETE FROM large WHERE id % 17 = 3", "UPDATE large SET a = a + 1, s = 'b' WHERE id % 29 = 2")
}

// cycle returns an expression of i that repeats a few values; or for one column, many.
func (g *Generator) cycle(c value) string {
	if c.sql == "b" {
		return "nullif(i * 7 % 1009, 5)"
	}
	period := pick(g, []int{5, 7, 11, 13})
	text := fmt.Sprintf("CASE i / %d %% %d", pick(g, []int{1, 1, 3, 500}), period)
	for i := range period - 1 {
		text += fmt.Sprintf(" WHEN %d THEN %s", i, g.literal(c.kind, 0))
	}
	return text + " END"
}

// Changes returns inserts, updates and deletes, at least one for each table. The tables keep about their size.
func (g *Generator) Changes() []string {
	var statements []string
	for _, t := range slices.Concat(baseTables, sample(g, baseTables, g.between(0, 3))) {
		statements = append(statements, g.change(t))
	}
	if g.large != nil {
		statements = append(statements, fmt.Sprintf("DELETE FROM large WHERE id = %d", g.between(0, 9)), g.insert(*g.large, 3),
			g.update(*g.large, fmt.Sprint(" WHERE id % 700 = ", g.between(0, 9))))
	}
	return statements
}

func (g *Generator) update(t table, where string) string {
	assignments := each(sample(g, t.columns[t.key:], g.between(1, 5)), func(c value) string { return c.sql + " = " + g.literal(c.kind, 20) })
	return "UPDATE " + t.name + " SET " + list(assignments) + where
}

func (g *Generator) change(t table) string {
	c := pick(g, t.columns[:4])
	where := fmt.Sprintf(" WHERE %s IS NOT DISTINCT FROM %s", c.sql, g.literal(c.kind, 15))
	if g.chance(40) {
		where = fmt.Sprintf(" WHERE id %% 4 = %d", g.between(0, 3))
	}
	switch n := g.random.IntN(100); {
	case n < 35:
		return g.insert(t, g.between(1, 3))
	case n < 70:
		return g.update(t, where)
	case n < 99:
		return "DELETE FROM " + t.name + where
	}
	return "DELETE FROM " + t.name
}

func (g *Generator) insert(t table, count int) string {
	var rows []string
	for len(rows) < count {
		cells := []string{fmt.Sprint(g.between(0, 9))}
		for i, c := range t.columns[1:] {
			if i+1 < t.key {
				cells = append(cells, g.literal(c.kind, 0))
			} else {
				cells = append(cells, g.literal(c.kind, 18))
			}
		}
		rows = append(rows, "("+list(cells)+")")
		if t.key == 0 && g.chance(25) {
			rows = append(rows, rows[len(rows)-1])
		}
	}
	statement := "INSERT INTO " + t.name + " VALUES " + list(rows)
	if t.key > 0 {
		statement += " ON CONFLICT DO NOTHING"
	}
	return statement
}
