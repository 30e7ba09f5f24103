package catalog

import "cmp"

// IndexMethod is the kind of an index.
type IndexMethod string

// The index methods. Only a BTree can be unique, or serve look-ups by key.
const (
	BTree      IndexMethod = ""
	Bitmap     IndexMethod = "bitmap"
	Multivalue IndexMethod = "multivalue"
	Fulltext   IndexMethod = "fulltext"
	HGraph     IndexMethod = "hgraph"
	IVFPQ      IndexMethod = "ivfpq"
)

// String returns the method's name in SQL.
func (m IndexMethod) String() string { return cmp.Or(string(m), "btree") }

// OfVectors reports whether the method finds nearest neighbours.
func (m IndexMethod) OfVectors() bool { return m == HGraph || m == IVFPQ }

// Index is a secondary index on the values of some columns. Its lists and options are shared among copies, so they
// are replaced, never changed.
type Index struct {
	Name    string      `json:"name"`
	Columns []ColumnID  `json:"columns"`
	Method  IndexMethod `json:"method,omitempty"`
	// Alias is the name by which the user called the method, if not its own: hnsw, ivfflat or gin.
	Alias string `json:"alias,omitempty"`
	// Class is the operator class that the user gave, such as vector_l2_ops, or empty.
	Class string `json:"class,omitempty"`
	// Options holds the WITH list as the user gave it, under lower-case names.
	Options map[string]string `json:"options,omitempty"`
	// Property is the table option that the index comes from, such as vectors, or empty if a statement made it.
	Property string `json:"property,omitempty"`
	// Generation counts REINDEX statements. What was built for one generation does not serve another.
	Generation int `json:"generation,omitempty"`
	// Orders is nil, or has for each column what SQL writes after it, such as " DESC". Look-ups do not depend on it.
	Orders []string `json:"orders,omitempty"`
	// Unique forbids equal rows, unless they hold a NULL. Constraint says that the index is that of a UNIQUE constraint.
	Unique     bool `json:"unique,omitempty"`
	Constraint bool `json:"constraint,omitempty"`
	// Owner is the dynamic table whose refreshes need the index, or 0 if a user made it.
	Owner ID `json:"owner,omitempty"`
}

// Using returns the method as the user named it.
func (x Index) Using() string { return cmp.Or(x.Alias, x.Method.String()) }

// IndexesOn returns the table's indexes of a method whose first column is the given one.
func (t *Table) IndexesOn(id ColumnID, method IndexMethod) (indexes []Index) {
	for _, index := range t.Indexes {
		if index.Method == method && index.Columns[0] == id {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
