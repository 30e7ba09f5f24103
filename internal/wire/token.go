package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Kind is the sort of a value.
type Kind uint8

// The kinds.
const (
	Absent Kind = iota
	Null
	Bool
	Integer     // a number with no fraction and no exponent
	Number      // any other number
	PlainString // printable ASCII with no escapes
	String      // any other string
	Array
	Object

	// Avro's, besides Null and the Object that is a record whose fields were looked for.
	Flag   // a byte
	Varint // zig-zag
	Float  // four or eight bytes
	Text   // the bytes of a string
	Bytes
	Packed // an array, map, record, enum or union of several types, which only its schema can read
)

// Token locates a value in a document. The token of a Field that has Fields holds only its Kind.
type Token struct {
	Start, End uint32
	Kind       Kind
}

// In returns the token's value.
func (t Token) In(doc []byte) Value { return Value{t.Kind, doc[t.Start:t.End]} }

// Value is the bytes of a well-formed value.
type Value struct {
	Kind Kind
	Raw  []byte
}

// Parse returns the one value that doc holds, if it is well-formed.
func Parse(doc []byte) (Value, bool) {
	start := skipSpace(doc, 0)
	kind, end := scanValue(doc, start, 0)
	if end < 0 || skipSpace(doc, end) != len(doc) {
		return Value{}, false
	}
	return Value{kind, doc[start:end]}, true
}

// IsString reports whether v is a string of any kind.
func (v Value) IsString() bool { return v.Kind == PlainString || v.Kind == String || v.Kind == Text }

// IsNumber reports whether v is a number of either kind.
func (v Value) IsNumber() bool { return v.Kind == Integer || v.Kind == Number }

// String returns the start of the value, for a message.
func (v Value) String() string {
	const most = 60
	if v.Kind == Packed {
		return "a nested value"
	} else if v.Kind > Object {
		v.Raw = v.AppendJSON(nil, nil)
	}
	text := string(bytes.ToValidUTF8(v.Raw[:min(len(v.Raw), most)], []byte("\uFFFD")))
	if len(v.Raw) > most {
		text += "..."
	}
	return text
}

// Int64 returns a Varint, or an Integer that fits.
func (v Value) Int64() (int64, bool) {
	const mostDigits = 19
	if v.Kind != Integer {
		if v.Kind != Varint {
			return 0, false
		}
		n, size := binary.Varint(v.Raw)
		return n, size > 0
	}
	digits, negative := v.Raw, v.Raw[0] == '-'
	if negative {
		digits = digits[1:]
	}
	if len(digits) > mostDigits {
		return 0, false
	}
	var n uint64
	for ; len(digits) >= 8; digits = digits[8:] {
		n = n*1e8 + eightDigits(digits)
	}
	for _, c := range digits {
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}

// eightDigits joins neighbouring digits into pairs, pairs into fours, and fours into the number.
func eightDigits(digits []byte) uint64 {
	w := binary.LittleEndian.Uint64(digits) & (0x0f * eachByte)
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff
}

// Elements yields the values of an Array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at, more := scanOpener(v.Raw, 0, ']'); more; {
			kind, end := scanValue(v.Raw, at, 0)
			if !yield(Value{kind, v.Raw[at:end]}) {
				return
			}
			at, more = scanSeparator(v.Raw, end, ']')
		}
	}
}

// Members yields the names and values of a JSON Object.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(name, value Value) bool) {
		for at, more := scanOpener(v.Raw, 0, '}'); more; {
			name, start := scanName(v.Raw, at)
			kind, end := scanValue(v.Raw, start, 0)
			if !yield(name, Value{kind, v.Raw[start:end]}) {
				return
			}
			at, more = scanSeparator(v.Raw, end, '}')
		}
	}
}

// Member returns the member of a JSON Object whose name is written as given, or an Absent value.
func (v Value) Member(name string) Value {
	for found, value := range v.Members() {
		if string(found.Raw[1:len(found.Raw)-1]) == name {
			return value
		}
	}
	return Value{}
}

// Text returns the content of a string, using *buffer if it has escapes. Unless the string is plain, the
// result may hold NUL or invalid UTF-8.
func (v Value) Text(buffer *[]byte) ([]byte, error) {
	if v.Kind == PlainString {
		return v.Raw[1 : len(v.Raw)-1], nil
	}
	return v.otherText(buffer)
}

func (v Value) otherText(buffer *[]byte) ([]byte, error) {
	if v.Kind == Text {
		return v.Raw, nil
	}
	return unescape(v.Raw[1:len(v.Raw)-1], buffer)
}

// Content returns what a string holds, with any escapes as they are, and nil for any other value.
func (v Value) Content() []byte {
	switch v.Kind {
	case PlainString, String:
		return v.Raw[1 : len(v.Raw)-1]
	case Text:
		return v.Raw
	}
	return nil
}

// IsTrue reports whether the value is true, or the string "true".
func (v Value) IsTrue() bool {
	return v.Kind == Bool && v.Raw[0] == 't' || v.Kind == Flag && v.Raw[0] != 0 || string(v.Content()) == "true"
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unicodeEscapeLength = len(`\u0000`)

func unescape(rest []byte, buffer *[]byte) ([]byte, error) {
	text := (*buffer)[:0]
	for {
		backslash := bytes.IndexByte(rest, '\\')
		if backslash < 0 && len(text) == 0 {
			return rest, nil
		} else if backslash < 0 {
			text = append(text, rest...)
			*buffer = text
			return text, nil
		}
		text, rest = append(text, rest[:backslash]...), rest[backslash:]
		if c := escapes[rest[1]]; c != 0 {
			text, rest = append(text, c), rest[2:]
			continue
		}
		r, length := unicodeEscape(rest), unicodeEscapeLength
		if utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, unicodeEscape(rest[length:])); r == utf8.RuneError {
				return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is half of a surrogate pair", rest[:length])
			}
			length *= 2
		}
		text, rest = utf8.AppendRune(text, r), rest[length:]
	}
}

// unicodeEscape returns the code unit of the \u escape that starts text, or -1.
func unicodeEscape(text []byte) rune {
	if len(text) < unicodeEscapeLength || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:unicodeEscapeLength]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}
