package rows

import (
	"cmp"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

// marks lists the fields that Debezium's flattening can add to a row, and that say what to do with it.
var marks = []string{"__deleted", "__op", "__db", "__schema", "__table", "__source_db", "__source_schema", "__source_table"}

// The places of the marks among a stream's extra members, and then those of an envelope's fields.
const (
	deletedMark = iota
	opMark
	nameMarks
	sourceNameMarks = nameMarks + 3
	opField         = sourceNameMarks + 3
	afterField      = opField + 1
)

// Stream applies messages that are rows: plain ones, or change events that Debezium has flattened.
type Stream struct {
	*Flat
	Selector *Selector
	// doubtful lists the columns that have no placeholder, and so may arrive as null when they are unchanged.
	doubtful []int
	// flattened says that all rows are Debezium's, with marks or without.
	flattened bool
}

// NewStream returns a stream for one goroutine.
func NewStream(table *catalog.Table, env *format.Env, dialect Dialect) (*Stream, error) {
	b, err := NewBuilder(table, env, dialect)
	if err != nil {
		return nil, err
	}
	s := &Stream{flattened: dialect.Placeholders}
	if s.Flat, err = NewFlat(b, append(marks[:len(marks):len(marks)], "op", "after")...); err != nil {
		return nil, err
	}
	if s.Selector, err = NewSelector(table, env); err != nil {
		return nil, err
	}
	s.doubtful, err = doubtfulColumns(table)
	return s, err
}

// InEnvelope reports whether the object that was last read looks like a change event around a row.
func (s *Stream) InEnvelope() bool {
	return s.Extra(opField).IsString() && (!s.IsColumn(opField) || s.Extra(afterField).Kind != wire.Absent && !s.IsColumn(afterField))
}

// HasAfter reports whether the object that was last read has a member "after".
func (s *Stream) HasAfter() bool { return s.Extra(afterField).Kind != wire.Absent }

// Apply applies the object that was last read. A table that has a column for a mark keeps it, and does not act on it.
func (s *Stream) Apply(dst *format.Changes, record *format.Record, row Object) error {
	deleted, op := s.Extra(deletedMark), s.Extra(opMark).Content()
	s.Placeholders = s.flattened || deleted.Kind != wire.Absent || op != nil
	if s.Placeholders || s.Selector.Chooses() {
		if taken, err := s.takes(record); !taken {
			return err
		}
	}
	if err := s.Follow(record); err != nil {
		return err
	} else if !s.Placeholders || s.IsColumn(deletedMark) || s.IsColumn(opMark) && !s.Keyed() {
		return s.Upsert(dst, record, row)
	}
	switch {
	case deleted.IsTrue() || string(op) == "d":
		return s.DeleteOrMove(dst, record, row)
	case string(op) == "u" && !s.Keyed():
		return sqlerr.New(sqlerr.DataException, "a flattened update does not say which row it replaces, as a table with no primary key needs").
			WithHint("Make the table with the source's PRIMARY KEY, or take ExtractNewRecordState out of the connector.")
	}
	err := s.Upsert(dst, record, row)
	if err == nil && string(op) != "c" && string(op) != "r" {
		s.NoteDoubts(dst, Object{}, row)
	}
	return err
}

// takes finds the source table of a row in its marks, or else in its key or the name of its schema.
func (s *Stream) takes(record *format.Record) (bool, error) {
	part := func(i int) []byte {
		if name := s.Extra(nameMarks + i).Content(); name != nil {
			return name
		}
		return s.Extra(sourceNameMarks + i).Content()
	}
	if table := part(2); table != nil || !s.Selector.Chooses() {
		return s.Selector.Takes(part(0), part(1), table)
	}
	name, err := s.TableInKey(record)
	if err != nil || name != nil {
		return err == nil && s.Selector.TakesTopic(string(name)), err
	} else if s.message != nil {
		name = []byte(strings.TrimSuffix(s.message.Name, ".Value"))
	}
	return s.Selector.Takes(name)
}

// DeleteOrMove is Delete for an event of Debezium, which may be the first half of a change of key.
func (b *Builder) DeleteOrMove(dst *format.Changes, record *format.Record, row Object) error {
	if err := b.Delete(dst, record, row); err != nil {
		return err
	}
	if newKey := record.Header("__debezium.newkey"); newKey != nil {
		b.NoteMove(dst, Object{}, newKey)
	}
	return nil
}

// Tombstone deletes the row that a record with no value names. If the record repeats a delete, that must have done the
// work wherever the key does not say which table or row it is of.
func (s *Stream) Tombstone(dst *format.Changes, record *format.Record, repeats bool) error {
	if !s.Keyed() {
		return nil
	}
	var err error
	if s.Selector.Chooses() {
		var name []byte
		if name, err = s.TableInKey(record); err != nil {
			return err
		} else if taken := s.Selector.TakesTopic(cmp.Or(string(name), s.table.Options["topic"])); name != nil && !taken {
			return nil
		} else if !taken {
			err = sqlerr.New(sqlerr.NotNullViolation, "the key of the delete does not say which table it is of")
		}
	}
	if err == nil {
		err = s.DeleteOrMove(dst, record, Object{})
	}
	switch {
	case !repeats || !sqlerr.Is(err, sqlerr.NotNullViolation):
		return err
	case record.MayLackDelete:
		return sqlerr.Prefix(err, "compaction has left only the tombstone of a delete").
			WithHint("ALTER TABLE ... RESYNC makes an exact copy again. With the source's PRIMARY KEY, a table never needs that.")
	}
	dst.Cut(record.Offset)
	return nil
}
