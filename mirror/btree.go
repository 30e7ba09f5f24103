package mirror

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
)

func checkBTree(_ *catalog.Table, index catalog.Index) error { return checkIndexOptions(index) }

// btreeIndexer reports on btree indexes. They are of a kind with primary keys, and upkeep stores both.
type btreeIndexer struct{ store *Store }

func (btreeIndexer) step(context.Context, *Snapshot, catalog.Index, urgency) (bool, error) {
	return false, nil
}

func (x btreeIndexer) progress(snapshot *Snapshot, index catalog.Index) (progress IndexProgress) {
	for _, p := range snapshot.parts {
		g := p.segment
		progress.add(p.live.Len(), g.Rows() < x.store.limits.keptRows || g.index(snapshot.def, index.Columns).Kept(), 0)
	}
	return progress
}

func (btreeIndexer) sweep(*Version) error { return nil }

func (btreeIndexer) close() error { return nil }
