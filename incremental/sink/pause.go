package sink

import (
	"context"
	"crypto/rand"
	"maps"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// PausedOption keeps a dynamic table's sink away from the brokers while it is true. The sink keeps its place.
const PausedOption = "sink_paused"

// Paused reports whether the table, which may be nil, has its sink paused.
func Paused(table *catalog.Table) bool { return table != nil && table.Flag(PausedOption, false) }

// awaitTurn returns once the sink is not paused.
func (w *worker) awaitTurn(ctx context.Context) error {
	for {
		changed, version := w.Store.Changed(), w.Store.Pin()
		paused := Paused(version.Catalog().Table(w.table))
		if version.Release(); !paused {
			return nil
		}
		w.failure.Store(nil)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Detach pauses every sink, gives it transactional IDs that it has not had, and returns the sinks' tables.
func Detach(txn *mirror.Txn) (tables []*catalog.Table, err error) {
	cat := txn.View().Catalog()
	for _, sink := range cat.Tables() {
		table := cat.Table(tableOf(sink))
		if table == nil {
			continue
		}
		p, err := progressOf(txn.View(), sink.ID)
		if err != nil {
			return nil, err
		}
		p.Name = rand.Text()
		p.store(txn, sink.ID)
		table = table.Clone()
		table.Options = maps.Clone(table.Options)
		table.Options[PausedOption] = "true"
		cat, tables = cat.Put(table), append(tables, table)
	}
	return tables, txn.SetCatalog(cat)
}
