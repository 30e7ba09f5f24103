package function_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	_ "github.com/tarndb/tarn/query/function/builtin"
)

const (
	null           = "NULL"
	jsonbSubscript = "jsonb_subscript" // the name of jsonb[key]
)

var env = &function.Env{Context: context.Background(), Zone: time.UTC}

// samples holds awkward values of each kind, between semicolons.
var samples = map[types.Kind]string{
	types.Bool:   "t;f",
	types.Int2:   "0;1;-1;2;7;-13;181;182;32767;-32768",
	types.Int4:   "0;1;1;1;-1;2;2;3;-2;5;33;233;46341;2147483647;-2147483648",
	types.Int8:   "0;1;-1;2;12;-18;70;3037000500;4294967296;9223372036854775807;-9223372036854775808",
	types.Float4: "0;-0;1;-1.5;2.5;0.1;16777216;3e38;1e-38;32767.5;NaN;Infinity;-Infinity",
	types.Float8: "0;-0;1;-1;0.5;-0.5;2;2.5;3.5;0.1;10;1000;30;45;60;90;180;-270;23;123.456;2147483647.5;1e308;1e-308;NaN;Infinity;-Infinity",
	types.Numeric: "0;0.00;1;1.0;-1;2;2.5;-2.50;0.05;10;12.345;99.995;1e-20;32767.5;9223372036854775807;-9223372036854775808;" +
		"92233720368547758.07;123456789012345678901234567890.12;NaN;Infinity;-Infinity",
	types.Text: `;a;b;ab;abcabc;Hello World; x ;héllo wörld;é;日本語;a,b,,c;,;%;a%;%b%;_b%c;\;a\%;it's "q";12;-1.5;t;select;` +
		`hex;base64;escape;UTF8;NFD;4142;QUJD;%s and %2$L;%-4s|%I;(a)(b)?;[a-c]+;b*;g;i;{1,2};2024-02-29;month;epoch;YYYY-MM-DD;FM990.00;Asia/Tokyo`,
	types.Varchar:      ";a;a ;abc;héllo;12",
	types.Char:         ";a;ab;é; a;12",
	types.Name:         ";a;abc;UTF8",
	types.InternalChar: ";a;Z",
	types.Bytea:        `;a;abcabc;b;%b_;\x00ff80;\x5c;\xc3a9;` + strings.Repeat("x", 57),
	types.Date:         "2024-02-29;1970-01-01;infinity",
	types.Time:         "00:00;12:34:56.789",
	types.Timestamp:    "2024-02-29 12:34:56.789;1970-01-01;-infinity",
	types.TimestampTZ:  "2024-02-29 12:34:56.789+02;1970-01-01;infinity",
	types.Interval:     "1 mon;30 days;720:00:00;-1 day +01:00:00;0",
	types.UUID:         "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;00000000-0000-0000-0000-000000000000",
	types.JSON:         `{"a": 1};[1,2]`,
	types.JSONB:        `{"a": 1};{"a": 1.0};[1, 2];"x";10;9;null`,
	types.OID:          "0;23;4294967295",
	types.Vector:       "[0,0];[1,2];[-1.5,0.25];[1,2,3];[3e38,1e-30];[-0,0]",
	types.Roaring:      "{};{1};{1,2,70000};{-1,2}",
}

// polymorphicTypes stand in for the pseudo-types.
var polymorphicTypes = []types.Type{
	types.Int4.Type(), types.Text.Type(), types.Numeric.Type(), types.Bool.Type(), types.Float8.Type(), paddedType,
}

var paddedType = types.Char.Type().WithMod(3, 0)

