package author

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// The field ids of a file of position deletes.
const pathField, positionField = 2147483546, 2147483545

// noteKey is where a data file keeps what its writer wants to know of it later.
const noteKey = datafile.KeyPrefix + "published"

// Field is a column of the table. Its type is one that portable.Iceberg gives.
type Field struct {
	datafile.Label
	Type types.Type
	Doc  string
}

var primitives = map[types.Kind]iceberg.Type{
	types.Bool: iceberg.PrimitiveTypes.Bool, types.Int2: iceberg.PrimitiveTypes.Int32, types.Int4: iceberg.PrimitiveTypes.Int32,
	types.Int8: iceberg.PrimitiveTypes.Int64, types.Float4: iceberg.PrimitiveTypes.Float32, types.Float8: iceberg.PrimitiveTypes.Float64,
	types.Text: iceberg.PrimitiveTypes.String, types.Bytea: iceberg.PrimitiveTypes.Binary, types.Date: iceberg.PrimitiveTypes.Date,
	types.Timestamp: iceberg.PrimitiveTypes.Timestamp, types.TimestampTZ: iceberg.PrimitiveTypes.TimestampTz, types.UUID: iceberg.PrimitiveTypes.UUID,
}

func nestedFields(fields []Field) []iceberg.NestedField {
	nested := make([]iceberg.NestedField, len(fields))
	for i, f := range fields {
		t := primitives[f.Type.Kind]
		if f.Type.Kind == types.Numeric {
			t = iceberg.DecimalTypeOf(int(f.Type.Precision), int(f.Type.Scale))
		}
		if f.Type.IsArray {
			t = &iceberg.ListType{ElementID: int(f.ElementID), Element: t}
		}
		nested[i] = iceberg.NestedField{ID: int(f.ID), Name: f.Name, Type: t, Doc: f.Doc}
	}
	return nested
}

// LastFieldID returns the greatest id that a field has had.
func (t *Table) LastFieldID() int32 { return int32(t.metadata.LastFieldID) }

// File is a data file, or a file of position deletes for one data file.
type File struct{ iceberg.DataFile }

// IsDeletes reports whether the file holds deletes.
func (f File) IsDeletes() bool { return f.ContentType() != iceberg.EntryContentData }

// Target returns the data file whose rows a file of deletes names.
func (f File) Target() string { return string(f.LowerBoundValues()[pathField]) }

// FileWriter makes a file in memory, a column at a time.
type FileWriter struct {
	out    bytes.Buffer
	writer *parquet.Writer
	rows   int

	sizes, counts, nulls, nans map[int]int64
	lower, upper               map[int][]byte
}

// NewFileWriter starts a file of so many rows, which are at least one.
func NewFileWriter(rows int, compression catalog.Compression) *FileWriter {
	w := &FileWriter{
		rows: rows, sizes: map[int]int64{}, counts: map[int]int64{}, nulls: map[int]int64{}, nans: map[int]int64{},
		lower: map[int][]byte{}, upper: map[int][]byte{},
	}
	w.writer = parquet.NewWriter(&w.out, rows, compression)
	return w
}

// Add takes a column, as portable.Iceberg lowers it. Readers disagree on the order of UUIDs, and take bounds on bytes for
// values, so those get no bounds.
func (w *FileWriter) Add(label datafile.Label, v *column.Vector) (err error) {
	if err := w.writer.Add(label, v); err != nil || v.Type.IsArray {
		return err
	}
	s, id := w.writer.Statistics(), int(label.ID)
	w.sizes[id], w.counts[id], w.nulls[id] = s.Size, s.Entries, s.Nulls
	switch kind := v.Type.Kind; {
	case s.Extremes == nil || kind == types.UUID || kind == types.Bytea:
	case kind == types.Text:
		w.lower[id], w.upper[id] = datafile.ShortBounds(s.Extremes)
		w.lower[id], w.upper[id] = append([]byte{}, w.lower[id]...), append([]byte{}, w.upper[id]...)
	case kind == types.Numeric:
		for i, bounds := range []map[int][]byte{w.lower, w.upper} {
			literal := iceberg.DecimalLiteral{Val: decimal128.FromBigInt(s.Extremes.Decimal(i).Big()), Scale: int(v.Type.Scale)}
			if bounds[id], err = literal.MarshalBinary(); err != nil {
				return err
			}
		}
	default:
		if kind == types.Float4 || kind == types.Float8 {
			w.nans[id] = 0
		}
		w.lower[id], w.upper[id] = s.Extremes.Slice(0, 1).Data, s.Extremes.Slice(1, 2).Data
	}
	return nil
}

