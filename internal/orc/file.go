// Package orc reads Apache ORC files, versions 0.11 and 0.12, and writes the latter.
//
// A file is stripes followed by a footer. A stripe holds a few streams for each column of the type tree, and a row
// index that says where each stride of rows starts in them. A cursor reads the streams of one top-level column, and
// uses the index to pass over strides that it does not need.
package orc

import (
	"context"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	magic = "ORC"
	// tailSize is how much of the end of a file is read in the hope that it holds the footer. A file that is no
	// longer is kept whole.
	tailSize, residentTailSize = 64 << 10, 256
	// javaWriter is the footer's code for the Java library.
	javaWriter = 0
)

type file struct {
	store  objstore.Store
	object objstore.Object
	cache  *datafile.Cache
	// bytes takes the place of store for a file that NewWriter began. Only then is metadata kept.
	bytes    datafile.Bytes
	metadata map[string][]byte
	// tail is the end of the file, while it is being opened, and afterwards the whole file or nil.
	tail      []byte
	expand    expander
	blockSize int
	// writer is the library that wrote the file, and writerVersion counts the faults mended in it.
	writer, writerVersion uint64
	isJulian              bool

	rows, stride int64
	stripes      []stripe
	starts       []int64
	// columns counts the nodes of the type tree, and top are the children of its root.
	columns int
	top     []*node
	fields  []datafile.Field
	size    int
}

// Open reads the footer of a file, whose size the object must give. Its cursors charge their buffers to cache, which
// may be nil.
func Open(ctx context.Context, store objstore.Store, object objstore.Object, cache *datafile.Cache) (datafile.File, error) {
	f := &file{store: store, object: object, cache: cache}
	if err := f.open(ctx, tailSize); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *file) open(ctx context.Context, tailSize int64) error {
	size := f.object.Size
	if size <= int64(len(magic)) {
		return f.damaged("it is too short")
	}
	tail := make([]byte, min(size, tailSize))
	if err := f.readAt(ctx, tail, size-int64(len(tail))); err != nil {
		return err
	}
	f.tail = tail
	footer, statistics, err := f.readPostscript()
	if err != nil {
		return err
	}
	if err := f.readFooter(ctx, footer, statistics.start); err != nil {
		return err
	}
	if f.bytes == nil {
		err = f.readStatistics(ctx, statistics)
	}
	if int64(len(tail)) < size || f.bytes != nil {
		f.tail = nil
	}
	f.size += len(f.tail)
	return err
}

func (f *file) Rows() int64              { return f.rows }
func (f *file) Fields() []datafile.Field { return f.fields }
func (f *file) Groups() []int64          { return f.starts }
func (f *file) Size() int                { return f.size }

func (f *file) damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "ORC file %s is damaged: "+format, append([]any{f.object.Location}, args...)...)
}

func (f *file) readAt(ctx context.Context, p []byte, offset int64) error {
	if tailAt := f.object.Size - int64(len(f.tail)); offset >= tailAt {
		copy(p, f.tail[offset-tailAt:])
		return nil
	} else if f.bytes != nil {
		data, err := f.bytes(ctx, offset, len(p), nil)
		copy(p, data)
		return err
	}
	return f.store.ReadAt(ctx, f.object, p, offset)
}

// section reads an extent that holds one message.
func (f *file) section(ctx context.Context, place extent) ([]byte, error) {
	s := source{ctx: ctx, file: f}
	defer s.release()
	data := s.open(place).all()
	return data, s.err
}

