package paimon

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// newestSnapshotVersion is the last version of the snapshot file that is understood.
const newestSnapshotVersion = 3

// refusedOptions change what a read returns in ways that are not implemented, unless they are unset or false.
var refusedOptions = []string{
	"chain-table.enabled", "scan.fallback-branch", "scan.fallback-snapshot-branch", "scan.fallback-delta-branch",
	"scan.primary-branch", "query-auth.enabled", "sequence.snapshot-ordering", "postpone.merge-on-read",
}

// checkFeatures refuses a table whose rows would be misread.
func (v *view) checkFeatures() error {
	s := v.schema
	if kind := strings.ToLower(s.option("table", "type")); kind != "table" && kind != "materialized-table" {
		return sqlerr.Unsupported("the table type %q", kind)
	}
	if v.commit.Version > newestSnapshotVersion {
		return sqlerr.Unsupported("snapshot version %d", v.commit.Version)
	}
	if branch := s.option("main", "branch"); branch != "main" {
		return sqlerr.Unsupported("the branch %q", branch)
	}
	for _, key := range refusedOptions {
		if value := s.Options[key]; value != "" && !strings.EqualFold(value, "false") {
			return sqlerr.Unsupported("the table option %s", key)
		}
	}
	if v.engine == nil {
		return nil
	}
	return v.engine.check(s)
}

// unsupported says why a column cannot be read, if it cannot.
func (v *view) unsupported(f *field) string {
	s := v.schema
	switch layout := s.option("default", "fields."+f.Name+".map.storage-layout"); {
	case f.Type.unsupported() != "":
		return f.Type.unsupported()
	case !strings.EqualFold(layout, "default"):
		return "MAP with the storage layout " + layout
	case slices.Contains(splitNames(s.Options["blob-view-field"]), f.Name):
		return "BLOB view"
	case v.engine == nil:
		return ""
	case f.Type.root == "BLOB":
		return "BLOB in a primary-key table"
	case v.engine.hidesLevelZero:
		return ""
	}
	return v.engine.rules[f.ID].unsupported
}
