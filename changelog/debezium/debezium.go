// Package debezium is the format 'debezium': Debezium's change events in JSON, with or without schemas, or in Avro; in
// their envelopes, or flattened.
//
// In a table with a key, `after` is an upsert and `before` gives only a key, since a connector may fill its
// other fields with made-up values. In a table without one, `before` is the row to take away.
package debezium

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/rows"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// The slots of an envelope's tokens. Those of `after` follow those of `before`.
const (
	opSlot = iota
	sourceSlot
	databaseSlot
	schemaSlot
	tableSlot
	snapshotSlot
	sequenceSlot
	transactionSlot
	transactionIDSlot
	orderSlot
	beforeSlot
)

type decoder struct {
	*rows.Stream
	env     *format.Env
	scanner *wire.Scanner
	avro    *rows.Avro
	// afterSlot and size are those of an envelope.
	afterSlot, size int
	// flat says that the latest row came in no envelope.
	flat     bool
	defaults *defaultWatch
	// replaces says that a new snapshot takes the place of the table's rows.
	replaces bool
	text     []byte
}

// NewDecoder returns a decoder for a table.
func NewDecoder(table *catalog.Table, env *format.Env) (format.Decoder, error) {
	stream, err := rows.NewStream(table, env, rows.Dialect{Values: assign.Options{Connect: true}, Complete: true, Placeholders: true, Row: rowOf})
	if err != nil {
		return nil, err
	}
	// A field that is looked for costs time whenever it changes, so those of transactions get names only if they are needed.
	ordering := func(name string) wire.Field {
		if table.Options[format.TransactionTopicOption] == "" {
			return wire.Field{Name: "\x00" + name}
		}
		return wire.Field{Name: name}
	}
	envelope := []wire.Field{
		{Name: "op"},
		{Name: "source", Fields: []wire.Field{
			{Name: "db", Fixed: true}, {Name: "schema", Fixed: true}, {Name: "table", Fixed: true}, {Name: "snapshot", Fixed: true}, ordering("sequence"),
		}},
		{Name: "transaction", Fields: []wire.Field{ordering("id"), ordering("data_collection_order")}},
		{Name: "before", Fields: stream.Fields()},
		{Name: "after", Fields: stream.Fields()},
	}
	wrapper := []wire.Field{{Name: "schema", Steady: true}, {Name: "payload", Fields: envelope}}
	d := &decoder{Stream: stream, env: env, scanner: wire.New(slices.Concat(envelope, wrapper)), afterSlot: beforeSlot + 1 + len(table.Columns), size: wire.Slots(envelope)}
	if d.defaults, err = newDefaultWatch(table); err != nil {
		return nil, err
	}
	if d.replaces, err = snapshotsReplace(table); err != nil {
		return nil, err
	}
	d.avro, err = rows.NewAvro(stream.Builder, envelope)
	return d, err
}

// rowOf returns the schema of the rows in an envelope, or any other schema as it is.
func rowOf(message *schema.Node) *schema.Node {
	row := cmp.Or(message.Member("after"), message.Member("before"))
	if row == nil || len(row.Fields) == 0 && row.Type != schema.Struct {
		return message
	}
	if source := message.Member("source"); source == nil || !strings.Contains(source.Name, ".mysql.") && !strings.Contains(source.Name, ".mariadb.") {
		return row
	}
	// A time of MySQL can be negative, or more than a day.
	own := *row
	own.Fields = slices.Clone(row.Fields)
	for i, field := range own.Fields {
		if clock := *field.Resolved(); clock.Meaning == schema.Clock {
			clock.Declared, own.Fields[i].Node = types.Interval.Type(), &clock
		}
	}
	return &own
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) error {
	if len(record.Value) == 0 {
		return d.Tombstone(dst, record, !d.env.Flattened.Load())
	}
	if d.flat {
		if _, row, err := d.Read(record.Value, record); err == nil && row.Tokens != nil && row.Binds() && !d.InEnvelope() {
			return d.Apply(dst, record, row)
		}
	}
	found, kind, doc, envelope, err := d.scan(record)
	switch {
	case err != nil:
		return err
	case kind == wire.Null:
		return d.Tombstone(dst, record, !d.env.Flattened.Load())
	case envelope[d.afterSlot].Kind == wire.Absent && envelope[beforeSlot].Kind == wire.Absent || !envelope[opSlot].In(doc).IsString():
		if _, row, err := d.Read(record.Value, record); err != nil {
			return err
		} else if d.flat = row.Tokens != nil && row.Binds() && !d.InEnvelope(); d.flat {
			d.env.Flattened.Store(true)
			return d.Apply(dst, record, row)
		} else if !envelope[opSlot].In(doc).IsString() {
			return sqlerr.New(sqlerr.DataException, `the message is not a Debezium event: it has no "op"`).
				WithHint("For messages that are plain rows, set the option format to 'json'.")
		}
	}
	d.flat = false
	return d.apply(found, doc, envelope, record, dst)
}

