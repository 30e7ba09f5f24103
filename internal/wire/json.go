package wire

import (
	"encoding/binary"
	"math/bits"
)

// The functions here each check one piece of RFC 8259's grammar at doc[at:] and return the index after it.
// When the text is malformed they return the complement of the index at which it goes wrong, which is
// negative.

// maxDepth bounds the nesting of arrays and objects.
const maxDepth = 1000

// Multiplying a byte by eachByte repeats it through a word, so that eight bytes are tested at once.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func scanValue(doc []byte, at, depth int) (Kind, int) {
	if at >= len(doc) {
		return Absent, ^at
	}
	switch doc[at] {
	case '"':
		return scanString(doc, at)
	case 'n':
		return Null, scanWord(doc, at, "null")
	case 't':
		return Bool, scanWord(doc, at, "true")
	case 'f':
		return Bool, scanWord(doc, at, "false")
	case '[':
		return Array, scanList(doc, at, ']', depth+1)
	case '{':
		return Object, scanList(doc, at, '}', depth+1)
	}
	return scanNumber(doc, at)
}

func scanWord(doc []byte, at int, word string) int {
	if end := at + len(word); end <= len(doc) && string(doc[at:end]) == word {
		return end
	}
	return ^at
}

func scanString(doc []byte, at int) (Kind, int) {
	kind := PlainString
	for at++; at < len(doc); at++ {
		for at+8 < len(doc) {
			w := binary.LittleEndian.Uint64(doc[at:])
			// The lowest bit set is that of the first quote, backslash, control character or byte outside ASCII.
			special := ((w ^ '"'*eachByte - eachByte) | (w ^ '\\'*eachByte - eachByte) | (w - ' '*eachByte) | w) & highBits
			if special != 0 {
				at += bits.TrailingZeros64(special) / 8
				break
			}
			at += 8
		}
		switch c := doc[at]; {
		case c == '"':
			return kind, at + 1
		case c == '\\':
			if kind, at = String, scanEscape(doc, at); at < 0 {
				return kind, at
			}
			at--
		case c < ' ':
			return kind, ^at
		case c >= 0x80:
			for kind = String; at+1 < len(doc) && doc[at+1] >= 0x80; {
				at++
			}
		}
	}
	return kind, ^at
}

func scanEscape(doc []byte, at int) int {
	switch {
	case at+1 < len(doc) && escapes[doc[at+1]] != 0:
		return at + 2
	case unicodeEscape(doc[at:]) >= 0:
		return at + unicodeEscapeLength
	}
	return ^at
}

func scanNumber(doc []byte, at int) (Kind, int) {
	if doc[at] == '-' {
		at++
	}
	end := scanDigits(doc, at)
	if end > at+1 && doc[at] == '0' {
		return Integer, ^at
	}
	if end < 0 || end == len(doc) || doc[end] != '.' && doc[end]|0x20 != 'e' {
		return Integer, end
	}
	if doc[end] == '.' {
		end = scanDigits(doc, end+1)
	}
	if end > 0 && end < len(doc) && doc[end]|0x20 == 'e' {
		if end++; end < len(doc) && (doc[end] == '+' || doc[end] == '-') {
			end++
		}
		end = scanDigits(doc, end)
	}
	return Number, end
}

func scanDigits(doc []byte, start int) int {
	at := start
	for ; at+8 <= len(doc); at += 8 {
		w := binary.LittleEndian.Uint64(doc[at:]) ^ '0'*eachByte
		if other := (w + (0x80-10)*eachByte | w) & highBits; other != 0 {
			if at += bits.TrailingZeros64(other) / 8; at == start {
				return ^at
			}
			return at
		}
	}
	for at < len(doc) && doc[at]-'0' < 10 {
		at++
	}
	if at == start {
		return ^at
	}
	return at
}

// scanList scans an array or an object.
func scanList(doc []byte, at int, closer byte, depth int) int {
	if depth > maxDepth {
		return ^at
	}
	at, more := scanOpener(doc, at, closer)
	for more {
		if closer == '}' {
			if _, at = scanName(doc, at); at < 0 {
				return at
			}
		}
		if _, at = scanValue(doc, at, depth); at < 0 {
			return at
		}
		at, more = scanSeparator(doc, at, closer)
	}
	return at
}

// scanOpener passes the bracket at doc[at], and reports whether an item follows. If not, it passes the closer too.
func scanOpener(doc []byte, at int, closer byte) (int, bool) {
	if at = skipSpace(doc, at+1); at < len(doc) && doc[at] == closer {
		return at + 1, false
	}
	return at, true
}

// scanSeparator passes the comma or closer after an item, and reports whether another follows.
func scanSeparator(doc []byte, at int, closer byte) (int, bool) {
	switch at = skipSpace(doc, at); {
	case at < len(doc) && doc[at] == ',':
		return skipSpace(doc, at+1), true
	case at < len(doc) && doc[at] == closer:
		return at + 1, false
	}
	return ^at, false
}

// scanName passes a member's name and colon.
func scanName(doc []byte, at int) (Value, int) {
	if at >= len(doc) || doc[at] != '"' {
		return Value{}, ^at
	}
	kind, end := scanString(doc, at)
	if end < 0 {
		return Value{}, end
	}
	colon := skipSpace(doc, end)
	if colon == len(doc) || doc[colon] != ':' {
		return Value{}, ^colon
	}
	return Value{kind, doc[at:end]}, skipSpace(doc, colon+1)
}

func skipSpace(doc []byte, at int) int {
	for at < len(doc) && doc[at] <= ' ' && (doc[at] == ' ' || doc[at] == '\n' || doc[at] == '\t' || doc[at] == '\r') {
		at++
	}
	return at
}
