package rows

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

// Selector picks a table's messages from a topic that several source tables may share. With no source_table it takes all,
// and fails when it sees that they are not all from one.
type Selector struct {
	table    *catalog.Table
	env      *format.Env
	patterns []string

	// The latest name, the layout that it was part of, and the verdict.
	name, latest []byte
	layout       *wire.Document
	taken        bool
}

// NewSelector returns a selector for one goroutine.
func NewSelector(table *catalog.Table, env *format.Env) (*Selector, error) {
	s := &Selector{table: table, env: env}
	if list, given := table.Options[format.SourceTableOption]; given {
		for pattern := range strings.SplitSeq(list, ",") {
			pattern = strings.TrimSpace(pattern)
			if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", format.SourceTableOption, list)
			}
			s.patterns = append(s.patterns, pattern)
		}
	}
	return s, nil
}

// Chooses reports whether the table takes only some of the topic's messages.
func (s *Selector) Chooses() bool { return s.patterns != nil }

// TakesFixed is Takes for a name whose parts are Fixed fields.
func (s *Selector) TakesFixed(found *wire.Document, parts []wire.Token) (bool, error) {
	if found == s.layout {
		return s.taken, nil
	}
	var names [3][]byte
	for i, part := range parts {
		names[i] = part.In(found.Layout).Content()
	}
	taken, err := s.Takes(names[:len(parts)]...)
	if found.Matched && err == nil {
		s.layout = found
	}
	return taken, err
}

// Takes reports whether the messages of a source table are this one's. Its name may have empty parts.
func (s *Selector) Takes(parts ...[]byte) (bool, error) {
	s.name, s.layout = s.name[:0], nil
	for _, part := range parts {
		if len(part) > 0 {
			s.name = append(append(s.name, '.'), part...)
		}
	}
	if s.latest != nil && bytes.Equal(s.name, s.latest) {
		return s.taken, nil
	}
	name, named := strings.TrimPrefix(string(s.name), "."), len(parts[len(parts)-1]) > 0
	switch {
	case s.Chooses() && !named:
		return false, sqlerr.New(sqlerr.DataException, "the message does not say which table it is of, as the option %s needs", format.SourceTableOption)
	case s.Chooses():
		s.taken = slices.ContainsFunc(s.patterns, func(pattern string) bool { return endsWith(name, pattern) })
	case !named || s.env.FirstTable.CompareAndSwap(nil, &name) || *s.env.FirstTable.Load() == name:
		s.taken = true
	default:
		return false, mixed("the topic has the changes of both %s and %s", *s.env.FirstTable.Load(), name)
	}
	s.latest = append([]byte{}, s.name...)
	return s.taken, nil
}

func mixed(message string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, message, args...).
		WithHint("The option %s names the source table to take, or with * several.", format.SourceTableOption)
}

// Empties is Takes for a statement that removes every row of a table. Without source_table, the name must be one that rows
// have come from, or the table's own.
func (s *Selector) Empties(database, table []byte) (bool, error) {
	if !s.Chooses() && s.env.FirstTable.Load() == nil && !strings.EqualFold(string(table), s.table.Name) {
		return false, mixed("the source has emptied %s.%s, which may be another table", database, table)
	}
	return s.Takes(database, table)
}

// TakesOnlyLatest reports whether no other source table can be taken than that of the latest message.
func (s *Selector) TakesOnlyLatest() bool {
	return !s.Chooses() || len(s.patterns) == 1 && "."+s.patterns[0] == string(s.latest)
}

// TakesTopic reports whether Debezium names a topic so for a table that is taken. Such a name has no database before a schema.
func (s *Selector) TakesTopic(name string) bool {
	return slices.ContainsFunc(s.patterns, func(pattern string) bool {
		parts := strings.Split(pattern, ".")
		return endsWith(name, strings.Join(parts[max(len(parts)-2, 0):], "."))
	})
}

// endsWith reports whether the last parts of a name match a pattern.
func endsWith(name, pattern string) bool {
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		if matches, _ := path.Match(pattern, name); matches {
			return true
		}
	}
	return false
}
