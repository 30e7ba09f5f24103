package demo

// The shop's help articles lie in a lake. A mirror holds what a search needs, and the bodies of the best few are fetched
// back from the lake's files.

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/daemon/script"
)

const (
	articleCount = 1000

	attachLake   = `CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '%s';`
	createMirror = `CREATE DYNAMIC TABLE article_index (CHECK (array_length(embedding, 1) = 4))
MIRRORS lake.help.articles (id, title, embedding)
WITH (freshness = '1 minute', vectors = '{"embedding": {"algorithm": "HGraph", "distance_method": "Cosine"}}');`
	indexTitles    = `CREATE INDEX ON article_index USING fulltext (title);`
	searchArticles = `SELECT title, body, __paimon_search_score AS score FROM hybrid_search('lake.help.articles',
  ARRAY[named_struct('field', 'embedding', 'query_vector', ARRAY[0.9, 0.3, 0, 0], 'limit', 50)],
  ARRAY[named_struct('column', 'title', 'query', 'late kettle', 'limit', 50)], 3);`
)

// topics are the axes of the articles' embeddings, which stand in for those of a language model.
var topics = []struct{ title, advice string }{
	{"My %s is late", "Follow the parcel from the order's page."},
	{"Returning a %s", "Send it back within 30 days for a refund."},
	{"Paying for a %s", "The card is charged when the parcel leaves."},
	{"Repairing a %s", "Spare parts are free for two years."},
}

var products = []string{"kettle", "lamp", "tent", "bicycle", "radio", "backpack", "blender"}

// searchLake makes a lake in a folder, mirrors it and searches it.
func searchLake(ctx context.Context, conn *pgconn.PgConn, warehouse string, output io.Writer) error {
	if err := writeArticles(filepath.Join(warehouse, "help", "articles")); err != nil {
		return fmt.Errorf("write the lake: %w", err)
	}
	fmt.Fprintf(output, "%d help articles lie in a folder of Parquet files. tarn indexes their titles and embeddings, and leaves their bodies there:\n\n", articleCount)
	if err := announce(ctx, conn, output, fmt.Sprintf(attachLake, strings.ReplaceAll(warehouse, "'", "''")), createMirror, indexTitles); err != nil {
		return err
	}
	result, err := script.Statement{Text: searchArticles}.Run(ctx, conn, nil)
	if err == nil {
		fmt.Fprintf(output, "%s\n\n%s\n", searchArticles, script.Table(result))
	}
	return err
}

func writeArticles(folder string) error {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "title", Type: arrow.BinaryTypes.String},
		{Name: "embedding", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)}, {Name: "body", Type: arrow.BinaryTypes.String},
	}, nil)
	rows, random := array.NewRecordBuilder(memory.DefaultAllocator, schema), rand.New(rand.NewPCG(1, 1))
	embeddings := rows.Field(2).(*array.ListBuilder)
	for id := range articleCount {
		topic, city := id%len(topics), cities[random.IntN(len(cities))]
		embedding := make([]float32, len(topics))
		for axis := range embedding {
			embedding[axis] = random.Float32() / 2
		}
		embedding[topic]++
		rows.Field(0).(*array.Int64Builder).Append(int64(id))
		rows.Field(1).(*array.StringBuilder).Append(fmt.Sprintf(topics[topic].title, products[id%len(products)]))
		embeddings.Append(true)
		embeddings.ValueBuilder().(*array.Float32Builder).AppendValues(embedding, nil)
		rows.Field(3).(*array.StringBuilder).Append(fmt.Sprintf("%s Or ask at desk %d in %s.", topics[topic].advice, 1+random.IntN(9), city))
	}
	var file bytes.Buffer
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{rows.NewRecordBatch()})
	if err := pqarrow.WriteTable(table, &file, articleCount, nil, pqarrow.DefaultWriterProps()); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "articles.parquet"), file.Bytes(), 0o600)
}
