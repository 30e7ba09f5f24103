// Package maxwell is the format 'maxwell': the JSON messages of Maxwell's daemon.
//
// A message has one row in `data`, which may leave out NULLs. For an update, `old` has the earlier values of the columns
// that changed.
package maxwell

import (
	"bytes"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/rows"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

// The slots of a message's tokens. Those of `old` follow those of `data`.
const (
	databaseSlot = iota
	tableSlot
	typeSlot
	dataSlot
)

type decoder struct {
	*rows.Builder
	selector *rows.Selector
	scanner  *wire.Scanner
	oldSlot  int
}

// NewDecoder returns a decoder for a table.
func NewDecoder(table *catalog.Table, env *format.Env) (format.Decoder, error) {
	b, err := rows.NewBuilder(table, env, rows.Dialect{Values: assign.Options{MySQL: true}})
	if err != nil {
		return nil, err
	}
	d := &decoder{Builder: b, oldSlot: dataSlot + 1 + len(table.Columns), scanner: wire.New([]wire.Field{
		{Name: "database", Fixed: true}, {Name: "table", Fixed: true}, {Name: "type"}, {Name: "data", Fields: b.Fields()}, {Name: "old", Fields: b.Fields()},
	})}
	if d.selector, err = rows.NewSelector(table, env); err != nil {
		return nil, err
	}
	return d, b.UseSchema(wire.Value{})
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) error {
	doc := record.Value
	if len(doc) == 0 {
		return nil
	}
	found, err := d.scanner.Scan(doc)
	if err != nil {
		return err
	}
	kind := found.Tokens[typeSlot].In(doc)
	op := kind.Content()
	switch string(op) {
	case "insert", "bootstrap-insert", "update", "delete":
	case "table-drop":
		taken, err := d.selector.Empties(found.Tokens[databaseSlot].In(found.Layout).Content(), found.Tokens[tableSlot].In(found.Layout).Content())
		if !taken {
			return err
		}
		return dst.Truncate(record.Offset)
	case "bootstrap-start", "bootstrap-complete", "heartbeat":
		return nil
	default:
		if bytes.HasPrefix(op, []byte("table-")) || bytes.HasPrefix(op, []byte("database-")) {
			return nil
		}
		return sqlerr.New(sqlerr.DataException, `the message is not one of Maxwell: its "type" is missing or unknown`)
	}
	if taken, err := d.selector.TakesFixed(found, found.Tokens[:tableSlot+1]); !taken {
		return err
	}
	switch row := d.Object(doc, found.Tokens[dataSlot:]); {
	case row.Tokens == nil:
		return sqlerr.New(sqlerr.DataException, `the message has no row in "data"`)
	case string(op) == "delete":
		return d.Delete(dst, record, row)
	case string(op) == "update":
		return d.Update(dst, record, d.Overlay(doc, row, d.Object(doc, found.Tokens[d.oldSlot:])), row)
	default:
		return d.Upsert(dst, record, row)
	}
}
