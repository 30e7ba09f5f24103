package key

import (
	"bytes"
	"sort"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
)

// notNull is the byte with which the key of any value but NULL begins.
var notNull = column.Of(types.Bool.Type(), false).AppendKey(nil, 0, column.Order{})[0]

// cursor searches the blocks of an index, holding on to the one that it last read.
type cursor struct {
	live  rowset.Set
	pick  scan.Pick
	ranks int

	index  *Index
	sorted *sortedIndex
	number int
	block  *block
	// lost says why the vault did not give a block back.
	lost error

	prefix, scratch []byte
	value           *column.Vector
}

// search looks for the keys flagged in only, or all if it is nil. If a block is lost, it rebuilds the
// index and starts again.
func (x *Index) search(p *Probe, only []bool, c *cursor) (err error) {
	p.sort()
	for c.index = x; ; x.vault.report(c.lost) {
		p.hits.reset()
		c.block, c.lost = nil, nil
		if c.sorted, err = x.ordered(c.sorted); err != nil {
			return err
		}
		keys := c.within(p)
		for i := 0; i < len(keys) && c.lost == nil && err == nil; i++ {
			if key := keys[i]; only == nil || only[key] {
				err = c.collect(p, key)
			}
		}
		if c.lost == nil {
			return err
		}
	}
}

// within returns, in order, the keys of the probe that lie between the first entry and the last.
func (c *cursor) within(p *Probe) []uint32 {
	keys, blocks := p.order, len(c.sorted.blocks)
	if blocks == 0 {
		return nil
	}
	if first := c.sorted.blocks[0].Load(); first != nil {
		least := first.entry(0)
		keys = keys[sort.Search(len(keys), func(i int) bool {
			key := p.encoded.Bytes(int(keys[i]))
			return bytes.Compare(key, least[:min(len(key), len(least))]) >= 0
		}):]
	}
	greatest := c.sorted.fences.entry(blocks - 1)
	return keys[:sort.Search(len(keys), func(i int) bool { return bytes.Compare(p.encoded.Bytes(int(keys[i])), greatest) > 0 })]
}

// collect adds the picked rows of one key to the probe's hits.
func (c *cursor) collect(p *Probe, key uint32) (err error) {
	prefix, next := p.encoded.Bytes(int(key)), len(p.columns)
	keyBytes, ranks := len(prefix), c.ranks
	if next == len(c.index.columns) {
		ranks = 0
	} else if c.pick == scan.Last || c.pick == scan.First && ranks > 0 {
		c.prefix = append(append(c.prefix[:0], prefix...), notNull)
		prefix = c.prefix
	}
	var tied []byte // the entry of the latest rank, up to the end of the next column
	c.walk(prefix, func(entry []byte, row uint32) bool {
		switch {
		case c.pick == scan.All:
			p.hits.add(key, row)
			return true
		case ranks == 0 && tied == nil:
			p.hits.add(key, row)
			p.hits.Entries = append(p.hits.Entries, entry)
			return false
		case tied == nil || !bytes.HasPrefix(entry, tied):
			if ranks--; ranks < 0 {
				return false
			}
			var length int
			length, err = c.valueLength(next, row)
			tied = entry[:keyBytes+length]
		}
		p.hits.add(key, row)
		p.hits.Entries = append(p.hits.Entries, tied)
		return err == nil
	})
	return err
}

// valueLength returns the bytes that a row's value of the index's nth column takes in its entry.
func (c *cursor) valueLength(n int, row uint32) (int, error) {
	table, id := c.index.table, c.index.columns[n]
	if c.value == nil {
		c.value = column.New(table.Column(id).Type)
	}
	c.value.Reset()
	if err := c.index.segment.Gather(c.value, table, id, []uint32{row}); err != nil {
		return 0, err
	}
	c.scratch = c.value.AppendKey(c.scratch[:0], 0, column.Order{})
	return len(c.scratch), nil
}

// walk visits the live entries that begin with the prefix, in the pick's order, until visit returns false.
func (c *cursor) walk(prefix []byte, visit func(entry []byte, row uint32) bool) {
	backward, step, blocks := c.pick == scan.Last, 1, len(c.sorted.blocks)
	number := c.sorted.fences.seek(prefix, backward, c.number)
	if backward {
		number, step = min(number, blocks-1), -1
	}
	var skipped int64
	defer func() {
		if skipped > 0 {
			c.index.skipped.Add(skipped)
		}
	}()
	for ; number >= 0 && number < blocks && c.moveTo(number); number += step {
		rows := column.Values[uint32](c.block.numbers)
		for at := c.block.seek(prefix, backward, c.guess(prefix)) - branchless.Bit(backward); at >= 0 && at < len(rows); at += step {
			switch entry := c.block.entry(at); {
			case !bytes.HasPrefix(entry, prefix):
				return
			case !c.live.Has(rows[at]):
				skipped++
			case !visit(entry, rows[at]):
				return
			}
		}
	}
}

// guess returns where in the present block a prefix is likely to be.
func (c *cursor) guess(prefix []byte) int {
	var first []byte
	if c.number > 0 {
		first = c.sorted.fences.entry(c.number - 1)
	} else {
		first = c.block.entry(0)
	}
	return int(share(first, prefix, c.sorted.fences.entry(c.number)) * float64(c.block.len()))
}

func (c *cursor) moveTo(number int) bool {
	if c.block == nil || c.number != number {
		c.number = number
		if c.block = c.sorted.blocks[number].Load(); c.block == nil {
			c.block, c.lost = c.index.loadBlock(c.sorted, number)
		}
	}
	return c.lost == nil
}
