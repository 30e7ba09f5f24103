package jsonfn

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// writer turns SQL values into json, spaced as PostgreSQL spaces it.
type writer struct {
	env      *function.Env
	text     []byte
	scratch  []byte
	printers []function.Printer
	growth   function.Growth
	nullKey  sqlerr.Code // if a NULL key is not the usual 22004
}

func (w *writer) write(s string) { w.text = append(w.text, s...) }

func (w *writer) list(opening, closing string, n int, item func(i int) error) error {
	w.write(opening)
	for i := range n {
		if i > 0 {
			w.write(", ")
		}
		if err := item(i); err != nil {
			return err
		}
	}
	w.write(closing)
	return nil
}

func (w *writer) array(elems *column.Vector, lo, hi int, separator string) {
	w.write("[")
	for i := lo; i < hi; i++ {
		if i > lo {
			w.write(separator)
		}
		w.value(elems, i)
		// Tiny numerics have long texts. The executor makes the panic the failure of one statement.
		if err := w.growth.Check(len(w.text)); err != nil {
			panic(err)
		}
	}
	w.write("]")
}

func (w *writer) member(keys *column.Vector, keyRow int, values *column.Vector, valueRow int) error {
	switch t := keys.Type; {
	case keys.IsNull(keyRow):
		return sqlerr.New(cmp.Or(w.nullKey, sqlerr.NullValueNotAllowed), "null value not allowed for object key")
	case t.IsArray || t.Kind == types.JSON || t.Kind == types.JSONB:
		return invalid("key value must be scalar, not array, composite, or json")
	}
	w.text = jsonb.AppendQuoted(w.text, w.print(keys, keyRow))
	w.write(" : ")
	w.value(values, valueRow)
	return nil
}

func (w *writer) value(v *column.Vector, row int) {
	switch {
	case v.IsNull(row):
		w.write("null")
	case v.Type.IsArray:
		lo, hi := v.Span(row)
		w.array(v.Elems, lo, hi, ",")
	default:
		if text := w.print(v, row); isBare(v.Type.Kind, text) {
			w.text = append(w.text, text...)
		} else {
			w.text = jsonb.AppendQuoted(w.text, text)
		}
	}
}

// isBare reports whether the text of a value is JSON already. That of NaN or an infinity is not.
func isBare(kind types.Kind, text []byte) bool {
	switch kind {
	case types.Bool, types.JSON, types.JSONB:
		return true
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric:
		return text[len(text)-1] <= '9'
	}
	return false
}

// print returns the text of a scalar, which is valid until the next call.
func (w *writer) print(v *column.Vector, row int) []byte {
	switch w.scratch = w.scratch[:0]; v.Type.Kind {
	case types.Text, types.Varchar, types.JSON, types.JSONB:
		return v.Bytes(row)
	case types.Bool:
		w.scratch = strconv.AppendBool(w.scratch, column.Values[bool](v)[row])
	case types.Timestamp:
		w.scratch = datetime.AppendISOTimestamp(w.scratch, column.Values[int64](v)[row], nil)
	case types.TimestampTZ:
		w.scratch = datetime.AppendISOTimestamp(w.scratch, column.Values[int64](v)[row], w.env.Zone)
	default:
		at := slices.IndexFunc(w.printers, func(p function.Printer) bool { return p.Type == v.Type })
		if at < 0 {
			at, w.printers = len(w.printers), append(w.printers, function.Printer{Type: v.Type})
		}
		w.scratch = w.printers[at].Append(w.scratch, w.env, v, row)
	}
	return w.scratch
}
