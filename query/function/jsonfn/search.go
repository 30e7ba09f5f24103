package jsonfn

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("@>(jsonb, jsonb) bool total", predicate(func(r *function.Row) bool { return value(r, 0).Contains(value(r, 1)) }))
	function.Register("<@(jsonb, jsonb) bool total", predicate(func(r *function.Row) bool { return value(r, 1).Contains(value(r, 0)) }))
	for _, names := range [][3]string{{"?", "?|", "?&"}, {"jsonb_exists", "jsonb_exists_any", "jsonb_exists_all"}} {
		function.Register(names[0]+"(jsonb, text) bool total", predicate(func(r *function.Row) bool { return value(r, 0).Has(bytesOf(r, 1)) }))
		function.Register(names[1]+"(jsonb, text[]) bool total", predicate(func(r *function.Row) bool {
			return anyName(r, value(r, 0).Has)
		}))
		function.Register(names[2]+"(jsonb, text[]) bool total", predicate(func(r *function.Row) bool {
			return !anyName(r, func(name []byte) bool { return !value(r, 0).Has(name) })
		}))
	}
}

func predicate(test func(*function.Row) bool) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, test(r))
		return nil
	})
}

// anyName reports whether any element of the second argument that is not NULL passes the test.
func anyName(r *function.Row, test func([]byte) bool) bool {
	for names, i, end := r.Array(1); i < end; i++ {
		if !names.IsNull(i) && test(names.Bytes(i)) {
			return true
		}
	}
	return false
}
