package plan

import (
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// AsEquality returns the sides of a condition that is = or IS NOT DISTINCT FROM.
func AsEquality(cond Expr) (JoinKey, bool) {
	switch cond := cond.(type) {
	case *Same:
		return JoinKey{Left: cond.Left, Right: cond.Right, NullsEqual: true}, true
	case *Call:
		if cond.Func.Name == "=" && cond.Args[0].Type().Base() == cond.Args[1].Type().Base() {
			return JoinKey{Left: cond.Args[0], Right: cond.Args[1]}, true
		}
	}
	return JoinKey{}, false
}

// Cond is the inverse of AsEquality.
func (k JoinKey) Cond() Expr {
	if k.NullsEqual {
		return &Same{Left: k.Left, Right: k.Right}
	}
	return Apply("=", k.Left, k.Right)
}

// Flipped returns the keys with their sides exchanged.
func Flipped(keys []JoinKey) []JoinKey {
	return mapList(keys, func(k JoinKey) JoinKey { return JoinKey{Left: k.Right, Right: k.Left, NullsEqual: k.NullsEqual} })
}

// SplitKeys finds the conditions that equate a value of the left columns with one of the right.
func SplitKeys(conds []Expr, left, right *ColumnSet) (keys []JoinKey, others []Expr) {
	return SplitKeysFunc(conds, func(e Expr) (bool, bool) {
		reads := Reads(e).List()
		return left.HasAny(reads), right.HasAny(reads)
	})
}

// SplitKeysFunc is SplitKeys with a function that says which sides an expression reads.
func SplitKeysFunc(conds []Expr, reads func(Expr) (left, right bool)) (keys []JoinKey, others []Expr) {
	for _, cond := range conds {
		key, ok := AsEquality(cond)
		if !ok || Volatility(cond) == function.Volatile {
			others = append(others, cond)
			continue
		}
		aLeft, aRight := reads(key.Left)
		bLeft, bRight := reads(key.Right)
		switch {
		case aLeft && !aRight && bRight && !bLeft:
			keys = append(keys, key)
		case aRight && !aLeft && bLeft && !bRight:
			keys = append(keys, JoinKey{Left: key.Right, Right: key.Left, NullsEqual: key.NullsEqual})
		default:
			others = append(others, cond)
		}
	}
	return keys, others
}

// EqualMeansIdentical reports whether nothing can tell two equal values of the type apart. It is false where 1.0
// equals 1.00, 0 equals -0, or a day equals 24 hours.
func EqualMeansIdentical(t types.Type) bool {
	switch t.Kind {
	case types.Numeric:
		return t.HasMod
	case types.Float4, types.Float8, types.Interval, types.JSON, types.JSONB, types.Vector:
		return false
	default:
		return true
	}
}

// Spelling returns an expression whose values are equal exactly where those of e are identical.
func Spelling(e Expr) Expr {
	if EqualMeansIdentical(e.Type()) {
		return e
	}
	return CastTo(e, types.Text.Type())
}
