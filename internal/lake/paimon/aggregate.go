package paimon

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// null is the number of a value that is NULL.
const null = -1

// folder folds the versions of a column. Values are numbers of rows in pool, to which new values are appended.
type folder struct {
	rule
	field *field
	pool  *column.Vector
	// started says that a function that keeps the first value has had it.
	started bool
	err     error
}

// combine returns the value that follows from the one so far and a version's.
type combine func(f *folder, old, value int32) int32

// rule is how a column is folded.
type rule struct {
	group                                int
	function                             string
	add, addOlder, retract, retractOlder combine
	delimiter                            string
	distinct                             bool
	unsupported                          string
}

// functions has the aggregate functions. One with no retract fails on a retraction, as it does in Paimon.
var functions = map[string]struct {
	add, retract combine
	takes        func(*dataType) bool
}{
	"last_value":           {takeNew, takeNull, nil},
	"last_non_null_value":  {takeNonNull, retractNonNull, nil},
	"first_value":          {takeFirst, nil, nil},
	"first_non_null_value": {takeFirstNonNull, nil, nil},
	"first_not_null_value": {takeFirstNonNull, nil, nil},
	"max":                  {extreme(1), nil, isScalar},
	"min":                  {extreme(-1), nil, isScalar},
	"bool_or":              {extreme(1), nil, isScalar},
	"bool_and":             {extreme(-1), nil, isScalar},
	"sum":                  {arithmetic('+'), arithmetic('-'), (*dataType).isNumber},
	"product":              {arithmetic('*'), arithmetic('/'), (*dataType).isNumber},
	"listagg":              {joinText, nil, (*dataType).isString},
}

func isScalar(t *dataType) bool { return t.members == nil }

func (e *engine) ruleFor(s *schema, f *field, group int) rule {
	prefix := "fields." + f.Name + "."
	name := s.option("", prefix+"aggregate-function", "fields.default-aggregate-function")
	switch {
	case slices.Contains(s.PrimaryKeys, f.Name) || slices.Contains(e.groups[group].fields, f):
		return rule{group: group, add: takeNew, addOlder: keepOld, retract: takeNew, retractOlder: keepOld}
	case e.name == aggregation && slices.Contains(e.sequence, f):
		name = "last_value"
	case name == "" && group > 0:
		return rule{group: group, add: takeNew, addOlder: keepOld, retract: takeNull, retractOlder: keepOld}
	}
	name = cmp.Or(name, "last_non_null_value")
	function, ok := functions[name]
	if !ok || function.takes != nil && !function.takes(f.Type) {
		return rule{unsupported: f.Type.root + " with the aggregate function " + name}
	}
	if s.enabled(prefix + "ignore-retract") {
		function.retract = keepOld
	} else if function.retract == nil {
		function.retract = refuseRetraction
	}
	return rule{
		group: group, function: name, add: function.add, retract: function.retract, retractOlder: function.retract,
		addOlder:  func(f *folder, old, value int32) int32 { return function.add(f, value, old) },
		delimiter: s.option(",", prefix+"list-agg-delimiter"), distinct: s.enabled(prefix + "distinct"),
	}
}

// take applies a version's step.
func (f *folder) take(old, value int32, s step) int32 {
	if f.pool.IsNull(int(value)) {
		value = null
	}
	if s&stepSet != 0 {
		old = value
	}
	switch s &^ stepSet {
	case stepAdd:
		return f.add(f, old, value)
	case stepAddOlder:
		return f.addOlder(f, old, value)
	case stepRetract:
		return f.retract(f, old, value)
	case stepRetractOlder:
		return f.retractOlder(f, old, value)
	}
	return old
}

func takeNew(_ *folder, _, value int32) int32 { return value }
func keepOld(_ *folder, old, _ int32) int32   { return old }
func takeNull(*folder, int32, int32) int32    { return null }

func takeNonNull(_ *folder, old, value int32) int32 {
	if value == null {
		return old
	}
	return value
}

func retractNonNull(_ *folder, old, value int32) int32 {
	if value == null {
		return old
	}
	return null
}

func takeFirst(f *folder, old, value int32) int32 {
	if f.started {
		return old
	}
	f.started = true
	return value
}

