package debezium

import (
	"bytes"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/rows"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Unless they are told not to, Kafka Connect's converters write a field's default in place of null. That shows in
// source.snapshot, which Debezium leaves null outside snapshots and whose default is "false". From such a converter, the
// default of a column that can be NULL may have been either.

// defaultWatch finds those values.
type defaultWatch struct {
	table *catalog.Table
	// message is the latest schema, and fields has by column those of its fields that are in doubt.
	message *schema.Node
	fields  map[int]schema.Field
	text    []byte
}

// newDefaultWatch returns nil for a table that accepts them.
func newDefaultWatch(table *catalog.Table) (*defaultWatch, error) {
	switch choice, given := table.Options[format.NullDefaultsOption]; {
	case !given || strings.EqualFold(choice, "stop"):
		return &defaultWatch{table: table}, nil
	case strings.EqualFold(choice, "accept"):
		return nil, nil
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", format.NullDefaultsOption, choice).
			WithHint("The choices are stop and accept.")
	}
}

// withDefault returns the field of a name, if it can be null and has a default that is not.
func withDefault(record *schema.Node, name string) (schema.Field, bool) {
	if record == nil {
		return schema.Field{}, false
	}
	i := schema.Find(record.Fields, func(f schema.Field) string { return f.Name }, name)
	if i < 0 {
		return schema.Field{}, false
	}
	field := record.Fields[i]
	return field, field.Optional && field.Default != nil && string(field.Default) != "null"
}

func (w *defaultWatch) check(message *schema.Node, snapshot wire.Value, row rows.Object) error {
	if message != w.message {
		w.message, w.fields = message, map[int]schema.Field{}
		_, tells := withDefault(message.Member("source"), "snapshot")
		for i, c := range w.table.Columns {
			if field, ok := withDefault(message.Member("after"), c.Name); ok && tells && !c.NotNull {
				w.fields[i] = field
			}
		}
	}
	if len(w.fields) == 0 || string(snapshot.Content()) != "false" {
		return nil
	}
	for i, token := range row.Tokens {
		field, inDoubt := w.fields[i]
		if !inDoubt {
			continue
		} else if token.Kind != wire.Packed {
			field.Node = nil
		}
		if w.text = token.In(row.Doc).AppendJSON(w.text[:0], field.Node); bytes.Equal(w.text, field.Default) {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q: %s is its default, which this connector also sends for NULL", w.table.Columns[i].Name, w.text).
				WithHint("Set the connector's value.converter.replace.null.with.default to false, and take a new snapshot. "+
					"If the column is never NULL, make it NOT NULL here, or set the option %s to 'accept'.", format.NullDefaultsOption)
		}
	}
	return nil
}
