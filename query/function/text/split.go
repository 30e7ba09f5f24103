package text

import (
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("split_part(text, text, int4) text", function.Map3(splitPart))
	for _, params := range []string{"(text, text)", "(text, text, text)"} {
		function.Register("string_to_array"+params+" text[] lax", function.Rows(func(out *column.Vector, r *function.Row) error {
			if r.IsNull(0) {
				return function.ErrNull
			}
			appendFields(out.Elems, r)
			out.EndList()
			return nil
		}))
		function.RegisterSet("string_to_table"+params+" text lax", function.Expand(func(out []*column.Vector, r *function.Row) error {
			appendFields(out[0], r)
			return nil
		}))
	}
}

func splitPart(s, delimiter string, n int32) (string, error) {
	switch {
	case n == 0:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int32(strings.Count(s, delimiter)) + 2
	}
	for field := range strings.SplitSeq(s, delimiter) {
		if n--; n == 0 {
			return field, nil
		}
	}
	return "", nil
}

// appendFields splits the first argument at the second: into characters if that is NULL, and not at all if
// it is empty. A field that equals the third is NULL.
func appendFields(out *column.Vector, r *function.Row) {
	add := func(field string) bool {
		if len(r.Args) == 3 && !r.IsNull(2) && field == r.Str(2) {
			out.AppendNull()
		} else {
			out.AppendString(field)
		}
		return true
	}
	switch s := r.Str(0); {
	case r.IsNull(0) || s == "":
	case r.IsNull(1):
		strings.SplitSeq(s, "")(add)
	case r.Str(1) == "":
		add(s)
	default:
		strings.SplitSeq(s, r.Str(1))(add)
	}
}
