package ddl

import (
	"encoding/csv"
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// indexProperty is a table option that stands for some indexes. The two always agree: setting the option replaces the
// indexes, and dropping an index or renaming its column rewrites the option.
type indexProperty struct {
	// read returns the indexes, without names, that a value of the option asks for.
	read func(table *catalog.Table, value string) ([]catalog.Index, error)
	// spell is the inverse of read, for one index or more.
	spell func(table *catalog.Table, indexes []catalog.Index) (string, error)
}

// indexProperties has the options that catalog.CheckOptions lets pass for this purpose.
var indexProperties = map[string]indexProperty{
	"bitmap_columns": {readBitmapColumns, spellBitmapColumns},
	"vectors":        {readVectors, spellVectors},
}

// followProperties makes a new or altered table's indexes agree with its options.
func (e *Env) followProperties(table *catalog.Table) (err error) {
	old := e.catalog().Table(table.ID)
	for _, name := range slices.Sorted(maps.Keys(indexProperties)) {
		switch {
		case old == nil || old.Options[name] != table.Options[name]:
			err = e.applyProperty(table, name)
		case !slices.Equal(indexedNames(old, name), indexedNames(table, name)):
			err = respell(table, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyProperty replaces the indexes of a property. One that stays on its column keeps its name and what was built.
func (e *Env) applyProperty(table *catalog.Table, name string) (err error) {
	var wanted []catalog.Index
	if value := table.Options[name]; value != "" {
		if wanted, err = indexProperties[name].read(table, value); err != nil {
			return sqlerr.Prefix(err, "option %s", name)
		}
	}
	earlier := indexesFrom(table, name)
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index catalog.Index) bool { return index.Property == name })
	for _, index := range wanted {
		if i := slices.IndexFunc(earlier, func(was catalog.Index) bool { return slices.Equal(was.Columns, index.Columns) }); i >= 0 {
			index.Name, index.Generation = earlier[i].Name, earlier[i].Generation
		}
		index.Property = name
		if err := e.addIndex(table, index); err != nil {
			return sqlerr.Prefix(err, "option %s", name)
		}
	}
	return nil
}

// respell rewrites a property, if name is one, from the indexes that the table now has.
func respell(table *catalog.Table, name string) (err error) {
	property, ok := indexProperties[name]
	if !ok {
		return nil
	}
	if indexes := indexesFrom(table, name); indexes != nil {
		table.Options[name], err = property.spell(table, indexes)
	} else {
		delete(table.Options, name)
	}
	return err
}

func indexesFrom(table *catalog.Table, property string) (indexes []catalog.Index) {
	for _, index := range table.Indexes {
		if index.Property == property {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func indexedNames(table *catalog.Table, property string) (names []string) {
	for _, index := range indexesFrom(table, property) {
		names = append(names, table.Column(index.Columns[0]).Name)
	}
	return names
}

// readBitmapColumns reads a list like a,b:on,c:off,"D". An array gets a multivalue index.
func readBitmapColumns(table *catalog.Table, value string) (indexes []catalog.Index, _ error) {
	// A switch after a quoted name moves inside the quotes, which makes the list a line of CSV.
	reader := csv.NewReader(strings.NewReader(strings.NewReplacer(`":on`, `:on"`, `":off`, `:off"`).Replace(value)))
	reader.TrimLeadingSpace = true
	items, err := reader.Read()
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a list of columns", value)
	}
	for _, item := range items {
		name, off := strings.CutSuffix(strings.TrimSuffix(strings.TrimSpace(item), ":on"), ":off")
		if table.OrdinalOf(name) < 0 {
			name = strings.ToLower(name)
		}
		i, err := ordinalOf(table, name)
		if err != nil {
			return nil, err
		}
		index := catalog.Index{Method: catalog.Bitmap, Columns: []catalog.ColumnID{table.Columns[i].ID}}
		if table.Columns[i].Type.IsArray {
			index.Method = catalog.Multivalue
		}
		if !off && !slices.ContainsFunc(indexes, func(other catalog.Index) bool { return other.Columns[0] == index.Columns[0] }) {
			indexes = append(indexes, index)
		}
	}
	return indexes, nil
}

func spellBitmapColumns(table *catalog.Table, _ []catalog.Index) (string, error) {
	var text strings.Builder
	err := csv.NewWriter(&text).WriteAll([][]string{indexedNames(table, "bitmap_columns")})
	return strings.TrimSuffix(text.String(), "\n"), err
}
