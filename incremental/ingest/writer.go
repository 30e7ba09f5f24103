package ingest

import (
	"context"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/plan"
)

// writer completes and checks the chunks of one table, and writes them. Each step that meets a row that
// cannot be applied fails the chunk at that row's record, and the steps after it see only what is left.
type writer struct {
	table *catalog.Table
	// partial says that the table did not read its topic from the start, or that its rows expire, so a row to delete may be missing.
	partial  bool
	defaults []plan.Expr // by column; nil where there is none
	checks   *bind.Formulas
	moved    movedRows
}

func newWriter(cat *catalog.Catalog, table *catalog.Table, partial bool) (w *writer, err error) {
	w = &writer{table: table, partial: partial || table.Storage.TimeToLive > 0, defaults: make([]plan.Expr, len(table.Columns))}
	env := &bind.Env{Catalog: cat, SearchPath: []string{catalog.DefaultSchema}, NoParams: true}
	for i, c := range table.Columns {
		if c.Default != "" {
			if w.defaults[i], err = bind.Default(env, c, nil); err != nil {
				return nil, err
			}
		}
	}
	w.checks, err = bind.Checks(env, table)
	return w, err
}

// write returns only the errors of the store.
func (w *writer) write(ctx context.Context, txn *mirror.Txn, chunk *changelog.Chunk) error {
	if chunk.Truncates {
		if err := txn.Truncate(w.table.ID); err != nil {
			return err
		}
	}
	w.fillDefaults(ctx, chunk)
	if err := w.fillUnchanged(ctx, txn, chunk); err != nil {
		return err
	}
	w.checkNotNull(chunk)
	w.checkConstraints(ctx, chunk)
	if len(w.table.Key) == 0 {
		return w.writeMultiset(ctx, txn, chunk)
	}
	return txn.Upsert(w.table.ID, chunk.Rows, chunk.Deletes)
}

// failAt fails a chunk at the record that a row came from.
func failAt(chunk *changelog.Chunk, row int, cause error) { chunk.FailAt(chunk.Offsets[row], cause) }
