package codec

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

var (
	errDimensions = sqlerr.Unsupported("an array of more than one dimension")
	errLowerBound = sqlerr.Unsupported("an array that does not start at index 1")

	arrayBounds = regexp.MustCompile(`^\[(?:([+-]?\d+):)?([+-]?\d+)\]\s*(\[|=\s*)`)
)

// endArray ends the array whose elements have been parsed, or drops them on error.
func endArray(dst *column.Vector, err error) error {
	if err != nil {
		dst.Truncate(dst.Len())
		return err
	}
	dst.EndList()
	return nil
}

func parseArray(elems *column.Vector, text string, zone *time.Location, now int64) error {
	if err := CheckText(text); err != nil {
		return err
	}
	malformed := func(detail string) error {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, text).WithDetail("%s", detail)
	}
	rest, declared, first := trimSpace(text), "", elems.Len()
	if strings.HasPrefix(rest, "[") {
		switch bounds := arrayBounds.FindStringSubmatch(rest); {
		case bounds == nil:
		case bounds[3] == "[":
			return errDimensions
		case bounds[1] != "" && bounds[1] != "1":
			return errLowerBound
		default:
			rest, declared = rest[len(bounds[0]):], bounds[2]
		}
	}
	if !strings.HasPrefix(rest, "{") {
		return malformed(`Array value must start with "{" or dimension information.`)
	}
	if rest = trimSpace(rest[1:]); strings.HasPrefix(rest, "{") {
		return errDimensions
	}
	for more := !strings.HasPrefix(rest, "}"); more; {
		element, literal, after, ok := cutElement(trimSpace(rest))
		if !ok {
			return malformed(`Expected an element, and then "," or "}".`)
		}
		if !literal && strings.EqualFold(element, "null") {
			elems.AppendNull()
		} else if err := parseScalar(elems, element, zone, now); err != nil {
			return err
		}
		rest, more = strings.CutPrefix(after, ",")
	}
	switch {
	case trimSpace(rest[1:]) != "":
		return malformed("Junk after closing right brace.")
	case declared != "" && declared != strconv.Itoa(elems.Len()-first):
		return malformed("Specified array dimensions do not match array contents.")
	}
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// cutElement reads an element up to the comma or brace after it. It is literal if it has quotes or escapes.
func cutElement(text string) (element string, literal bool, rest string, ok bool) {
	text, quoted := strings.CutPrefix(text, `"`)
	var unescaped []byte
	start, end, i := 0, 0, 0 // text[start:end] is the part of the element that is not yet in unescaped
	for ; i < len(text) && text[i] != '"' && (quoted || text[i] != ',' && text[i] != '{' && text[i] != '}'); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			unescaped = append(append(unescaped, text[start:i]...), text[i+1])
			i, start, end = i+1, i+2, i+2
		} else if quoted || !isSpace(text[i]) {
			end = i + 1
		}
	}
	if element, rest = text[start:end], text[i:]; unescaped != nil {
		element = asString(append(unescaped, element...))
	}
	if quoted {
		rest = trimSpace(strings.TrimPrefix(rest, `"`))
	}
	return element, quoted || unescaped != nil, rest, (quoted || i > 0) && rest != "" && (rest[0] == ',' || rest[0] == '}')
}

// TextArrayEncoder returns the text encoder of arrays, given that of their elements.
func TextArrayEncoder(encode Encoder) Encoder {
	return func(buf []byte, v *column.Vector, row int) []byte {
		buf = append(buf, '{')
		lo, hi := v.Span(row)
		var gauge memory.Gauge
		for i, first := lo, len(buf); i < hi; i++ {
			checkArrayText(&gauge, len(buf)-first)
			if i > lo {
				buf = append(buf, ',')
			}
			if start := len(buf); v.Elems.IsNull(i) {
				buf = append(buf, "NULL"...)
			} else {
				buf = quoteElement(encode(buf, v.Elems, i), start)
			}
		}
		return append(buf, '}')
	}
}

// checkArrayText bounds a text that can be a thousand times the size of its array. An encoder cannot fail, so it
// panics, which ends one statement.
func checkArrayText(gauge *memory.Gauge, size int) {
	const longest = 1 << 30
	if size > longest {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "the text of an array exceeds %d bytes", longest))
	}
	if err := gauge.Reach(size, "the text of an array"); err != nil {
		panic(err)
	}
}

// quoteElement quotes buf[start:] if it would not read back as it is.
func quoteElement(buf []byte, start int) []byte {
	end := len(buf)
	needed := end == start || end-start == len("null") && bytes.EqualFold(buf[start:], []byte("null"))
	for _, c := range buf[start:] {
		needed = needed || c == '"' || c == '\\' || c == ',' || c == '{' || c == '}' || isSpace(c)
	}
	if !needed {
		return buf
	}
	buf = append(buf, '"')
	for _, c := range buf[start:end] {
		if c == '"' || c == '\\' {
			buf = append(buf, '\\')
		}
		buf = append(buf, c)
	}
	return append(append(buf[:start], buf[end:]...), '"')
}

// A binary array is 32-bit words: the dimensions, whether it has NULLs, the elements' type, then for its
// dimension the length and first index. Each element follows its size.
const (
	wordSize = 4
	nullSize = math.MaxUint32
)

func binaryArrayEncoder(element types.Type) Encoder {
	encode, oid := BinaryEncoder(element), element.OID()
	return func(buf []byte, v *column.Vector, row int) []byte {
		lo, hi := v.Span(row)
		buf = wire.AppendUint32(buf, uint32(min(hi-lo, 1)))
		nullsAt := len(buf)
		if buf = wire.AppendUint32(wire.AppendUint32(buf, 0), oid); hi > lo {
			buf = wire.AppendUint32(wire.AppendUint32(buf, uint32(hi-lo)), 1)
		}
		for i := lo; i < hi; i++ {
			sizeAt := len(buf)
			if buf = wire.AppendUint32(buf, nullSize); v.Elems.IsNull(i) {
				wire.PutUint32(buf[nullsAt:], 1)
				continue
			}
			buf = encode(buf, v.Elems, i)
			wire.PutUint32(buf[sizeAt:], uint32(len(buf)-sizeAt-wordSize))
		}
		return buf
	}
}

func parseBinaryArray(elems *column.Vector, data []byte) error {
	short := false
	word := func() (w uint32) {
		if short = short || len(data) < wordSize; !short {
			w, data = wire.Uint32(data), data[wordSize:]
		}
		return w
	}
	dimensions, _, oid := word(), word(), word()
	count, lower := uint32(0), uint32(1)
	if dimensions == 1 {
		count, lower = word(), word()
	}
	switch {
	case short:
	case dimensions > 1:
		return errDimensions
	case oid != elems.Type.OID():
		return sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, elems.Type.OID(), elems.Type.Base())
	case lower != 1 && count > 0:
		return errLowerBound
	}
	for ; count > 0 && !short; count-- {
		switch size := word(); {
		case size == nullSize:
			elems.AppendNull()
		case short || uint64(size) > uint64(len(data)):
			short = true
		default:
			if err := ParseBinary(elems, data[:size]); err != nil {
				return err
			}
			data = data[size:]
		}
	}
	if short || len(data) > 0 {
		return binaryError("an array's length does not match its elements")
	}
	return nil
}
