package exec

// The model runs plans a row at a time, straight from their definitions.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// scope gives the value of each column in one row.
type scope struct {
	columns []*plan.Column
	row     row
}

func (s scope) cells(exprs []plan.Expr) row {
	cells := make(row, len(exprs))
	for i, e := range exprs {
		cells[i] = s.value(e)
	}
	return cells
}

func (s scope) holds(conds ...plan.Expr) bool {
	return !slices.ContainsFunc(conds, func(cond plan.Expr) bool { return s.value(cond) != int64(1) })
}

// connect is OR if decisive is 1, and AND if it is 0.
func connect(cells row, decisive int64) cell {
	switch {
	case slices.Contains(cells, cell(decisive)):
		return decisive
	case slices.Contains(cells, nil):
		return nil
	}
	return 1 - decisive
}

func (s scope) value(e plan.Expr) cell {
	switch e := e.(type) {
	case *plan.Column:
		return s.row[slices.Index(s.columns, e)]
	case *plan.Const:
		return cellAt(e.Value, 0)
	case *plan.And:
		return connect(s.cells(e.Args), 0)
	case *plan.Or:
		return connect(s.cells(e.Args), 1)
	case *plan.Not:
		return apply("=", s.value(e.Arg), int64(0))
	case *plan.IsNull:
		return truth(s.value(e.Arg) == nil)
	case *plan.Same:
		return truth(s.value(e.Left) == s.value(e.Right))
	case *plan.In:
		tests := s.cells(e.List)
		for i, item := range tests {
			tests[i] = apply("=", s.value(e.Arg), item)
		}
		return connect(tests, 1)
	case *plan.Case:
		if i := slices.IndexFunc(e.When, func(when plan.Expr) bool { return s.holds(when) }); i >= 0 {
			return s.value(e.Then[i])
		}
		return s.value(e.Else)
	case *plan.Coalesce:
		if first := s.value(e.Args[0]); first != nil {
			return first
		}
		return s.value(e.Args[1])
	}
	c := e.(*plan.Call)
	switch {
	case c.Func.Name != function.CastName:
		return apply(c.Func.Name, s.value(c.Args[0]), s.value(c.Args[1]))
	case c.Type().Is(types.Numeric):
		return apply("*", s.value(c.Args[0]), int64(100))
	}
	return s.value(c.Args[0])
}

func apply(operator string, a, b cell) cell {
	if a == nil || b == nil {
		return nil
	}
	switch order := compareCells(a, b); operator {
	case "+":
		return a.(int64) + b.(int64)
	case "*":
		return a.(int64) * b.(int64)
	case "%":
		return a.(int64) % b.(int64)
	case "||":
		return a.(string) + b.(string)
	case "~~":
		return truth(strings.HasPrefix(a.(string), strings.TrimSuffix(b.(string), "%")))
	default:
		return truth(strings.Contains(operator, "<=>"[order+1:order+2]))
	}
}

