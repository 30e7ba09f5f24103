//go:build integration

package limits

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/testenv"
)

// list joins n items, in which # stands for the item's number.
func list(n int, item, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i+1))
	}
	return strings.Join(items, separator)
}

func nested(n int, opening, inner, closing string) string {
	return strings.Repeat(opening, n) + inner + strings.Repeat(closing, n)
}

// Each statement works at a size within its limit, and is refused at one past it and at one far past it.
func TestStatedLimitsHold(t *testing.T) {
	w := watch(t)
	w.must(t, "CREATE TABLE words (body text); INSERT INTO words VALUES ('a')")
	search := func(query, mode string) string {
		return "SELECT count(*) FROM words WHERE text_search(body, '" + query + "', '" + mode + "') > 0"
	}
	for _, c := range []struct {
		name         string
		within, past int
		code         string
		sql          func(n int) string
	}{
		{"bytes of a statement", limit() / 32, 32*mib + 1, "54000", func(n int) string { return "SELECT '" + strings.Repeat("x", min(n, limit()/6)-17) + "' IS NULL" }},
		{"chained operators", 900, 1100, "54001", func(n int) string { return "SELECT " + list(n, "1", "+") }},
		{"chained set operations", 300, 1100, "54001", func(n int) string { return list(n, "SELECT #", " UNION ALL ") }},
		{"nested subqueries", 190, 300, "54001", func(n int) string { return nested(n, "SELECT * FROM (", "SELECT 1", ") s") }},
		{"nesting in a view", 150, 300, "54001", func(n int) string { return "CREATE VIEW v AS SELECT " + list(n, "1", "+") }},
		{"views on views", 90, 110, "54001", func(n int) string {
			views := []string{"CREATE VIEW v0 AS SELECT 1"}
			for i := range min(n, 110) {
				views = append(views, fmt.Sprintf("CREATE VIEW v%d AS TABLE v%d", i+1, i))
			}
			return strings.Join(views, ";")
		}},
		{"expanded views", 8, 30, "54001", func(n int) string {
			views := []string{"CREATE VIEW v0 AS SELECT 1 a"}
			for i := range min(n, 30) {
				views = append(views, fmt.Sprintf("CREATE VIEW v%d AS TABLE v%d UNION ALL TABLE v%[2]d", i+1, i))
			}
			return strings.Join(views, ";")
		}},
		{"items in FROM", 100, 1001, "54001", func(n int) string { return "SELECT 1 FROM " + list(n, "words w#", ",") }},
		{"queries in WITH", 1000, 1001, "54001", func(n int) string { return "WITH " + list(n, "w# AS (SELECT)", ",") + " SELECT 1" }},
		{"aggregates", 1000, 4097, "54001", func(n int) string { return "SELECT ARRAY[" + list(min(n, 20000), "max(#)", ",") + "]" }},
		{"elements of a CUBE", 8, 13, "54011", func(n int) string { return "SELECT 1 FROM words GROUP BY CUBE (" + list(n, "body || '#'", ",") + ")" }},
		{"entries of a select list", 1664, 1665, "54011", func(n int) string { return "SELECT " + list(n, "#", ",") }},
		{"arguments", 100, 101, "54023", func(n int) string { return "SELECT concat(" + list(n, "#", ",") + ")" }},
		{"columns of a table", 1600, 1601, "54011", func(n int) string { return "CREATE TABLE t (" + list(n, "c# int", ",") + ")" }},
		{"columns of a key", 32, 33, "54011", func(n int) string {
			return "CREATE TABLE t (" + list(n, "c# int", ",") + ", PRIMARY KEY (" + list(n, "c#", ",") + "))"
		}},
		{"length of a varchar", 10485760, 10485761, "22023", func(n int) string { return fmt.Sprintf("SELECT ''::varchar(%d)", n) }},
		{"precision of a numeric", 1000, 1001, "22023", func(n int) string { return fmt.Sprintf("SELECT 1::numeric(%d)", n) }},
		{"bytes of a value", limit() / 16, 256*mib + 1, "54000", func(n int) string { return fmt.Sprintf("SELECT length(repeat('x', %d))", min(n, 1<<30)) }},
		{"nesting in JSON", 1000, 1001, "54001", func(n int) string { return "SELECT '" + nested(n, "[", "", "]") + "'::jsonb" }},
		{"count in a regular expression", 255, 256, "2201B", func(n int) string { return fmt.Sprintf("SELECT 'a' ~ 'a{%d}'", n) }},
		{"nesting in a regular expression", 190, 210, "2201B", func(n int) string { return "SELECT 'a' ~ '" + nested(n, "(", "a", ")") + "'" }},
		{"bytes of a template", 1 << 16, 1<<16 + 1, "54000", func(n int) string { return fmt.Sprintf("SELECT to_char(now(), repeat('D', %d))", n) }},
		{"dimensions", 16000, 16001, "54000", func(n int) string { return "SELECT '[" + list(n, "1", ",") + "]'::vector" }},
		{"tokens of a search", 1024, 1025, "54000", func(n int) string { return search(list(n, "w#", " "), "match") }},
		{"nesting in a search", 30, 40, "54001", func(n int) string { return search(nested(n, "(", "a", ")"), "natural_language") }},
		{"changed settings", 900, 1001, "54000", func(n int) string {
			return fmt.Sprintf("SELECT count(set_config('a.b' || g, 'x', true)) FROM generate_series(1, %d) g", n)
		}},
	} {
		w.run(t, c.name, func(t *testing.T) {
			conn := w.connect(t)
			if err := conn.Exec(t.Context(), "BEGIN;"+c.sql(c.within)+"; ROLLBACK").Close(); err != nil {
				t.Errorf("at %d: %v", c.within, err)
			}
			for _, n := range []int{c.past, 10 * c.past} {
				if got := outcome(w.connect(t), "BEGIN;"+c.sql(n)); got != c.code {
					t.Errorf("at %d: got %q, want %s", n, got, c.code)
				}
			}
		})
	}
	w.run(t, "bytes of a message", func(t *testing.T) {
		conn := w.connect(t)
		send(conn.Conn(), string(binary.BigEndian.AppendUint32([]byte("Q"), 256*mib+5)), 0)
		message, err := conn.Frontend().Receive()
		testenv.Require(t, err)
		if failure, ok := message.(*pgproto3.ErrorResponse); !ok || failure.Code != "08P01" {
			t.Errorf("got %v", message)
		}
	})
}

func TestEveryConnectionThatIsAllowedFitsInMemory(t *testing.T) {
	most := 20
	if testenv.Long() {
		most = 1000
	}
	w := watch(t, "--max-connections", fmt.Sprint(most))
	w.run(t, "each with a result unread", func(t *testing.T) {
		for open := 1; open <= most; open++ {
			conn, err := pgconn.Connect(t.Context(), w.URL())
			if err != nil {
				if codeOf(err) != "53300" || open < most-1 {
					t.Errorf("after %d connections: %v", open, err)
				}
				return
			}
			t.Cleanup(func() { conn.Conn().Close() })
			ask(conn, "SELECT repeat('x', 100) || g FROM generate_series(1, 1000000000) g")
		}
		t.Error("a connection beyond the limit is taken")
	})
}