// scan returns the tokens of a message's envelope, and the text that they are in.
func (d *decoder) scan(record *format.Record) (found *wire.Document, kind wire.Kind, doc []byte, envelope []wire.Token, err error) {
	if doc = record.Value; d.avro.Frames(doc, record) {
		if found, _, err = d.avro.Scan(doc, record); err != nil {
			return nil, 0, nil, nil, err
		}
		return found, found.Kind, found.Layout, found.Tokens, nil
	}
	if found, err = d.scanner.Scan(doc); err != nil {
		return nil, 0, nil, nil, err
	}
	// The tokens are those of the envelope, the schema, the payload, and the envelope within the payload.
	if payload := found.Tokens[d.size+1].Kind; payload != wire.Absent && found.Tokens[opSlot].Kind == wire.Absent &&
		(found.Members == 1 || found.Members == 2 && found.Tokens[d.size].Kind != wire.Absent || found.Tokens[d.size+2].Kind != wire.Absent) {
		return found, payload, doc, found.Tokens[d.size+2:], d.UseSchema(found.Tokens[d.size].In(doc))
	}
	return found, found.Kind, doc, found.Tokens, d.UseSchema(wire.Value{})
}

func (d *decoder) apply(found *wire.Document, doc []byte, envelope []wire.Token, record *format.Record, dst *format.Changes) error {
	op, err := envelope[opSlot].In(doc).Text(&d.text)
	if err != nil || string(op) == "m" {
		return err
	}
	if taken, err := d.Selector.TakesFixed(found, envelope[databaseSlot:tableSlot+1]); !taken {
		return err
	}
	if dst.Transactional {
		order, _ := envelope[orderSlot].In(doc).Int64()
		dst.Event = format.Event{Transaction: envelope[transactionIDSlot].In(doc).Content(), Order: order, Sequence: envelope[sequenceSlot].In(doc).Content()}
	}
	if string(op) == "t" {
		return dst.Truncate(record.Offset)
	} else if err := d.Follow(record); err != nil {
		return err
	}
	if d.replaces && string(op) == "r" && beginsSnapshot(envelope[snapshotSlot].In(found.Layout)) && d.Selector.TakesOnlyLatest() {
		dst.Restart(record.Offset)
	}
	before, after := d.Object(doc, envelope[beforeSlot:]), d.Object(doc, envelope[d.afterSlot:])
	switch {
	case string(op) == "d":
		return d.DeleteOrMove(dst, record, before)
	case string(op) != "c" && string(op) != "u" && string(op) != "r":
		return sqlerr.New(sqlerr.DataException, "%s is not an operation of Debezium", envelope[opSlot].In(doc))
	case after.Tokens == nil:
		return sqlerr.New(sqlerr.DataException, `the event has no row in "after"`)
	}
	if message := d.Schema(); message != nil && d.defaults != nil {
		if err := d.defaults.check(message, envelope[snapshotSlot].In(found.Layout), after); err != nil {
			return err
		}
	}
	if string(op) != "u" {
		return d.Upsert(dst, record, after)
	}
	if err = d.Update(dst, record, before, after); err == nil {
		d.NoteDoubts(dst, before, after)
	}
	return err
}
