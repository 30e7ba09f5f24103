package pgcatalog

import (
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

var typeTables = []system.Table{
	{ID: 1247, Name: "pg_type", Fill: fillTypes, Columns: `oid oid, typname name, typnamespace oid, typowner oid = 10,
		typlen int2, typbyval bool, typtype char, typcategory char, typispreferred bool, typisdefined bool = t, typdelim char,
		typrelid oid = 0, typsubscript regproc = 0, typelem oid, typarray oid, typinput regproc, typoutput regproc,
		typreceive regproc, typsend regproc, typmodin regproc = 0, typmodout regproc = 0, typanalyze regproc = 0,
		typalign char, typstorage char, typnotnull bool = f, typbasetype oid = 0, typtypmod int4 = -1, typndims int4 = 0,
		typcollation oid, typdefaultbin text = NULL, typdefault text = NULL, typacl text[] = NULL`},
	{ID: 2616, Name: "pg_opclass", Fill: fillOperatorClasses, Columns: `oid oid, opcmethod oid, opcname name,
		opcnamespace oid = 11, opcowner oid = 10, opcfamily oid = 0, opcintype oid, opcdefault bool, opckeytype oid = 0`},
	{ID: 1255, Name: "pg_proc", Fill: fillRoutines, Columns: `oid oid, proname name, pronamespace oid = 11, proowner oid = 10,
		prolang oid = 12, procost float4 = 1, prorows float4 = 0, provariadic oid = 0, prosupport regproc = 0, prokind char,
		prosecdef bool = f, proleakproof bool = f, proisstrict bool, proretset bool, provolatile char, proparallel char = s,
		pronargs int2, pronargdefaults int2, prorettype oid, proargtypes oidvector, proallargtypes oid[] = NULL,
		proargmodes char[] = NULL, proargnames text[] = NULL, proargdefaults text = NULL, protrftypes oid[] = NULL,
		prosrc text, probin text = NULL, prosqlbody text = NULL, proconfig text[] = NULL, proacl text[] = NULL`},
}

// pseudoTypes has the OIDs of the types that only signatures have.
var pseudoTypes = map[function.Pseudo]uint32{
	function.Any: 2276, function.AnyArray: 2277, function.AnyElement: 2283, function.AnyNonArray: 2776,
	function.AnyCompatible: 5077, function.AnyCompatibleArray: 5078,
}

func allTypes() (all []types.Type) {
	for _, kind := range types.Kinds() {
		if all = append(all, kind.Type()); kind.Array().OID() != 0 {
			all = append(all, kind.Array())
		}
	}
	return all
}

func fillTypes(scope *query.Scope, rows *system.Rows) error {
	catalogSchema := scope.Objects().SchemaID(object.CatalogSchema)
	rows.Add(object.BitOID, "bit", catalogSchema, -1, false, "b", "V", false, ",", 0, 0, 0, 0, 0, 0, "i", "x", 0)
	for _, t := range allTypes() {
		info, io := t.Kind.Info(), object.Conversions(t)
		category, array := string(info.Category), info.ArrayOID
		if t.IsArray {
			category, array = "A", 0
		}
		schema := catalogSchema
		if object.OfExtension(t.Kind) {
			schema = extensionSchema(scope)
		}
		rows.Add(t.OID(), typeName(t), schema, t.Size(), byValue(t), choose(info.ArrayOID == 0, "p", "b"), category, info.Preferred && !t.IsArray,
			",", elementOID(t), array, io[0], io[1], io[2], io[3], alignment(t), storage(t), collation(t))
	}
	return nil
}

func typeName(t types.Type) string { return choose(t.IsArray, "_", "") + t.Kind.Info().Name }

func elementOID(t types.Type) uint32 {
	switch {
	case t.IsArray:
		return t.Elem().OID()
	case t.Kind == types.Name:
		return types.InternalChar.Type().OID()
	case t.Kind.VectorOf() != types.Unknown:
		return t.Kind.VectorOf().Type().OID()
	}
	return 0
}

// byValue, alignment and storage give what PostgreSQL would for a type. They say nothing of how tarn stores it.

func byValue(t types.Type) bool { return 0 < t.Size() && t.Size() <= 8 }

func alignment(t types.Type) string {
	switch size := t.Elem().Size(); {
	case size == 8 || t.Kind == types.Interval:
		return "d"
	case t.IsArray || size == 4 || size == -1:
		return "i"
	case size == 2:
		return "s"
	}
	return "c"
}

func storage(t types.Type) string {
	switch {
	case t.Is(types.Numeric):
		return "m"
	case t.IsArray || t.Size() == -1 && t.Kind.VectorOf() == types.Unknown:
		return "x"
	}
	return "p"
}

func collation(t types.Type) int {
	switch {
	case t.Kind == types.Name:
		return cCollationID
	case t.Kind.Info().Category == 'S':
		return defaultCollationID
	}
	return 0
}

// operatorClass returns the OID of the one way in which an index orders a type.
func operatorClass(t types.Type) uint32 {
	const first = 10000
	return first + 2*uint32(t.Kind) + choose[uint32](t.IsArray, 1, 0)
}

func fillRoutines(_ *query.Scope, rows *system.Rows) error {
	for _, r := range object.Routines() {
		s := r.Signature
		if s == nil {
			rows.Add(r.OID, r.Name, "f", true, false, "i", 0, 0, 0, "", r.Name)
			continue
		}
		var params strings.Builder
		defaults := 0
		for _, p := range s.Params {
			if fmt.Fprint(&params, paramOID(p), " "); p.HasDefault {
				defaults++
			}
		}
		volatility := map[function.Volatility]string{function.Immutable: "i", function.Zoned: "s", function.Stable: "s", function.Volatile: "v"}
		rows.Add(r.OID, r.Name, choose(r.Aggregate, "a", "f"), s.Strict, s.ReturnsSet, volatility[s.Volatility], len(s.Params), defaults,
			paramOID(s.Result), params.String(), r.Name)
	}
	return nil
}

func paramOID(p function.Param) uint32 {
	if oid, isPseudo := pseudoTypes[p.Pseudo]; isPseudo {
		return oid
	}
	return p.Type.OID()
}
