package paths

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const storedTable = `CREATE TABLE t AS SELECT i AS id, i % 2000 AS shop, 'title' || i AS title, 'body' || i AS body, ARRAY[i, 1]::vector(2) AS v
	FROM generate_series(1, 4000) i;`

func TestAMirrorNeverHidesABetterIndex(t *testing.T) {
	l := newLake(t)
	l.run(storedTable + `CREATE INDEX by_shop ON t (shop); CREATE INDEX by_angle ON t USING hnsw (v vector_cosine_ops);
		CREATE DYNAMIC TABLE plain MIRRORS t (id, shop) WITH (freshness = '0 seconds');
		CREATE DYNAMIC TABLE near MIRRORS t (id, shop, v) WITH (freshness = '0 seconds');
		CREATE INDEX by_distance ON near USING hnsw (v vector_l2_ops); CREATE INDEX by_id ON near (id)`)
	l.plans("SELECT sum(id) FROM t", "Seq Scan on plain")
	l.plans("SELECT id FROM t WHERE shop = 3", "Index Scan", "on t")
	l.plans("SELECT id FROM t ORDER BY shop LIMIT 3", "by_shop")
	l.plans("SELECT shop FROM t WHERE id BETWEEN 5 AND 9", "by_id")
	l.plans("SELECT id FROM t ORDER BY v <=> '[1,1]' LIMIT 3", "by_angle")
	l.plans("SELECT id FROM t ORDER BY v <-> '[1,1]' LIMIT 3", "by_distance")
	l.gives("SELECT id FROM t WHERE shop = 3 ORDER BY id", "3", "2003")
	l.gives(`SELECT index_type, mirror FROM "t$table_indexes" ORDER BY 1, 2`, "btree|public.near", "btree|", "hgraph|public.near", "hgraph|")

	l.write(1, 5000, "body")
	l.mirror("narrow", "(id, price)")
	l.mirror("sorted", "(id, shop, price)")
	l.run("CREATE INDEX by_price ON sorted (price)")
	l.plans("SELECT id, body FROM lake.media.doc ORDER BY price LIMIT 2", "by_price", "Delayed Columns: body")
}

func TestAJSONQueryNamesTheColumnsOfTheTableAndNotOfItsMirror(t *testing.T) {
	const both = `SELECT id FROM full_text_search('t', 'title', '{"multi_match": {"query": "title7 body9", "columns": ["title", "body"]}}', 5) ORDER BY id`
	l := newSearchedLake(t)
	l.run(storedTable)
	for _, columns := range []string{"(id, title)", "(id, title, title || '' AS body)", "(id, title AS body, body AS title)"} {
		l.run("CREATE DYNAMIC TABLE m MIRRORS t " + columns + " WITH (freshness = '0 seconds'); CREATE INDEX ON m USING fulltext (title)")
		l.gives(`SELECT id FROM full_text_search('t', 'title', 'title7', 5) ORDER BY id`, "7")
		l.gives(`SELECT id FROM full_text_search('t', 'title', '{"match": {"query": "title7", "column": "title"}}', 5) ORDER BY id`, "7")
		l.gives(both, "7", "9")
		l.plans("SELECT id FROM full_text_search('t', 'title', 'title7', 5)", "on m")
		l.run("DROP TABLE m")
	}
	l.run("DROP TABLE near")
	l.mirror("swapped", "(id, title AS body, body AS title)")
	l.gives(`SELECT id FROM full_text_search('lake.media.doc', 'body', '{"match": {"query": "17", "column": "body"}}', 5)`, "17")
}

func TestExplainShowsThatOtherTokensDoWithoutTheIndex(t *testing.T) {
	l := newLake(t)
	l.run(storedTable + "CREATE INDEX words ON t USING fulltext (body)")
	const other = "SELECT id FROM t WHERE text_search(body, 'body7', tokenizer => 'keyword') > 0"
	l.plans("VERBOSE "+other, "Seq Scan on t", "Index words Not Used: the query asks for other tokens")
	l.plans(strings.Replace(other, "keyword", "standard", 1), "using words")
	l.gives(other, "7")
	for _, sql := range []string{"ALTER TABLE t ADD CHECK (text_search(body, 'x') >= 0)", "CREATE TABLE u (a real DEFAULT text_search('a', 'a'))"} {
		l.fails(sql, "0A000", "text_search in")
	}
}

func TestALongColumnNameIsCutAsAQueryCutsIt(t *testing.T) {
	l, name := newLake(t), "a"+strings.Repeat("数", 30)
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: arrow.PrimitiveTypes.Int64}}, nil)
	rows, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"` + name + `": 7}]`})
	l.check(err)
	var file bytes.Buffer
	l.check(pqarrow.WriteTable(rows, &file, 1, nil, pqarrow.DefaultWriterProps()))
	l.check(os.WriteFile(filepath.Join(l.folder, "all.parquet"), file.Bytes(), 0o600))
	l.gives("SELECT "+name+" FROM lake.media.doc", "7")
}
