package general

import (
	"context"
	"crypto/rand"
	"runtime"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("version() text stable total", function.Rows(func(out *column.Vector, _ *function.Row) error {
		out.AppendString("PostgreSQL 17.0 (tarn) on " + runtime.GOARCH + "-" + runtime.GOOS + ", compiled by " + runtime.Version() + ", 64-bit")
		return nil
	}))
	function.Register("current_setting(text, bool = false) text stable", function.Rows(currentSetting))
	function.Register("pg_sleep(float8) void volatile", function.Rows(sleep))
	function.Register("gen_random_uuid() uuid volatile total", function.Rows(func(out *column.Vector, _ *function.Row) error {
		var id [16]byte
		rand.Read(id[:])
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, in RFC 9562's variant
		out.AppendBytes(id[:])
		return nil
	}))
}

func currentSetting(out *column.Vector, r *function.Row) error {
	if r.Env.Session == nil {
		return sqlerr.Unsupported("current_setting outside a session")
	}
	value, err := r.Env.Session.Setting(strings.Clone(r.Str(0)))
	if missingOK := function.Arg[bool](r, 1); missingOK && sqlerr.Is(err, sqlerr.UndefinedObject) {
		return function.ErrNull
	}
	out.AppendString(value)
	return err
}

func sleep(out *column.Vector, r *function.Row) error {
	const longest = 100 * 365 * 24 * time.Hour
	if seconds := function.Arg[float64](r, 0); seconds > 0 {
		select {
		case <-time.After(time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))):
		case <-r.Env.Context.Done():
			return context.Cause(r.Env.Context)
		}
	}
	out.AppendString("")
	return nil
}
