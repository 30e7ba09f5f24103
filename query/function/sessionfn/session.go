// Package sessionfn registers the functions that describe or change the session that calls them.
package sessionfn

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/settings"
)

// session is what these functions need of a function.Session.
type session interface {
	function.Session
	SetSetting(name string, value *string, local bool) error
	Schemas() []string
	ProcessID() uint32
	Signal(id uint32, terminate bool) (bool, error)
	UserName(ofSession bool) string
}

func init() {
	function.Register("current_user() name stable", userName(false))
	function.Register("session_user() name stable", userName(true))
	function.Register("current_database() name stable total", constant(settings.Database))
	function.Register("pg_client_encoding() name stable", inSession(func(out *column.Vector, _ *function.Row, s session) error {
		return appendSetting(out, s, "client_encoding")
	}))
	function.Register("current_schema() name stable", inSession(currentSchema))
	function.Register("current_schemas(bool) name[] stable", inSession(currentSchemas))
	function.Register("set_config(text, text, bool) text volatile lax", inSession(setConfig))
	function.Register("pg_backend_pid() int4 stable", inSession(func(out *column.Vector, _ *function.Row, s session) error {
		column.Append(out, int32(s.ProcessID()))
		return nil
	}))
	function.Register("pg_cancel_backend(int4) bool volatile", signal(false))
	function.Register("pg_terminate_backend(int4) bool volatile", signal(true))
	// Pools call this to clean a connection. No session can hold an advisory lock.
	function.Register("pg_advisory_unlock_all() void volatile", constant(""))
}

func constant(text string) function.Impl {
	return function.Rows(func(out *column.Vector, _ *function.Row) error {
		out.AppendString(text)
		return nil
	})
}

func inSession(fn func(*column.Vector, *function.Row, session) error) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		s, ok := r.Env.Session.(session)
		if !ok {
			return sqlerr.Unsupported("calling a function of the session outside a session")
		}
		return fn(out, r, s)
	})
}

func userName(ofSession bool) function.Impl {
	return inSession(func(out *column.Vector, _ *function.Row, s session) error {
		out.AppendString(s.UserName(ofSession))
		return nil
	})
}

func currentSchema(out *column.Vector, _ *function.Row, s session) error {
	schemas := s.Schemas()
	if len(schemas) == 0 {
		return function.ErrNull
	}
	out.AppendString(schemas[0])
	return nil
}

func currentSchemas(out *column.Vector, r *function.Row, s session) error {
	schemas := s.Schemas()
	if function.Arg[bool](r, 0) && !slices.Contains(schemas, "pg_catalog") {
		out.Elems.AppendString("pg_catalog")
	}
	for _, schema := range schemas {
		out.Elems.AppendString(schema)
	}
	out.EndList()
	return nil
}

func setConfig(out *column.Vector, r *function.Row, s session) error {
	if r.IsNull(0) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
	}
	name := strings.Clone(r.Str(0))
	var value *string
	if !r.IsNull(1) {
		value = new(strings.Clone(r.Str(1)))
	}
	if err := s.SetSetting(name, value, !r.IsNull(2) && function.Arg[bool](r, 2)); err != nil {
		return err
	}
	return appendSetting(out, s, name)
}

func appendSetting(out *column.Vector, s session, name string) error {
	value, err := s.Setting(name)
	if err == nil {
		out.AppendString(value)
	}
	return err
}

func signal(terminate bool) function.Impl {
	return inSession(func(out *column.Vector, r *function.Row, s session) error {
		found, err := s.Signal(uint32(r.Int(0)), terminate)
		if err == nil {
			column.Append(out, found)
		}
		return err
	})
}
