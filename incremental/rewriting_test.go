package incremental_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const noRewriting = "SET LOCAL hg_enable_query_rewrite = off; SET LOCAL hg_enable_mirror_table_rewrite = off; "

func (db *database) usesTable(t *testing.T, query, table string) bool {
	t.Helper()
	return strings.Contains(db.run(t, "EXPLAIN "+query), "Seq Scan on "+table)
}

func TestRewritingUsesCurrentTablesAndNeverChangesAnAnswer(t *testing.T) {
	db, h := open(t), &history{Rand: rand.New(rand.NewPCG(3, 4))}
	db.run(t, historyTables)
	for _, text := range strings.Split(readTestdata(t, "rewriting.txt"), "\n\n")[1:] {
		lines := strings.Split(text, "\n")
		const options = "WITH (freshness = '1 hour')"
		if strings.HasPrefix(lines[0], "MIRRORS") {
			db.run(t, fmt.Sprintf("CREATE DYNAMIC TABLE stand_in %s %s", lines[0], options))
		} else {
			db.run(t, fmt.Sprintf("CREATE DYNAMIC TABLE stand_in %s %s", options, lines[0]))
		}
		for round := range 6 {
			db.run(t, h.batch())
			current := round%2 == 1
			if current {
				db.run(t, "REFRESH TABLE stand_in")
			}
			for _, line := range lines[1:] {
				query := line[2:]
				if got, want := db.run(t, query), db.run(t, noRewriting+query); got != want {
					t.Errorf("%s\nwith %s\n got %s\nwant %s", query, lines[0], got, want)
				}
				if current && db.usesTable(t, query, "stand_in") != (line[0] == '+') {
					t.Errorf("%s\nwith %s\nis planned as %s", line, lines[0], db.run(t, "EXPLAIN "+query))
				}
			}
		}
		db.run(t, "DROP TABLE stand_in")
	}
}

func TestRewritingFollowsOptionsAndSettings(t *testing.T) {
	db := open(t)
	db.run(t, `CREATE TABLE t (at timestamptz); INSERT INTO t VALUES ('2024-01-01 23:00+00')`)
	const query = "SELECT at::date, count(*) FROM t GROUP BY 1"
	for _, step := range []struct {
		statement string
		used      bool
	}{
		{"CREATE DYNAMIC TABLE days WITH (freshness = '1 hour', auto_refresh_enable = false) AS " + query, false},
		{"REFRESH TABLE days", true},
		{"SET TIME ZONE 'Asia/Shanghai'", false},
		{"RESET TIME ZONE", true},
		{"SET hg_enable_query_rewrite = off", false},
		{"RESET hg_enable_query_rewrite", true},
		{"ALTER DYNAMIC TABLE days SET (allowed_to_rewrite_query = 'false')", false},
		{"ALTER DYNAMIC TABLE days SET (allowed_to_rewrite_query = true)", true},
		{"BEGIN; DELETE FROM t", false},
		{"ROLLBACK", true},
	} {
		if db.run(t, step.statement); db.usesTable(t, query, "days") != step.used {
			t.Errorf("after %s the plan is %s", step.statement, db.run(t, "EXPLAIN "+query))
		}
	}
}
