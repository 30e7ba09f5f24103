package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// The bounds of type modifiers.
const (
	maxStringLength     = 10 << 20
	maxNumericPrecision = 1000
	maxTimePrecision    = 6
)

// missingTypes lists the types of PostgreSQL that tarn lacks.
var missingTypes = strings.Fields(`timetz money bit varbit xml inet cidr macaddr macaddr8 point line lseg box path polygon
	circle tsvector tsquery jsonpath record int4range int8range numrange daterange tsrange tstzrange pg_lsn xid xid8 tid
	regrole regoper regoperator regprocedure regconfig halfvec sparsevec serial serial2 serial4 serial8 smallserial bigserial`)

func namedType(n *pg.TypeName) types.Type {
	name := builtinName(n.Names)
	if own, ok := strings.CutPrefix(name, "public."); ok && (own == "vector" || own == "roaringbitmap") { // where an extension puts its type
		name = own
	}
	element, isArray := strings.CutPrefix(name, "_")
	kind, known := types.ByName(element)
	switch {
	case n.Setof, n.PctType:
		unsupported(n.Location, "SETOF or %%TYPE")
	case slices.Contains(missingTypes, element):
		unsupported(n.Location, "type %s", element)
	case !known:
		fail(n.Location, sqlerr.UndefinedObject, `type "%s" does not exist`, name)
	case intervalFields(n) != datetime.AllFields:
		unsupported(n.Location, "an interval type with fields, other than in a literal,")
	}
	t, modifiers := kind.Type(), n.Typmods
	if t.IsArray = isArray || len(n.ArrayBounds) > 0; t.OID() == 0 {
		fail(n.Location, sqlerr.UndefinedObject, `type "%s[]" does not exist`, element)
	}
	if kind == types.Interval && len(modifiers) > 0 {
		modifiers = modifiers[1:]
	}
	return withModifiers(t, modifiers, n.Location)
}

// intervalFields returns the qualifier of an interval type, which the grammar makes its first modifier.
func intervalFields(n *pg.TypeName) datetime.Fields {
	if len(n.Typmods) == 0 || builtinName(n.Names) != "interval" {
		return datetime.AllFields
	}
	return datetime.Fields(n.Typmods[0].GetAConst().GetIval().GetIval())
}

func withModifiers(t types.Type, nodes []*pg.Node, at int32) types.Type {
	if len(nodes) == 0 {
		return t
	}
	modifiers := mapped(nodes, func(node *pg.Node) int {
		if node.GetAConst().GetIval() == nil {
			fail(at, sqlerr.SyntaxError, "type modifiers must be integer constants")
		}
		return int(node.GetAConst().GetIval().Ival)
	})
	require := func(ok bool, format string, args ...any) {
		if !ok {
			fail(at, sqlerr.InvalidParameterValue, format, args...)
		}
	}
	first := modifiers[0]
	switch t.Kind {
	case types.Numeric:
		scale := append(modifiers, 0)[1]
		require(len(modifiers) <= 2, "invalid NUMERIC type modifier")
		require(1 <= first && first <= maxNumericPrecision, "NUMERIC precision %d must be between 1 and %d", first, maxNumericPrecision)
		require(max(scale, -scale) <= maxNumericPrecision, "NUMERIC scale %d must be between -%d and %[2]d", scale, maxNumericPrecision)
		return t.WithMod(first, scale)
	case types.Varchar, types.Char:
		name := strings.TrimPrefix(t.Kind.Info().Name, "bp")
		require(first >= 1, "length for type %s must be at least 1", name)
		require(first <= maxStringLength, "length for type %s cannot exceed %d", name, maxStringLength)
	case types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
		require(first >= 0, "precision of type %s must not be negative", t.Elem())
		first = min(first, maxTimePrecision)
	case types.Vector:
		require(first >= 1, "dimensions for type vector must be at least 1")
		require(first <= types.MaxDimensions, "dimensions for type vector cannot exceed %d", types.MaxDimensions)
	default:
		fail(at, sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.Kind.Info().Name)
	}
	require(len(modifiers) == 1, "invalid type modifier")
	return t.WithMod(first, 0)
}
