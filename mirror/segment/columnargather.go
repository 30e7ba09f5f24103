package segment

import (
	"context"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/segment/packed"
	"github.com/tarndb/tarn/mirror/segment/symbols"
)

// denseRows is how many rows of one granule are quicker to take from all of it, unpacked, than one by one.
const denseRows = column.BatchRows / 4

func (c *columnarReader) gather(ctx context.Context, dst *column.Vector, rows []uint32) error {
	if c.kept.chunks == nil {
		return c.gatherRemote(ctx, dst, rows)
	}
	for i := 0; i < len(rows) && c.missing.Load() > 0; i++ {
		if granule := int(rows[i] / column.BatchRows); c.kept.chunks[granule].Load() == nil {
			if _, err := c.load(ctx, granule); err != nil {
				return err
			}
		}
	}
	return c.gatherFrom(dst, &c.kept, rows)
}

// gatherRemote loads each chunk once, and keeps none.
func (c *columnarReader) gatherRemote(ctx context.Context, dst *column.Vector, rows []uint32) error {
	var table chunkTable
	table.init(granules(c.file.rows))
	return gatherByBlock(dst, c.stored, rows, func(dst *column.Vector, ascending []uint32) (int, error) {
		granule, n := leadingGranule(ascending)
		k, err := c.load(ctx, granule)
		if err != nil {
			return 0, err
		}
		table.put(granule, k)
		err = c.gatherFrom(dst, &table, ascending[:n])
		table.put(granule, new(chunk))
		return n, err
	})
}

// leadingGranule returns the granule of the first row, and how many rows in a row are in it.
func leadingGranule(rows []uint32) (granule, n int) {
	first := rows[0] / column.BatchRows
	for n < len(rows) && rows[n]/column.BatchRows == first {
		n++
	}
	return int(first), n
}

// gatherFrom appends rows whose chunks are in the table.
func (c *columnarReader) gatherFrom(dst *column.Vector, table *chunkTable, rows []uint32) (err error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	var whole *column.Vector
	for len(rows) > 0 && err == nil {
		granule, n := leadingGranule(rows[:min(len(rows), column.BatchRows)])
		if n < denseRows && c.shape != shapeOther {
			n = min(len(rows), denseRows)
			err = c.appendScattered(dst, table, rows[:n], w)
			rows = rows[n:]
			continue
		}
		k := table.chunks[granule].Load()
		from := k.plain
		if from == nil {
			if whole == nil {
				whole = w.vectorOf(c.stored)
			}
			lo, hi := span(granule, c.file.rows)
			from, err = whole, c.unpack(whole, k, hi-lo)
		}
		if err == nil {
			appendWithin(dst, from, rows[:n], w.rows[:n])
		}
		rows = rows[n:]
	}
	return err
}

// vectorOf returns an empty vector in the memory of the last.
func (w *workspace) vectorOf(t types.Type) *column.Vector {
	w.vector = column.Vector{Type: t, Data: w.vector.Data, Offsets: w.vector.Offsets, Nulls: w.vector.Nulls}
	w.vector.Reset()
	return &w.vector
}

// appendWithin appends rows of a segment from the granule that they are all in.
func appendWithin(dst, granule *column.Vector, rows, scratch []uint32) {
	var gaps uint32
	for i, row := range rows {
		scratch[i], gaps = row%column.BatchRows, gaps|(row-rows[0]-uint32(i))
	}
	if gaps == 0 {
		dst.AppendRange(granule, int(scratch[0]), int(scratch[0])+len(rows))
	} else {
		dst.AppendRows(granule, scratch)
	}
}

