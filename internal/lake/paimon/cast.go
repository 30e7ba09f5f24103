// A file that was written before a column changed its type is cast as Paimon casts it. Where Paimon's cast pads, cuts
// or spells values in a way of its own that is not implemented, the change is refused.

package paimon

import (
	"context"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

var integerTypes = []string{"TINYINT", "SMALLINT", "INT", "BIGINT"}

func (t *dataType) isInteger() bool { return slices.Contains(integerTypes, t.root) }
func (t *dataType) isFloat() bool   { return t.root == "FLOAT" || t.root == "DOUBLE" }
func (t *dataType) isNumber() bool  { return t.isInteger() || t.isFloat() || t.root == "DECIMAL" }
func (t *dataType) isString() bool  { return t.root == "CHAR" || t.root == "VARCHAR" }

// longestSpelling is a length at which a VARCHAR cuts no number, date or time.
const longestSpelling = 48

// castsAlike reports whether datafile.Convert gives Paimon's value, wherever it gives one.
func castsAlike(from, to *dataType) bool {
	switch {
	case from.members != nil || to.members != nil:
		return from.root == to.root && membersCastAlike(from, to)
	case from.root == to.root && from.precision == to.precision && from.scale == to.scale:
		return true
	case to.root == "VARCHAR" || to.root == "VARBINARY":
		if from.isString() || from.root == "BINARY" || from.root == "VARBINARY" {
			return to.precision >= from.precision
		}
		return to.root == "VARCHAR" && to.precision >= longestSpelling &&
			(from.isInteger() || from.root == "DECIMAL" || from.root == "BOOLEAN" || from.root == "DATE")
	case from.isString():
		return to.isNumber() || to.root == "BOOLEAN" || to.root == "DATE"
	case from.isNumber():
		return to.isNumber() && to.root != "TINYINT"
	case from.root == "DATE":
		return to.root == "TIMESTAMP"
	case from.root == "BOOLEAN":
		return to.isNumber()
	}
	return from.root == to.root && to.precision >= from.precision && to.root != "BINARY"
}

func membersCastAlike(from, to *dataType) bool {
	for i, member := range to.members {
		if to.root == "ROW" {
			i = slices.IndexFunc(from.members, func(f *field) bool { return f.ID == member.ID })
		}
		if i >= 0 && !castsAlike(from.members[i].Type, member.Type) {
			return false
		}
	}
	return true
}

// shape describes a field for datafile.Reshaped, with or without the ids of its members.
func (f *field) shape(withIDs bool) datafile.Field {
	shaped := datafile.Field{Name: f.Name, ID: -1, Type: f.Type.sql()}
	if withIDs {
		shaped.ID = f.ID
	}
	switch {
	case f.Type.isList():
		shaped.Shape = datafile.List
	case f.Type.root == "ROW":
		shaped.Shape = datafile.Row
	case f.Type.members != nil:
		shaped.Shape = datafile.Map
	}
	for _, member := range f.Type.members {
		shaped.Members = append(shaped.Members, member.shape(withIDs))
	}
	return shaped
}

// isMillis reports whether a file holds a time as a bare count of milliseconds, as ORC does.
func isMillis(physical datafile.Field, t *dataType) bool {
	return t.root == "TIME" && physical.Type.Is(types.Int4)
}

// nanosFile is a file that can read the part of a timestamp that is less than a microsecond.
type nanosFile interface {
	OpenNanos(ctx context.Context, field int) (datafile.Cursor, error)
}

// openCast opens column i, which was written as stored, and yields it as want.
func openCast(ctx context.Context, footer datafile.File, i int, stored, want *field) (datafile.Cursor, error) {
	from, to, physical := stored.Type, want.Type, footer.Fields()[i]
	nanos, hasNanos := footer.(nanosFile)
	spells := from.root == "TIMESTAMP" && to.root == "VARCHAR" && to.precision >= longestSpelling && (from.isExact() || hasNanos)
	if !spells && !castsAlike(from, to) {
		return nil, sqlerr.Unsupported("a change of type from %s to %s", from, to)
	}
	cursor, err := footer.Open(ctx, i)
	if err != nil {
		return nil, err
	}
	if isMillis(physical, from) {
		return datafile.Mapped(cursor, physical.Type, millisToTime), nil
	}
	cursor = datafile.Reshaped(cursor, physical, stored.shape(false))
	if !spells {
		return datafile.Reshaped(cursor, stored.shape(true), want.shape(true)), nil
	}
	spelled := &spelledCursor{micros: cursor, nanos: datafile.Constant(column.Of(types.Int4.Type(), int32(0))), from: from}
	if !from.isExact() {
		if spelled.nanos, err = nanos.OpenNanos(ctx, i); err != nil {
			cursor.Close()
			return nil, err
		}
	}
	return spelled, nil
}

func millisToTime(dst, src *column.Vector) error {
	for row, millis := range column.Values[int32](src) {
		if src.IsNull(row) {
			dst.AppendNull()
		} else {
			column.Append(dst, int64(millis)*1000)
		}
	}
	return nil
}

// spelledCursor reads timestamps as text.
type spelledCursor struct {
	micros, nanos datafile.Cursor
	from          *dataType
}

func (c *spelledCursor) Read(dst *column.Vector, first int64, n int) error {
	return c.Gather(dst, appendRange(nil, first, n))
}

func (c *spelledCursor) Gather(dst *column.Vector, rows []int64) error {
	micros, nanos := column.New(c.from.sql()), column.New(types.Int4.Type())
	if err := c.micros.Gather(micros, rows); err != nil {
		return err
	}
	if err := c.nanos.Gather(nanos, rows); err != nil {
		return err
	}
	var text []byte
	for row, value := range column.Values[int64](micros) {
		if micros.IsNull(row) {
			dst.AppendNull()
			continue
		}
		at := time.UnixMicro(value).Add(time.Duration(column.Values[int32](nanos)[row]))
		text = appendTimestamp(text[:0], at.UTC(), c.from.precision)
		dst.AppendBytes(text)
	}
	return nil
}

func (c *spelledCursor) Close() {
	c.micros.Close()
	c.nanos.Close()
}
