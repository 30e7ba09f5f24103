// Package pgcatalog shows tarn's catalog as PostgreSQL's pg_catalog and information_schema.
package pgcatalog

import "github.com/tarndb/tarn/query/system"

// Tables declares the tables and views of both schemas.
func Tables() []system.Table { return nil }
