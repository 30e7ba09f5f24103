package access

// A SQL condition is true, false or NULL, and a scan.Condition only holds or not. So a condition is translated for
// one outcome: to the test for its being true, or to the test for its being false. NOT swaps the two, and a row for
// which the condition is NULL passes neither.

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// test holds for every row for which a condition has some outcome, and if it is exact for no other. The zero test
// says nothing.
type test struct {
	scan.Condition
	exact bool
}

type translator struct {
	table  *plan.Scan
	values *Values // may be nil
}

// placeholder stands for the key of a value that is not yet known.
var placeholder = scan.PointSpan([]byte{scan.NotNull.Lo[0], 1})

// when returns the test for a condition's having an outcome.
func (t translator) when(cond plan.Expr, outcome bool) test {
	switch e := cond.(type) {
	case *plan.Not:
		return t.when(e.Arg, !outcome)
	case *plan.And:
		return t.joined(e.Args, outcome, outcome)
	case *plan.Or:
		return t.joined(e.Args, outcome, !outcome)
	case *plan.Column:
		return t.compared(e, "=", plan.Bool(true), outcome)
	case *plan.IsNull:
		return t.null(e.Arg, outcome)
	case *plan.Same:
		return t.same(e.Left, e.Right, outcome)
	case *plan.In:
		if s, ok := t.subject(e.Arg); ok {
			return s.among(t.keysOf(s, e.List...), outcome)
		}
	case *plan.Call:
		if len(e.Args) == 2 {
			return t.called(e.Func.Name, e.Args[0], e.Args[1], outcome)
		}
	}
	return test{}
}

// joined returns the test for all, or else any, of some conditions having an outcome.
func (t translator) joined(conds []plan.Expr, outcome, all bool) test {
	args, exact := make([]scan.Condition, len(conds)), true
	for i, cond := range conds {
		arg := t.when(cond, outcome)
		args[i], exact = arg.Condition, exact && arg.exact
	}
	if all {
		return test{scan.AllOf(args...), exact}
	}
	return test{scan.AnyOf(args...), exact}
}

var mirrored = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (t translator) called(name string, left, right plan.Expr, outcome bool) test {
	switch name {
	case "= ANY", "<> ALL":
		if isFixed(right) {
			return t.inArray(left, right, outcome == (name == "= ANY"))
		}
		return t.hasElement(right, left, outcome == (name == "= ANY"))
	case "array_contains":
		return t.hasElement(left, right, outcome)
	case "@>", "<@", "&&":
		return t.comparedArrays(left, name, right, outcome)
	case "~~", "!~~":
		return t.prefixed(left, right, true, outcome == (name == "~~"))
	case "starts_with", "^@":
		return t.prefixed(left, right, false, outcome)
	}
	switch {
	case mirrored[name] == "":
		return test{}
	case isFixed(left):
		return t.compared(right, mirrored[name], left, outcome)
	}
	return t.compared(left, name, right, outcome)
}

// subject is a column of the scan, or the elements of one.
type subject struct {
	operator scan.Operator
	id       catalog.ColumnID
	dataType types.Type
}

func (t translator) subject(e plan.Expr) (subject, bool) {
	var env *function.Env
	if t.values != nil {
		env = t.values.Functions
	}
	i := slices.Index(t.table.Cols, eval.Widened(e, env))
	if i < 0 {
		return subject{}, false
	}
	return subject{scan.ValueIn, t.table.IDs[i], t.table.Cols[i].Type()}, true
}

func (s subject) in(spans ...scan.Span) scan.Condition {
	return scan.Condition{Operator: s.operator, Column: s.id, Spans: scan.SpansOf(spans...)}
}

// confined returns the test for a condition that is true in some spans, false outside them, and NULL for NULL.
func (s subject) confined(outcome bool, spans ...scan.Span) test {
	c := s.in(spans...)
	if !outcome {
		c.Spans = c.Spans.Others()
	}
	return test{c, true}
}

// keys are some values in terms of a subject.
type keys struct {
	// spans has the keys that equal each value but NULL.
	spans   []scan.Span
	hasNull bool
	// nullArray says that the values were to come from an array that is NULL.
	nullArray bool
	// unknown says that the values differ from row to row, or cannot be computed.
	unknown bool
}

func isFixed(e plan.Expr) bool {
	return plan.Reads(e).Len() == 0 && plan.Volatility(e) != function.Volatile
}

// value returns what an expression is in every row, or nil before the statement runs.
func (t translator) value(e plan.Expr) (v *column.Vector, ok bool) {
	if ok = isFixed(e); !ok || t.values == nil {
		return nil, ok
	}
	// An error is for the filter to raise, if a row reaches the condition.
	v, err := eval.Constant(e, t.values.Functions, t.values.Params)
	return v, err == nil
}