// sample returns the text of a random value, which may be NULL.
func sample(random *rand.Rand, t types.Type) string {
	if random.IntN(12) == 0 {
		return null
	}
	if !t.IsArray {
		all := strings.Split(samples[t.Kind], ";")
		return all[random.IntN(len(all))]
	}
	elems := make([]string, random.IntN(5))
	for i := range elems {
		if elems[i] = sample(random, t.Elem()); elems[i] != null {
			elems[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(elems[i]) + `"`
		}
	}
	return "{" + strings.Join(elems, ",") + "}"
}

func vectorOf(t types.Type, texts ...string) *column.Vector {
	v := column.New(t)
	for _, text := range texts {
		if text == null {
			v.AppendNull()
		} else if err := codec.ParseText(v, text, time.UTC); err != nil {
			panic(err)
		}
	}
	return v
}

func textOf(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return null
	}
	return string(codec.TextEncoder(v.Type, time.UTC)(nil, v, row))
}

// argumentLists returns lists of types that a signature accepts.
func argumentLists(s *function.Signature) (lists [][]types.Type) {
	for _, element := range polymorphicTypes {
		var list []types.Type
		polymorphic := false
		for _, p := range s.Params {
			switch p.Pseudo {
			case "":
				list = append(list, p.Type)
			case function.Padded:
				list = append(list, paddedType)
			case function.AnyArray, function.AnyCompatibleArray:
				list, polymorphic = append(list, element.ArrayOf()), true
			default:
				list, polymorphic = append(list, element), true
			}
		}
		if s.Variadic {
			list = append(list, list[len(list)-1])
		}
		if lists = append(lists, list); !polymorphic {
			break
		}
	}
	return lists
}

// sampledTypes returns every type that has samples, and some with modifiers.
func sampledTypes() []types.Type {
	all := []types.Type{
		paddedType, types.Varchar.Type().WithMod(5, 0), types.Int4.Array(), types.Int8.Array(), types.Text.Array(), types.Numeric.Array(),
	}
	for _, kind := range types.Kinds() {
		if samples[kind] != "" && kind != types.Char {
			all = append(all, kind.Type())
		}
	}
	return all
}

// repeatableFunctions returns the overloads and casts whose results depend only on their arguments.
func repeatableFunctions() (all []*function.Function) {
	for _, s := range function.Signatures() {
		for _, args := range argumentLists(s) {
			if f, err := function.Resolve(s.Name, args); err == nil && f.Volatility < function.Stable && !slices.Contains(all, f) {
				all = append(all, f)
			}
		}
	}
	targets := append(sampledTypes(), types.Numeric.Type().WithMod(4, 2), types.Numeric.Type().WithMod(30, 3),
		types.Numeric.Type().WithMod(3, -1), types.Varchar.Array().WithMod(2, 0), types.Numeric.Array().WithMod(4, 1))
	for _, from := range sampledTypes() {
		for _, to := range targets {
			if f, err := function.Cast(from, to, function.Explicit); err == nil {
				all = append(all, f)
			}
		}
	}
	for _, t := range polymorphicTypes {
		for _, symbol := range []string{"=", "<>", "<", "~~"} {
			if op, err := function.Resolve(symbol, []types.Type{t, t}); err == nil {
				all = append(all, function.Quantified(op, false), function.Quantified(op, true))
			}
		}
	}
	return all
}

// maxRows is how much of a set the tests read.
const maxRows = 20

// call computes one row, and spells the result, the rows of a set, or the SQLSTATE.
func call(f *function.Function, texts []string) string {
	args := make([]*column.Vector, len(texts))
	for i, text := range texts {
		args[i] = vectorOf(f.Args[i], text)
	}
	out, err := run(f, args)
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	rows := make([]string, out.Len())
	for i := range rows {
		rows[i] = textOf(out, i)
	}
	return strings.Join(rows, "|")
}

func run(f *function.Function, args []*column.Vector) (*column.Vector, error) {
	if f.NewKernel != nil {
		return f.NewKernel()(env, args, 1)
	}
	const step = 4
	generator := f.NewGenerator()
	var out []*column.Vector
	for _, c := range f.Columns {
		out = append(out, column.New(c.Type))
	}
	err := generator.Start(env, args, 0)
	for count := step; err == nil && count == step && out[0].Len() < maxRows; {
		count, err = generator.Next(out, step)
	}
	return out[0], err
}
