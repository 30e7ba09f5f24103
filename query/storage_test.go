package query_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
)

const storageGuide = "../../shared/background/004_dbbb9dacdddb1069.txt"

// guideTables has, for each CREATE TABLE of the guide in turn, the settings that its text asks for, and the model,
// compression, distribution key, buckets and tablespace that it says the table has. Only the default model differs.
var guideTables = []struct{ settings, storage string }{
	{"", "column none"},
	{"", "row none"},
	{"", "row snappy"},
	{"", "parquet snappy"},
	{"", "orc none"},
	{"", "orc lz4"},
	{"", "column none id 8"},
	{"", "column none id 8"},
	{"ALTER DATABASE tarn SET TABLESPACE s3_default", "orc none s3_default"},
	{"ALTER DATABASE tarn SET TABLESPACE pg_default", "orc none s3_default"},
	{"SET default_table_format = s3; ALTER DATABASE tarn SET TABLESPACE s3_default", "orc none s3_default"},
	{"ALTER DATABASE tarn SET TABLESPACE pg_default", "orc none s3_default"},
	{"RESET default_table_format", "column none"},
	{"", "column none"},
	{"", "column none rank,gender,year 32"},
	{"", "column none id 8"},
	{"", "column none id 8"},
}

// guideStatements returns the statements of the guide, less its two typos.
func guideStatements(t *testing.T) []string {
	text, err := os.ReadFile(storageGuide)
	if os.IsNotExist(err) {
		t.Skip("OushuDB's guide to storage is not at hand")
	}
	testenv.Require(t, err)
	typos := strings.NewReplacer("，", ",", "= o_orderkey", "= o_orderkey GROUP BY l_orderkey;")
	return regexp.MustCompile(`(?m)^(CREATE|SELECT) [^;]+`).FindAllString(typos.Replace(string(text)), -1)
}

func TestTheStatementsOfOushuDBsGuideToStorageRun(t *testing.T) {
	statements, conn := guideStatements(t), embedded.Connect(t)
	if len(statements) != len(guideTables)+2 {
		t.Fatalf("the guide has %d statements", len(statements))
	}
	run := func(sql string) string {
		t.Helper()
		results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		var values []string
		for _, row := range results[len(results)-1].Rows {
			for _, value := range row {
				values = append(values, string(value))
			}
		}
		return strings.Join(strings.Fields(strings.Join(values, " ")), " ")
	}
	expect := func(sql, want string) {
		t.Helper()
		if got := run(sql); got != want {
			t.Errorf("%s gives %q, want %q", sql, got, want)
		}
	}

	run("CREATE TABLESPACE s3_default LOCATION '" + t.TempDir() + "'")
	for i, want := range guideTables {
		name := regexp.MustCompile(`TABLE (\w+)`).FindStringSubmatch(statements[i])[1]
		run("DROP TABLE IF EXISTS " + name + ";" + want.settings)
		run(statements[i])
		run("INSERT INTO " + name + " (id) SELECT generate_series(1, 5000)")
		run("VACUUM " + name)
		expect(`SELECT DISTINCT g.model, g.compression, distribution_key, s.buckets, nullif(g.tablespace, 'pg_default')
			FROM tarn.storage s JOIN tarn.segments g USING (table_name) WHERE table_name = '`+name+"'", want.storage)
		expect("DELETE FROM "+name+" WHERE id > 100; UPDATE "+name+" SET id = -id; SELECT count(*), sum(id) FROM "+name, "100 -5050")
	}

	join, spread := statements[len(guideTables)], statements[len(guideTables)+1]
	run(`CREATE TABLE orders AS SELECT generate_series(1, 3) AS o_orderkey DISTRIBUTED BY (o_orderkey);
		CREATE TABLE lineitem AS SELECT i % 5 AS l_orderkey, i AS l_quantity FROM generate_series(1, 12) i DISTRIBUTED BY (l_orderkey)`)
	expect(join+" ORDER BY 1", "1 3 2 3 3 2")
	if plan := run("EXPLAIN " + join); !strings.Contains(plan, "Co-located Buckets: 8") {
		t.Errorf("the join is not co-located: %s", plan)
	}
	expect("SELECT min(gp_segment_id), max(gp_segment_id), sum(cnt) FROM ("+spread+") s", "0 7 100")
}
