package segment

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// A model only lays values out in a file and finds them again. Summaries, checksums, row ids that count up, and
// columns that were added or converted later are the same for all models, and none of them deals with those.
var models = map[catalog.Model]model{
	catalog.Columnar: {suffix: ".segment", encode: newColumnarEncoder, footer: readTrailer, decode: newColumnarDecoder},
	catalog.RowWise:  {suffix: ".segment", encode: newRowEncoder, footer: readTrailer, decode: newRowDecoder},
	catalog.Parquet:  parquetFormat.model(".parquet"),
	catalog.ORC:      orcFormat.model(".orc"),
}

type model struct {
	suffix string
	// encode starts a file of some rows of the table.
	encode func(out *output, form Form, table *catalog.Table, rows int) encoder
	// footer finds in a file the bytes that seal gave its encoder. They carry their own checksum.
	footer func(ctx context.Context, f *file) ([]byte, error)
	// decode opens a file, given the layout that its encoder passed to seal. What it keeps must not be scratch memory.
	decode func(ctx context.Context, f *file, layout []byte) (decoder, error)
}

// encoder writes one file, a whole column at a time.
type encoder interface {
	// add writes a column, and returns what the decoder needs to know of it. The vector is valid during the call only. It
	// may have a dictionary, and has NULL flags only if some value is NULL.
	add(id catalog.ColumnID, v *column.Vector, summary *Summary) (description []byte, err error)
	// finish ends the file. It calls seal once, after the last byte that is to have a checksum, and stores the result.
	finish(seal func(layout []byte) (footer []byte)) error
}

// decoder reads one file. It and its readers are safe for concurrent use. They report bytes that make no sense by
// file.damage, pass on the errors of the source unchanged, and neither remember those nor hold a lock while they read.
type decoder interface {
	// column returns a reader of the column that was added at the given place. It reads nothing from the source.
	column(ordinal int, t types.Type, description []byte) (columnReader, error)
}

type columnReader interface {
	// read replaces the content of scratch, a vector of the stored type, with a granule.
	read(ctx context.Context, granule int, scratch *column.Vector) error
	// gather appends the listed rows to dst, in the order given. Rows may repeat.
	gather(ctx context.Context, dst *column.Vector, rows []uint32) error
}

// Form says how a file holds its rows.
type Form struct {
	Model       catalog.Model
	Compression catalog.Compression
	// Hasty, given to Create, lets the writer pass over encodings that are slow to write. A segment's form has it only if
	// the writer did so, and the same rows would take much less room if they were written again without it.
	Hasty bool
}

// FormOf returns the form that a table wants.
func FormOf(table *catalog.Table) Form {
	return Form{Model: table.Storage.Model, Compression: table.Storage.Compression}
}

// Suffix returns the end of the name of a file in this form.
func (f Form) Suffix() string { return models[f.Model].suffix }

// IsSuffix reports whether the names of some model's files end in suffix.
func IsSuffix(suffix string) bool {
	return slices.ContainsFunc(catalog.Models, func(m catalog.Model) bool { return suffix != "" && models[m].suffix == suffix })
}

func (f Form) valid() bool {
	_, known := models[f.Model]
	return known && slices.Contains(f.Model.Compressions(), f.Compression)
}

// Write stores the form.
func (f Form) Write(w *field.Writer) {
	w.Bytes([]byte(f.Model))
	w.Bytes([]byte(f.Compression))
	w.Flag(f.Hasty)
}

// ReadForm is the inverse of Write.
func ReadForm(r *field.Reader) Form {
	f := Form{Model: catalog.Model(r.Bytes()), Compression: catalog.Compression(r.Bytes()), Hasty: r.Flag()}
	if !r.Check(f.valid()) {
		return Form{}
	}
	return f
}