func compareBy(keys []plan.SortKey, columns []*plan.Column) func(a, b row) int {
	return func(a, b row) int {
		for _, key := range keys {
			k := slices.Index(columns, key.Column)
			order, null := compareCells(a[k], b[k]), a[k] == nil || b[k] == nil
			if null && key.NullsFirst || !null && key.Descending {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return 0
	}
}

func (d *database) modelQuery(q plan.Query) []row {
	return d.modelProject(q.Root, plan.Exprs(q.Output))
}

func (d *database) modelProject(input plan.Node, exprs []plan.Expr) []row {
	rows, columns := slices.Clone(d.model(input)), input.Columns()
	for i, r := range rows {
		rows[i] = scope{columns, r}.cells(exprs)
	}
	return rows
}

func (d *database) model(n plan.Node) (rows []row) {
	columns := n.Columns()
	switch n := n.(type) {
	case *plan.Scan:
		return d.tables[n.Table].rows
	case *plan.Filter:
		return slices.DeleteFunc(slices.Clone(d.model(n.Input)), func(r row) bool { return !scope{columns, r}.holds(n.Conds...) })
	case *plan.Project:
		return d.modelProject(n.Input, n.Exprs)
	case *plan.Shared:
		return d.modelQuery(*n.Query)
	case *plan.Union:
		for i, input := range n.Inputs {
			rows = append(rows, d.modelProject(input, plan.Exprs(n.From[i]))...)
		}
		return rows
	case *plan.Sort:
		return slices.SortedStableFunc(slices.Values(d.model(n.Input)), compareBy(n.Keys, columns))
	case *plan.Limit:
		rows = d.model(n.Input)
		lo := min(int(scope{}.value(n.Offset).(int64)), len(rows))
		hi := min(lo+int(scope{}.value(n.Count).(int64)), len(rows))
		for n.Ties != nil && hi > lo && hi < len(rows) && compareBy(n.Ties, columns)(rows[hi-1], rows[hi]) == 0 {
			hi++
		}
		return rows[lo:hi]
	case *plan.Join:
		return d.modelJoin(n)
	case *plan.Aggregate:
		return d.modelAggregate(n)
	case *plan.Window:
		return d.modelWindow(n)
	case *plan.Fetch:
		return d.modelFetch(n)
	}
	panic(fmt.Sprintf("no model of %T", n))
}

// modelFetch takes a Fetch of all columns over a Lookup.
func (d *database) modelFetch(n *plan.Fetch) (rows []row) {
	lookup := n.Input.(*plan.Lookup)
	columns := lookup.Input.Columns()
	for _, r := range d.model(lookup.Input) {
		key, before := scope{columns, r}.value(lookup.Keys[0]), len(rows)
		for position, stored := range d.tables[n.Table].rows {
			if stored[0] == key && (key != nil || lookup.NullsEqual) {
				rows = append(rows, slices.Concat(r, row{int64(position)}, stored))
			}
		}
		if lookup.Outer && len(rows) == before {
			rows = append(rows, slices.Concat(r, make(row, 1+len(n.Cols))))
		}
	}
	return rows
}

// identity returns text that only an equal row has.
func identity(r row) string {
	var text []byte
	for _, c := range r {
		switch c := c.(type) {
		case int64:
			text = strconv.AppendInt(text, c, 10)
		case string:
			text = append(append(text, '"'), c...)
		}
		text = append(text, ';')
	}
	return string(text)
}

// joinKey returns the keys of one side as text, or false if they match nothing.
func joinKey(keys []plan.JoinKey, s scope, side func(plan.JoinKey) plan.Expr) (string, bool) {
	var cells row
	for _, key := range keys {
		if cells = append(cells, s.value(side(key))); cells[len(cells)-1] == nil && !key.NullsEqual {
			return "", false
		}
	}
	return identity(cells), true
}

// secondMatch is the panic of a SingleJoin that fails.
type secondMatch struct{}

func (d *database) modelJoin(n *plan.Join) (rows []row) {
	leftColumns, rightColumns, right := n.Left.Columns(), n.Right.Columns(), d.model(n.Right)
	both := scope{columns: slices.Concat(leftColumns, rightColumns)}
	byKey, matched := map[string][]int{}, make([]bool, len(right))
	for i, r := range right {
		if key, ok := joinKey(n.Keys, scope{rightColumns, r}, func(k plan.JoinKey) plan.Expr { return k.Right }); ok {
			byKey[key] = append(byKey[key], i)
		}
	}
	yieldsPairs := n.Kind <= plan.FullJoin || n.Kind == plan.SingleJoin
	for _, l := range d.model(n.Left) {
		key, _ := joinKey(n.Keys, scope{leftColumns, l}, func(k plan.JoinKey) plan.Expr { return k.Left })
		var tests row
		for _, i := range byKey[key] {
			if both.row = append(append(both.row[:0], l...), right[i]...); !both.holds(n.Conds...) {
				continue
			}
			if matched[i], tests = true, append(tests, int64(1)); n.Test != nil {
				tests[len(tests)-1] = both.value(n.Test)
			}
			if yieldsPairs {
				rows = append(rows, slices.Clone(both.row))
			}
		}
		switch {
		case n.Kind == plan.SingleJoin && len(tests) > 1:
			panic(secondMatch{})
		case n.Kind == plan.MarkJoin:
			rows = append(rows, slices.Concat(l, row{connect(tests, 1)}))
		case n.Kind == plan.SemiJoin && tests != nil, n.Kind == plan.AntiJoin && tests == nil:
			rows = append(rows, l)
		case tests == nil && (n.Kind == plan.LeftJoin || n.Kind == plan.FullJoin || n.Kind == plan.SingleJoin):
			rows = append(rows, slices.Concat(l, make(row, len(rightColumns))))
		}
	}
	for i, r := range right {
		switch {
		case n.Kind == plan.RightSemiJoin && matched[i], n.Kind == plan.RightAntiJoin && !matched[i]:
			rows = append(rows, r)
		case !matched[i] && (n.Kind == plan.RightJoin || n.Kind == plan.FullJoin):
			rows = append(rows, slices.Concat(make(row, len(leftColumns)), r))
		}
	}
	return rows
}

func groupBy(rows []row, columns, keys []*plan.Column) map[string][]row {
	groups := map[string][]row{}
	for _, r := range rows {
		key := identity(scope{columns, r}.cells(plan.Exprs(keys)))
		groups[key] = append(groups[key], r)
	}
	return groups
}

func (d *database) modelAggregate(n *plan.Aggregate) (rows []row) {
	columns := n.Input.Columns()
	groups := groupBy(d.model(n.Input), columns, n.Keys)
	if len(n.Keys) == 0 && len(groups) == 0 {
		groups[""] = []row{}
	}
	for _, group := range groups {
		var r row
		if len(n.Keys) > 0 {
			r = scope{columns, group[0]}.cells(plan.Exprs(n.Keys))
		}
		for _, c := range n.Funcs {
			r = append(r, fold(c, columns, slices.SortedStableFunc(slices.Values(group), compareBy(c.Order, columns))))
		}
		rows = append(rows, r)
	}
	return rows
}

func fold(c plan.AggregateCall, columns []*plan.Column, rows []row) (result cell) {
	if c.Func.Name == "count" {
		result = int64(0)
	}
	seen := map[cell]bool{}
	var rest strings.Builder
	for _, r := range rows {
		s, value := scope{columns, r}, cell(int64(1))
		if len(c.Args) > 0 {
			value = s.value(c.Args[0])
		}
		if value == nil || c.Filter != nil && !s.holds(c.Filter) || c.Distinct && seen[value] {
			continue
		}
		if c.Distinct {
			seen[value] = true
		}
		switch {
		case c.Func.Name == "count":
			result = result.(int64) + 1
		case result == nil, c.Func.Name == "min" && compareCells(value, result) < 0, c.Func.Name == "max" && compareCells(value, result) > 0:
			result = value
		case c.Func.Name == "sum":
			result = apply("+", result, value)
		case c.Func.Name == "string_agg":
			rest.WriteString(s.value(c.Args[1]).(string) + value.(string))
		}
	}
	if rest.Len() > 0 {
		return result.(string) + rest.String()
	}
	return result
}
