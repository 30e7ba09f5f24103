// Package jsonfn registers the operators, casts, functions and aggregates of json and jsonb.
package jsonfn

import (
	"bytes"
	"fmt"
	"slices"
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
			"#>%s($J, text[])":               f.followArray,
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
		return stepInto(value(r, 0), bytesOf(r, 1))
	}, addValue))
	function.Register("jsonb_subscript(jsonb, int4) jsonb total", finding(func(r *function.Row) jsonb.Value {
		return stepInto(value(r, 0), strconv.AppendInt(nil, int64(r.Int(1)), 10))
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

func (f flavor) followArray(r *function.Row) jsonb.Value {
	steps, lo, hi := r.Array(1)
	if steps.HasNulls() && slices.Contains(steps.Nulls[lo:hi], true) {
		return nil
	}
	return f.follow(value(r, 0), steps.Bytes, lo, hi)
}

func (f flavor) followArguments(r *function.Row) jsonb.Value {
	return f.follow(value(r, 0), func(arg int) []byte { return bytesOf(r, arg) }, 1, len(r.Args))
}

// follow takes the steps numbered from at to end. Where json repeats a key, the last that leads to a value
// counts.
func (f flavor) follow(v jsonb.Value, step func(int) []byte, at, end int) (found jsonb.Value) {
	switch {
	case v == nil || at == end:
		return v
	case f == normal || v.Kind() != jsonb.Object:
		return f.follow(stepInto(v, step(at)), step, at+1, end)
	}
	for key, item := range v.Items() {
		if !key.Is(step(at)) {
			continue
		}
		if inner := f.follow(item, step, at+1, end); inner != nil {
			found = inner
		}
	}
	return found
}

// stepInto takes a key of a jsonb object or an index of an array.
func stepInto(v jsonb.Value, step []byte) jsonb.Value {
	if v.Kind() != jsonb.Array {
		return v.Field(step, false)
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
