package paths

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	covered   = []string{"Scan on m", "no lake.media.doc"}
	fetchBack = []string{"Scan on m", "Lazy Project on lake.media.doc", "Delayed Columns: body", "no Foreign Scan"}
	source    = []string{"Foreign Scan on lake.media.doc", "no Scan on m"}
)

func TestEachPathIsChosenWhereItShouldBeAndGivesTheLakesRows(t *testing.T) {
	l := newLake(t)
	for first := 1; first < 20000; first += 5000 {
		l.write(first, first+4999, "word")
	}
	l.run("CREATE VIEW dear AS SELECT * FROM lake.media.doc WHERE price > 5000")
	l.mirror("m", "(id, shop, price, length(body) + shop AS size)")
	for sql, path := range map[string][]string{
		"SELECT id, shop FROM lake.media.doc WHERE id > 0":                                                     covered,
		"SELECT count(*) FROM lake.media.doc":                                                                  covered,
		"SELECT shop, sum(price) FROM lake.media.doc GROUP BY shop":                                            covered,
		"SELECT max(length(body) + shop) FROM lake.media.doc WHERE shop = 3":                                   covered,
		"SELECT id, rank() OVER (PARTITION BY shop ORDER BY id) FROM lake.media.doc ORDER BY 1":                covered,
		"SELECT price FROM lake.media.doc EXCEPT SELECT id FROM lake.media.doc":                                covered,
		"SELECT a.id, b.id FROM lake.media.doc a LEFT JOIN lake.media.doc b ON a.id = b.price":                 covered,
		"SELECT lake.media.doc.id FROM lake.media.doc WHERE id IN (SELECT shop FROM lake.media.doc)":           nil,
		"SELECT id, body FROM lake.media.doc WHERE shop = 7 ORDER BY price DESC, id LIMIT 5":                   fetchBack,
		"SELECT upper(body) FROM lake.media.doc ORDER BY price, id LIMIT 300 OFFSET 20":                        fetchBack,
		"SELECT * FROM lake.media.doc WHERE id IN (19999, 3, 7001)":                                            fetchBack,
		"SELECT body FROM lake.media.doc WHERE shop = 7 AND body LIKE '%77%'":                                  fetchBack,
		"SELECT v, body FROM (VALUES (4), (4), (-1), (15000)) v (v) LEFT JOIN lake.media.doc ON id = v":        fetchBack,
		"SELECT shop, body FROM lake.media.doc WHERE id = (SELECT max(id) FROM lake.media.doc WHERE shop = 1)": fetchBack,
		"SELECT * FROM lake.media.doc":                                                                         source,
		"SELECT body FROM lake.media.doc WHERE id > 100":                                                       source,
		"SELECT id FROM lake.media.doc ORDER BY body LIMIT 5":                                                  source,
		"SELECT id FROM lake.media.doc WHERE body LIKE '%77' ORDER BY price, id LIMIT 5":                       source,
		"SELECT body FROM lake.media.doc ORDER BY price, id LIMIT 9000":                                        source,
	} {
		if l.plans(sql, path...); path != nil {
			l.agrees(sql)
		}
	}
	l.plans("SELECT body FROM dear ORDER BY price, id LIMIT 2", fetchBack...)
	l.gives("SELECT body FROM dear ORDER BY price, id LIMIT 2", l.run("SELECT body FROM model WHERE price > 5000 ORDER BY price, id LIMIT 2")...)

	const top = "SELECT body FROM lake.media.doc ORDER BY price, id LIMIT 5"
	l.plans("(ANALYZE) "+top, "Snapshot: ", "Lake Reads: requests=")
	l.run("SET tarn.mirror_fetch_back = off")
	l.plans("(VERBOSE) "+top, append(source, "tarn.mirror_fetch_back is off")...)
	l.plans("SELECT id FROM lake.media.doc", covered...)
	l.run("RESET tarn.mirror_fetch_back; SET hg_enable_mirror_table_rewrite = off")
	l.plans("(VERBOSE) SELECT id FROM lake.media.doc", append(source, "hg_enable_mirror_table_rewrite is off")...)
	l.run("RESET ALL; ALTER DYNAMIC TABLE m SET (allowed_to_rewrite_query = false)")
	l.plans("(VERBOSE) "+top, append(source, "allowed_to_rewrite_query is false")...)
}

