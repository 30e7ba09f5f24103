package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embeddings"
	"github.com/tarndb/tarn/testenv/postgres"
)

// wireIndex asks tarn or pgvector, one prepared query at a time.
type wireIndex struct {
	*server
	set             *vectorSet
	table, operator string
}

func appendVector(dst []byte, x []float32) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(x))<<16)
	for _, v := range x {
		dst = binary.BigEndian.AppendUint32(dst, math.Float32bits(v))
	}
	return dst
}

func (w wireIndex) create(ctx context.Context) error {
	return execAll(ctx, w, "CREATE EXTENSION IF NOT EXISTS vector",
		fmt.Sprintf("CREATE TABLE %s (id bigint, bucket integer, side integer, embedding vector(%d))", w.table, embeddings.Dimensions))
}

// load copies in the rows whose ids are lo to hi.
func (w wireIndex) load(ctx context.Context, lo, hi int) error {
	input, output := io.Pipe()
	defer input.Close()
	go func() {
		data := []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
		for id := lo; id < hi; id++ {
			data = binary.BigEndian.AppendUint64(append(data, 0, 4, 0, 0, 0, 8), uint64(id))
			for _, value := range []int32{4, bucketOf(id), 4, w.set.sides[id], 4 + 4*embeddings.Dimensions} {
				data = binary.BigEndian.AppendUint32(data, uint32(value))
			}
			if data = appendVector(data, w.set.vectors[id]); len(data) > 1<<20 {
				if _, err := output.Write(data); err != nil {
					return
				}
				data = data[:0]
			}
		}
		_, err := output.Write(append(data, 0xff, 0xff))
		output.CloseWithError(err)
	}()
	_, err := w.conn.CopyFrom(ctx, input, "COPY "+w.table+" FROM STDIN (FORMAT binary)")
	return err
}

func (w wireIndex) search(ctx context.Context, q *question, width int) (found [][]int64, _ time.Duration, _ error) {
	setting := fmt.Sprint("SET hnsw.ef_search = ", width)
	sql := fmt.Sprintf("SELECT id FROM %s WHERE %s ORDER BY embedding %s $1 LIMIT %d", w.table, cmp.Or(q.condition(), "true"), w.operator, neighbours)
	if err := execAll(ctx, w, "DEALLOCATE ALL", setting); err != nil {
		return nil, 0, err
	}
	if _, err := w.conn.Prepare(ctx, "nearest", sql, nil); err != nil {
		return nil, 0, err
	}
	formats, parameters := []int16{pgtype.BinaryFormatCode}, make([][]byte, 1)
	begin := time.Now()
	for _, number := range q.queries {
		parameters[0] = appendVector(parameters[0][:0], w.set.queries[number])
		rows, ids := w.conn.ExecPrepared(ctx, "nearest", parameters, formats, formats), make([]int64, 0, neighbours)
		for rows.NextRow() {
			ids = append(ids, int64(binary.BigEndian.Uint64(rows.Values()[0])))
		}
		if _, err := rows.Close(); err != nil {
			return nil, 0, err
		}
		found = append(found, ids)
	}
	return found, time.Since(begin), nil
}

var (
	pgvectorPackages = []string{"pgvector=0.8.1", "postgresql=18"}
	pgvectorIndexes  = []string{
		"CREATE INDEX ON items USING hnsw (embedding vector_ip_ops)", "CREATE INDEX ON items (bucket)", "CREATE INDEX ON items (side)",
		"VACUUM ANALYZE items", "CHECKPOINT",
	}
)

// startPGVector starts conda-forge's PostgreSQL on the set, whose data directory is kept between runs.
func startPGVector(ctx context.Context, set *vectorSet) (vectorIndex, error) {
	micromamba, err := testenv.Program("micromamba")
	if err != nil {
		return nil, err
	}
	// The server may run as another user, who cannot read the cache.
	prefix, err := os.MkdirTemp("", "bench-pgvector-")
	if err != nil {
		return nil, err
	}
	index, err := startPGVectorIn(ctx, set, micromamba, prefix)
	if err != nil {
		_ = os.RemoveAll(prefix)
	}
	return index, err
}

func startPGVectorIn(ctx context.Context, set *vectorSet, micromamba, prefix string) (vectorIndex, error) {
	programs := filepath.Join(prefix, "conda")
	arguments := append([]string{"create", "--yes", "--quiet", "--prefix", programs, "--channel", "conda-forge"}, pgvectorPackages...)
	if _, err := testenv.Output(exec.CommandContext(ctx, micromamba, arguments...)); err != nil {
		return nil, err
	}
	if err := os.Chmod(prefix, 0o755); err != nil {
		return nil, err
	}
	launch := func(data string) (*postgres.Server, wireIndex, error) {
		process, err := postgres.StartFrom(ctx, filepath.Join(programs, "bin"), data, "shared_buffers=5GB", "work_mem=256MB",
			"maintenance_work_mem=4GB", fmt.Sprint("max_parallel_maintenance_workers=", runtime.GOMAXPROCS(0)-1),
			"max_wal_size=16GB", "wal_level=minimal", "max_wal_senders=0", "jit=off", "random_page_cost=1.1",
			"hnsw.iterative_scan=relaxed_order", "hnsw.max_scan_tuples=1000000", "hnsw.scan_mem_multiplier=2")
		if err != nil {
			return nil, wireIndex{}, err
		}
		stop := func() { process.Close(); _ = os.RemoveAll(prefix) }
		w := wireIndex{&server{url: process.URL(postgres.User), stop: stop}, set, "items", "<#>"}
		if err = w.connect(ctx); err != nil {
			process.Close()
		}
		return process, w, err
	}
	kept, err := testenv.Cached("pgvector", fmt.Sprint(set.key(), pgvectorPackages, pgvectorIndexes), func(dir string) error {
		process, w, err := launch("")
		if err != nil {
			return err
		}
		defer process.Close()
		if err := cmp.Or(w.create(ctx), w.load(ctx, 0, set.Rows), execAll(ctx, w, pgvectorIndexes...), w.conn.Close(ctx)); err != nil {
			return err
		}
		return process.Keep(filepath.Join(dir, "data"))
	})
	if err != nil {
		return nil, err
	}
	_, w, err := launch(filepath.Join(kept, "data"))
	if err != nil {
		return nil, err
	}
	if err := execAll(ctx, w, "CREATE EXTENSION pg_prewarm", "SELECT pg_prewarm(oid) FROM pg_class WHERE relname LIKE 'items%'"); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}
