package jsonrow

import (
	"bytes"

	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Flat reads documents that are one row each, bare or in Kafka Connect's {"schema": ..., "payload": ...}.
type Flat struct {
	*Builder
	outer, inner *jsonscan.Scanner
	// schema and payload are the slots of those members, which a column of the same name may share.
	schema, payload int
}

// NewFlat returns a reader whose objects are for the builder.
func NewFlat(b *Builder) *Flat {
	fields := b.Fields()
	f := &Flat{Builder: b, inner: jsonscan.New(fields)}
	slot := func(field jsonscan.Field) int {
		if i := assign.Find(fields, func(f jsonscan.Field) string { return f.Name }, field.Name); i >= 0 {
			return i
		}
		fields = append(fields, field)
		return len(fields) - 1
	}
	f.schema, f.payload = slot(jsonscan.Field{Name: "schema", Steady: true}), slot(jsonscan.Field{Name: "payload"})
	f.outer = jsonscan.New(fields)
	return f
}

// Read scans a document, and sets the builder's schema. The object has tokens only if the value is an Object.
func (f *Flat) Read(doc []byte) (jsonscan.Value, Object, error) {
	found, err := f.outer.Scan(doc)
	if err != nil {
		return jsonscan.Value{}, Object{}, err
	}
	value, schema := jsonscan.Value{Kind: found.Kind, Raw: bytes.TrimSpace(doc)}, found.Tokens[f.schema].In(doc)
	if payload := found.Tokens[f.payload].In(doc); found.Members == 2 && payload.Kind != jsonscan.Absent && f.isSchema(schema) {
		value, doc = payload, payload.Raw
		if found, err = f.inner.Scan(doc); err != nil {
			return value, Object{}, err
		}
	} else {
		schema = jsonscan.Value{}
	}
	if value.Kind != jsonscan.Object {
		return value, Object{}, f.UseSchema(schema)
	}
	return value, Object{doc, found.Tokens[:len(f.table.Columns)]}, f.UseSchema(schema)
}

func (f *Flat) isSchema(v jsonscan.Value) bool {
	isColumn := f.schema < len(f.table.Columns)
	return v.Kind == jsonscan.Null && !isColumn || v.Kind == jsonscan.Object && v.Member("type").IsString() && (!isColumn || v.Member("fields").Kind == jsonscan.Array)
}

// appendFromKey appends column i from a Kafka key, and reports whether the key has it. The key is an object,
// or for a table with one key column may be that column's value, as JSON or as bare text.
func (b *Builder) appendFromKey(dst *column.Vector, i int, key []byte) (bool, error) {
	if len(key) == 0 {
		return false, nil
	}
	if b.keys == nil {
		keys := *b
		keys.schemas = schemaCache{build: b.newConverters}
		b.keys = NewFlat(&keys)
	}
	value, object, err := b.keys.Read(key)
	alone, c := len(b.key) == 1, b.keys.converters
	switch {
	case err != nil && alone && key[0] != '{':
		err = assign.Parsed(dst, key)
	case err != nil:
	case object.Tokens != nil && object.Tokens[i].Kind > jsonscan.Null:
		err = c[i].append(&c[i], dst, object.Tokens[i].In(object.Doc))
	case object.Tokens == nil && alone && value.Kind != jsonscan.Null:
		err = c[i].append(&c[i], dst, value)
	default:
		return false, nil
	}
	if err != nil {
		return false, sqlerr.Prefix(err, "in the record's key")
	}
	return true, nil
}
