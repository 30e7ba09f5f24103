package paimon

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/types"
)

// schema is a schema file.
type schema struct {
	ID            int64
	Fields        []*field
	PartitionKeys []string
	PrimaryKeys   []string
	Options       map[string]string

	byID map[int32]*field
	// partition and key are the fields of the partition, and those of the primary key that are not among them.
	partition, key []*field
	// signature spells the fields.
	signature string
}

// field is a column, or a member of a row.
type field struct {
	ID          int32
	Name        string
	Type        *dataType
	Description string
}

// The columns that Paimon adds to files, with the ids that it reserves for them.
var (
	sequenceField = &field{ID: math.MaxInt32 - 1, Name: "_SEQUENCE_NUMBER", Type: &dataType{root: "BIGINT", notNull: true}}
	kindField     = &field{ID: math.MaxInt32 - 2, Name: "_VALUE_KIND", Type: &dataType{root: "TINYINT", notNull: true}}
	rowIDField    = &field{ID: math.MaxInt32 - 5, Name: "_ROW_ID", Type: &dataType{root: "BIGINT", notNull: true}}
)

// column returns the field's id as a lake.Field, which counts from 1.
func (f *field) column() catalog.ColumnID { return catalog.ColumnID(f.ID + 1) }

func parseSchema(data []byte, location string) (*schema, error) {
	s := &schema{byID: map[int32]*field{}}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, corrupt("%s is not a Paimon schema: %w", location, err)
	}
	if !wellFormed(s.Fields) {
		return nil, corrupt("%s is not a Paimon schema: a field lacks its id or type", location)
	}
	for _, f := range s.Fields {
		s.byID[f.ID] = f
	}
	s.signature = spell(s.Fields)
	var err error
	if s.partition, err = s.named(s.PartitionKeys); err != nil {
		return nil, err
	}
	if s.key, err = s.named(s.PrimaryKeys); err != nil {
		return nil, err
	}
	s.key = slices.DeleteFunc(s.key, func(f *field) bool { return slices.Contains(s.partition, f) })
	return s, nil
}

func wellFormed(fields []*field) bool {
	return !slices.ContainsFunc(fields, func(f *field) bool {
		return f == nil || f.Type == nil || f.ID < 0 || f.ID >= rowIDField.ID
	})
}

func spell(fields []*field) string {
	var text strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&text, "%d %q %s,", f.ID, f.Name, f.Type)
	}
	return text.String()
}

// named returns the fields with some names.
func (s *schema) named(names []string) ([]*field, error) {
	fields := make([]*field, len(names))
	for i, name := range names {
		at := slices.IndexFunc(s.Fields, func(f *field) bool { return f.Name == name })
		if at < 0 {
			return nil, corrupt("Paimon schema %d refers to the column %q, which it lacks", s.ID, name)
		}
		fields[i] = s.Fields[at]
	}
	return fields, nil
}

// option returns the first of some options that is set, or else fallback.
func (s *schema) option(fallback string, keys ...string) string {
	for _, key := range keys {
		if value, ok := s.Options[key]; ok {
			return value
		}
	}
	return fallback
}

// enabled reports whether the first of some options that is set is true.
func (s *schema) enabled(keys ...string) bool {
	return strings.EqualFold(s.option("", keys...), "true")
}

// splitNames splits a list of names in an option.
func splitNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// dataType is a Paimon type.
type dataType struct {
	// root is the type's name, with one spelling for each.
	root    string
	notNull bool
	// precision is also the length of a string or vector.
	precision, scale int
	// members are a list's element, a map's key and value, or a row's fields.
	members []*field
}

// scalarKinds has the SQL type of each scalar type that can be read.
var scalarKinds = map[string]types.Kind{
	"BOOLEAN": types.Bool, "TINYINT": types.Int2, "SMALLINT": types.Int2, "INT": types.Int4, "BIGINT": types.Int8,
	"FLOAT": types.Float4, "DOUBLE": types.Float8, "DECIMAL": types.Numeric,
	"CHAR": types.Text, "VARCHAR": types.Text, "BINARY": types.Bytea, "VARBINARY": types.Bytea, "BLOB": types.Bytea,
	"DATE": types.Date, "TIME": types.Time, "TIMESTAMP": types.Timestamp, "TIMESTAMP_LTZ": types.TimestampTZ,
}

