package spill

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/hashtable"
)

const (
	fanoutBits = 5
	// Fanout is the number of partitions that rows are split into.
	Fanout = 1 << fanoutBits
	// Levels is the number of times that they can be split, each time by other bits of the hash.
	Levels = 4
)

// Partitioner splits rows so that those with equal keys stay together, in order. It serves one goroutine.
type Partitioner struct {
	Buffers [Fanout]Buffer

	keys    []int
	shift   int
	vectors []*column.Vector
	hasher  hashtable.Hasher
	rows    [Fanout][]uint32
}

// Partitioner returns one that splits on the given columns, for rows that have been split level times.
func (s *Space) Partitioner(columnTypes []types.Type, keys []int, level int) *Partitioner {
	p := &Partitioner{keys: keys, shift: level * fanoutBits}
	for i := range p.Buffers {
		p.Buffers[i] = Buffer{space: s, types: columnTypes}
	}
	return p
}

// Append adds all of b.
func (p *Partitioner) Append(b *column.Batch) error {
	p.vectors = p.vectors[:0]
	for _, key := range p.keys {
		p.vectors = append(p.vectors, b.Columns[key])
	}
	for row, hash := range p.hasher.Hash(p.vectors, selection.All(b.Rows)) {
		part := hash >> p.shift % Fanout
		p.rows[part] = append(p.rows[part], uint32(row))
	}
	clear(p.vectors) // They may be views of a whole table that is about to be dropped.
	for part, rows := range p.rows {
		if err := p.Buffers[part].AppendRows(b, rows); err != nil {
			return err
		}
		p.rows[part] = rows[:0]
	}
	return nil
}

// Partitions returns the rows of each partition, from all the partitioners that are not nil.
func Partitions(partitioners ...*Partitioner) ([]Chunks, error) {
	parts := make([]Chunks, Fanout)
	for _, p := range partitioners {
		for part := 0; p != nil && part < Fanout; part++ {
			chunks, err := p.Buffers[part].Finish()
			if err != nil {
				return nil, err
			}
			parts[part] = append(parts[part], chunks...)
		}
	}
	return parts, nil
}
