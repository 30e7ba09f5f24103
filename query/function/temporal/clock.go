package temporal

import (
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, name := range []string{"now", "current_timestamp", "transaction_timestamp"} {
		function.Register(name+"() timestamptz stable total", reading(func(env *function.Env) int64 { return env.TransactionTime }))
	}
	function.Register("statement_timestamp() timestamptz stable total", reading(func(env *function.Env) int64 { return env.StatementTime }))
	function.Register("clock_timestamp() timestamptz volatile total", reading(func(*function.Env) int64 { return time.Now().UnixMicro() }))
	function.Register("current_date() date stable total", reading(func(env *function.Env) int32 {
		return datetime.DateOf(env.TransactionTime, env.Zone)
	}))
	function.Register("localtimestamp() timestamp stable total", reading(func(env *function.Env) int64 {
		return datetime.Local(env.TransactionTime, env.Zone)
	}))
	function.Register("localtime() time stable total", reading(func(env *function.Env) int64 {
		return datetime.FloorMod(datetime.Local(env.TransactionTime, env.Zone), datetime.Day)
	}))
	function.Register("timeofday() text volatile total", function.Rows(func(out *column.Vector, r *function.Row) error {
		out.AppendString(time.Now().In(r.Env.Zone).Format("Mon Jan 02 15:04:05.000000 2006 MST"))
		return nil
	}))
}

func reading[T column.Fixed](read func(*function.Env) T) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, read(r.Env))
		return nil
	})
}
