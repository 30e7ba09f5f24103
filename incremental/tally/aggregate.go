package tally

import (
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// Type is the type of a stored tally.
var Type = types.Bytea.Type()

// Of returns the aggregate that tallies numbers of a type. Its second argument is an integer: 1 to add the number,
// and -1 to take it out.
func Of(t types.Type) *aggregate.Function {
	return &aggregate.Function{
		Name: "tally", Args: []types.Type{t.Base(), types.Int4.Type()}, Result: Type, Partial: []types.Type{Type},
		NewState: func(*function.Env) aggregate.State { return new(state) },
	}
}

// state holds each group's first cell at the group's number, and any others in a chain.
type state struct {
	first, more []link
	scratch     cells
}

type link struct {
	cell
	// next is 1 more than an index of state.more, or 0.
	next int32
}

func (s *state) Grow(groups int) {
	s.first = append(s.first, make([]link, max(0, groups-len(s.first)))...)
}

func (s *state) Reset() { s.first, s.more = s.first[:0], s.more[:0] }

func (s *state) Size() int { return (cap(s.first) + cap(s.more)) * int(unsafe.Sizeof(link{})) }

func (s *state) add(groups []uint32, row int, c cell) {
	at := &s.first[0]
	if groups != nil {
		at = &s.first[groups[row]]
	}
	for at.place != c.place {
		switch {
		case at.next != 0:
			at = &s.more[at.next-1]
		case at.empty():
			at.place = c.place
		default:
			at.next = int32(len(s.more) + 1)
			s.more = append(s.more, link{cell: c})
			return
		}
	}
	at.add(c)
}

func (s *state) Add(groups []uint32, args []*column.Vector, n int) error {
	v, weights := args[0], column.Values[int32](args[1])[:n]
	layout := v.Type.Layout()
	for i, weight := range weights {
		switch {
		case v.IsNull(i):
		case layout == types.LayoutInt32:
			s.add(groups, i, weighted(place{}, int64(column.Values[int32](v)[i]), weight))
		case layout == types.LayoutInt64 || v.IsScaled():
			s.add(groups, i, weighted(place{scale: v.Scale}, column.Values[int64](v)[i], weight))
		case layout == types.LayoutFloat32:
			s.add(groups, i, ofFloat(float64(column.Values[float32](v)[i]), weight))
		case layout == types.LayoutFloat64:
			s.add(groups, i, ofFloat(column.Values[float64](v)[i], weight))
		default:
			ofDecimal(v.Decimal(i), weight, func(c cell) { s.add(groups, i, c) })
		}
	}
	return nil
}

func (s *state) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i := range n {
		s.scratch = s.scratch[:0].with(partial[0].Bytes(i))
		for _, c := range s.scratch {
			s.add(groups, i, c)
		}
	}
	return nil
}

func (s *state) Export(lo, hi int, out []*column.Vector) {
	for _, at := range s.first[lo:hi] {
		out[0].Data = at.append(out[0].Data)
		for at.next != 0 {
			at = s.more[at.next-1]
			out[0].Data = at.append(out[0].Data)
		}
		out[0].EndValue()
	}
}

func (s *state) Result(lo, hi int, out *column.Vector) error {
	s.Export(lo, hi, []*column.Vector{out})
	return nil
}
