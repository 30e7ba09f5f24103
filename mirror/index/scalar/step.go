package scalar

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
)

// mostSpans bounds the spans that the lists of values on the columns of one btree may multiply to.
const mostSpans = 10_000

// Step is a condition in terms of indexes. It finds every row for which the condition holds.
type Step struct {
	// Operator is And, Or or Not over Args, or else the step searches Index for the entries in Spans.
	Operator scan.Operator
	Args     []*Step
	Index    catalog.Index
	Spans    scan.Spans
	// Columns are those of the index that the spans confine.
	Columns []catalog.ColumnID
	// Loose says that the step may find other rows as well.
	Loose bool
}

// Indexes returns the scalar indexes of a table that serve queries: its primary key if a user declared that, and
// those that a user made.
func Indexes(def *catalog.Table) (indexes []catalog.Index) {
	if def.KeyName != "" {
		indexes = append(indexes, catalog.Index{Name: def.KeyName, Columns: def.Key, Unique: true})
	}
	for _, index := range def.Indexes {
		if index.Owner == 0 && (index.Method == catalog.BTree || index.Method == catalog.Bitmap || index.Method == catalog.Multivalue) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// Plan returns how some indexes serve a condition, or nil if they do not.
func Plan(indexes []catalog.Index, c scan.Condition) *Step {
	switch c.Operator {
	case scan.And:
		return planAll(indexes, c)
	case scan.Or, scan.Not:
		step := &Step{Operator: c.Operator}
		for _, arg := range c.Args {
			next := Plan(indexes, arg)
			if next == nil || next.Loose && c.Operator == scan.Not {
				return nil
			}
			step.Args, step.Loose = append(step.Args, next), step.Loose || next.Loose
		}
		return step
	case scan.ElementsIn:
		return planSearch(indexes, c, catalog.Multivalue)
	default:
		return planSearch(indexes, c, catalog.Bitmap, catalog.BTree)
	}
}

// planSearch takes the first of the methods that has an index on the column.
func planSearch(indexes []catalog.Index, c scan.Condition, methods ...catalog.IndexMethod) *Step {
	for _, method := range methods {
		for _, index := range indexes {
			if index.Method == method && index.Columns[0] == c.Column {
				return &Step{Operator: c.Operator, Index: index, Spans: c.Spans, Columns: index.Columns[:1]}
			}
		}
	}
	return nil
}

// planAll takes first the btrees that serve several terms at once, the longest first.
func planAll(indexes []catalog.Index, c scan.Condition) *Step {
	step := &Step{Operator: scan.And}
	for {
		var best *Step
		for _, index := range indexes {
			if next := planPrefix(index, c); len(next.Columns) > 1 && (best == nil || len(next.Columns) > len(best.Columns)) {
				best = next
			}
		}
		if best == nil {
			break
		}
		step.Args = append(step.Args, best)
		c.Args = slices.DeleteFunc(slices.Clone(c.Args), func(term scan.Condition) bool {
			return term.Operator == scan.ValueIn && slices.Contains(best.Columns, term.Column)
		})
	}
	for _, term := range c.Args {
		next := Plan(indexes, term)
		if step.Loose = step.Loose || next == nil || next.Loose; next != nil {
			step.Args = append(step.Args, next)
		}
	}
	if step.Args == nil {
		return nil
	}
	return step
}

// planPrefix confines as many leading columns of an index as it can: all but the last to lists of values.
func planPrefix(index catalog.Index, c scan.Condition) *Step {
	step := &Step{Operator: scan.ValueIn, Index: index, Spans: scan.Spans{{Point: true}}}
	if len(index.Columns) == 1 {
		return step
	}
	for i, id := range index.Columns {
		spans, confined := c.SpansOn(id)
		if !confined || len(spans)*len(step.Spans) > mostSpans || slices.ContainsFunc(step.Spans, func(s scan.Span) bool { return !s.Point }) {
			break
		}
		var longer scan.Spans
		for _, before := range step.Spans {
			for _, span := range spans {
				longer = append(longer, span.After(before.Lo))
			}
		}
		step.Spans, step.Columns = longer, index.Columns[:i+1]
	}
	return step
}

// Searches returns the steps under s, or s itself, that search an index.
func (s *Step) Searches() (searches []*Step) {
	if s != nil && s.Columns != nil {
		return []*Step{s}
	}
	if s != nil {
		for _, arg := range s.Args {
			searches = append(searches, arg.Searches()...)
		}
	}
	return searches
}
