package rewrite

import (
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/plan"
)

// Open returns the rows of a stored table that a plan's source names in a version.
func Open(version *mirror.Version, source plan.Source) (scan.Table, error) {
	snapshot := version.Table(source.Table.ID)
	if snapshot == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", source.Table.Name)
	}
	if source.Via != nil {
		return behind{snapshot, version.Table(source.Via.ID), source.Via}, nil
	}
	if source.State == plan.Current || source.State == plan.AtProcessing {
		return snapshot, nil
	}
	changes, err := version.Changes(source.Since, source.Table.ID)
	if err != nil {
		return nil, err
	}
	switch source.State {
	case plan.Added:
		return changes.Added, nil
	case plan.Removed:
		return changes.Removed, nil
	default:
		return changes.Previous, nil
	}
}
