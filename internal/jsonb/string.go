package jsonb

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The letters that may follow a backslash, and the bytes that they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// skipPlain returns the place of the next byte that a string cannot hold as it is, or the end.
func skipPlain(text []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if found := ((word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// AppendQuoted appends text as a JSON string in the normal form.
func AppendQuoted(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := skipPlain(text, 0); i < len(text); i = skipPlain(text, start) {
		c := text[i]
		dst, start = append(dst, text[start:i]...), i+1
		if escape := strings.IndexByte(escapedBytes, c); escape >= 0 {
			dst = append(dst, '\\', escapeLetters[escape])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// Text returns what a string says, or any other value as it is written. Only a json value can fail, by
// holding an escape that is no character. The result may share v's memory.
func (v Value) Text() ([]byte, error) {
	if v.Kind() != String {
		return v, nil
	}
	rest := v[1 : len(v)-1]
	var text []byte
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 && text == nil {
			return rest, nil
		} else if i < 0 {
			return append(text, rest...), nil
		}
		r, size, err := unescape(rest[i:])
		if err != nil {
			return nil, err
		}
		text, rest = utf8.AppendRune(append(text, rest[:i]...), r), rest[i+size:]
	}
}

// Is reports whether v is a string that says text.
func (v Value) Is(text []byte) bool {
	return len(v) >= len(text)+2 && v.Kind() == String && bytes.Equal(v.text(), text)
}

// text is Text for values that cannot fail.
func (v Value) text() []byte {
	text, err := v.Text()
	if err != nil {
		return v
	}
	return text
}

func unescape(text []byte) (r rune, size int, err error) {
	const unicodeSize = len(`\u0000`)
	if text[1] != 'u' {
		return rune(escapedBytes[strings.IndexByte(escapeLetters, text[1])]), 2, nil
	}
	code := func(text []byte) rune {
		n, _ := strconv.ParseUint(string(text[2:unicodeSize]), 16, 16) // the text is valid
		return rune(n)
	}
	switch r = code(text); {
	case r == 0:
		return 0, 0, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case !utf16.IsSurrogate(r):
		return r, unicodeSize, nil
	case bytes.HasPrefix(text[unicodeSize:], []byte(`\u`)):
		if r = utf16.DecodeRune(r, code(text[unicodeSize:])); r != utf8.RuneError {
			return r, 2 * unicodeSize, nil
		}
	}
	return 0, 0, errSyntax.WithDetail("Unicode surrogates must come in pairs, high and then low.")
}
