// Package parquet reads Parquet files into vectors, and writes them.
//
// A page is decoded whole, into a vector, and rows are then slices of it. A scan reuses one page's buffers for the
// next. A gather finds its pages through the offset index, or where there is none through a map that is made by
// walking page headers once, loads them in parallel, and keeps them in a cache.
//
// Nothing in a file is trusted: a size is checked before it is used, and damage is an error of class XX001.
package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sort"
	"unsafe"

	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 4 + len(magic)
	// The first read of a file's end usually holds the whole footer.
	localTailSize, remoteTailSize = 8 << 10, 64 << 10
	maxFooterSize                 = 256 << 20
	maxRows                       = 1 << 48
)

type file struct {
	name     string
	size     int64
	isRemote bool
	isJulian bool
	readAt   func(ctx context.Context, p []byte, offset int64) error
	cache    *datafile.Cache

	rows     int64
	groups   []rowGroup // none is empty
	starts   []int64
	columns  []*node
	fields   []datafile.Field
	metadata map[string][]byte
	// indexes spans all the page indexes.
	indexes extent
	memory  int
}

// Open reads the footer of an object, whose Size must be set. Dictionaries and gathered pages are kept in cache, which
// may be nil.
func Open(ctx context.Context, store objstore.Store, object objstore.Object, cache *datafile.Cache) (datafile.File, error) {
	f := &file{name: object.Location, size: object.Size, isRemote: store.Remote(), cache: cache}
	f.readAt = func(ctx context.Context, p []byte, offset int64) error { return store.ReadAt(ctx, object, p, offset) }
	return f.open(ctx)
}

// ReadMetadata returns the value that an object's footer has for a key that starts with datafile.KeyPrefix, or "".
func ReadMetadata(ctx context.Context, store objstore.Store, object objstore.Object, key string) (string, error) {
	opened, err := Open(ctx, store, object, nil)
	if err != nil {
		return "", err
	}
	return string(opened.(*file).TakeMetadata(key)), nil
}

// OpenBytes is Open for a file in memory, which must not change. Errors call it by name.
func OpenBytes(ctx context.Context, name string, data []byte) (datafile.File, error) {
	return OpenReader(ctx, name, bytes.NewReader(data), int64(len(data)))
}

// OpenReader is Open for any local file.
func OpenReader(ctx context.Context, name string, reader io.ReaderAt, size int64) (datafile.File, error) {
	f := &file{name: name, size: size}
	f.readAt = func(ctx context.Context, p []byte, offset int64) error {
		if n, err := reader.ReadAt(p, offset); n < len(p) {
			return err
		}
		return ctx.Err()
	}
	return f.open(ctx)
}

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}

// blame names the file, and a column unless that is empty, in an error that arose from their content.
func (f *file) blame(column string, err error) error {
	var known *sqlerr.Error
	switch {
	case !errors.As(err, &known) || known.Code == sqlerr.IOError || known.Code == sqlerr.InsufficientPrivilege:
		return err
	case column == "":
		return sqlerr.Prefix(err, "Parquet file %s", f.name)
	}
	return sqlerr.Prefix(err, "column %q of Parquet file %s", column, f.name)
}

func (f *file) open(ctx context.Context) (datafile.File, error) {
	data, err := f.readFooter(ctx)
	if err == nil {
		err = f.parseFooter(data)
	}
	if err != nil {
		return nil, f.blame("", err)
	}
	return f, nil
}

