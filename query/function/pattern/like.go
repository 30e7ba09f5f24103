// Package pattern registers LIKE, SIMILAR TO and the functions on regular expressions.
package pattern

import (
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/text"
)

// LIKE counts as Total so that filters can move. Only a pattern that ends in its escape character, or outgrows memory, fails.
func init() {
	for symbol, op := range map[string]likeOperator{"~~": {}, "!~~": {negate: true}, "~~*": {fold: true}, "!~~*": {true, true}} {
		function.Register(symbol+"(text, text) bool total", op.impl)
		function.Register(symbol+"(padded, text) bool total", function.OnText(op.impl))
		if !op.fold {
			function.Register(symbol+"(bytea, bytea) bool total", op.impl)
		}
	}
	function.Register("like_escape(text, text) text", function.Append2(likeEscape))
	function.Register("like_escape(bytea, bytea) bytea", function.Append2(func(dst []byte, pattern, escape string) ([]byte, error) {
		if len(escape) > 1 {
			return dst, errLongEscape()
		}
		return likeEscape(dst, pattern, escape)
	}))
}

type likeOperator struct{ negate, fold bool }

func (op likeOperator) impl(f *function.Function) function.Kernel {
	p := &likePattern{binary: f.Args[0].Kind == types.Bytea}
	var lowered, loweredPattern []byte
	compile := func(pattern string) error {
		if op.fold {
			loweredPattern = text.AppendLower(loweredPattern[:0], pattern)
			pattern = stringOf(loweredPattern)
		}
		return p.compile(pattern)
	}
	prepare := func(s string) string {
		if !op.fold {
			return s
		}
		lowered = text.AppendLower(lowered[:0], s)
		return stringOf(lowered)
	}
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		v := args[0]
		if args[1].Len() > 1 || v.Dict != nil || compile(args[1].Str(0)) != nil {
			return false
		}
		results := column.Extend[bool](out, n)
		p.matchAll(results, prepare(stringOf(v.Data[v.Offsets[0]:v.Offsets[n]])), v.Offsets)
		if op.negate {
			for i, matched := range results {
				results[i] = !matched
			}
		}
		return !p.dangling
	}, function.Map2(func(s, pattern string) (bool, error) {
		if err := compile(pattern); err != nil {
			return false, err
		}
		matched := p.match(prepare(s))
		if matched && p.dangling {
			return false, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		}
		return matched != op.negate, nil
	}))(f)
}

func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// likePattern is a pattern cut at its percent signs. The first run must begin the text and the last must
// end it. Each of the others is best matched as early as it can be, so nothing is ever tried twice.
type likePattern struct {
	source   string
	runs     []run
	binary   bool // an underscore stands for a byte
	dangling bool // the pattern ends in a backslash, and matches the texts that would reach it
}

// run is literal text with single characters skipped between its parts.
type run []string

// wildcardBytes is what a wildcard takes while its pattern is compiled, with the slices that grow meanwhile.
const wildcardBytes = 128

func (p *likePattern) compile(source string) error {
	if p.runs != nil && p.source == source {
		return nil
	}
	done, err := memory.Expect(wildcardBytes*(strings.Count(source, "%")+strings.Count(source, "_")), "a LIKE pattern")
	if err != nil {
		return err
	}
	defer done()
	p.source, p.runs, p.dangling = strings.Clone(source), p.runs[:0], false
	var current run
	var literal []byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '%':
			p.runs, current, literal = append(p.runs, append(current, string(literal))), nil, literal[:0]
		case c == '_':
			current, literal = append(current, string(literal)), literal[:0]
		case c != '\\':
			literal = append(literal, c)
		case i+1 < len(source):
			i++
			literal = append(literal, source[i])
		default:
			p.runs, current, literal, p.dangling = append(p.runs, append(current, string(literal), "")), nil, nil, true
		}
	}
	p.runs = append(p.runs, append(current, string(literal)))
	return nil
}

// matchAll matches the strings that lie end to end in data. If the pattern has text in its middle, one
// search of all the data finds the few strings that are worth a closer look.
func (p *likePattern) matchAll(results []bool, data string, offsets []uint32) {
	base, clue := offsets[0], p.clue()
	if clue == "" {
		prefix, suffix := p.ends()
		for i := range results {
			s := data[offsets[i]-base : offsets[i+1]-base]
			results[i] = strings.HasPrefix(s, prefix) && strings.HasSuffix(s, suffix) && p.match(s)
		}
		return
	}
	clear(results)
	for row := 0; row < len(results); row++ {
		found := simd.Index(data[offsets[row]-base:], clue)
		if found < 0 {
			return
		}
		for at := offsets[row] + uint32(found); offsets[row+1] <= at; {
			row++
		}
		results[row] = p.match(data[offsets[row]-base : offsets[row+1]-base])
	}
}

// ends returns the text that every match begins with, and that it ends with.
func (p *likePattern) ends() (prefix, suffix string) {
	last := p.runs[len(p.runs)-1]
	return p.runs[0][0], last[len(last)-1]
}

// clue returns the longest literal of a pattern that is free at both ends.
func (p *likePattern) clue() (longest string) {
	if prefix, suffix := p.ends(); prefix != "" || suffix != "" {
		return ""
	}
	for _, r := range p.runs {
		for _, literal := range r {
			if len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (p *likePattern) match(s string) bool {
	s, ok := p.cutPrefix(s, p.runs[0])
	last := len(p.runs) - 1
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = p.cutSuffix(s, p.runs[last])
	for i := 1; ok && i < last; i++ {
		s, ok = p.cutThrough(s, p.runs[i])
	}
	return ok
}

func (p *likePattern) cutPrefix(s string, r run) (string, bool) {
	s, ok := strings.CutPrefix(s, r[0])
	for _, literal := range r[1:] {
		if !ok || s == "" {
			return s, false
		}
		s, ok = strings.CutPrefix(p.skipOne(s), literal)
	}
	return s, ok
}

func (p *likePattern) skipOne(s string) string {
	for s = s[1:]; !p.binary && s != "" && !utf8.RuneStart(s[0]); {
		s = s[1:]
	}
	return s
}

func (p *likePattern) cutSuffix(s string, r run) (string, bool) {
	s, ok := strings.CutSuffix(s, r[len(r)-1])
	for i := len(r) - 2; i >= 0; i-- {
		if !ok || s == "" {
			return s, false
		}
		size := 1
		if !p.binary {
			_, size = utf8.DecodeLastRuneInString(s)
		}
		s, ok = strings.CutSuffix(s[:len(s)-size], r[i])
	}
	return s, ok
}

// cutThrough returns what follows the first occurrence of a run.
func (p *likePattern) cutThrough(s string, r run) (string, bool) {
	for {
		at := strings.Index(s, r[0])
		if at < 0 {
			return s, false
		}
		if rest, ok := p.cutPrefix(s[at:], r); ok || s[at:] == "" {
			return rest, ok
		}
		s = p.skipOne(s[at:])
	}
}

// likeEscape rewrites a pattern to have the backslash as its escape character.
func likeEscape(dst []byte, pattern, escape string) ([]byte, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return dst, errLongEscape()
	}
	for escaped := false; pattern != ""; {
		if !escaped && escape != "" && strings.HasPrefix(pattern, escape) {
			dst, pattern, escaped = append(dst, '\\'), pattern[len(escape):], true
			continue
		}
		if pattern[0] == '\\' && !escaped {
			dst = append(dst, '\\')
		}
		dst, pattern, escaped = append(dst, pattern[0]), pattern[1:], false
	}
	return dst, nil
}

func errLongEscape() error {
	return sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
}
