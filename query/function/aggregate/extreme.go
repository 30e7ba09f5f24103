package aggregate

import (
	"bytes"
	"cmp"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// The directions in which a chooser prefers values.
const (
	least    = -1
	first    = 0
	greatest = 1
)

func init() {
	for name, direction := range map[string]int{"min": least, "max": greatest} {
		for _, kind := range types.Kinds() {
			switch t := kind.Info().Name; kind {
			case types.Unknown, types.JSON, types.Void, types.Roaring, types.Vector, types.Varchar, types.Name, types.InternalChar, types.Int2Vector, types.OIDVector,
				types.RegClass, types.RegType, types.RegProc, types.RegNamespace: // unordered, or cast to text or oid
			case types.Char:
				Register(name+"(padded) padded", choose(direction))
			default:
				Register(name+"("+t+") "+t, choose(direction))
			}
		}
		Register(name+"(anyarray) anyarray", choose(direction))
	}
	Register("any_value(anyelement) anyelement", choose(first))
}

func choose(direction int) func(*Function) error {
	return func(f *Function) error {
		f.Partial = f.Args
		f.NewState = func(*function.Env) State { return newChooser(f.Args[0], direction) }
		if direction == first {
			return nil
		}
		return function.CheckOrderable(f.Args[0])
	}
}

// chooser keeps one value that is not NULL for each group. A number is replaced where it lies. Any other
// value is superseded by a later row of held, which is compacted when it has doubled.
type chooser struct {
	slots     perGroup[uint32] // 1 + the group's row of held, or 0
	held      *column.Vector
	direction int
	compactAt int
	rows      []uint32
}

const minCompactBytes = 64 << 10

func newChooser(t types.Type, direction int) *chooser {
	return &chooser{held: column.New(t), direction: direction, compactAt: minCompactBytes}
}

func (s *chooser) Grow(groups int) { s.slots.Grow(groups) }

func (s *chooser) Size() int { return s.slots.Size() + s.held.Size() }

func (s *chooser) Reset() {
	s.slots.Reset()
	s.held.Reset()
	s.compactAt = minCompactBytes
}

func (s *chooser) Add(groups []uint32, args []*column.Vector, n int) error {
	switch v, layout := args[0], s.held.Type.Layout(); {
	case s.direction == first:
		s.addWhere(groups, v, n, func(int, int) bool { return false })
	case layout == types.LayoutInt32:
		chooseInteger(s, groups, v, column.Values[int32](v)[:n])
	case layout == types.LayoutInt64 || v.IsScaled() && s.held.IsScaled() && (s.held.Len() == 0 || v.Scale == s.held.Scale):
		chooseInteger(s, groups, v, column.Values[int64](v)[:n])
	case layout == types.LayoutFloat32:
		chooseFloat(s, groups, v, column.Values[float32](v)[:n])
	case layout == types.LayoutFloat64:
		chooseFloat(s, groups, v, column.Values[float64](v)[:n])
	case layout == types.LayoutBytes && v.Type.Kind != types.JSONB:
		s.addWhere(groups, v, n, func(i, at int) bool { return bytes.Compare(v.Bytes(i), s.held.Bytes(at)) == s.direction })
	default: // of equals such as 1.0 and 1.00, PostgreSQL keeps the later
		s.addWhere(groups, v, n, func(i, at int) bool { return column.Compare(v, i, s.held, at) != -s.direction })
	}
	if s.held.Size() > s.compactAt {
		s.compact()
	}
	return nil
}

func (s *chooser) addWhere(groups []uint32, v *column.Vector, n int, supersedes func(row, held int) bool) {
	for i := range n {
		if slot := &s.slots.of[groupOf(groups, i)]; !v.IsNull(i) && (*slot == 0 || supersedes(i, int(*slot-1))) {
			s.hold(slot, v, i)
		}
	}
}

func (s *chooser) hold(slot *uint32, v *column.Vector, row int) {
	s.held.AppendRow(v, row)
	*slot = uint32(s.held.Len())
}

// chooseInteger finds the least as the greatest of the complements.
func chooseInteger[T function.Integer](s *chooser, groups []uint32, v *column.Vector, values []T) {
	flip, slots := T(s.direction>>1), s.slots.of
	held := column.Values[T](s.held)
	if groups == nil && !v.HasNulls() && slots[0] != 0 {
		best := held[slots[0]-1] ^ flip
		for _, x := range values {
			best = max(best, x^flip)
		}
		held[slots[0]-1] = best ^ flip
		return
	}
	for i, x := range values {
		switch slot := &slots[groupOf(groups, i)]; {
		case v.IsNull(i):
		case *slot == 0:
			s.hold(slot, v, i)
			held = column.Values[T](s.held)
		default:
			held[*slot-1] = max(held[*slot-1]^flip, x^flip) ^ flip
		}
	}
}

// chooseFloat passes quickly over the values that are plainly worse than the one held.
func chooseFloat[T function.Float](s *chooser, groups []uint32, v *column.Vector, values []T) {
	sign, slots := T(s.direction), s.slots.of
	held := column.Values[T](s.held)
	for i, x := range values {
		switch slot := &slots[groupOf(groups, i)]; {
		case v.IsNull(i):
		case *slot == 0:
			s.hold(slot, v, i)
			held = column.Values[T](s.held)
		case x*sign < held[*slot-1]*sign:
		case cmp.Compare(column.FloatKey(float64(x)), column.FloatKey(float64(held[*slot-1]))) != -s.direction:
			held[*slot-1] = x
		}
	}
}

func (s *chooser) compact() {
	if s.held.Len() > len(s.slots.of) || s.held.Width() == 0 {
		s.rows = s.rows[:0]
		for g, slot := range s.slots.of {
			if slot != 0 {
				s.rows = append(s.rows, slot-1)
				s.slots.of[g] = uint32(len(s.rows))
			}
		}
		live := column.New(s.held.Type)
		live.AppendRows(s.held, s.rows)
		s.held = live
	}
	s.compactAt = max(minCompactBytes, 2*s.held.Size()+s.slots.Size())
}

func (s *chooser) Export(lo, hi int, out []*column.Vector) { s.appendChosen(lo, hi, out[0]) }

func (s *chooser) Merge(groups []uint32, partial []*column.Vector, n int) error {
	return s.Add(groups, partial, n)
}

func (s *chooser) Result(lo, hi int, out *column.Vector) error {
	s.appendChosen(lo, hi, out)
	return nil
}

func (s *chooser) appendChosen(lo, hi int, out *column.Vector) {
	rows := s.rows[:0]
	for _, slot := range s.slots.of[lo:hi] {
		if slot != 0 {
			rows = append(rows, slot-1)
			continue
		}
		out.AppendRows(s.held, rows)
		out.AppendNull()
		rows = rows[:0]
	}
	out.AppendRows(s.held, rows)
	s.rows = rows
}
