package warehouse

// A description gives a lake table's columns IDs that agree with the catalog's record of the table, if it has one.
// A column keeps its ID through renames, and through the table being created again if it keeps its name. With another
// type it is another column, so a mirror of the old one never stands in for it.

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
)

// description is a table, with what it was made from.
type description struct {
	table, recorded *catalog.Table
	snapshot        *lake.Snapshot
}

func (s *source) describe(cat *catalog.Catalog, snapshot *lake.Snapshot) *catalog.Table {
	recorded := cmp.Or(cat.NamedIn(s.blank.Database, s.blank.Schema, s.blank.Name), s.blank)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	last := &s.described
	if last.recorded == recorded && last.snapshot == snapshot {
		return last.table
	}
	table := described(recorded, snapshot)
	if reflect.DeepEqual(table, recorded) {
		table = recorded
	} else if reflect.DeepEqual(table, last.table) {
		table = last.table
	}
	*last = description{table, recorded, snapshot}
	return table
}

func described(recorded *catalog.Table, snapshot *lake.Snapshot) *catalog.Table {
	table := recorded.Clone()
	table.Identity, table.Columns = snapshot.Identity, nil
	former := slices.Clone(recorded.Columns)
	for i, c := range former {
		former[i].Field, former[i].Hidden = cmp.Or(fieldOf(recorded, c, snapshot), new(lake.Field)).ID, true
	}
	for _, field := range snapshot.Fields {
		c := catalog.Column{Name: nameOf(field, snapshot), Type: field.Type, Comment: field.Comment, Field: field.ID}
		i := slices.IndexFunc(former, func(was catalog.Column) bool { return was.Field == c.Field && was.Type == c.Type })
		if i < 0 {
			table.AddColumn(c)
			continue
		}
		c.ID = former[i].ID
		table.Columns, former = append(table.Columns, c), slices.Delete(former, i, i+1)
	}
	table.Columns = append(table.Columns, former...)
	return table
}

// fieldOf returns the field that a column of a table stands for in a snapshot, or nil.
func fieldOf(table *catalog.Table, c catalog.Column, snapshot *lake.Snapshot) *lake.Field {
	i := slices.IndexFunc(snapshot.Fields, func(f lake.Field) bool {
		if table.Identity == snapshot.Identity {
			return f.ID == c.Field
		}
		return nameOf(f, snapshot) == c.Name
	})
	if i < 0 {
		return nil
	}
	return &snapshot.Fields[i]
}

// nameOf cuts a field's name as SQL cuts an identifier, so that a query can name it, unless another starts the same.
func nameOf(field lake.Field, snapshot *lake.Snapshot) string {
	const longestName = 63
	if len(field.Name) <= longestName {
		return field.Name
	}
	name := strings.ToValidUTF8(field.Name[:longestName], "")
	if slices.ContainsFunc(snapshot.Fields, func(other lake.Field) bool { return other.ID != field.ID && strings.HasPrefix(other.Name, name) }) {
		return field.Name
	}
	return name
}
