// Package plainjson is the format 'json': a record's value is a row, as a JSON object. In a table with a
// key, a null value deletes the row that the record's key names.
package plainjson

import (
	"slices"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/jsonrow"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

type decoder struct {
	rows  *jsonrow.Flat
	keyed bool
}

// NewDecoder returns a decoder for a table.
func NewDecoder(table *catalog.Table) (format.Decoder, error) {
	builder, err := jsonrow.NewBuilder(table, jsonrow.Plain)
	if err != nil {
		return nil, err
	}
	return &decoder{rows: jsonrow.NewFlat(builder), keyed: len(table.Key) > 0}, nil
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) error {
	if len(record.Value) > 0 {
		switch value, object, err := d.rows.Read(record.Value); {
		case err != nil:
			return err
		case value.Kind == jsonscan.Object && isChangeEvent(value, object):
			return sqlerr.New(sqlerr.DataException, "the message is a Debezium event, and has no field for any column").
				WithHint("Set the option format to 'debezium'.")
		case value.Kind == jsonscan.Object:
			return d.rows.AppendRow(dst, record, object, false)
		case value.Kind != jsonscan.Null:
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a JSON object", value)
		}
	}
	if !d.keyed {
		return nil
	}
	if err := d.rows.AppendKey(dst.Rows, jsonrow.Object{}, record.Key); err != nil {
		return err
	}
	dst.EndRow(record.Offset, true)
	return nil
}

// isChangeEvent reports whether an object is an envelope around the row, which would read as nothing but NULLs.
func isChangeEvent(value jsonscan.Value, object jsonrow.Object) bool {
	return !slices.ContainsFunc(object.Tokens, func(t jsonscan.Token) bool { return t.Kind != jsonscan.Absent }) &&
		value.Member("op").IsString() && value.Member("after").Kind != jsonscan.Absent
}
