package incremental_test

import "testing"

func TestSettingATimeToLiveNamesTheDependents(t *testing.T) {
	db, notices := open(t).listening(t)
	db.run(t, `CREATE TABLE t (v int); CREATE VIEW w AS TABLE t; CREATE TABLE other (v int) WITH (time_to_live_in_seconds = 9);
		CREATE DYNAMIC TABLE d WITH (freshness = '1 hour') AS SELECT max(v) FROM w;
		ALTER TABLE t SET (time_to_live_in_seconds = 60); ALTER TABLE t SET (clustering_key = 'v')`)
	if want := "NOTICE rows that expire from table t will also leave view w, dynamic table d\n"; notices.String() != want {
		t.Errorf("the notices are %q, want %q", notices, want)
	}
}
