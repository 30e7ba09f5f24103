package key

import (
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// Probe is a batch of keys to look for in one segment after another. What it works out about them, it
// works out once.
type Probe struct {
	columns []*column.Vector
	rows    int
	// least and greatest are the rows that bound the first column, or -1 if it has a NULL.
	least, greatest int

	hashes []uint64
	// pending lists the keys that Find has not yet found, and pendingHashes their hashes.
	pending       []uint32
	pendingHashes []uint64
	found         []bool

	encoded *column.Vector // the ordered bytes of each key; empty until needed
	order   []uint32       // the keys by their bytes
	sorter  order.Sorter

	wanted     []bool
	words      []uint64
	candidates []uint32
	stored     column.Vector
	hits       Hits
}

// Hits pairs keys of a probe with rows of a segment. It is valid until the probe is used again.
type Hits struct {
	Keys, Rows []uint32
	// Entries has bytes that order each row among its key's, unless all were asked for. They stay valid.
	Entries [][]byte
}

func (h *Hits) reset() {
	clear(h.Entries)
	h.Keys, h.Rows, h.Entries = h.Keys[:0], h.Rows[:0], h.Entries[:0]
}

func (h *Hits) add(key, row uint32) { h.Keys, h.Rows = append(h.Keys, key), append(h.Rows, row) }

func (h *Hits) truncate(n int) { h.Keys, h.Rows = h.Keys[:n], h.Rows[:n] }

var probes = sync.Pool{New: func() any { return &Probe{encoded: column.New(types.Bytea.Type())} }}

// NewProbe returns a probe for the rows of a batch. The caller closes it.
func NewProbe(keys *column.Batch) *Probe {
	p := probes.Get().(*Probe)
	p.columns, p.rows = append(p.columns[:0], keys.Columns...), keys.Rows
	p.least, p.greatest = -1, -1
	if len(p.columns) > 0 && !slices.Contains(p.columns[0].Nulls, true) {
		p.least, p.greatest = segment.Extremes(p.columns[0])
	}
	p.hashes = hashColumns(p.hashes, keys)
	p.pendingHashes = append(p.pendingHashes[:0], p.hashes...)
	p.found = append(p.found[:0], make([]bool, p.rows)...)
	p.pending = resize(p.pending, p.rows)
	for i := range p.pending {
		p.pending[i] = uint32(i)
	}
	p.encoded.Reset()
	return p
}

// Close gives the probe's memory back.
func (p *Probe) Close() {
	clear(p.columns)
	p.hits.reset()
	probes.Put(p)
}

// Done reports whether Find has found every key.
func (p *Probe) Done() bool { return len(p.pending) == 0 }

// retire takes the keys of the current hits off the pending list.
func (p *Probe) retire() {
	if len(p.hits.Keys) == 0 {
		return
	}
	for _, key := range p.hits.Keys {
		p.found[key] = true
	}
	n, pending, hashes, found := 0, p.pending, p.pendingHashes, p.found
	for i, key := range pending {
		pending[n], hashes[n] = key, hashes[i]
		n += branchless.Bit(!found[key])
	}
	p.pending, p.pendingHashes = pending[:n], hashes[:n]
}

// sort encodes the keys and orders them, so that a search reads each block once.
func (p *Probe) sort() {
	if p.encoded.Len() == p.rows {
		return
	}
	for row := range p.rows {
		appendEntry(p.encoded, p.columns, row)
	}
	p.order = p.sorter.InOrder(&column.Batch{Columns: p.columns, Rows: p.rows})
}

func appendEntry(dst *column.Vector, columns []*column.Vector, row int) {
	for _, v := range columns {
		dst.Data = v.AppendKey(dst.Data, row, column.Order{})
	}
	dst.EndValue()
}

func hashColumns(hashes []uint64, keys *column.Batch) []uint64 {
	hashes = append(hashes[:0], make([]uint64, keys.Rows)...)
	for _, v := range keys.Columns {
		segment.Hash(hashes, v)
	}
	for i, hash := range hashes {
		hashes[i] = hash | uint64(branchless.Bit(tag(hash) == 0)) // that tag marks a free slot
	}
	return hashes
}

func (p *Probe) keepLive(live rowset.Set) {
	n, keys, rows := 0, p.hits.Keys, p.hits.Rows
	flags := resize(p.words, len(rows))
	for i, row := range rows {
		flags[i] = uint64(branchless.Bit(live.Has(row)))
	}
	for i, flag := range flags {
		keys[n], rows[n] = keys[i], rows[i]
		n += int(flag)
	}
	p.words = flags
	p.hits.truncate(n)
}

// emptyStored returns a vector for the values that the hits' rows have in a column.
func (p *Probe) emptyStored(t types.Type) *column.Vector {
	p.stored = column.Vector{Type: t, Data: p.stored.Data, Offsets: p.stored.Offsets, Nulls: p.stored.Nulls}
	p.stored.Reset()
	return &p.stored
}

// keepEqual drops the hits whose key, in one column, differs from the value that stored has for them.
func (p *Probe) keepEqual(keys, stored *column.Vector) {
	h := &p.hits
	switch layout, plain := keys.Type.Layout(), !keys.HasNulls() && !stored.HasNulls(); {
	case plain && layout == types.LayoutInt64:
		keepEqualValues(h, column.Values[int64](keys), column.Values[int64](stored))
	case plain && layout == types.LayoutInt32:
		keepEqualValues(h, column.Values[int32](keys), column.Values[int32](stored))
	default:
		n := 0
		for i, key := range h.Keys {
			h.Keys[n], h.Rows[n] = key, h.Rows[i]
			n += branchless.Bit(column.Compare(keys, int(key), stored, i) == 0)
		}
		h.truncate(n)
	}
}

func keepEqualValues[T int32 | int64](h *Hits, values, stored []T) {
	n, keys, rows := 0, h.Keys, h.Rows
	for i, key := range keys {
		if values[key] == stored[i] {
			keys[n], rows[n] = key, rows[i]
			n++
		}
	}
	h.truncate(n)
}

// resize returns a slice of n items of any content, in the memory of s if it fits.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
