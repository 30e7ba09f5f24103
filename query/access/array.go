package access

import (
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// elements returns the elements of an array column, which may be under a cast that widens them.
func (t translator) elements(e plan.Expr) (subject, bool) {
	if !e.Type().IsArray {
		return subject{}, false
	}
	if call, ok := e.(*plan.Call); ok && call.Func.Name == function.CastName && call.Args[0].Type().IsArray {
		element := plan.NewColumn("element", call.Args[0].Type().Elem())
		if eval.Widened(plan.CastTo(element, e.Type().Elem()), nil) != nil {
			e = call.Args[0]
		}
	}
	s, ok := t.subject(e)
	return subject{scan.ElementsIn, s.id, e.Type().Elem()}, ok
}

func not(c scan.Condition) scan.Condition {
	return scan.Condition{Operator: scan.Not, Args: []scan.Condition{c}}
}

// hasElement returns the test for value = ANY (array), which is NULL where it fails and the array holds a NULL.
func (t translator) hasElement(array, value plan.Expr, outcome bool) test {
	s, ok := t.elements(array)
	if !ok || value.Type().Base() != array.Type().Elem().Base() {
		return test{}
	}
	switch k := t.keysOf(s, value); {
	case k.unknown || k.hasNull && !outcome:
		return test{}
	case outcome:
		return test{s.in(k.spans...), true}
	default:
		return test{not(s.in(append(k.spans, scan.Null, scan.NullArray)...)), true}
	}
}

var mirroredForArrays = map[string]string{"@>": "<@", "<@": "@>", "&&": "&&"}

// comparedArrays returns the test for @>, <@ or &&. They are NULL only for a NULL array, and find a NULL element in none.
func (t translator) comparedArrays(array plan.Expr, operator string, other plan.Expr, outcome bool) test {
	if isFixed(array) {
		array, operator, other = other, mirroredForArrays[operator], array
	}
	s, ok := t.elements(array)
	if !ok || array.Type().Base() != other.Type().Base() {
		return test{}
	}
	k, isNull := t.keysIn(s, other), s.in(scan.NullArray)
	var holds scan.Condition
	switch {
	case k.unknown:
		return test{}
	case k.nullArray:
		return test{s.in(), true}
	case operator == "&&":
		holds = s.in(k.spans...)
	case operator == "<@":
		holds = not(s.in(append(scan.SpansOf(k.spans...).Others(), scan.Null, scan.NullArray)...))
	case k.hasNull:
		holds = s.in()
	case k.spans == nil:
		holds = not(isNull)
	default:
		each := make([]scan.Condition, len(k.spans))
		for i, span := range k.spans {
			each[i] = s.in(span)
		}
		holds = scan.AllOf(each...)
	}
	if !outcome {
		holds = not(scan.AnyOf(holds, isNull))
	}
	return test{holds, true}
}
