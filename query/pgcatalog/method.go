package pgcatalog

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/system"
)

// indexMethods are the names that CREATE INDEX takes after USING.
var indexMethods = []string{"btree", "gin", "bitmap", "multivalue", "fulltext", "hgraph", "hnsw", "ivfpq", "ivfflat"}

// methodID returns the OID of an index method, which is PostgreSQL's for those that it has.
func methodID(name string) int {
	const ginMethodID, firstOwnID = 2742, 9900
	switch name {
	case "btree":
		return btreeMethodID
	case "gin":
		return ginMethodID
	}
	return firstOwnID + slices.Index(indexMethods, name)
}

func fillMethods(_ *query.Scope, rows *system.Rows) error {
	rows.Add(heapMethodID, "heap", "t")
	for _, name := range indexMethods {
		rows.Add(methodID(name), name, "i")
	}
	return nil
}

// namedClass is an operator class that is not the default of its type.
type namedClass struct {
	method, name string
	kind         types.Kind
}

const firstNamedClassID = 9920

var namedClasses = func() []namedClass {
	classes := []namedClass{
		{"btree", "text_pattern_ops", types.Text}, {"btree", "varchar_pattern_ops", types.Text}, {"btree", "bpchar_pattern_ops", types.Char},
	}
	for _, method := range []string{"hgraph", "hnsw", "ivfpq", "ivfflat"} {
		for _, name := range []string{"vector_l2_ops", "vector_cosine_ops", "vector_ip_ops"} {
			classes = append(classes, namedClass{method, name, types.Vector})
		}
	}
	return classes
}()

// classID returns the OID of the operator class of an index's column.
func classID(index catalog.Index, t types.Type) uint32 {
	if i := slices.IndexFunc(namedClasses, func(c namedClass) bool { return c.method == index.Using() && c.name == index.Class }); i >= 0 {
		return firstNamedClassID + uint32(i)
	}
	return operatorClass(t)
}

func fillOperatorClasses(_ *query.Scope, rows *system.Rows) error {
	for _, t := range allTypes() {
		if function.Orderable(t) {
			rows.Add(operatorClass(t), btreeMethodID, typeName(t)+"_ops", t.OID(), true)
		}
	}
	for i, c := range namedClasses {
		rows.Add(firstNamedClassID+i, methodID(c.method), c.name, c.kind.Type().OID(), false)
	}
	return nil
}
