package segment

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// A file is the buffers of each column, a footer that describes them, and a trailer of four words: the
// footer's length, its checksum, the format and the magic.
const (
	format      = 1
	magic       = "tseg"
	trailerSize = 16
	alignment   = 64
)

// The encodings of a stored vector.
const (
	encodingFixed = iota
	encodingBytes
	encodingDictionary
	encodingList
)

// Writer makes a segment file, a whole column at a time.
type Writer struct {
	fs   vfs.FS
	path string
	file vfs.File
	err  error

	rows       int
	firstRowID int64
	columns    int
	directory  field.Writer
	size       int
	*scratch
}

// scratch is the memory that writers reuse.
type scratch struct {
	// pending is written in pieces of one size. A vfs.File may change what it is given, so it gets a copy.
	pending []byte
	encoder dictionaryEncoder
}

var scratches = sync.Pool{New: func() any { return &scratch{pending: make([]byte, 0, 256<<10)} }}

// Create starts a file of the given number of rows. The caller ends with Finish or Abort.
func Create(fs vfs.FS, path string, rows int) (*Writer, error) {
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return &Writer{fs: fs, path: path, file: file, rows: rows, scratch: scratches.Get().(*scratch)}, nil
}

// Add writes a column from a vector that was filled by appending. One column is catalog.RowID.
func (w *Writer) Add(id catalog.ColumnID, v *column.Vector) error {
	if id == catalog.RowID && countsUp(column.Values[int64](v)) {
		w.firstRowID = column.Values[int64](v)[0]
		return nil
	}
	size := v.Size()
	v = w.encoder.encode(v)
	summary := summarize(v)
	if summary.Nulls == 0 {
		v = v.Slice(0, w.rows)
		v.Nulls = nil
	}
	var description field.Writer
	writeType(&description, v.Type)
	w.writeVector(&description, v)
	description.Bytes(granuleSums(v))
	summary.write(&description)

	w.columns++
	writeColumnID(&w.directory, id)
	w.directory.Int(size)
	w.directory.Bytes(description.Data)
	return w.err
}

// Finish completes the file and maps it. It is durable after makeDurable, which must be called, and a sync
// of its directory.
func (w *Writer) Finish() (s *Segment, makeDurable func() error, err error) {
	var footer field.Writer
	footer.Uint(rand.Uint64())
	footer.Int(w.rows)
	footer.Uint(uint64(w.firstRowID))
	footer.Int(w.columns)
	data := slices.Concat(footer.Data, w.directory.Data)
	length, sum := len(data), field.Checksum(0, data)
	for _, word := range []uint32{uint32(length), sum, format} {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	w.write(append(data, magic...))
	w.flush()
	if w.err == nil {
		s, w.err = Open(w.fs, w.path, w.rows)
	}
	if w.err != nil {
		w.Abort()
		return nil, nil, w.err
	}
	scratches.Put(w.scratch)
	s.trusted = true
	return s, func() error { return errors.Join(w.file.SyncData(), w.file.Close()) }, nil
}

// Abort gives up the file. If it cannot be removed, the store removes it when it next opens.
func (w *Writer) Abort() {
	_ = w.file.Close()
	_ = w.fs.Remove(w.path)
}

func (w *Writer) writeVector(description *field.Writer, v *column.Vector) {
	description.Int(v.Len())
	w.writeBuffer(description, cast[byte](v.Nulls))
	switch {
	case v.Dict != nil:
		description.Int(encodingDictionary)
		w.writeBuffer(description, v.Data)
		w.writeVector(description, v.Dict)
		sum, _ := checksum(0, v.Dict, 0, v.Dict.Len())
		description.Uint(uint64(sum))
	case v.Elems != nil:
		description.Int(encodingList)
		w.writeBuffer(description, cast[byte](v.Offsets))
		w.writeVector(description, v.Elems)
	case v.Width() == 0:
		description.Int(encodingBytes)
		w.writeBuffer(description, cast[byte](v.Offsets))
		w.writeBuffer(description, v.Data)
	default:
		description.Int(encodingFixed)
		w.writeBuffer(description, v.Data)
		description.Int(int(v.Scale))
	}
}

func (w *Writer) writeBuffer(description *field.Writer, buffer []byte) {
	var padding [alignment]byte
	w.write(padding[:-w.size&(alignment-1)])
	description.Int(w.size)
	description.Int(len(buffer))
	w.write(buffer)
}

func (w *Writer) write(data []byte) {
	w.size += len(data)
	for len(data) > 0 {
		n := min(len(data), cap(w.pending)-len(w.pending))
		w.pending, data = append(w.pending, data[:n]...), data[n:]
		if len(w.pending) == cap(w.pending) {
			w.flush()
		}
	}
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.file.Write(w.pending)
	}
	w.pending = w.pending[:0]
}

func countsUp(ids []int64) bool {
	for i, id := range ids {
		if id != ids[0]+int64(i) {
			return false
		}
	}
	return true
}

// cast views memory as another type. Files are little endian, as every platform that tarn runs on is.
func cast[To, From any](from []From) []To {
	var (
		f From
		t To
	)
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), len(from)*int(unsafe.Sizeof(f))/int(unsafe.Sizeof(t)))
}
