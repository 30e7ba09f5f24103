// Package jsonrow turns JSON objects into rows of a table. It knows the types of Kafka Connect, and never
// guesses what a message leaves open.
package jsonrow

import (
	"bytes"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Dialect is the habits of a producer.
type Dialect uint8

// The dialects.
const (
	// Plain objects may leave out NULLs, and write numbers and documents as JSON does.
	Plain Dialect = iota
	// Debezium's objects have every field, some of which may be placeholders.
	Debezium
)

// Object is a JSON object, with a token for each column of the table.
type Object struct {
	Doc    []byte
	Tokens []jsonscan.Token
}

// Builder appends rows for one goroutine.
type Builder struct {
	table   *catalog.Table
	dialect Dialect
	options []format.Options
	key     []int  // the ordinals of the key's columns
	inKey   []bool // by ordinal

	schemas    schemaCache
	converters []converter // for the present message
	keys       *Flat       // made when a Kafka key is first needed
}

// NewBuilder returns a builder of a table's rows. In a message's schema, the row is the first of the named
// fields that exists, or with no names the whole.
func NewBuilder(table *catalog.Table, dialect Dialect, rowFields ...string) (*Builder, error) {
	options, err := format.ParseOptions(table)
	if err != nil {
		return nil, err
	}
	b := &Builder{table: table, dialect: dialect, options: options, inKey: make([]bool, len(table.Columns))}
	for _, id := range table.Key {
		b.key = append(b.key, table.Ordinal(id))
		b.inKey[table.Ordinal(id)] = true
	}
	b.schemas.build = func(s *schema) []converter {
		for _, name := range rowFields {
			if row := s.field(name); row != nil {
				return b.newConverters(row)
			}
		}
		return b.newConverters(s)
	}
	return b, nil
}

func (b *Builder) newConverters(row *schema) []converter {
	converters := make([]converter, len(b.table.Columns))
	for i, c := range b.table.Columns {
		converters[i] = newConverter(c.Type, b.options[i], b.dialect == Debezium, row.field(c.Name))
		if b.dialect == Debezium && !b.inKey[i] {
			converters[i].placeholder = PlaceholderFor(c.Type, converters[i].Binary)
		}
	}
	return converters
}

// Fields returns what to scan an object for.
func (b *Builder) Fields() []jsonscan.Field {
	fields := make([]jsonscan.Field, len(b.table.Columns))
	for i, c := range b.table.Columns {
		fields[i].Name = c.Name
	}
	return fields
}

// UseSchema sets the schema of the objects that follow. It may be null or absent.
func (b *Builder) UseSchema(schema jsonscan.Value) (err error) {
	b.converters, err = b.schemas.converters(schema)
	return err
}

// AppendRow appends a whole row. Key columns that the object lacks come from the record's key.
func (b *Builder) AppendRow(dst *format.Changes, record *format.Record, object Object, deletes bool) error {
	for i, token := range object.Tokens {
		var err error
		c, vector, value := &b.converters[i], dst.Rows.Columns[i], token.In(object.Doc)
		switch {
		case token.Kind == jsonscan.Null:
			vector.AppendNull()
		case token.Kind == jsonscan.Absent:
			err = b.appendMissing(dst, i, record.Key)
		case c.placeholder != nil && c.isPlaceholder(value):
			appendGap(dst, i, format.Unchanged)
		default:
			err = c.append(c, vector, value)
		}
		if err != nil {
			return b.inColumn(i, err)
		}
	}
	dst.EndRow(record.Offset, deletes)
	return nil
}

func (b *Builder) appendMissing(dst *format.Changes, i int, key []byte) error {
	if b.inKey[i] {
		if found, err := b.appendFromKey(dst.Rows.Columns[i], i, key); found || err != nil {
			return err
		}
	}
	switch {
	case b.table.Columns[i].Default != "":
		appendGap(dst, i, format.Default)
	case b.dialect == Plain:
		dst.Rows.Columns[i].AppendNull()
	default:
		return sqlerr.New(sqlerr.UndefinedColumn, "the message has no such field").
			WithHint("Rename the column to match its field, drop it, or give it a DEFAULT.")
	}
	return nil
}

func appendGap(dst *format.Changes, i int, fill format.Fill) {
	dst.Rows.Columns[i].AppendNull()
	dst.Gaps = append(dst.Gaps, format.Gap{Row: dst.Rows.Rows, Column: i, Fill: fill})
}

// AppendKey appends values for one row, without counting it: the table's key, and NULL for the rest. The key
// comes from the object, which may be empty, or else from a Kafka key. If neither has it, the error is a
// NotNullViolation.
func (b *Builder) AppendKey(dst *column.Batch, object Object, key []byte) error {
	for i, vector := range dst.Columns {
		found, err := true, error(nil)
		switch {
		case !b.inKey[i]:
			vector.AppendNull()
		case object.Tokens != nil && object.Tokens[i].Kind > jsonscan.Null:
			c := &b.converters[i]
			err = c.append(c, vector, object.Tokens[i].In(object.Doc))
		default:
			found, err = b.appendFromKey(vector, i, key)
		}
		if err == nil && !found {
			err = sqlerr.New(sqlerr.NotNullViolation, "the delete does not carry this column of the primary key")
		}
		if err != nil {
			return b.inColumn(i, err)
		}
	}
	return nil
}

// KeyChanges reports whether both objects have the whole key, and write it differently.
func (b *Builder) KeyChanges(before, after Object) bool {
	differs := false
	for _, i := range b.key {
		was, is := before.Tokens[i], after.Tokens[i]
		if was.Kind <= jsonscan.Null || is.Kind <= jsonscan.Null {
			return false
		}
		differs = differs || !bytes.Equal(was.In(before.Doc).Raw, is.In(after.Doc).Raw)
	}
	return differs
}

func (b *Builder) inColumn(i int, err error) error {
	return sqlerr.Prefix(err, "column %q", b.table.Columns[i].Name)
}
