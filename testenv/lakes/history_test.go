//go:build integration

package lakes

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

var (
	seed  = flag.Int("seed", 1, "the seed of the random histories")
	steps = flag.Int("steps", 11, "the steps of each history; 11 take every action once")
)

var kinds = map[string][]string{Paimon: {Append, Partitioned, PrimaryKey, Evolution}, Iceberg: {Append, Partitioned}}

// The places of the columns in a State.
const id, region, shop, score, title, body = 0, 1, 2, 3, 4, 5

func TestEveryPathReadsWhatTheLibraryDoesOnDisk(t *testing.T) {
	followHistories(t, *seed*100, func(t *testing.T, format string) Warehouse { return Warehouse{Format: format, Location: t.TempDir()} })
}

func TestEveryPathReadsWhatTheLibraryDoesOnS3(t *testing.T) {
	t.Parallel()
	followHistories(t, *seed*100+10, func(t *testing.T, format string) Warehouse { return onS3(t, format, format) })
}

func followHistories(t *testing.T, seed int, place func(t *testing.T, format string) Warehouse) {
	server := tarn.New(t)
	for format, kinds := range kinds {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			writer := New(t, place(t, format))
			connect(t, server).rows("%s", writer.Attach(format))
			for i, kind := range kinds {
				t.Run(kind, func(t *testing.T) { followHistory(connect(t, server), writer, format, kind, seed+i) })
			}
		})
	}
}

func followHistory(s session, writer *Writer, database, kind string, seed int) {
	name := strings.ReplaceAll(kind, "-", "_")
	h := history{session: s, table: database + ".shop." + name}
	testenv.Require(s.t, writer.StartHistory("shop."+name, kind, seed))
	const options = "WITH (freshness = '1 hour', auto_refresh_mode = 'incremental')"
	s.rows("CREATE SCHEMA %[1]s_%[2]s; SET search_path = %[1]s_%[2]s", database, name)
	s.rows("CREATE DYNAMIC TABLE narrow MIRRORS %s (id, region, shop, score, title) %s", h.table, options)
	s.rows("CREATE DYNAMIC TABLE sifted MIRRORS %s (id, score + shop) WHERE shop > 2 %s", h.table, options)
	s.rows("CREATE DYNAMIC TABLE totals %s AS SELECT shop, count(*), sum(score), max(length(body)) FROM %s GROUP BY shop", options, h.table)
	s.rows("CREATE DYNAMIC TABLE titled %s AS SELECT count(title) FROM narrow", options)
	before := State{Columns: []string{"id", "region", "shop", "score", "title", "body"}}
	for step := range *steps {
		now, err := writer.Step("shop." + name)
		testenv.Require(s.t, err)
		s.t.Logf("seed %d, step %d: %s, to snapshot %d with %d rows", seed, step, now.Action, now.Snapshot, len(now.Rows))
		h.checkUnrefreshed(before, now)
		for _, table := range []string{"sifted", "totals", "titled"} {
			s.rows("REFRESH TABLE %s", table)
		}
		h.checkRefreshed(now)
		before = now
	}
	s.expect([]string{"full|1"}, `SELECT refresh_mode, count(*) FROM hologres.hg_dynamic_table_refresh_history
		WHERE schema_name = current_schema() AND dynamic_table_name = 'totals' AND (refresh_mode = 'full' OR status <> 'SUCCESS') GROUP BY 1`)
}

// history checks the paths to one table.
type history struct {
	session
	table string
}

func (h history) covered() string { return "SELECT id, region, shop, score, title FROM " + h.table }

func (h history) top(columns []string) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE shop <> 1 ORDER BY score DESC LIMIT 7", strings.Join(columns, ", "), h.table)
}

// checkUnrefreshed is for when the lake has moved on, and the mirror has not.
func (h history) checkUnrefreshed(before, now State) {
	h.t.Helper()
	h.expect(lines(now.Rows, len(now.Columns)), onSource+"SELECT * FROM %s", h.table)
	h.expect(lines(before.Rows, body), "%s", h.covered())
	h.expect(lines(now.Rows, body), onLatest+"%s", h.covered())
	h.expect(lines(best(now.Rows), body+1), onLatest+"%s", h.top(now.Columns[:body+1]))
	// After these the mirror's snapshot may be gone, and then the whole statement reads the latest.
	got := h.rows("%s", h.top(now.Columns[:body+1]))
	if mayBeGone := now.Action == "roll back" || now.Action == "create again"; !mayBeGone || !slices.Equal(got, lines(best(now.Rows), body+1)) {
		h.expect(lines(best(before.Rows), body+1), "%s", h.top(now.Columns[:body+1]))
	}
}

func (h history) checkRefreshed(now State) {
	h.t.Helper()
	h.expect([]string{fmt.Sprint(now.Snapshot)}, "SELECT source_snapshot_id FROM hologres.hg_get_mirror_table_snapshot_info('narrow'::regclass)")
	h.expectPlan(h.covered(), "Seq Scan on narrow", "!Foreign Scan", "!Lazy Project")
	h.expect(lines(now.Rows, body), "%s", h.covered())
	h.expectPlan(h.top(now.Columns), "Scan on narrow", "Lazy Project", "body", "!Foreign Scan")
	h.expect(lines(best(now.Rows), len(now.Columns)), "%s", h.top(now.Columns))

	var sifted, totals []string
	groups, titled := map[string][3]int{}, 0
	for _, row := range now.Rows {
		if number(row[shop]) > 2 {
			sifted = append(sifted, fmt.Sprint(row[id], "|", number(row[score])+number(row[shop])))
		}
		if row[title] != "NULL" {
			titled++
		}
		g := groups[row[shop]]
		groups[row[shop]] = [3]int{g[0] + 1, g[1] + number(row[score]), max(g[2], len(row[body]))}
	}
	for key, g := range groups {
		totals = append(totals, fmt.Sprintf("%s|%d|%d|%d", key, g[0], g[1], g[2]))
	}
	h.expect(sifted, "TABLE sifted")
	h.expect(totals, "TABLE totals")
	h.expect([]string{fmt.Sprint(titled)}, "TABLE titled")
}

// number is 0 for NULL.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// best returns the rows that history.top asks for.
func best(rows [][]string) [][]string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return number(row[shop]) <= 1 })
	slices.SortFunc(rows, func(a, b []string) int { return cmp.Compare(number(b[score]), number(a[score])) })
	return rows[:min(len(rows), 7)]
}

// lines spells the first columns of some rows as session.rows does.
func lines(rows [][]string, columns int) (spelt []string) {
	for _, row := range rows {
		spelt = append(spelt, strings.Join(row[:columns], "|"))
	}
	return spelt
}
