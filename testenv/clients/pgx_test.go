//go:build integration

package clients

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
)

func TestPgx(t *testing.T) {
	compare(t, func(url string) string {
		conn, err := pgx.Connect(t.Context(), url)
		testenv.Require(t, err)
		defer conn.Close(t.Context())
		s := &pgxSession{t: t, conn: conn}
		for _, mode := range []pgx.QueryExecMode{
			pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
			pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
		} {
			s.show("SELECT * FROM samples WHERE id >= $1 ORDER BY id", mode, 1)
			s.show("SELECT id, total FROM orders WHERE id = ANY ($1) AND placed < $2 ORDER BY id", mode, []int64{1, 3}, time.Unix(2e9, 0))
			s.show("SELECT $1::regclass, indkey, indkey[0] FROM pg_index WHERE indrelid = $1::regclass", mode, "sales.lines")
		}
		s.copyAndBatch()
		s.show("SELECT count(*), sum(total) FROM orders")
		return s.String()
	})
}

type pgxSession struct {
	strings.Builder
	t    *testing.T
	conn *pgx.Conn
}

func (s *pgxSession) show(sql string, args ...any) {
	s.t.Helper()
	rows, err := s.conn.Query(s.t.Context(), sql, args...)
	testenv.Require(s.t, err)
	for _, f := range rows.FieldDescriptions() {
		fmt.Fprintln(s, f.Name, f.DataTypeOID, f.DataTypeSize, f.TypeModifier, f.TableAttributeNumber, f.Format)
	}
	for rows.Next() {
		fmt.Fprintf(s, "%q\n", rows.RawValues())
		_, err := rows.Values()
		testenv.Require(s.t, err)
	}
	testenv.Require(s.t, rows.Err())
	fmt.Fprintln(s, rows.CommandTag())
}

func (s *pgxSession) copyAndBatch() {
	copied, err := s.conn.CopyFrom(s.t.Context(), pgx.Identifier{"orders"}, []string{"id", "city", "total"},
		pgx.CopyFromSlice(10000, func(i int) ([]any, error) { return []any{100 + i, "Bergen", float64(i) / 4}, nil }))
	testenv.Require(s.t, err)
	fmt.Fprintln(s, copied)

	// A batch is one transaction, so the duplicate key undoes the row before it.
	var batch pgx.Batch
	batch.Queue("INSERT INTO orders (id, total) VALUES ($1, $2)", 50, 1)
	batch.Queue("INSERT INTO orders (id, total) VALUES ($1, $2)", 1, 1)
	failure, ok := errors.AsType[*pgconn.PgError](s.conn.SendBatch(s.t.Context(), &batch).Close())
	if !ok {
		s.t.Fatal("a batch with a duplicate key did not fail")
	}
	fmt.Fprintln(s, failure.Code, failure.Detail)
}
