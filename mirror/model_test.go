package mirror

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
)

// modelRow is one version of a row. Its address stands for the write that made it, and that of id for the row.
type modelRow struct {
	// id is the row id, once the test has read it.
	id     *int64
	values map[catalog.ColumnID]string
}

// rowSet is never changed once it is shared.
type rowSet map[*modelRow]bool

func (s rowSet) minus(t rowSet) rowSet {
	rest := rowSet{}
	for row := range s {
		if !t[row] {
			rest[row] = true
		}
	}
	return rest
}

// modelTable is a table as the model has it. The counters tell whether anything was done to it.
type modelTable struct {
	def      *catalog.Table
	rows     rowSet
	progress string
	pins     map[catalog.ID]*modelPin

	writes, progresses, follows int
}

type modelPin struct {
	rows   rowSet
	writes int
}

// modelState is a version: the tables by ID.
type modelState map[catalog.ID]modelTable

func (m modelState) clone() modelState {
	c := maps.Clone(m)
	for id, t := range c {
		t.pins = maps.Clone(t.pins)
		c[id] = t
	}
	return c
}

func (m modelState) ids() []catalog.ID { return slices.Sorted(maps.Keys(m)) }

func (m modelState) drop(id catalog.ID) {
	delete(m, id)
	for _, t := range m {
		delete(t.pins, id)
	}
}

// missingValue is what every column that the test adds reads as in older rows, unless it reads as NULL.
const missingValue = "7"

func (r *modelRow) text(def *catalog.Table, columns []catalog.ColumnID) string {
	values := make([]string, len(columns))
	for i, id := range columns {
		value, stored := r.values[id]
		switch {
		case stored:
			values[i] = value
		case len(def.Column(id).Missing) > 0:
			values[i] = missingValue
		default:
			values[i] = null
		}
	}
	return strings.Join(values, "|")
}

func (t modelTable) byKey() map[string]*modelRow {
	keyed := map[string]*modelRow{}
	if len(t.def.Key) > 0 {
		for row := range t.rows {
			keyed[row.text(t.def, t.def.Key)] = row
		}
	}
	return keyed
}

func (t modelTable) hasDuplicates() bool { return len(t.def.Key) > 0 && len(t.byKey()) < len(t.rows) }

// rebase returns what committing ours, begun on base, makes of head, or false for a conflict.
func (m modelState) rebase(base, head modelState, tick func() int) (modelState, bool) {
	result := head.clone()
	for _, id := range base.ids() {
		ours, kept := m[id]
		theirs, exists := head[id]
		b := base[id]
		if !kept {
			if exists && theirs.def != b.def {
				return nil, false
			}
			continue
		}
		merged, ok := ours.rebase(b, theirs, tick)
		if !ok {
			return nil, false
		}
		if exists {
			result[id] = merged
		}
	}
	for id, t := range m.clone() {
		if _, old := base[id]; !old {
			result[id] = t
		}
	}
	for id := range base {
		if _, kept := m[id]; !kept {
			result.drop(id)
		}
	}
	return result, true
}

func (t modelTable) rebase(base, theirs modelTable, tick func() int) (modelTable, bool) {
	wrote, theyWrote := t.writes != base.writes, theirs.writes != base.writes
	progressed, followed := t.progresses != base.progresses, t.follows != base.follows
	altered, theyAltered := t.def != base.def, theirs.def != base.def
	result, pinned := theirs, false
	result.pins = map[catalog.ID]*modelPin{}
	maps.Copy(result.pins, theirs.pins)
	for dependent, p := range t.pins {
		if p != base.pins[dependent] {
			result.pins[dependent], pinned = p, true
		}
	}
	reshaped := func(def *catalog.Table) bool { return !slices.Equal(def.ColumnIDs(), base.def.ColumnIDs()) }
	switch {
	case theirs.def == nil:
		return result, !wrote && !progressed && !followed && !altered && !pinned
	case altered && theyAltered, wrote && reshaped(theirs.def), theyWrote && reshaped(t.def),
		progressed && theirs.progresses != base.progresses, followed && theirs.follows != base.follows:
		return result, false
	}
	if altered {
		result.def = t.def
	}
	if progressed {
		result.progress, result.progresses = t.progress, t.progresses
	}
	if followed {
		result.follows = t.follows
	}
	if !wrote {
		return result, true
	}
	if result.writes = t.writes; theyWrote {
		result.writes = tick()
	}
	removed := base.rows.minus(t.rows)
	result.rows = theirs.rows.minus(removed)
	maps.Copy(result.rows, t.rows.minus(base.rows))
	return result, len(removed.minus(theirs.rows)) == 0 && !result.hasDuplicates()
}
