package iceberg

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// run is a data file in a snapshot.
type run struct {
	snapshot *snapshot
	entry    *entry
	index    *deleteIndex

	once        sync.Once
	deletesName string
}

func (r *run) Name() string  { return r.entry.path }
func (r *run) Bytes() int64  { return r.entry.size }
func (r *run) Stored() int64 { return r.entry.rows }

func (r *run) Bounds(id catalog.ColumnID) *scan.Bounds {
	if c := r.snapshot.columns[id]; c != nil {
		return r.entry.bounds(c)
	}
	return nil
}

func (r *run) Content(columns []catalog.ColumnID) string {
	content := append(strconv.AppendInt(nil, r.entry.size, 10), ' ')
	content = append(content, r.entry.partition.key...)
	for _, id := range columns {
		if c := r.snapshot.columns[id]; c != nil {
			content = append(append(content, ' '), c.content...)
		}
	}
	return string(content)
}

func (r *run) Deletes() string {
	r.once.Do(func() { r.deletesName = r.index.find(r.entry).name() })
	return r.deletesName
}

func (r *run) Open(ctx context.Context) (lake.RunReader, error) {
	file, err := r.snapshot.open(ctx, r.entry)
	if err != nil {
		return nil, err
	}
	return runReader{r, file}, nil
}

type runReader struct {
	*run
	file *openFile
}

func (r runReader) Groups() []int64 { return r.file.Groups() }

func (r runReader) Type(id catalog.ColumnID) types.Type {
	if c := r.snapshot.columns[id]; c != nil {
		return c.wanted.Type
	}
	return types.Type{}
}

func (r runReader) Deleted(ctx context.Context) (*lake.Positions, error) {
	if r.Deletes() == "" {
		return nil, nil
	}
	s := r.snapshot
	return lake.Load(ctx, s.cache, s.store, s.locate(r.entry.path)+"\x00"+r.Deletes(), func() (*lake.Positions, int, error) {
		deleted, err := s.deleted(ctx, r.file, r.index.find(r.entry))
		if err != nil {
			return nil, 0, err
		}
		return deleted, int(deleted.GetSizeInBytes()), nil
	})
}

func (r runReader) Zones(ctx context.Context, id catalog.ColumnID, fine bool) (*datafile.Zones, error) {
	c := r.snapshot.columns[id]
	if c == nil || c.wanted.Shape != datafile.Scalar || r.entry.partition.constant(c) != nil {
		return nil, nil
	}
	at := r.file.find(c)
	if at < 0 {
		return nil, nil
	}
	zones, err := r.file.Zones(ctx, at, fine)
	return datafile.ConvertZones(zones, c.wanted.Type), err
}

func (r runReader) Column(ctx context.Context, id catalog.ColumnID) (datafile.Cursor, error) {
	c := r.snapshot.columns[id]
	if c == nil {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the Iceberg table of %s has no field %d", r.entry.path, id)
	}
	return r.file.column(ctx, c)
}

// openFile is a file of data or deletes, whose fields all have ids.
type openFile struct {
	datafile.File
	entry  *entry
	fields []datafile.Field
}

func (s *snapshot) open(ctx context.Context, e *entry) (*openFile, error) {
	file, err := s.cache.File(ctx, s.store, s.object(e), e.format)
	if err != nil {
		return nil, err
	}
	if file.Rows() != e.rows {
		return nil, damaged("%s has %d rows, and its Iceberg manifest says %d", e.path, file.Rows(), e.rows)
	}
	fields := file.Fields()
	if !slices.ContainsFunc(fields, func(f datafile.Field) bool { return f.ID >= 0 }) {
		if s.mapping == nil {
			return nil, sqlerr.Unsupported("%s, an Iceberg file with no field ids and no name mapping,", e.path).
				WithHint("Set the table property %s.", mappingProperty)
		}
		fields = s.mapping.apply(datafile.Row, fields)
	}
	return &openFile{File: file, entry: e, fields: fields}, nil
}

// find returns the place of a column among the file's fields, or -1.
func (f *openFile) find(c *tableColumn) int {
	if c.Type.name == unknownType {
		return -1
	}
	return slices.IndexFunc(f.fields, func(stored datafile.Field) bool { return stored.ID == c.ID })
}

func (f *openFile) column(ctx context.Context, c *tableColumn) (datafile.Cursor, error) {
	if c.wanted.Unsupported != "" {
		return nil, sqlerr.Unsupported("the Iceberg type %s of column %q", c.wanted.Unsupported, c.Name)
	}
	if value := f.entry.partition.constant(c); value != nil {
		return datafile.Constant(value), nil
	}
	at := f.find(c)
	if at < 0 {
		value, err := c.initialValue()
		if err != nil {
			return nil, err
		}
		return datafile.Constant(value), nil
	}
	if member := c.missingDefault(f.fields[at]); member != nil {
		return nil, sqlerr.Unsupported("the initial default of %q, within the Iceberg column %q,", member.Name, c.Name)
	}
	cursor, err := f.Open(ctx, at)
	if err != nil {
		return nil, err
	}
	return datafile.Reshaped(cursor, f.fields[at], c.wanted), nil
}

// scan visits some columns of all the file's rows, a batch at a time, with the position of each batch.
func (f *openFile) scan(ctx context.Context, columns []*tableColumn, visit func(first int64, rows *column.Batch)) error {
	cursors, scratch := make([]datafile.Cursor, len(columns)), make([]*column.Vector, len(columns))
	for i, c := range columns {
		cursor, err := f.column(ctx, c)
		if err != nil {
			return err
		}
		defer cursor.Close()
		datafile.Prefetch(cursor, 0, f.Rows())
		cursors[i], scratch[i] = cursor, column.New(c.wanted.Type)
	}
	rows := &column.Batch{Columns: make([]*column.Vector, len(columns))}
	for first := int64(0); first < f.Rows(); first += column.BatchRows {
		err := ctx.Err()
		rows.Rows = int(min(column.BatchRows, f.Rows()-first))
		for i := 0; i < len(cursors) && err == nil; i++ {
			rows.Columns[i], err = datafile.View(cursors[i], scratch[i], first, rows.Rows)
		}
		if err != nil {
			return err
		}
		visit(first, rows)
	}
	return nil
}