// readPostscript learns how the file is compressed, and where its footer and its stripes' statistics are.
func (f *file) readPostscript() (footer, statistics extent, err error) {
	last := len(f.tail) - 1
	length := int(f.tail[last])
	if length == 0 || length > last {
		return footer, statistics, f.damaged("it does not end in a postscript")
	}
	var p parser
	postscript := p.parse(f.tail[last-length : last])
	version := p.integers(postscript, 4)
	if p.malformed || !postscript.has(1) || postscript.has(8000) && string(postscript.bytes(8000)) != magic {
		return footer, statistics, f.damaged("it does not end in a postscript")
	}
	if len(version) > 0 && version[0] != 0 {
		return footer, statistics, sqlerr.Unsupported("ORC format version %d, in %s,", version[0], f.object.Location)
	}
	if f.expand, err = expanderFor(postscript.unsigned(2)); err != nil {
		return footer, statistics, sqlerr.Prefix(err, "%s", f.object.Location)
	}
	if f.expand != nil {
		f.blockSize = 256 << 10
		if postscript.has(3) {
			f.blockSize = int(min(postscript.unsigned(3), maxBlockSize))
		}
	}
	f.writerVersion = postscript.unsigned(6)
	end := uint64(f.object.Size) - uint64(length) - 1
	footerLength, statisticsLength := postscript.unsigned(1), postscript.unsigned(5)
	if footerLength > end || statisticsLength > end-footerLength {
		return footer, statistics, f.damaged("its footer is longer than the file")
	}
	footer = extent{int64(end - footerLength), int64(footerLength)}
	return footer, extent{footer.start - int64(statisticsLength), int64(statisticsLength)}, nil
}

func (f *file) readFooter(ctx context.Context, place extent, stripesEnd int64) error {
	data, err := f.section(ctx, place)
	if err != nil {
		return err
	}
	var p parser
	footer := p.parse(data)
	stripes, nodes := slices.Collect(p.each(footer, 3)), slices.Collect(p.each(footer, 4))
	if p.malformed {
		return f.damaged("its footer does not parse")
	}
	if f.bytes != nil {
		f.metadata = map[string][]byte{}
		for item := range p.each(footer, 5) {
			f.metadata[string(item.bytes(1))] = item.bytes(2)
		}
	}
	if footer.has(10) {
		return sqlerr.Unsupported("ORC column encryption, in %s,", f.object.Location)
	}
	f.writer, f.stride = footer.unsigned(9), int64(min(footer.unsigned(8), math.MaxInt32))
	const unknownCalendar, julianCalendar = 0, 1
	calendar := footer.unsigned(11)
	f.isJulian = calendar == julianCalendar || calendar == unknownCalendar && f.writer == javaWriter
	if err := f.readSchema(nodes); err != nil {
		return err
	}
	f.size = 512 + 256*f.columns
	f.stripes = make([]stripe, 0, len(stripes))
	for _, m := range stripes {
		start, index, body, end, rows := m.unsigned(1), m.unsigned(2), m.unsigned(3), m.unsigned(4), m.unsigned(5)
		if max(start, index, body, end, start+index+body+end) > uint64(stripesEnd) || rows > math.MaxUint32 {
			return f.damaged("a stripe lies outside the file")
		}
		f.stripes = append(f.stripes, stripe{
			rows: int64(rows), streams: extent{int64(start), int64(index + body)}, footer: extent{int64(start + index + body), int64(end)},
		})
		f.starts = append(f.starts, f.rows)
		f.rows += int64(rows)
		// Its footer and indexes are kept once they have been read.
		f.size += 256*f.columns + 8*int(index)
	}
	if footer.unsigned(6) != uint64(f.rows) {
		return f.damaged("it claims %d rows, and its stripes have %d", footer.unsigned(6), f.rows)
	}
	return nil
}

func (f *file) readStatistics(ctx context.Context, place extent) error {
	data, err := f.section(ctx, place)
	if err != nil {
		return err
	}
	var p parser
	stripes := slices.Collect(p.each(p.parse(data), 1))
	if p.malformed {
		return f.damaged("its statistics do not parse")
	}
	if len(stripes) == len(f.stripes) {
		for i, m := range stripes {
			f.stripes[i].statistics = m.repeated(1)
		}
		f.size += len(data)
	}
	return nil
}

func (f *file) IsJulian() bool { return f.isJulian }