func (t *Table) putFile(ctx context.Context, w *FileWriter, content iceberg.ManifestEntryContent, suffix string, metadata ...[2]string) (*iceberg.DataFileBuilder, error) {
	if err := w.writer.EndColumns(); err != nil {
		return nil, err
	}
	w.out.Write(w.writer.Footer(metadata...))
	location, err := t.put(ctx, dataFolder, suffix, w.out.Bytes())
	if err != nil {
		return nil, err
	}
	builder, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, content, location, iceberg.ParquetFile, nil, nil, nil, int64(w.rows), int64(w.out.Len()))
	if err != nil {
		return nil, err
	}
	return builder.ColumnSizes(w.sizes).ValueCounts(w.counts).NullValueCounts(w.nulls).NaNValueCounts(w.nans).LowerBoundValues(w.lower).UpperBoundValues(w.upper), nil
}

// PutData stores a data file, with a note in UTF-8 that Note returns.
func (t *Table) PutData(ctx context.Context, w *FileWriter, note string) (File, error) {
	builder, err := t.putFile(ctx, w, iceberg.EntryContentData, ".parquet", [2]string{noteKey, note})
	if err != nil {
		return File{}, err
	}
	return File{builder.Build()}, nil
}

// PutDeletes stores a file that deletes some positions, at least one, of a data file. Its bounds on the path are whole, which
// is how readers find the one file that it applies to.
func (t *Table) PutDeletes(ctx context.Context, target File, positions *roaring.Bitmap, compression catalog.Compression) (File, error) {
	rows, path := int(positions.GetCardinality()), target.FilePath()
	w, numbers := NewFileWriter(rows, compression), column.New(types.Int8.Type())
	for position := range roaring.Values(positions) {
		column.Append(numbers, int64(position))
	}
	paths := column.FromDict(types.Text.Type(), make([]uint32, rows), column.OfStrings(types.Text.Type(), path), nil)
	err := errors.Join(
		w.Add(datafile.Label{Name: "file_path", ID: pathField, Required: true}, paths),
		w.Add(datafile.Label{Name: "pos", ID: positionField, Required: true}, numbers))
	if err != nil {
		return File{}, err
	}
	w.lower[pathField], w.upper[pathField] = []byte(path), []byte(path)
	builder, err := t.putFile(ctx, w, iceberg.EntryContentPosDeletes, ".deletes.parquet")
	if err != nil {
		return File{}, err
	}
	return File{builder.ReferencedDataFile(path).Build()}, nil
}

// IsLost reports whether an error of Note or Positions says that the file is missing or damaged.
func IsLost(err error) bool {
	return errors.Is(err, objstore.ErrGone) || sqlerr.Is(err, sqlerr.DataCorrupted)
}

func objectOf(file File) objstore.Object {
	return objstore.Object{Location: file.FilePath(), Size: file.FileSizeBytes()}
}

// Note returns the note of a data file. Like Positions, it is safe for concurrent use.
func (t *Table) Note(ctx context.Context, file File) (string, error) {
	return parquet.ReadMetadata(ctx, t.Store, objectOf(file), noteKey)
}

// Positions returns the positions that a file deletes.
func (t *Table) Positions(ctx context.Context, file File) (*roaring.Bitmap, error) {
	opened, err := parquet.Open(ctx, t.Store, objectOf(file), nil)
	if err != nil {
		return nil, err
	}
	malformed := t.damaged(file.FilePath(), errors.New("it does not hold the positions that its manifest describes"))
	if fields := opened.Fields(); len(fields) != 2 || !fields[1].Type.Is(types.Int8) || opened.Rows() != file.Count() {
		return nil, malformed
	}
	cursor, err := opened.Open(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	positions, batch := roaring.New(), column.New(types.Int8.Type())
	for first := int64(0); first < opened.Rows(); first += column.BatchRows {
		batch.Reset()
		if err := cursor.Read(batch, first, int(min(opened.Rows()-first, column.BatchRows))); err != nil {
			return nil, err
		}
		for _, position := range column.Values[int64](batch) {
			if position < 0 || position > math.MaxUint32 {
				return nil, malformed
			}
			positions.Add(uint32(position))
		}
	}
	return positions, nil
}
