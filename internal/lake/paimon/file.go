// A column is found in a file by its field id: the file's own schema gives the name and type that it had then.

package paimon

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// keyPrefix starts the names of the copies of key columns, which thin files lack.
const keyPrefix = "_KEY_"

// file is a data file of a view.
type file struct {
	*fileMeta
	entry     *entry
	view      *view
	schema    *schema
	partition *partition
	deletions *deletionVector
}

func (v *view) newFile(ctx context.Context, e *entry, p *partition) (*file, error) {
	if !isFileName(e.File.Name) || e.File.Rows < 0 || e.File.Rows > math.MaxInt64/4 {
		return nil, corrupt("a manifest lists the file %q, of %d rows", e.File.Name, e.File.Rows)
	}
	s, err := v.lineage.schema(ctx, e.File.SchemaID)
	return &file{fileMeta: &e.File, entry: e, view: v, schema: s, partition: p}, err
}

func (f *file) isBlob() bool   { return strings.HasSuffix(f.Name, ".blob") }
func (f *file) isVector() bool { return strings.Contains(f.Name, ".vector.") }

// mayRetract reports whether the file may hold rows that delete others.
func (f *file) mayRetract() bool {
	return f.view.engine != nil && (f.Retractions == nil || *f.Retractions != 0)
}

func (f *file) object() objstore.Object {
	if f.ExternalPath != nil {
		return objstore.Object{Location: *f.ExternalPath, Size: f.Size}
	}
	return objstore.Object{Location: objstore.Join(f.view.bucketFolder(f.partition, f.entry.Bucket), f.Name), Size: f.Size}
}

func (f *file) footer(ctx context.Context) (datafile.File, error) {
	footer, err := f.view.cache.File(ctx, f.view.store, f.object(), strings.TrimPrefix(path.Ext(f.Name), "."))
	if err == nil && footer.Rows() != f.Rows {
		return nil, corrupt("%s has %d rows, and its manifest says %d", f.object().Location, footer.Rows(), f.Rows)
	}
	return footer, err
}

// stored returns a field as it was when the file was written, or nil if the file does not hold it.
func (f *file) stored(want *field) *field {
	stored := f.schema.byID[want.ID]
	if stored == nil || f.Columns != nil && !slices.Contains(*f.Columns, stored.Name) {
		return nil
	}
	return stored
}

// locate returns the number of a field's column in the file, or -1.
func (f *file) locate(footer datafile.File, stored *field) int {
	find := func(name string) int {
		return slices.IndexFunc(footer.Fields(), func(f datafile.Field) bool { return f.Name == name })
	}
	if slices.Contains(f.schema.key, stored) {
		if i := find(keyPrefix + stored.Name); i >= 0 {
			return i
		}
	}
	return find(stored.Name)
}

// column opens a field of the view, or one of Paimon's own.
func (f *file) column(ctx context.Context, want *field) (datafile.Cursor, error) {
	if b := f.partitionBounds(want); b != nil {
		return datafile.Constant(b.Min), nil
	}
	stored := f.stored(want)
	switch {
	case want == kindField && !f.mayRetract():
		return datafile.Constant(column.Of(want.Type.sql(), int32(insert))), nil
	case want.ID >= rowIDField.ID:
		stored = want
	case stored == nil:
		return datafile.Constant(column.Null(want.Type.sql())), nil
	}
	footer, err := f.footer(ctx)
	if err != nil {
		return nil, err
	}
	i := f.locate(footer, stored)
	if f.view.engine == nil && stored.ID >= rowIDField.ID {
		return f.trackingColumn(ctx, footer, i, want)
	}
	if i < 0 {
		return nil, corrupt("%s lacks the column %q", f.object().Location, stored.Name)
	}
	cursor, err := openCast(ctx, footer, i, stored, want)
	if err != nil {
		return nil, sqlerr.Prefix(err, "column %q of %s", want.Name, f.object().Location)
	}
	if want.Type.root == "BLOB" && !f.view.schema.enabled("blob-as-descriptor") {
		cursor = f.view.followDescriptors(ctx, cursor)
	}
	return cursor, nil
}

// zones describes a field in each row group or page, or returns nil.
func (f *file) zones(ctx context.Context, want *field, fine bool) (*datafile.Zones, error) {
	stored := f.stored(want)
	if stored == nil || want.Type.root == "BLOB" || f.partitionBounds(want) != nil {
		return nil, nil
	}
	footer, err := f.footer(ctx)
	if err != nil {
		return nil, err
	}
	i := f.locate(footer, stored)
	keepsOrder := stored.Type.sql().Kind == want.Type.sql().Kind || stored.Type.isInteger() && want.Type.isInteger()
	if i < 0 || !keepsOrder || !castsAlike(stored.Type, want.Type) || isMillis(footer.Fields()[i], stored.Type) {
		return nil, nil
	}
	zones, err := footer.Zones(ctx, i, fine)
	return datafile.ConvertZones(zones, want.Type.sql()), err
}

// trackingColumn opens _ROW_ID or _SEQUENCE_NUMBER. The file's value counts if it has one, and else the manifest's.
func (f *file) trackingColumn(ctx context.Context, footer datafile.File, i int, want *field) (_ datafile.Cursor, err error) {
	c := &trackingCursor{Cursor: datafile.Constant(column.Null(want.Type.sql())), base: &f.MaxSequence}
	if want == rowIDField {
		c.base, c.step = f.FirstRowID, 1
	}
	if i >= 0 {
		c.Cursor, err = openCast(ctx, footer, i, want, want)
	}
	return c, err
}

// trackingCursor replaces the NULL at each position by base + step × position.
type trackingCursor struct {
	datafile.Cursor
	base *int64
	step int64
}

func (c *trackingCursor) Read(dst *column.Vector, first int64, n int) error {
	return c.Gather(dst, appendRange(nil, first, n))
}

func (c *trackingCursor) Gather(dst *column.Vector, rows []int64) error {
	start := dst.Len()
	if err := c.Cursor.Gather(dst, rows); err != nil || c.base == nil {
		return err
	}
	values := column.Values[int64](dst)
	for i, row := range rows {
		if dst.IsNull(start + i) {
			values[start+i], dst.Nulls[start+i] = *c.base+c.step*row, false
		}
	}
	return nil
}

func appendRange(rows []int64, first int64, n int) []int64 {
	rows = slices.Grow(rows, n)
	for i := range int64(n) {
		rows = append(rows, first+i)
	}
	return rows
}
