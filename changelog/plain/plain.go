// Package plain is the formats 'json' and 'avro': a record's value is a row. In a table with a key, a null value deletes
// the row that the record's key names.
package plain

import (
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/rows"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

type decoder struct {
	*rows.Stream
	avro bool
}

// NewJSON returns a decoder of JSON objects.
func NewJSON(table *catalog.Table, env *format.Env) (format.Decoder, error) {
	stream, err := rows.NewStream(table, env, rows.Dialect{})
	return &decoder{Stream: stream}, err
}

// NewAvro returns a decoder of Avro records.
func NewAvro(table *catalog.Table, env *format.Env) (format.Decoder, error) {
	stream, err := rows.NewStream(table, env, rows.Dialect{})
	return &decoder{Stream: stream, avro: true}, err
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) error {
	if len(record.Value) == 0 {
		return d.Tombstone(dst, record, false)
	} else if isAvro := d.IsAvro(record); d.avro && !isAvro {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the message does not name its schema as Confluent's serializers do").
			WithHint("For Avro with no such framing, give the writer's schema in the option %s.", format.AvroSchemaOption)
	} else if isAvro && !d.avro {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON: the message starts with a zero byte").
			WithHint("For Avro from a schema registry, set the option format to 'avro'.")
	}
	switch value, object, err := d.Read(record.Value, record); {
	case err != nil:
		return err
	case value.Kind == wire.Null:
		return d.Tombstone(dst, record, false)
	case value.Kind != wire.Object && d.avro:
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "%s is not an Avro record", value)
	case value.Kind != wire.Object:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a JSON object", value)
	case d.HasAfter() && d.InEnvelope() && (len(object.Tokens) == 0 || !object.Binds()):
		// It would read as nothing but NULLs.
		return sqlerr.New(sqlerr.DataException, "the message is a Debezium event, and has no field for any column").
			WithHint("Set the option format to 'debezium'.")
	default:
		return d.Apply(dst, record, object)
	}
}
