package segment

// A segment in an open format is a standard file, which other programs can read. Two pairs in its key-value metadata are
// tarn's: the footer that every segment has, and a checksum of all that follows the last page which that covers.

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/lake/parquet"
	"github.com/tarndb/tarn/internal/lake/portable"
	"github.com/tarndb/tarn/internal/orc"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

const (
	footerKey   = datafile.KeyPrefix + "segment"
	checksumKey = datafile.KeyPrefix + "checksum"
	// blankChecksum stands in for the checksum while that is computed. In both formats a tag and a length, of a byte each,
	// lie between it and its key.
	blankChecksum = "00000000"
	checksumGap   = 2

	// A column's field id is its ID, and that of its elements is so much more. Row ids have the one that Iceberg gives them.
	elementIDOffset = 1 << 30
	rowIDField      = 2147483540
)

// standardFormat is an open format as a model.
type standardFormat struct {
	format portable.Format
	create func(out io.Writer, rows int, compression catalog.Compression) datafile.Writer
	open   func(ctx context.Context, name string, size int64, bytes datafile.Bytes) (datafile.Resident, error)
}

var (
	parquetFormat = standardFormat{portable.Parquet, func(out io.Writer, rows int, c catalog.Compression) datafile.Writer {
		return parquet.NewWriter(out, rows, c)
	}, parquet.OpenResident}
	orcFormat = standardFormat{portable.ORC, orc.NewWriter, orc.OpenResident}
)

func (s standardFormat) model(suffix string) model {
	return model{suffix: suffix, encode: s.encode, footer: s.footer, decode: s.decode}
}

type standardEncoder struct {
	format portable.Format
	out    *output
	writer datafile.Writer
	table  *catalog.Table
}

func (s standardFormat) encode(out *output, form Form, table *catalog.Table, rows int) encoder {
	return &standardEncoder{format: s.format, out: out, writer: s.create(out, rows, form.Compression), table: table}
}

func (e *standardEncoder) add(id catalog.ColumnID, v *column.Vector, _ *Summary) ([]byte, error) {
	stored, err := e.format.Lower(v)
	if err != nil {
		return nil, err
	}
	return nil, e.writer.Add(e.label(id), stored)
}

// label starts the name of a hidden column with as many underscores as keep it apart from the others.
func (e *standardEncoder) label(id catalog.ColumnID) datafile.Label {
	c, label := e.table.Column(id), datafile.Label{ID: int32(id), ElementID: int32(id) + elementIDOffset}
	if label.Name = c.Name; !c.Hidden {
		return label
	}
	if label.Name = fmt.Sprintf("_%s_%d", c.Name, id); id == catalog.RowID {
		label.Name, label.ID = "_row_id", rowIDField
	}
	for e.table.OrdinalOf(label.Name) >= 0 {
		label.Name = "_" + label.Name
	}
	return label
}

func (e *standardEncoder) finish(seal func([]byte) []byte) error {
	if err := e.writer.EndColumns(); err != nil {
		return err
	}
	tail := e.writer.Footer([2]string{footerKey, base64.StdEncoding.EncodeToString(seal(nil))}, [2]string{checksumKey, blankChecksum})
	copy(checksumIn(tail), checksumOf(tail))
	e.out.write(tail)
	return nil
}

// checksumIn returns the bytes of the end of a file that hold its checksum, or nil.
func checksumIn(tail []byte) []byte {
	at := bytes.LastIndex(tail, []byte(checksumKey))
	if start := at + len(checksumKey) + checksumGap; at >= 0 && start+len(blankChecksum) <= len(tail) {
		return tail[start : start+len(blankChecksum)]
	}
	return nil
}

func checksumOf(tail []byte) string { return fmt.Sprintf("%08x", field.Checksum(0, tail)) }

// blame turns what a format's reader has against a file into damage. The errors of the source pass unchanged.
func (f *file) blame(err error) error {
	if err == nil {
		return nil
	} else if carried, ok := errors.AsType[sourceError](err); ok {
		return carried.error
	} else if sqlerr.Is(err, sqlerr.OutOfMemory) || sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		return err
	}
	return f.damage("%s", sqlerr.From(err).Message)
}

// sourceError carries an error through a format's reader. It does not unwrap, so that the reader leaves it as it is.
type sourceError struct{ error }

func fromSource(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, sourceError{err}
	}
	return data, nil
}

func (s standardFormat) footer(ctx context.Context, f *file) ([]byte, error) {
	resident, err := s.open(ctx, f.name, f.source.Size(), func(ctx context.Context, offset int64, n int, scratch *[]byte) ([]byte, error) {
		return fromSource(f.unverified(ctx, offset, n, scratch))
	})
	if errors.As(err, new(sourceError)) {
		return nil, f.blame(err)
	} else if err != nil {
		return nil, f.damage("its footer cannot be read: %s", sqlerr.From(err).Message)
	}
	footer, err := base64.StdEncoding.AppendDecode(nil, resident.TakeMetadata(footerKey))
	if err != nil {
		return nil, f.damage("its footer fails its checksum")
	}
	return footer, nil
}

