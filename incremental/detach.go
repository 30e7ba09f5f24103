package incremental

import (
	"context"
	"fmt"
	"maps"

	"github.com/tarndb/tarn/incremental/ingest"
	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/incremental/publish"
	"github.com/tarndb/tarn/incremental/sink"
	"github.com/tarndb/tarn/mirror"
)

// Detach makes a copy of a store safe to run beside its original, and returns a line on each thing that it turned off.
// The copy gets its own consumer groups, transactional IDs and names for pins, and writes to no topic, lake or tablespace
// until it is told to. No Engine may be using it.
func Detach(ctx context.Context, store *mirror.Store) (report []string, err error) {
	txn := store.Begin()
	defer txn.Rollback()
	paused, err := sink.Detach(txn)
	if err != nil {
		return nil, err
	}
	for _, table := range paused {
		report = append(report, "paused the sink of "+qualifiedName(table))
	}
	cat, reset := ingest.ResetGroups(lakecopy.RenameHolders(txn.View().Catalog()))
	for _, table := range reset {
		report = append(report, "reset the consumer group of "+qualifiedName(table))
	}
	cat, paused = publish.Detach(cat)
	for _, table := range paused {
		report = append(report, "paused the publishing of "+qualifiedName(table))
	}
	for _, database := range cat.Databases() {
		if pinsSnapshots(database) {
			database.Options = maps.Clone(database.Options)
			database.Options[pinOption] = "false"
			cat, report = cat.PutDatabase(database), append(report, fmt.Sprintf("turned off %s in database %s", pinOption, database.Name))
		}
	}
	for _, space := range cat.Tablespaces() {
		space.Paused = true
		cat, report = cat.PutTablespace(space), append(report, "paused tablespace "+space.Name)
	}
	if err := txn.SetCatalog(cat); err != nil {
		return nil, err
	}
	return report, txn.Commit(ctx, nil)
}
