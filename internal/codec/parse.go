// Package codec reads and writes single values in PostgreSQL's text and binary formats.
//
// The parsers append one value to a vector, applying its type's modifiers as an assignment does. On error
// the vector is unchanged. They keep no reference to their input.
package codec

import (
	"strings"
	"time"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// spaces may surround most values.
const spaces = " \t\n\r\v\f"

// ParseText reads the text format. Words such as 'now' and 'today' follow the system's clock.
func ParseText(dst *column.Vector, text string, zone *time.Location) error {
	now := int64(0)
	if isTemporal(dst.Type.Kind) && mayMentionNow(text) {
		now = time.Now().UnixMicro()
	}
	return ParseTextAt(dst, text, zone, now)
}

// mayMentionNow looks for an o or a y, which every such word has.
func mayMentionNow(text string) bool {
	for i := range len(text) {
		if lower := text[i] | 0x20; lower == 'o' || lower == 'y' {
			return true
		}
	}
	return false
}

// DependsOnNow reports whether text, as a value of type t, has a word such as 'now' or 'today'.
func DependsOnNow(t types.Type, text string) bool {
	if !isTemporal(t.Kind) {
		return false
	}
	for element := range strings.SplitSeq(text, ",") {
		if datetime.MentionsNow(element) {
			return true
		}
	}
	return false
}

func isTemporal(kind types.Kind) bool {
	return kind == types.Date || kind == types.Time || kind == types.Timestamp || kind == types.TimestampTZ
}

// ParseTextAt is ParseText with the timestamp that 'now' stands for.
func ParseTextAt(dst *column.Vector, text string, zone *time.Location, now int64) error {
	if dst.Type.IsArray {
		return endArray(dst, parseArray(dst.Elems, text, zone, now))
	}
	err := parseScalar(dst, text, zone, now)
	if err != nil {
		if invalid := CheckText(text); invalid != nil { // the first error would quote the bad bytes
			return invalid
		}
	}
	return err
}

func parseScalar(dst *column.Vector, text string, zone *time.Location, now int64) error {
	switch kind := dst.Type.Kind; kind {
	case types.Bool:
		value, err := ParseBool(text)
		return add(dst, value, err)
	case types.Int2, types.Int4:
		value, err := parseInteger(text, kind)
		return add(dst, int32(value), err)
	case types.Int8:
		value, err := parseInteger(text, kind)
		return add(dst, value, err)
	case types.OID, types.RegClass, types.RegType, types.RegProc, types.RegNamespace:
		value, err := parseOID(text, kind)
		return add(dst, value, err)
	case types.Float4:
		value, err := parseFloat(text, kind)
		return add(dst, float32(value), err)
	case types.Float8:
		value, err := parseFloat(text, kind)
		return add(dst, value, err)
	case types.Numeric:
		value, err := decimal.Parse(text)
		return addDecimal(dst, value, err)
	case types.Date:
		value, err := datetime.ParseDate(text, zone, now)
		return add(dst, value, err)
	case types.Time:
		value, err := datetime.ParseTime(text, zone, now)
		return addMicros(dst, value, err)
	case types.Timestamp:
		value, err := datetime.ParseTimestamp(text, zone, now)
		return addMicros(dst, value, err)
	case types.TimestampTZ:
		value, err := datetime.ParseTimestampTZ(text, zone, now)
		return addMicros(dst, value, err)
	case types.Interval:
		value, err := datetime.ParseInterval(text)
		return addInterval(dst, value, err)
	case types.Bytea:
		return parseBytea(dst, text)
	case types.Int2Vector, types.OIDVector:
		return parseVector(dst, text)
	case types.Roaring:
		return parseBitmap(dst, text)
	case types.Vector:
		return parseEmbedding(dst, text)
	case types.UUID:
		return parseUUID(dst, text)
	default:
		return addText(dst, text)
	}
}

// The add functions append the result of a parser, unless it failed.

func add[T column.Fixed](dst *column.Vector, value T, err error) error {
	if err == nil {
		column.Append(dst, value)
	}
	return err
}

func addDecimal(dst *column.Vector, value decimal.Decimal, err error) error {
	if t := dst.Type; err == nil && t.HasMod {
		value, err = value.Fit(t.Precision, int32(t.Scale))
	}
	if err == nil {
		dst.AppendDecimal(value)
	}
	return err
}

func addMicros(dst *column.Vector, value int64, err error) error {
	if t := dst.Type; t.HasMod && t.Kind == types.Time {
		value = datetime.RoundMicros(value, t.Precision)
	} else if t.HasMod {
		value = datetime.RoundTimestamp(value, t.Precision)
	}
	return add(dst, value, err)
}

func addInterval(dst *column.Vector, value types.IntervalValue, err error) error {
	if err == nil && dst.Type.HasMod {
		value, err = datetime.RoundInterval(value, dst.Type.Precision)
	}
	return add(dst, value, err)
}

// addText appends a value of a type that is held as text.
func addText(dst *column.Vector, text string) (err error) {
	if err = CheckText(text); err != nil {
		return err
	}
	switch dst.Type.Kind {
	case types.JSONB:
		dst.Data, err = jsonb.Normalize(dst.Data, asBytes(text))
		text = ""
	case types.JSON:
		err = jsonb.Validate(asBytes(text))
	case types.Void:
		text = ""
	default:
		text, err = FitText(dst.Type, text, false)
	}
	if err == nil {
		dst.AppendString(text)
	}
	return err
}

func syntaxError(kind types.Kind, text string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, kind.Info().SQLName, text)
}

func asBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
