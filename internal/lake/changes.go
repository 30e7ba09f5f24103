package lake

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The state of a copy of a run is a version byte, 128-bit hashes of the run's Content and Deletes, the deleted
// positions as a portable 64-bit Roaring bitmap if there are any, and a little-endian CRC-32C of all that.
const (
	stateVersion = 1
	contentEnd   = 1 + 16
	deletesEnd   = contentEnd + 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (p positional) Changes(ctx context.Context, state []byte, columns []catalog.ColumnID, sink Sink) ([]byte, error) {
	content, deletes := xxh3.HashString128(p.Content(columns)).Bytes(), xxh3.HashString128(p.Deletes()).Bytes()
	next := slices.Concat([]byte{stateVersion}, content[:], deletes[:])
	if state != nil && !isSound(state) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the record of what was copied from %s is damaged, or of a later version", p.Name())
	}
	if bytes.HasPrefix(state, next) {
		return state, nil
	}
	reader, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	deleted, err := reader.Deleted(ctx)
	if err != nil {
		return nil, err
	}
	if deleted == nil {
		deleted = roaring64.New()
	}
	if bytes.HasPrefix(state, next[:contentEnd]) {
		err = p.sendDifference(ctx, reader, state[deletesEnd:len(state)-crc32.Size], deleted, columns, sink)
	} else {
		err = p.sendAll(ctx, reader, state != nil, columns, sink)
	}
	if err != nil {
		return nil, err
	}
	if !deleted.IsEmpty() {
		positions, err := deleted.ToBytes()
		if err != nil {
			return nil, err
		}
		next = append(next, positions...)
	}
	return binary.LittleEndian.AppendUint32(next, crc32.Checksum(next, castagnoli)), nil
}

func isSound(state []byte) bool {
	end := len(state) - crc32.Size
	return end >= deletesEnd && state[0] == stateVersion && crc32.Checksum(state[:end], castagnoli) == binary.LittleEndian.Uint32(state[end:])
}

func (p positional) sendAll(ctx context.Context, reader RunReader, hasCopy bool, columns []catalog.ColumnID, sink Sink) error {
	if hasCopy {
		if err := sink.Clear(); err != nil {
			return err
		}
	}
	if reader.Stored() == 0 {
		return nil
	}
	locators, stored := newLocators(), &column.Batch{Columns: make([]*column.Vector, len(columns))}
	var kept *column.Batch
	var positions []int64
	return p.scan(ctx, reader, scan.Need{Columns: columns}, []span{{0, reader.Stored()}}, func(visited scan.Granule) (err error) {
		g := visited.(*granule)
		for i, id := range columns {
			if earlier := slices.Index(columns, id); earlier < i {
				stored.Columns[i] = stored.Columns[earlier]
			} else if stored.Columns[i], err = g.Read(id); err != nil {
				return err
			}
		}
		stored.Rows, positions = g.rows, positions[:0]
		if g.live == nil {
			for row := range int64(g.rows) {
				positions = append(positions, g.first+row)
			}
			return sink.Put(setLocators(locators, positions), stored)
		}
		for _, row := range g.live {
			positions = append(positions, g.first+int64(row))
		}
		if kept == nil {
			kept = column.NewBatch(stored.Types())
		}
		kept.Gather(stored, g.live)
		return sink.Put(setLocators(locators, positions), kept)
	})
}

// sendDifference removes the rows that are newly deleted, and reads those that no longer are, as after a rollback.
func (p positional) sendDifference(ctx context.Context, reader RunReader, recorded []byte, deleted *Positions, columns []catalog.ColumnID, sink Sink) error {
	before := roaring64.New()
	if len(recorded) > 0 {
		if err := before.UnmarshalBinary(recorded); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the record of what was deleted from %s is damaged: %w", p.Name(), err)
		}
	}
	locators := newLocators()
	err := inBatches(roaring64.AndNot(deleted, before), reader.Stored(), column.BatchRows, func(positions []int64) error {
		return sink.Remove(setLocators(locators, positions))
	})
	if err != nil {
		return err
	}
	set, rows := newColumnSet(reader), &column.Batch{Columns: make([]*column.Vector, len(columns))}
	defer set.close()
	return inBatches(roaring64.AndNot(before, deleted), reader.Stored(), p.granuleRows(reader), func(positions []int64) error {
		for i, id := range columns {
			c, err := set.get(ctx, id)
			if err != nil {
				return err
			}
			if rows.Columns[i] = c.scratch; slices.Index(columns, id) == i {
				c.scratch.Reset()
				if err := c.cursor.Gather(c.scratch, positions); err != nil {
					return err
				}
			}
		}
		rows.Rows = len(positions)
		return sink.Put(setLocators(locators, positions), rows)
	})
}

// inBatches visits the positions of a set that are less than end.
func inBatches(set *Positions, end int64, size int, visit func(positions []int64) error) error {
	var positions []int64
	for next := set.Iterator(); ; {
		positions = positions[:0]
		for len(positions) < size && next.HasNext() && next.PeekNext() < uint64(end) {
			positions = append(positions, int64(next.Next()))
		}
		if len(positions) == 0 {
			return nil
		}
		if err := visit(positions); err != nil {
			return err
		}
	}
}
