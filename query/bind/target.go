package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// target is an output of a SELECT, or an expression that it computes only to sort or group by.
type target struct {
	field
	node   *pg.Node
	column *plan.Column
	// parts has the targets that hold the values of an output that is a row.
	parts []*target
}

// targetList has the outputs first.
type targetList struct {
	scope   *scope
	targets []*target
	outputs int
	// closed says that nothing but the outputs can be sorted by.
	closed bool
}

func checkTargetCount(n int) {
	if n > maxTargets {
		fail(nowhere, sqlerr.TooManyColumns, "target lists can have at most %d entries", maxTargets)
	}
}

func (l *targetList) add(t *target) *target {
	l.targets = append(l.targets, t)
	checkTargetCount(len(l.targets))
	return t
}

func (l *targetList) exprs() []plan.Expr {
	return mapped(l.targets, func(t *target) plan.Expr { return t.expr })
}

func (s *scope) targets(nodes []*pg.Node, role role) *targetList {
	s.clause = targetClause
	list := s.outputs(nodes)
	for _, t := range list.targets[:list.outputs] {
		if row, ok := t.expr.(*record); ok && role == asTable {
			row.mapValues(func(e plan.Expr) plan.Expr {
				t.parts = append(t.parts, list.add(&target{field: field{expr: s.typed(e)}, node: t.node}))
				return e
			})
		} else if scalar(t.expr, t.node); role != asOperand {
			t.expr = s.typed(t.expr)
		}
	}
	return list
}

// outputs binds a select list or a RETURNING list, whose values may still be rows or lack a type.
func (s *scope) outputs(nodes []*pg.Node) *targetList {
	list := &targetList{scope: s}
	for _, node := range nodes {
		output := node.GetResTarget()
		if fields, ok := s.star(output.Val); ok {
			for _, f := range fields {
				list.add(&target{field: field{name: f.name, expr: f.expr, origin: f.origin}, node: output.Val})
			}
			continue
		}
		t := list.add(&target{node: output.Val})
		if ref := output.Val.GetColumnRef(); ref != nil {
			f := s.columnRef(ref)
			t.expr, t.origin = f.expr, f.origin
		} else {
			t.expr = s.value(output.Val)
		}
		if t.name = output.Name; t.name == "" {
			t.name = s.label(output.Val)
		}
	}
	list.outputs = len(list.targets)
	return list
}

// find resolves an item of ORDER BY, GROUP BY or DISTINCT ON: the name or number of an output, or else an
// expression. A row gives a target for each of its values.
func (l *targetList) find(node *pg.Node, construct string) []*target {
	t := l.findOutput(node, construct)
	if t != nil && t.parts != nil {
		return t.parts
	}
	if t != nil {
		t.expr = l.scope.typed(t.expr)
		return []*target{t}
	}
	var found []*target
	for _, e := range flatten(l.scope.value(node)) {
		e = l.scope.typed(e)
		opaque := hasSubquery(e)
		l.scope.spend(len(l.targets) / 16)
		i := slices.IndexFunc(l.targets, func(t *target) bool {
			return plan.Equal(t.expr, e) || opaque && hasSubquery(t.expr) && parse.Alike(t.node, node) && node.GetRowExpr() == nil
		})
		if i < 0 && l.closed {
			raise(sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithDetail("Only result column names can be used, not expressions or functions.").At(location(node)))
		}
		if i < 0 {
			i = len(l.targets)
			l.add(&target{field: field{expr: e}, node: node})
		}
		found = append(found, l.targets[i])
	}
	return found
}

func (l *targetList) findOutput(node *pg.Node, construct string) (found *target) {
	if constant := node.GetAConst(); constant != nil {
		if constant.GetIval() == nil {
			fail(constant.Location, sqlerr.SyntaxError, "non-integer constant in %s", construct)
		}
		number := int(constant.GetIval().Ival)
		if number < 1 || number > l.outputs {
			fail(constant.Location, sqlerr.InvalidColumnReference, "%s position %d is not in select list", construct, number)
		}
		return l.targets[number-1]
	}
	ref := node.GetColumnRef()
	if len(ref.GetFields()) != 1 {
		return nil
	}
	name := lastWord(ref.Fields)
	if construct == groupClause.name && findField(l.scope.visible.fields, name, ref.Location) != nil {
		return nil
	}
	for _, t := range l.targets[:l.outputs] {
		if t.name != name {
			continue
		}
		if found != nil && !plan.Equal(found.expr, t.expr) {
			fail(ref.Location, sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, construct, name)
		}
		found = cmp.Or(found, t)
	}
	return found
}

// project computes the targets, each in a column of its own.
func (l *targetList) project(input plan.Node) *query {
	node, unused := &plan.Project{Input: input}, map[plan.Expr]bool{}
	for _, c := range input.Columns() {
		unused[c] = true
	}
	for _, t := range l.targets {
		e := t.expr
		if e.Type().Kind == types.Unknown { // its reader takes it from the field
			e = plan.Null(types.Text.Type())
		}
		if unused[e] {
			t.column, unused[e] = e.(*plan.Column), false
		} else {
			t.column = plan.NewColumn(t.name, e.Type())
		}
		node.Define(t.column, e)
	}
	q := &query{Query: plan.Query{Root: node, Output: node.Cols[:l.outputs:l.outputs]}}
	for _, t := range l.targets[:l.outputs] {
		q.fields, q.nodes = append(q.fields, &field{name: t.name, expr: t.result(), origin: t.origin}), append(q.nodes, t.node)
	}
	return q
}

// result returns what stands for a target above the projection.
func (t *target) result() plan.Expr {
	if row, ok := t.expr.(*record); ok {
		next := -1
		row = row.mapValues(func(plan.Expr) plan.Expr {
			next++
			return t.parts[next].column
		})
		row.constructed = false
		return row
	}
	if t.expr.Type().Kind == types.Unknown {
		return t.expr
	}
	return t.column
}
