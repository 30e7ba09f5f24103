package jsonfn

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, f := range flavors {
		function.Register(f.spell("to_$J(anyelement) $J prints"), f.composing(func(w *writer, r *function.Row) error {
			w.value(r.At(0))
			return nil
		}))
		for _, params := range []string{"()", "(any...)"} {
			function.Register(f.spell("$J_build_array"+params+" $J prints lax"), f.composing(buildArray))
			function.Register(f.spell("$J_build_object"+params+" $J prints lax"), f.objects())
		}
		function.Register(f.spell("$J_object(text[]) $J"), f.composing(objectOfPairs))
		function.Register(f.spell("$J_object(text[], text[]) $J"), f.composing(objectOfArrays))
	}
	function.Register("array_to_json(anyarray, pretty bool = false) json prints", plain.composing(func(w *writer, r *function.Row) error {
		separator := ","
		if function.Arg[bool](r, 1) {
			separator = ",\n "
		}
		elems, lo, hi := r.Array(0)
		w.array(elems, lo, hi, separator)
		return nil
	}))
}

// building makes a function that appends its result to dst.
func building(build func(dst []byte, r *function.Row) ([]byte, error)) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		data, err := build(out.Data, r)
		if err == nil {
			out.Data = data
			out.EndValue()
		}
		return err
	})
}

// composing makes a function that writes json, which jsonb then normalises.
func (f flavor) composing(compose func(*writer, *function.Row) error) function.Impl {
	return function.WithEnv(func(env *function.Env) function.Impl {
		w := &writer{env: env}
		return building(func(dst []byte, r *function.Row) ([]byte, error) {
			w.text = w.text[:0]
			if err := compose(w, r); err != nil {
				return nil, err
			}
			return f.append(dst, w.text)
		})
	})
}

// append appends a json text as a value of the flavor.
func (f flavor) append(dst, text []byte) ([]byte, error) {
	if f == normal {
		return jsonb.Normalize(dst, text)
	}
	return append(dst, text...), nil
}

func buildArray(w *writer, r *function.Row) error {
	return w.list("[", "]", len(r.Args), func(i int) error {
		w.value(r.At(i))
		return nil
	})
}

// nullKey returns the SQLSTATE that PostgreSQL gives a NULL key among SQL values.
func (f flavor) nullKey() sqlerr.Code {
	if f == normal {
		return sqlerr.InvalidParameterValue
	}
	return sqlerr.NullValueNotAllowed
}

func (f flavor) buildObject(w *writer, r *function.Row) error {
	w.nullKey = f.nullKey()
	if len(r.Args)%2 != 0 {
		return invalid("argument list must have even number of elements").WithHint("The arguments must be alternating keys and values.")
	}
	return w.list("{", "}", len(r.Args)/2, func(i int) error {
		keys, keyRow := r.At(2 * i)
		values, valueRow := r.At(2*i + 1)
		return w.member(keys, keyRow, values, valueRow)
	})
}

func objectOfPairs(w *writer, r *function.Row) error {
	texts, lo, hi := r.Array(0)
	if (hi-lo)%2 != 0 {
		return sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	}
	return w.list("{", "}", (hi-lo)/2, func(i int) error { return w.member(texts, lo+2*i, texts, lo+2*i+1) })
}

func objectOfArrays(w *writer, r *function.Row) error {
	keys, lo, hi := r.Array(0)
	values, valueLo, valueHi := r.Array(1)
	if hi-lo != valueHi-valueLo {
		return sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	}
	return w.list("{", "}", hi-lo, func(i int) error { return w.member(keys, lo+i, values, valueLo+i) })
}
