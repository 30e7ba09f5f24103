package mirror

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// TestStoreAgreesWithModel runs random histories against the store and against maps. For a longer or another
// run, pass -rapid.checks and -rapid.seed.
func TestStoreAgreesWithModel(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if !given[name] {
			check(t, flag.Set(name, value))
		}
	}
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, root)
		defer h.finish()
		actions := map[string]func(*rapid.T){}
		for name, action := range map[string]struct {
			weight int
			do     func()
		}{
			"write": {12, h.write}, "commit": {7, h.commit}, "begin": {2, h.begin}, "rollback": {1, h.rollback},
			"follow": {3, h.follow}, "progress": {1, h.setProgress}, "ddl": {2, h.define}, "savepoint": {2, h.savepoint},
			"view": {3, h.view}, "pin": {2, h.pin}, "merge": {4, h.merge}, "restart": {1, h.restart},
		} {
			for i := range action.weight {
				actions[fmt.Sprint(name, i)] = func(t *rapid.T) {
					h.t, h.random = t, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), uint64(h.tick())))
					action.do()
				}
			}
		}
		t.Repeat(actions)
	})
}

// history is one run. Rapid chooses the actions, and a seed from which each draws its details.
type history struct {
	t       *rapid.T
	random  *rand.Rand
	fs      *vfs.MemFS
	options Options
	store   *Store
	keys    int
	clock   int
	// tablespaces has those that tables are put in.
	tablespaces []string

	state  modelState
	txns   []*modelTxn
	pinned []pinnedState
}

type pinnedState struct {
	version *Version
	state   modelState
}

type modelTxn struct {
	*Txn
	base, state modelState
	savepoints  []func()
	views       []pinnedState
}

func newHistory(t *rapid.T, root string) *history {
	h := &history{t: t, random: rand.New(rand.NewPCG(1, 1)), fs: vfs.NewCrashableMem(), state: modelState{}}
	h.keys = rapid.SampledFrom([]int{40, 6, 300, 6, 40, 300, 9000, 6, 40, 6, 40, 40}).Draw(t, "keys")
	h.options = Options{limits: smallLimits(), Memory: memory.NewBudget(1 << 30)}
	h.options.limits.inlineBytes = rapid.SampledFrom([]int{0, 400, 1 << 20}).Draw(t, "inlineBytes")
	h.options.limits.bufferRows = rapid.SampledFrom([]int{h.keys/4 + 1, 6000}).Draw(t, "bufferRows")
	h.options.limits.indexBytes = rapid.SampledFrom([]int64{0, int64(h.keys) * 8, 1 << 20}).Draw(t, "indexBytes")
	if rapid.IntRange(0, 3).Draw(t, "badger") == 3 {
		var err error
		h.options.indexDir, err = os.MkdirTemp(root, "index")
		check(t, err)
	}
	h.open()
	if h.tablespaces = rapid.SliceOfN(rapid.SampledFrom([]string{"", "near", "far"}), 1, 2).Draw(t, "tablespaces"); h.tablespaces[0] != "" {
		h.tablespaces = append(h.tablespaces, "")
	}
	addTablespace(t, h.store, "near")
	addTablespace(t, h.store, "far")
	h.begin()
	h.createTable(h.txns[0])
	h.createTable(h.txns[0])
	h.commit()
	return h
}

func (h *history) tick() int {
	h.clock++
	return h.clock
}

func (h *history) open() {
	h.options.FS = h.fs
	var err error
	h.store, err = Open("data", h.options)
	check(h.t, err)
}

// close ends everything, and checks that the store then holds no memory and no file that it has no use for.
func (h *history) close() {
	for _, txn := range h.txns {
		txn.Rollback()
	}
	for _, p := range h.pinned {
		p.version.Release()
	}
	h.txns, h.pinned = nil, nil
	used := map[string]bool{}
	for _, t := range h.store.visible.tables {
		t.eachPart(func(p part) {
			if !p.segment.inMemory() {
				for _, path := range p.segment.localFiles() {
					used[h.fs.PathBase(path)] = true
				}
			}
		})
	}
	check(h.t, h.store.Close())
	files, err := h.fs.List(h.store.segmentDir())
	check(h.t, err)
	wantRows(h.t, "files", files, slices.Collect(maps.Keys(used))...)
	if used := h.options.Memory.Used(); used != 0 {
		h.t.Fatalf("%d bytes of the budget are still in use", used)
	}
}

