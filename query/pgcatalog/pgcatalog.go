// Package pgcatalog shows tarn's catalog as PostgreSQL's pg_catalog and information_schema, and registers the functions
// that clients call on them.
//
// Every table has PostgreSQL 17's columns in its order. Types that tarn lacks are stood in for: aclitem and
// pg_node_tree by text, xid by oid, and information_schema's domains by their base types. A catalog of things that
// tarn never has is empty.
package pgcatalog

import (
	"slices"

	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

// Some OIDs that PostgreSQL fixes.
const (
	heapMethodID       = 2
	btreeMethodID      = 403
	defaultCollationID = 100
	cCollationID       = 950
	posixCollationID   = 951
	utf8EncodingID     = 6
)

const informationSchema = "information_schema"

// Tables declares the tables of its schemas.
func Tables() []system.Table {
	return slices.Concat(
		inSchema(object.CatalogSchema, relationTables, constraintTables, sequenceTables, dependencyTables, commentTables, typeTables, serverTables, roleTables, activityTables, extensionTables, emptyTables),
		inSchema(informationSchema, standardTables, standardGrantTables),
		inSchema("hologres", propertyTables),
	)
}

func inSchema(schema string, lists ...[]system.Table) []system.Table {
	tables := slices.Concat(lists...)
	for i := range tables {
		tables[i].Schema = schema
	}
	return tables
}

// when returns a value if it applies, and otherwise NULL.
func when(applies bool, value any) any {
	if applies {
		return value
	}
	return nil
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
