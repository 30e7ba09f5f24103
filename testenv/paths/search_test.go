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

// newSearchedLake gives the lake and its model embeddings and titles. The mirror indexes those, and lacks the bodies.
func newSearchedLake(t *testing.T) *lake {
	l := newLake(t)
	l.run(`DROP TABLE model; CREATE TABLE model AS
		SELECT id, id % 10 AS shop, (ARRAY['red', 'blue', 'grey'])[1 + id % 3] || repeat(' fox', id::int % 4) || repeat(' and', id::int % 37) AS title,
			ARRAY[sin(id), sin(id * 1.7), sin(id * id)]::real[] AS embedding, 'body ' || id AS body
		FROM generate_series(1::int8, 1000) id`)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "shop", Type: arrow.PrimitiveTypes.Int64}, {Name: "title", Type: arrow.BinaryTypes.String},
		{Name: "embedding", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)}, {Name: "body", Type: arrow.BinaryTypes.String},
	}, nil)
	rows, err := array.TableFromJSON(memory.DefaultAllocator, schema, l.run("SELECT json_agg(model ORDER BY id) FROM model"))
	l.check(err)
	var file bytes.Buffer
	// One row group is read in order, so that equal scores are ranked as in the model.
	l.check(pqarrow.WriteTable(rows, &file, 1000, nil, pqarrow.DefaultWriterProps()))
	l.check(os.WriteFile(filepath.Join(l.folder, "all.parquet"), file.Bytes(), 0o600))
	l.run(`CREATE DYNAMIC TABLE near (CHECK (array_length(embedding, 1) = 3)) MIRRORS lake.media.doc (id, shop, title, embedding)
		WITH (freshness = '1 hour', vectors = '{"embedding": {"algorithm": "HGraph", "distance_method": "Euclidean"}}')`)
	l.run("CREATE INDEX ON near USING fulltext (title); CREATE INDEX ON near USING bitmap (shop); VACUUM near")
	return l
}

func TestSearchesOfALakeUseItsMirrorAndFetchOnlyTheFinalBodies(t *testing.T) {
	const knn, text, fetched = "VectorCond => KNN", "Fulltext Filter", "Delayed Columns: body"
	l := newSearchedLake(t)
	for sql, want := range map[string]struct {
		searches []string
		bodies   string
	}{
		`SELECT id, body, approx_euclidean_distance(embedding, '{1,0,1}') AS d FROM lake.media.doc WHERE shop = 7 ORDER BY d LIMIT 5`: {[]string{knn}, "5"},
		`SELECT id, body FROM full_text_search('lake.media.doc', 'title', 'red fox', 3) WHERE id < 400 ORDER BY id`:                   {[]string{text}, "3"},
		`SELECT id, body, __paimon_search_score FROM hybrid_search('lake.media.doc',
			ARRAY[named_struct('field', 'embedding', 'query_vector', '{1,0,1}', 'limit', 90)],
			ARRAY[named_struct('column', 'title', 'query', 'red fox', 'limit', 90)], 4) WHERE shop < 8`: {[]string{knn, text}, "4"},
		`WITH q AS (SELECT id, embedding FROM lake.media.doc WHERE id = 9)
			SELECT q.id, r.* FROM q, LATERAL (SELECT id, body, __paimon_search_score FROM vector_search('lake.media.doc', 'embedding', q.embedding, 6) WHERE shop = 2) r
			ORDER BY r.__paimon_search_score DESC`: {[]string{knn}, "6"},
		`WITH q AS (SELECT id, embedding FROM lake.media.doc WHERE embedding IS NOT NULL ORDER BY id LIMIT 300)
			SELECT q.id, r.* FROM q, LATERAL (SELECT id, body FROM vector_search('lake.media.doc', 'embedding', q.embedding, 2)) r ORDER BY 1, 2`: {[]string{knn}, "600"},
	} {
		l.agrees(sql)
		l.plans(sql, append(want.searches, fetched, "no Foreign Scan")...)
		plan := strings.Join(l.run("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) "+sql), "\n")
		if fetch := "Lazy Project on lake.media.doc (actual rows=" + want.bodies + ")"; strings.Count(plan, "Lazy Project on lake") != 1 || !strings.Contains(plan, fetch) {
			t.Errorf("%s lacks a single %q:\n%s", sql, fetch, plan)
		}
		l.run("SET hg_enable_mirror_table_rewrite = off")
		l.agrees(sql)
		l.run("RESET hg_enable_mirror_table_rewrite")
	}
	l.agrees("SELECT id FROM vector_search('lake.media.doc', 'embedding', '{1,0,1}', 5) WHERE body LIKE '%7' AND id < 90")
}
