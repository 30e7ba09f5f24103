// Package paimon reads Apache Paimon tables, in a folder or behind a REST catalog.
//
// A snapshot's manifests list its files, and the table's kind says how they make units:
//
//   - In an append table each file is a unit, with its deletion vector.
//   - Under data evolution a unit is the files that hold different columns of one range of row ids.
//   - In a primary-key table whose writers leave one version of each key visible, each file is again a unit.
//   - In any other primary-key table a unit is a bucket, whose files are merged by key as they are read.
//
// The rows are those that Paimon's own batch read returns.
package paimon

import (
	"context"
	"path"
	"strings"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Metastores opens Paimon's catalogs.
var Metastores = lake.Metastores{Format: "Paimon", Folder: openFolder, REST: openREST, RESTOptions: []string{"uri", "token", "token_provider"}}

const databaseSuffix = ".db"

// folderCatalog is a warehouse laid out as <database>.db/<table>.
type folderCatalog struct {
	store     objstore.Store
	warehouse string
	cache     *lake.Cache
}

func openFolder(store objstore.Store, warehouse string, cache *lake.Cache) lake.Catalog {
	return &folderCatalog{store: store, warehouse: warehouse, cache: cache}
}

func (c *folderCatalog) Schemas(ctx context.Context) ([]string, error) {
	return c.folders(ctx, c.warehouse, databaseSuffix)
}

func (c *folderCatalog) Tables(ctx context.Context, schema string) ([]string, error) {
	if !isFileName(schema) {
		return nil, nil
	}
	return c.folders(ctx, objstore.Join(c.warehouse, schema+databaseSuffix), "")
}

// folders lists the folders in parent whose names end in suffix, without it.
func (c *folderCatalog) folders(ctx context.Context, parent, suffix string) ([]string, error) {
	objects, err := c.store.List(ctx, parent, false)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, object := range objects {
		if name, ok := strings.CutSuffix(path.Base(object.Location), suffix); ok && object.IsFolder {
			names = append(names, name)
		}
	}
	return names, nil
}

func (c *folderCatalog) Table(schema, name string) lake.Table {
	t := newTable(schema, name)
	t.finder = &folderFinder{table: t, home: &home{
		store: c.store, cache: c.cache, fence: c.warehouse,
		root: objstore.Join(c.warehouse, schema+databaseSuffix, t.name),
	}}
	return t
}

// isFileName reports whether a name stays within the folder to which it is joined.
func isFileName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

func corrupt(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}
