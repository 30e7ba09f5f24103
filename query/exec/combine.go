package exec

// The workers' tables are combined in the cheapest of three ways. Tables whose keys came in ascending order
// share only the groups that straddle two morsels, and just those are moved. Small tables are merged into the
// largest. Otherwise all are emptied into partitions, which are merged on all cores.

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/exec/spill"
)

// mostMergedSerially is the number of groups up to which one core merges faster than all can partition.
const mostMergedSerially = 1 << 18

// groupRange is groups lo to hi of a table.
type groupRange struct {
	table  int
	lo, hi int
}

// finish pushes the keys and results of all groups.
func (a *aggregation) finish(out sink) error {
	if len(a.tables.started()) == 0 {
		a.tables[0] = a.newTable()
	}
	defer releaseAll(a.tables)
	tables := a.tables.started()
	slices.SortStableFunc(tables, func(a, b *groupTable) int { return b.groups - a.groups })
	others, size, overflowed, ascending := -tables[0].groups, 0, false, true
	for _, t := range tables {
		others, size, overflowed = others+t.groups, size+t.size(), overflowed || t.overflow != nil
		ascending = ascending && t.grouper != nil && t.grouper.Ascending()
	}
	switch {
	case overflowed:
	case ascending && others > serialRows:
		return a.finishAscending(tables, out)
	case len(a.keyTypes) == 0 || len(tables) == 1 || others <= mostMergedSerially && tables[0].hold.Try(size):
		for _, t := range tables[1:] {
			if err := t.exportAll(tables[0].merge); err != nil {
				return err
			}
		}
		return a.pushRanges(tables, tables[0].ranges(0, nil), out)
	}
	return a.finishPartitioned(tables, out)
}

// ranges cuts the groups of the table with the given number into batches, leaving out those listed.
func (t *groupTable) ranges(number int, without []int) []groupRange {
	var ranges []groupRange
	lo, step := 0, t.step()
	for _, end := range append(without, t.groups) {
		for ; lo < end; lo += step {
			ranges = append(ranges, groupRange{number, lo, min(lo+step, end)})
		}
		lo = end + 1
	}
	return ranges
}

func (a *aggregation) pushRanges(tables []*groupTable, ranges []groupRange, out sink) error {
	outputs, locks := make(local[assembler], a.workers), make([]sync.Mutex, len(tables))
	results := func(worker int, r groupRange) (*column.Batch, error) {
		locks[r.table].Lock()
		defer locks[r.table].Unlock()
		return tables[r.table].results(outputs.get(worker), r.lo, r.hi)
	}
	return a.spread(tables[0].groups, len(ranges), func(worker, task int) error {
		b, err := results(worker, ranges[task])
		if err != nil {
			return err
		}
		return out(worker, b)
	})
}

func (a *aggregation) finishAscending(tables []*groupTable, out sink) error {
	var ranges []groupRange
	for i, t := range slices.Backward(tables) {
		var moved []int
		for _, earlier := range slices.Backward(tables[:i]) {
			if err := t.moveCommon(earlier, &moved); err != nil {
				return err
			}
		}
		ranges = append(ranges, t.ranges(i, moved)...)
	}
	// Workers that take neighbouring ranges then seldom wait for the same table.
	slices.SortStableFunc(ranges, func(a, b groupRange) int { return a.lo - b.lo })
	return a.pushRanges(tables, ranges, out)
}

// moveCommon merges into other the groups that both tables have, except those already moved, and lists them.
func (t *groupTable) moveCommon(other *groupTable, moved *[]int) error {
	mine, theirs := t.grouper.Keys().Columns[0], other.grouper.Keys().Columns[0]
	var output assembler
	before := *moved
	for i, j := 0, 0; i < t.groups && j < other.groups; {
		switch column.Compare(mine, i, theirs, j) {
		case -1:
			i = firstNotBelow(mine, i, theirs, j)
		case 1:
			j = firstNotBelow(theirs, j, mine, i)
		default:
			if _, gone := slices.BinarySearch(before, i); !gone {
				*moved = append(*moved, i)
				if err := cmp.Or(other.mergeInto([]uint32{uint32(j)}, t.export(&output, i, i+1)), t.check()); err != nil {
					return err
				}
			}
			i, j = i+1, j+1
		}
	}
	slices.Sort(*moved)
	return nil
}

// firstNotBelow returns the first row of an ascending vector, after one that is less, that is not less than
// row j of other. It gallops, so a near row is found quickly.
func firstNotBelow(v *column.Vector, less int, other *column.Vector, j int) int {
	for step := 1; step > 0; {
		if less+step < v.Len() && column.Compare(v, less+step, other, j) < 0 {
			less, step = less+step, 2*step
		} else {
			step /= 2
		}
	}
	return less + 1
}

func (a *aggregation) finishPartitioned(tables []*groupTable, out sink) error {
	if err := a.parallel(len(tables), func(_, task int) error { return tables[task].flush() }); err != nil {
		return err
	}
	overflows := make([]*spill.Partitioner, len(tables))
	for i, t := range tables {
		overflows[i] = t.overflow
	}
	parts, err := spill.Partitions(overflows...)
	if err != nil {
		return err
	}
	mergers := make(local[groupTable], a.workers)
	defer releaseAll(mergers)
	return a.parallel(len(parts), func(worker, task int) error {
		if mergers[worker] == nil {
			mergers[worker] = a.newTable()
		}
		return mergers[worker].mergePartition(worker, parts[task], 1, out)
	})
}

func releaseAll(tables local[groupTable]) {
	for _, t := range tables.started() {
		t.hold.Release()
	}
	clear(tables)
}

// mergePartition pushes the groups of partial states that have been partitioned level times.
func (t *groupTable) mergePartition(worker int, part spill.Chunks, level int, out sink) error {
	if len(part) == 0 {
		return nil
	}
	t.reset()
	t.level, t.overflow = level, nil
	var reader spill.Reader
	for i, chunk := range part {
		b, err := reader.Read(chunk)
		if err == nil {
			err = t.merge(b)
		}
		part[i : i+1].Release()
		if err == nil {
			err = cmp.Or(t.fit(), t.check())
		}
		if err != nil {
			return err
		}
	}
	if t.overflow != nil {
		return t.mergeOverflow(worker, out)
	}
	var output assembler
	for _, r := range t.ranges(0, nil) {
		b, err := t.results(&output, r.lo, r.hi)
		if err == nil {
			err = cmp.Or(out(worker, b), t.check())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *groupTable) mergeOverflow(worker int, out sink) error {
	if err := t.flush(); err != nil {
		return err
	}
	parts, err := spill.Partitions(t.overflow)
	level := t.level + 1
	for _, part := range parts {
		if err == nil {
			err = t.mergePartition(worker, part, level, out)
		}
	}
	return err
}
