package text

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	format := func(f *function.Function) function.Kernel {
		return function.Rows((&formatter{printers: printers(f)}).format)(f)
	}
	function.Register("format(text) text lax", format)
	function.Register("format(text, any...) text lax prints", format)
}

// formatter expands the specifiers %[position$][-][width | * | *position$]type of a format string.
type formatter struct {
	printers      []function.Printer
	row           *function.Row
	rest          string
	last          int // the argument used last
	value, quoted []byte
	growth        function.Growth
}

func (f *formatter) format(out *column.Vector, r *function.Row) (err error) {
	if r.IsNull(0) {
		return function.ErrNull
	}
	f.row, f.rest, f.last = r, r.Str(0), 0
	for start := len(out.Data); err == nil; {
		plain, rest, found := strings.Cut(f.rest, "%")
		out.Data, f.rest = append(out.Data, plain...), rest
		switch {
		case !found:
			out.EndValue()
			return nil
		case f.skip("%"):
			out.Data = append(out.Data, '%')
		default:
			if out.Data, err = f.specifier(out.Data); err == nil {
				err = f.growth.Check(len(out.Data) - start)
			}
		}
	}
	return err
}

func (f *formatter) skip(prefix string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, prefix)
	return found
}

// digits reads a number, giving -1 if there is none.
func (f *formatter) digits() (n int, err error) {
	for n = -1; f.rest != "" && f.rest[0]-'0' < 10; f.rest = f.rest[1:] {
		if n = max(n, 0)*10 + int(f.rest[0]-'0'); n > math.MaxInt32 {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range")
		}
	}
	return n, nil
}

// position reads "n$", giving -1 if that does not come next.
func (f *formatter) position() (int, error) {
	before := f.rest
	n, err := f.digits()
	switch {
	case err != nil || n < 0 || !f.skip("$"):
		f.rest = before
		return -1, err
	case n == 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	}
	return n, nil
}

// take prints the argument at a position, or the next one, into f.value.
func (f *formatter) take(position int) (null bool, err error) {
	if f.last++; position > 0 {
		f.last = position
	}
	if f.last >= len(f.row.Args) {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()")
	}
	v, i := f.row.At(f.last)
	if f.value = f.value[:0]; !v.IsNull(i) {
		f.value = f.printers[f.last].Append(f.value, f.row.Env, v, i)
	}
	return v.IsNull(i), nil
}

// width reads the flags and the width, which is negative to align left.
func (f *formatter) width() (width int, err error) {
	left := false
	for f.skip("-") {
		left = true
	}
	if f.skip("*") {
		width, err = f.widthArgument()
	} else {
		width, err = f.digits()
		width = max(width, 0)
	}
	if left {
		width = min(width, -width)
	}
	return width, err
}

func (f *formatter) widthArgument() (int, error) {
	position, err := f.position()
	if err != nil {
		return 0, err
	}
	if null, err := f.take(position); null || err != nil {
		return 0, err
	}
	width := column.New(types.Int4.Type())
	if err := codec.ParseText(width, string(f.value), f.row.Env.Zone); err != nil {
		return 0, err
	}
	return int(column.Values[int32](width)[0]), nil
}

func (f *formatter) specifier(dst []byte) ([]byte, error) {
	position, err := f.position()
	if err != nil {
		return dst, err
	}
	width, err := f.width()
	if err != nil {
		return dst, err
	}
	text, err := f.convert(position)
	if err != nil {
		return dst, err
	}
	if length := utf8.RuneCount(text); width < 0 {
		return appendFill(append(dst, text...), " ", -width-length)
	} else if dst, err = appendFill(dst, " ", width-length); err != nil {
		return dst, err
	}
	return append(dst, text...), nil
}

// convert reads the type of a specifier, and returns its argument in that form.
func (f *formatter) convert(position int) ([]byte, error) {
	const hint = `For a single "%%" use "%%%%".`
	kind := f.rest[:characters.offset(f.rest, 1)]
	switch f.rest = f.rest[len(kind):]; kind {
	case "s", "I", "L":
	case "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(hint)
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%s"`, kind).WithHint(hint)
	}
	switch null, err := f.take(position); {
	case err != nil || kind == "s":
		return f.value, err
	case kind == "I" && null:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case kind == "I":
		f.quoted = AppendIdentifier(f.quoted[:0], string(f.value))
	case null:
		f.quoted = append(f.quoted[:0], "NULL"...)
	default:
		f.quoted = appendLiteral(f.quoted[:0], string(f.value))
	}
	return f.quoted, nil
}
