// A merge engine makes one row of a key's versions. It works in two stages, so that columns can be read one by one.
// First the versions' kinds and sequence fields decide whether the key lives, and which step each version takes in
// each sequence group. Then each column folds its values by those steps.

package paimon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The kinds of row.
const (
	insert = iota
	updateBefore
	_ // the row after an update
	deletion
)

func retracts(kind int32) bool { return kind == updateBefore || kind == deletion }

// The merge engines.
const (
	deduplicate   = "deduplicate"
	firstRow      = "first-row"
	partialUpdate = "partial-update"
	aggregation   = "aggregation"
)

type engine struct {
	name                                         string
	hidesLevelZero, ignoreDelete, removeOnDelete bool
	// sequence orders the versions of a key, before their sequence numbers do.
	sequence   []*field
	descending bool
	// groups has the sequence groups. Group 0 stands for the columns that are in none.
	groups []sequenceGroup
	rules  map[int32]rule
	// signature spells the options that bear on the merge.
	signature string
}

type sequenceGroup struct {
	fields []*field
	// removes says that a deletion in the group removes the row.
	removes bool
}

// step is what a version does to a column. The bit stepSet comes first if it is joined to another.
type step uint8

const (
	stepAdd step = iota + 1
	stepAddOlder
	stepRetract
	stepRetractOlder
	stepSet step = 8
)

