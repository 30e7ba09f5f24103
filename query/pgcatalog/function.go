package pgcatalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/system"
)

// call is one row of the arguments of a function that reads the catalog.
type call struct {
	*function.Row
	object.Names
	scope *query.Scope
}

// register adds a stable function whose result is a value as system.Rows takes them.
func register(signature string, fn func(call) (any, error)) {
	function.Register(signature+" stable", inCatalog(func(out *column.Vector, c call) error {
		value, err := fn(c)
		if err != nil {
			return err
		}
		return system.Append(out, value)
	}))
}

func inCatalog(fn func(*column.Vector, call) error) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		scope, ok := r.Env.Session.(*query.Scope)
		if !ok {
			return sqlerr.Unsupported("reading the catalog outside a session")
		}
		return fn(out, call{r, scope.Objects(), scope})
	})
}

func (c call) oid(arg int) int64 { return function.Arg[int64](c.Row, arg) }

// identify returns the OID that an argument is, or that it names if it is text.
func (c call) identify(arg int, kind types.Kind) (int64, error) {
	if !c.Args[arg].Type.Is(types.Text) {
		return c.oid(arg), nil
	}
	return c.LookUp(kind, c.Str(arg))
}

// relation returns the relation that an argument identifies, or nil for an OID that is not in use.
func (c call) relation(arg int) (*object.Relation, error) {
	oid, err := c.identify(arg, types.RegClass)
	return object.Find[object.Relation](c.Directory, oid), err
}

func constant(value any) func(call) (any, error) {
	return func(call) (any, error) { return value, nil }
}

func init() {
	for _, kind := range []types.Kind{types.RegClass, types.RegType, types.RegProc, types.RegNamespace} {
		registerNaming(kind)
	}
	register("pg_table_is_visible(oid) bool", func(c call) (any, error) {
		r, err := c.relation(0)
		return when(r != nil, r != nil && c.Visible(r)), err
	})
	register("pg_type_is_visible(oid) bool", func(c call) (any, error) {
		_, known := types.ByOID(uint32(c.oid(0)))
		return when(known, true), nil
	})
	register("pg_function_is_visible(oid) bool", func(c call) (any, error) { return when(object.FindRoutine(c.oid(0)) != nil, true), nil })
	register("pg_collation_is_visible(oid) bool", func(c call) (any, error) {
		oid := c.oid(0)
		return when(oid == defaultCollationID || oid == cCollationID || oid == posixCollationID, true), nil
	})
	register("pg_get_userbyid(oid) name", func(c call) (any, error) {
		return cmp.Or(c.scope.Access().RoleName(catalog.ID(c.oid(0))), fmt.Sprintf("unknown (OID=%d)", c.oid(0))), nil
	})
	register("pg_encoding_to_char(int4) name", func(c call) (any, error) { return choose(c.Int(0) == utf8EncodingID, "UTF8", ""), nil })
	register("pg_char_to_encoding(name) int4", func(c call) (any, error) {
		return choose(strings.EqualFold(strings.ReplaceAll(c.Str(0), "-", ""), "UTF8"), utf8EncodingID, -1), nil
	})
	register("getdatabaseencoding() name", constant("UTF8"))
	register("pg_is_in_recovery() bool", func(c call) (any, error) {
		standby, err := c.scope.Setting("in_hot_standby")
		return standby == "on", err
	})
	register("pg_my_temp_schema() oid", func(c call) (any, error) { return c.SchemaID(c.Temporary), nil })
	register("pg_is_other_temp_schema(oid) bool", func(c call) (any, error) {
		schema := object.Find[catalog.Schema](c.Directory, c.oid(0))
		return schema != nil && c.OfOtherSession(schema.Name), nil
	})
	register("pg_relation_is_publishable(regclass) bool", constant(false))

	// These describe what tarn never has: comments on roles and databases, triggers, rules, partitions and extended statistics.
	for _, head := range []string{
		"shobj_description(oid, name)",
		"pg_get_triggerdef(oid, bool = false)", "pg_get_ruledef(oid, bool = false)", "pg_get_partkeydef(oid)",
		"pg_get_statisticsobjdef_columns(oid)",
	} {
		register(head+" text", constant(nil))
	}
	function.RegisterSet("pg_partition_ancestors(regclass) (relid regclass) stable",
		function.Expand(func([]*column.Vector, *function.Row) error { return nil }))

	function.RegisterSet(informationSchema+"._pg_expandarray(anyarray) (x anyelement, n int4)", function.Expand(expandArray))
	function.RegisterSet("pg_get_keywords() (word text, catcode char) stable", function.Expand(listKeywords))
}

// registerNaming adds the casts from text to a kind such as regclass, and the function that gives NULL where they fail.
func registerNaming(kind types.Kind) {
	name := kind.Info().Name
	read := inCatalog(func(out *column.Vector, c call) error { return c.ParseText(out, c.Str(0)) })
	for _, from := range []string{"text", "varchar", "bpchar", "name"} {
		implicit := kind == types.RegClass && (from == "text" || from == "varchar")
		function.RegisterCast(from+" -> "+name+choose(implicit, " implicit", " explicit")+" stable", read)
	}
	register("to_"+name+"(text) "+name, func(c call) (any, error) {
		oid, err := c.LookUp(kind, c.Str(0))
		if kind == types.RegType && sqlerr.Is(err, sqlerr.SyntaxError) {
			return nil, err
		}
		return when(err == nil, catalog.ID(oid)), nil
	})
}

func expandArray(out []*column.Vector, r *function.Row) error {
	elems, lo, hi := r.Array(0)
	out[0].AppendRange(elems, lo, hi)
	for n := range hi - lo {
		column.Append(out[1], int32(n+1))
	}
	return nil
}

func listKeywords(out []*column.Vector, _ *function.Row) error {
	keywords, err := parse.Keywords()
	for _, k := range keywords {
		out[0].AppendString(k.Word)
		out[1].AppendString(k.Category)
	}
	return err
}
