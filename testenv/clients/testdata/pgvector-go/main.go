// This program uses pgvector's library with pgx on the database at the given URL, and prints what it gets. It is a module
// of its own, since that library requires several ORMs.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
	pgxvector "github.com/pgvector/pgvector-go/pgx"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type item struct {
	ID        int64
	Embedding pgvector.Vector
	Distance  float64
}

func main() {
	ctx := context.Background()
	conn := must(pgx.Connect(ctx, os.Args[1]))
	must(conn.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector"))
	must(0, pgxvector.RegisterTypes(ctx, conn))
	must(conn.Exec(ctx, "CREATE TABLE items (id bigint PRIMARY KEY, embedding vector(3))"))
	fmt.Println(must(conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"id", "embedding"}, pgx.CopyFromSlice(50, func(i int) ([]any, error) {
		return []any{i, pgvector.NewVector([]float32{float32(i), float32(i % 7), 0.25})}, nil
	}))))
	must(conn.Exec(ctx, "CREATE INDEX ON items USING hnsw (embedding vector_l2_ops)"))
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows := must(conn.Query(ctx, "SELECT *, embedding <-> $1 AS distance FROM items WHERE id <> $2 ORDER BY distance LIMIT 3",
			mode, pgvector.NewVector([]float32{9.25, 2, 0}), 9))
		fmt.Println(must(pgx.CollectRows(rows, pgx.RowToStructByPos[item])))
	}
}
