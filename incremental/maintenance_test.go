package incremental_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv/embedded"
)

// database is a daemon and a connection to it.
type database struct {
	server *embedded.Server
	conn   *pgx.Conn
}

func open(t testing.TB) *database {
	server := embedded.New(t)
	return &database{server, server.Connect(t)}
}

func (db *database) restart(t *testing.T) {
	db.server.Restart(t)
	db.conn = db.server.Connect(t)
}

// try runs statements and returns the rows of the last, sorted, as in "(1 a) (2 NULL)"; or else the SQLSTATE.
func (db *database) try(t testing.TB, sql string) (string, error) {
	rows, err := db.tryWithin(t.Context(), sql)
	if err != nil && rows == "" {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows, err
}

func (db *database) tryWithin(ctx context.Context, sql string) (string, error) {
	results, err := db.conn.PgConn().Exec(ctx, sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code, err
	} else if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		rows = append(rows, "("+strings.Join(values, " ")+")")
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), nil
}

func (db *database) run(t testing.TB, sql string) string {
	t.Helper()
	rows, err := db.try(t, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// createView makes a table that is refreshed incrementally, and only by REFRESH.
func (db *database) createView(t *testing.T, name, query string) {
	t.Helper()
	db.createWith(t, name, "auto_refresh_mode = 'incremental'", query)
}

// createWith makes a table that is refreshed only by REFRESH, with some more options.
func (db *database) createWith(t *testing.T, name, options, query string) {
	t.Helper()
	result, err := db.conn.PgConn().Prepare(t.Context(), "", query, nil)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	columns := make([]string, len(result.Fields))
	for i := range columns {
		columns[i] = fmt.Sprint("c", i)
	}
	db.run(t, fmt.Sprintf(`CREATE DYNAMIC TABLE %s (%s) WITH (freshness = '1 hour', %s, allowed_to_rewrite_query = false) AS %s`,
		name, strings.Join(columns, ", "), options, query))
}

func readTestdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func TestViewsHoldTheRightRowsAfterEachBatch(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		for _, text := range strings.Split(readTestdata(t, "maintenance.txt"), "\n\n")[1:] {
			lines := strings.Split(text, "\n")
			t.Run(fmt.Sprintf("%s/restarts=%v", lines[0], restarts), func(t *testing.T) {
				t.Parallel()
				db := open(t)
				db.run(t, lines[1])
				db.createView(t, "view", lines[2])
				for _, line := range lines[3:] {
					batch, want, _ := strings.Cut(line, " =>")
					db.run(t, batch)
					got, err := db.try(t, "REFRESH TABLE view")
					if restarts {
						db.restart(t)
					}
					if err == nil {
						got = db.run(t, "TABLE view")
					}
					if want = strings.TrimSpace(want); got != want {
						t.Fatalf("after %s: got %s (%v), want %s", batch, got, err, want)
					}
				}
			})
		}
	}
}

// history makes random changes to tables with few distinct values and many NULLs.
type history struct {
	*rand.Rand
	lastID int
}

const historyTables = `
CREATE TABLE a (id int PRIMARY KEY, g int, v int, s text, n numeric(6,2));
CREATE TABLE b (g int, v int, s text);
CREATE TABLE c (id bigint PRIMARY KEY, name text)`

func (h *history) value(format string) string {
	if h.IntN(7) == 0 {
		return "NULL"
	}
	return fmt.Sprintf(format, h.IntN(6))
}

func (h *history) statement() string {
	number, text := func() string { return h.value("%d") }, func() string { return h.value("'s%d'") }
	switch h.IntN(16) {
	case 0, 1, 2, 3:
		h.lastID++
		return fmt.Sprintf("INSERT INTO a VALUES (%d, %s, %s, %s, %s)", h.lastID, number(), number(), text(), h.value("%d.25"))
	case 4, 5, 6:
		return fmt.Sprintf("INSERT INTO b VALUES (%s, %s, %s), (%[1]s, %[4]s, %[3]s)", number(), number(), text(), number())
	case 7, 8:
		return fmt.Sprintf("INSERT INTO c VALUES (%d, %s) ON CONFLICT (id) DO UPDATE SET name = excluded.name", h.IntN(6), text())
	case 9:
		return fmt.Sprintf("UPDATE a SET v = %s WHERE id %% 7 = %d", number(), h.IntN(7))
	case 10:
		return fmt.Sprintf("UPDATE a SET g = %s, s = %s WHERE v = %d", number(), text(), h.IntN(6))
	case 11:
		return fmt.Sprintf("UPDATE b SET g = %s WHERE v = %d", number(), h.IntN(6))
	case 12:
		return fmt.Sprintf("DELETE FROM a WHERE g IS NOT DISTINCT FROM %s", number())
	case 13, 14:
		return fmt.Sprintf("DELETE FROM b WHERE v IS NOT DISTINCT FROM %s", number())
	default:
		return fmt.Sprintf("DELETE FROM c WHERE id = %d", h.IntN(6))
	}
}

func (h *history) batch() string {
	statements := make([]string, 1+h.IntN(8))
	for i := range statements {
		statements[i] = h.statement()
	}
	return strings.Join(statements, "; ")
}

func TestViewsEqualRecomputationUnderRandomChanges(t *testing.T) {
	db, h := open(t), &history{Rand: rand.New(rand.NewPCG(1, 2))}
	db.run(t, historyTables)
	db.run(t, h.batch())
	views := strings.Split(readTestdata(t, "views.sql"), "\n")
	for i, query := range views {
		db.createView(t, fmt.Sprint("view", i), query)
	}
	for step := range 40 {
		batch := h.batch()
		db.run(t, batch)
		switch step % 15 {
		case 7:
			db.run(t, "VACUUM")
		case 14:
			db.restart(t)
		}
		for i, query := range views {
			// A view that sits a step out has several commits to take in at the next.
			if h.IntN(4) == 0 {
				continue
			}
			if _, err := db.try(t, fmt.Sprint("REFRESH TABLE view", i)); err != nil {
				t.Errorf("%s: %v", query, err)
			} else if got, want := db.run(t, fmt.Sprint("TABLE view", i)), db.run(t, query); got != want {
				t.Errorf("%s\n got %s\nwant %s", query, got, want)
			}
		}
		if t.Failed() {
			t.Fatalf("at step %d, after %s", step, batch)
		}
	}
}

func TestViewsOnTopicsThatOnlyGrowKeepNoCopyOfThem(t *testing.T) {
	t.Parallel()
	db, h := open(t), &history{Rand: rand.New(rand.NewPCG(3, 4))}
	db.run(t, `CREATE TABLE lots (id int, g int) WITH (topic = 'lots', format = 'json');
		CREATE TABLE offers (lot int, v int, n int) WITH (topic = 'offers', format = 'json')`)
	views := []string{
		"SELECT g, min(v), max(v + g), count(*) FROM lots JOIN offers ON id = lot GROUP BY g",
		"SELECT * FROM (SELECT g, v, rank() OVER (PARTITION BY g ORDER BY v DESC) AS r FROM lots JOIN offers ON id = lot) s WHERE r <= 2",
		"SELECT * FROM (SELECT lot, n, dense_rank() OVER (PARTITION BY lot ORDER BY v) AS r FROM offers WHERE n % 3 > 0) s WHERE r = 2",
		"SELECT v, n FROM offers ORDER BY v DESC NULLS LAST, n DESC LIMIT 3 OFFSET 1",
	}
	for i, query := range views {
		db.createView(t, fmt.Sprint("view", i), query)
	}
	for step := range 12 {
		db.server.Produce(t, "lots", strings.ToLower(fmt.Sprintf(`{"id": %s, "g": %s}`, h.value("%d"), h.value("%d"))))
		for n := range 5 {
			db.server.Produce(t, "offers", strings.ToLower(fmt.Sprintf(`{"lot": %s, "v": %s, "n": %d}`, h.value("%d"), h.value("%d"), 5*step+n)))
		}
		for i, query := range views {
			db.run(t, fmt.Sprint("REFRESH TABLE view", i))
			db.expect(t, fmt.Sprint("TABLE view", i), db.run(t, query))
		}
	}
	if plan := db.run(t, "EXPLAIN REFRESH TABLE view0"); strings.Contains(plan, "view0$") {
		t.Errorf("the extremes keep a state table: %s", plan)
	}
}

func TestBoundingARankDropsOnlyRowsBeyondIt(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE t AS SELECT i, nullif(i % 41, 0) AS g, nullif(i * 7919 % 1009, 5) - 500 AS v FROM generate_series(1, 40000) i`)
	for _, window := range []string{
		"rank() OVER (PARTITION BY g ORDER BY v)", "dense_rank() OVER (PARTITION BY g, i % 2 ORDER BY v DESC)",
		"row_number() OVER (ORDER BY v NULLS FIRST, i)", "rank() OVER (PARTITION BY g ORDER BY v / 7.0 DESC NULLS LAST)",
		"dense_rank() OVER (PARTITION BY g::text ORDER BY repeat('x', i % 12) || v DESC)",
	} {
		// The sum hides the bound from the executor.
		query := "SELECT count(*), sum(i), sum(r) FROM (SELECT i, " + window + " AS r FROM t) s WHERE r"
		db.expect(t, query+" <= 3", db.run(t, query+" + 0 <= 3"))
	}
}
