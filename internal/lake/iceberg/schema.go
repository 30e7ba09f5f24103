package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

type schema struct {
	ID     int64   `json:"schema-id"`
	Fields []field `json:"fields"`
}

// field is a column, or a member of a nested type.
type field struct {
	ID       int32     `json:"id"`
	Name     string    `json:"name"`
	Required bool      `json:"required"`
	Type     fieldType `json:"type"`
	Doc      string    `json:"doc"`
	// Default is the value in files that were written before the field was added.
	Default json.RawMessage `json:"initial-default"`
}

func (f *field) hasDefault() bool { return len(f.Default) > 0 && string(f.Default) != "null" }

type fieldType struct {
	// name is such as "long", "decimal(9,2)" or "struct".
	name    string
	shape   datafile.Shape
	members []field
}

func (t *fieldType) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &t.name)
	}
	var nested struct {
		Type                string
		Fields              []field
		Element, Key, Value fieldType
		ElementID           int32 `json:"element-id"`
		KeyID               int32 `json:"key-id"`
		ValueID             int32 `json:"value-id"`
	}
	if err := json.Unmarshal(data, &nested); err != nil {
		return err
	}
	switch t.name = nested.Type; t.name {
	case "struct":
		t.shape, t.members = datafile.Row, nested.Fields
	case "list":
		t.shape, t.members = datafile.List, []field{{ID: nested.ElementID, Name: "element", Type: nested.Element}}
	case "map":
		t.shape = datafile.Map
		t.members = []field{{ID: nested.KeyID, Name: "key", Type: nested.Key}, {ID: nested.ValueID, Name: "value", Type: nested.Value}}
	}
	return nil
}

// inNanos reports whether the type's values count nanoseconds, of which tarn keeps the microseconds.
func (t *fieldType) inNanos() bool { return strings.HasSuffix(t.name, "_ns") }

// unknownType is that of a field that is always NULL, and that no file holds.
const unknownType = "unknown"

var (
	scalarKinds = map[string]types.Kind{
		"boolean": types.Bool, "int": types.Int4, "long": types.Int8, "float": types.Float4, "double": types.Float8,
		"date": types.Date, "time": types.Time, "timestamp": types.Timestamp, "timestamp_ns": types.Timestamp,
		"timestamptz": types.TimestampTZ, "timestamptz_ns": types.TimestampTZ,
		"string": types.Text, "uuid": types.UUID, "binary": types.Bytea, unknownType: types.Text,
	}
	decimalName = regexp.MustCompile(`^decimal\(\s*([1-9]\d?)\s*,\s*(\d\d?)\s*\)$`)
)

// wanted describes the field as a data file would.
func (f *field) wanted() datafile.Field {
	described := datafile.Field{Name: f.Name, ID: f.ID, Shape: f.Type.shape}
	for _, member := range f.Type.members {
		m := member.wanted()
		described.Members, described.Unsupported = append(described.Members, m), cmp.Or(described.Unsupported, m.Unsupported)
	}
	if kind, found := scalarKinds[f.Type.name]; found {
		described.Type = kind.Type()
	} else if f.Type.shape != datafile.Scalar {
		described.Type = datafile.TypeOf(described.Shape, described.Members)
	} else if strings.HasPrefix(f.Type.name, "fixed[") {
		described.Type = types.Bytea.Type()
	} else if match := decimalName.FindStringSubmatch(f.Type.name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		described.Type = types.Numeric.Type().WithMod(precision, scale)
	} else {
		described.Type, described.Unsupported = types.Bytea.Type(), f.Type.name
	}
	return described
}

func (s *schema) lakeFields() []lake.Field {
	fields := make([]lake.Field, len(s.Fields))
	for i, f := range s.Fields {
		wanted := f.wanted()
		fields[i] = lake.Field{
			ID: columnID(f.ID), Name: f.Name, Type: wanted.Type, NotNull: f.Required, Comment: f.Doc, Unsupported: wanted.Unsupported,
		}
	}
	return fields
}

// columnID is the field id, except that 0, which Iceberg allows, is given a number that Iceberg reserves.
func columnID(id int32) catalog.ColumnID { return catalog.ColumnID(cmp.Or(id, math.MaxInt32-199)) }

// tableColumn is a top-level field, ready to be read.
type tableColumn struct {
	*field
	wanted datafile.Field
	// content differs when the same file would give other values.
	content string
}

func newTableColumn(f *field) *tableColumn {
	return &tableColumn{field: f, wanted: f.wanted(), content: string(f.appendContent(nil))}
}

func (f *field) appendContent(dst []byte) []byte {
	dst = fmt.Appendf(dst, "%d %s %s(", f.ID, strings.ReplaceAll(f.Type.name, " ", ""), f.Default)
	for _, member := range f.Type.members {
		dst = member.appendContent(strconv.AppendQuote(dst, member.Name))
	}
	return append(dst, ')')
}

// nameMapping gives ids to the fields of files that were written without them.
type nameMapping []struct {
	ID     *int32      `json:"field-id"`
	Names  []string    `json:"names"`
	Fields nameMapping `json:"fields"`
}

// namesOf returns the part of the mapping that says where a top-level field's values are.
func (m nameMapping) namesOf(id int32) string {
	for _, entry := range m {
		if entry.ID != nil && *entry.ID == id {
			text, _ := json.Marshal(entry) // numbers and strings cannot fail
			return string(text)
		}
	}
	return ""
}

// unmapped is an id that no field of a table has.
const unmapped = math.MaxInt32

// apply returns a copy of the members of a field of the given shape, with ids.
func (m nameMapping) apply(shape datafile.Shape, members []datafile.Field) []datafile.Field {
	members = slices.Clone(members)
	for i := range members {
		member, name := &members[i], members[i].Name
		switch shape {
		case datafile.List:
			name = "element"
		case datafile.Map:
			name = [...]string{"key", "value"}[i]
		}
		var nested nameMapping
		member.ID = unmapped
		for _, mapped := range m {
			if mapped.ID != nil && slices.Contains(mapped.Names, name) {
				member.ID, nested = *mapped.ID, mapped.Fields
			}
		}
		member.Members = nested.apply(member.Shape, member.Members)
	}
	return members
}

// missingDefault returns a member of f, at any depth, that has a default and that stored lacks, or nil.
func (f *field) missingDefault(stored datafile.Field) *field {
	for i := range f.Type.members {
		member, at := &f.Type.members[i], i
		if f.Type.shape == datafile.Row {
			at = slices.IndexFunc(stored.Members, func(m datafile.Field) bool { return m.ID == member.ID })
		}
		if at >= 0 && at < len(stored.Members) {
			if missing := member.missingDefault(stored.Members[at]); missing != nil {
				return missing
			}
		} else if member.hasDefault() {
			return member
		}
	}
	return nil
}
