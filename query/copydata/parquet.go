package copydata

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

func (f *rowFile) openParquet(ctx context.Context) (file datafile.File, names []string, err error) {
	if file, err = parquet.OpenReader(ctx, "the file", f.File, f.size); err != nil {
		return nil, nil, err
	}
	for _, field := range file.Fields() {
		names = append(names, field.Name)
	}
	return file, names, nil
}

// eachBatch visits the rows of some fields, in their own types. A field of -1 has no vector.
func eachBatch(ctx context.Context, file datafile.File, fields []int, visit func(first int64, batch *column.Batch) error) (err error) {
	defer datafile.CatchLimit(&err)
	cursors, batch := make([]datafile.Cursor, len(fields)), &column.Batch{Columns: make([]*column.Vector, len(fields))}
	for i, at := range fields {
		if at < 0 {
			continue
		}
		field := file.Fields()[at]
		if field.Unsupported != "" {
			return sqlerr.Unsupported("the type %s of field %q", field.Unsupported, field.Name)
		} else if cursors[i], err = file.Open(ctx, at); err != nil {
			return err
		}
		defer cursors[i].Close()
		batch.Columns[i] = column.New(field.Type)
	}
	for first := int64(0); first < file.Rows() && err == nil; first += int64(batch.Rows) {
		batch.Rows, err = int(min(file.Rows()-first, column.BatchRows)), ctx.Err()
		for i, cursor := range cursors {
			if cursor != nil && err == nil {
				batch.Columns[i].Reset()
				err = cursor.Read(batch.Columns[i], first, batch.Rows)
			}
		}
		if err == nil {
			err = visit(first, batch)
		}
	}
	return err
}

// loadParquet takes a field of another type than its column as it would the same value in JSON.
func (r *Reader) loadParquet(ctx context.Context, f *rowFile, emit Rows) error {
	file, names, err := f.openParquet(ctx)
	if err != nil {
		return err
	}
	// An index that pandas saves is no field of the user's.
	if i := slices.Index(names, "__index_level_0__"); i >= 0 && !slices.Contains(r.Format.names, names[i]) {
		names[i] = ""
	}
	sources, absent, err := r.bindFields(f, names)
	if err != nil {
		return err
	}
	var text []byte
	converters, rows := r.converters(), column.NewBatch(r.Types)
	return eachBatch(ctx, file, sources, func(first int64, batch *column.Batch) error {
		r.place = func(row int) string { return fmt.Sprintf("COPY %s, row %d", r.Table, first+int64(row)+1) }
		rows.Reset()
		for i, src := range batch.Columns {
			dst := rows.Columns[i]
			if src == nil {
				dst.AppendRepeat(column.Null(dst.Type), 0, batch.Rows)
				continue
			} else if types.Widens(src.Type, dst.Type) {
				if err := datafile.Convert(dst, src); err != nil {
					return r.inValue(err, dst.Len(), i)
				}
				continue
			}
			encode := wire.Encoder(src.Type)
			for row := range batch.Rows {
				var err error
				switch {
				case src.IsNull(row):
					dst.AppendNull()
				case assign.IsString(src.Type) && !dst.Type.Is(types.Bytea), src.Type.Is(types.Bytea) && assign.IsString(dst.Type), src.Type.Is(types.JSONB) && dst.Type.Is(types.JSON):
					err = codec.ParseTextAt(dst, view(src.Bytes(row)), r.Zone, r.Now)
				case assign.IsString(src.Type):
					dst.AppendBytes(src.Bytes(row))
				default:
					text = plainJSON(text[:0], encode, src, row)
					value, _ := wire.Parse(text)
					err = converters[i].Append(dst, value)
				}
				if err != nil {
					return r.inValue(err, row, i)
				}
			}
		}
		rows.Rows = batch.Rows
		return emit(rows, absent)
	})
}

// plainJSON appends a value, with a document as itself and not in a string.
func plainJSON(dst []byte, encode codec.Encoder, v *column.Vector, row int) []byte {
	if !v.IsNull(row) && (v.Type.Is(types.JSONB) || v.Type.Is(types.JSON)) {
		return append(dst, v.Bytes(row)...)
	}
	return wire.AppendNullable(dst, encode, v, row)
}
