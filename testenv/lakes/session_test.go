//go:build integration

package lakes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv/tarn"
)

const (
	onSource = "SET LOCAL hg_enable_mirror_table_rewrite = off; "
	onLatest = "SET LOCAL tarn.mirror_read_latest = on; "
)

// session is a connection whose failures end a test.
type session struct {
	t    *testing.T
	conn *pgx.Conn
}

func connect(t *testing.T, server *tarn.Server) session { return session{t, server.Connect(t)} }

// rows runs statements, and returns the rows of the last as lines of fields between bars, with NULL spelt out.
func (s session) rows(format string, args ...any) []string {
	s.t.Helper()
	sql := fmt.Sprintf(format, args...)
	results, err := s.conn.PgConn().Exec(s.t.Context(), sql).ReadAll()
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		fields := make([]string, len(row))
		for i, value := range row {
			if fields[i] = string(value); value == nil {
				fields[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	return lines
}

// expect requires some rows of a query, in any order.
func (s session) expect(want []string, format string, args ...any) {
	s.t.Helper()
	got, want := slices.Sorted(slices.Values(s.rows(format, args...))), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		s.t.Fatalf("%s: %d rows, want %d; the first that differs is %q, want %q", fmt.Sprintf(format, args...),
			len(got), len(want), got[at:min(at+1, len(got))], want[at:min(at+1, len(want))])
	}
}

// await waits until a query gives one value.
func (s session) await(want, sql string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !slices.Equal(s.rows("%s", sql), []string{want}); {
		time.Sleep(5 * time.Millisecond)
	}
	s.expect([]string{want}, "%s", sql)
}

// expectPlan requires that a query's plan have some marks, and lack those that are given after a "!".
func (s session) expectPlan(sql string, marks ...string) {
	s.t.Helper()
	checkMarks(s.t, strings.Join(s.rows("EXPLAIN %s", sql), "\n"), marks...)
}

func checkMarks(t *testing.T, text string, marks ...string) {
	t.Helper()
	for _, mark := range marks {
		if mark, unwanted := strings.CutPrefix(mark, "!"); strings.Contains(text, mark) == unwanted {
			t.Fatalf("is %q there? want %v:\n%s", mark, !unwanted, text)
		}
	}
}
