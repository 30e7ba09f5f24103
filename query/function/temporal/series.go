package temporal

import (
	"cmp"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	newSeries := func(*function.Function) function.Generator { return new(series) }
	function.RegisterSet("generate_series(timestamp, timestamp, interval) timestamp", newSeries)
	function.RegisterSet("generate_series(timestamptz, timestamptz, interval) timestamptz zoned", newSeries)
	function.RegisterSet("generate_series(timestamptz, timestamptz, interval, text) timestamptz", newSeries)
}

type series struct {
	next, stop int64
	step       interval
	direction  int // 0 if there are no rows
	zone       *time.Location
}

func (s *series) Start(env *function.Env, args []*column.Vector, row int) (err error) {
	r := function.NewRow(env, args, row)
	if *s = (series{}); r.HasNull() {
		return nil
	}
	s.next, s.stop, s.step = function.Arg[int64](&r, 0), function.Arg[int64](&r, 1), function.Arg[interval](&r, 2)
	switch s.direction = datetime.Direction(s.step); {
	case s.direction == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	case datetime.IntervalSign(s.step) != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot be infinite")
	case len(args) == 4:
		s.zone, err = datetime.FindZone(strings.Clone(r.Str(3)))
	case args[0].Type.Kind == types.TimestampTZ:
		s.zone = env.Zone
	}
	return err
}

func (s *series) Next(out []*column.Vector, limit int) (count int, err error) {
	for ; err == nil && count < limit && s.direction != 0 && cmp.Compare(s.next, s.stop) != s.direction; count++ {
		column.Append(out[0], s.next)
		s.next, err = datetime.Add(s.next, s.step, s.zone)
	}
	return count, err
}
