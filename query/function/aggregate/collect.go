package aggregate

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, signature := range []string{"array_agg(anynonarray) anyarray", "array_agg(anyarray) anyarray"} {
		Register(signature, func(f *Function) error {
			return collect(f, func(out *column.Vector, g *group) error {
				out.Elems.AppendRows(g.values[0], g.rows)
				out.EndList()
				return nil
			}, keepNulls|boundSize)
		})
	}
	for _, signature := range []string{"string_agg(text, text) text", "string_agg(bytea, bytea) bytea"} {
		Register(signature, func(f *Function) error {
			f.OrderSensitive, f.Partial = true, []types.Type{types.Bytea.Type(), types.Int4.Type()}
			f.NewState = func(*function.Env) State { return new(joiner) }
			return nil
		})
	}
}

type collectOptions uint8

const (
	keepNulls collectOptions = 1 << iota // keep the rows whose first collected argument is NULL
	boundSize                            // the result holds all the rows, so they must fit in a value
	hasDirect                            // the first argument is the same in all of a group's rows
)

// group is the rows of one group in the order that they came. Unless it has a direct argument, it has some.
type group struct {
	values []*column.Vector
	rows   []uint32
	direct *column.Vector // one row
}

// collect completes an aggregate that keeps its rows, and has finish append the result of each group.
func collect(f *Function, finish func(*column.Vector, *group) error, options collectOptions) error {
	collected := f.Args
	if options&hasDirect != 0 {
		collected = f.Args[1:]
	}
	for _, t := range collected {
		if t.IsArray {
			return sqlerr.Unsupported("%s of arrays", f.Name)
		}
		f.Partial = append(f.Partial, t.ArrayOf())
	}
	if options&hasDirect != 0 {
		f.Partial = append(f.Partial, f.Args[0])
	}
	f.OrderSensitive = true
	f.NewState = func(*function.Env) State {
		s := &collector{values: column.NewBatch(collected), finish: finish, options: options}
		if options&hasDirect != 0 {
			s.direct = newChooser(f.Args[0], first)
		}
		return s
	}
	return nil
}

// collector holds the rows of all groups together, and chains those of each group.
type collector struct {
	chains  perGroup[chain]
	values  *column.Batch
	next    []uint32 // for each row but a group's last, the one that follows it
	direct  *chooser
	finish  func(*column.Vector, *group) error
	options collectOptions
	rows    []uint32
}

type chain struct{ head, tail, count, bytes uint32 }

func (s *collector) Grow(groups int) {
	if s.chains.Grow(groups); s.direct != nil {
		s.direct.Grow(groups)
	}
}

func (s *collector) Reset() {
	s.chains.Reset()
	s.values.Reset()
	if s.next = s.next[:0]; s.direct != nil {
		s.direct.Reset()
	}
}

func (s *collector) Size() int {
	size := s.chains.Size() + s.values.Size() + 4*len(s.next)
	if s.direct != nil {
		size += s.direct.Size()
	}
	return size
}

func (s *collector) Add(groups []uint32, args []*column.Vector, n int) error {
	if s.direct != nil {
		if err := s.direct.Add(groups, args, n); err != nil {
			return err
		}
		args = args[1:]
	}
	s.rows = s.rows[:0]
	for i := range n {
		if s.options&keepNulls != 0 || !args[0].IsNull(i) {
			s.rows = append(s.rows, uint32(i))
		}
	}
	s.values.AppendRows(&column.Batch{Columns: args, Rows: n}, s.rows)
	for _, row := range s.rows {
		if err := s.link(groupOf(groups, int(row))); err != nil {
			return err
		}
	}
	return nil
}

// link makes the first row of values that has no group the last of group g.
func (s *collector) link(g uint32) error {
	c, row := &s.chains.of[g], len(s.next)
	s.next = append(s.next, 0)
	if c.count == 0 {
		c.head = uint32(row)
	} else {
		s.next[c.tail] = uint32(row)
	}
	c.tail, c.count = uint32(row), c.count+1
	if s.options&boundSize == 0 {
		return nil
	}
	for _, v := range s.values.Columns {
		if c.bytes += uint32(v.Width()); v.Width() == 0 {
			c.bytes += uint32(len(v.Bytes(row)))
		}
	}
	return function.CheckLimit(int(c.bytes))
}

func (s *collector) rowsOf(g int) []uint32 {
	c := s.chains.of[g]
	s.rows = s.rows[:0]
	for row := c.head; len(s.rows) < int(c.count); row = s.next[row] {
		s.rows = append(s.rows, row)
	}
	return s.rows
}

func (s *collector) Export(lo, hi int, out []*column.Vector) {
	for g := lo; g < hi; g++ {
		rows := s.rowsOf(g)
		for i, v := range s.values.Columns {
			out[i].Elems.AppendRows(v, rows)
			out[i].EndList()
		}
	}
	if s.direct != nil {
		s.direct.Export(lo, hi, out[len(out)-1:])
	}
}

func (s *collector) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i := range n {
		for c, v := range s.values.Columns {
			lo, hi := partial[c].Span(i)
			v.AppendRange(partial[c].Elems, lo, hi)
		}
		for s.values.Rows = s.values.Columns[0].Len(); len(s.next) < s.values.Rows; {
			if err := s.link(groupOf(groups, i)); err != nil {
				return err
			}
		}
	}
	if s.direct != nil {
		return s.direct.Merge(groups, partial[len(partial)-1:], n)
	}
	return nil
}

func (s *collector) Result(lo, hi int, out *column.Vector) error {
	current := group{values: s.values.Columns}
	if s.direct != nil {
		current.direct = column.New(s.direct.held.Type)
	}
	for g := lo; g < hi; g++ {
		if s.direct != nil {
			current.direct.Reset()
			s.direct.appendChosen(g, g+1, current.direct)
		}
		if current.rows = s.rowsOf(g); s.direct == nil && len(current.rows) == 0 || s.direct != nil && current.direct.IsNull(0) {
			out.AppendNull()
		} else if err := s.finish(out, &current); err != nil {
			return err
		}
	}
	return nil
}
