package object

// Extension is one of PostgreSQL's whose type and functions are built in, with the version that they follow.
type Extension struct {
	OID              uint32
	Version, Comment string
}

// Extensions has them by name.
var Extensions = map[string]Extension{
	"roaringbitmap": {9110, "0.5", "compressed sets of integers"},
	"vector":        {9111, "0.8.1", "the vector type, with hnsw and ivfpq indexes"},
}
