package jsonb

import (
	"bytes"
	"cmp"
	"math"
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

// member is the place in the output, from the value's start, of a key and its value.
type member struct {
	start, keySize, size uint32
	// Members whose ranks differ are in that order. A rank is the key's length and first bytes, or 0 if they are not known.
	rank uint64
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
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' || spaces>>c&1 == 0 {
			return c
		}
	}
	return 0
}

// mark moves past a bracket, comma or colon, and writes it.
func (p *parser) mark(c byte) {
	if p.at++; p.scratch != nil {
		if p.out = append(p.out, c); c == ',' || c == ':' {
			p.out = append(p.out, ' ')
		}
	}
}

func (p *parser) value() error {
	if size := len(p.out) - p.start; size > MaxSize {
		return errSize
	} else if err := p.gauge.Reach(size, "a jsonb value"); err != nil {
		return err
	}
	switch c := p.peek(); {
	case c == '"':
		return p.string()
	case c == '{':
		return p.object()
	case c == '[':
		return p.container('[', ']')
	case c == '-' || c-'0' <= 9:
		return p.number()
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if start, end := p.at, p.at+len(word); end <= len(p.text) && string(p.text[start:end]) == word {
			p.at = end
			p.copyFrom(start)
			return nil
		}
	}
	return p.expected("a JSON value")
}

func (p *parser) container(opening, closing byte) (err error) {
	if p.depth++; p.depth > MaxDepth {
		return errDepth
	}
	p.mark(opening)
	for more := p.peek() != closing; more; {
		if opening == '{' {
			err = p.member()
		} else {
			err = p.value()
		}
		if err != nil {
			return err
		}
		if more = p.peek() == ','; more {
			p.mark(',')
		}
	}
	if p.peek() != closing {
		return p.expected(`"," or "` + string(closing) + `"`)
	}
	p.depth--
	p.mark(closing)
	return nil
}

func (p *parser) object() error {
	if p.scratch == nil {
		return p.container('{', '}')
	}
	first := len(p.members)
	if err := p.container('{', '}'); err != nil {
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
	start, keyAt := len(p.out), p.at
	if err := p.string(); err != nil {
		return err
	}
	keySize, rank := len(p.out)-start, uint64(0)
	if size := p.at - keyAt; !p.escaped && size <= math.MaxUint16 {
		rank = uint64(size)<<48 | uint64(p.text[keyAt+1])<<8 | uint64(p.text[min(keyAt+2, p.at-1)])
	}
	if p.peek() != ':' {
		return p.expected(`":"`)
	}
	p.mark(':')
	err := p.value()
	if p.scratch != nil {
		p.members = append(p.members, member{start: uint32(start - p.start), keySize: uint32(keySize), size: uint32(len(p.out) - start), rank: rank})
	}
	return err
}

func (p *parser) order(a, b member) int {
	if a.rank != b.rank && min(a.rank, b.rank) != 0 {
		return cmp.Compare(a.rank, b.rank)
	}
	out := p.out[p.start:]
	return compareKeys(out[a.start:][:a.keySize], out[b.start:][:b.keySize])
}

// sortMembers rewrites the object that ends the output, keeping the last of equal keys.
func (p *parser) sortMembers(members []member) {
	const longestInsertion = 16
	sorted := 1
	for sorted < len(members) && p.order(members[sorted-1], members[sorted]) < 0 {
		sorted++
	}
	if sorted >= len(members) {
		return
	}
	out, start := p.out[p.start:], p.start+int(members[0].start)
	if len(members) > longestInsertion {
		slices.SortStableFunc(members, p.order)
	} else {
		for i := sorted; i < len(members); i++ {
			m, j := members[i], i
			for ; j > 0 && p.order(members[j-1], m) > 0; j-- {
				members[j] = members[j-1]
			}
			members[j] = m
		}
	}
	p.copied = p.copied[:0]
	for i, m := range members {
		if text := out[m.start:][:m.size]; i+1 == len(members) {
			p.copied = append(append(p.copied, text...), '}')
		} else if p.order(m, members[i+1]) != 0 {
			p.copied = append(append(p.copied, text...), ',', ' ')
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
		if p.at = skipPlain(p.text, p.at); !p.take('\\') {
			break
		}
		if escaped = true; p.take('u') {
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
	if !p.take('"') {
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

// take moves past the next byte if it is c.
func (p *parser) take(c byte) bool {
	if p.at >= len(p.text) || p.text[p.at] != c {
		return false
	}
	p.at++
	return true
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
	start, at, text := p.at, p.at, p.text
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	p.at = at
	return at > start
}

func (p *parser) number() error {
	start := p.at
	negative := p.take('-')
	zero := p.take('0')
	if !zero && !p.digits() || p.take('.') && !p.digits() {
		return p.expected("a digit")
	}
	exponent := p.take('e') || p.take('E')
	if exponent {
		if p.accept("+-"); !p.digits() {
			return p.expected("a digit")
		}
	}
	if p.scratch == nil || !exponent && (!negative || !zero) && p.at-start <= decimal.MaxScale {
		p.copyFrom(start)
		return nil
	}
	var err error
	p.out, err = decimal.AppendRespelled(p.out, string(p.text[start:p.at]))
	return err
}
