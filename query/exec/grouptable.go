package exec

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/function/aggregate"
)

const (
	// A table that has had under two rows a group saves little. It is emptied on reaching mostUnreducedGroups,
	// and from then on before it leaves a core's cache.
	mostUnreducedGroups = 1 << 18
	cachedGroups        = 1 << 14
	// If even that saves next to nothing, so many batches go straight to the partitions before it is tried again.
	bypassedBatches = 64
	// mostGroups and maxGroupBytes keep growing a table brief, and its vectors within their offsets.
	mostGroups    = 1 << 22
	maxGroupBytes = 1 << 30
)

// groupTable holds the states of some groups. It serves one goroutine.
type groupTable struct {
	*aggregation
	grouper *hashtable.Grouper // nil with no keys
	states  []aggregate.State
	groups  int
	rows    int
	// patience is the size at which it is emptied if it saves little.
	patience int
	// bypass counts the batches whose rows are yet to be passed on, each as a group of its own.
	bypass int
	hold   spill.Hold

	// level counts the times that its rows have been partitioned, and overflow takes them the next time.
	level    int
	overflow *spill.Partitioner

	selectors []selector
	numbers   []uint32
	passed    assembler
}

func (a *aggregation) newTable() *groupTable {
	t := &groupTable{aggregation: a, hold: a.space.Hold(), patience: mostUnreducedGroups, selectors: make([]selector, len(a.funcs))}
	t.clear()
	return t
}

// reset drops the groups of a table with keys, keeping its memory.
func (t *groupTable) reset() {
	t.grouper.Reset()
	t.resetStates()
}

func (t *groupTable) resetStates() {
	t.groups, t.rows = 0, 0
	for _, state := range t.states {
		state.Reset()
	}
}

// clear drops the groups and gives back their memory.
func (t *groupTable) clear() {
	t.hold.Release()
	t.states, t.groups, t.rows = t.states[:0], 0, 0
	for _, f := range t.funcs {
		t.states = append(t.states, f.NewState(t.Functions))
	}
	if len(t.keyTypes) > 0 {
		t.grouper = hashtable.NewGrouper(t.keyTypes)
	} else {
		t.grow(1)
	}
}

func (t *groupTable) grow(groups int) {
	if groups > t.groups {
		t.groups = groups
		for _, state := range t.states {
			state.Grow(groups)
		}
	}
}

func (t *groupTable) size() int {
	size := 0
	if t.grouper != nil {
		size = t.grouper.Size()
	}
	for _, state := range t.states {
		size += state.Size()
	}
	return size
}

// assign returns the group of each row, or nil if there are no keys.
func (t *groupTable) assign(b *column.Batch) []uint32 {
	if t.rows += b.Rows; t.grouper == nil {
		return nil
	}
	numbers := t.grouper.Assign(b.Columns[:len(t.keyTypes)], b.Rows)
	t.grow(t.grouper.Keys().Rows)
	return numbers
}

func (t *groupTable) add(b *column.Batch, feeds []feed) error {
	if t.bypass > 0 {
		return t.passOn(b, feeds)
	}
	if err := t.addTo(t.assign(b), b, feeds); err != nil {
		return err
	}
	if t.groups < t.patience || t.rows >= 2*t.groups || t.grouper.Ascending() {
		return t.fit()
	}
	if t.patience = cachedGroups; t.groups > 2*cachedGroups {
		return t.flush()
	}
	if t.rows < t.groups+t.groups/4 {
		t.bypass = bypassedBatches
	}
	defer t.reset()
	return t.exportAll(t.addToOverflow)
}

// passOn sends rows through an empty table to its overflow, without hashing them twice.
func (t *groupTable) passOn(b *column.Batch, feeds []feed) error {
	defer t.resetStates()
	t.bypass--
	t.grow(b.Rows)
	if err := t.addTo(selection.All(b.Rows), b, feeds); err != nil {
		return err
	}
	t.passed.begin(b.Rows)
	t.passed.add(b.Columns[:len(t.keyTypes)]...)
	return t.addToOverflow(t.withStates(&t.passed, 0, b.Rows))
}

