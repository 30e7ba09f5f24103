package segment

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

const format = 1

// Writer makes a segment file, a whole column at a time.
type Writer struct {
	fs      vfs.FS
	path    string
	form    Form
	out     output
	encoder encoder

	rows       int
	firstRowID int64
	columns    int
	directory  field.Writer
	pending    *[outputBytes]byte
}

// These hold the memory that writers reuse.
var (
	outputs      = sync.Pool{New: func() any { return new([outputBytes]byte) }}
	dictionaries = sync.Pool{New: func() any { return new(dictionaryEncoder) }}
)

// columnsAtOnce is enough columns being studied to keep the file's writer busy.
const columnsAtOnce = 3

// Create starts a file for the given number of rows of a table. The path ends in the form's suffix. The caller ends with
// Finish or Abort.
func Create(fs vfs.FS, path string, form Form, table *catalog.Table, rows int) (*Writer, error) {
	if !form.valid() {
		return nil, sqlerr.Unsupported("orientation %s with compresstype %s", form.Model, form.Compression)
	}
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	w := &Writer{fs: fs, path: path, form: form, rows: rows, pending: outputs.Get().(*[outputBytes]byte)}
	w.out = output{file: file, pending: w.pending[:0]}
	w.encoder = models[form.Model].encode(&w.out, form, table, rows)
	return w, nil
}

// Add writes a column from a vector that was filled by appending. One column is catalog.RowID.
func (w *Writer) Add(id catalog.ColumnID, v *column.Vector) error {
	return w.AddAll([]catalog.ColumnID{id}, []*column.Vector{v})
}

// AddAll is Add for several columns. While one is being written, other cores study those after it.
func (w *Writer) AddAll(ids []catalog.ColumnID, vectors []*column.Vector) error {
	turns := make([]chan struct{}, len(ids)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	return parallel.Each(context.Background(), len(ids), columnsAtOnce, func(ctx context.Context, i int) error {
		dictionary := dictionaries.Get().(*dictionaryEncoder)
		defer dictionaries.Put(dictionary)
		write := w.study(ids[i], vectors[i], dictionary)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-turns[i]:
		}
		if err := write(); err != nil {
			return err
		}
		close(turns[i+1])
		return nil
	})
}

// study does the work on a column that does not touch the file, and returns the rest.
func (w *Writer) study(id catalog.ColumnID, v *column.Vector, dictionary *dictionaryEncoder) (write func() error) {
	if id == catalog.RowID && countsUp(column.Values[int64](v)) {
		return func() error {
			w.firstRowID = column.Values[int64](v)[0]
			return nil
		}
	}
	size := v.Size()
	v = dictionary.encode(v)
	summary := summarize(v)
	if summary.Nulls == 0 {
		v = v.Slice(0, w.rows)
		v.Nulls = nil
	}
	return func() error { return w.write(id, v, summary, size) }
}

func (w *Writer) write(id catalog.ColumnID, v *column.Vector, summary *Summary, size int) error {
	layout, err := w.encoder.add(id, v, summary)
	if err != nil {
		return err
	}
	var description field.Writer
	writeType(&description, v.Type)
	description.Bytes(layout)
	summary.write(&description)

	w.columns++
	writeColumnID(&w.directory, id)
	w.directory.Int(size)
	w.directory.Bytes(description.Data)
	return w.out.err
}

// Finish completes the file and maps it. It is durable after makeDurable, which must be called, and a sync
// of its directory.
func (w *Writer) Finish() (s *Segment, makeDurable func() error, err error) {
	if err = w.encoder.finish(w.seal); err == nil {
		w.out.flush()
		err = w.out.err
	}
	if err == nil {
		w.form.Hasty = w.out.hasty
		s, err = Open(w.fs, w.path, w.form, w.rows)
	}
	if err != nil {
		w.Abort()
		return nil, nil, err
	}
	outputs.Put(w.pending)
	s.file.trusted = true
	file := w.out.file
	return s, func() error { return errors.Join(file.SyncData(), file.Close()) }, nil
}

// seal returns the footer, which describes all that has been written.
func (w *Writer) seal(layout []byte) []byte {
	w.out.flush()
	var footer field.Writer
	footer.Int(format)
	footer.Uint(rand.Uint64())
	footer.Int(w.rows)
	footer.Uint(uint64(w.firstRowID))
	footer.Uint(uint64(w.out.size))
	footer.Bytes(w.out.sums)
	footer.Bytes(layout)
	footer.Int(w.columns)
	data := append(footer.Data, w.directory.Data...) //nolint:gocritic // the footer is not used again
	return binary.LittleEndian.AppendUint32(data, field.Checksum(0, data))
}

// Abort gives up the file. If it cannot be removed, the store removes it when it next opens.
func (w *Writer) Abort() {
	_ = w.out.file.Close()
	_ = w.fs.Remove(w.path)
}

func countsUp(ids []int64) bool {
	for i, id := range ids {
		if id != ids[0]+int64(i) {
			return false
		}
	}
	return true
}
