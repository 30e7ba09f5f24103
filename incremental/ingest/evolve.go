package ingest

import (
	"cmp"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/ddl"
)

// evolve commits the definition that a record calls for, which ends this follower and starts one that can read the
// record. All before the record must have been committed.
func (f *follower) evolve(change *format.SchemaChange) error {
	txn := f.options.Store.Begin()
	defer txn.Rollback()
	if txn.View().Catalog().Table(f.table.ID) != f.table {
		return errOvertaken
	} else if err := f.alter(txn, change); err != nil {
		return stopError{f, err}
	}
	if err := f.options.Commit(f.ctx, txn); err != nil {
		return err
	}
	f.options.Logger.Info("a table follows a new schema", zap.String("table", f.table.Name),
		zap.Int("added", len(change.Table.Columns)-len(f.table.Columns)), zap.Int("widened", len(change.Widened)))
	return errOvertaken
}

func (f *follower) alter(txn *mirror.Txn, change *format.SchemaChange) (err error) {
	table := change.Table.Clone()
	for _, c := range change.Widened {
		err = cmp.Or(err, ddl.SetType(&table.Columns[table.Ordinal(c.ID)], c.Type))
	}
	if err = cmp.Or(err, txn.SetCatalog(txn.View().Catalog().Put(table))); err == nil {
		err = ddl.RetypeDependents(txn, f.table)
	}
	if err != nil {
		return sqlerr.Prefix(err, "%s cannot follow the new schema of %s", table.Name, f.topic()).
			WithHint("Drop or redefine what cannot read the new types, and then run ALTER TABLE ... RESUME.")
	}
	return nil
}

// forgetTypes readies what a table remembers of its messages' schema for a RESYNC, or for the messages after one.
func forgetTypes(txn *mirror.Txn, id catalog.ID, partition int32) error {
	cat := txn.View().Catalog()
	table := cat.Table(id).Clone()
	if table.Fields == nil {
		return nil
	}
	for i, field := range table.Fields {
		table.Fields[i] = catalog.SourceField{Name: field.Name, Partition: partition}
	}
	return txn.SetCatalog(cat.Put(table))
}
