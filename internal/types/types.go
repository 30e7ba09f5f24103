// Package types names tarn's SQL types and ties each to its PostgreSQL identity and memory layout.
package types

import "fmt"

// Kind is a scalar type without its modifiers. The numbers are stored, so new kinds go at the end.
type Kind uint8

// The scalar kinds.
const (
	Unknown      Kind = iota // a quoted literal, NULL or parameter whose context has not yet given it a type
	Bool                     // bool
	Int2                     // int32
	Int4                     // int32
	Int8                     // int64
	Float4                   // float32
	Float8                   // float64
	Numeric                  // see package column
	Text                     // UTF-8
	Varchar                  // UTF-8
	Char                     // UTF-8 with no trailing spaces; output pads it to the declared length
	Bytea                    // bytes
	Date                     // int32 days from 1970; the least and greatest int32 are the infinities
	Time                     // int64 microseconds from midnight
	Timestamp                // int64 microseconds from 1970; the least and greatest int64 are the infinities
	TimestampTZ              // as Timestamp, in UTC
	Interval                 // IntervalValue
	UUID                     // 16 bytes
	JSON                     // the text as it was given
	JSONB                    // PostgreSQL's normalised text
	Name                     // UTF-8; the catalog's identifiers
	InternalChar             // one byte of text; the catalog's "char"
	OID                      // int64
	RegClass                 // int64
	RegType                  // int64
	RegProc                  // int64
	RegNamespace             // int64
	Void                     // empty text
	Int2Vector               // text; the catalog's lists of column numbers
	OIDVector                // text; the catalog's lists of OIDs
	Roaring                  // a set of integers, as package bitmap writes it
	Vector                   // pgvector's: bytes that hold 1 to MaxDimensions finite float32s
	numKinds
)

// MaxDimensions is the most elements that a Vector may have.
const MaxDimensions = 16000

// Layout says how a vector holds the values of a type.
type Layout uint8

// The layouts. LayoutList's elements have one of the others.
const (
	LayoutBool Layout = iota
	LayoutInt32
	LayoutInt64
	LayoutFloat32
	LayoutFloat64
	LayoutInterval
	LayoutNumeric
	LayoutBytes
	LayoutList
)

// Info is what PostgreSQL's pg_type says of a kind.
type Info struct {
	Name      string // typname
	SQLName   string // as format_type prints it
	OID       uint32
	ArrayOID  uint32
	Size      int16 // typlen; -1 for a varying length
	Category  byte  // typcategory
	Preferred bool  // typispreferred
	Layout    Layout
}

var infos = [numKinds]Info{
	Unknown:      {"unknown", "unknown", 705, 0, -2, 'X', false, LayoutBytes},
	Bool:         {"bool", "boolean", 16, 1000, 1, 'B', true, LayoutBool},
	Int2:         {"int2", "smallint", 21, 1005, 2, 'N', false, LayoutInt32},
	Int4:         {"int4", "integer", 23, 1007, 4, 'N', false, LayoutInt32},
	Int8:         {"int8", "bigint", 20, 1016, 8, 'N', false, LayoutInt64},
	Float4:       {"float4", "real", 700, 1021, 4, 'N', false, LayoutFloat32},
	Float8:       {"float8", "double precision", 701, 1022, 8, 'N', true, LayoutFloat64},
	Numeric:      {"numeric", "numeric", 1700, 1231, -1, 'N', false, LayoutNumeric},
	Text:         {"text", "text", 25, 1009, -1, 'S', true, LayoutBytes},
	Varchar:      {"varchar", "character varying", 1043, 1015, -1, 'S', false, LayoutBytes},
	Char:         {"bpchar", "character", 1042, 1014, -1, 'S', false, LayoutBytes},
	Bytea:        {"bytea", "bytea", 17, 1001, -1, 'U', false, LayoutBytes},
	Date:         {"date", "date", 1082, 1182, 4, 'D', false, LayoutInt32},
	Time:         {"time", "time without time zone", 1083, 1183, 8, 'D', false, LayoutInt64},
	Timestamp:    {"timestamp", "timestamp without time zone", 1114, 1115, 8, 'D', false, LayoutInt64},
	TimestampTZ:  {"timestamptz", "timestamp with time zone", 1184, 1185, 8, 'D', true, LayoutInt64},
	Interval:     {"interval", "interval", 1186, 1187, 16, 'T', true, LayoutInterval},
	UUID:         {"uuid", "uuid", 2950, 2951, 16, 'U', false, LayoutBytes},
	JSON:         {"json", "json", 114, 199, -1, 'U', false, LayoutBytes},
	JSONB:        {"jsonb", "jsonb", 3802, 3807, -1, 'U', false, LayoutBytes},
	Name:         {"name", "name", 19, 1003, 64, 'S', false, LayoutBytes},
	InternalChar: {"char", `"char"`, 18, 1002, 1, 'Z', false, LayoutBytes},
	OID:          {"oid", "oid", 26, 1028, 4, 'N', true, LayoutInt64},
	RegClass:     {"regclass", "regclass", 2205, 2210, 4, 'N', false, LayoutInt64},
	RegType:      {"regtype", "regtype", 2206, 2211, 4, 'N', false, LayoutInt64},
	RegProc:      {"regproc", "regproc", 24, 1008, 4, 'N', false, LayoutInt64},
	RegNamespace: {"regnamespace", "regnamespace", 4089, 4090, 4, 'N', false, LayoutInt64},
	Void:         {"void", "void", 2278, 0, 4, 'P', false, LayoutBytes},
	Int2Vector:   {"int2vector", "int2vector", 22, 1006, -1, 'A', false, LayoutBytes},
	OIDVector:    {"oidvector", "oidvector", 30, 1013, -1, 'A', false, LayoutBytes},
	Roaring:      {"roaringbitmap", "roaringbitmap", 9100, 9101, -1, 'U', false, LayoutBytes},
	Vector:       {"vector", "vector", 9102, 9103, -1, 'U', false, LayoutBytes},
}

