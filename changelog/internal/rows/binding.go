package rows

import (
	"bytes"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// binding ties the columns of a table to one schema, or to none.
type binding struct {
	message, row *schema.Node
	converters   []*assign.Converter
	// followedIn is one more than the partition in which the table was last found to agree with the schema.
	followedIn int32
}

func (b *Builder) bind(message *schema.Node) *binding {
	bound := &binding{message: message.Resolved(), row: message.Resolved()}
	if b.Row != nil && message != nil {
		bound.row = b.Row(bound.message)
	}
	for i, c := range b.table.Columns {
		bound.converters = append(bound.converters, assign.NewConverter(c.Type, b.options[i], bound.row.Member(c.Name)))
	}
	return bound
}

// Schema returns that of the present message, or nil.
func (b *Builder) Schema() *schema.Node { return b.message }

// maxSchemas bounds the schemas that a cache remembers. A table has one at a time, and a few in its history, but a topic
// may have many tables.
const maxSchemas = 256

// cache holds what has been made of each schema, by the bytes that messages give for it, so that it is parsed once.
type cache[T any] struct {
	latestText []byte
	latest     *T
	byText     map[string]*T
}

type bindings = cache[binding]

func (c *cache[T]) get(text []byte, build func() (*T, error)) (_ *T, err error) {
	if c.latest != nil && bytes.Equal(c.latestText, text) {
		return c.latest, nil
	}
	found := c.byText[string(text)]
	if found == nil {
		if found, err = build(); err != nil {
			return nil, err
		}
		if len(c.byText) == 0 || len(c.byText) == maxSchemas {
			c.byText = map[string]*T{}
		}
		c.byText[string(text)] = found
	}
	c.latestText, c.latest = append(c.latestText[:0], text...), found
	return found, nil
}

// UseSchema sets the schema of the objects that follow to the one that a JSON message carries. It may be null or absent.
func (b *Builder) UseSchema(text wire.Value) error {
	if text.Kind != wire.Object {
		text.Raw = nil
	}
	if b.binding = b.bindings.latest; b.binding != nil && bytes.Equal(b.bindings.latestText, text.Raw) {
		return nil
	}
	bound, err := b.bindings.get(text.Raw, func() (_ *binding, err error) {
		var parsed *schema.Node
		if text.Raw != nil && b.Parse != nil {
			parsed, err = b.Parse(text.Raw)
		} else if text.Raw != nil {
			parsed, err = schema.ParseConnect(text.Raw)
		}
		return b.bind(parsed), err
	})
	b.binding = bound
	return err
}

// Avro reads messages in Avro for a builder.
type Avro struct {
	builder *Builder
	fields  []wire.Field
	// header may name a message's schema in place of its first bytes.
	header string
	// fixed is the schema of all messages, if they name none.
	fixed    *schema.Node
	scanners cache[avroScanner]
}

type avroScanner struct {
	*wire.AvroScanner
	binding *binding
}

// Confluent's framing is a zero and a 4-byte id before the data, or in a header either that or a one and a GUID.
const (
	valueHeader, keyHeader = "__value_schema_id", "__key_schema_id"
	idFrame, guidFrame     = 5, 17
)

// NewAvro returns a reader of records' values, in which it looks for the fields.
func NewAvro(b *Builder, fields []wire.Field) (a *Avro, err error) {
	a = &Avro{builder: b, fields: fields, header: valueHeader}
	if text, given := b.table.Options[format.AvroSchemaOption]; given {
		a.fixed, err = schema.ParseAvro(text)
	}
	return a, err
}

// Frames reports whether a record's value or key, which is not empty, is Avro. No JSON starts with a zero.
func (a *Avro) Frames(data []byte, record *format.Record) bool {
	return data[0] == 0 || a.fixed != nil || a.builder.env.Schemas != nil && record.Header(a.header) != nil
}

// Scan finds the fields in data that Frames accepts, and sets the builder's schema. The tokens are in the Layout.
func (a *Avro) Scan(data []byte, record *format.Record) (*wire.Document, wire.Value, error) {
	var frame []byte
	if a.fixed == nil {
		if frame = record.Header(a.header); frame == nil {
			frame, data = data[:min(idFrame, len(data))], data[min(idFrame, len(data)):]
		}
	}
	scanner, err := a.scanners.get(frame, func() (*avroScanner, error) {
		node, err := a.schemaOf(frame)
		if err != nil {
			return nil, err
		}
		return &avroScanner{wire.NewAvro(node, a.fields), a.builder.bind(node)}, nil
	})
	if err != nil {
		return nil, wire.Value{}, err
	}
	a.builder.binding = scanner.binding
	return scanner.Scan(data)
}

func (a *Avro) schemaOf(frame []byte) (*schema.Node, error) {
	switch {
	case a.fixed != nil:
		return a.fixed, nil
	case (len(frame) != idFrame || frame[0] != 0) && (len(frame) != guidFrame || frame[0] != 1):
		return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message does not name its schema as Confluent's serializers do")
	case a.builder.env.Schemas == nil:
		return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message starts with a zero byte, as Avro from a schema registry does").
			WithHint("Set the option %s to the registry's URL.", format.SchemaRegistryOption)
	}
	return a.builder.env.Schemas.Avro(frame[1:])
}
