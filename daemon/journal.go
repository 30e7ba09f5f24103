package daemon

// The journal lists the statements of the init file that have run. It is the source position of a state table with no
// rows, and each commit of an init statement carries it, so a crash cannot come between a statement and its entry.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

const (
	journalTable = "$init"
	digestSize   = 16
)

// journal is the maintainer of the engine that runs the init file.
type journal struct {
	*incremental.Engine
	store *mirror.Store
	table catalog.ID

	mu sync.Mutex
	// digests is what the next commit stores.
	digests []byte
}

// openJournal reads the store's journal, making an empty one if there is none.
func openJournal(ctx context.Context, store *mirror.Store, maintainer *incremental.Engine) (*journal, error) {
	txn := store.Begin()
	defer txn.Rollback()
	j, cat := &journal{Engine: maintainer, store: store}, txn.View().Catalog()
	for _, table := range cat.Tables() {
		if table.Kind == catalog.State && table.Owner == 0 && table.Name == journalTable {
			j.table, j.digests = table.ID, slices.Clone(txn.View().Progress(table.ID))
			return j, nil
		}
	}
	j.table = txn.NewID()
	if err := txn.SetCatalog(cat.Put(&catalog.Table{ID: j.table, Name: journalTable, Kind: catalog.State})); err != nil {
		return nil, err
	}
	return j, txn.Commit(ctx, nil)
}

func digestOf(statement string) []byte {
	sum := sha256.Sum256([]byte(statement))
	return sum[:digestSize]
}

// propose sets the entries that commits store from now on.
func (j *journal) propose(digests []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.digests = digests
}

func (j *journal) addTo(txn *mirror.Txn) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !bytes.Equal(txn.View().Progress(j.table), j.digests) {
		txn.SetProgress(j.table, j.digests)
	}
}

// Commit commits a statement's transaction together with the journal.
func (j *journal) Commit(ctx context.Context, txn *mirror.Txn) error {
	j.addTo(txn)
	return j.Engine.Commit(ctx, txn)
}

// settle stores the entries, unless a statement's commit has.
func (j *journal) settle(ctx context.Context, digests []byte) error {
	j.propose(digests)
	txn := j.store.Begin()
	j.addTo(txn)
	return txn.Commit(ctx, nil)
}
