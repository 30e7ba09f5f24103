package key

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Ready reports whether the sorted index is in memory or in the vault, and about how large it is.
func (x *Index) Ready() (bytes int64, ok bool) {
	s := x.sorted.get()
	if s == nil && x.maybeKept.Load() && x.building.TryLock() {
		s = x.recallLocked()
		x.building.Unlock()
	}
	if s == nil || len(s.blocks) == 0 {
		return 0, s != nil
	}
	return int64(x.visible.Len()) * int64(4+len(s.fences.entries.Data)/len(s.blocks)), true
}

// Estimate returns about how many entries lie in the spans, and reads no block to find out.
func (x *Index) Estimate(spans scan.Spans) (int, error) {
	s, err := x.ordered(nil)
	if err != nil || len(s.blocks) == 0 {
		return 0, err
	}
	crossed, at := 0, 0
	for _, span := range spans {
		first := s.fences.seek(span.Lo, false, at)
		at = s.fences.seek(span.Hi, false, first)
		crossed += at - first
	}
	return crossed * x.visible.Len() / len(s.blocks), nil
}

// Walk passes to visit the rows, live or not, whose entries lie in a span: a run at a time, in the order of their
// entries or backward, until it returns false. It reports false if the index cannot be built, or has lost a block and
// was built again.
func (x *Index) Walk(span scan.Span, backward bool, visit func(rows []uint32) bool) (complete bool) {
	sorted, err := x.ordered(nil)
	if err != nil {
		return false
	}
	x.ranged.Store(true)
	c := cursor{index: x, sorted: sorted}
	first := c.sorted.fences.seek(span.Lo, false, len(c.sorted.blocks)/2)
	last := min(c.sorted.fences.seek(span.Hi, false, first), len(c.sorted.blocks)-1)
	var reversed []uint32
	for i := range last - first + 1 {
		number := first + i
		if backward {
			number = last - i
		}
		if !c.moveTo(number) {
			x.vault.report(c.lost)
			_, _ = x.ordered(sorted) // if the segment is damaged too, reading its rows will say so
			return false
		}
		lo := c.block.seek(span.Lo, false, c.guess(span.Lo))
		rows := column.Values[uint32](c.block.numbers)[lo:c.block.seek(span.Hi, false, c.guess(span.Hi))]
		if backward {
			reversed = append(reversed[:0], rows...)
			rows = reversed
			slices.Reverse(rows)
		}
		if len(rows) > 0 && !visit(rows) {
			break
		}
	}
	return true
}

// AppendLive appends those of some rows from Walk that are live, and counts the others as skipped.
func (x *Index) AppendLive(dst, rows []uint32, live rowset.Set) []uint32 {
	all := len(dst) + len(rows)
	for _, row := range rows {
		if live.Has(row) {
			dst = append(dst, row)
		}
	}
	x.skipped.Add(int64(all - len(dst)))
	return dst
}

// Prefix returns the bytes that a row's values of the first n columns take in its entry.
func (x *Index) Prefix(row uint32, n int) (prefix []byte, _ error) {
	for _, id := range x.columns[:n] {
		value := column.New(x.table.Column(id).Type)
		if err := x.segment.Gather(value, x.table, id, []uint32{row}); err != nil {
			return nil, err
		}
		prefix = value.AppendKey(prefix, 0, column.Order{})
	}
	return prefix, nil
}
