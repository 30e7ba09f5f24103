package roaringfn

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/bitmap"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

func init() {
	registerAggregate("rb_build_agg(int4) roaringbitmap", (*set).Or)
	for name, combine := range map[string]func(a, b *set){"rb_or": (*set).Or, "rb_and": (*set).And, "rb_xor": (*set).Xor} {
		registerAggregate(name+"_agg(roaringbitmap) roaringbitmap", combine)
		registerAggregate(name+"_cardinality_agg(roaringbitmap) int8", combine)
	}
}

func registerAggregate(signature string, combine func(a, b *set)) {
	aggregate.Register(signature, func(f *aggregate.Function) error {
		f.Partial = []types.Type{types.Roaring.Type()}
		f.NewState = func(*function.Env) aggregate.State { return &state{combine: combine} }
		return nil
	})
}

// What a set, and an integer in one, are taken to need. Measuring a set would cost a pass over its containers.
const setBytes, memberBytes = 200, 4

// state has a set for each group, or nil while the group has seen only NULLs.
type state struct {
	sets    []*set
	combine func(a, b *set)
	size    int
}

func (s *state) Grow(groups int) {
	s.sets = append(s.sets, make([]*set, max(groups-len(s.sets), 0))...)
}

func (s *state) Reset() { s.sets, s.size = nil, 0 }

func (s *state) Size() int { return s.size + 8*len(s.sets) }

func (s *state) group(groups []uint32, row int) **set {
	if groups == nil {
		return &s.sets[0]
	}
	return &s.sets[groups[row]]
}

func (s *state) Add(groups []uint32, args []*column.Vector, n int) error {
	if args[0].Type.Is(types.Roaring) {
		return s.Merge(groups, args, n)
	}
	for i, member := range column.Values[int32](args[0])[:n] {
		if args[0].IsNull(i) {
			continue
		}
		held := s.group(groups, i)
		if *held == nil {
			*held, s.size = roaring.New(), s.size+setBytes
		}
		if (*held).CheckedAdd(uint32(member)) {
			s.size += memberBytes
		}
	}
	return nil
}

func (s *state) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i := range n {
		if partial[0].IsNull(i) {
			continue
		}
		// The set may be kept, whole or in part, so it gets bytes of its own.
		next, err := bitmap.Read(append([]byte(nil), partial[0].Bytes(i)...))
		if err != nil {
			return err
		}
		held := s.group(groups, i)
		if *held == nil {
			*held, s.size = next, s.size+setBytes
		} else {
			s.size -= int((*held).GetSizeInBytes())
			s.combine(*held, next)
		}
		s.size = max(s.size, 0) + int((*held).GetSizeInBytes())
	}
	return nil
}

func (s *state) Export(lo, hi int, out []*column.Vector) {
	_ = s.Result(lo, hi, out[0]) // writing to memory cannot fail
}

func (s *state) Result(lo, hi int, out *column.Vector) error {
	for _, held := range s.sets[lo:hi] {
		switch {
		case held == nil:
			out.AppendNull()
		case out.Type.Is(types.Int8):
			column.Append(out, int64(held.GetCardinality()))
		default:
			if err := bitmap.Append(out, held); err != nil {
				return err
			}
		}
	}
	return nil
}
