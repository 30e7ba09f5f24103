package jsonfn

import (
	"cmp"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

func init() {
	for _, f := range flavors {
		f.registerAggregate("$J_agg(anyelement) $J prints", "[", "]", func(w *writer, args []*column.Vector, row int, first bool) error {
			if !first && args[0].Type.IsArray && !args[0].IsNull(row) {
				w.write("\n ")
			}
			w.value(args[0], row)
			return nil
		})
		f.registerAggregate("$J_object_agg(any, any) $J prints", "{ ", " }", func(w *writer, args []*column.Vector, row int, _ bool) error {
			return w.member(args[0], row, args[1], row)
		})
	}
}

type itemWriter func(w *writer, args []*column.Vector, row int, first bool) error

func (f flavor) registerAggregate(signature, opening, closing string, item itemWriter) {
	aggregate.Register(f.spell(signature), func(a *aggregate.Function) error {
		a.OrderSensitive, a.Partial = true, []types.Type{types.Text.Type()}
		a.NewState = func(env *function.Env) aggregate.State {
			return &joiner{flavor: f, opening: opening, closing: closing, item: item, writer: writer{env: env, nullKey: f.nullKey()}}
		}
		return nil
	})
}

// joiner keeps the items of each group as json text, without the brackets.
type joiner struct {
	flavor           flavor
	opening, closing string
	item             itemWriter
	writer           writer
	groups           [][]byte
	bytes            int
}

func (s *joiner) Grow(groups int) {
	s.groups = append(s.groups, make([][]byte, groups-len(s.groups))...)
}

func (s *joiner) Reset() {
	clear(s.groups)
	s.groups, s.bytes = s.groups[:0], 0
}

func (s *joiner) Size() int { return s.bytes + cap(s.groups)*int(unsafe.Sizeof(s.groups[0])) }

func (s *joiner) textOf(groups []uint32, row int) *[]byte {
	if groups == nil {
		return &s.groups[0]
	}
	return &s.groups[groups[row]]
}

func (s *joiner) join(text *[]byte, items []byte) error {
	s.bytes -= cap(*text)
	if len(*text) > 0 && len(items) > 0 {
		*text = append(*text, ", "...)
	}
	*text = append(*text, items...)
	s.bytes += cap(*text)
	return function.CheckLimit(len(*text))
}

func (s *joiner) Add(groups []uint32, args []*column.Vector, n int) error {
	for row := range n {
		text := s.textOf(groups, row)
		s.writer.text = s.writer.text[:0]
		if err := cmp.Or(s.item(&s.writer, args, row, len(*text) == 0), s.join(text, s.writer.text)); err != nil {
			return err
		}
	}
	return nil
}

func (s *joiner) Export(lo, hi int, out []*column.Vector) {
	for _, text := range s.groups[lo:hi] {
		out[0].AppendBytes(text)
	}
}

func (s *joiner) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for row := range n {
		if err := s.join(s.textOf(groups, row), partial[0].Bytes(row)); err != nil {
			return err
		}
	}
	return nil
}

func (s *joiner) Result(lo, hi int, out *column.Vector) (err error) {
	for _, text := range s.groups[lo:hi] {
		if len(text) == 0 {
			out.AppendNull()
			continue
		}
		s.writer.text = append(append(append(s.writer.text[:0], s.opening...), text...), s.closing...)
		if out.Data, err = s.flavor.append(out.Data, s.writer.text); err != nil {
			return err
		}
		out.EndValue()
	}
	return nil
}
