package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
)

// tarn measures tarn over the wire, and then its store, in this process, on the same files.
func (r *vectorRun) tarn(ctx context.Context) error {
	db, err := startTarn(ctx)
	if err != nil {
		return err
	}
	defer db.close()
	items := wireIndex{&db.server, r.set, "items", "<=>"}
	if err := cmp.Or(items.create(ctx), items.load(ctx, 0, r.set.Rows), execAll(ctx, db, "CREATE INDEX ON items (bucket)", "CREATE INDEX ON items (side)", "VACUUM items")); err != nil {
		return err
	}
	begin := time.Now()
	if err := execAll(ctx, db, "CREATE INDEX nearest ON items USING hnsw (embedding vector_cosine_ops)", "VACUUM items"); err != nil {
		return err
	}
	r.note(buildTime, tarnDB, time.Since(begin).Seconds())
	for _, q := range append([]*question{r.set.all}, r.set.filtered...) {
		if err := r.noteRecall(ctx, items, q); err != nil {
			return err
		}
	}
	if err := r.overTheWire(ctx, tarnDB, items); err != nil {
		return err
	}
	held, err := anonymousMemory(db.process.PID())
	if err != nil {
		return err
	}
	r.note(serverMemory, tarnDB, held)
	if r.set.Rows <= mostReplacedRows {
		if err := r.replaceHalf(ctx, wireIndex{&db.server, r.set, "changing", "<=>"}); err != nil {
			return err
		}
	}
	_ = db.conn.Close(ctx)
	db.process.Stop()
	return r.tarnInProcess(ctx, filepath.Join(db.process.DataDir(), "store"))
}

// mostReplacedRows is the size of the largest set for which a second index is built.
const mostReplacedRows = 100_000

// replaceHalf indexes the first two thirds of the set, and replaces the first third by the last in small commits.
func (r *vectorRun) replaceHalf(ctx context.Context, w wireIndex) error {
	const step = 100
	third := r.set.Rows / 3
	kept := r.set.Rows - third
	err := cmp.Or(w.create(ctx), w.load(ctx, 0, kept), execAll(ctx, w, "CREATE INDEX ON changing USING hnsw (embedding vector_cosine_ops)", "VACUUM changing"))
	for lo := 0; lo < third && err == nil; lo += step {
		hi := min(lo+step, third)
		err = cmp.Or(w.exec(ctx, fmt.Sprintf("BEGIN; DELETE FROM changing WHERE id >= %d AND id < %d", lo, hi)), w.load(ctx, kept+lo, kept+hi), w.exec(ctx, "COMMIT"))
	}
	// Rows that are not indexed yet are all compared, which would flatter the recall.
	if err = cmp.Or(err, w.exec(ctx, "VACUUM changing")); err != nil {
		return err
	}
	return cmp.Or(r.noteRecall(ctx, w, r.set.replaced), w.exec(ctx, "DROP TABLE changing"))
}

func (r *vectorRun) tarnInProcess(ctx context.Context, dir string) error {
	local := &storeIndex{set: r.set}
	debug.FreeOSMemory()
	gained, err := memoryGained(os.Getpid(), func() error {
		defer debug.FreeOSMemory()
		return local.open(ctx, dir)
	})
	defer local.close()
	if err != nil {
		return err
	}
	r.note(indexMemory, tarnDB, gained)
	return r.inProcess(ctx, tarnDB, local)
}

// storeIndex asks a store, one query to a call.
type storeIndex struct {
	set     *vectorSet
	store   *mirror.Store
	version *mirror.Version
	def     *catalog.Table
}

func (s *storeIndex) open(ctx context.Context, dir string) (err error) {
	if s.store, err = mirror.Open(dir, mirror.Options{}); err != nil {
		return err
	}
	s.version = s.store.Pin()
	if s.def = s.version.Catalog().Named(catalog.DefaultSchema, "items"); s.def == nil {
		return fmt.Errorf("%s lacks the table", dir)
	}
	return s.store.FinishIndexes(ctx, s.def.ID)
}

func (s *storeIndex) search(ctx context.Context, q *question, width int) (found [][]int64, _ time.Duration, _ error) {
	table, id := s.version.Table(s.def.ID), []catalog.ColumnID{s.def.Columns[0].ID}
	request := scan.Neighbours{Index: &s.def.IndexesOn(s.def.Columns[3].ID, catalog.HGraph)[0], K: neighbours, Width: width}
	begin := time.Now()
	for _, number := range q.queries {
		request.Queries = s.set.queries[number : number+1]
		hits, err := table.Nearest(ctx, request)
		if err != nil {
			return nil, 0, err
		}
		ids := column.NewBatch([]types.Type{types.Int8.Type()})
		if err := table.Fetch(ctx, hits[0].Positions, id, ids); err != nil {
			return nil, 0, err
		}
		found = append(found, column.Values[int64](ids.Columns[0]))
	}
	return found, time.Since(begin), nil
}

func (s *storeIndex) close() {
	if s.store != nil {
		s.version.Release()
		_ = s.store.Close()
	}
}
