package parquet

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
)

// assembly collects the entries of the leaves of a nested field, and puts its rows together from their levels.
type assembly struct {
	root   *node
	values *datafile.Nested
	leaves []collected
	rows   int
}

type collected struct {
	definitions, repetitions []uint8
	values                   *column.Vector
}

func newAssembly(root *node) *assembly {
	a := &assembly{root: root, values: datafile.NewNested(root.field)}
	a.addLeaves(a.values)
	return a
}

func (a *assembly) addLeaves(values *datafile.Nested) {
	if values.Values != nil {
		a.leaves = append(a.leaves, collected{values: values.Values})
	}
	for _, member := range values.Members {
		a.addLeaves(member)
	}
}

func (a *assembly) collect(readers []*leafReader, first int64, n int) error {
	for i, r := range readers {
		c := &a.leaves[i]
		err := r.visit(first, n, func(p *page, lo, hi int) {
			from, to := p.entriesOf(lo, hi)
			c.definitions = appendLevels(c.definitions, p.definitions, from, to, r.leaf.deepest.definition)
			c.repetitions = appendLevels(c.repetitions, p.repetitions, from, to, 0)
			from, to = p.slotsOf(lo, hi)
			c.values.AppendRange(&p.values, from, to)
		})
		if err != nil {
			return err
		}
	}
	a.rows += n
	return nil
}

// appendLevels appends some levels of a page, which has none if all are the implied one.
func appendLevels(dst, src []uint8, from, to int, implied uint8) []uint8 {
	if len(src) > 0 {
		return append(dst, src[from:to]...)
	}
	dst = append(dst, make([]uint8, to-from)...)
	fill(dst[len(dst)-(to-from):], implied)
	return dst
}

// flush appends the rows collected to a jsonb vector, and forgets them.
func (a *assembly) flush(dst *column.Vector) error {
	defer a.reset()
	if _, ok := shape(a.root, a.values, a.leaves, a.rows); !ok {
		return errLevels
	}
	return datafile.AppendJSON(dst, a.root.field, a.values, a.rows)
}

func (a *assembly) reset() {
	a.values.Reset()
	a.rows = 0
	for i := range a.leaves {
		c := &a.leaves[i]
		c.definitions, c.repetitions = c.definitions[:0], c.repetitions[:0]
	}
}

// shape sets the NULLs and offsets of a field from the first of the leaves, and returns those that are not beneath it.
// It reports whether they agree that the field has count values.
func shape(n *node, values *datafile.Nested, leaves []collected, count int) (rest []collected, ok bool) {
	if n.leaf != nil {
		return leaves[1:], values.Values.Len() == count
	}
	inner, entries := n.members[0].slot, uint32(0)
	values.Offsets = values.Offsets[:0]
	for i, definition := range leaves[0].definitions {
		repetition := leaves[0].repetitions[i]
		if repetition <= n.slot.repetition && definition >= n.slot.definition {
			values.Nulls, values.Offsets = append(values.Nulls, definition < n.defined), append(values.Offsets, entries)
		}
		if repetition <= inner.repetition && definition >= inner.definition {
			entries++
		}
	}
	values.Offsets, ok = append(values.Offsets, entries), len(values.Nulls) == count
	for m := 0; ok && m < len(n.members); m++ {
		leaves, ok = shape(n.members[m], values.Members[m], leaves, int(entries))
	}
	return leaves, ok
}