// addTo adds each row to the states of its group.
func (t *groupTable) addTo(all []uint32, b *column.Batch, feeds []feed) error {
	for _, f := range feeds {
		s, numbers := &t.selectors[f.function], all
		args := s.apply(b, f.args, f.filter)
		if args.Rows == 0 {
			continue
		}
		if args.Rows < len(all) {
			t.numbers = selection.Pick(all, s.rows, selection.Sized(t.numbers, args.Rows))
			numbers = t.numbers
		}
		if err := t.states[f.function].Add(numbers, args.Columns, args.Rows); err != nil {
			return err
		}
	}
	return nil
}

// merge adds a batch that export made.
func (t *groupTable) merge(b *column.Batch) error { return t.mergeInto(t.assign(b), b) }

func (t *groupTable) mergeInto(numbers []uint32, b *column.Batch) error {
	partials := b.Columns[len(t.keyTypes):]
	for i, state := range t.states {
		width := len(t.funcs[i].Partial)
		if err := state.Merge(numbers, partials[:width], b.Rows); err != nil {
			return err
		}
		partials = partials[width:]
	}
	return nil
}

// fit accounts for the table, and empties it if that is refused and would help.
func (t *groupTable) fit() error {
	size := t.size()
	if t.grouper == nil || t.level > 0 && (t.groups == 1 || t.level == spill.Levels) {
		return t.hold.Need(size)
	}
	if size > maxGroupBytes || t.groups > mostGroups || !t.hold.Try(size) {
		return t.flush()
	}
	return nil
}

// flush empties the table into its overflow.
func (t *groupTable) flush() error {
	defer t.clear()
	return t.exportAll(t.addToOverflow)
}

func (t *groupTable) addToOverflow(b *column.Batch) error {
	if t.overflow == nil {
		keys := make([]int, len(t.keyTypes))
		for i := range keys {
			keys[i] = i
		}
		t.overflow = t.space.Partitioner(b.Types(), keys, t.level)
	}
	return t.overflow.Append(b)
}

// step returns how many groups make a batch.
func (t *groupTable) step() int { return rowsOfWidth(t.size() / max(t.groups, 1)) }

func (t *groupTable) exportAll(visit func(*column.Batch) error) error {
	var output assembler
	for lo, step := 0, t.step(); lo < t.groups; lo += step {
		if err := cmp.Or(visit(t.export(&output, lo, min(lo+step, t.groups))), t.check()); err != nil {
			return err
		}
	}
	return nil
}

// export returns the keys and partial states of groups lo to hi.
func (t *groupTable) export(output *assembler, lo, hi int) *column.Batch {
	t.beginWithKeys(output, lo, hi)
	return t.withStates(output, lo, hi)
}

func (t *groupTable) withStates(output *assembler, lo, hi int) *column.Batch {
	for i, state := range t.states {
		first := len(output.batch.Columns)
		for _, partial := range t.funcs[i].Partial {
			output.fresh(partial)
		}
		state.Export(lo, hi, slices.Clip(output.batch.Columns[first:]))
	}
	return &output.batch
}

// results returns the keys and results of groups lo to hi.
func (t *groupTable) results(output *assembler, lo, hi int) (*column.Batch, error) {
	t.beginWithKeys(output, lo, hi)
	for i, state := range t.states {
		if err := state.Result(lo, hi, output.fresh(t.funcs[i].Result)); err != nil {
			return nil, err
		}
	}
	return &output.batch, nil
}

func (t *groupTable) beginWithKeys(output *assembler, lo, hi int) {
	if output.begin(hi - lo); t.grouper != nil {
		output.add(t.grouper.Keys().Slice(lo, hi).Columns...)
	}
}
