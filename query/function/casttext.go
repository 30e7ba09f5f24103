package function

import (
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func init() {
	for _, cast := range []string{
		"text -> varchar implicit", "varchar -> text implicit", "bpchar -> text implicit", "bpchar -> varchar implicit",
		"name -> text implicit", "name -> varchar assignment",
	} {
		RegisterCast(cast, nil)
	}
	unpad := Pure1(func(s string) string { return strings.TrimRight(s, " ") })
	RegisterCast("text -> bpchar implicit total", unpad)
	RegisterCast("varchar -> bpchar implicit total", unpad)
	RegisterCast("name -> bpchar assignment total", unpad)
	for _, kind := range []string{"text", "varchar", "bpchar"} {
		RegisterCast(kind+" -> name implicit total", fitText(true))
		RegisterCast(kind+" -> char assignment total", parseText)
		RegisterCast("bool -> "+kind+" assignment total", Pure1(strconv.FormatBool))
	}
	RegisterCast("char -> text implicit total", printText)
	RegisterCast("char -> int4 explicit total", Pure1(func(s string) int32 {
		if s == "" {
			return 0
		}
		return int32(int8(s[0]))
	}))
	RegisterCast("int4 -> char explicit", Append1(func(dst []byte, code int32) ([]byte, error) {
		switch {
		case code != int32(int8(code)):
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, `"char" out of range`)
		case code < 0:
			return nil, sqlerr.Unsupported(`a "char" outside ASCII`)
		case code == 0:
			return dst, nil
		}
		return append(dst, byte(code)), nil
	}))
}

// textVolatility says what the text form of a type depends on.
func textVolatility(t types.Type) Volatility {
	if t.Kind == types.TimestampTZ {
		return Zoned
	}
	if t.Kind.NamesObject() {
		return Stable
	}
	return Immutable
}

func printStep(from types.Type) step { return step{Assignment, textVolatility(from), true, printText} }

// parseStep counts dates and times as Zoned, so that stored views can read them from text columns, although
// the words "now" and "today" read the clock.
func parseStep(to types.Type) step {
	if category(to.Elem()) == 'D' {
		return step{Explicit, Zoned, false, parseText}
	}
	return step{Explicit, Immutable, false, parseText}
}

// literalStep reads a literal that the binder could not, because it needs the clock or the catalog.
func literalStep(to types.Type) step {
	s, _ := conversion(types.Text.Type(), to)
	if s.context = Implicit; category(to.Elem()) == 'D' {
		s.volatility = Stable
	}
	return s
}

func parseText(f *Function) Kernel {
	return Rows(func(out *column.Vector, r *Row) error {
		return codec.ParseTextAt(out, r.Str(0), r.Env.Zone, r.Env.TransactionTime)
	})(f)
}

func printText(f *Function) Kernel {
	printer := Printer{Type: f.Args[0]}
	return Rows(func(out *column.Vector, r *Row) error {
		start := len(out.Data)
		v, i := r.At(0)
		out.Data = printer.Append(out.Data, r.Env, v, i)
		out.EndValue()
		if f.Result.Kind != types.Name && f.Result.Kind != types.Char {
			return nil
		}
		fitted, err := codec.FitText(f.Result, out.Str(r.row), true)
		out.Data, out.Offsets[r.row+1] = out.Data[:start+len(fitted)], uint32(start+len(fitted))
		return err
	})(f)
}

func fitText(truncates bool) Impl {
	return func(f *Function) Kernel {
		return Map1(func(s string) (string, error) { return codec.FitText(f.Result, s, truncates) })(f)
	}
}

// objectNamer is a Session that can print the types such as regclass.
type objectNamer interface {
	ObjectEncoder(t types.Type) codec.Encoder
}

// Printer writes values of one type as clients see them.
type Printer struct {
	Type   types.Type
	zone   *time.Location
	encode codec.Encoder
}

// Append appends the text of a row that is not NULL.
func (p *Printer) Append(dst []byte, env *Env, v *column.Vector, row int) []byte {
	if p.Type.Kind.NamesObject() {
		if session, ok := env.Session.(objectNamer); ok {
			return session.ObjectEncoder(p.Type)(dst, v, row)
		}
	}
	if p.encode == nil || p.zone != env.Zone {
		p.zone, p.encode = env.Zone, codec.TextEncoder(p.Type, env.Zone)
	}
	return p.encode(dst, v, row)
}

// OnText adapts a function of text to arguments of any types, by casting each. A char(n) that the signature
// declares as padded keeps its padding.
func OnText(impl Impl) Impl {
	return func(f *Function) Kernel {
		kernel, casts, texts := impl(f), make([]Kernel, len(f.Args)), make([]*column.Vector, len(f.Args))
		for i, t := range f.Args {
			s, _ := conversion(t, types.Text.Type())
			if t.Kind == types.Char && t.HasMod {
				s = printStep(t)
			}
			casts[i] = s.kernel(t, types.Text.Type())
		}
		return func(env *Env, args []*column.Vector, n int) (_ *column.Vector, err error) {
			for i, cast := range casts {
				if texts[i], err = cast(env, args[i:i+1], args[i].Len()); err != nil {
					return nil, err
				}
			}
			return kernel(env, texts, n)
		}
	}
}
