package key

import (
	"github.com/tarndb/tarn/internal/column"
)

// A table has many small segments, and most of them lack any given key. A bit for each hashed prefix says so in a
// fraction of the time of a search.
const (
	mostFilteredRows = 1 << 16
	filterBitsPerRow = 16
	// leastFilteredKeys is the size of probe from which a filter is worth making.
	leastFilteredKeys = 16
)

// prefixFilter has a bit set for the hash of each row's leading columns.
type prefixFilter struct {
	columns int
	words   []uint64
}

func (f *prefixFilter) place(hash uint64) (word *uint64, mask uint64) {
	return &f.words[home(hash, len(f.words))], 1 << (hash >> 8 % 64)
}

// screenPrefixes flags the keys that the segment may have, or returns nil for all of them.
func (x *Index) screenPrefixes(p *Probe) ([]bool, error) {
	if x.segment.Rows() > mostFilteredRows || p.rows < leastFilteredKeys || len(p.columns) == 0 {
		return nil, nil
	}
	f := x.prefixes.Load()
	if f == nil {
		columns, err := x.read()
		if err != nil {
			return nil, err
		}
		f = &prefixFilter{columns: len(p.columns), words: make([]uint64, x.segment.Rows()*filterBitsPerRow/64+1)}
		for _, hash := range hashColumns(nil, column.BatchOf(columns[:f.columns]...)) {
			word, mask := f.place(hash)
			*word |= mask
		}
		x.prefixes.Store(f)
	}
	if f.columns != len(p.columns) {
		return nil, nil
	}
	p.wanted = resize(p.wanted, p.rows)
	for key, hash := range p.hashes {
		word, mask := f.place(hash)
		p.wanted[key] = *word&mask != 0
	}
	return p.wanted, nil
}