func TestAMirrorWinsOnATableOfTwoRows(t *testing.T) {
	l := newLake(t)
	l.write(1, 2, "word")
	l.mirror("m", "(id, price)")
	l.plans("SELECT id FROM lake.media.doc", covered...)
	l.plans("SELECT body FROM lake.media.doc ORDER BY price LIMIT 5", fetchBack...)
	l.plans("SELECT body FROM lake.media.doc WHERE id = 2", fetchBack...)
}

func TestAMirrorWithAConditionServesTheQueriesThatImplyIt(t *testing.T) {
	l := newLake(t)
	l.write(1, 5000, "word")
	l.mirror("m_cheap", "(id, price) WHERE price < 1000")
	l.mirror("m_shops", "(id, shop)")
	for sql, texts := range map[string][]string{
		"SELECT id FROM lake.media.doc WHERE price < 500":                            {"Scan on m_cheap", "no lake.media.doc"},
		"SELECT body FROM lake.media.doc WHERE price < 500 ORDER BY id DESC LIMIT 3": {"Scan on m_cheap", "Delayed Columns: body"},
		"SELECT id FROM lake.media.doc WHERE price < 5000":                           source,
		"SELECT id FROM lake.media.doc WHERE shop = 5":                               {"Scan on m_shops", "no lake.media.doc"},
	} {
		l.plans(sql, texts...)
		l.agrees(sql)
	}
}

func TestAMirrorAnswersFromItsOwnSnapshot(t *testing.T) {
	l := newLake(t)
	l.write(1, 8, "word")
	l.mirror("m", "(id)")
	l.write(9, 9, "word")
	const throughMirror, onSource = "SELECT count(id) FROM lake.media.doc", "SELECT count(body) FROM lake.media.doc"
	const last = "SELECT body FROM lake.media.doc ORDER BY id DESC LIMIT 1"
	l.gives(throughMirror, "8")
	l.gives(onSource, "9")
	l.gives(last, "word 8")
	if both := l.run("SELECT (" + throughMirror + ") = (" + onSource + ")"); both[0] != "t" {
		t.Error("one statement saw two snapshots")
	}
	l.run("CREATE TABLE copied AS SELECT id FROM lake.media.doc; INSERT INTO copied SELECT id FROM lake.media.doc")
	l.gives("SELECT count(*) FROM copied", "18")

	l.run("SET tarn.mirror_read_latest = on")
	l.plans(throughMirror, covered...)
	l.gives(throughMirror, "9")
	l.gives(last, "word 9")
	l.gives("SELECT count(*) FROM m", "8")
	l.run("RESET ALL")

	l.server.Restart(t)
	l.conn = l.server.Connect(t)
	l.gives(throughMirror, "8")
	l.gives(last, "word 8")
	l.run("REFRESH TABLE m")
	l.gives(throughMirror, "9")
}

func TestAStatementRunsOnTheSourceIfTheMirrorsFilesAreGone(t *testing.T) {
	l := newLake(t)
	l.write(1, 100, "old")
	l.write(101, 200, "old")
	l.mirror("m", "(id, price)")
	const top = "SELECT id, body FROM lake.media.doc ORDER BY price, id LIMIT 50"
	l.agrees(top)
	l.write(101, 210, "newer")
	l.agrees(top)
	l.plans("(ANALYZE) "+top, source...)
	l.run("BEGIN; DECLARE c CURSOR FOR " + top)
	l.gives("FETCH 50 FROM c", l.run(strings.ReplaceAll(top, "lake.media.doc", "model"))...)
	l.run("COMMIT; REFRESH TABLE m")
	l.plans("(ANALYZE) "+top, fetchBack...)
	l.agrees(top)
}

