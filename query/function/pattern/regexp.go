package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for symbol, flags := range map[string]string{"~": "", "!~": "", "~*": "i", "!~*": "i"} {
		test := func(f *function.Function) function.Kernel {
			var c cache
			return function.Map2(func(s, source string) (bool, error) {
				m, err := c.get(source, flags)
				return err == nil && m.search.matches(s) != (symbol[0] == '!'), err
			})(f)
		}
		function.Register(symbol+"(text, text) bool", test)
		function.Register(symbol+"(padded, text) bool", function.OnText(test))
	}
	function.Register("substring(text, text) text", func(f *function.Function) function.Kernel {
		return function.Map2(new(cache).substring)(f)
	})

	scalar("regexp_like", "bool", "flags", (*search).like)
	scalar("regexp_match", "text[]", "flags", (*search).firstMatch)
	scalar("regexp_count", "int4", "start flags", (*search).count)
	scalar("regexp_instr", "int4", "start n endoption flags subexpr", (*search).position)
	scalar("regexp_substr", "text", "start n flags subexpr", (*search).substring)
	scalar("regexp_split_to_array", "text[]", "flags", func(s *search, out *column.Vector) error {
		defer out.EndList()
		return s.split(out.Elems)
	})
	for _, params := range []string{"", " flags", " start", " start n", " start n flags"} {
		scalarOverload("regexp_replace", "text", strings.Fields("replacement"+params), (*search).replace)
	}
	set("regexp_matches", "text[]", (*search).matches)
	set("regexp_split_to_table", "text", (*search).split)
}

// scalar registers a function of a string, an expression, and any leading part of a list of parameters.
func scalar(name, result, optional string, fn func(*search, *column.Vector) error) {
	params := strings.Fields(optional)
	for count := range len(params) + 1 {
		scalarOverload(name, result, params[:count], fn)
	}
}

func scalarOverload(name, result string, params []string, fn func(*search, *column.Vector) error) {
	function.Register(signature(name, result, params), func(f *function.Function) function.Kernel {
		s := &search{name: name, params: params}
		return function.Rows(func(out *column.Vector, r *function.Row) error {
			if err := s.load(r); err != nil {
				return err
			}
			return fn(s, out)
		})(f)
	})
}

func set(name, result string, fn func(*search, *column.Vector) error) {
	for _, params := range [][]string{nil, {"flags"}} {
		function.RegisterSet(signature(name, result, params), func(f *function.Function) function.Generator {
			s := &search{name: name, params: params}
			return function.Expand(func(out []*column.Vector, r *function.Row) error {
				if err := s.load(r); err != nil {
					return err
				}
				return fn(s, out[0])
			})(f)
		})
	}
}

func signature(name, result string, params []string) string {
	text := name + "(text, text"
	for _, param := range params {
		if param == "flags" || param == "replacement" {
			text += ", text"
		} else {
			text += ", int4"
		}
	}
	return text + ") " + result
}

// substring returns the first group, or the whole match if there are no groups.
func (c *cache) substring(s, source string) (string, error) {
	m, err := c.get(source, "")
	if err != nil {
		return "", err
	}
	if text, ok := m.find(s, 0).text(s, min(m.groups, 1)); ok {
		return text, nil
	}
	return "", function.ErrNull
}

// search is one call of a regexp_ function.
type search struct {
	name   string
	params []string // those after the string and the expression
	cache  cache
	growth function.Growth

	*matcher
	text, replacement            string
	start, n, endOption, subexpr int
}

func (s *search) load(r *function.Row) (err error) {
	if s.text = r.Str(0); r.Repeats(1) {
		return nil
	}
	s.start, s.n, s.endOption, s.subexpr = 1, 1, 0, 0
	flags, replaces := "", s.name == "regexp_replace"
	for i, param := range s.params {
		valid := true
		switch arg := i + 2; param {
		case "flags":
			flags = r.Str(arg)
		case "replacement":
			s.replacement = r.Str(arg)
		case "start":
			s.start, valid = r.Int(arg), r.Int(arg) > 0
		case "n":
			s.n, valid = r.Int(arg), r.Int(arg) > 0 || replaces && r.Int(arg) == 0
		case "endoption":
			s.endOption, valid = r.Int(arg), r.Int(arg) == 0 || r.Int(arg) == 1
		case "subexpr":
			s.subexpr, valid = r.Int(arg), r.Int(arg) >= 0
		}
		if !valid {
			return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, param, r.Int(i+2))
		}
	}
	global := strings.Contains(flags, "g")
	if global && !replaces && s.name != "regexp_matches" {
		return sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, s.name)
	}
	if global && !slices.Contains(s.params, "n") {
		s.n = 0
	}
	s.matcher, err = s.cache.get(r.Str(1), flags)
	return err
}

