package object

import "github.com/tarndb/tarn/internal/types"

// Extension is one of PostgreSQL's whose type and functions are built in, with the version that they follow.
type Extension struct {
	OID     uint32
	Version string
}

// Extensions has them by name.
var Extensions = map[string]Extension{
	"roaringbitmap": {9110, "0.5"},
	"vector":        {9111, "0.8.1"},
}

// OfExtension reports whether a kind is an extension's. Its type is in the schema public, where PostgreSQL would put it.
func OfExtension(kind types.Kind) bool {
	_, found := Extensions[kind.Info().Name]
	return found
}

// BitOID is that of the type bit. The type has no values here, but pgvector's clients do not connect unless it has a row in pg_type.
const BitOID = 1560
