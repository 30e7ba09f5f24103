package text

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, t := range []string{"text", "bytea"} {
		function.Register("md5("+t+") text total", md5OfEach)
	}
	for name, newHash := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		function.Register(name+"(bytea) bytea total", func(f *function.Function) function.Kernel {
			h := newHash()
			return function.Append1(func(dst []byte, s string) ([]byte, error) {
				h.Reset()
				h.Write(bytesOf(s))
				return h.Sum(dst), nil
			})(f)
		})
	}
	for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
		function.Register(name+"(int4) text total", function.Append1(func(dst []byte, n int32) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(uint32(n)), base), nil
		}))
		function.Register(name+"(int8) text total", function.Append1(func(dst []byte, n int64) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(n), base), nil
		}))
	}
	function.Register("encode(bytea, text) text", function.Append2(encode))
	function.Register("decode(text, text) bytea", function.Append2(decode))
	function.Register("convert_to(text, name) bytea", function.Map2(convertUTF8))
	function.Register("convert_from(bytea, name) text", function.Map2(convertUTF8))
	function.Register("ascii(text) int4 total", function.Pure1(func(s string) int32 {
		for _, c := range s {
			return c
		}
		return 0
	}))
	function.Register("chr(int4) text", function.Append1(appendCharacter))
}

// bytesOf returns a view that must not be changed.
func md5OfEach(f *function.Function) function.Kernel {
	var sums [][md5.Size]byte
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		if args[0].Dict != nil {
			return false
		}
		sums = slices.Grow(sums[:0], n)[:n]
		simd.MD5(sums, args[0].Data, args[0].Offsets)
		for i := range sums {
			out.Data = hex.AppendEncode(out.Data, sums[i][:])
			out.EndValue()
		}
		return true
	}, function.Append1(func(dst []byte, s string) ([]byte, error) {
		sum := md5.Sum(bytesOf(s))
		return hex.AppendEncode(dst, sum[:]), nil
	}))(f)
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func appendCharacter(dst []byte, code int32) ([]byte, error) {
	switch {
	case code < 0:
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return dst, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case !utf8.ValidRune(code):
		return dst, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return utf8.AppendRune(dst, code), nil
}

func convertUTF8(s, encoding string) (string, error) {
	if !strings.EqualFold(encoding, "UTF8") && !strings.EqualFold(encoding, "UTF-8") {
		return "", sqlerr.Unsupported("the encoding %q", encoding)
	}
	return s, codec.CheckText(s)
}

func errUnknownEncoding(format string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, format)
}

func encode(dst []byte, s, format string) ([]byte, error) {
	switch data := bytesOf(s); strings.ToLower(format) {
	case "hex":
		return hex.AppendEncode(dst, data), nil
	case "base64":
		const lineBytes = 57
		for ; len(data) >= lineBytes; data = data[lineBytes:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, data[:lineBytes]), '\n')
		}
		return base64.StdEncoding.AppendEncode(dst, data), nil
	case "escape":
		for _, c := range data {
			switch {
			case c == 0 || c >= utf8.RuneSelf:
				dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			case c == '\\':
				dst = append(dst, c, c)
			default:
				dst = append(dst, c)
			}
		}
		return dst, nil
	}
	return dst, errUnknownEncoding(format)
}

var withoutSpace = strings.NewReplacer(" ", "", "\t", "", "\n", "", "\r", "")

func decode(dst []byte, s, format string) (_ []byte, err error) {
	switch strings.ToLower(format) {
	case "hex":
		for pairs := range strings.FieldsSeq(s) {
			if dst, err = hex.AppendDecode(dst, bytesOf(pairs)); err != nil {
				return dst, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data").
					WithDetail("Each byte takes two hexadecimal digits.")
			}
		}
	case "base64":
		if dst, err = base64.StdEncoding.AppendDecode(dst, bytesOf(withoutSpace.Replace(s))); err != nil {
			return dst, sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence").
				WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
		}
	case "escape":
		return unescape(dst, s)
	default:
		return dst, errUnknownEncoding(format)
	}
	return dst, nil
}

func unescape(dst []byte, s string) ([]byte, error) {
	for {
		plain, rest, found := strings.Cut(s, `\`)
		switch dst = append(dst, plain...); {
		case !found:
			return dst, nil
		case strings.HasPrefix(rest, `\`):
			dst, s = append(dst, '\\'), rest[1:]
		case len(rest) >= 3 && rest[0]-'0' < 4 && rest[1]-'0' < 8 && rest[2]-'0' < 8:
			dst, s = append(dst, (rest[0]-'0')<<6|(rest[1]-'0')<<3|(rest[2]-'0')), rest[3:]
		default:
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
}
