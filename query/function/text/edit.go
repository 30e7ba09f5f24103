package text

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for name, trim := range map[string]func(s, set string) string{"btrim": strings.Trim, "ltrim": strings.TrimLeft, "rtrim": strings.TrimRight} {
		function.Register(name+"(text, text = ' ') text total", function.Pure2(trim))
		function.Register(name+"(bytea, bytea) bytea total", function.Pure2(func(s, set string) string {
			for name != "rtrim" && s != "" && strings.IndexByte(set, s[0]) >= 0 {
				s = s[1:]
			}
			for name != "ltrim" && s != "" && strings.IndexByte(set, s[len(s)-1]) >= 0 {
				s = s[:len(s)-1]
			}
			return s
		}))
	}
	function.Register("lpad(text, int4, text = ' ') text", function.Append3(func(dst []byte, s string, n int32, fill string) ([]byte, error) {
		dst, err := appendFill(dst, fill, int(n)-characters.count(s))
		return append(dst, s[:characters.offset(s, int(n))]...), err
	}))
	function.Register("rpad(text, int4, text = ' ') text", function.Append3(func(dst []byte, s string, n int32, fill string) ([]byte, error) {
		return appendFill(append(dst, s[:characters.offset(s, int(n))]...), fill, int(n)-characters.count(s))
	}))
	function.Register("repeat(text, int4) text", function.Append2(func(dst []byte, s string, n int32) ([]byte, error) {
		return appendFill(dst, s, int(n)*characters.count(s))
	}))
	function.Register("replace(text, text, text) text", function.Append3(replace))
	function.Register("translate(text, text, text) text total", function.Append3(translate))
	function.Register("reverse(text) text total", function.Append1(func(dst []byte, s string) ([]byte, error) {
		for s != "" {
			_, size := utf8.DecodeLastRuneInString(s)
			dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
		}
		return dst, nil
	}))

	join := function.Append2(func(dst []byte, a, b string) ([]byte, error) { return append(append(dst, a...), b...), nil })
	function.Register("||(text, text) text", join)
	function.Register("||(bytea, bytea) bytea", join)
	function.Register("||(anynonarray, text) text prints", function.OnText(join))
	function.Register("||(text, anynonarray) text prints", function.OnText(join))
	function.Register("concat(any...) text lax prints", concatenate(false))
	function.Register("concat_ws(text, any...) text lax prints", concatenate(true))
}

// appendFill appends the first n characters of an endless repetition of fill.
func appendFill(dst []byte, fill string, n int) ([]byte, error) {
	if n <= 0 || fill == "" {
		return dst, nil
	}
	period := characters.count(fill)
	size := n/period*len(fill) + characters.offset(fill, n%period)
	if err := function.CheckSize(size); err != nil {
		return dst, err
	}
	dst = slices.Grow(dst, size)[:len(dst)+size]
	added := dst[len(dst)-size:]
	for filled := copy(added, fill); filled < size; {
		filled += copy(added[filled:], added[:filled])
	}
	return dst, nil
}

func replace(dst []byte, s, from, to string) ([]byte, error) {
	var growth function.Growth
	for start := len(dst); from != ""; {
		before, after, found := strings.Cut(s, from)
		if !found {
			break
		}
		dst, s = append(append(dst, before...), to...), after
		if err := growth.Check(len(dst) - start); err != nil {
			return dst, err
		}
	}
	return append(dst, s...), nil
}

func translate(dst []byte, s, from, to string) ([]byte, error) {
	for _, c := range s {
		if at := strings.IndexRune(from, c); at < 0 {
			dst = utf8.AppendRune(dst, c)
		} else {
			rest := to[characters.offset(to, characters.count(from[:at])):]
			dst = append(dst, rest[:characters.offset(rest, 1)]...)
		}
	}
	return dst, nil
}

func printers(f *function.Function) []function.Printer {
	all := make([]function.Printer, len(f.Args))
	for i, t := range f.Args {
		all[i].Type = t
	}
	return all
}

// concatenate joins the arguments that are not NULL, perhaps with the first as a separator.
func concatenate(separated bool) function.Impl {
	return func(f *function.Function) function.Kernel {
		printers := printers(f)
		var growth function.Growth
		return function.Rows(func(out *column.Vector, r *function.Row) error {
			first, start, between, separator := 0, len(out.Data), "", ""
			if separated {
				if r.IsNull(0) {
					return function.ErrNull
				}
				first, separator = 1, r.Str(0)
			}
			for arg := first; arg < len(r.Args); arg++ {
				if v, i := r.At(arg); !v.IsNull(i) {
					out.Data, between = printers[arg].Append(append(out.Data, between...), r.Env, v, i), separator
				}
				if err := growth.Check(len(out.Data) - start); err != nil {
					return err
				}
			}
			out.EndValue()
			return nil
		})(f)
	}
}
