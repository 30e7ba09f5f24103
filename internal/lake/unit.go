package lake

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// maxParallelColumns bounds the columns of one unit that are fetched at once.
const maxParallelColumns = 16

// UnitOf returns the unit that a run's rows make. A row's locator is its position, in 8 bytes, big endian.
func UnitOf(run Run) Unit { return positional{run} }

type positional struct{ Run }

// Rows guesses from the size of the files where only opening them would tell.
func (p positional) Rows() int64 {
	const guessedRowBytes = 64
	if rows := p.Stored(); rows >= 0 {
		return rows
	}
	return p.Bytes()/guessedRowBytes + 1
}

// granuleRows returns how many rows to read at a time: fewer than a full batch if they are very wide.
func (p positional) granuleRows(reader RunReader) int {
	const granuleBytes = 32 << 20
	return int(min(column.BatchRows, 1+granuleBytes/(1+p.Bytes()/max(1, reader.Stored()))))
}

func (p positional) Fetch(ctx context.Context, locators [][]byte, columns []catalog.ColumnID, dst *column.Batch) error {
	if len(locators) == 0 {
		return nil
	}
	reader, err := p.Open(ctx)
	if err != nil {
		return err
	}
	wanted := make([]int64, len(locators))
	for i, locator := range locators {
		if len(locator) != 8 || binary.BigEndian.Uint64(locator) >= uint64(reader.Stored()) {
			return sqlerr.New(sqlerr.DataCorrupted, "%s has no row at %x", p.Name(), locator)
		}
		wanted[i] = int64(binary.BigEndian.Uint64(locator))
	}
	positions := slices.Compact(slices.Sorted(slices.Values(wanted)))
	var order []uint32
	if !slices.Equal(positions, wanted) {
		order = make([]uint32, len(wanted))
		for i, position := range wanted {
			at, _ := slices.BinarySearch(positions, position)
			order[i] = uint32(at)
		}
	}
	err = parallel.Each(ctx, len(columns), maxParallelColumns, func(ctx context.Context, i int) error {
		return fetchColumn(ctx, reader, columns[i], positions, order, dst.Columns[i])
	})
	if err == nil {
		dst.Rows += len(locators)
	}
	return err
}

// fetchColumn appends the rows at some positions to dst, rearranged by order unless that is nil.
func fetchColumn(ctx context.Context, reader RunReader, id catalog.ColumnID, positions []int64, order []uint32, dst *column.Vector) error {
	cursor, err := reader.Column(ctx, id)
	if err != nil {
		return err
	}
	defer cursor.Close()
	if order == nil {
		return cursor.Gather(dst, positions)
	}
	sorted := column.New(dst.Type)
	if err := cursor.Gather(sorted, positions); err != nil {
		return err
	}
	dst.AppendRows(sorted, order)
	return nil
}

// columnReader is an open column of a run.
type columnReader struct {
	cursor  datafile.Cursor
	scratch *column.Vector
}

// columnSet opens the columns of a run as they are asked for.
type columnSet struct {
	reader RunReader
	open   map[catalog.ColumnID]*columnReader
}

func newColumnSet(reader RunReader) *columnSet {
	return &columnSet{reader: reader, open: map[catalog.ColumnID]*columnReader{}}
}

func (s *columnSet) get(ctx context.Context, id catalog.ColumnID) (*columnReader, error) {
	if c := s.open[id]; c != nil {
		return c, nil
	}
	cursor, err := s.reader.Column(ctx, id)
	if err != nil {
		return nil, err
	}
	s.open[id] = &columnReader{cursor: cursor, scratch: column.New(s.reader.Type(id))}
	return s.open[id], nil
}

func (s *columnSet) close() {
	for _, c := range s.open {
		c.cursor.Close()
	}
}

// setLocators makes v the locators of some positions.
func setLocators(v *column.Vector, positions []int64) *column.Vector {
	v.Reset()
	v.Reserve(len(positions), 8*len(positions))
	for _, position := range positions {
		v.Data = binary.BigEndian.AppendUint64(v.Data, uint64(position))
		v.EndValue()
	}
	return v
}

func newLocators() *column.Vector { return column.New(types.Bytea.Type()) }
