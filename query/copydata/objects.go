package copydata

import (
	"context"
	"os"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

// Objects is the rows of a file as JSON objects, for a reader that knows the types of their fields when the file does not.
type Objects struct {
	// Rows counts them.
	Rows int64
	// Each visits them in order. An object is valid only during its visit.
	Each func(ctx context.Context, visit func(object []byte) error) error
}

// OpenObjects checks a file of JSON, CSV or Parquet. The options are COPY's. A field of CSV that holds only dates, numbers or
// JSON documents is rewritten in their usual form, unless it is named in verbatim.
func OpenObjects(ctx context.Context, file *os.File, options map[string]string, verbatim []string, note func(string)) (*Objects, error) {
	var list []*pg.Node
	for name, value := range options {
		list = append(list, pg.MakeSimpleDefElemNode(name, pg.MakeStrNode(value), -1))
	}
	format, err := NewFormat(list, nil, true)
	if err != nil {
		return nil, err
	}
	if format.header = true; format.kind == "" {
		format.kind = kindCSV
	}
	f, err := openRowFile(file, format.kind, note)
	if err != nil {
		return nil, err
	} else if f.kind != kindCSV && (format.csvOption != "" || len(verbatim) > 0) {
		return nil, badFormat("the file is %s, and an option is for CSV", f.kind)
	}
	switch f.kind {
	case kindParquet:
		return f.parquetObjects(ctx)
	case kindCSV:
		return f.sheetObjects(ctx, format, verbatim)
	}
	o := &Objects{Each: func(ctx context.Context, visit func([]byte) error) error {
		return f.eachObject(ctx, func(_ int64, object []byte) error { return visit(object) })
	}}
	return o, f.eachObject(ctx, func(number int64, object []byte) error {
		if o.Rows = number; codec.CheckText(view(object)) != nil {
			return badFormat("row %d is not UTF-8", number)
		}
		return nil
	})
}

// objectsOf visits each row of a batch as an object. A field with no name is left out.
func objectsOf(batch *column.Batch, names []string, appendValue func(dst []byte, field, row int) []byte, visit func([]byte) error) error {
	var object []byte
	for row := range batch.Rows {
		object = append(object[:0], '{')
		for field, name := range names {
			if name == "" {
				continue
			} else if len(object) > 1 {
				object = append(object, ',')
			}
			object = appendValue(append(jsonb.AppendQuoted(object, []byte(name)), ':'), field, row)
		}
		object = append(object, '}')
		if err := visit(object); err != nil {
			return err
		}
	}
	return nil
}

func (f *rowFile) parquetObjects(ctx context.Context) (*Objects, error) {
	file, names, err := f.openParquet(ctx)
	if err != nil {
		return nil, err
	}
	var fields []int
	var encoders []codec.Encoder
	for i, field := range file.Fields() {
		fields, encoders = append(fields, i), append(encoders, wire.Encoder(field.Type))
	}
	each := func(ctx context.Context, visit func([]byte) error) error {
		return eachBatch(ctx, file, fields, func(_ int64, batch *column.Batch) error {
			return objectsOf(batch, names, func(dst []byte, field, row int) []byte {
				return plainJSON(dst, encoders[field], batch.Columns[field], row)
			}, visit)
		})
	}
	return &Objects{file.Rows(), each}, eachBatch(ctx, file, fields, func(int64, *column.Batch) error { return nil })
}

func (f *rowFile) sheetObjects(ctx context.Context, format *Format, verbatim []string) (*Objects, error) {
	l, err := f.findLayout(*format)
	if err != nil {
		return nil, err
	} else if l.header == nil {
		return nil, badFormat("the file has no header row to name its fields")
	}
	names, spellings := make([]string, l.width), newSpellings(l)
	documents := make([]bool, l.width)
	for i, field := range l.header {
		names[i], documents[i] = plainName(field), true
		if names[i] != "" && slices.ContainsFunc(names[:i], func(name string) bool { return strings.EqualFold(name, names[i]) }) {
			return nil, badFormat("the header names %q twice", field)
		}
		spellings.expect(i, names[i], types.Type{})
	}
	for _, name := range verbatim {
		i := findField(l.header, name)
		if i < 0 {
			return nil, badFormat("the file has no field %q", name)
		}
		documents[i] = false
		spellings.expect(i, name, types.Text.Type())
	}
	o, r := new(Objects), &Reader{Table: f.Name()}
	err = l.read(ctx, f, r, func(texts *column.Batch) error {
		for i, v := range texts.Columns {
			for row := 0; row < texts.Rows && documents[i]; row++ {
				value, _ := wire.Parse(v.Bytes(row))
				documents[i] = len(v.Bytes(row)) == 0 || value.Kind >= wire.Array && len(value.Raw) == len(v.Bytes(row))
			}
		}
		o.Rows += int64(texts.Rows)
		return spellings.observe(texts)
	})
	if err != nil {
		return nil, err
	}
	l.tell(f)
	o.Each = func(ctx context.Context, visit func([]byte) error) error {
		return l.read(ctx, f, r, func(texts *column.Batch) error {
			return objectsOf(texts, names, func(dst []byte, field, row int) []byte {
				switch text := texts.Columns[field].Bytes(row); {
				case texts.Columns[field].IsNull(row) || len(text) == 0 && (documents[field] || spellings.hasValues(field)):
					return append(dst, "null"...)
				case documents[field]:
					return append(dst, text...)
				default:
					return jsonb.AppendQuoted(dst, []byte(spellings.respell(field, view(text))))
				}
			}, visit)
		})
	}
	return o, spellings.settle(f)
}
