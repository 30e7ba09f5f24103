// Package deadletter keeps the records and rows that a table cannot take in, each with its cause.
//
// A table t with on_error = 'dead_letter' owns the table t$dead_letters in its schema, which is written in the commit
// that passes the record over. That table is renamed and dropped with its owner, and outlasts the option.
package deadletter

import (
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
)

// The option, and its values.
const (
	Option = "on_error"
	Stop   = "stop"
	Keep   = "dead_letter"
)

const suffix, longestName = "$dead_letters", 63

var columns = []catalog.Column{
	{Name: "failed_at", Type: types.TimestampTZ.Type()},
	{Name: "sqlstate", Type: types.Text.Type()},
	{Name: "message", Type: types.Text.Type()},
	{Name: "source", Type: types.Text.Type()},
	{Name: "kafka_partition", Type: types.Int4.Type()},
	{Name: "kafka_offset", Type: types.Int8.Type()},
	{Name: "record_key", Type: types.Bytea.Type()},
	{Name: "record_value", Type: types.Bytea.Type()},
	{Name: "lake_file", Type: types.Text.Type()},
	{Name: "lake_values", Type: types.JSONB.Type()},
}

// Letter is one row of a table of dead letters. It has either a Record or a Row.
type Letter struct {
	Time  time.Time
	Cause error
	// Source names the topic or the lake table.
	Source string
	Record *Record
	Row    *Row
}

// Record is a record of a topic. A nil key or value is NULL.
type Record struct {
	Partition  int32
	Offset     int64
	Key, Value []byte
}

// Row is a row of a lake table.
type Row struct {
	File string
	// Values is a normalised jsonb object.
	Values []byte
}

// Wanted reports whether a table sets bad input aside.
func Wanted(table *catalog.Table) bool { return table.Options[Option] == Keep }

// Define gives a table that is in the transaction's catalog its table of dead letters, if it wants one, and keeps the
// name of that in step with its own. A new one gets the hidden columns in key as its key.
func Define(txn *mirror.Txn, owner *catalog.Table, key ...catalog.Column) error {
	cat, name := txn.View().Catalog(), owner.Name+suffix
	table := cat.DeadLettersOf(owner.ID)
	switch {
	case table == nil && !Wanted(owner), table != nil && table.Schema == owner.Schema && table.Name == name:
		return nil
	case len(name) > longestName:
		return sqlerr.New(sqlerr.InvalidName, "%q is too long a name for the table of dead letters", name).
			WithHint("A table with %s = '%s' has a name of at most %d bytes.", Option, Keep, longestName-len(suffix))
	case slices.ContainsFunc(cat.Tables(), func(t *catalog.Table) bool {
		return t.Schema == owner.Schema && slices.Contains(t.RelationNames(), name)
	}):
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name)
	case table != nil:
		table = table.Clone()
	default:
		table = &catalog.Table{ID: txn.NewID(), Kind: catalog.DeadLetters, Owner: owner.ID}
		for _, c := range columns {
			table.AddColumn(c)
		}
		for _, c := range key {
			table.Key = append(table.Key, table.AddColumn(c))
		}
	}
	table.Schema, table.Name = owner.Schema, name
	return txn.SetCatalog(cat.Put(table))
}

// AppendTo adds the letter to a batch for a table of dead letters. The caller fills in any hidden columns.
func (l Letter) AppendTo(batch *column.Batch) {
	cause, out := sqlerr.From(l.Cause), batch.Columns
	column.Append(out[0], l.Time.UnixMicro())
	out[1].AppendString(string(cause.Code))
	out[2].AppendString(cause.Message)
	out[3].AppendString(l.Source)
	if r := l.Record; r != nil {
		column.Append(out[4], r.Partition)
		column.Append(out[5], r.Offset)
		for i, data := range [][]byte{r.Key, r.Value} {
			if data != nil {
				out[6+i].AppendBytes(data)
			}
		}
	} else {
		out[8].AppendString(l.Row.File)
		out[9].AppendBytes(l.Row.Values)
	}
	batch.Rows++
	for _, v := range out[:len(columns)] {
		if v.Len() < batch.Rows {
			v.AppendNull()
		}
	}
}
