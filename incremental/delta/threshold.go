package delta

// A condition such as balance > (SELECT avg(balance) ...) joins with one row that changes all the time. As a join, each
// change would remove and add every row that passes. It is instead a filter whose bound moves, as one on the time is, so
// only the rows between the old bound and the new one change.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

// Threshold is the one row of a stage's table, whose columns later stages take as parameters.
type Threshold struct {
	row *table
	// params has a parameter for each column, at each moment.
	params [2][]*plan.Param
}

// Read returns the query for the row as it is now or, if earlier is set, as it was at the owner's last refresh. It also
// returns the number of the parameter that each column is for.
func (t *Threshold) Read(owner catalog.ID, earlier bool) (plan.Query, []int) {
	at, state := after, plan.Current
	if earlier {
		at, state = before, plan.Previous
	}
	numbers := make([]int, len(t.params[at]))
	for i, p := range t.params[at] {
		numbers[i] = p.Index
	}
	return plan.Query{Root: t.row.scan(&derivation{owner: owner}, state), Output: t.row.cols}, numbers
}

// numberThresholds gives their parameters the numbers after those of the clock.
func (c *compiler) numberThresholds() {
	c.Parameters = 2 * len(c.Clock)
	for _, stage := range c.Stages {
		for _, t := range stage.Thresholds {
			for _, p := range slices.Concat(t.params[:]...) {
				p.Index, c.Parameters = c.Parameters, c.Parameters+1
			}
		}
	}
}

// withThresholds turns each member of a join that can be a threshold into a filter on another, and returns the members and
// conditions that are left. The nodes above read the columns in needed.
func (c *compiler) withThresholds(members []relation, conds []plan.Expr, needed *plan.ColumnSet) ([]relation, []plan.Expr) {
	for i, member := range members {
		own, stage := columnSet(member), c.oneRowStage(member)
		if stage == nil || needed.HasAny(member.columns()) {
			continue
		}
		var bounds, rest []plan.Expr
		for _, cond := range conds {
			if own.HasAny(plan.Reads(cond).List()) {
				bounds = append(bounds, cond)
			} else {
				rest = append(rest, cond)
			}
		}
		compared := plan.Reads(bounds...).Without(own)
		other := slices.IndexFunc(members, func(m relation) bool { return m != member && columnSet(m).HasAll(compared) })
		if other < 0 || len(bounds) == 0 {
			continue
		}
		if keys, _ := plan.SplitKeys(bounds, columnSet(members[other]), own); len(keys) == 0 {
			members[other] = bounded(members[other], bounds, member, stage)
			return c.withThresholds(slices.Delete(members, i, i+1), rest, needed)
		}
	}
	return members, conds
}

// oneRowStage returns the stage whose only row r is a projection of, or nil.
func (c *compiler) oneRowStage(r relation) *Stage {
	t := tableUnder(r)
	for _, stage := range c.Stages {
		if a, ok := stage.sink.(*accumulation); ok && a.global && t != nil && t.source.Table == stage.Table {
			return stage
		}
	}
	return nil
}

// bounded returns r under conditions that also read row, which is a projection of the stage's table.
func bounded(r relation, conds []plan.Expr, row relation, stage *Stage) relation {
	threshold := &Threshold{row: tableUnder(row)}
	stage.Thresholds = append(stage.Thresholds, threshold)
	t := &timed{relation: r, threshold: threshold.row}
	for _, at := range moments {
		values := &plan.Project{Cols: threshold.row.cols}
		for _, c := range values.Cols {
			p := &plan.Param{DataType: c.Type()}
			values.Exprs, threshold.params[at] = append(values.Exprs, p), append(threshold.params[at], p)
		}
		for _, cond := range conds {
			for over, ok := row.(*rowwise); ok; over, ok = over.input.(*rowwise) {
				cond = over.below(cond)
			}
			t.conds[at] = append(t.conds[at], values.Inline(cond))
		}
	}
	return t
}
