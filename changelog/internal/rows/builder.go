// Package rows turns the objects of messages, in JSON or Avro, into changes to a table.
package rows

import (
	"bytes"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Dialect is the habits of a producer.
type Dialect struct {
	// Values has the defaults of the options.
	Values assign.Options
	// Complete says that objects have every field, null or not.
	Complete bool
	// Placeholders says that a field may stand for a value that an update did not change.
	Placeholders bool
	// Row finds the schema of a row in that of a message. If it is nil, they are the same.
	Row func(message *schema.Node) *schema.Node
	// Parse reads the schema that a JSON message carries. If it is nil, that is one of Kafka Connect.
	Parse func(text []byte) (*schema.Node, error)
	// Key returns the names of the fields that identify a row. If it is nil, they are those of the record's key.
	Key func() []string
}

// Object is a row in a message, with a token for each column of the table. One that is null or absent has no tokens.
type Object struct {
	Doc    []byte
	Tokens []wire.Token
}

// Builder appends rows for one goroutine.
type Builder struct {
	Dialect
	table   *catalog.Table
	env     *format.Env
	options []assign.Options
	key     []int  // the ordinals of the key's columns
	inKey   []bool // by ordinal
	follows bool

	bindings bindings
	*binding       // of the present message
	keys     *Flat // made when a Kafka key is first needed
	merged   []wire.Token
}

// NewBuilder returns a builder of a table's rows.
func NewBuilder(table *catalog.Table, env *format.Env, dialect Dialect) (*Builder, error) {
	options, err := format.ParseOptions(table)
	if err != nil {
		return nil, err
	}
	for i := range options {
		o, usual := &options[i], dialect.Values
		o.Connect, o.MySQL = usual.Connect, usual.MySQL
		if o.Decimal == 0 {
			o.Decimal = usual.Decimal
		}
		if o.Binary == 0 {
			o.Binary = usual.Binary
		}
	}
	b := &Builder{
		Dialect: dialect, table: table, env: env, options: options, inKey: make([]bool, len(table.Columns)),
		follows: table.Flag(format.FollowSchemaOption, false),
	}
	for _, id := range table.Key {
		b.key = append(b.key, table.Ordinal(id))
		b.inKey[table.Ordinal(id)] = true
	}
	return b, nil
}

// Keyed reports whether the table has a primary key.
func (b *Builder) Keyed() bool { return len(b.key) > 0 }

// Fields returns what to scan an object for.
func (b *Builder) Fields() []wire.Field {
	fields := make([]wire.Field, len(b.table.Columns))
	for i, c := range b.table.Columns {
		fields[i].Name = c.Name
	}
	return fields
}

// Object returns the row whose token, followed by those of its Fields, starts a list.
func (b *Builder) Object(doc []byte, tokens []wire.Token) Object {
	if tokens[0].Kind != wire.Object {
		return Object{}
	}
	return Object{doc, tokens[1 : 1+len(b.inKey)]}
}

// Overlay returns a row with the fields that another has in place of its own. Both are parts of doc. The result is
// valid until the next call.
func (b *Builder) Overlay(doc []byte, row, over Object) Object {
	b.merged = b.merged[:0]
	for i, token := range row.Tokens {
		part := row.Doc
		if over.Tokens != nil && over.Tokens[i].Kind != wire.Absent {
			token, part = over.Tokens[i], over.Doc
		}
		start := uint32(cap(doc) - cap(part))
		b.merged = append(b.merged, wire.Token{Start: start + token.Start, End: start + token.End, Kind: token.Kind})
	}
	return Object{doc, b.merged}
}

// Upsert adds a row.
func (b *Builder) Upsert(dst *format.Changes, record *format.Record, row Object) error {
	return b.appendRow(dst, record, row, false)
}

// Update replaces a row. In a table with a key, before gives only a key, and may be empty.
func (b *Builder) Update(dst *format.Changes, record *format.Record, before, after Object) error {
	if !b.Keyed() || b.keyChanges(before, after) {
		if err := b.Delete(dst, record, before); err != nil {
			return err
		}
		b.NoteMove(dst, after, nil)
	}
	return b.appendRow(dst, record, after, false)
}

// Delete removes a row. In a table with a key, that comes from the object, which may be empty, or else from the
// record's key; if neither has it, the error is a NotNullViolation.
func (b *Builder) Delete(dst *format.Changes, record *format.Record, row Object) error {
	switch {
	case b.Keyed():
		if err := b.appendKey(dst.Rows, row, record.Key, record); err != nil {
			return err
		}
		dst.EndRow(record.Offset, true)
		return nil
	case row.Tokens == nil:
		return sqlerr.New(sqlerr.DataException, `the event has no row in "before", which a table with no primary key needs`).
			WithHint("Make the table with the source's PRIMARY KEY, or set REPLICA IDENTITY FULL at the source.")
	}
	return b.appendRow(dst, record, row, true)
}

// NoteMove records where the row just deleted lives on: under the key of an object, or else under a Kafka key. The note
// only serves to fill placeholders, which fail by themselves if they need it, so a key that cannot be read is no error.
func (b *Builder) NoteMove(dst *format.Changes, after Object, key []byte) {
	if !b.Placeholders || !b.Keyed() {
		return
	}
	if b.appendKey(dst.NewKeys, after, key, new(format.Record)) == nil {
		dst.Moves = append(dst.Moves, dst.Rows.Rows-1)
	}
	dst.NewKeys.Truncate(len(dst.Moves))
}

// appendRow appends a whole row. Key columns that the object lacks come from the record's key.
func (b *Builder) appendRow(dst *format.Changes, record *format.Record, object Object, deletes bool) error {
	for i, token := range object.Tokens {
		var err error
		c, vector, value := b.converters[i], dst.Rows.Columns[i], token.In(object.Doc)
		switch {
		case token.Kind == wire.Null:
			vector.AppendNull()
		case token.Kind == wire.Absent:
			err = b.appendMissing(dst, i, record)
		case b.Placeholders && c.IsPlaceholder(value) && !b.inKey[i]:
			appendGap(dst, i, format.Unchanged)
		default:
			err = c.Append(vector, value)
		}
		if err != nil {
			return b.inColumn(i, err)
		}
	}
	dst.EndRow(record.Offset, deletes)
	return nil
}

const rebindHint = "ALTER TABLE can rename the column to match its field, drop it, or give it a DEFAULT."

func (b *Builder) appendMissing(dst *format.Changes, i int, record *format.Record) error {
	c, vector := &b.table.Columns[i], dst.Rows.Columns[i]
	if b.inKey[i] {
		if found, err := b.appendFromKey(vector, i, record.Key, record); found || err != nil {
			return err
		}
	}
	switch {
	case c.Default != "":
		appendGap(dst, i, format.Default)
	case b.follows && b.mayPredate(c.Name, record) && len(c.Missing) > 0:
		older := column.BatchOf(column.New(c.Type))
		if _, err := older.Unmarshal(c.Missing); err != nil {
			return err
		}
		vector.AppendRow(older.Columns[0], 0)
	case !b.Complete || b.follows && b.mayPredate(c.Name, record):
		vector.AppendNull()
	default:
		return sqlerr.New(sqlerr.UndefinedColumn, "the message has no such field").WithHint(rebindHint)
	}
	return nil
}

func appendGap(dst *format.Changes, i int, fill format.Fill) {
	dst.Rows.Columns[i].AppendNull()
	dst.Gaps = append(dst.Gaps, format.Gap{Row: dst.Rows.Rows, Column: i, Fill: fill})
}

// appendKey appends values for one row, without counting it: the table's key, and NULL for the rest.
func (b *Builder) appendKey(dst *column.Batch, object Object, key []byte, record *format.Record) error {
	for i, vector := range dst.Columns {
		found, err := true, error(nil)
		switch {
		case !b.inKey[i]:
			vector.AppendNull()
		case object.Tokens != nil && object.Tokens[i].Kind > wire.Null:
			err = b.converters[i].Append(vector, object.Tokens[i].In(object.Doc))
		default:
			found, err = b.appendFromKey(vector, i, key, record)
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

// keyChanges reports whether both objects have the whole key, and write it differently.
func (b *Builder) keyChanges(before, after Object) bool {
	if before.Tokens == nil {
		return false
	}
	differs := false
	for _, i := range b.key {
		was, is := before.Tokens[i], after.Tokens[i]
		if was.Kind <= wire.Null || is.Kind <= wire.Null {
			return false
		}
		differs = differs || !bytes.Equal(was.In(before.Doc).Raw, is.In(after.Doc).Raw)
	}
	return differs
}

func (b *Builder) inColumn(i int, err error) error {
	return sqlerr.Prefix(err, "column %q", b.table.Columns[i].Name)
}
