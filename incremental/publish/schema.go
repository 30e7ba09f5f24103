package publish

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/iceberg/author"
	"github.com/tarndb/tarn/internal/lake/portable"
	"github.com/tarndb/tarn/internal/types"
)

// mappingProperty is the property of the Iceberg table that holds its mapping, as JSON.
const mappingProperty = "tarn.columns"

// mapping ties the fields of an Iceberg table to the columns of a table.
type mapping struct {
	Table   catalog.ID     `json:"table"`
	Columns []mappedColumn `json:"columns"`
}

type mappedColumn struct {
	ID   catalog.ColumnID `json:"id"`
	Name string           `json:"name"`
	Type types.Type       `json:"type"`
	// Field is the id of the field. That of its elements is the next.
	Field int32 `json:"field"`
	// Older is a hash of the value that rows from before the column have, or 0 for NULL.
	Older   uint64 `json:"older,omitempty"`
	Comment uint64 `json:"comment,omitempty"`
}

func (m mapping) String() string {
	data, _ := json.Marshal(m) // Numbers and strings always marshal.
	return string(data)
}

// follow returns the mapping for a table's present columns, and those of them whose fields are new, with ids above last. A
// column keeps its field if the values that were published under that are still its values.
func (m mapping) follow(def *catalog.Table, last int32) (next mapping, added []mappedColumn) {
	next.Table = def.ID
	for _, c := range def.Visible() {
		mapped := mappedColumn{ID: c.ID, Name: c.Name, Type: c.Type, Older: olderValueHash(c)}
		if c.Comment != "" {
			mapped.Comment = xxh3.HashString(c.Comment)
		}
		i := slices.IndexFunc(m.Columns, func(was mappedColumn) bool { return was.ID == c.ID })
		if i >= 0 && m.Table == def.ID && m.Columns[i].Older == mapped.Older && promotes(m.Columns[i].Type, c.Type) {
			mapped.Field = m.Columns[i].Field
		} else {
			if mapped.Field, last = last+1, last+1; portable.Iceberg.Type(c.Type).IsArray {
				last++
			}
			added = append(added, mapped)
		}
		next.Columns = append(next.Columns, mapped)
	}
	return next, added
}

func olderValueHash(c catalog.Column) uint64 {
	if len(c.Missing) == 0 {
		return 0
	}
	value := column.BatchOf(column.Null(c.Type))
	if _, err := value.Unmarshal(c.Missing); err != nil || value.Rows != 1 {
		return xxh3.Hash(c.Missing) | 1
	} else if value.Columns[0].IsNull(0) {
		return 0
	}
	return xxh3.Hash(codec.TextEncoder(c.Type, time.UTC)(nil, value.Columns[0], 0)) | 1
}

// promotes reports whether Iceberg reads files with a column of one type as tarn reads its rows once it has another.
func promotes(from, to types.Type) bool {
	was, is := portable.Iceberg.Type(from), portable.Iceberg.Type(to)
	isInteger := func(k types.Kind) bool { return k == types.Int2 || k == types.Int4 || k == types.Int8 }
	switch {
	case from == to:
		return true
	case !types.Widens(from, to):
		return false
	case was.Kind == types.Text:
		return from.Elem().Layout() == types.LayoutBytes
	case was.Kind == types.Numeric:
		return is.Kind == types.Numeric && was.Scale == is.Scale
	}
	return was.Kind == is.Kind || isInteger(was.Kind) && isInteger(is.Kind) || was.Kind == types.Float4 && is.Kind == types.Float8
}

func (c mappedColumn) label() datafile.Label {
	return datafile.Label{Name: c.Name, ID: c.Field, ElementID: c.Field + 1}
}

func (m mapping) fields(def *catalog.Table) []author.Field {
	fields := make([]author.Field, len(m.Columns))
	for i, c := range m.Columns {
		fields[i] = author.Field{Label: c.label(), Type: portable.Iceberg.Type(c.Type), Doc: def.Column(c.ID).Comment}
	}
	return fields
}