type standardDecoder struct {
	file     *file
	resident datafile.Resident
}

func (s standardFormat) decode(ctx context.Context, f *file, _ []byte) (decoder, error) {
	tail, err := f.unverified(ctx, f.covered, int(f.source.Size()-f.covered), nil)
	if err != nil {
		return nil, err
	}
	tail = slices.Clone(tail)
	stated := string(checksumIn(tail))
	if copy(checksumIn(tail), blankChecksum); stated != checksumOf(tail) {
		return nil, f.damage("its footer fails its checksum")
	}
	resident, err := s.open(ctx, f.name, f.source.Size(), func(ctx context.Context, offset int64, n int, scratch *[]byte) ([]byte, error) {
		end := offset + int64(n)
		if end <= f.covered || end > f.covered+int64(len(tail)) {
			return fromSource(f.bytes(ctx, offset, n, scratch))
		}
		// The reader asks for more than the footer, in case it is long, and makes no use of what comes before.
		return append(make([]byte, max(f.covered-offset, 0), n), tail[max(offset-f.covered, 0):end-f.covered]...), nil
	})
	if tail = nil; err != nil {
		return nil, f.blame(err)
	} else if resident.Rows() != int64(f.rows) {
		return nil, f.damage("its footer does not describe the expected rows")
	}
	resident.TakeMetadata(footerKey)
	return &standardDecoder{f, resident}, nil
}

type standardColumn struct {
	*standardDecoder
	ordinal int
	// The values had the type given, and have the type stored in the file.
	given, stored types.Type
	// dictionary is the file's, under the given type.
	dictionary atomic.Pointer[column.Vector]
	// spare has vectors of the stored type.
	spare sync.Pool
}

func (d *standardDecoder) column(ordinal int, t types.Type, _ []byte) (columnReader, error) {
	fields := d.resident.Fields()
	if ordinal >= len(fields) || !portable.StandsFor(fields[ordinal].Type, t) {
		return nil, d.file.damage("its columns are not those that it describes")
	}
	c := &standardColumn{standardDecoder: d, ordinal: ordinal, given: t, stored: fields[ordinal].Type}
	c.spare.New = func() any { return column.New(c.stored) }
	return c, nil
}

// retype changes the type of a vector that owns its buffers to another with the same layout.
func retype(v *column.Vector, t types.Type) {
	if v.Type = t; t.IsArray {
		v.Elems.Type = t.Elem()
	}
}

func (c *standardColumn) read(ctx context.Context, granule int, scratch *column.Vector) error {
	lo, hi := span(granule, c.file.rows)
	scratch.Reset()
	if !portable.SharesLayout(c.stored, c.given) {
		return c.raise(scratch, func(stored *column.Vector) error { return c.resident.Read(ctx, c.ordinal, stored, lo, hi-lo) })
	}
	retype(scratch, c.stored)
	err := c.resident.Read(ctx, c.ordinal, scratch, lo, hi-lo)
	if retype(scratch, c.given); scratch.Dict != nil {
		if c.dictionary.Load() == nil {
			c.dictionary.CompareAndSwap(nil, scratch.Dict.As(c.given))
		}
		scratch.Dict = c.dictionary.Load()
	}
	return c.file.blame(err)
}

// raise appends to dst the values that read puts in an empty vector of the stored type.
func (c *standardColumn) raise(dst *column.Vector, read func(stored *column.Vector) error) error {
	stored := c.spare.Get().(*column.Vector)
	defer c.spare.Put(stored)
	stored.Reset()
	err := read(stored)
	if err == nil {
		err = portable.Raise(dst, stored)
	}
	return c.file.blame(err)
}

func (c *standardColumn) gather(ctx context.Context, dst *column.Vector, rows []uint32) error {
	if slices.IsSorted(rows) {
		if portable.SharesLayout(c.stored, c.given) {
			return c.file.blame(c.resident.Gather(ctx, c.ordinal, dst, rows))
		}
		return c.raise(dst, func(stored *column.Vector) error { return c.resident.Gather(ctx, c.ordinal, stored, rows) })
	}
	keys := make([]uint64, len(rows))
	for i, row := range rows {
		keys[i] = uint64(row)<<32 | uint64(i)
	}
	slices.Sort(keys)
	sorted, places, values := make([]uint32, len(rows)), make([]uint32, len(rows)), column.New(c.given)
	for i, key := range keys {
		sorted[i], places[uint32(key)] = uint32(key>>32), uint32(i)
	}
	if err := c.gather(ctx, values, sorted); err != nil {
		return err
	}
	dst.AppendRows(values, places)
	return nil
}