// appendScattered appends up to half a batch of rows, finding each on its own.
func (c *columnarReader) appendScattered(dst *column.Vector, table *chunkTable, rows []uint32, w *workspace) error {
	start := dst.Len()
	switch {
	case c.shape == shapeText, c.shape == shapeSymbols:
		if err := c.appendText(dst, table, rows, w); err != nil {
			return err
		}
	case c.shape == shapeCodes:
		codes := cast[uint32](w.numbers[:])[:len(rows)]
		packed.Gather(cast[int32](codes), table.numbers, rows, 0)
		dst.AppendRows(c.shared.Load().dictionary, codes)
	case c.stored.Kind == types.Numeric:
		packed.Gather(w.numbers[:], table.numbers, rows, 0)
		dst.AppendVector(column.FromScaled(c.stored, w.numbers[:len(rows)], c.scale, nil))
	default:
		gatherNumbers(cast[byte](column.Extend[bool](dst, len(rows))), table, rows)
	}
	gatherNulls(dst, start, table, rows, w)
	return nil
}

func gatherNumbers(data []byte, table *chunkTable, rows []uint32) {
	switch len(data) {
	case len(rows):
		packed.Gather(cast[int8](data), table.numbers, rows, 0)
	case 4 * len(rows):
		packed.Gather(cast[int32](data), table.numbers, rows, 0)
	default:
		packed.Gather(cast[int64](data), table.numbers, rows, 0)
	}
}

// gatherNulls sets the flags of the rows that dst has from start on.
func gatherNulls(dst *column.Vector, start int, table *chunkTable, rows []uint32, w *workspace) {
	if !table.hasNulls.Load() {
		return
	}
	packed.Gather(w.nulls[:], table.nulls, rows, 0)
	if nulls := cast[bool](w.nulls[:len(rows)]); slices.Contains(nulls, true) {
		copy(dst.NullFlags()[start:], nulls)
	}
}

// appendText finds all the rows first and touches them second, so that their cache misses overlap, and then copies them.
func (c *columnarReader) appendText(dst *column.Vector, table *chunkTable, rows []uint32, w *workspace) (err error) {
	starts, ends := w.numbers[:len(rows)], w.numbers[len(rows):2*len(rows)]
	packed.Gather(starts, table.numbers, rows, 0)
	packed.Gather(ends, table.numbers, rows, 1)
	room, touched := 0, byte(0)
	for i, row := range rows {
		switch k, size := table.chunks[row/column.BatchRows].Load(), int(ends[i]-starts[i]); {
		case k.plain == nil:
			room, touched = room+symbols.Longest*size, touched|symbols.Touch(k.text, int(starts[i]))
		case size > 0:
			room, touched = room+size, touched|k.text[starts[i]]
		}
	}
	w.touched = touched
	if len(dst.Data)+room > math.MaxUint32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of values exceeds 4 GiB")
	}
	data, err := memory.Grow(dst.Data, room, "a batch of text")
	if err != nil {
		return err
	}
	offsets, coded := slices.Grow(dst.Offsets, len(rows)), c.shared.Load().symbols
	for i, row := range rows {
		if k := table.chunks[row/column.BatchRows].Load(); k.plain == nil {
			data = coded.Append(data, k.text, int(starts[i]), int(ends[i]))
		} else {
			data = append(data, k.text[starts[i]:ends[i]]...)
		}
		offsets = append(offsets, uint32(len(data)))
	}
	if dst.Data, dst.Offsets = data, offsets; dst.HasNulls() {
		dst.NullFlags()
	}
	return nil
}

// pick replaces the content of dst with some rows of a granule, if that is quicker than reading all of it. Codes stay codes.
func (c *columnarReader) pick(granule int, rows []uint32, dst *column.Vector) (bool, error) {
	most := column.BatchRows / 24
	if c.shape == shapeSymbols {
		most = denseRows
	}
	if len(rows) > most || c.kept.chunks == nil {
		return false, nil
	}
	k, err := c.load(context.Background(), granule)
	if err != nil || k.plain != nil {
		return false, err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	numbers := w.rows[:len(rows)]
	for i, row := range rows {
		numbers[i] = uint32(granule)*column.BatchRows + row
	}
	if c.shape == shapeSymbols {
		dst.Reset()
		return true, c.appendScattered(dst, &c.kept, numbers, w)
	}
	gatherNumbers(c.resetNumbers(dst, len(rows)), &c.kept, numbers)
	gatherNulls(dst, 0, &c.kept, numbers, w)
	return true, nil
}
