package jsonfn

import (
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// recordArguments gives the argument of each function whose columns the query defines.
var recordArguments = map[string]types.Kind{
	"json_to_record": types.JSON, "json_to_recordset": types.JSON,
	"jsonb_to_record": types.JSONB, "jsonb_to_recordset": types.JSONB,
}

// ReturnsRecord reports whether a function needs a column definition list.
func ReturnsRecord(name string) bool {
	_, ok := recordArguments[name]
	return ok
}

// WithColumns returns json_to_record or one of its kin, which reads the given columns from the fields of an
// object, or of each object in an array.
func WithColumns(name string, columns []function.Column) *function.Function {
	isSet := strings.HasSuffix(name, "set")
	f := &function.Function{Name: name, Args: []types.Type{recordArguments[name].Type()}, Columns: columns, Result: columns[0].Type}
	keys := make([][]byte, len(columns))
	for i, c := range columns {
		if keys[i] = []byte(c.Name); c.Type.Kind == types.TimestampTZ {
			f.Volatility = function.Zoned
		}
	}
	addRecord := func(out []*column.Vector, object jsonb.Value, env *function.Env) error {
		if object != nil && object.Kind() != jsonb.Object {
			return invalid("cannot call %s on a non-object", name)
		}
		for i, key := range keys {
			var field jsonb.Value
			if object != nil {
				field = object.Field(key, f.Args[0].Is(types.JSON))
			}
			if err := addField(out[i], field, env); err != nil {
				return err
			}
		}
		return nil
	}
	generate := function.Expand(func(out []*column.Vector, r *function.Row) error {
		switch {
		case r.HasNull() && isSet:
			return nil
		case r.HasNull():
			return addRecord(out, nil, r.Env)
		case !isSet:
			return addRecord(out, value(r, 0), r.Env)
		case value(r, 0).Kind() != jsonb.Array:
			return invalid("cannot call %s on a non-array", name)
		}
		for _, object := range value(r, 0).Items() {
			if err := addRecord(out, object, r.Env); err != nil {
				return err
			}
		}
		return nil
	})
	f.NewGenerator = func() function.Generator { return generate(f) }
	return f
}

// addField converts a value, which may be absent, through its text.
func addField(out *column.Vector, v jsonb.Value, env *function.Env) (err error) {
	text := []byte(v)
	switch {
	case v == nil, v.Kind() == jsonb.Null:
		out.AppendNull()
		return nil
	case out.Type.IsArray && v.Kind() == jsonb.Array:
		for _, element := range v.Items() {
			if element.Kind() == jsonb.Array {
				return sqlerr.Unsupported("an array of more than one dimension")
			}
			if err := addField(out.Elems, element, env); err != nil {
				return err
			}
		}
		out.EndList()
		return nil
	case out.Type.IsArray && v.Kind() != jsonb.String:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "expected JSON array")
	case !out.Type.Is(types.JSON) && !out.Type.Is(types.JSONB):
		if text, err = v.Text(); err != nil {
			return err
		}
	}
	return codec.ParseTextAt(out, string(text), env.Zone, env.TransactionTime)
}