func TestAMirrorWhoseRefreshFailsFollowsOnStale(t *testing.T) {
	l := newLake(t)
	l.write(1, 8, "word")
	l.mirror("m", "(id, 100 / (id - 9) AS share)")
	l.write(9, 9, "word")
	l.fails("REFRESH TABLE m", "22012", "division by zero")
	const count = "SELECT count(id) FROM lake.media.doc"
	l.gives(count, "9")
	l.run("ALTER DYNAMIC TABLE m SET (on_stale = 'serve')")
	l.gives(count, "8")
	l.run("ALTER DYNAMIC TABLE m SET (on_stale = 'error')")
	l.fails(count, "55000", `mirror "m" is not being kept up to date`)
	l.gives("SELECT count(body) FROM lake.media.doc", "9")
}

func TestAMirrorAnswersWhileItsLakeCannotBeRead(t *testing.T) {
	l := newLake(t)
	l.write(1, 8, "word")
	l.mirror("m", "(id)")
	l.check(os.RemoveAll(filepath.Dir(l.folder)))
	l.server.Restart(t)
	l.conn = l.server.Connect(t)
	l.gives("SELECT count(id) FROM lake.media.doc", "8")
	l.fails("SELECT count(body) FROM lake.media.doc", "42P01", "lake.media.doc")
}

func TestExternalDatabasesAreCheckedAndKeepTheirSecrets(t *testing.T) {
	l := newLake(t)
	l.write(1, 2, "word")
	l.fails("CREATE EXTERNAL DATABASE lake WITH catalog_type 'files'", "42P04", "already exists")
	l.fails("CREATE EXTERNAL DATABASE other WITH catalog_type 'delta' warehouse 'w'", "22023", "catalog_type")
	l.fails("CREATE EXTERNAL DATABASE other WITH (catalog_type = 'files', warehous = 'w')", "22023", "warehous")
	l.fails("SELECT * FROM lake.media.absent", "42P01", "lake.media.absent")
	l.fails(`SELECT * FROM lake."..".doc`, "42602", "..")
	l.fails("INSERT INTO lake.media.doc (id) VALUES (1)", "42809", "doc")
	l.fails("DROP TABLE lake.media.doc", "0A000", "another database")
	l.gives("SELECT * FROM tarn.lake_tables('lake')", "media|doc")
	l.gives("SELECT string_agg(column_name || ' ' || data_type, ', ') FROM tarn.lake_columns('lake.media.doc')", "id bigint, shop bigint, price bigint, body text")

	l.run("ALTER EXTERNAL DATABASE lake WITH access_key_id 'hush' secret_access_key 'hush'")
	if shown := l.run("SELECT * FROM tarn.external_databases")[0]; strings.Contains(shown, "hush") || !strings.Contains(shown, "secret_access_key") {
		t.Errorf("tarn.external_databases shows %s", shown)
	}
	if _, err := l.try("ALTER EXTERNAL DATABASE lake WITH secret_access_key 'a' 'hush'"); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("a malformed list gives %v", err)
	}

	l.run("CREATE VIEW v AS SELECT id FROM lake.media.doc")
	l.fails("DROP EXTERNAL DATABASE lake", "2BP01", "depend")
	l.run("DROP EXTERNAL DATABASE lake CASCADE")
	l.fails("SELECT * FROM v", "42P01", "v")
	l.fails("SELECT * FROM lake.media.doc", "0A000", "lake.media.doc")
}

func TestAdviceProposesTheMirrorThatServesTheQueriesSeen(t *testing.T) {
	l := newLake(t)
	l.write(1, 5000, "word")
	const top, count = "SELECT body FROM lake.media.doc WHERE shop = 3 ORDER BY price LIMIT 5", "SELECT count(*) FROM lake.media.doc WHERE shop > 3"
	for _, sql := range []string{top, top, count} {
		l.run(sql)
	}
	l.gives("SELECT columns, scans_saved, rows_scanned FROM tarn.mirror_advice", "{shop,price}|3|15000", "{shop}|1|5000")
	l.run(l.run("SELECT statement FROM tarn.mirror_advice")[0])
	l.plans(top, "Scan on doc_mirror", "Delayed Columns: body")
	l.plans(count, "Scan on doc_mirror", "no lake.media.doc")
	l.gives("SELECT count(*) FROM tarn.mirror_advice", "0")
}