func (h *history) finish() {
	defer h.close()
	if !h.t.Failed() {
		h.verifyLatest()
	}
}

func (h *history) crashClone() *vfs.MemFS {
	return h.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * h.random.IntN(3), RNG: h.random})
}

func (h *history) restart() {
	next := h.fs
	if h.random.IntN(2) == 0 {
		next = h.crashClone()
	}
	h.close()
	h.fs = next
	h.open()
	h.verifyLatest()
}

func (h *history) begin() {
	if len(h.txns) < 3 {
		h.txns = append(h.txns, &modelTxn{Txn: h.store.Begin(), base: h.state, state: h.state.clone()})
	}
}

func (h *history) anyTxn() *modelTxn {
	if len(h.txns) == 0 {
		h.begin()
	}
	return oneOf(h, h.txns...)
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) end(txn *modelTxn) {
	for _, view := range txn.views {
		h.verify(view.version, view.state)
	}
	h.txns = slices.DeleteFunc(h.txns, func(other *modelTxn) bool { return other == txn })
}

func (h *history) rollback() {
	txn := h.anyTxn()
	h.end(txn)
	txn.Rollback()
}

func (h *history) commit() {
	txn := h.anyTxn()
	h.end(txn)
	next, ok := txn.state.rebase(txn.base, h.state, h.tick)
	var stage func(*Txn) error
	if h.random.IntN(3) == 0 {
		stage = func(*Txn) error {
			if ok {
				txn.state, txn.savepoints = next, nil
				h.verify(txn.View(), next)
				h.writeIn(txn)
				h.followIn(txn)
				next = txn.state
			}
			return nil
		}
	}
	err := txn.Commit(ctx, stage)
	if !ok {
		wantCode(h.t, err, sqlerr.SerializationFailure)
		return
	}
	check(h.t, err)
	h.state = next
	if h.random.IntN(3) == 0 {
		h.verifyLatest()
	}
}

func (h *history) savepoint() {
	txn := h.anyTxn()
	if n := len(txn.savepoints); n > 0 && h.random.IntN(2) == 0 {
		txn.savepoints = txn.savepoints[:1+h.random.IntN(n)]
		txn.savepoints[len(txn.savepoints)-1]()
	} else {
		txn.savepoints = append(txn.savepoints, txn.mark())
	}
}

// mark returns a function that goes back to the present state.
func (txn *modelTxn) mark() func() {
	savepoint, state := txn.Savepoint(), txn.state.clone()
	return func() {
		txn.RollbackTo(savepoint)
		txn.state = state.clone()
	}
}

func (h *history) view() {
	txn := h.anyTxn()
	view := pinnedState{txn.View(), txn.state.clone()}
	h.verify(view.version, view.state)
	txn.views = append(txn.views[:min(len(txn.views), 1)], view)
}

func (h *history) pin() {
	latest := pinnedState{h.store.Pin(), h.state}
	if h.pinned = append(h.pinned, latest); len(h.pinned) < 3 {
		return
	}
	old := h.pinned[0]
	h.verify(old.version, old.state)
	for id, t := range latest.state {
		if before, ok := old.state[id]; ok {
			changes, err := Diff(old.version.Table(id), latest.version.Table(id))
			check(h.t, err)
			h.verifyChanges(changes, before.rows, t)
		}
	}
	old.version.Release()
	h.pinned = h.pinned[1:]
}

// merge compacts a table by policy, or merges any of its segments, sometimes with a commit in the middle.
func (h *history) merge() {
	id := oneOf(h, h.state.ids()...)
	if h.random.IntN(4) == 0 {
		check(h.t, h.store.Compact(ctx, id))
		wantFit(h.t, h.store, id)
		wantPlaced(h.t, h.store, id)
		for _, space := range h.store.tablespaces.all() {
			_, err := (&sweeper{tablespace: space}).step(ctx)
			check(h.t, err)
		}
		return
	}
	choose := func(t *tableState) []candidate {
		all := slices.DeleteFunc(candidates(t, math.MaxInt, 0), func(c candidate) bool { return !c.eligible })
		return all[h.random.IntN(len(all)/2+1):]
	}
	if h.random.IntN(2) == 0 {
		v := h.store.Pin()
		state := v.state(id)
		if run := claim(choose(&state)); run != nil {
			h.mergeAround(id, run, h.commit)
		}
		v.Release()
		return
	}
	_, err := h.store.mergeNext(ctx, id, h.random.IntN(2) == 0, choose)
	check(h.t, err)
}

