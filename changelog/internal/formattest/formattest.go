// Package formattest helps to test decoders.
package formattest

import (
	"time"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Table returns a table with no key and one column, v.
func Table(t types.Type, options map[string]string) *catalog.Table {
	table := &catalog.Table{Options: options}
	table.AddColumn(catalog.Column{Name: "v", Type: t})
	return table
}

// Value decodes a record into such a table. It returns the last row as PostgreSQL prints it, or else "error"
// and the SQLSTATE.
func Value(newDecoder func(*catalog.Table, *format.Env) (format.Decoder, error), table *catalog.Table, value []byte) string {
	changes := format.NewChanges(table)
	decoder, err := newDecoder(table, new(format.Env))
	if err == nil {
		err = decoder.Decode(&format.Record{Value: value}, changes)
	}
	switch v, last := changes.Rows.Columns[0], changes.Rows.Rows-1; {
	case err != nil:
		return "error " + string(sqlerr.From(err).Code)
	case last < 0:
		return "no row"
	case v.IsNull(last):
		return "NULL"
	default:
		return string(codec.TextEncoder(v.Type, time.UTC)(nil, v, last))
	}
}
