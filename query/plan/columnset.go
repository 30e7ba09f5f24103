package plan

import "slices"

// ColumnSet is a set of columns that remembers the order in which they were added, so that plans do not
// depend on addresses. The zero value is empty.
type ColumnSet struct {
	list  []*Column
	index map[*Column]struct{} // made once the list is too long to search
}

const longestSearchedSet = 16

// SetOf returns a set of the given columns.
func SetOf(columns ...*Column) *ColumnSet {
	s := new(ColumnSet)
	s.Add(columns...)
	return s
}

// Add adds the columns that are not yet in the set.
func (s *ColumnSet) Add(columns ...*Column) {
	for _, c := range columns {
		if s.Has(c) {
			continue
		}
		s.list = append(s.list, c)
		if len(s.list) > longestSearchedSet && s.index == nil {
			s.index = map[*Column]struct{}{}
		}
		if s.index != nil {
			for _, unindexed := range s.list[len(s.index):] {
				s.index[unindexed] = struct{}{}
			}
		}
	}
}

// Has reports whether c is in the set.
func (s *ColumnSet) Has(c *Column) bool {
	if s.index == nil {
		return slices.Contains(s.list, c)
	}
	_, ok := s.index[c]
	return ok
}

// Len returns the number of columns.
func (s *ColumnSet) Len() int { return len(s.list) }

// List returns the columns. The caller must not change the list.
func (s *ColumnSet) List() []*Column { return slices.Clip(s.list) }

// HasAll reports whether every one of the columns is in the set.
func (s *ColumnSet) HasAll(columns []*Column) bool {
	return !slices.ContainsFunc(columns, func(c *Column) bool { return !s.Has(c) })
}

// HasAny reports whether one of the columns is in the set.
func (s *ColumnSet) HasAny(columns []*Column) bool { return slices.ContainsFunc(columns, s.Has) }

// Covers reports whether e reads only columns of the set.
func (s *ColumnSet) Covers(e Expr) bool { return s.HasAll(Reads(e).list) }

// Within returns the columns that are also in other.
func (s *ColumnSet) Within(other *ColumnSet) []*Column {
	return slices.DeleteFunc(slices.Clone(s.list), func(c *Column) bool { return !other.Has(c) })
}

// Without returns the columns that are not in other.
func (s *ColumnSet) Without(other *ColumnSet) []*Column {
	return slices.DeleteFunc(slices.Clone(s.list), other.Has)
}
