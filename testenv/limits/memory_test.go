//go:build integration

package limits

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
)

//go:embed greedy.txt
var greedy string

const outOfMemory = "53200"

// expect fails unless every outcome is one of those allowed, or a lack of memory.
func expect(t *testing.T, outcomes map[string]int, allowed ...string) {
	t.Helper()
	t.Log(outcomes)
	for got := range outcomes {
		if got != outOfMemory && !slices.Contains(allowed, got) {
			t.Errorf("got %q, want %q or %s", got, allowed, outOfMemory)
		}
	}
}

// crowds returns how many clients try a thing at once.
func crowds() []int {
	if testenv.Long() {
		return []int{1, 6}
	}
	return []int{1}
}

func TestGreedyStatementsStayWithinMemory(t *testing.T) {
	w := watch(t)
	sizes := strings.NewReplacer("$V", fmt.Sprint(limit()/5), "$W", fmt.Sprint(limit()/50))
	for _, entry := range strings.Split(strings.TrimSpace(greedy), "\n\n")[1:] {
		head, sql, _ := strings.Cut(entry, "\n")
		head, short := strings.CutPrefix(head, "*")
		name, answers, _ := strings.Cut(head, " |")
		for _, n := range crowds() {
			if short || testenv.Long() {
				w.run(t, fmt.Sprintf("%s by %d", name, n), func(t *testing.T) {
					outcomes := w.atOnce(t, n, func(conn *pgconn.PgConn) string { return outcome(conn, sizes.Replace(sql)) })
					expect(t, outcomes, strings.Split(strings.TrimSpace(answers), " ")...)
				})
			}
		}
	}
	w.run(t, "a large value by 40", func(t *testing.T) {
		sql := sizes.Replace("SELECT length(repeat('x', $V + g)) - $V FROM generate_series(1, 1) g")
		expect(t, w.atOnce(t, 40, func(conn *pgconn.PgConn) string { return outcome(conn, sql) }), "1")
	})
	w.run(t, "plans with large constants", func(t *testing.T) {
		conn := w.connect(t)
		for i := range 7 {
			sql := fmt.Sprintf("PREPARE p%d AS SELECT repeat('x', %d) > g::text FROM generate_series(1, 1) g; EXECUTE p%[1]d", i, limit()/5+i)
			if got := outcome(conn, sql); got != "t" {
				t.Fatalf("statement %d gave %s", i, got)
			}
		}
	})
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLargeInputStaysWithinMemory(t *testing.T) {
	w := watch(t)
	w.must(t, "CREATE TABLE sink (x text)")
	texts := map[string]string{
		"a long literal":   "SELECT length('" + strings.Repeat("x", 30*mib) + "') / 1048576",
		"a long IN list":   "SELECT 30 WHERE 1 IN (" + strings.Repeat("1,", 250_000) + "1)",
		"many statements":  strings.Repeat("SELECT 1;", limit()/500) + "SELECT 30",
		"many rows":        "INSERT INTO sink VALUES " + strings.Repeat("(1),", limit()/20) + "(1); SELECT 30",
		"many parentheses": strings.Repeat("(", limit()/5),
	}
	texts["a long array"] = "SELECT max((ARRAY[" + strings.Repeat("g+1,", 100_000) + "g])[1]) FROM generate_series(-3000, 29) g"
	for _, n := range crowds() {
		for name, sql := range texts {
			if name == "a long array" && !testenv.Long() {
				continue
			}
			w.run(t, fmt.Sprintf("%s by %d", name, n), func(t *testing.T) {
				expect(t, w.atOnce(t, n, func(conn *pgconn.PgConn) string { return outcome(conn, sql) }), "30", "54000")
			})
		}
		for kind, value := range map[string]string{"text": strings.Repeat("x", limit()/5), "text[]": "{" + strings.Repeat("x,", limit()/20) + "x}"} {
			w.run(t, fmt.Sprintf("a parameter of %s by %d", kind, n), func(t *testing.T) {
				params := [][]byte{[]byte(value)}
				expect(t, w.atOnce(t, n, func(conn *pgconn.PgConn) string {
					return codeOf(conn.ExecParams(context.Background(), "SELECT $1::"+kind+" IS NULL", params, nil, nil, nil).Read().Err)
				}), "<nil>")
			})
		}
		for format, start := range map[string]string{"text": "", "csv": `"`, "binary": "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x7f", "json": `{"x": "`} {
			w.run(t, fmt.Sprintf("COPY of a line of %s by %d", format, n), func(t *testing.T) {
				expect(t, w.atOnce(t, n, func(conn *pgconn.PgConn) string {
					line := io.MultiReader(strings.NewReader(start), io.LimitReader(endless('x'), 300*mib))
					_, err := conn.CopyFrom(context.Background(), line, "COPY sink FROM STDIN (FORMAT "+format+")")
					return codeOf(err)
				}), "54000")
			})
		}
	}
	for name, sql := range map[string]string{
		"prepared statements": "PREPARE p%d AS SELECT 1 IN (" + strings.Repeat("1,", 5000) + "1)",
		"cursors":             "DECLARE c%d CURSOR FOR SELECT repeat('x', 1000) || g FROM generate_series(1, 100000) g; FETCH 5000 FROM c%[1]d",
	} {
		w.run(t, "endless "+name, func(t *testing.T) {
			conn := w.connect(t)
			outcome(conn, "BEGIN")
			for i := 0; outcome(conn, fmt.Sprintf(sql, i)) != outOfMemory; i++ {
				if i == 2000 {
					t.Fatalf("there are %d", i)
				}
			}
		})
	}
}