func newEngine(s *schema) (e *engine, err error) {
	e = &engine{
		name:         strings.ToLower(s.option(deduplicate, "merge-engine")),
		ignoreDelete: s.enabled("ignore-delete", "first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete"),
		descending:   strings.EqualFold(s.Options["sequence.field.sort-order"], "descending"),
		groups:       []sequenceGroup{{}},
		rules:        map[int32]rule{},
	}
	e.removeOnDelete = s.enabled(e.name + ".remove-record-on-delete")
	if e.hidesLevelZero = e.name == firstRow; s.enabled("deletion-vectors.enabled") {
		e.hidesLevelZero = !s.enabled("deletion-vectors.merge-on-read")
	}
	if e.sequence, err = s.named(splitNames(s.Options["sequence.field"])); err != nil {
		return nil, err
	}
	e.signature = fmt.Sprint(e.name, e.ignoreDelete, e.removeOnDelete, e.descending)
	groupOf := map[*field]int{}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		names, isField := strings.CutPrefix(key, "fields.")
		if isField || strings.HasPrefix(key, "sequence.") || strings.HasPrefix(key, partialUpdate) {
			e.signature += fmt.Sprintf("%q=%q", key, s.Options[key])
		}
		if names, ok := strings.CutSuffix(names, ".sequence-group"); ok && isField && e.name == partialUpdate {
			if err := e.addGroup(s, splitNames(names), splitNames(s.Options[key]), groupOf); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range s.Fields {
		if e.folds() {
			e.rules[f.ID] = e.ruleFor(s, f, groupOf[f])
		}
	}
	return e, nil
}

func (e *engine) addGroup(s *schema, ordering, guarded []string, groupOf map[*field]int) error {
	fields, err := s.named(slices.Concat(ordering, guarded))
	if err != nil {
		return err
	}
	for _, f := range fields {
		groupOf[f] = len(e.groups)
	}
	removing := splitNames(s.Options["partial-update.remove-record-on-sequence-group"])
	removes := slices.ContainsFunc(ordering, func(name string) bool { return slices.Contains(removing, name) })
	e.groups = append(e.groups, sequenceGroup{fields[:len(ordering)], removes})
	return nil
}

// folds reports whether a row is made of several versions, and not chosen from them.
func (e *engine) folds() bool { return e.name == partialUpdate || e.name == aggregation }

// check refuses a merge that is not implemented.
func (e *engine) check(s *schema) error {
	switch {
	case !e.folds() && e.name != deduplicate && e.name != firstRow:
		return sqlerr.Unsupported("the merge engine %q", e.name)
	case e.hidesLevelZero:
		return nil
	case s.enabled("pk-clustering-override"):
		return sqlerr.Unsupported("merging on read with the table option pk-clustering-override")
	case len(s.key) == 0:
		return sqlerr.Unsupported("a primary key that has only partition columns")
	}
	ordering := slices.Concat(s.key, e.sequence)
	for _, group := range e.groups {
		ordering = append(ordering, group.fields...)
	}
	for _, f := range ordering {
		if !f.Type.isExact() {
			return sqlerr.Unsupported("a key or sequence field of type %s (%q)", f.Type, f.Name)
		}
	}
	return nil
}

// orderedBy holds the values of some fields for each version in a window.
type orderedBy []*column.Vector

// compare orders two versions, with NULLs first in either direction. Version -1 is all NULL.
func (o orderedBy) compare(a, b int32, descending bool) int {
	for _, values := range o {
		aNull, bNull := a < 0 || values.IsNull(int(a)), b < 0 || values.IsNull(int(b))
		switch {
		case aNull && bNull:
		case aNull:
			return -1
		case bNull:
			return 1
		default:
			if c := column.Compare(values, int(a), values, int(b)); c != 0 && descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
	}
	return 0
}

// decider runs the first stage over a window. Versions are numbers of rows in kinds, groups and steps.
type decider struct {
	*engine
	kinds  []int32
	groups []orderedBy
	steps  [][]step
	// current has, for each group, the version whose sequence fields the row has so far.
	current []int32
}

// decide takes a key's versions, oldest first, and returns those that make its row: none if it has no row. As in
// Paimon, a lone version does not go through the engine.
func (d *decider) decide(versions []int32) ([]int32, error) {
	if len(versions) > 1 && d.name == aggregation {
		return d.aggregate(versions), nil
	}
	if len(versions) > 1 && d.name == partialUpdate {
		return d.update(versions)
	}
	chosen := -1
	for i, v := range versions {
		switch isRetraction := retracts(d.kinds[v]); {
		case isRetraction && d.ignoreDelete:
		case isRetraction && d.name == firstRow && len(versions) > 1:
			return nil, sqlerr.New(sqlerr.DataException, "a first-row table holds a deletion, and ignore-delete is not set")
		case chosen < 0 || d.name != firstRow:
			chosen = i
		}
	}
	if chosen < 0 || retracts(d.kinds[versions[chosen]]) {
		return nil, nil
	}
	return versions[chosen : chosen+1], nil
}

func (d *decider) aggregate(versions []int32) []int32 {
	removed := false
	for _, v := range versions {
		switch removed = d.removeOnDelete && d.kinds[v] == deletion; {
		case removed:
			d.steps[0][v] = stepSet
		case retracts(d.kinds[v]):
			d.steps[0][v] = stepRetract
		default:
			d.steps[0][v] = stepAdd
		}
	}
	if removed {
		return nil
	}
	return versions
}

func (d *decider) update(versions []int32) ([]int32, error) {
	for g := range d.current {
		d.current[g] = -1
	}
	removed, inserted := false, false
	for i, v := range versions {
		removed = false
		if !retracts(d.kinds[v]) {
			inserted, d.steps[0][v] = true, stepAdd
			d.advance(v, stepAdd, stepAddOlder)
			continue
		}
		if i == 0 {
			d.restart(v)
		}
		switch {
		case d.ignoreDelete:
		case len(d.groups) > 1:
			removed = d.advance(v, stepRetract, stepRetractOlder) && d.kinds[v] == deletion
		case d.removeOnDelete:
			removed = d.kinds[v] == deletion
		default:
			return nil, sqlerr.New(sqlerr.DataException, "a partial-update table holds a deletion, and no option says what that does").
				WithHint("Set ignore-delete, partial-update.remove-record-on-delete or sequence groups on the table.")
		}
		if removed {
			d.restart(v)
		}
	}
	if removed || !inserted {
		return nil, nil
	}
	return versions, nil
}

// restart gives the row all the values of a version.
func (d *decider) restart(v int32) {
	for g := range d.steps {
		d.steps[g][v], d.current[g] = stepSet, v
	}
}

// advance gives a version its step in each sequence group, and reports whether it is the newest in one that removes.
func (d *decider) advance(v int32, newer, older step) (removes bool) {
	for g := 1; g < len(d.groups); g++ {
		switch {
		case d.groups[g].compare(v, -1, false) == 0:
		case d.groups[g].compare(v, d.current[g], false) >= 0:
			d.steps[g][v] |= newer
			d.current[g], removes = v, removes || d.engine.groups[g].removes
		default:
			d.steps[g][v] |= older
		}
	}
	return removes
}
