// Package iceberg reads Apache Iceberg tables of format versions 1 to 3, in a folder or behind a REST catalog.
//
// A table's metadata lists its snapshots, and a snapshot's manifests list its data files and delete files. Each data
// file is a unit, and all three kinds of delete become a set of its positions. Manifests are decoded by iceberg-go's
// root package alone, since its other packages would bring a second Parquet reader and the cloud SDKs.
package iceberg

import (
	"strings"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

var restOptions = []string{"uri", "token", "credential", "scope", "oauth2_server_uri"}

// Options names the options that Open takes, besides those of the storage.
var Options = append([]string{"metastore_type", "warehouse"}, restOptions...)

// Open returns the catalog that the options describe. It does no I/O.
func Open(config lake.Config) (lake.Catalog, error) {
	storage, err := objstore.ParseOptions(config.Options)
	if err != nil {
		return nil, err
	}
	switch kind := strings.ToLower(config.Options["metastore_type"]); kind {
	case "", "filesystem":
		return openFolder(config, storage)
	case "rest":
		return openREST(config, storage)
	default:
		return nil, sqlerr.Unsupported("Iceberg metastore_type %q", kind).WithHint("Use 'filesystem' or 'rest'.")
	}
}

func badOption(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}

func noTable(schema, name string) error {
	return sqlerr.New(sqlerr.UndefinedTable, "Iceberg table %q does not exist", schema+"."+name)
}
