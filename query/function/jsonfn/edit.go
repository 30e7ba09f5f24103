package jsonfn

import (
	"bytes"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

// An edit writes json in which each item is followed by a comma until its container ends. Normalising
// that orders the keys, and lets a later key replace an earlier one.

func init() {
	function.Register("||(jsonb, jsonb) jsonb", normal.composing(concatenate))
	function.Register("-(jsonb, text) jsonb", normal.composing(func(w *writer, r *function.Row) error {
		return w.deleteNames(value(r, 0), func(name jsonb.Value) bool { return name.Is(bytesOf(r, 1)) })
	}))
	function.Register("-(jsonb, text[]) jsonb", normal.composing(func(w *writer, r *function.Row) error {
		return w.deleteNames(value(r, 0), func(name jsonb.Value) bool { return anyName(r, name.Is) })
	}))
	function.Register("-(jsonb, int4) jsonb", normal.composing(deleteElement))
	function.Register("#-(jsonb, text[]) jsonb", editing(func(*function.Row) edit { return edit{action: remove} }))
	function.Register("jsonb_set(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool = true) jsonb",
		editing(func(r *function.Row) edit { return edit{replace, value(r, 2), function.Arg[bool](r, 3)} }))
	function.Register("jsonb_insert(jsonb_in jsonb, path text[], replacement jsonb, insert_after bool = false) jsonb",
		editing(func(r *function.Row) edit {
			if function.Arg[bool](r, 3) {
				return edit{insertAfter, value(r, 2), true}
			}
			return edit{insertBefore, value(r, 2), true}
		}))
	for _, f := range flavors {
		function.Register(f.spell("$J_strip_nulls($J) $J"), f.composing(func(w *writer, r *function.Row) error { return w.stripNulls(value(r, 0)) }))
	}
	function.Register("jsonb_pretty(jsonb) text", plain.composing(func(w *writer, r *function.Row) error { return w.pretty(value(r, 0), 0) }))
}

// begin opens a container of the same kind as v.
func (w *writer) begin(v jsonb.Value) { w.text = append(w.text, v[0]) }

func (w *writer) end(v jsonb.Value) {
	w.text = append(bytes.TrimSuffix(w.text, []byte(",")), v[len(v)-1])
}

func (w *writer) key(key jsonb.Value) {
	if key != nil {
		w.text = append(append(w.text, key...), ':')
	}
}

func (w *writer) item(key, v jsonb.Value) {
	w.key(key)
	w.text = append(append(w.text, v...), ',')
}

func concatenate(w *writer, r *function.Row) error {
	brackets := jsonb.Value("[]")
	if value(r, 0).Kind() == jsonb.Object && value(r, 1).Kind() == jsonb.Object {
		brackets = jsonb.Value("{}")
	}
	w.begin(brackets)
	for arg := range r.Args {
		if v := value(r, arg); v.Kind() != brackets.Kind() {
			w.item(nil, v)
		} else if len(v) > len(brackets) {
			w.item(nil, v[1:len(v)-1])
		}
	}
	w.end(brackets)
	return nil
}

// deleteNames leaves out the keys, or string elements, that match.
func (w *writer) deleteNames(v jsonb.Value, matches func(jsonb.Value) bool) error {
	if v.IsScalar() {
		return invalid("cannot delete from scalar")
	}
	w.begin(v)
	for key, item := range v.Items() {
		if key == nil && !matches(item) || key != nil && !matches(key) {
			w.item(key, item)
		}
	}
	w.end(v)
	return nil
}

func deleteElement(w *writer, r *function.Row) error {
	v, index := value(r, 0), r.Int(1)
	if v.Kind() == jsonb.Object {
		return invalid("cannot delete from object using integer index")
	}
	if index < 0 {
		index += v.Len()
	}
	return w.deleteNames(v, func(jsonb.Value) bool { index--; return index == -1 })
}

// path is the steps that remain of a text array.
type path struct {
	steps          *column.Vector
	first, at, end int
}

type action uint8

const (
	remove action = iota
	replace
	insertBefore
	insertAfter
)

// edit is a change at the end of a path.
type edit struct {
	action action
	value  jsonb.Value
	create bool // the last step may be missing
}

func editing(describe func(*function.Row) edit) function.Impl {
	return normal.composing(func(w *writer, r *function.Row) error {
		v, e := value(r, 0), describe(r)
		switch {
		case v.IsScalar() && e.action == remove:
			return invalid("cannot delete path in scalar")
		case v.IsScalar():
			return invalid("cannot set path in scalar")
		case !e.create && v.Len() == 0:
			w.text = append(w.text, v...)
			return nil
		}
		steps, lo, hi := r.Array(1)
		return w.edit(v, path{steps, lo, lo, hi}, e)
	})
}

func (w *writer) edit(v jsonb.Value, p path, e edit) error {
	switch {
	case p.at < p.end && p.steps.IsNull(p.at):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", p.at-p.first+1)
	case p.at == p.end || v.IsScalar():
		w.text = append(w.text, v...)
		return nil
	}
	step := p.steps.Bytes(p.at)
	p.at++
	index, isIndex := parseIndex(step)
	if v.Kind() == jsonb.Array && !isIndex {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, p.at-p.first, step)
	}
	if index < 0 {
		index += v.Len()
	}
	missing := e.create && p.at == p.end
	if w.begin(v); missing && v.Kind() == jsonb.Array && index < 0 {
		w.item(nil, e.value)
		missing = false
	}
	for key, item := range v.Items() {
		if index--; key == nil && index != -1 || key != nil && !key.Is(step) {
			w.item(key, item)
			continue
		}
		missing = false
		if err := w.editItem(key, item, p, e); err != nil {
			return err
		}
	}
	if missing && v.Kind() == jsonb.Array {
		w.item(nil, e.value)
	} else if missing {
		w.item(jsonb.AppendQuoted(nil, step), e.value)
	}
	w.end(v)
	return nil
}

