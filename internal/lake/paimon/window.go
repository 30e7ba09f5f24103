package paimon

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

// window is a batch of keys with all their versions. Once it is resolved it is a scan.Granule of the keys that live.
//
// A version's number is its row in the vectors that pool returns, which hold the sources' rows one source after another.
type window struct {
	view *view
	keys *column.Vector
	// The versions of key i are found[ends[i-1]:ends[i]].
	found   []version
	ends    []int
	sources []*source

	// live and dead have the keys that have a row, and those that have none.
	live, dead []uint32
	// Live row i is made of the versions used[usedEnds[i-1]:usedEnds[i]].
	used     []int32
	usedEnds []int
	decider  decider
	buffers  map[*field]*buffers
	numbers  []int32
	picks    []uint32
}

// version is the row that a source took as its nth.
type version struct {
	source *source
	nth    int32
}

type buffers struct {
	pool, result         *column.Vector
	isPooled, isComplete bool
}

func newWindow(v *view) *window {
	groups := len(v.engine.groups)
	return &window{
		view: v, keys: column.New(types.Bytea.Type()), buffers: map[*field]*buffers{},
		decider: decider{engine: v.engine, groups: make([]orderedBy, groups), steps: make([][]step, groups), current: make([]int32, groups)},
	}
}

func (w *window) reset() {
	for _, s := range w.sources {
		s.taken = s.taken[:0]
	}
	for _, b := range w.buffers {
		b.isPooled, b.isComplete = false, false
	}
	w.keys.Reset()
	w.found, w.ends, w.sources = w.found[:0], w.ends[:0], w.sources[:0]
	w.live, w.dead, w.used, w.usedEnds = w.live[:0], w.dead[:0], w.used[:0], w.usedEnds[:0]
}

// take adds a source's present row to the versions of the next key, and moves past it.
func (w *window) take(s *source) {
	if len(s.taken) == 0 {
		w.sources = append(w.sources, s)
	}
	w.found = append(w.found, version{s, int32(len(s.taken))})
	s.taken = append(s.taken, s.position)
	s.position++
}

func (w *window) endKey(key []byte) {
	w.keys.AppendBytes(key)
	w.ends = append(w.ends, len(w.found))
}

// pool returns a column of every version that the sources have taken.
func (w *window) pool(f *field) (*buffers, error) {
	b := w.buffers[f]
	if b == nil {
		b = &buffers{pool: column.New(f.Type.sql()), result: column.New(f.Type.sql())}
		w.buffers[f] = b
	}
	if !b.isPooled {
		b.pool.Reset()
		for _, s := range w.sources {
			if err := s.read(b.pool, f); err != nil {
				return nil, err
			}
		}
		b.isPooled = true
	}
	return b, nil
}

func (w *window) pools(fields ...*field) (orderedBy, error) {
	pools := make(orderedBy, len(fields))
	for i, f := range fields {
		b, err := w.pool(f)
		if err != nil {
			return nil, err
		}
		pools[i] = b.pool
	}
	return pools, nil
}

// resolve decides which keys live, and from which versions.
func (w *window) resolve() error {
	var total int32
	for _, s := range w.sources {
		s.base, total = total, total+int32(len(s.taken))
	}
	kinds, err := w.pool(kindField)
	if err != nil {
		return err
	}
	w.decider.kinds = column.Values[int32](kinds.pool)
	var older func(a, b int32) int
	start := 0
	for key, end := range w.ends {
		w.numbers = w.numbers[:0]
		for _, v := range w.found[start:end] {
			w.numbers = append(w.numbers, v.source.base+v.nth)
		}
		if start = end; len(w.numbers) > 1 {
			if older == nil {
				if older, err = w.prepareMerge(); err != nil {
					return err
				}
			}
			slices.SortStableFunc(w.numbers, older)
		}
		used, err := w.decider.decide(w.numbers)
		if err != nil {
			return err
		}
		if len(used) == 0 {
			w.dead = append(w.dead, uint32(key))
			continue
		}
		w.used = append(w.used, used...)
		w.live, w.usedEnds = append(w.live, uint32(key)), append(w.usedEnds, len(w.used))
	}
	return nil
}

// prepareMerge reads what only keys with several versions need, and returns the order of versions.
func (w *window) prepareMerge() (func(a, b int32) int, error) {
	d := &w.decider
	pools, err := w.pools(append([]*field{sequenceField}, d.sequence...)...)
	if err != nil {
		return nil, err
	}
	for g, group := range d.engine.groups {
		if d.groups[g], err = w.pools(group.fields...); err != nil {
			return nil, err
		}
		d.steps[g] = append(d.steps[g][:0], make([]step, len(w.found))...)
	}
	numbers, fields := column.Values[int64](pools[0]), pools[1:]
	return func(a, b int32) int {
		// Retractions have the odd kinds, and come first in a tie.
		return cmp.Or(fields.compare(a, b, d.descending), cmp.Compare(numbers[a], numbers[b]), int(d.kinds[b]&1-d.kinds[a]&1))
	}, nil
}

// dropUnused forgets the versions that no row is chosen from, so that their pages are not read.
func (w *window) dropUnused() {
	if w.view.engine.folds() || len(w.used) == len(w.found) {
		return
	}
	kept := make([]uint32, len(w.used))
	for i, v := range w.used {
		kept[i] = uint32(v)
	}
	slices.Sort(kept)
	for i, v := range w.used {
		at, _ := slices.BinarySearch(kept, uint32(v))
		w.used[i] = int32(at)
	}
	for _, b := range w.buffers {
		if b.isPooled {
			b.result.Reset()
			b.result.AppendRows(b.pool, kept)
			b.pool, b.result = b.result, b.pool
		}
	}
	w.sources = slices.DeleteFunc(w.sources, func(s *source) bool {
		n := 0
		for ; len(kept) > 0 && int(kept[0]) < int(s.base)+len(s.taken); kept = kept[1:] {
			s.taken[n] = s.taken[int32(kept[0])-s.base]
			n++
		}
		s.taken = s.taken[:n]
		return n == 0
	})
}

func (w *window) Live() (int, []uint32) { return len(w.live), nil }

func (w *window) Read(id catalog.ColumnID) (_ *column.Vector, err error) {
	defer datafile.CatchLimit(&err)
	f, err := w.view.field(id)
	if err != nil {
		return nil, err
	}
	b, err := w.pool(f)
	if err != nil {
		return nil, err
	}
	if b.isComplete {
		return b.result, nil
	}
	fold := folder{rule: w.view.engine.rules[f.ID], field: f, pool: b.pool}
	if len(w.used) > len(w.live) {
		b.pool.AppendNull()
	}
	nullRow, start := int32(b.pool.Len()-1), 0
	w.picks = w.picks[:0]
	for _, end := range w.usedEnds {
		value := w.used[start]
		if end-start > 1 {
			value, fold.started = null, false
			for _, v := range w.used[start:end] {
				value = fold.take(value, v, w.decider.steps[fold.group][v])
			}
			if value == null {
				value = nullRow
			}
		}
		w.picks, start = append(w.picks, uint32(value)), end
	}
	b.result.Reset()
	b.result.AppendRows(b.pool, w.picks)
	b.isComplete = fold.err == nil
	return b.result, fold.err
}

// batch returns some columns of the live rows.
func (w *window) batch(columns []catalog.ColumnID) (rows *column.Batch, err error) {
	rows = &column.Batch{Columns: make([]*column.Vector, len(columns)), Rows: len(w.live)}
	for i, id := range columns {
		if rows.Columns[i], err = w.Read(id); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
