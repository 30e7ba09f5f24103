// Package canal is the format 'canal': the flat JSON messages of Alibaba's Canal, and of TiCDC.
//
// A message has the rows of one statement in `data`, with every value as a string. For an update, `old` pairs each with
// the earlier values of the columns that changed.
package canal

import (
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/rows"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

const (
	databaseSlot = iota
	tableSlot
	typesSlot
	keySlot
	ddlSlot
	typeSlot
	dataSlot
	oldSlot
)

var envelope = []wire.Field{
	{Name: "database", Fixed: true}, {Name: "table", Fixed: true}, {Name: "mysqlType", Fixed: true}, {Name: "pkNames", Fixed: true},
	{Name: "isDdl", Fixed: true}, {Name: "type"}, {Name: "data"}, {Name: "old"},
}

type decoder struct {
	*rows.Builder
	selector           *rows.Selector
	message, data, old *wire.Scanner
	found              *wire.Document
}

// NewDecoder returns a decoder for a table.
func NewDecoder(table *catalog.Table, env *format.Env) (_ format.Decoder, err error) {
	d := &decoder{message: wire.New(envelope)}
	d.Builder, err = rows.NewBuilder(table, env, rows.Dialect{
		Values:   assign.Options{Connect: true, MySQL: true, Decimal: assign.DecimalDigits, Binary: assign.BinaryLatin1},
		Complete: true, Parse: parseTypes, Key: d.keyNames,
	})
	if err != nil {
		return nil, err
	}
	d.data, d.old = wire.New(d.Fields()), wire.New(d.Fields())
	d.selector, err = rows.NewSelector(table, env)
	return d, err
}

// parseTypes reads mysqlType, which gives the type of each column.
func parseTypes(text []byte) (*schema.Node, error) {
	row := &schema.Node{Type: schema.Struct}
	for name, declared := range (wire.Value{Kind: wire.Object, Raw: text}).Members() {
		row.Fields = append(row.Fields, schema.Field{Name: unquote(name), Node: schema.ParseMySQL(unquote(declared))})
	}
	return row, nil
}

// unquote returns the text of a string, and nothing for any other value.
func unquote(v wire.Value) string {
	if !v.IsString() {
		return ""
	}
	text, _ := v.Text(new([]byte))
	return string(text)
}

func (d *decoder) fixed(slot int) wire.Value { return d.found.Tokens[slot].In(d.found.Layout) }

func (d *decoder) keyNames() (names []string) {
	if list := d.fixed(keySlot); list.Kind == wire.Array {
		for name := range list.Elements() {
			names = append(names, unquote(name))
		}
	}
	return names
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) (err error) {
	if len(record.Value) == 0 {
		return nil
	} else if d.found, err = d.message.Scan(record.Value); err != nil {
		return sqlerr.From(err).WithHint("Canal sends JSON if canal.mq.flatMessage is true.")
	}
	tokens := d.found.Tokens
	kind, data := tokens[typeSlot].In(record.Value), tokens[dataSlot].In(record.Value)
	switch op := string(kind.Content()); {
	case !kind.IsString() || tokens[ddlSlot].Kind == wire.Absent && data.Kind != wire.Array:
		return sqlerr.New(sqlerr.DataException, `the message is not one of Canal: it has no "type", or no list in "data"`)
	case op == "TRUNCATE" || op == "ERASE" && len(d.fixed(tableSlot).Content()) > 0:
		if taken, err := d.selector.Empties(d.fixed(databaseSlot).Content(), d.fixed(tableSlot).Content()); !taken {
			return err
		}
		return dst.Truncate(record.Offset)
	case op != "INSERT" && op != "UPDATE" && op != "DELETE" && op != "INIT":
		if data.Kind == wire.Array && len(data.Raw) > len("[]") {
			return sqlerr.New(sqlerr.DataException, "%s is not an operation of Canal", kind)
		}
		return nil
	case data.Kind != wire.Array:
		// With binlog_rows_query_log_events, a statement's text comes in a message of its own.
		return nil
	}
	if taken, err := d.selector.TakesFixed(d.found, tokens[:tableSlot+1]); !taken {
		return err
	}
	if err := d.UseSchema(d.fixed(typesSlot)); err != nil {
		return err
	} else if err := d.Follow(record); err != nil {
		return err
	}
	return d.applyRows(kind.Content(), data.Raw, tokens[oldSlot].In(record.Value), record, dst)
}

func (d *decoder) applyRows(op, data []byte, old wire.Value, record *format.Record, dst *format.Changes) error {
	if old.Kind != wire.Array {
		old.Raw = nil
	}
	for {
		row, err := nextRow(d.data, &data)
		switch {
		case err != nil || row.Tokens == nil:
			return err
		case string(op) == "DELETE":
			err = d.Delete(dst, record, row)
		case string(op) == "UPDATE":
			var changed rows.Object
			if changed, err = nextRow(d.old, &old.Raw); err == nil {
				err = d.Update(dst, record, d.Overlay(record.Value, row, changed), row)
			}
		default:
			err = d.Upsert(dst, record, row)
		}
		if err != nil {
			return err
		}
	}
}

// nextRow takes an object from the rest of a list. At the end it has no tokens.
func nextRow(scanner *wire.Scanner, list *[]byte) (rows.Object, error) {
	found, text, rest, err := scanner.Next(*list)
	if *list = rest; found == nil {
		return rows.Object{}, err
	} else if found.Kind != wire.Object {
		return rows.Object{}, sqlerr.New(sqlerr.DataException, "%s is not a row", wire.Value{Kind: found.Kind, Raw: text})
	}
	return rows.Object{Doc: text, Tokens: found.Tokens}, nil
}
