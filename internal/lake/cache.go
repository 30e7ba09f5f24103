package lake

import (
	"context"
	"strings"

	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/orc"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Config is what opens a Catalog.
type Config struct {
	// Options are those of CREATE EXTERNAL DATABASE.
	Options map[string]string
	Cache   *Cache
}

const (
	metadataShare = 16 // of the budget
	pageShare     = 8
	// assumedBudget sizes a cache that has no budget.
	assumedBudget = 2 << 30
)

// Cache keeps what has been read from lakes and cannot change. Pages have their own share, so that they never push
// out footers and manifests. It is safe for concurrent use.
type Cache struct{ metadata, pages *datafile.Cache }

// NewCache returns a cache that draws on a budget, which may be nil.
func NewCache(budget *memory.Budget) *Cache {
	limit := int64(assumedBudget)
	if budget != nil {
		limit = budget.Limit()
	}
	return &Cache{metadata: datafile.NewCache(budget, limit/metadataShare), pages: datafile.NewCache(budget, limit/pageShare)}
}

// Clear empties the cache, and returns its memory to the budget.
func (c *Cache) Clear() {
	c.metadata.Clear()
	c.pages.Clear()
}

// metadataKey includes the store, since one location means different things at different endpoints.
type metadataKey[T any] struct {
	store objstore.Store
	name  string
}

// Load returns the T that a name, such as a manifest's location, stands for in a store. If the cache lacks it, load
// is called, once for all who wait, and also says about how many bytes of memory it holds. Errors are not kept.
func Load[T any](ctx context.Context, c *Cache, store objstore.Store, name string, load func() (T, int, error)) (T, error) {
	return datafile.Load(ctx, c.metadata, metadataKey[T]{store, name}, load)
}

// File returns the footer of a data file whose format is "parquet" or "orc", in either case. If the object's Size is
// not positive, the store is asked for it.
func (c *Cache) File(ctx context.Context, store objstore.Store, object objstore.Object, format string) (datafile.File, error) {
	return Load(ctx, c, store, object.Location+"\x00"+object.Version, func() (datafile.File, int, error) {
		if object.Size <= 0 {
			found, err := store.Stat(ctx, object.Location)
			if err != nil {
				return nil, 0, err
			}
			object.Size = found.Size
		}
		file, err := c.open(ctx, store, object, strings.ToLower(format))
		if err != nil {
			return nil, 0, err
		}
		return file, file.Size(), nil
	})
}

func (c *Cache) open(ctx context.Context, store objstore.Store, object objstore.Object, format string) (datafile.File, error) {
	switch format {
	case "parquet":
		return parquet.Open(ctx, store, object, c.pages)
	case "orc":
		return orc.Open(ctx, store, object, c.pages)
	}
	return nil, sqlerr.Unsupported("the file format %q of %s", format, object.Location)
}
