package bind

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// The bits of a WindowDef's FrameOptions. Each bound's bit for the end is twice that for the start.
const (
	frameWritten            = 1 << 0
	frameRows               = 1 << 2
	frameGroups             = 1 << 3
	frameUnboundedPreceding = 1 << 5
	frameUnboundedFollowing = 1 << 7
	framePreceding          = 1 << 11
	frameFollowing          = 1 << 13
	frameExcludeCurrentRow  = 1 << 15
	frameExcludeGroup       = 1 << 16
	frameExcludeTies        = 1 << 17
)

var frameUnitNames = map[plan.FrameUnit]string{plan.RangeFrame: "RANGE", plan.RowsFrame: "ROWS", plan.GroupsFrame: "GROUPS"}

// rangeTypes gives, by the kind of the order column, the kinds in which a RANGE frame's bounds are computed:
// that of the column, wide enough that a bound neither wraps nor soon overflows, and that of the offset.
var rangeTypes = map[types.Kind][2]types.Kind{
	types.Int2:        {types.Int8, types.Int8},
	types.Int4:        {types.Int8, types.Int8},
	types.Int8:        {types.Int8, types.Int8},
	types.Float4:      {types.Float8, types.Float8},
	types.Float8:      {types.Float8, types.Float8},
	types.Numeric:     {types.Numeric, types.Numeric},
	types.Date:        {types.Timestamp, types.Interval},
	types.Timestamp:   {types.Timestamp, types.Interval},
	types.TimestampTZ: {types.TimestampTZ, types.Interval},
	types.Time:        {types.Interval, types.Interval},
	types.Interval:    {types.Interval, types.Interval},
}

func (s *scope) frame(spec *windowSpec, n *pg.WindowDef) {
	options := n.FrameOptions
	spec.frame, spec.framed = plan.Frame{}, options&frameWritten != 0
	switch {
	case options&frameRows != 0:
		spec.frame.Unit = plan.RowsFrame
	case options&frameGroups != 0:
		if spec.frame.Unit = plan.GroupsFrame; len(spec.order) == 0 {
			fail(n.Location, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
		}
	case (n.StartOffset != nil || n.EndOffset != nil) && len(spec.order) != 1:
		fail(n.Location, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	switch {
	case options&frameExcludeCurrentRow != 0:
		spec.frame.Exclude = plan.ExcludeCurrentRow
	case options&frameExcludeGroup != 0:
		spec.frame.Exclude = plan.ExcludeGroup
	case options&frameExcludeTies != 0:
		spec.frame.Exclude = plan.ExcludeTies
	}
	spec.frame.Start = s.frameBound(spec, options, n.StartOffset)
	spec.frame.End = s.frameBound(spec, options>>1, n.EndOffset)
	if shift := cmp.Or(spec.frame.Start.Shift, spec.frame.End.Shift); shift != nil {
		spec.order[0].expr = s.conform([]plan.Expr{spec.order[0].expr}, shift.Args)[0]
	}
}

func (s *scope) frameBound(spec *windowSpec, options int32, offset *pg.Node) (bound plan.FrameBound) {
	switch {
	case options&frameUnboundedPreceding != 0:
		return plan.FrameBound{Kind: plan.UnboundedPreceding}
	case options&frameUnboundedFollowing != 0:
		return plan.FrameBound{Kind: plan.UnboundedFollowing}
	case options&framePreceding != 0:
		bound.Kind = plan.Preceding
	case options&frameFollowing != 0:
		bound.Kind = plan.Following
	default:
		return plan.FrameBound{Kind: plan.CurrentRow}
	}
	unit := frameUnitNames[spec.frame.Unit]
	e := s.invariant(offset, "window "+unit, unit)
	if !readsNothing(e) {
		unsupported(location(offset), "a frame offset that reads a subquery or an enclosing query")
	}
	if spec.frame.Unit != plan.RangeFrame {
		bound.Offset = s.demand(e, types.Int8, unit, offset)
		return bound
	}
	key := spec.order[0]
	kinds, ok := rangeTypes[key.expr.Type().Kind]
	if !ok || key.expr.Type().IsArray {
		fail(location(offset), sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", key.expr.Type().Base())
	}
	if !function.CanCast(e.Type(), kinds[1].Type(), function.Implicit) {
		fail(location(offset), sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s",
			key.expr.Type().Base(), e.Type().Base())
	}
	operator := "+"
	if (bound.Kind == plan.Preceding) != key.Descending {
		operator = "-"
	}
	shift, err := function.Resolve(operator, []types.Type{kinds[0].Type(), kinds[1].Type()})
	check(err, location(offset))
	bound.Shift, bound.Offset = shift, s.cast(e, kinds[1].Type(), function.Implicit)
	return bound
}
