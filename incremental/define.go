package incremental

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// Define checks a new or altered source or dynamic table, and puts it in the transaction's catalog with all that
// maintains it. A dynamic table is filled if its auto refresh is on, or if it had rows that no longer fit.
func (e *Engine) Define(ctx context.Context, txn *mirror.Txn, table *catalog.Table, notice func(*sqlerr.Error)) error {
	if table.Kind == catalog.Source {
		return e.sources.Define(ctx, txn, table, notice)
	}
	if err := normalizeOptions(table.Options, notice); err != nil {
		return err
	}
	version := txn.View()
	p, filled := progressOf(version, table.ID)
	if version.Catalog().Table(table.ID) != nil {
		v, err := recompile(version.Catalog(), table)
		if err != nil {
			return err
		}
		if filled && v.fingerprint == p.fingerprint {
			return txn.SetCatalog(version.Catalog().Put(table))
		}
	}
	v, err := layOut(txn, table)
	if err != nil || !filled && !v.enabled {
		return err
	}
	_, err = e.newRefresh(ctx, txn, v).fill()
	return err
}

// layOut gives a dynamic table the hidden columns, state tables and indexes that its query needs, in place of any
// that it had, and leaves it empty.
func layOut(txn *mirror.Txn, table *catalog.Table) (*view, error) {
	cat := txn.View().Catalog()
	if cat.Table(table.ID) != nil {
		if err := txn.Truncate(table.ID); err != nil {
			return nil, err
		}
		txn.SetProgress(table.ID, nil)
		cat = cat.DropOwned(table.ID)
	}
	table = withoutHidden(table)
	v, err := compile(cat, table, func(int) catalog.ID { return txn.NewID() })
	if err != nil {
		return nil, err
	}
	if v.program != nil {
		for _, stage := range v.program.Stages {
			cat, table = cat.Put(stage.Table), stage.Table
		}
		for id, indexes := range v.program.Indexes {
			if len(indexes) > 0 {
				input := cat.Table(id).Clone()
				input.Indexes = append(input.Indexes, indexes...)
				cat = cat.Put(input)
			}
		}
	}
	return v, txn.SetCatalog(cat.Put(table))
}
