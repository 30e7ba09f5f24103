package ddl

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/object"
)

// createExtension changes nothing: the extensions that tarn has are built in, and always there.
func createExtension(stmt *pg.CreateExtensionStmt) error {
	if _, builtIn := object.Extensions[stmt.Extname]; !builtIn {
		return sqlerr.Unsupported("the extension %q", stmt.Extname).
			WithHint("These are built in: %s.", strings.Join(slices.Sorted(maps.Keys(object.Extensions)), ", "))
	}
	for _, node := range stmt.Options {
		switch o := node.GetDefElem(); {
		case o.Defname == "cascade":
		case o.Defname == "schema" && slices.Contains([]string{"public", object.CatalogSchema}, o.Arg.GetString_().GetSval()):
		case o.Defname == "new_version" && o.Arg.GetString_().GetSval() == object.Extensions[stmt.Extname].Version:
		default:
			return sqlerr.Unsupported("another schema or version for a built-in extension").At(o.Location)
		}
	}
	return nil
}
