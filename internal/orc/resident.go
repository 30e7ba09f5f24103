package orc

import (
	"context"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/types"
)

// resident reads a file of tarn's straight from its bytes. It keeps the indexes and dictionaries of the columns that have
// been read, and lends out cursors, which go to any stride.
type resident struct {
	*file
	idle []sync.Pool // of *borrowed, for each field
}

type borrowed struct {
	*cursor
	scratch *column.Vector
}

// OpenResident reads the footer of a file that NewWriter began.
func OpenResident(ctx context.Context, name string, size int64, bytes datafile.Bytes) (datafile.Resident, error) {
	f := &file{object: objstore.Object{Location: name, Size: size}, bytes: bytes}
	if err := f.open(ctx, residentTailSize); err != nil {
		return nil, err
	}
	isForeign := func(field datafile.Field) bool { return field.Unsupported != "" || field.Type.Is(types.JSONB) }
	if f.writer != unregisteredWriter || len(f.stripes) != 1 || f.stride != writtenStride || slices.ContainsFunc(f.fields, isForeign) {
		return nil, f.damaged("it was not written by tarn")
	}
	return &resident{file: f, idle: make([]sync.Pool, len(f.top))}, nil
}

func (r *resident) TakeMetadata(key string) []byte {
	defer delete(r.metadata, key)
	return r.metadata[key]
}

// with lends a cursor. One that has failed is not used again, since the failure may pass.
func (r *resident) with(ctx context.Context, field int, use func(c *borrowed) error) (err error) {
	defer datafile.CatchLimit(&err)
	c, _ := r.idle[field].Get().(*borrowed)
	if c == nil {
		c = &borrowed{cursor: r.cursor(ctx, r.top[field]), scratch: column.New(r.fields[field].Type)}
	}
	c.ctx = ctx
	if err = use(c); err == nil {
		c.ctx = nil
		r.idle[field].Put(c)
	}
	return err
}

func (r *resident) Read(ctx context.Context, field int, dst *column.Vector, first, n int) error {
	return r.with(ctx, field, func(c *borrowed) error {
		if c.moveTo(int64(first)); c.err != nil {
			return c.err
		}
		if d, isCoded := c.reader.values.(*dictionaryDecoder); isCoded && n <= column.BatchRows {
			c.readCodes(d, dst, n)
			return c.err
		}
		return c.Read(dst, int64(first), n)
	})
}

// readCodes sets dst to the next n rows, in the dictionary encoding.
func (c *borrowed) readCodes(d *dictionaryDecoder, dst *column.Vector, n int) {
	nulls, count := c.reader.readNulls(n, nil, n)
	d.readCodes(dst.Type, count)
	if c.row += int64(n); c.err != nil {
		return
	}
	d.codes = append(d.codes, make([]uint32, n-count)...)
	spread(d.codes, count, nulls, 0)
	datafile.CopyCodes(dst, column.FromDict(dst.Type, d.codes, d.dictionary, nulls))
}

// Gather decodes through the gaps between rows that are close, and passes over the others.
func (r *resident) Gather(ctx context.Context, field int, dst *column.Vector, rows []uint32) error {
	const maxGap = 32
	return r.with(ctx, field, func(c *borrowed) error {
		var within [256]uint32
		for len(rows) > 0 {
			n := 1
			for within[0] = 0; n < min(len(rows), len(within)) && rows[n]-rows[n-1] <= maxGap; n++ {
				within[n] = rows[n] - rows[0]
			}
			c.scratch.Reset()
			if err := c.Read(c.scratch, int64(rows[0]), int(within[n-1])+1); err != nil {
				return err
			}
			dst.AppendRows(c.scratch, within[:n])
			rows = rows[n:]
		}
		return nil
	})
}