var (
	typeSyntax  = regexp.MustCompile(`^(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?`)
	typeAliases = map[string]string{
		"INTEGER": "INT", "DEC": "DECIMAL", "NUMERIC": "DECIMAL", "STRING": "VARCHAR", "BYTES": "VARBINARY",
	}
	defaultPrecisions = map[string]int{
		"STRING": math.MaxInt32, "BYTES": math.MaxInt32, "CHAR": 1, "VARCHAR": 1, "BINARY": 1, "VARBINARY": 1,
		"DECIMAL": 10, "DEC": 10, "NUMERIC": 10, "TIMESTAMP": 6, "TIMESTAMP_LTZ": 6,
	}
)

// UnmarshalJSON reads a type, which is SQL text, or an object if it is nested.
func (t *dataType) UnmarshalJSON(data []byte) error {
	var nested struct {
		Type                string
		Element, Key, Value *dataType
		Fields              []*field
		Length              int
	}
	var target any = &nested
	if data[0] == '"' {
		target = &nested.Type
	}
	if err := json.Unmarshal(data, target); err != nil {
		return err
	}
	text := strings.ToUpper(strings.TrimSpace(nested.Type))
	parts := typeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("%q is not a type", nested.Type)
	}
	*t = dataType{root: parts[1], notNull: strings.HasSuffix(text, "NOT NULL"), precision: defaultPrecisions[parts[1]]}
	if alias, ok := typeAliases[t.root]; ok {
		t.root = alias
	}
	if t.root == "TIMESTAMP" && strings.Contains(text, "WITH LOCAL TIME ZONE") {
		t.root = "TIMESTAMP_LTZ"
	}
	if precision, err := strconv.Atoi(parts[2]); err == nil {
		t.precision = precision
	}
	if scale, err := strconv.Atoi(parts[3]); err == nil {
		t.scale = scale
	}
	switch t.root {
	case "ARRAY", "VECTOR":
		t.precision, t.members = nested.Length, []*field{{Name: "element", Type: nested.Element}}
	case "MULTISET":
		t.members = []*field{{Name: "key", Type: nested.Element}, {Name: "value", Type: &dataType{root: "INT"}}}
	case "MAP":
		t.members = []*field{{Name: "key", Type: nested.Key}, {Name: "value", Type: nested.Value}}
	case "ROW":
		t.members = nested.Fields
	}
	if !wellFormed(t.members) || t.root == "DECIMAL" && (t.precision < 1 || t.precision > 38 || t.scale > t.precision) {
		return fmt.Errorf("the type %s is malformed", text)
	}
	return nil
}

// String spells all of the type but its nullability.
func (t *dataType) String() string {
	switch {
	case t.members != nil:
		return t.root + "<" + spell(t.members) + ">"
	case t.root == "VARCHAR" && t.precision == math.MaxInt32:
		return "STRING"
	case t.root == "DECIMAL":
		return fmt.Sprintf("DECIMAL(%d, %d)", t.precision, t.scale)
	case t.precision != 0:
		return fmt.Sprintf("%s(%d)", t.root, t.precision)
	}
	return t.root
}

func (t *dataType) isList() bool { return t.root == "ARRAY" || t.root == "VECTOR" }

func (t *dataType) isTimestamp() bool { return t.root == "TIMESTAMP" || t.root == "TIMESTAMP_LTZ" }

// sql returns the type in which values are read.
func (t *dataType) sql() types.Type {
	switch kind, ok := scalarKinds[t.root]; {
	case kind == types.Numeric:
		return kind.Type().WithMod(t.precision, t.scale)
	case ok:
		return kind.Type()
	case t.isList() && t.members[0].Type.members == nil:
		return t.members[0].Type.sql().ArrayOf()
	}
	return types.JSONB.Type()
}

// unsupported names the part of the type that cannot be read, if there is one.
func (t *dataType) unsupported() string {
	if _, ok := scalarKinds[t.root]; !ok && t.members == nil {
		return t.root
	}
	for _, member := range t.members {
		if member.Type.root == "BLOB" {
			return t.root + " of BLOB"
		}
		if name := member.Type.unsupported(); name != "" {
			return name
		}
	}
	return ""
}

// isExact reports whether values of the type are read whole, and order here as they do in Paimon.
func (t *dataType) isExact() bool {
	_, ok := scalarKinds[t.root]
	return ok && t.root != "BLOB" && (!t.isTimestamp() || t.precision <= 6)
}
