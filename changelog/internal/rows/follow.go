package rows

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// A table that follows its messages' schema remembers each field with the type that it last had. A message is held against
// that, and not against the columns, so that what ALTER has dropped or retyped stays so. Partitions are read in no order
// against each other, so a field that was added or widened in one may still be missing or narrow in the rest.

// maxColumns is PostgreSQL's limit.
const maxColumns = 1600

// Follow returns a *format.SchemaChange if the table must be altered for the present message, and an error if it cannot be.
func (b *Builder) Follow(record *format.Record) error {
	if !b.follows || b.followedIn == record.Partition+1 {
		return nil
	}
	if b.row == nil || len(b.row.Fields) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the message has no schema for the table's columns to follow").
			WithHint("Declare the columns and leave %s off, or have the producer send schemas.", format.FollowSchemaOption)
	}
	change := &format.SchemaChange{Table: b.table.Clone()}
	table := change.Table
	for _, field := range b.row.Fields {
		if err := b.followField(change, field, record); err != nil {
			return sqlerr.Prefix(err, "column %q", field.Name)
		}
	}
	// A message that lacks one field and brings another is newer than the table, wherever it comes from.
	grows := len(table.Fields) > len(b.table.Fields)
	for i, c := range b.table.Columns {
		if b.row.Member(c.Name) == nil && c.Default == "" && b.knownField(c.Name) >= 0 &&
			(grows && b.table.Fields[b.knownField(c.Name)].Partition != format.Replayed || !b.mayPredate(c.Name, record)) {
			return b.inColumn(i, sqlerr.New(sqlerr.UndefinedColumn, "its field has gone from the schema of the messages").WithHint(rebindHint))
		}
	}
	if len(b.table.Columns) == 0 {
		if err := b.takeKey(table, record); err != nil {
			return err
		}
	}
	if !slices.Equal(table.Fields, b.table.Fields) || change.Widened != nil {
		return change
	}
	b.followedIn = record.Partition + 1
	return nil
}

func (b *Builder) knownField(name string) int {
	return schema.Find(b.table.Fields, func(f catalog.SourceField) string { return f.Name }, name)
}

// mayPredate reports whether a record can be older than the latest change to a field.
func (b *Builder) mayPredate(name string, record *format.Record) bool {
	i := b.knownField(name)
	return i >= 0 && b.table.Fields[i].Partition != format.Always && b.table.Fields[i].Partition != record.Partition
}

func (b *Builder) followField(change *format.SchemaChange, field schema.Field, record *format.Record) error {
	table, is := change.Table, field.ColumnType()
	known := b.knownField(field.Name)
	at := schema.Find(b.table.Columns, func(c catalog.Column) string { return c.Name }, field.Name)
	switch {
	case slices.Contains(marks, field.Name) && at < 0:
		return nil
	case known < 0 && (at >= 0 || len(b.table.Fields) == 0 && len(b.table.Columns) > 0):
		table.Fields = append(table.Fields, catalog.SourceField{Name: field.Name, Type: is, Partition: format.Always})
		return nil
	case known < 0:
		return b.addColumn(table, field, record)
	}
	remembered := &table.Fields[known]
	switch was := remembered.Type; {
	case was == is, at < 0, types.Widens(is, was) && (keepsValues(was, is) || b.mayPredate(field.Name, record)):
	case was.Kind == types.Unknown:
		if remembered.Partition != format.Replayed {
			remembered.Type = is
		}
		if c := table.Columns[at]; types.Widens(c.Type, is) && !types.Widens(is, c.Type) {
			c.Type = is
			change.Widened = append(change.Widened, c)
		}
	case types.Widens(was, is) || types.Widens(was.Base(), is.Base()) && is.Kind == types.Numeric && is.Scale >= was.Scale:
		remembered.Type, remembered.Partition = is, record.Partition
		if c := table.Columns[at]; !types.Widens(is, c.Type) && !c.Type.Is(types.Text) {
			c.Type = wider(c.Type, is)
			change.Widened = append(change.Widened, c)
		}
	default:
		return sqlerr.New(sqlerr.DatatypeMismatch, "its field has changed from type %s to %s, and the rows so far cannot follow that", was, is).
			WithHint("ALTER TABLE can give the column a type for both, such as text, or drop it. " +
				"If the source has changed its old rows too, the table needs a new snapshot.")
	}
	return nil
}