// Kinds returns every kind.
func Kinds() []Kind {
	kinds := make([]Kind, numKinds)
	for i := range kinds {
		kinds[i] = Kind(i)
	}
	return kinds
}

// Valid reports whether this version knows the kind.
func (k Kind) Valid() bool { return k < numKinds }

// Info describes the kind.
func (k Kind) Info() *Info { return &infos[k] }

// NamesObject reports whether the kind is an OID that is read and printed as a name.
func (k Kind) NamesObject() bool { return RegClass <= k && k <= RegNamespace }

// VectorOf returns the kind of the elements of Int2Vector or OIDVector, and Unknown for any other.
func (k Kind) VectorOf() Kind {
	switch k {
	case Int2Vector:
		return Int2
	case OIDVector:
		return OID
	}
	return Unknown
}

// Type returns the kind as a type with no modifiers.
func (k Kind) Type() Type { return Type{Kind: k} }

// Array returns the type of an array of the kind.
func (k Kind) Array() Type { return Type{Kind: k, IsArray: true} }

// Type is a SQL type. Types compare with ==. Arrays have one dimension and start at index 1.
type Type struct {
	Kind    Kind `json:"kind"`
	IsArray bool `json:"array,omitempty"`
	// HasMod says that Precision and Scale were declared; on an array they describe the elements.
	HasMod bool `json:"mod,omitempty"`
	// Scale is the s of numeric(p,s).
	Scale int16 `json:"scale,omitempty"`
	// Precision is the p of numeric(p,s) and of the time types, or the n of varchar(n), char(n) and vector(n).
	Precision int32 `json:"precision,omitempty"`
}

// IntervalValue is a value of type interval. Its three parts are independent, as in PostgreSQL.
type IntervalValue struct {
	Months, Days int32
	Micros       int64
}

// Is reports whether t is the scalar kind k, with any modifiers.
func (t Type) Is(k Kind) bool { return t.Kind == k && !t.IsArray }

// WithMod returns t with a declared precision (or length) and scale.
func (t Type) WithMod(precision, scale int) Type {
	t.HasMod, t.Precision, t.Scale = true, int32(precision), int16(scale)
	return t
}

// Base returns t without its modifiers.
func (t Type) Base() Type { return Type{Kind: t.Kind, IsArray: t.IsArray} }

// Elem returns the type of an array's elements.
func (t Type) Elem() Type {
	t.IsArray = false
	return t
}

// ArrayOf returns the type of an array of t.
func (t Type) ArrayOf() Type {
	t.IsArray = true
	return t
}

// Layout says how a vector holds values of t.
func (t Type) Layout() Layout {
	if t.IsArray {
		return LayoutList
	}
	return infos[t.Kind].Layout
}

// OID returns PostgreSQL's number for the type.
func (t Type) OID() uint32 {
	if t.IsArray {
		return infos[t.Kind].ArrayOID
	}
	return infos[t.Kind].OID
}

// Size returns PostgreSQL's typlen.
func (t Type) Size() int16 {
	if t.IsArray {
		return -1
	}
	return infos[t.Kind].Size
}

// String spells the type as PostgreSQL's format_type does.
func (t Type) String() string {
	if t.IsArray {
		return t.Elem().String() + "[]"
	}
	name := infos[t.Kind].SQLName
	switch {
	case !t.HasMod:
		return name
	case t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Time:
		return fmt.Sprintf("time(%d) without time zone", t.Precision)
	case t.Kind == Timestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Precision)
	case t.Kind == TimestampTZ:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Precision)
	}
	return fmt.Sprintf("%s(%d)", name, t.Precision)
}

// ByOID returns the type that PostgreSQL numbers oid.
func ByOID(oid uint32) (Type, bool) {
	for k, info := range infos {
		if oid != 0 && (oid == info.OID || oid == info.ArrayOID) {
			return Type{Kind: Kind(k), IsArray: oid == info.ArrayOID}, true
		}
	}
	return Type{}, false
}

// ByName returns the kind whose pg_type name is name.
func ByName(name string) (Kind, bool) {
	for k, info := range infos {
		if info.Name == name {
			return Kind(k), true
		}
	}
	return 0, false
}
