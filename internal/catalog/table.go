package catalog

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/types"
)

// ID names a table, view or schema for life, and is its OID. IDs are never reused.
type ID uint32

// FirstUserID is the least ID of anything that a user creates.
const FirstUserID ID = 16384

// ColumnID names a column within its table for life. Stored columns count from 1.
type ColumnID int32

// Every stored table has these two bigint columns besides its own.
const (
	// RowID identifies a row across updates and compactions.
	RowID ColumnID = -1
	// Position locates a row within one snapshot, and means nothing in another.
	Position ColumnID = -2
)

// Kind says where the rows of a table come from.
type Kind string

// The kinds of table.
const (
	Plain   Kind = "plain"   // written by SQL statements
	Source  Kind = "source"  // follows a topic
	Dynamic Kind = "dynamic" // maintained from a query; a mirror is one
	State   Kind = "state"   // holds operator state for the dynamic table that is its Owner
	View    Kind = "view"    // a stored query with no rows of its own
	System  Kind = "system"  // computed when read, and never in a Catalog
	Lake    Kind = "lake"    // in an external database; in a Catalog only while a stored query uses it
)

// Stored reports whether tables of this kind have rows in the store.
func (k Kind) Stored() bool { return k != View && k != System && k != Lake }

// Table describes a table or view. It never changes once it is in a Catalog: Clone it and Put the clone.
type Table struct {
	ID     ID     `json:"id"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	// Database is the external database of a lake table, and Identity the life of that table in which the Field of
	// each column holds.
	Database string `json:"database,omitempty"`
	Identity string `json:"identity,omitempty"`

	// Columns lists the visible columns and then the hidden ones. Batches written to the table have all
	// of them, in this order.
	Columns []Column `json:"columns"`
	// LastColumnID is the greatest ID that a column has had, dropped ones included.
	LastColumnID ColumnID `json:"last_column_id"`
	// Key is the primary key, or empty for a multiset. A dynamic or state table's key may hold NULLs,
	// which equal each other there.
	Key     []ColumnID `json:"key,omitempty"`
	KeyName string     `json:"key_name,omitempty"`
	Indexes []Index    `json:"indexes,omitempty"`
	Checks  []Check    `json:"checks,omitempty"`

	Comment string `json:"comment,omitempty"`

	// Options holds the WITH list, under lower-case names, but for what Storage holds.
	Options map[string]string `json:"options,omitempty"`
	Storage Storage           `json:"storage,omitzero"`

	// Fields is the schema of the messages of a source table that follows it.
	Fields []SourceField `json:"fields,omitempty"`

	// Query defines a view or a dynamic table.
	Query *Query `json:"query,omitempty"`
	// Mirrors is the table that a mirror copies, or 0.
	Mirrors ID `json:"mirrors,omitempty"`
	// PartitionKey is the column whose values divide a dynamic table into partitions, or 0.
	PartitionKey ColumnID `json:"partition_key,omitempty"`
	// Owner is the dynamic table that a state table belongs to, or 0.
	Owner ID `json:"owner,omitempty"`
}

// Column describes a column.
type Column struct {
	ID      ColumnID   `json:"id"`
	Name    string     `json:"name"`
	Type    types.Type `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	// Default is a SQL expression, or empty.
	Default string `json:"default,omitempty"`
	// Sequence is that of a serial or identity column, or nil.
	Sequence *Sequence `json:"sequence,omitempty"`
	Comment  string    `json:"comment,omitempty"`
	// Missing is what rows stored before the column was added read as: a marshalled batch of one value,
	// or empty for NULL.
	Missing []byte `json:"missing,omitempty"`
	// Field is the lake's ID for a column of a lake table.
	Field ColumnID `json:"field,omitempty"`
	// Hidden columns belong to tarn, and SQL cannot name them. In a lake table they are those that the lake has
	// dropped or given another type, which stored queries may still ask for.
	Hidden bool `json:"hidden,omitempty"`
}

// SourceField is a field of a topic's messages, as it was last seen. No column need take it.
type SourceField struct {
	Name string `json:"name"`
	// Type is unknown after an ALTER of the field's column, until the next message.
	Type types.Type `json:"type"`
	// Partition is where the field was first seen with this type, or -1 if it always had it. Other partitions may
	// still hold messages from before then.
	Partition int32 `json:"partition"`
}

// Check is a CHECK constraint.
type Check struct {
	Name string `json:"name"`
	Expr string `json:"expr"`
}

