// Manifests name a file without its folder, so the folder is spelled again from the partition's values, as Java
// spelled it.

package paimon

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

type partition struct {
	// values has a vector of one row for each partition field, and texts its spelling.
	values []*column.Vector
	texts  []string
	// folder is relative to the table's data, and ends in a slash unless it is empty.
	folder string
}

func (s *schema) parsePartition(data []byte) (*partition, error) {
	p := new(partition)
	if len(s.partition) == 0 {
		return p, nil
	}
	for _, f := range s.partition {
		if kind, ok := scalarKinds[f.Type.root]; !ok || kind == types.Bytea {
			return nil, sqlerr.Unsupported("partitioning by a column of type %s", f.Type.root)
		}
	}
	var ok bool
	if p.values, ok = decodeRow(data, s.partition); !ok {
		return nil, corrupt("a manifest holds a malformed partition")
	}
	row, _ := parseRow(data, len(s.partition))
	legacy := !strings.EqualFold(s.Options["partition.legacy-name"], "false")
	for i, f := range s.partition {
		text := "null"
		if !row.isNull(i) {
			text = partitionText(row, i, f.Type, p.values[i], legacy)
		}
		p.texts = append(p.texts, text)
		if row.isNull(i) || isBlank(text) {
			text = s.option("__DEFAULT_PARTITION__", "partition.default-name")
		}
		p.folder += escapePath(f.Name) + "=" + escapePath(text) + "/"
	}
	return p, nil
}

// isBlank reports whether text is all white space, as Java defines it.
func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		noBreak := r == 0x85 || r == 0xa0 || r == 0x2007 || r == 0x202f
		return noBreak || !unicode.IsSpace(r) && (r < 0x1c || r > 0x1f)
	})
}

// partitionText spells a value: with legacy as Java prints its internal form, and otherwise as a cast to a string.
func partitionText(row binaryRow, i int, t *dataType, value *column.Vector, legacy bool) string {
	switch kind := value.Type.Kind; {
	case kind == types.Bool:
		return strconv.FormatBool(column.Values[bool](value)[0])
	case kind == types.Float4:
		return javaFloat(float64(column.Values[float32](value)[0]), 32)
	case kind == types.Float8:
		return javaFloat(column.Values[float64](value)[0], 64)
	case legacy && (kind == types.Date || kind == types.Time):
		return strconv.Itoa(int(int32(row.slot(i))))
	case kind == types.Time:
		at := time.UnixMilli(int64(int32(row.slot(i)))).UTC()
		return string(appendFraction(at.AppendFormat(nil, time.TimeOnly), at.Nanosecond(), min(t.precision, 3)))
	case t.isTimestamp():
		millis, nanos, _ := row.timestamp(i, t.precision)
		at := time.UnixMilli(millis).Add(time.Duration(nanos)).UTC()
		if legacy {
			return javaDateTime(at)
		}
		return string(appendTimestamp(nil, at, t.precision))
	}
	return string(codec.TextEncoder(value.Type, time.UTC)(nil, value, 0))
}

// appendTimestamp spells a timestamp as Paimon's cast to a string does.
func appendTimestamp(dst []byte, at time.Time, precision int) []byte {
	return appendFraction(at.AppendFormat(dst, time.DateTime), at.Nanosecond(), precision)
}

// appendFraction appends the fraction of a second, with at least so many digits.
func appendFraction(dst []byte, nanos, digits int) []byte {
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(1e9+nanos), 10)
	dst[point] = '.'
	for len(dst) > point+1+digits && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if len(dst) == point+1 {
		return dst[:point]
	}
	return dst
}

// javaDateTime is LocalDateTime.toString.
func javaDateTime(at time.Time) string {
	layout := "2006-01-02T15:04"
	switch nanos := at.Nanosecond(); {
	case nanos%1e3 != 0:
		layout += ":05.000000000"
	case nanos%1e6 != 0:
		layout += ":05.000000"
	case nanos != 0:
		layout += ":05.000"
	case at.Second() != 0:
		layout += ":05"
	}
	return at.Format(layout)
}

// javaFloat is Double.toString or Float.toString.
func javaFloat(f float64, bits int) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return string(codec.AppendFloat(nil, f, bits))
	}
	format := byte('E')
	if size := math.Abs(f); size == 0 || size >= 1e-3 && size < 1e7 {
		format = 'f'
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, err := strconv.Atoi(exponent); err == nil {
		digits += "E" + strconv.Itoa(power)
	}
	return digits
}

func escapePath(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\x7f\"#%'*/:=?\\{}[]^", c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
