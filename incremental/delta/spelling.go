package delta

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// A group may hold keys that are equal and yet differ, such as 1.0 and 1.00, and must show one that a row still has.
// So the spellings of such keys are counted in a table of their own, and each group keeps the least as an extreme.

// addSpellings sees to that for those of the keys that need it.
func (b *accumulatorBuilder) addSpellings(keys []*plan.Column) {
	input := b.sources[0]
	keys = slices.DeleteFunc(slices.Clone(keys), func(key *plan.Column) bool { return hasOneSpelling(key, input) })
	if len(keys) == 0 {
		return
	}
	project := plan.Keep(nil, b.keys...)
	for _, key := range keys {
		project.Add(plan.Spelling(key))
	}
	counted := b.accumulate(projected(input, project), &plan.Aggregate{Keys: project.Cols}, nil).read(project.Cols)
	b.sources, b.spellings = append(b.sources, counted), plan.Renaming{}
	for i, text := range project.Cols[len(b.keys):] {
		least := slot{column: plan.NewColumn("spelling", text.Type()), source: len(b.sources) - 1, arg: text}
		b.accumulators = append(b.accumulators, extreme{slot: least, input: counted, keys: b.keys})
		b.spellings[keys[i]] = least.column
	}
}

// hasOneSpelling reports whether the equal values of an expression over r are identical.
func hasOneSpelling(e plan.Expr, r relation) bool {
	if plan.EqualMeansIdentical(e.Type()) {
		return true
	}
	switch e := e.(type) {
	case *plan.Const:
		return true
	case *plan.Call:
		return e.Func.Name == "trim_scale" || e.Func.Name == "extract" && plan.Reads(e.Args[0]).Len() == 0
	}
	computed, ok := r.(*rowwise)
	return ok && hasOneSpelling(computed.below(e), computed.input)
}

// respelled returns groups, which have their keys and states, with each key as its kept spelling has it.
func (a *accumulation) respelled(groups plan.Node) plan.Node {
	if a.spellings == nil {
		return groups
	}
	names := plan.Renaming{}
	project := &plan.Project{Input: names.Clone(groups)}
	for _, c := range slices.Concat(a.keys, a.states()) {
		if spelling := a.spellings[c]; spelling != nil {
			project.Define(c, plan.CastTo(names[spelling], c.Type()))
		} else {
			project.Define(c, names[c])
		}
	}
	return project
}
