package paths

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv/embedded"
)

// lake is a folder of Parquet files, attached as lake.media.doc, and a plain table, model, with the same rows.
type lake struct {
	*testing.T
	server *embedded.Server
	conn   *pgx.Conn
	folder string
}

func newLake(t *testing.T) *lake {
	warehouse := t.TempDir()
	l := &lake{T: t, server: embedded.New(t), folder: filepath.Join(warehouse, "media", "doc")}
	l.conn = l.server.Connect(t)
	l.check(os.MkdirAll(l.folder, 0o700))
	l.run(fmt.Sprintf(`CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '%s';
		CREATE TABLE model (id bigint, shop bigint, price bigint, body text)`, warehouse))
	return l
}

func (l *lake) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// write makes a file of the rows from first to last, whose bodies start with a word, and has the model agree.
func (l *lake) write(first, last int, word string) {
	l.Helper()
	number := arrow.PrimitiveTypes.Int64
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: number}, {Name: "shop", Type: number}, {Name: "price", Type: number}, {Name: "body", Type: arrow.BinaryTypes.String},
	}, nil)
	rows := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for id := int64(first); id <= int64(last); id++ {
		for i, value := range []int64{id, id % 100, id * 7919 % 10007} {
			rows.Field(i).(*array.Int64Builder).Append(value)
		}
		rows.Field(3).(*array.StringBuilder).Append(fmt.Sprint(word, " ", id))
	}
	var file bytes.Buffer
	l.check(pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{rows.NewRecordBatch()}), &file, 1000, nil, pqarrow.DefaultWriterProps()))
	l.check(os.WriteFile(filepath.Join(l.folder, fmt.Sprint(first, ".parquet")), file.Bytes(), 0o600))
	l.run(fmt.Sprintf(`DELETE FROM model WHERE id BETWEEN %d AND %d;
		INSERT INTO model SELECT id, id %% 100, id * 7919 %% 10007, '%s ' || id FROM generate_series(%[1]d::int8, %[2]d) id`, first, last, word))
}

// mirror makes a mirror that only REFRESH changes.
func (l *lake) mirror(name, definition string) {
	l.Helper()
	l.run(fmt.Sprintf(`CREATE DYNAMIC TABLE %s MIRRORS lake.media.doc %s WITH (freshness = '1 hour', auto_refresh_enable = false)`, name, definition))
	l.run("REFRESH TABLE " + name)
}

func (l *lake) try(sql string) (rows []string, err error) {
	results, err := l.conn.PgConn().Exec(l.Context(), sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, string(bytes.Join(row, []byte("|"))))
	}
	return rows, nil
}

func (l *lake) run(sql string) []string {
	l.Helper()
	rows, err := l.try(sql)
	if err != nil {
		l.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (l *lake) gives(sql string, want ...string) {
	l.Helper()
	if diff := cmp.Diff(want, l.run(sql)); diff != "" {
		l.Errorf("%s (-want +got):\n%s", sql, diff)
	}
}

func (l *lake) fails(sql, code, words string) {
	l.Helper()
	_, err := l.try(sql)
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code || !strings.Contains(failure.Message, words) {
		l.Errorf("%s: got %v, want %s with %q", sql, err, code, words)
	}
}

// agrees requires that a query gives the same rows on the lake table as on the model.
func (l *lake) agrees(sql string) {
	l.Helper()
	got, want := l.run(sql), l.run(strings.ReplaceAll(sql, "lake.media.doc", "model"))
	if !strings.Contains(sql, "ORDER BY") {
		slices.Sort(got)
		slices.Sort(want)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		l.Errorf("%s gives %d rows (-model +lake):\n%s", sql, len(got), diff[:min(len(diff), 500)])
	}
}

// plans requires that the lines of EXPLAIN hold each text, or lack it if it starts with "no ".
func (l *lake) plans(sql string, texts ...string) {
	l.Helper()
	plan := strings.Join(l.run("EXPLAIN "+sql), "\n")
	for _, text := range texts {
		if absent, lacks := strings.CutPrefix(text, "no "); strings.Contains(plan, absent) == lacks {
			l.Errorf("the plan of %s should have %s:\n%s", sql, text, plan)
		}
	}
}