// each yields the matches from the start position on, which do not overlap. Unlike Go's, they include an empty one right
// after another.
func (s *search) each(yield func(match) bool) {
	after := func(at int) int {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		return at + max(size, 1)
	}
	from := 0
	for skip := s.start - 1; skip > 0 && from <= len(s.text); skip-- {
		from = after(from)
	}
	for from <= len(s.text) {
		found := s.find(s.text, from)
		if found == nil || !yield(found) {
			return
		}
		if from = found[1]; found[0] == from {
			from = after(from)
		}
	}
}

// chosen yields match n, or all if n is 0.
func (s *search) chosen(yield func(match) bool) {
	count := 0
	for found := range s.each {
		if count++; count >= s.n && (!yield(found) || s.n > 0) {
			return
		}
	}
}

// chosenGroup returns the bounds of the group that subexpr names.
func (s *search) chosenGroup() match {
	group := s.subexpr
	if s.groups == 0 && group == 1 {
		group = 0
	}
	for found := range s.chosen {
		if _, ok := found.text(s.text, group); ok {
			return found[2*group:]
		}
	}
	return nil
}

func (s *search) like(out *column.Vector) error {
	column.Append(out, s.search.matches(s.text))
	return nil
}

func (s *search) count(out *column.Vector) error {
	count := int32(0)
	for range s.each {
		count++
	}
	column.Append(out, count)
	return nil
}

func (s *search) position(out *column.Vector) error {
	position := 0
	if bounds := s.chosenGroup(); bounds != nil {
		position = utf8.RuneCountInString(s.text[:bounds[s.endOption]]) + 1
	}
	column.Append(out, int32(position))
	return nil
}

func (s *search) substring(out *column.Vector) error {
	text, ok := s.chosenGroup().text(s.text, 0)
	if !ok {
		return function.ErrNull
	}
	out.AppendString(text)
	return nil
}

func (s *search) firstMatch(out *column.Vector) error {
	rows := out.Len()
	if err := s.matches(out); err != nil || out.Len() > rows {
		return err
	}
	return function.ErrNull
}

// matches appends an array for each match: its groups, or the whole if there are none.
func (s *search) matches(out *column.Vector) error {
	for found := range s.chosen {
		for group := min(s.groups, 1); group <= s.groups; group++ {
			if text, ok := found.text(s.text, group); ok {
				out.Elems.AppendString(text)
			} else {
				out.Elems.AppendNull()
			}
			if err := s.growth.Check(out.Elems.Size()); err != nil {
				return err
			}
		}
		out.EndList()
	}
	return nil
}

// split passes over the empty matches that are at either end or right after another match.
func (s *search) split(out *column.Vector) error {
	from := 0
	for found := range s.each {
		if found[0] < len(s.text) && found[1] > from {
			out.AppendString(s.text[from:found[0]])
			from = found[1]
		}
		if err := s.growth.Check(out.Size()); err != nil {
			return err
		}
	}
	out.AppendString(s.text[from:])
	return nil
}

func (s *search) replace(out *column.Vector) error {
	from, start := 0, len(out.Data)
	for found := range s.chosen {
		out.Data, from = append(out.Data, s.text[from:found[0]]...), found[1]
		for rest := s.replacement; rest != ""; {
			var piece string
			piece, rest = s.nextPiece(rest, found)
			out.Data = append(out.Data, piece...)
			if err := s.growth.Check(len(out.Data) - start); err != nil {
				return err
			}
		}
	}
	out.AppendString(s.text[from:])
	return nil
}

// nextPiece reads plain text, \1 to \9, \& or \\ from a replacement.
func (s *search) nextPiece(replacement string, found match) (piece, rest string) {
	switch at := strings.IndexByte(replacement, '\\'); {
	case at < 0 || len(replacement) == 1:
		return replacement, ""
	case at > 0:
		return replacement[:at], replacement[at:]
	case replacement[1] == '\\':
		piece = `\`
	case replacement[1] == '&':
		piece, _ = found.text(s.text, 0)
	case replacement[1]-'1' < 9:
		piece, _ = found.text(s.text, int(replacement[1]-'0'))
	default:
		return `\`, replacement[1:]
	}
	return piece, replacement[2:]
}
