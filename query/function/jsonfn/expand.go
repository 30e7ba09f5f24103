package jsonfn

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, f := range flavors {
		function.RegisterSet(f.spell("$J_each($J) (key text, value $J)"), expanding(jsonb.Object, addValue))
		function.RegisterSet(f.spell("$J_each_text($J) (key text, value text)"), expanding(jsonb.Object, addText))
		function.RegisterSet(f.spell("$J_object_keys($J) text"), expanding(jsonb.Object, nil))
		function.RegisterSet(f.spell("$J_array_elements($J) (value $J)"), expanding(jsonb.Array, addValue))
		function.RegisterSet(f.spell("$J_array_elements_text($J) (value text)"), expanding(jsonb.Array, addText))
	}
}

// items yields a row for each item: its key, if it has one, and its value, unless add is nil.
type items struct {
	name   string
	kind   jsonb.Kind
	add    func(*column.Vector, jsonb.Value) error
	cursor jsonb.Cursor
}

func expanding(kind jsonb.Kind, add func(*column.Vector, jsonb.Value) error) func(*function.Function) function.Generator {
	return func(f *function.Function) function.Generator { return &items{name: f.Name, kind: kind, add: add} }
}

func (g *items) Start(env *function.Env, args []*column.Vector, row int) error {
	r := function.NewRow(env, args, row)
	if g.cursor = (jsonb.Cursor{}); r.HasNull() {
		return nil
	}
	v := value(&r, 0)
	if v.Kind() != g.kind {
		return invalid("cannot call %s on a non-%s", g.name, g.kind)
	}
	g.cursor = v.Cursor()
	return nil
}

func (g *items) Next(out []*column.Vector, limit int) (count int, err error) {
	for ; err == nil && count < limit && g.cursor.Next(); count++ {
		if g.kind == jsonb.Object {
			err = addText(out[0], g.cursor.Key)
		}
		if g.add != nil && err == nil {
			err = g.add(out[len(out)-1], g.cursor.Value)
		}
	}
	return count, err
}