// Query is a stored SELECT with what it needs in order to keep its meaning.
type Query struct {
	SQL string `json:"sql"`
	// SearchPath and TimeZone are the settings that the query was defined under.
	SearchPath []string `json:"search_path"`
	TimeZone   string   `json:"time_zone"`
	// Uses lists the tables and views that the query names.
	Uses []Use `json:"uses,omitempty"`
}

// Use records how a stored query saw one table. The query is always bound against this record, so
// renaming the table or its columns, or adding columns, does not change what the query means.
type Use struct {
	// Database is that of a lake table. Schema and Name are as the query spells them; Schema may be empty.
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	Name     string `json:"name"`
	Table    ID     `json:"table"`
	// Columns lists the visible columns that the table had.
	Columns []UsedColumn `json:"columns"`
}

// UsedColumn is a column under the name that a stored query knows it by.
type UsedColumn struct {
	ID   ColumnID `json:"id"`
	Name string   `json:"name"`
	// Read says that the query needs the column, which therefore cannot be dropped.
	Read bool `json:"read,omitempty"`
}

// Clone returns a copy whose lists and options can be changed.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns, c.Key = slices.Clone(t.Columns), slices.Clone(t.Key)
	c.Indexes, c.Checks = slices.Clone(t.Indexes), slices.Clone(t.Checks)
	c.Options, c.Fields = maps.Clone(t.Options), slices.Clone(t.Fields)
	return &c
}

// MaxMissing bounds the bytes of a column's Missing value, of which a reader makes a copy for each row of a granule.
const MaxMissing = 8 << 10

// AddColumn appends a column under a new ID, and returns the ID.
func (t *Table) AddColumn(c Column) ColumnID {
	t.LastColumnID++
	c.ID = t.LastColumnID
	t.Columns = append(t.Columns, c)
	return c.ID
}

// Visible returns the columns that SQL can name.
func (t *Table) Visible() []Column {
	n := len(t.Columns)
	for n > 0 && t.Columns[n-1].Hidden {
		n--
	}
	return t.Columns[:n]
}

// Ordinal returns the place of a column in Columns, or -1.
func (t *Table) Ordinal(id ColumnID) int {
	if i := int(id) - 1; i >= 0 && i < len(t.Columns) && t.Columns[i].ID == id {
		return i
	}
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id })
}

// OrdinalOf returns the place in Columns of the visible column with the name, or -1.
func (t *Table) OrdinalOf(name string) int {
	return slices.IndexFunc(t.Visible(), func(c Column) bool { return c.Name == name })
}

// Column returns a column that the table has, RowID and Position included.
func (t *Table) Column(id ColumnID) Column {
	switch id {
	case RowID:
		return Column{ID: id, Name: "row_id", Type: types.Int8.Type(), NotNull: true, Hidden: true}
	case Position:
		return Column{ID: id, Name: "position", Type: types.Int8.Type(), NotNull: true, Hidden: true}
	}
	return t.Columns[t.Ordinal(id)]
}

// ColumnIDs returns the ID of each column in Columns.
func (t *Table) ColumnIDs() []ColumnID {
	ids := make([]ColumnID, len(t.Columns))
	for i, c := range t.Columns {
		ids[i] = c.ID
	}
	return ids
}

// Types returns the type of each column in Columns.
func (t *Table) Types() []types.Type {
	columnTypes := make([]types.Type, len(t.Columns))
	for i, c := range t.Columns {
		columnTypes[i] = c.Type
	}
	return columnTypes
}

// Uniques returns the unique indexes, which do not include the key.
func (t *Table) Uniques() (uniques []Index) {
	for _, index := range t.Indexes {
		if index.Unique {
			uniques = append(uniques, index)
		}
	}
	return uniques
}

// RelationNames returns the names that the table takes in its schema: its own, its indexes' and its sequences'.
func (t *Table) RelationNames() []string {
	if t.Kind == State || t.Kind == Lake {
		return nil
	}
	names := []string{t.Name}
	if t.KeyName != "" {
		names = append(names, t.KeyName)
	}
	for _, index := range t.Indexes {
		if index.Owner == 0 {
			names = append(names, index.Name)
		}
	}
	for _, sequence := range t.Sequences() {
		names = append(names, sequence.Name)
	}
	return names
}

// Uses reports whether t's query names the table.
func (t *Table) Uses(id ID) bool {
	return t.Query != nil && slices.ContainsFunc(t.Query.Uses, func(u Use) bool { return u.Table == id })
}

// Flag returns a boolean option, which was stored as "true" or "false".
func (t *Table) Flag(option string, byDefault bool) bool {
	if value, ok := t.Options[option]; ok {
		return value == "true"
	}
	return byDefault
}