func takeFirstNonNull(f *folder, old, value int32) int32 {
	if value == null {
		return old
	}
	return takeFirst(f, old, value)
}

func refuseRetraction(f *folder, _, _ int32) int32 {
	f.err = sqlerr.New(sqlerr.DataException, "the aggregate function %s of column %q cannot retract", f.function, f.field.Name).
		WithHint("Set fields.%s.ignore-retract on the table.", f.field.Name)
	return null
}

func extreme(sign int) combine {
	return func(f *folder, old, value int32) int32 {
		if old == null || value != null && sign*column.Compare(f.pool, int(value), f.pool, int(old)) > 0 {
			return value
		}
		return old
	}
}

func joinText(f *folder, old, value int32) int32 {
	if value == null || isBlank(f.pool.Str(int(value))) {
		return old
	}
	if old == null || isBlank(f.pool.Str(int(old))) {
		return value
	}
	items := []string{f.pool.Str(int(old)), f.pool.Str(int(value))}
	if f.distinct {
		more := strings.Split(items[1], f.delimiter)
		items = strings.Split(items[0], f.delimiter)
		for _, item := range more {
			if !isBlank(item) && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	f.pool.AppendString(strings.Join(items, f.delimiter))
	return int32(f.pool.Len() - 1)
}

func arithmetic(operator byte) combine {
	return func(f *folder, old, value int32) int32 {
		switch {
		case value == null || old == null && operator == '/':
			return old
		case old == null && operator != '-':
			return value
		}
		ok := true
		switch f.pool.Type.Layout() {
		case types.LayoutInt32:
			ok = appendInteger[int32](f, operator, old, value)
		case types.LayoutInt64:
			ok = appendInteger[int64](f, operator, old, value)
		case types.LayoutFloat32:
			a, b := operands[float32](f.pool, old, value)
			column.Append(f.pool, calculate(operator, a, b))
		case types.LayoutFloat64:
			a, b := operands[float64](f.pool, old, value)
			column.Append(f.pool, calculate(operator, a, b))
		default:
			ok = appendDecimal(f, operator, old, value)
		}
		if !ok {
			f.err = sqlerr.New(sqlerr.NumericValueOutOfRange, "the %s of column %q is out of range for %s", f.function, f.field.Name, f.field.Type)
			return null
		}
		return int32(f.pool.Len() - 1)
	}
}

type number interface {
	int32 | int64 | float32 | float64
}

// operands returns two values, of which the first is 0 if it is NULL.
func operands[T number](pool *column.Vector, old, value int32) (a, b T) {
	values := column.Values[T](pool)
	if old != null {
		a = values[old]
	}
	return a, values[value]
}

func calculate[T number](operator byte, a, b T) T {
	switch operator {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	}
	return a / b
}

// appendInteger reports whether the result fits the column's type.
func appendInteger[T int32 | int64](f *folder, operator byte, old, value int32) bool {
	a, b := operands[T](f.pool, old, value)
	if operator == '/' && b == 0 {
		return false
	}
	result := calculate(operator, int64(a), int64(b))
	column.Append(f.pool, T(result))
	// A result that has wrapped round is far from its estimate.
	if math.Abs(calculate(operator, float64(a), float64(b))-float64(result)) > 1<<62 {
		return false
	}
	spare := 64 - 8<<slices.Index(integerTypes, f.field.Type.root)
	return result<<spare>>spare == result
}

func appendDecimal(f *folder, operator byte, old, value int32) bool {
	precision, scale := int32(f.field.Type.precision), int32(f.field.Type.scale)
	a, b := decimal.New(0, scale), f.pool.Decimal(int(value))
	if old != null {
		a = f.pool.Decimal(int(old))
	}
	var err error
	switch operator {
	case '+':
		a, err = a.Add(b)
	case '-':
		a, err = a.Sub(b)
	case '*':
		a, err = a.Mul(b)
	default:
		a, err = a.DivAt(b, scale)
	}
	if err == nil {
		a, err = a.Fit(precision, scale)
	}
	f.pool.AppendDecimal(a)
	return err == nil
}
