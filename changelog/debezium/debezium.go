// Package debezium is the format 'debezium': Debezium's change events as JSON, with or without schemas.
//
// In a table with a key, `after` is an upsert and `before` gives only a key, since a connector may fill its
// other fields with made-up values. In a table without one, `before` is the row to take away.
package debezium

import (
	"slices"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonrow"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// newKeyHeader is on the delete that is the first half of a change of key.
const newKeyHeader = "__debezium.newkey"

type decoder struct {
	scanner *jsonscan.Scanner
	rows    *jsonrow.Builder
	columns int
	keyed   bool
	// floatArrays lists the columns that have no placeholder, and so arrive as null when they are unchanged.
	floatArrays []int
	text        []byte
}

// event is a scanned envelope. An image that is null or absent has no tokens.
type event struct {
	op            jsonscan.Value
	before, after jsonrow.Object
}

// NewDecoder returns a decoder for a table.
func NewDecoder(table *catalog.Table) (format.Decoder, error) {
	rows, err := jsonrow.NewBuilder(table, jsonrow.Debezium, "after", "before")
	if err != nil {
		return nil, err
	}
	envelope := []jsonscan.Field{{Name: "op"}, {Name: "before", Fields: rows.Fields()}, {Name: "after", Fields: rows.Fields()}}
	wrapper := []jsonscan.Field{{Name: "schema", Steady: true}, {Name: "payload", Fields: envelope}}
	d := &decoder{scanner: jsonscan.New(slices.Concat(envelope, wrapper)), rows: rows, columns: len(table.Columns), keyed: len(table.Key) > 0}
	for i, c := range table.Columns {
		if c.Type.IsArray && assign.IsFloat(c.Type.Elem()) {
			d.floatArrays = append(d.floatArrays, i)
		}
	}
	return d, nil
}

func (d *decoder) Decode(record *format.Record, dst *format.Changes) error {
	if len(record.Value) == 0 {
		return d.tombstone(record, dst)
	}
	found, err := d.scanner.Scan(record.Value)
	if err != nil {
		return err
	}
	// The tokens are those of the envelope, the schema, the payload, and the envelope within the payload.
	size := 1 + 2*(1+d.columns)
	kind, envelope, schema := found.Kind, found.Tokens[:size], jsonscan.Value{}
	if payload := found.Tokens[size+1].Kind; payload != jsonscan.Absent && envelope[0].Kind == jsonscan.Absent {
		kind, envelope, schema = payload, found.Tokens[size+2:], found.Tokens[size].In(record.Value)
	}
	if kind == jsonscan.Null {
		return d.tombstone(record, dst)
	}
	if err := d.rows.UseSchema(schema); err != nil {
		return err
	}
	e := event{op: envelope[0].In(record.Value)}
	if envelope[1].Kind == jsonscan.Object {
		e.before = jsonrow.Object{Doc: record.Value, Tokens: envelope[2 : 2+d.columns]}
	}
	if envelope[2+d.columns].Kind == jsonscan.Object {
		e.after = jsonrow.Object{Doc: record.Value, Tokens: envelope[3+d.columns:]}
	}
	return d.apply(&e, record, dst)
}

func (d *decoder) apply(e *event, record *format.Record, dst *format.Changes) error {
	if !e.op.IsString() {
		return sqlerr.New(sqlerr.DataException, `the message is not a Debezium event: it has no "op"`).
			WithHint("For messages that are plain rows, set the option format to 'json'.")
	}
	op, err := e.op.Text(&d.text)
	if err != nil {
		return err
	}
	switch string(op) {
	case "c", "r":
		return d.insert(e, record, dst)
	case "u":
		return d.update(e, record, dst)
	case "d":
		return d.delete(e, record, dst)
	case "t":
		return dst.Truncate(record.Offset)
	case "m":
		return nil
	}
	return sqlerr.New(sqlerr.DataException, "%s is not an operation of Debezium", e.op)
}

func (d *decoder) insert(e *event, record *format.Record, dst *format.Changes) error {
	if e.after.Tokens == nil {
		return sqlerr.New(sqlerr.DataException, `the event has no row in "after"`)
	}
	return d.rows.AppendRow(dst, record, e.after, false)
}

func (d *decoder) update(e *event, record *format.Record, dst *format.Changes) error {
	var err error
	switch {
	case !d.keyed:
		err = d.delete(e, record, dst)
	case e.before.Tokens != nil && e.after.Tokens != nil && d.rows.KeyChanges(e.before, e.after):
		if err = d.deleteKey(e.before, record, dst); err == nil {
			d.noteMove(e.after, nil, dst)
		}
	}
	if err == nil {
		err = d.insert(e, record, dst)
	}
	if err != nil {
		return err
	}
	for _, i := range d.floatArrays {
		if d.keyed && e.before.Tokens == nil && e.after.Tokens[i].Kind == jsonscan.Null {
			dst.Gaps = append(dst.Gaps, format.Gap{Row: dst.Rows.Rows - 1, Column: i, Fill: format.Doubtful})
		}
	}
	return nil
}

func (d *decoder) delete(e *event, record *format.Record, dst *format.Changes) error {
	switch {
	case d.keyed:
		if err := d.deleteKey(e.before, record, dst); err != nil {
			return err
		}
		if newKey := record.Header(newKeyHeader); newKey != nil {
			d.noteMove(jsonrow.Object{}, newKey, dst)
		}
		return nil
	case e.before.Tokens == nil:
		return sqlerr.New(sqlerr.DataException, `the event has no row in "before", which a table with no primary key needs`).
			WithHint("Make the table with the source's PRIMARY KEY, or set REPLICA IDENTITY FULL at the source.")
	}
	return d.rows.AppendRow(dst, record, e.before, true)
}

func (d *decoder) deleteKey(before jsonrow.Object, record *format.Record, dst *format.Changes) error {
	if err := d.rows.AppendKey(dst.Rows, before, record.Key); err != nil {
		return err
	}
	dst.EndRow(record.Offset, true)
	return nil
}

// noteMove records where the row just deleted lives on. The note only serves to fill placeholders, which
// fail by themselves if they need it, so a key that cannot be read is no error.
func (d *decoder) noteMove(after jsonrow.Object, key []byte, dst *format.Changes) {
	if d.rows.AppendKey(dst.NewKeys, after, key) == nil {
		dst.Moves = append(dst.Moves, dst.Rows.Rows-1)
	}
	dst.NewKeys.Truncate(len(dst.Moves))
}

// tombstone repeats a delete, and after compaction may be all that is left of it. If its key is not the
// table's, the delete event must have done the work.
func (d *decoder) tombstone(record *format.Record, dst *format.Changes) error {
	if !d.keyed {
		return nil
	}
	err := d.deleteKey(jsonrow.Object{}, record, dst)
	switch {
	case !sqlerr.Is(err, sqlerr.NotNullViolation):
		return err
	case record.MayLackDelete:
		return sqlerr.Prefix(err, "compaction has left only the tombstone of a delete").
			WithHint("For an exact copy, drop the table and create it again, best with the source's PRIMARY KEY.")
	}
	dst.Cut(record.Offset)
	return nil
}
