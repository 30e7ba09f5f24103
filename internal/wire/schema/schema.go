// Package schema describes the fields of messages in one way, whether Kafka Connect, Avro or MySQL declared them.
package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/types"
)

// Type is how a value is written.
type Type uint8

// The types. Those from Fixed on are Avro's alone.
const (
	Null Type = iota
	Boolean
	Int16
	Int32
	Int64
	Float
	Double
	String
	Bytes
	Array
	Map
	Struct
	Fixed
	Enum
	Union
)

// Meaning is what a logical type makes of a value.
type Meaning uint8

// The meanings.
const (
	Itself      Meaning = iota
	Coefficient         // of a decimal, as big-endian two's complement
	Day                 // since 1970
	Instant             // units since 1970
	Clock               // units since midnight
	Duration            // units, of which a month is reckoned to have some fixed number
	Period              // three little-endian 32-bit counts: months, days and milliseconds
	Document            // JSON, in a string
	Bits                // little-endian
	Choice              // a place in Symbols, counting from 1
	Choices             // a bit for each of Symbols
)

// Node is the schema of a value. It never changes once it is parsed. An Avro record may hold itself.
type Node struct {
	Type Type
	// Name is that of the logical type or of the record.
	Name    string
	Meaning Meaning
	Unit    time.Duration
	// Scale is that of a Coefficient, if HasScale.
	Scale    int32
	HasScale bool
	// Size is the bytes of a Fixed, or the count of Bits.
	Size    int
	Symbols []string
	Fields  []Field
	// Items is the elements of an Array or the values of a Map.
	Items    *Node
	Branches []*Node
	// Declared is the column type that a logical type or the source's own type calls for, if one does.
	Declared types.Type
}

// Field is a member of a Struct.
type Field struct {
	Name string
	*Node
	// Default is JSON as Kafka Connect writes a value, or nil.
	Default  []byte
	Optional bool
}

// Resolved returns the one branch of a union that is not null, and any other node as it is.
func (n *Node) Resolved() *Node {
	switch {
	case n == nil || n.Type != Union:
	case len(n.Branches) == 1, len(n.Branches) == 2 && n.Branches[1].Type == Null:
		return n.Branches[0]
	case len(n.Branches) == 2 && n.Branches[0].Type == Null:
		return n.Branches[1]
	}
	return n
}

// Member returns the resolved schema of the field that binds to a name, or nil. A nil node has no fields.
func (n *Node) Member(name string) *Node {
	if n == nil {
		return nil
	}
	if i := Find(n.Fields, func(f Field) string { return f.Name }, name); i >= 0 {
		return n.Fields[i].Resolved()
	}
	return nil
}

// ShortName is Name without its package.
func (n *Node) ShortName() string { return n.Name[strings.LastIndexByte(n.Name, '.')+1:] }

var plainKinds = map[Type]types.Kind{
	Null: types.Text, Boolean: types.Bool, Int16: types.Int2, Int32: types.Int4, Int64: types.Int8, Float: types.Float4, Double: types.Float8,
	String: types.Text, Enum: types.Text, Bytes: types.Bytea, Fixed: types.Bytea,
}

// ColumnType returns the type that holds every value. What no other does is jsonb.
func (n *Node) ColumnType() types.Type {
	n = n.Resolved()
	if kind, isPlain := plainKinds[n.Type]; n.Declared.Kind != types.Unknown {
		return n.Declared
	} else if isPlain {
		return kind.Type()
	}
	if n.Type == Array {
		if items := n.Items.Resolved(); items.Type != Array && (items.Declared.Kind != types.Unknown || plainKinds[items.Type] != types.Unknown) {
			return items.ColumnType().ArrayOf()
		}
	}
	return types.JSONB.Type()
}

// Find returns the index of the field that binds to a column: the one with its exact name, or else one that
// has it in another case. It returns -1 if there is none.
func Find[F any](fields []F, nameOf func(F) string, column string) int {
	if i := slices.IndexFunc(fields, func(f F) bool { return nameOf(f) == column }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f F) bool { return strings.EqualFold(nameOf(f), column) })
}
