package parquet

import (
	"math/bits"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// dictionary is the decoded dictionary page of a chunk.
type dictionary struct {
	values *column.Vector
	size   int
	// isDistinct reports whether no byte string repeats, which vectors require of a dictionary and files do not.
	isDistinct func() bool
}

type dictionaryKey struct {
	chunk *chunk
	kind  types.Kind
}

// loadDictionary reads through w if that holds the chunk's start, and otherwise leaves w as it is.
func loadDictionary(w *window, l *leaf, c *chunk) (*dictionary, error) {
	return datafile.Load(w.ctx, w.file.cache, dictionaryKey{c, l.sqlType.Kind}, func() (*dictionary, int, error) {
		if !w.holds(c.start, 1) {
			w = &window{ctx: w.ctx, file: w.file}
			defer w.close()
		}
		h, body, err := w.readHeader(c, c.start, c.dataStart)
		if err != nil {
			return nil, 0, err
		}
		if h.kind != dictionaryPage || h.encoding != encodingPlain && h.encoding != encodingPlainDictionary || int(h.values) > 8*int(h.plainSize) {
			return nil, 0, damaged("a dictionary is missing or damaged")
		}
		stored, err := w.readBody(c, body, body.end)
		if err != nil {
			return nil, 0, err
		}
		p := new(page)
		if err := p.inflate(c, h, stored); err != nil {
			return nil, 0, err
		}
		p.encoded = p.plain
		values, err := p.decodePlain(l, int(h.values))
		if err != nil {
			return nil, 0, err
		}
		d := &dictionary{values: values, size: p.size(), isDistinct: sync.OnceValue(func() bool { return hasDistinctHashes(values) })}
		return d, d.size, nil
	})
}

func hasDistinctHashes(values *column.Vector) bool {
	table := make([]uint64, 2<<bits.Len(uint(values.Len())))
	mask := uint64(len(table) - 1)
	for i := range values.Len() {
		hash := xxh3.Hash(values.Bytes(i)) | 1<<63
		at := hash & mask
		for ; table[at] != 0; at = (at + 1) & mask {
			if table[at] == hash {
				return false
			}
		}
		table[at] = hash
	}
	return true
}
