package copydata

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/durable"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// Files as people save them are read twice: once to learn how they are written, and once for their rows. Their fields bind
// to columns by name.

// The kinds of file. With auto, the first bytes tell.
const kindAuto, kindCSV, kindJSON, kindParquet = "auto", "csv", "json", "parquet"

// rowFile is a file on disk.
type rowFile struct {
	*os.File
	size int64
	kind string
	// note tells the user of a choice that was made for them.
	note func(format string, args ...any)
}

func openRowFile(file *os.File, kind string, note func(string)) (*rowFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	f := &rowFile{file, info.Size(), kind, func(format string, args ...any) { note(fmt.Sprintf(format, args...)) }}
	start := make([]byte, 4096)
	n, err := io.ReadFull(f.bytes(), start)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	for magic, name := range map[string]string{"PK\x03\x04": "a ZIP archive or a workbook", "\xd0\xcf\x11\xe0": "a workbook", "\x1f\x8b": "compressed with gzip"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, badFormat("the file is %s", name).WithHint("Unpack it, or save it as CSV.")
		}
	}
	if kind == kindAuto {
		text, _, _ := transform.Bytes(decodeMarked(), start[:n])
		text = bytes.TrimSpace(text)
		switch list, isList := bytes.CutPrefix(text, []byte("[")); {
		case bytes.HasPrefix(start, []byte("PAR1")):
			f.kind = kindParquet
		case bytes.HasPrefix(text, []byte("{")), isList && bytes.IndexAny(bytes.TrimSpace(list), "{]") == 0:
			f.kind = kindJSON
		default:
			f.kind = kindCSV
		}
	}
	return f, nil
}

// decodeMarked follows a byte-order mark, and leaves a text with none as it is.
func decodeMarked() transform.Transformer { return textunicode.BOMOverride(transform.Nop) }

func (f *rowFile) bytes() io.Reader { return io.NewSectionReader(f.File, 0, f.size) }

func (f *rowFile) text() io.Reader { return transform.NewReader(f.bytes(), decodeMarked()) }

// Spool copies a stream to a file in a directory. The file has no name, and goes when it is closed.
func Spool(ctx context.Context, input io.Reader, dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "copy-")
	if err != nil {
		return nil, durable.Failure(err, "make a temporary file")
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, interruptible{ctx, input})
	}
	if _, ofFile := errors.AsType[*os.PathError](err); ofFile {
		err = durable.Failure(err, "write a temporary file")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Rows is given batches. Absent, which may be nil, flags the columns that the rows have no field for.
type Rows func(batch *column.Batch, absent []bool) error

// Load is Read for data in any format. CSV means what it does to PostgreSQL if its start can be read so.
func (r *Reader) Load(ctx context.Context, input io.Reader, spillDir string, emit Rows) error {
	format, strictly := r.Format, func(batch *column.Batch) error { return emit(batch, nil) }
	format.dropsEmpty = r.Required
	if format.kind == "" && format.csv && !format.matchHeader && !format.skipBad {
		buffered := bufio.NewReaderSize(input, chunkSize)
		start, err := interruptiblePeek(ctx, buffered)
		if input = buffered; err != nil {
			return err
		} else if !r.readsStrictly(start) {
			format.kind = kindCSV
		}
	}
	if format.kind == "" {
		return r.Read(ctx, input, strictly)
	}
	file, err := Spool(ctx, input, spillDir)
	if err != nil {
		return err
	}
	defer file.Close()
	f, err := openRowFile(file, format.kind, func(text string) { r.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", text)) })
	if err != nil {
		return err
	} else if f.kind != kindCSV && format.csvOption != "" {
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode, and the data is %s", format.csvOption, f.kind)
	}
	switch f.kind {
	case kindJSON:
		return r.loadJSON(ctx, f, emit)
	case kindParquet:
		return r.loadParquet(ctx, f, emit)
	}
	if err := r.loadSheet(ctx, f, emit); !errors.Is(err, errOrdinary) {
		return err
	}
	return r.Read(ctx, f.bytes(), strictly)
}

// interruptiblePeek returns the first chunk, however slowly it comes.
func interruptiblePeek(ctx context.Context, input *bufio.Reader) (start []byte, err error) {
	for err == nil && len(start) < chunkSize {
		if _, err = input.Peek(input.Buffered() + 1); err == nil {
			err = ctx.Err()
		}
		start, _ = input.Peek(input.Buffered())
	}
	if errors.Is(err, io.EOF) {
		return start, nil
	}
	return start, err
}

// readsStrictly reports whether PostgreSQL would take the whole records that some CSV starts with.
func (r *Reader) readsStrictly(start []byte) bool {
	format := *r.Format
	source := &splitter{Format: &format, ended: len(start) < chunkSize}
	c := &chunk{Format: &format, zone: r.Zone, now: r.Now, batch: column.NewBatch(r.Types), data: bytes.TrimPrefix(start, []byte(byteOrderMark))}
	if source.chooseNewline(c.data); !source.ended {
		c.data = c.data[:format.lastRecordEnd(c.data)]
	}
	return c.parseLines(format.header) == nil
}

// plainName is how a field is most likely to be spelled as a column: "Order ID" as Order_ID.
func plainName(field string) string {
	return strings.Join(strings.FieldsFunc(field, func(r rune) bool { return unicode.IsSpace(r) || r == '-' }), "_")
}

// findField returns the place of the field that binds to a column, or -1.
func findField(fields []string, name string) int {
	if i := schema.Find(fields, strings.TrimSpace, name); i >= 0 {
		return i
	}
	return schema.Find(fields, plainName, name)
}

// bindFields returns the field of each column, or -1. A field with no column is passed over, unless a column has no field,
// which suggests that one is misspelled.
func (r *Reader) bindFields(f *rowFile, fields []string) (sources []int, absent []bool, _ error) {
	bound, lacking := make([]bool, len(fields)), ""
	for _, name := range r.Format.names {
		i := findField(fields, name)
		if sources, absent = append(sources, i), append(absent, i < 0); i < 0 {
			lacking = cmp.Or(lacking, name)
		} else {
			bound[i] = true
		}
	}
	for i, field := range fields {
		switch {
		case bound[i] || strings.TrimSpace(field) == "":
		case lacking != "":
			return nil, nil, badFormat("field %q has no column, and column %q has no field", field, lacking).
				WithHint("Rename the field, or list the columns to fill: COPY %s (...) FROM STDIN.", r.Table)
		default:
			f.note("field %q has no column, and is passed over", field)
		}
	}
	return sources, absent, nil
}

// inValue names the place of a value that cannot be read.
func (r *Reader) inValue(err error, row, i int) error {
	return sqlerr.From(err).WithWhere("%s, column %s", r.Where(row), r.Format.names[i])
}
