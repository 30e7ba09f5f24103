package jsonb

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The limits of a value.
const (
	MaxDepth = 1000    // arrays and objects, one within another
	MaxSize  = 1 << 28 // bytes of the normal form
)

var (
	errSyntax = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")
	errDepth  = sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
	errSize   = sqlerr.New(sqlerr.ProgramLimitExceeded, "a jsonb value exceeds the maximum of %d bytes", MaxSize)
)

// Validate checks that text, which is UTF-8, is a json value.
func Validate(text []byte) error {
	p := parser{text: text}
	return p.document()
}

// Normalize appends the jsonb form of text, which is UTF-8. On error it appends nothing.
func Normalize(dst, text []byte) ([]byte, error) {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	s.members = s.members[:0]
	p := parser{text: text, out: dst, start: len(dst), scratch: s}
	if err := p.document(); err != nil {
		return dst, err
	}
	return p.out, nil
}

// parser checks a text and, if it has scratch, writes its normal form.
type parser struct {
	text      []byte
	at, depth int
	escaped   bool // the last string had an escape
	out       []byte
	start     int // of the value in out
	gauge     memory.Gauge
	*scratch
}

type scratch struct {
	members []member // of all the objects that are open
	copied  []byte
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// member is the place in the output of a key and its value.
type member struct {
	start, keyEnd, end int
	escaped            bool // its key has an escape
}

func (p *parser) document() error {
	if err := p.value(); err != nil {
		return err
	}
	if p.peek(); p.at < len(p.text) {
		return p.expected("the end of input")
	}
	return nil
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.text) {
		return errSyntax.WithDetail("The input string ended unexpectedly.")
	}
	found := strings.ToValidUTF8(string(p.text[p.at:min(p.at+20, len(p.text))]), "")
	return errSyntax.WithDetail("Expected %s at byte %d, but found %q.", what, p.at+1, found)
}

// peek skips space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if p.at = skipSpace(p.text, p.at); p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *parser) write(text string) {
	if p.scratch != nil {
		p.out = append(p.out, text...)
	}
}

func (p *parser) value() error {
	if len(p.out)-p.start > MaxSize {
		return errSize
	}
	if err := p.gauge.Reach(len(p.out)-p.start, "a jsonb value"); err != nil {
		return err
	}
	switch c := p.peek(); {
	case c == '"':
		return p.string()
	case c == '{':
		return p.object()
	case c == '[':
		return p.container("[", "]", p.value)
	case c == '-' || c-'0' <= 9:
		return p.number()
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if end := p.at + len(word); end <= len(p.text) && string(p.text[p.at:end]) == word {
			p.write(word)
			p.at = end
			return nil
		}
	}
	return p.expected("a JSON value")
}

func (p *parser) container(opening, closing string, item func() error) error {
	if p.depth++; p.depth > MaxDepth {
		return errDepth
	}
	p.at++
	p.write(opening)
	for more := p.peek() != closing[0]; more; {
		if err := item(); err != nil {
			return err
		}
		if more = p.peek() == ','; more {
			p.at++
			p.write(", ")
		}
	}
	if p.peek() != closing[0] {
		return p.expected(`"," or "` + closing + `"`)
	}
	p.at, p.depth = p.at+1, p.depth-1
	p.write(closing)
	return nil
}

func (p *parser) object() error {
	if p.scratch == nil {
		return p.container("{", "}", p.member)
	}
	first := len(p.members)
	if err := p.container("{", "}", p.member); err != nil {
		return err
	}
	p.sortMembers(p.members[first:])
	p.members = p.members[:first]
	return nil
}

func (p *parser) member() error {
	if p.peek() != '"' {
		return p.expected("a string")
	}
	m := member{start: len(p.out)}
	if err := p.string(); err != nil {
		return err
	}
	if m.keyEnd, m.escaped = len(p.out), p.escaped; p.peek() != ':' {
		return p.expected(`":"`)
	}
	p.at++
	p.write(": ")
	err := p.value()
	if m.end = len(p.out); p.scratch != nil {
		p.members = append(p.members, m)
	}
	return err
}

// sortMembers rewrites the object that ends the output, keeping the last of equal keys.
func (p *parser) sortMembers(members []member) {
	order := func(a, b member) int {
		switch x, y := p.out[a.start:a.keyEnd], p.out[b.start:b.keyEnd]; {
		case a.escaped || b.escaped:
			return compareKeys(x, y)
		case len(x) != len(y):
			return len(x) - len(y)
		default:
			return bytes.Compare(x, y)
		}
	}
	sorted := 1
	for sorted < len(members) && order(members[sorted-1], members[sorted]) < 0 {
		sorted++
	}
	if sorted >= len(members) {
		return
	}
	start := members[0].start
	slices.SortStableFunc(members, order)
	p.copied = p.copied[:0]
	for i, m := range members {
		if i+1 == len(members) {
			p.copied = append(append(p.copied, p.out[m.start:m.end]...), '}')
		} else if order(m, members[i+1]) != 0 {
			p.copied = append(append(p.copied, p.out[m.start:m.end]...), ", "...)
		}
	}
	p.out = append(p.out[:start], p.copied...)
}

// compareKeys gives the order of keys in the normal form.
func compareKeys(a, b Value) int {
	x, y := a.text(), b.text()
	if len(x) != len(y) {
		return cmp.Compare(len(x), len(y))
	}
	return bytes.Compare(x, y)
}

func (p *parser) string() error {
	start, escaped := p.at, false
	for p.at++; ; p.at++ {
		at, text := p.at, p.text
		for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
			at++
		}
		if p.at = at; !p.accept(`\`) {
			break
		}
		if escaped = true; p.accept("u") {
			for range 4 {
				if !p.accept("0123456789abcdefABCDEF") {
					return p.expected("a hexadecimal digit")
				}
			}
		} else if !p.accept(escapeLetters) {
			return p.expected("an escape sequence")
		}
		p.at--
	}
	if !p.accept(`"`) {
		return p.expected("a closing quote or an escaped character")
	}
	if p.escaped = escaped; p.scratch == nil || !escaped {
		p.copyFrom(start)
		return nil
	}
	text, err := Value(p.text[start:p.at]).Text()
	p.out = AppendQuoted(p.out, text)
	return err
}

func (p *parser) copyFrom(start int) {
	if p.scratch != nil {
		p.out = append(p.out, p.text[start:p.at]...)
	}
}

// accept moves past the next byte if it is in set.
func (p *parser) accept(set string) bool {
	for i := 0; i < len(set) && p.at < len(p.text); i++ {
		if p.text[p.at] == set[i] {
			p.at++
			return true
		}
	}
	return false
}

func (p *parser) digits() bool {
	start := p.at
	for p.at < len(p.text) && p.text[p.at]-'0' <= 9 {
		p.at++
	}
	return p.at > start
}

func (p *parser) number() error {
	start := p.at
	negative := p.accept("-")
	zero := p.accept("0")
	if !zero && !p.digits() || p.accept(".") && !p.digits() {
		return p.expected("a digit")
	}
	exponent := p.accept("eE")
	if exponent {
		if p.accept("+-"); !p.digits() {
			return p.expected("a digit")
		}
	}
	if p.scratch == nil || !exponent && (!negative || !zero) && p.at-start <= decimal.MaxScale {
		p.copyFrom(start)
		return nil
	}
	d, err := decimal.Parse(string(p.text[start:p.at]))
	p.out = d.Append(p.out)
	return err
}