func (t translator) keysOf(s subject, exprs ...plan.Expr) (k keys) {
	for _, e := range exprs {
		v, ok := t.value(e)
		if !ok {
			return keys{unknown: true}
		}
		k.add(s, v, 0)
	}
	return k
}

func (t translator) keysIn(s subject, array plan.Expr) (k keys) {
	switch v, ok := t.value(array); {
	case !ok:
		k.unknown = true
	case v == nil:
		k.add(s, nil, 0)
	case v.IsNull(0):
		k.nullArray = true
	default:
		for at, end := v.Span(0); at < end; at++ {
			k.add(s, v.Elems, at)
		}
	}
	return k
}

func (k *keys) add(s subject, v *column.Vector, row int) {
	switch {
	case v == nil:
		k.spans = append(k.spans, placeholder)
	case v.IsNull(row):
		k.hasNull = true
	default:
		k.spans = append(k.spans, eval.EqualKeys(s.dataType, v, row))
	}
}

func (t translator) compared(e plan.Expr, operator string, value plan.Expr, outcome bool) test {
	s, ok := t.subject(e)
	if !ok || e.Type().Base() != value.Type().Base() {
		return test{}
	}
	k := t.keysOf(s, value)
	if operator == "=" || operator == "<>" || k.spans == nil {
		return s.among(k, outcome != (operator == "<>"))
	}
	span, equal := scan.NotNull, k.spans[0]
	switch operator {
	case "<":
		span.Hi = equal.Lo
	case "<=":
		span.Hi = equal.Hi
	case ">":
		span.Lo = equal.Hi
	default:
		span.Lo = equal.Lo
	}
	return s.confined(outcome, span)
}

// among returns the test for IN.
func (s subject) among(k keys, outcome bool) test {
	switch {
	case k.unknown:
		return test{}
	case k.nullArray || k.hasNull && !outcome:
		return test{s.in(), true}
	case k.spans == nil && !outcome: // even NULL is not among no values
		return test{s.in(scan.NotNull, scan.Null), true}
	}
	return s.confined(outcome, k.spans...)
}

func (t translator) inArray(e, array plan.Expr, outcome bool) test {
	s, ok := t.subject(e)
	if !ok || e.Type().Base() != array.Type().Elem().Base() {
		return test{}
	}
	return s.among(t.keysIn(s, array), outcome)
}

func (t translator) null(e plan.Expr, outcome bool) test {
	if s, ok := t.elements(e); ok && t.table.Table.IndexesOn(s.id, catalog.Multivalue) != nil {
		if outcome {
			return test{s.in(scan.NullArray), true}
		}
		return test{not(s.in(scan.NullArray)), true}
	}
	if s, ok := t.subject(e); ok {
		return s.confined(outcome, scan.Null)
	}
	return test{}
}

func (t translator) same(left, right plan.Expr, outcome bool) test {
	if isFixed(left) {
		left, right = right, left
	}
	s, ok := t.subject(left)
	if !ok {
		return test{}
	}
	switch k := t.keysOf(s, right); {
	case k.unknown:
		return test{}
	case k.hasNull:
		return s.confined(outcome, scan.Null)
	case outcome:
		return s.confined(true, k.spans...)
	default:
		return test{s.in(append(scan.SpansOf(k.spans...).Others(), scan.Null)...), true}
	}
}

// prefixed returns the test for starts_with, or for LIKE.
func (t translator) prefixed(e, pattern plan.Expr, like, outcome bool) test {
	s, isSubject := t.subject(e)
	v, known := t.value(pattern)
	if !isSubject || !known || !e.Type().Is(types.Text) {
		return test{}
	}
	if constant, ok := pattern.(*plan.Const); ok {
		v = constant.Value
	}
	switch {
	case v == nil:
		return test{s.in(scan.NotNull), true}
	case v.IsNull(0):
		return test{s.in(), true}
	}
	prefix, rest := v.Str(0), "%"
	if like {
		prefix, rest = literalPrefix(prefix)
	}
	key := column.OfStrings(types.Text.Type(), prefix).AppendKey(nil, 0, column.Order{})
	const terminator = 2 // the bytes that end the key of a text
	span := scan.PrefixSpan(key[:len(key)-terminator])
	switch {
	case rest == "":
		return s.confined(outcome, scan.PointSpan(key))
	case strings.Trim(rest, "%") == "":
		return s.confined(outcome, span)
	case outcome && prefix != "":
		return test{Condition: s.in(span)}
	}
	return test{}
}

// literalPrefix returns the text with which all matches of a LIKE pattern begin, and the rest of the pattern.
func literalPrefix(pattern string) (prefix, rest string) {
	var literal []byte
	for pattern != "" && pattern[0] != '%' && pattern[0] != '_' && pattern != `\` {
		pattern = strings.TrimPrefix(pattern, `\`)
		literal, pattern = append(literal, pattern[0]), pattern[1:]
	}
	return string(literal), pattern
}
