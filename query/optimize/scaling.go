package optimize

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

// withoutScaling is withoutCasts, but also finds a distance under arithmetic with constants, such as 1 - (a <=> b), and
// reports whether that reverses its order.
func withoutScaling(e plan.Expr) (_ plan.Expr, reversed bool) {
	for call, ok := withoutCasts(e).(*plan.Call); ok; {
		if _, isDistance := vectorfn.DistanceOf(call.Func); isDistance {
			return call, reversed
		}
		operand, reverses := scaledOperand(call)
		call, ok = withoutCasts(operand).(*plan.Call)
		reversed = reversed != reverses
	}
	return withoutCasts(e), false
}

// scaledOperand returns the operand that a call shifts or scales by a constant, or nil.
func scaledOperand(call *plan.Call) (_ plan.Expr, reverses bool) {
	name := call.Func.Name
	if name == "-" && len(call.Args) == 1 {
		return call.Args[0], true
	}
	for i := 0; i < 2 && len(call.Args) == 2; i++ {
		switch by, ok := modestConstant(call.Args[i]); {
		case !ok:
		case name == "+" || name == "-":
			return call.Args[1-i], name == "-" && i == 0
		case name == "*" || name == "/" && i == 1:
			return call.Args[1-i], by < 0
		}
	}
	return nil, false
}

// modestConstant returns a float that is too near 1 in size for arithmetic with it to make distances equal.
func modestConstant(e plan.Expr) (value float64, ok bool) {
	const most = 1000
	switch c, isConst := e.(*plan.Const); {
	case !isConst || c.Value.IsNull(0):
	case c.Type().Is(types.Float8):
		value = column.Values[float64](c.Value)[0]
	case c.Type().Is(types.Float4):
		value = float64(column.Values[float32](c.Value)[0])
	}
	return value, math.Abs(value) >= 1.0/most && math.Abs(value) <= most
}