func (f *file) readFooter(ctx context.Context) ([]byte, error) {
	if f.size < int64(len(magic)+trailerSize) {
		return nil, damaged("%d bytes are too few for a footer", f.size)
	}
	tailSize := min(f.size, localTailSize)
	if f.isRemote {
		tailSize = min(f.size, remoteTailSize)
	}
	tail := make([]byte, tailSize)
	if err := f.readAt(ctx, tail, f.size-tailSize); err != nil {
		return nil, err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	size := int64(binary.LittleEndian.Uint32(trailer))
	switch start := f.size - int64(trailerSize) - size; {
	case string(trailer[4:]) == encryptedMagic:
		return nil, sqlerr.Unsupported("encryption")
	case string(trailer[4:]) != magic:
		return nil, damaged("it does not end with %s, so it is cut short or is not Parquet", magic)
	case start < int64(len(magic)) || size > maxFooterSize:
		return nil, damaged("its footer claims %d bytes", size)
	case size <= int64(len(tail)):
		return append([]byte(nil), tail[int64(len(tail))-size:]...), nil
	default:
		data := make([]byte, size)
		missing := len(data) - len(tail)
		copy(data[missing:], tail)
		return data, f.readAt(ctx, data[:missing], start)
	}
}

func (f *file) parseFooter(data []byte) error {
	t := newThrift(data)
	footer := readFooter(&t)
	if t.failed {
		return damaged("its footer is damaged")
	}
	if footer.isEncrypted {
		return sqlerr.Unsupported("encryption")
	}
	columns, leaves, err := buildSchema(&footer)
	if err != nil {
		return err
	}
	f.columns, f.indexes.start, f.isJulian, f.metadata = columns, f.size, footer.isJulian, footer.metadata
	for _, column := range columns {
		f.fields = append(f.fields, column.field)
	}
	const elementMemory = 512
	f.memory = len(data) + elementMemory*len(footer.elements)
	for _, value := range f.metadata {
		f.memory += len(value)
	}
	for _, group := range footer.groups {
		if group.rows == 0 {
			continue
		}
		if len(group.chunks) != leaves || group.rows < 0 || group.rows > maxRows-f.rows {
			return damaged("row group %d does not match the schema", len(f.groups))
		}
		for _, c := range group.chunks {
			if err := f.admit(c); err != nil {
				return err
			}
		}
		group.first = f.rows
		f.groups, f.starts, f.rows = append(f.groups, group), append(f.starts, f.rows), f.rows+group.rows
	}
	return nil
}

// admit checks a chunk, and counts the memory that it and its page map will take.
func (f *file) admit(c *chunk) error {
	const typicalPageSize = 32 << 10
	holds := func(e extent) bool { return e.start >= int64(len(magic)) && e.start < e.end && e.end <= f.size }
	if c.isExternal {
		return sqlerr.Unsupported("a column kept in another file")
	}
	if !holds(c.extent) {
		return damaged("a column chunk lies outside it")
	}
	for _, index := range []*extent{&c.offsetIndex, &c.columnIndex} {
		if holds(*index) {
			f.indexes = extent{min(f.indexes.start, index.start), max(f.indexes.end, index.end)}
		} else {
			*index = extent{}
		}
	}
	f.memory += int(unsafe.Sizeof(*c)) + int((c.end-c.start)/typicalPageSize+1)*int(unsafe.Sizeof(place{}))
	return nil
}

func (f *file) Rows() int64              { return f.rows }
func (f *file) Fields() []datafile.Field { return f.fields }
func (f *file) Groups() []int64          { return f.starts }
func (f *file) IsJulian() bool           { return f.isJulian }
func (f *file) Size() int                { return f.memory }

// TakeMetadata returns the value of a key that starts with datafile.KeyPrefix, or nil, and forgets it.
func (f *file) TakeMetadata(key string) []byte {
	defer delete(f.metadata, key)
	return f.metadata[key]
}

// groupOf returns the group that holds a row.
func (f *file) groupOf(row int64) *rowGroup {
	return &f.groups[sort.Search(len(f.starts), func(i int) bool { return f.starts[i] > row })-1]
}

type indexesKey struct{ file *file }

// readIndex returns a page index. From a remote store it takes all of them at once, if they are small.
func (f *file) readIndex(ctx context.Context, index extent) ([]byte, error) {
	const maxSharedSize = 1 << 20
	read := func(e extent) ([]byte, int, error) {
		data := make([]byte, e.end-e.start)
		return data, len(data), f.readAt(ctx, data, e.start)
	}
	if !f.isRemote || f.cache == nil || f.indexes.end-f.indexes.start > maxSharedSize {
		data, _, err := read(index)
		return data, err
	}
	all, err := datafile.Load(ctx, f.cache, indexesKey{f}, func() ([]byte, int, error) { return read(f.indexes) })
	if err != nil {
		return nil, err
	}
	return all[index.start-f.indexes.start : index.end-f.indexes.start], nil
}