// mergeAround runs between after a merge has read the table and before it commits.
func (h *history) mergeAround(id catalog.ID, run []*storedSegment, between func()) {
	defer unclaim(run)
	v := h.store.Pin()
	defer v.Release()
	m := h.store.planMerge(v.state(id), run, h.random.IntN(2) == 0)
	between()
	check(h.t, m.run(ctx))
}

func (h *history) setProgress() {
	txn := h.anyTxn()
	id := oneOf(h, txn.state.ids()...)
	t := txn.state[id]
	t.progress, t.progresses = fmt.Sprint(h.random.IntN(3)), h.tick()
	txn.state[id] = t
	txn.SetProgress(id, []byte(t.progress))
}

func (h *history) follow() { h.followIn(h.anyTxn()) }

func (h *history) followIn(txn *modelTxn) {
	dependent, source := oneOf(h, txn.state.ids()...), oneOf(h, txn.state.ids()...)
	t := txn.state[dependent]
	t.follows = h.tick()
	txn.state[dependent] = t
	txn.state[source].pins[dependent] = &modelPin{txn.state[source].rows, txn.state[source].writes}
	txn.Follow(dependent, source)
}

// The first three columns are never dropped, and hold few enough values to repeat.
var layouts = [][]types.Type{
	{bigint, text, numeric, types.Text.Array()},
	{text, types.Int4.Type(), types.Float8.Type(), types.Bool.Type()},
	{numeric, bigint, text, types.Numeric.Array()},
}

func (h *history) anyStorage() catalog.Storage {
	s := randomStorage(h.random)
	s.Tablespace = oneOf(h, h.tablespaces...)
	return s
}

func (h *history) createTable(txn *modelTxn) {
	id := txn.NewID()
	def := newTable(id, fmt.Sprint("t", id), oneOf(h, 0, 1, 1, 2), oneOf(h, layouts...)...)
	def.Indexes = []catalog.Index{{Name: def.Name + "_index", Columns: []catalog.ColumnID{2, 3}}}
	def.Storage = h.anyStorage()
	txn.state[id] = modelTable{def: def, rows: rowSet{}, pins: map[catalog.ID]*modelPin{}}
	check(h.t, put(txn.Txn, def))
}

func (h *history) define() {
	txn := h.anyTxn()
	ids := txn.state.ids()
	id := oneOf(h, ids...)
	t := txn.state[id]
	t.def = t.def.Clone()
	switch n := len(t.def.Columns); {
	case h.random.IntN(3) == 0 && len(ids) < 4:
		h.createTable(txn)
		return
	case h.random.IntN(3) == 0 && id != ids[0]:
		txn.state.drop(id)
		check(h.t, txn.SetCatalog(txn.View().Catalog().Drop(id)))
		return
	case h.random.IntN(3) == 0 && n > 3:
		t.def.Columns = slices.Delete(t.def.Columns, 3, 4)
	case h.random.IntN(3) == 0:
		t.def.Name = fmt.Sprint("renamed", h.tick())
	case h.random.IntN(2) == 0:
		t.def.Storage = h.anyStorage()
	default:
		c := catalog.Column{Name: fmt.Sprint("added", h.tick()), Type: oneOf(h, bigint, text, numeric)}
		if h.random.IntN(2) == 0 {
			c.Missing = batchOf([]types.Type{c.Type}, missingValue).Marshal(nil)
		}
		t.def.AddColumn(c)
	}
	txn.state[id] = t
	check(h.t, put(txn.Txn, t.def))
}

