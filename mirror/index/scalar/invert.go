package scalar

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

const (
	// blockBytes is the size from which a block takes no more keys.
	blockBytes = 32 << 10
	// mostListed is the number of rows up to which a plain list is smaller and quicker than a bitmap.
	mostListed = 64
	// keyOverhead is about what a map and a list spend on a key besides its bytes.
	keyOverhead = 64
)

// inverter numbers the keys of a column, and notes which rows have each.
type inverter struct {
	numbers map[string]uint32
	keys    []string
	// counts has the number of rows of each key, and latest the last of them plus 1.
	counts, latest []uint32
	// Row rows[i] has the key numbered found[i].
	rows, found []uint32
	key         []byte
	keyBytes    int
}

// invert returns the blocks of a source's postings.
func invert(ctx context.Context, source Source) ([]*column.Batch, error) {
	v, err := source.Read()
	if err != nil {
		return nil, err
	}
	x := &inverter{numbers: map[string]uint32{}}
	var charged int64
	defer func() { source.Memory.Release(charged) }()
	for rows := range slices.Chunk(source.Visible.Rows(), column.BatchRows) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, row := range rows {
			x.addRow(v, row, source.Elements)
		}
		size := int64(12*len(x.rows) + 2*x.keyBytes + keyOverhead*len(x.keys))
		source.Memory.Charge(size - charged)
		charged = size
	}
	return x.blocks()
}

func (x *inverter) addRow(v *column.Vector, row uint32, elements bool) {
	switch {
	case !elements:
		x.addValue(v, int(row), row)
	case v.IsNull(int(row)):
		x.add(scan.NullArray.Lo, row)
	default:
		for at, end := v.Span(int(row)); at < end; at++ {
			x.addValue(v.Elems, at, row)
		}
	}
}

func (x *inverter) addValue(v *column.Vector, at int, row uint32) {
	x.key = v.AppendKey(x.key[:0], at, column.Order{})
	x.add(x.key, row)
}

func (x *inverter) add(key []byte, row uint32) {
	number, known := x.numbers[string(key)]
	if !known {
		number, x.keyBytes = uint32(len(x.keys)), x.keyBytes+len(key)
		x.keys, x.counts, x.latest = append(x.keys, string(key)), append(x.counts, 0), append(x.latest, 0)
		x.numbers[x.keys[number]] = number
	}
	if x.latest[number] != row+1 {
		x.latest[number] = row + 1
		x.counts[number]++
		x.rows, x.found = append(x.rows, row), append(x.found, number)
	}
}

// grouped returns the rows by the number of their key, and where each key's rows end.
func (x *inverter) grouped() (rows, ends []uint32) {
	rows, ends = make([]uint32, len(x.rows)), make([]uint32, len(x.keys))
	for number := 1; number < len(ends); number++ {
		ends[number] = ends[number-1] + x.counts[number-1]
	}
	for i, number := range x.found {
		rows[ends[number]] = x.rows[i]
		ends[number]++
	}
	return rows, ends
}

func (x *inverter) blocks() (blocks []*column.Batch, _ error) {
	rows, ends := x.grouped()
	order := make([]uint32, len(x.keys))
	for number := range order {
		order[number] = uint32(number)
	}
	slices.SortFunc(order, func(a, b uint32) int { return strings.Compare(x.keys[a], x.keys[b]) })
	for _, number := range order {
		if len(blocks) == 0 || blocks[len(blocks)-1].Size() >= blockBytes {
			blocks = append(blocks, newBlock())
		}
		if err := appendKey(blocks[len(blocks)-1], x.keys[number], rows[ends[number]-x.counts[number]:ends[number]]); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

func appendKey(block *column.Batch, key string, rows []uint32) (err error) {
	lists, data := block.Columns[listColumn], []byte(nil)
	if len(rows) <= mostListed {
		copy(column.Extend[uint32](lists.Elems, len(rows)), rows)
	} else {
		bitmap := roaring.BitmapOf(rows...)
		bitmap.RunOptimize()
		data, err = bitmap.ToBytes()
	}
	block.Columns[keyColumn].AppendString(key)
	lists.EndList()
	block.Columns[bitmapColumn].AppendBytes(data)
	block.Rows++
	return err
}
