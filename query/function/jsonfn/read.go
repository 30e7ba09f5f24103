// Package jsonfn registers the operators, casts, functions and aggregates of json and jsonb.
package jsonfn

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

// flavor is one of the two JSON types.
type flavor string

const (
	plain  flavor = "json"
	normal flavor = "jsonb"
)

var flavors = []flavor{plain, normal}

// spell puts the flavor for each $J of a signature.
func (f flavor) spell(signature string) string { return strings.ReplaceAll(signature, "$J", string(f)) }

// value returns a JSON argument.
func value(r *function.Row, arg int) jsonb.Value { return jsonb.Of(bytesOf(r, arg)) }

func bytesOf(r *function.Row, arg int) []byte {
	v, i := r.At(arg)
	return v.Bytes(i)
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func init() {
	for _, f := range flavors {
		for signature, find := range map[string]func(*function.Row) jsonb.Value{
			"->%s($J, text)":                 func(r *function.Row) jsonb.Value { return value(r, 0).Field(bytesOf(r, 1), f == plain) },
			"->%s($J, int4)":                 f.element,
			"#>%s($J, text[])":               func(r *function.Row) jsonb.Value { return f.follow(value(r, 0), pathOf(r, 1)) },
			"$J_extract_path%s($J, text...)": f.followArguments,
		} {
			asText := ">"
			if strings.HasPrefix(signature, "$J") {
				asText = "_text"
			}
			textAttribute := map[flavor]string{normal: " total"}[f] // json may hold escapes that text cannot
			function.Register(f.spell(fmt.Sprintf(signature, "")+" $J total"), finding(find, addValue))
			function.Register(f.spell(fmt.Sprintf(signature, asText)+" text"+textAttribute), finding(find, addText))
		}
		function.Register(f.spell("$J_typeof($J) text total"), function.Rows(func(out *column.Vector, r *function.Row) error {
			out.AppendString(value(r, 0).Kind().String())
			return nil
		}))
		function.Register(f.spell("$J_array_length($J) int4"), function.Rows(arrayLength))
	}
	function.Register("jsonb_subscript(jsonb, text) jsonb total", finding(func(r *function.Row) jsonb.Value {
		return normal.step(value(r, 0), bytesOf(r, 1))
	}, addValue))
	function.Register("jsonb_subscript(jsonb, int4) jsonb total", finding(func(r *function.Row) jsonb.Value {
		return normal.step(value(r, 0), strconv.AppendInt(nil, int64(r.Int(1)), 10))
	}, addValue))
}

func finding(find func(*function.Row) jsonb.Value, add func(*column.Vector, jsonb.Value) error) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error { return add(out, find(r)) })
}

func addValue(out *column.Vector, v jsonb.Value) error {
	if v == nil {
		out.AppendNull()
	} else {
		out.AppendBytes(v)
	}
	return nil
}

func addText(out *column.Vector, v jsonb.Value) error {
	if v == nil || v.Kind() == jsonb.Null {
		out.AppendNull()
		return nil
	}
	text, err := v.Text()
	out.AppendBytes(text)
	return err
}

// element lets a jsonb scalar be its own only element, as PostgreSQL does.
func (f flavor) element(r *function.Row) jsonb.Value {
	v, index := value(r, 0), r.Int(1)
	if f == normal && v.IsScalar() && (index == 0 || index == -1) {
		return v
	}
	return v.Element(index)
}

// path is the steps that remain of a text array.
type path struct {
	steps          *column.Vector
	first, at, end int
}

func pathOf(r *function.Row, arg int) path {
	steps, lo, hi := r.Array(arg)
	return path{steps, lo, lo, hi}
}

func (f flavor) follow(v jsonb.Value, p path) jsonb.Value {
	for ; p.at < p.end && v != nil; p.at++ {
		if p.steps.IsNull(p.at) {
			return nil
		}
		v = f.step(v, p.steps.Bytes(p.at))
	}
	return v
}

func (f flavor) followArguments(r *function.Row) jsonb.Value {
	v := value(r, 0)
	for arg := 1; arg < len(r.Args) && v != nil; arg++ {
		v = f.step(v, bytesOf(r, arg))
	}
	return v
}

// step takes a key of an object or an index of an array.
func (f flavor) step(v jsonb.Value, step []byte) jsonb.Value {
	if v.Kind() != jsonb.Array {
		return v.Field(step, f == plain)
	}
	if index, ok := parseIndex(step); ok {
		return v.Element(index)
	}
	return nil
}

func parseIndex(step []byte) (int, bool) {
	index, err := strconv.ParseInt(string(bytes.TrimLeft(step, " \t\n\r")), 10, 32)
	return int(index), err == nil
}

func arrayLength(out *column.Vector, r *function.Row) error {
	switch v := value(r, 0); {
	case v.IsScalar():
		return invalid("cannot get array length of a scalar")
	case v.Kind() == jsonb.Object:
		return invalid("cannot get array length of a non-array")
	default:
		column.Append(out, int32(v.Len()))
		return nil
	}
}
