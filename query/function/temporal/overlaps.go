package temporal

import (
	"cmp"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, ends := range [][2]string{{"$T", "$T"}, {"$T", "interval"}, {"interval", "$T"}, {"interval", "interval"}} {
		signature := "overlaps($T, " + ends[0] + ", $T, " + ends[1] + ") bool lax"
		registerTimestamps(signature, func(zone zoneOf) function.Impl {
			return overlapping(func(ts int64, length interval) (int64, error) { return datetime.Add(ts, length, zone()) })
		})
		function.Register(strings.ReplaceAll(signature, "$T", "time"), overlapping(func(clock int64, length interval) (int64, error) {
			return moveClock(clock, length, 1)
		}))
	}
}

// period is half open. If only one of its bounds is known, that is the start.
type period struct {
	start, end int64
	known      int
}

func overlapping(add func(int64, interval) (int64, error)) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		a, aErr := readPeriod(r, 0, add)
		b, bErr := readPeriod(r, 2, add)
		if err := cmp.Or(aErr, bErr); err != nil {
			return err
		}
		if b.start < a.start {
			a, b = b, a
		}
		inside := a.known == 2 && b.known > 0 && a.start < b.start && b.start < a.end
		if !inside && a.known+b.known < 4 {
			return function.ErrNull
		}
		column.Append(out, inside || a.start == b.start)
		return nil
	})
}

func readPeriod(r *function.Row, first int, add func(int64, interval) (int64, error)) (p period, err error) {
	hasLength := r.Args[first+1].Type.Kind == types.Interval
	switch p.start = function.Arg[int64](r, first); {
	case r.IsNull(first) && (hasLength || r.IsNull(first+1)):
		return period{}, nil
	case r.IsNull(first):
		return period{start: function.Arg[int64](r, first+1), known: 1}, nil
	case r.IsNull(first + 1):
		return period{start: p.start, known: 1}, nil
	case hasLength:
		p.end, err = add(p.start, function.Arg[interval](r, first+1))
	default:
		p.end = function.Arg[int64](r, first+1)
	}
	return period{min(p.start, p.end), max(p.start, p.end), 2}, err
}
