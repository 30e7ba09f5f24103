package codec

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

const (
	maxNameBytes = 63
	uuidBytes    = 16
)

// CheckText refuses invalid UTF-8 and NUL, which no text value holds.
func CheckText(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}

// FitText returns the prefix of valid text that a value of the string type t holds. An explicit cast cuts
// what is too long; an assignment cuts only spaces.
func FitText(t types.Type, text string, explicit bool) (string, error) {
	switch {
	case t.Kind == types.Name && len(text) > maxNameBytes:
		end := maxNameBytes
		for !utf8.RuneStart(text[end]) {
			end--
		}
		return text[:end], nil
	case t.Kind == types.InternalChar:
		return firstCharacters(text, 1), nil
	case t.HasMod:
		kept := firstCharacters(text, int(t.Precision))
		if !explicit && strings.TrimLeft(text[len(kept):], " ") != "" {
			return "", sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
		}
		text = kept
	}
	if t.Kind == types.Char {
		text = strings.TrimRight(text, " ")
	}
	return text, nil
}

func firstCharacters(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

func parseBytea(dst *column.Vector, text string) error {
	decode := appendUnescaped
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		decode, text = appendUnhexed, digits
	}
	data, err := decode(dst.Data, text)
	if err == nil {
		dst.Data = data
		dst.EndValue()
	}
	return err
}

// appendUnhexed allows space between pairs of digits.
func appendUnhexed(dst []byte, digits string) ([]byte, error) {
	for {
		start := len(dst)
		dst, _ = hex.AppendDecode(dst, asBytes(digits)) // it decodes up to the first pair that is not one
		digits = digits[2*(len(dst)-start):]
		rest := strings.TrimLeft(digits, " \t\n\r")
		if rest == "" {
			return dst, nil
		}
		if len(rest) == len(digits) {
			break
		}
		digits = rest
	}
	for _, r := range strings.TrimLeft(digits, "0123456789abcdefABCDEF") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
}

func appendUnescaped(dst []byte, text string) ([]byte, error) {
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		if dst = append(dst, plain...); !escaped {
			return dst, nil
		}
		if strings.HasPrefix(rest, `\`) {
			dst, text = append(dst, '\\'), rest[1:]
			continue
		}
		code, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, text = append(dst, byte(code)), rest[3:]
	}
}

// parseUUID allows braces, and a hyphen after any group of four digits.
func parseUUID(dst *column.Vector, text string) error {
	rest := text
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	var id [uuidBytes]byte
	for i := 0; i < uuidBytes; i += 2 {
		if i > 0 {
			rest = strings.TrimPrefix(rest, "-")
		}
		if n, _ := hex.Decode(id[i:], asBytes(rest[:min(4, len(rest))])); n != 2 {
			return syntaxError(types.UUID, text)
		}
		rest = rest[4:]
	}
	if rest != "" {
		return syntaxError(types.UUID, text)
	}
	dst.AppendBytes(id[:])
	return nil
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		size = min(size, len(id))
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
}
