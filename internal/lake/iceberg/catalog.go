// Package iceberg reads Apache Iceberg tables of format versions 1 to 3, in a folder or behind a REST catalog.
//
// A table's metadata lists its snapshots, and a snapshot's manifests list its data files and delete files. Each data
// file is a unit, and all three kinds of delete become a set of its positions. Manifests are decoded by iceberg-go's
// root package alone, since its other packages would bring a second Parquet reader and the cloud SDKs.
package iceberg

import (
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Metastores opens Iceberg's catalogs.
var Metastores = lake.Metastores{
	Format: "Iceberg", Folder: openFolder,
	REST: openREST, RESTOptions: []string{"uri", "token", "credential", "scope", "oauth2_server_uri"},
}

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}

func noTable(schema, name string) error {
	return sqlerr.New(sqlerr.UndefinedTable, "Iceberg table %q does not exist", schema+"."+name)
}
