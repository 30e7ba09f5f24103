package eval

// Conditions that confine one column to ranges are recognised here. They need no kernel, and they can be
// put to the bounds of a granule.

import (
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// mostCoveringRanges bounds the work of pruning by a long IN list.
const mostCoveringRanges = 64

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// widenings lists the casts that keep order and that a Range sees through.
var widenings = map[types.Kind][]types.Kind{
	types.Int2:      {types.Int4, types.Int8, types.Numeric},
	types.Int4:      {types.Int8, types.Numeric},
	types.Int8:      {types.Numeric},
	types.Float4:    {types.Float8},
	types.Numeric:   {types.Numeric},
	types.Varchar:   {types.Text},
	types.Char:      {types.Text},
	types.Name:      {types.Text},
	types.Date:      {types.Timestamp, types.TimestampTZ},
	types.Timestamp: {types.TimestampTZ},
}

// Widened returns the column that e is, or that e only widens, or nil.
func Widened(e plan.Expr, env *function.Env) *plan.Column {
	switch e := e.(type) {
	case *plan.Column:
		return e
	case *plan.Call:
		if e.Func.Name != function.CastName || len(e.Args) != 1 {
			return nil
		}
		from, to := e.Args[0].Type(), e.Type()
		shifts := to.Kind == types.TimestampTZ && (env == nil || env.Zone != time.UTC)
		if !from.IsArray && !to.IsArray && !to.HasMod && !shifts && slices.Contains(widenings[from.Kind], to.Kind) {
			return Widened(e.Args[0], env)
		}
	}
	return nil
}

// known returns the value of e if it is the same in every row and can be computed, or else nil.
func (c *compiler) known(e plan.Expr) *column.Vector {
	if !inputsOf(e).constant() {
		return nil
	}
	v, err := c.constant(e)
	if err != nil {
		return nil
	}
	return v
}

func (c *compiler) nullTest(e plan.Expr) *rangePredicate {
	values := Range{Empty: true, Nulls: true}
	if not, ok := e.(*plan.Not); ok {
		e, values = not.Arg, Range{}
	}
	if test, ok := e.(*plan.IsNull); ok {
		if col, ok := test.Arg.(*plan.Column); ok {
			return &rangePredicate{position: c.position(col), values: values}
		}
	}
	return nil
}

// comparison recognises a column compared with a constant.
func (c *compiler) comparison(e plan.Expr) *rangePredicate {
	call, ok := e.(*plan.Call)
	if !ok || len(call.Args) != 2 || mirrored[call.Func.Name] == "" {
		return nil
	}
	operator, left, right := call.Func.Name, call.Args[0], call.Args[1]
	if Widened(left, c.env) == nil {
		operator, left, right = mirrored[operator], right, left
	}
	col := Widened(left, c.env)
	if col == nil || left.Type().Base() != right.Type().Base() {
		return nil
	}
	value := c.known(right)
	if value == nil {
		return nil
	}
	p := &rangePredicate{position: c.position(col), values: Range{Empty: value.IsNull(0)}}
	if operator[0] != '<' {
		p.values.Low, p.values.LowOpen = value, operator == ">"
	}
	if operator[0] != '>' {
		p.values.High, p.values.HighOpen = value, operator == "<"
	}
	return p
}

// absorb takes over other's end if each has only the end that the other lacks.
func (p *rangePredicate) absorb(other *rangePredicate) bool {
	a, b := &p.values, other.values
	switch {
	case p.position != other.position || a.Empty || b.Empty:
		return false
	case a.High == nil && b.Low == nil:
		a.High, a.HighOpen = b.High, b.HighOpen
	case a.Low == nil && b.High == nil:
		a.Low, a.LowOpen = b.Low, b.LowOpen
	default:
		return false
	}
	return true
}

// cover returns ranges that hold every row for which e is true, or nil if it knows of none.
func (c *compiler) cover(e plan.Expr) []rangePredicate {
	var subject plan.Expr
	var ranges []Range
	switch e := e.(type) {
	case *plan.Column:
		subject, ranges = e, []Range{{Low: plan.Bool(true).Value}}
	case *plan.In:
		subject, ranges = e.Arg, c.listRanges(e)
	case *plan.Call:
		if e.Func.Name == "~~" && len(e.Args) == 2 && !e.Args[0].Type().Is(types.Char) {
			subject, ranges = e.Args[0], prefixRanges(c.known(e.Args[1]))
		}
	}
	col := Widened(subject, c.env)
	if col == nil {
		return nil
	}
	var predicates []rangePredicate
	for _, r := range ranges {
		predicates = append(predicates, rangePredicate{position: c.position(col), values: r})
	}
	return predicates
}

func (c *compiler) listRanges(e *plan.In) []Range {
	list, err := c.list(e)
	if err != nil || inputsOf(e).volatile {
		return nil
	}
	n := list.Len()
	rows := slices.Clone(selection.Present(list, selection.All(n), make([]uint32, n)))
	if len(rows) == 0 {
		return []Range{{Empty: true}}
	}
	slices.SortFunc(rows, func(a, b uint32) int { return column.Compare(list, int(a), list, int(b)) })
	var ranges []Range
	for run := range slices.Chunk(rows, 1+len(rows)/mostCoveringRanges) {
		low, high := int(run[0]), int(run[len(run)-1])
		ranges = append(ranges, Range{Low: list.Slice(low, low+1), High: list.Slice(high, high+1)})
	}
	return ranges
}

// prefixRanges returns the range of the strings that start as a LIKE pattern does.
func prefixRanges(pattern *column.Vector) []Range {
	if pattern == nil || pattern.IsNull(0) {
		return nil
	}
	prefix := pattern.Str(0)
	if wildcard := strings.IndexAny(prefix, `%_\`); wildcard >= 0 {
		prefix = prefix[:wildcard]
	}
	if prefix == "" {
		return nil
	}
	r := Range{Low: column.OfStrings(pattern.Type, prefix), HighOpen: true}
	if next := []byte(prefix); next[len(next)-1] < 0xff {
		next[len(next)-1]++
		r.High = column.OfStrings(pattern.Type, string(next))
	}
	return []Range{r}
}
