package bind

import (
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// The catalog's int2vector and oidvector are arrays whose first index is 0. Where one is used as an array, it is
// converted to an ordinary one, and the indexes are shifted.

// vectorFunctions lists the functions of arrays that take a vector first, and says of each whether it returns an index.
var vectorFunctions = map[string]bool{
	"unnest": false, "array_length": false, "cardinality": false, "array_to_string": false, "information_schema._pg_expandarray": false,
	"generate_subscripts": true, "array_lower": true, "array_upper": true, "array_position": true,
}

func isVector(e plan.Expr) bool {
	return !e.Type().IsArray && e.Type().Kind.VectorOf() != types.Unknown
}

// asArray converts a vector to an array, and returns anything else as it is.
func (s *scope) asArray(e plan.Expr) plan.Expr {
	if !isVector(e) {
		return e
	}
	words := s.apply("string_to_array", nowhere, s.cast(e, types.Text.Type(), function.Explicit), textConstant(" "))
	return s.cast(words, e.Type().Kind.VectorOf().Array(), function.Explicit)
}
