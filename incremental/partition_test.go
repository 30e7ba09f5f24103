package incremental_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestAPartitionFreezesAsTimePasses(t *testing.T) {
	t.Parallel()
	db := open(t)
	start := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	db.run(t, `CREATE TABLE t (hour text);
		CREATE DYNAMIC TABLE d LOGICAL PARTITION BY LIST (hour)
		WITH (freshness = '0 seconds', partition_key_time_format = 'YYYY-MM-DD_HH24', auto_refresh_partition_active_time = '3 hours') AS TABLE t`)
	insert := fmt.Sprintf("INSERT INTO t VALUES ('%s')", start.Format("2006-01-02_15"))
	const status = "SELECT status, rows FROM hologres.hg_dynamic_table_partitions"
	db.run(t, insert)
	db.expect(t, status, "(active 1)")
	db.run(t, fmt.Sprintf("ALTER DYNAMIC TABLE d SET (auto_refresh_partition_active_time = '%d ms')", time.Since(start).Milliseconds()+200))
	db.await(t, status, "(frozen 1)")
	db.run(t, insert)
	db.expect(t, status, "(stale 1)")
}

// The model of each table is a plain one, in which SQL replaces the partitions that are active or backfilled.
func TestFrozenPartitionsFollowAModelUnderRandomChanges(t *testing.T) {
	t.Parallel()
	db, h := open(t), &history{Rand: rand.New(rand.NewPCG(5, 6))}
	db.run(t, historyTables+";"+h.batch())
	const year = "CASE WHEN g < 3 THEN 2000 + g ELSE 2990 + g END AS year"
	queries := []string{
		"SELECT " + year + ", s, count(DISTINCT v), max(v) FROM a GROUP BY 1, 2",
		"SELECT " + year + ", name FROM b LEFT JOIN c ON c.id = b.v",
		"SELECT rank() OVER (PARTITION BY s ORDER BY v), " + year + " FROM b",
	}
	for i, query := range queries {
		db.run(t, fmt.Sprintf(`CREATE VIEW exact%d AS %s; CREATE TABLE model%[1]d AS TABLE exact%[1]d;
			CREATE DYNAMIC TABLE d%[1]d LOGICAL PARTITION BY LIST (year) WITH (freshness = '1 hour', auto_refresh_mode = 'incremental',
			partition_key_time_format = 'YYYY', auto_refresh_partition_active_time = '2 years') AS TABLE exact%[1]d`, i, query))
	}
	for step := range 40 {
		if db.run(t, h.batch()); step%15 == 14 {
			db.run(t, "VACUUM")
			db.restart(t)
		}
		for i := range queries {
			refresh, replaced := "REFRESH TABLE d%[1]d", "year IS NULL OR year > 2500"
			switch first := 2000 + h.IntN(3); h.IntN(8) {
			case 0:
				refresh = "REFRESH OVERWRITE TABLE d%[1]d"
			case 1:
				refresh = "ALTER DYNAMIC TABLE d%[1]d SET (auto_refresh_mode = '" + []string{"full", "incremental"}[h.IntN(2)] + "'); " + refresh
			case 2:
				between := fmt.Sprintf("year BETWEEN %d AND %d", first, first+h.IntN(2))
				refresh, replaced = refresh+" PARTITION ("+between+")", replaced+" OR "+between
			}
			db.run(t, fmt.Sprintf(refresh+"; DELETE FROM model%[1]d WHERE %[2]s; INSERT INTO model%[1]d SELECT * FROM exact%[1]d WHERE %[2]s", i, replaced))
			db.expect(t, fmt.Sprint("TABLE d", i), db.run(t, fmt.Sprint("TABLE model", i)))
			differing := fmt.Sprintf(noRewriting+`SELECT DISTINCT year FROM
				((TABLE model%d EXCEPT ALL TABLE exact%[1]d) UNION ALL (TABLE exact%[1]d EXCEPT ALL TABLE model%[1]d)) rest`, i)
			stale := fmt.Sprintf("SELECT partition_value FROM hologres.hg_dynamic_table_partitions WHERE dynamic_table_name = 'd%d' AND status = 'stale'", i)
			db.expect(t, stale, db.run(t, differing))
		}
	}
}
