package files

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

type unit struct {
	lake.Unit
	run *run
}

// Fetch first checks the file's version, since pages that are cached would not show that it has been replaced.
func (u unit) Fetch(ctx context.Context, locators [][]byte, columns []catalog.ColumnID, dst *column.Batch) error {
	listed := u.run.object
	found, err := u.run.store.Stat(ctx, listed.Location)
	if err != nil {
		return err
	}
	if found.Version != listed.Version {
		return sqlerr.New(sqlerr.IOError, "%s has been replaced: %w", listed.Location, objstore.ErrGone)
	}
	return u.Unit.Fetch(ctx, locators, columns, dst)
}

// run is a file under a snapshot's schema.
type run struct {
	*warehouse
	*file
	schema *schema
}

func (r *run) Name() string    { return r.name }
func (r *run) Bytes() int64    { return r.object.Size }
func (r *run) Stored() int64   { return r.rows }
func (r *run) Deletes() string { return "" }

func (r *run) Type(id catalog.ColumnID) types.Type { return r.schema.byID[id].Type }

// Content names only the columns, since the unit's name settles their values.
func (r *run) Content(columns []catalog.ColumnID) string {
	var content strings.Builder
	for _, id := range columns {
		if field := r.schema.byID[id]; field != nil {
			fmt.Fprintf(&content, "%q %s ", field.Name, field.Type)
		}
	}
	return content.String()
}

// numberOf returns a column's place in the file, if it has values there.
func (r *run) numberOf(field *lake.Field) (int, bool) {
	n, ok := r.layout.numbers[field.Name]
	return n, ok && (field.Unsupported != "" || r.layout.fields[n].Type != types.Unknown.Type())
}

// constant returns the value of a column that the file lacks: what a folder says, or NULL.
func (r *run) constant(field *lake.Field) (*column.Vector, error) {
	for _, p := range r.partitions {
		if p.key == field.Name && p.value != nullPartition {
			value := column.New(field.Type)
			if err := datafile.Convert(value, column.OfStrings(types.Text.Type(), p.value)); err != nil {
				return nil, sqlerr.Prefix(err, "column %q in the folders of %s", p.key, r.object.Location)
			}
			return value, nil
		}
	}
	return column.Null(field.Type), nil
}

func (r *run) Bounds(id catalog.ColumnID) *scan.Bounds {
	field := r.schema.byID[id]
	if field == nil {
		return nil
	}
	if _, isStored := r.numberOf(field); isStored {
		return nil
	}
	value, err := r.constant(field)
	if err != nil {
		return nil // reading the column reports it
	}
	return &scan.Bounds{Min: value, Max: value, HasNulls: []bool{value.IsNull(0)}}
}

func (r *run) Open(ctx context.Context) (lake.RunReader, error) {
	footer, err := r.cache.File(ctx, r.store, r.object, r.format)
	if err != nil {
		return nil, err
	}
	return reader{r, footer}, nil
}

type reader struct {
	*run
	footer datafile.File
}

func (r reader) Groups() []int64 { return r.footer.Groups() }

func (reader) Deleted(context.Context) (*lake.Positions, error) { return nil, nil }

func (r reader) Zones(ctx context.Context, id catalog.ColumnID, fine bool) (*datafile.Zones, error) {
	field := r.schema.byID[id]
	if field == nil {
		return nil, nil
	}
	n, isStored := r.numberOf(field)
	if !isStored {
		return nil, nil
	}
	zones, err := r.footer.Zones(ctx, n, fine)
	if countsJulianDays(r.footer, field.Type) {
		zones = gregorianZones(zones)
	}
	return datafile.ConvertZones(zones, field.Type), err
}

func (r reader) Column(ctx context.Context, id catalog.ColumnID) (datafile.Cursor, error) {
	field := r.schema.byID[id]
	if field == nil {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "no file of the table of %s has the column any more", r.object.Location)
	}
	n, isStored := r.numberOf(field)
	if !isStored {
		value, err := r.constant(field)
		return datafile.Constant(value), err
	}
	cursor, err := r.footer.Open(ctx, n)
	if err != nil {
		return nil, err
	}
	if stored := r.layout.fields[n].Type; countsJulianDays(r.footer, stored) {
		cursor = datafile.Mapped(cursor, stored, appendGregorian)
	}
	return datafile.Converted(cursor, r.layout.fields[n].Type, field.Type), nil
}