// value returns the nth value of a type, as the type prints it.
func value(t types.Type, n int) string {
	switch {
	case n == 0:
		return null
	case t.IsArray:
		return "{" + strings.Join([]string{value(t.Elem(), n+1), null, "3"}[:n%4], ",") + "}"
	case t.Kind == types.Bool:
		return "tf"[n%2:][:1]
	case t.Kind == types.Text:
		return strings.Repeat("x", n%3*30) + fmt.Sprint("v", n)
	case n == 5 && (t.Kind == types.Numeric || t.Kind == types.Float8):
		return "NaN"
	case n%50 == 4 && t.Kind == types.Numeric:
		return fmt.Sprint(n, ".25")
	}
	return fmt.Sprint(n - 3)
}

func (h *history) newRow(def *catalog.Table) *modelRow {
	row := &modelRow{id: new(int64), values: map[catalog.ColumnID]string{}}
	for i, c := range def.Columns {
		row.values[c.ID] = value(c.Type, h.random.IntN([]int{h.keys, 3, 8}[min(i, 2)]))
	}
	if len(def.Key) == 0 {
		row.values[1] = value(def.Columns[0].Type, h.tick()) // tells rows apart until their ids are read
	}
	return row
}

func batchOfRows(def *catalog.Table, rows []*modelRow) *column.Batch {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = row.text(def, def.ColumnIDs())
	}
	return batchOf(def.Types(), texts...)
}

func (h *history) write() { h.writeIn(h.anyTxn()) }

func (h *history) writeIn(txn *modelTxn) {
	id := oneOf(h, txn.state.ids()...)
	before := txn.state[id]
	t := before
	t.rows = maps.Clone(t.rows)
	rows := make([]*modelRow, 1+h.random.IntN(oneOf(h, 1, 3, h.keys*2/3)))
	for i := range rows {
		rows[i] = h.newRow(t.def)
	}
	var apply func() error
	switch kind := h.random.IntN(30); {
	case kind == 0:
		clear(t.rows)
		apply = func() error { return txn.Truncate(id) }
	case kind < 12:
		apply = h.updateOrDelete(txn, t, rows, kind < 6)
	case kind < 26 && len(t.def.Key) > 0:
		apply = h.upsert(txn, &t, rows)
	default:
		for _, row := range rows {
			t.rows[row] = true
		}
		apply = func() error { return txn.Insert(id, batchOfRows(t.def, rows)) }
	}
	if t.hasDuplicates() {
		undo := txn.mark()
		wantCode(h.t, apply(), sqlerr.UniqueViolation)
		undo()
		return
	}
	check(h.t, apply())
	if !maps.Equal(t.rows, before.rows) {
		t.writes = h.tick()
	}
	txn.state[id] = t
}

func (h *history) upsert(txn *modelTxn, t *modelTable, rows []*modelRow) func() error {
	keyed, deletes, deleted := t.byKey(), make([]bool, len(rows)), map[string]bool{}
	for i, row := range rows {
		k := row.text(t.def, t.def.Key)
		if deletes[i] = h.random.IntN(5) == 0; deleted[k] {
			deletes[i] = true // whether a key that goes and returns within one batch keeps its id is left open
		}
		if old := keyed[k]; old != nil {
			row.id = old.id
			delete(t.rows, old)
		}
		if delete(keyed, k); deletes[i] {
			deleted[k] = true
		} else {
			keyed[k], t.rows[row], t.writes = row, true, h.tick()
		}
	}
	return func() error { return txn.Upsert(t.def.ID, batchOfRows(t.def, rows), deletes) }
}

func (h *history) updateOrDelete(txn *modelTxn, t modelTable, rows []*modelRow, update bool) func() error {
	stored := h.verifyRows(txn.View().Table(t.def.ID), t.def, t.rows)
	if len(stored) == 0 {
		rows = nil
	}
	positions := make([]int64, len(rows))
	for i, row := range rows {
		old := oneOf(h, stored...)
		if positions[i] = old.position; !t.rows[old.modelRow] {
			continue
		}
		if delete(t.rows, old.modelRow); update {
			row.id, t.rows[row] = old.id, true
			if len(rows) > 3 && len(t.def.Key) > 0 {
				row.values[1], row.values[2] = old.values[1], old.values[2]
			}
		}
	}
	if update {
		return func() error { return txn.Update(t.def.ID, positions, batchOfRows(t.def, rows)) }
	}
	return func() error { return txn.Delete(t.def.ID, positions) }
}
