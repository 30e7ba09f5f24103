package aggregate

import (
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

// lists holds a growing list for each group, so that a group's values lie together when its result is due.
type lists[T any] struct {
	perGroup[[]T]
	capacity int
}

func (l *lists[T]) add(g uint32, values ...T) {
	list := &l.of[g]
	before := cap(*list)
	*list = append(*list, values...)
	l.capacity += cap(*list) - before
}

func (l *lists[T]) Reset() {
	clear(l.of)
	l.of, l.capacity = l.of[:0], 0
}

func (l *lists[T]) Size() int {
	var value T
	return l.perGroup.Size() + l.capacity*int(unsafe.Sizeof(value))
}

// joiner is string_agg. A group's list has each value after its delimiter.
type joiner struct {
	lists[byte]
	// starts has the length of each group's first delimiter plus 1, or 0 if it has no value.
	starts perGroup[int32]
}

func (s *joiner) Grow(groups int) {
	s.lists.Grow(groups)
	s.starts.Grow(groups)
}

func (s *joiner) Reset() {
	s.lists.Reset()
	s.starts.Reset()
}

func (s *joiner) Size() int { return s.lists.Size() + s.starts.Size() }

func (s *joiner) join(g uint32, start int32, delimiter, value []byte) error {
	if s.starts.of[g] == 0 {
		s.starts.of[g] = start
	}
	if size := len(s.of[g]) + len(delimiter) + len(value); size > min(cap(s.of[g]), function.MaxValueBytes) {
		if err := function.CheckSize(size); err != nil {
			return err
		}
	}
	s.add(g, delimiter...)
	s.add(g, value...)
	return nil
}

func (s *joiner) Add(groups []uint32, args []*column.Vector, n int) error {
	values, delimiters := args[0], args[1]
	for i := range n {
		if values.IsNull(i) {
			continue
		}
		var delimiter []byte
		if !delimiters.IsNull(i) {
			delimiter = delimiters.Bytes(i)
		}
		if err := s.join(groupOf(groups, i), int32(len(delimiter)+1), delimiter, values.Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *joiner) Export(lo, hi int, out []*column.Vector) {
	for _, list := range s.of[lo:hi] {
		out[0].AppendBytes(list)
	}
	copy(column.Extend[int32](out[1], hi-lo), s.starts.of[lo:hi])
}

func (s *joiner) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i, start := range column.Values[int32](partial[1])[:n] {
		if err := s.join(groupOf(groups, i), start, nil, partial[0].Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *joiner) Result(lo, hi int, out *column.Vector) error {
	for g := lo; g < hi; g++ {
		if start := s.starts.of[g]; start == 0 {
			out.AppendNull()
		} else {
			out.AppendBytes(s.of[g][start-1:])
		}
	}
	return nil
}
