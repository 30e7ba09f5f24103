// Package files reads folders of Parquet and ORC files as tables: <warehouse>/<schema>/<table>/, at any depth.
//
// A snapshot is a listing. Columns are matched by name, and are NULL in a file that lacks them. A folder named
// key=value gives the files beneath it a text column. A unit is one version of one file, so a file that is replaced in
// place is another unit, and its old rows can no longer be fetched.
package files

import (
	"context"
	"strings"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
)

// Metastores opens a folder of such tables.
var Metastores = lake.Metastores{Format: "plain files", Folder: func(store objstore.Store, location string, cache *lake.Cache) lake.Catalog {
	return &warehouse{store: store, location: location, cache: cache}
}}

type warehouse struct {
	store    objstore.Store
	location string
	cache    *lake.Cache
}

func (w *warehouse) Schemas(ctx context.Context) ([]string, error) { return w.folders(ctx, w.location) }

func (w *warehouse) Tables(ctx context.Context, schema string) ([]string, error) {
	if !isFolderName(schema) {
		return nil, nil
	}
	return w.folders(ctx, objstore.Join(w.location, schema))
}

func (w *warehouse) Table(schema, name string) lake.Table {
	t := &table{warehouse: w, name: schema + "." + name, lock: make(chan struct{}, 1)}
	if isFolderName(schema) && isFolderName(name) {
		t.folder = objstore.Join(w.location, schema, name) + "/"
	}
	return t
}

func (w *warehouse) folders(ctx context.Context, parent string) (names []string, err error) {
	objects, err := w.store.List(ctx, parent, false)
	for _, object := range objects {
		if name := object.Location[strings.LastIndexByte(object.Location, '/')+1:]; object.IsFolder && !isHidden(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// isFolderName also keeps a name from leading out of the warehouse.
func isFolderName(name string) bool { return !isHidden(name) && !strings.ContainsAny(name, `/\`) }

// isHidden follows Hadoop, whose writers give such names to markers, checksums and unfinished output.
func isHidden(name string) bool {
	return name == "" || name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}
