package lake

import (
	"strings"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Metastores are the kinds of catalog that a table format has.
type Metastores struct {
	Format string
	// Folder returns the catalog of the warehouse at a location.
	Folder func(store objstore.Store, location string, cache *Cache) Catalog
	// REST is nil for a format that has no such catalog. RESTOptions are those that only it takes.
	REST        func(Config, objstore.Options) (Catalog, error)
	RESTOptions []string
}

// Options names the options that Open takes, besides those of the storage.
func (m Metastores) Options() []string {
	return append([]string{"metastore_type", "warehouse"}, m.RESTOptions...)
}

// Open returns the catalog that the options describe. It does no I/O.
func (m Metastores) Open(config Config) (Catalog, error) {
	storage, err := objstore.ParseOptions(config.Options)
	switch kind := strings.ToLower(config.Options["metastore_type"]); {
	case err != nil:
		return nil, err
	case kind == "rest" && m.REST != nil:
		return m.REST(config, storage)
	case kind != "" && kind != "filesystem":
		return nil, sqlerr.Unsupported("metastore_type %q for %s", kind, m.Format).WithHint("There are 'filesystem' and, for Paimon and Iceberg, 'rest'.")
	}
	for _, name := range m.RESTOptions {
		if _, given := config.Options[name]; given {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %q needs metastore_type 'rest'", name)
		}
	}
	location := config.Options["warehouse"]
	if location == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `a catalog of %s needs the option "warehouse"`, m.Format)
	}
	store, err := objstore.Open(location, storage)
	if err != nil {
		return nil, err
	}
	return m.Folder(store, location, config.Cache), nil
}
