package bind

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// TemporaryAlias is the name by which a session knows the schema of its temporary tables.
const TemporaryAlias = "pg_temp"

// TemporaryPrefix starts the real name of each such schema.
const TemporaryPrefix = TemporaryAlias + "_"

// IsTemporary reports whether a schema holds the temporary tables of some session.
func IsTemporary(schema string) bool { return strings.HasPrefix(schema, TemporaryPrefix) }

// Path returns the schemas in which to look for a relation that is named with a schema, or with none. The session's
// temporary schema comes first and pg_catalog next, unless the search path places them.
func Path(schema string, searchPath []string, temporary string) []string {
	path := []string{schema}
	if schema == "" {
		implicit := slices.DeleteFunc([]string{TemporaryAlias, systemSchema}, func(s string) bool { return slices.Contains(searchPath, s) })
		path = slices.Concat(implicit, searchPath)
	}
	if i := slices.Index(path, TemporaryAlias); i >= 0 && temporary != "" {
		path[i] = temporary
	}
	return path
}

// CheckReachable refuses the temporary schema of another session.
func (env *Env) CheckReachable(schema string) *sqlerr.Error {
	if IsTemporary(schema) && schema != env.Temporary {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return nil
}
