package ingest

import (
	"cmp"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/ddl"
)

// evolve commits the definition that a record calls for, which ends this follower and starts one that can read the
// record. All before the record must have been committed.
func (f *follower) evolve(change *format.SchemaChange) error {
	txn := f.options.Store.Begin()
	defer txn.Rollback()
	cat, table := txn.View().Catalog(), change.Table.Clone()
	if cat.Table(table.ID) != f.table {
		return errOvertaken
	}
	var err error
	for _, c := range change.Widened {
		err = cmp.Or(err, ddl.SetType(&table.Columns[table.Ordinal(c.ID)], c.Type))
	}
	if err = cmp.Or(err, txn.SetCatalog(cat.Put(table))); err == nil {
		err = ddl.RetypeDependents(txn, f.table)
	}
	if err != nil {
		return stopError{f, sqlerr.Prefix(err, "%s cannot follow the new schema of %s", table.Name, f.topic()).
			WithHint("Drop or redefine what cannot read the new types, and then run any ALTER TABLE on %s.", table.Name)}
	}
	if err := f.options.Commit(f.ctx, txn); err != nil {
		return err
	}
	f.options.Logger.Info("a table follows a new schema", zap.String("table", table.Name),
		zap.Int("added", len(table.Columns)-len(f.table.Columns)), zap.Int("widened", len(change.Widened)))
	return errOvertaken
}
