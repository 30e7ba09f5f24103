package jsonfn

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.RegisterCast("jsonb -> json assignment", nil)
	function.RegisterCast("json -> jsonb assignment", building(func(dst []byte, r *function.Row) ([]byte, error) {
		return jsonb.Normalize(dst, bytesOf(r, 0))
	}))
	function.RegisterCast("jsonb -> bool explicit", function.Rows(func(out *column.Vector, r *function.Row) error {
		v := value(r, 0)
		column.Append(out, v[0] == 't')
		return expectKind(v, jsonb.Boolean, out.Type)
	}))
	for _, kind := range []string{"numeric", "int2", "int4", "int8", "float4", "float8"} {
		function.RegisterCast("jsonb -> "+kind+" explicit", toNumber)
	}
}

func expectKind(v jsonb.Value, kind jsonb.Kind, to types.Type) error {
	if v.Kind() == kind {
		return nil
	}
	return invalid("cannot cast jsonb %s to type %s", v.Kind(), to.Base())
}

// toNumber goes through numeric.
func toNumber(f *function.Function) function.Kernel {
	numeric := *f
	numeric.Result = types.Numeric.Type()
	read := function.Rows(func(out *column.Vector, r *function.Row) error {
		err := expectKind(value(r, 0), jsonb.Number, f.Result)
		if err == nil {
			out.AppendDecimal(value(r, 0).Decimal())
		}
		return err
	})(&numeric)
	cast, _ := function.Cast(numeric.Result, f.Result, function.Explicit) // numeric converts to every number
	convert, numbers := cast.NewKernel(), make([]*column.Vector, 1)
	return func(env *function.Env, args []*column.Vector, n int) (_ *column.Vector, err error) {
		if numbers[0], err = read(env, args, n); err != nil {
			return nil, err
		}
		return convert(env, numbers, n)
	}
}