func (w *writer) editItem(key, item jsonb.Value, p path, e edit) (err error) {
	switch {
	case p.at < p.end:
		w.key(key)
		err = w.edit(item, p, e)
		w.write(",")
	case e.action == remove:
	case e.action == replace:
		w.item(key, e.value)
	case key != nil:
		return invalid("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	case e.action == insertBefore:
		w.item(nil, e.value)
		w.item(nil, item)
	default:
		w.item(nil, item)
		w.item(nil, e.value)
	}
	return err
}

func (w *writer) stripNulls(v jsonb.Value) error {
	if v.Kind() == jsonb.String {
		text, err := v.Text()
		w.text = jsonb.AppendQuoted(w.text, text)
		return err
	}
	if v.IsScalar() {
		w.text = append(w.text, v...)
		return nil
	}
	w.begin(v)
	for key, item := range v.Items() {
		if key != nil && item.Kind() == jsonb.Null {
			continue
		}
		if key != nil {
			if err := w.stripNulls(key); err != nil {
				return err
			}
			w.write(":")
		}
		if err := w.stripNulls(item); err != nil {
			return err
		}
		w.write(",")
	}
	w.end(v)
	return nil
}

func (w *writer) pretty(v jsonb.Value, depth int) error {
	if v.IsScalar() {
		w.text = append(w.text, v...)
		return w.growth.Check(len(w.text))
	}
	w.begin(v)
	for key, item := range v.Items() {
		if w.newLine(depth + 1); key != nil {
			w.key(key)
			w.write(" ")
		}
		if err := w.pretty(item, depth+1); err != nil {
			return err
		}
		w.write(",")
	}
	w.text = bytes.TrimSuffix(w.text, []byte(","))
	w.newLine(depth)
	w.end(v)
	return w.growth.Check(len(w.text))
}

func (w *writer) newLine(depth int) {
	w.write("\n")
	for range depth {
		w.write("    ")
	}
}