// keepsValues reports whether a source that narrows a type must refuse the values that do not fit, and so changes none.
func keepsValues(was, is types.Type) bool {
	switch was.Kind {
	case types.Int4, types.Int8, types.Text:
		return true
	case types.Numeric:
		return was.HasMod && was.Scale == is.Scale
	}
	return false
}

// wider returns the type of a column that is to hold the values of a field too.
func wider(column, field types.Type) types.Type {
	if types.Widens(column, field) {
		return field
	}
	if column.Kind == types.Numeric && field.Kind == types.Numeric && column.HasMod {
		scale := max(column.Scale, field.Scale)
		digits := max(column.Precision-int32(column.Scale), field.Precision-int32(field.Scale))
		return field.WithMod(int(digits)+int(scale), int(scale))
	}
	return field.Base()
}

// addColumn gives the rows so far the default that the schema has for a field.
func (b *Builder) addColumn(table *catalog.Table, field schema.Field, record *format.Record) error {
	c, partition := catalog.Column{Name: field.Name, Type: field.ColumnType()}, record.Partition
	if len(table.Columns) >= maxColumns {
		return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	} else if field.Name == "" || table.OrdinalOf(field.Name) >= 0 {
		return sqlerr.New(sqlerr.DuplicateColumn, "the schema has no name for this field, or the same for two")
	}
	if value, ok := wire.Parse(field.Default); len(b.table.Columns) == 0 {
		partition = format.Always
	} else if ok && value.Kind != wire.Null {
		options, older := b.Values, column.New(c.Type)
		err := assign.NewConverter(c.Type, options, field.Node).Append(older, value)
		if err == nil && older.Size() > catalog.MaxMissing {
			err = sqlerr.New(sqlerr.ProgramLimitExceeded, "it exceeds %d bytes", catalog.MaxMissing)
		}
		if err != nil {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "the default of the new field cannot be read: %w", err).
				WithHint("Add the column with ALTER TABLE.")
		}
		c.Missing = column.BatchOf(older).Marshal(nil)
	}
	table.AddColumn(c)
	table.Fields = append(table.Fields, catalog.SourceField{Name: c.Name, Type: c.Type, Partition: partition})
	return nil
}

// takeKey gives a new table the key of its messages. A key that is a bare value names no field, and gives none.
func (b *Builder) takeKey(table *catalog.Table, record *format.Record) error {
	names, err := b.keyNames(record)
	for _, name := range names {
		i := schema.Find(table.Columns, func(c catalog.Column) string { return c.Name }, name)
		if strings.EqualFold(name, tableIdentifier) {
			continue
		} else if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "the record's key has the field %q, and its value has not", name).WithHint("Declare the columns.")
		}
		table.Key, table.Columns[i].NotNull = append(table.Key, table.Columns[i].ID), true
	}
	return err
}

func (b *Builder) keyNames(record *format.Record) (names []string, _ error) {
	if b.Key != nil {
		return b.Key(), nil
	} else if len(record.Key) == 0 {
		return nil, nil
	}
	key, _, err := b.readKey(record.Key, record)
	switch {
	case err != nil && (record.Key[0] == '{' || b.keys.avro.Frames(record.Key, record)):
		return nil, inKey(err)
	case err != nil || key.Kind != wire.Object:
	case b.keys.message != nil:
		for _, field := range b.keys.message.Fields {
			names = append(names, field.Name)
		}
	default:
		for name := range key.Members() {
			text, err := name.Text(new([]byte))
			if err != nil {
				return nil, inKey(err)
			}
			names = append(names, string(text))
		}
	}
	return names, nil
}
