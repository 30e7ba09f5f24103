package rows

import (
	"bytes"
	"slices"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Flat reads messages that are one row each: JSON, bare or in Kafka Connect's {"schema": ..., "payload": ...}, or Avro.
type Flat struct {
	*Builder
	outer, inner *wire.Scanner
	avro         *Avro
	// These are the slots of members that a column of the same name may share.
	schema, payload int
	extras          []int
	// doc and tokens are those of the latest row.
	doc    []byte
	tokens []wire.Token
}

// NewFlat returns a reader whose objects are for the builder. It also looks for some extra members.
func NewFlat(b *Builder, extras ...string) (_ *Flat, err error) {
	f, fields := &Flat{Builder: b}, b.Fields()
	slot := func(field wire.Field) int {
		if i := schema.Find(fields, func(f wire.Field) string { return f.Name }, field.Name); i >= 0 {
			return i
		}
		fields = append(fields, field)
		return len(fields) - 1
	}
	for _, name := range extras {
		f.extras = append(f.extras, slot(wire.Field{Name: name}))
	}
	f.inner = wire.New(fields)
	f.avro, err = NewAvro(b, slices.Clone(fields))
	f.schema, f.payload = slot(wire.Field{Name: "schema", Steady: true}), slot(wire.Field{Name: "payload"})
	f.outer = wire.New(fields)
	return f, err
}

// IsAvro reports whether a record's value, which is not empty, is Avro.
func (f *Flat) IsAvro(record *format.Record) bool { return f.avro.Frames(record.Value, record) }

// Read scans a record's value or key, and sets the builder's schema. The object has tokens only if the value is an Object.
func (f *Flat) Read(data []byte, record *format.Record) (value wire.Value, _ Object, err error) {
	var found *wire.Document
	if f.avro.Frames(data, record) {
		if found, value, err = f.avro.Scan(data, record); err == nil {
			f.doc = found.Layout
		}
	} else {
		found, value, err = f.readJSON(data)
	}
	if err != nil || value.Kind != wire.Object {
		return value, Object{}, err
	}
	f.tokens = found.Tokens
	return value, Object{f.doc, f.tokens[:len(f.inKey):len(f.inKey)]}, nil
}

func (f *Flat) readJSON(doc []byte) (*wire.Document, wire.Value, error) {
	found, err := f.outer.Scan(doc)
	if err != nil {
		return nil, wire.Value{}, err
	}
	value, text := wire.Value{Kind: found.Kind, Raw: bytes.TrimSpace(doc)}, found.Tokens[f.schema].In(doc)
	if payload := found.Tokens[f.payload].In(doc); found.Members == 2 && payload.Kind != wire.Absent && f.isSchema(text) {
		value, doc = payload, payload.Raw
		if found, err = f.inner.Scan(doc); err != nil {
			return nil, value, err
		}
	} else {
		text = wire.Value{}
	}
	f.doc = doc
	return found, value, f.UseSchema(text)
}

func (f *Flat) isSchema(v wire.Value) bool {
	isColumn := f.schema < len(f.table.Columns)
	return v.Kind == wire.Null && !isColumn || v.Kind == wire.Object &&
		(!isColumn && bytes.Equal(v.Raw, f.bindings.latestText) || v.Member("type").IsString() && (!isColumn || v.Member("fields").Kind == wire.Array))
}

// Extra returns one of the extra members of the row that was last read, by its place among them.
func (f *Flat) Extra(i int) wire.Value { return f.tokens[f.extras[i]].In(f.doc) }

// IsColumn reports whether a column takes one of the extra members.
func (f *Flat) IsColumn(extra int) bool { return f.extras[extra] < len(f.inKey) }

// Binds reports whether an object has a field for any column, or the table has no column yet.
func (o Object) Binds() bool {
	return len(o.Tokens) == 0 || slices.ContainsFunc(o.Tokens, func(t wire.Token) bool { return t.Kind != wire.Absent })
}

// tableIdentifier is the field that Debezium's router adds to the keys of tables that share a topic.
const tableIdentifier = "__dbz__physicalTableIdentifier"

func (b *Builder) readKey(key []byte, record *format.Record) (wire.Value, Object, error) {
	if b.keys == nil {
		keys := &Builder{Dialect: Dialect{Values: b.Values}, table: b.table, env: b.env, options: b.options, key: b.key, inKey: b.inKey}
		b.keys, _ = NewFlat(keys, tableIdentifier) // The options are those that the builder's own reader took.
		b.keys.avro.header, b.keys.avro.fixed = keyHeader, nil
	}
	return b.keys.Read(key, record)
}

// TableInKey returns the name that a record's key gives for its source table, or nil.
func (b *Builder) TableInKey(record *format.Record) ([]byte, error) {
	if len(record.Key) == 0 || record.Key[0] != '{' && record.Key[0] != 0 {
		return nil, nil
	}
	if _, object, err := b.readKey(record.Key, record); err != nil || object.Tokens == nil {
		return nil, err
	}
	return b.keys.Extra(0).Content(), nil
}

// appendFromKey appends column i from a Kafka key, and reports whether the key has it. The key is an object,
// or for a table with one key column may be that column's value, as JSON, as Avro or as bare text.
func (b *Builder) appendFromKey(dst *column.Vector, i int, key []byte, record *format.Record) (bool, error) {
	if len(key) == 0 {
		return false, nil
	}
	value, object, err := b.readKey(key, record)
	alone := len(b.key) == 1
	switch {
	case err != nil && alone && key[0] != '{' && !b.keys.avro.Frames(key, record):
		err = assign.Parsed(dst, key)
	case err != nil:
	case object.Tokens != nil && object.Tokens[i].Kind > wire.Null:
		err = b.keys.converters[i].Append(dst, object.Tokens[i].In(object.Doc))
	case object.Tokens == nil && alone && value.Kind != wire.Null && b.keys.message != nil:
		err = assign.NewConverter(dst.Type, b.options[i], b.keys.message).Append(dst, value)
	case object.Tokens == nil && alone && value.Kind != wire.Null:
		err = b.keys.converters[i].Append(dst, value)
	default:
		return false, nil
	}
	if err != nil {
		return false, inKey(err)
	}
	return true, nil
}

func inKey(err error) error { return sqlerr.Prefix(err, "in the record's key") }
