package script

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/text/width"
)

// Table lays out the rows of a result in aligned columns under their names, as psql does.
func Table(result *pgconn.Result) string {
	fields := result.FieldDescriptions
	names, widths := make([]string, len(fields)), make([]int, len(fields))
	for i, field := range fields {
		names[i], widths[i] = field.Name, displayWidth(field.Name)
	}
	var lines [][]string
	for _, row := range result.Rows {
		lines = appendLines(lines, row)
	}
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], displayWidth(cell))
		}
	}

	var text strings.Builder
	var padded []byte
	writeLine := func(cells []string, indent func(column, room int) int) {
		padded = padded[:0]
		for i, cell := range cells {
			if i > 0 {
				padded = append(padded, '|')
			}
			room := widths[i] - displayWidth(cell)
			left := indent(i, room)
			padded = append(append(append(padded, strings.Repeat(" ", left+1)...), cell...), strings.Repeat(" ", room-left+1)...)
		}
		text.Write(append(bytes.TrimRight(padded, " "), '\n'))
	}
	writeLine(names, func(_, room int) int { return room / 2 })
	rules := make([]string, len(fields))
	for i, w := range widths {
		rules[i] = strings.Repeat("-", w+2)
	}
	text.WriteString(strings.Join(rules, "+") + "\n")
	for _, line := range lines {
		writeLine(line, func(column, room int) int {
			if isNumber(fields[column].DataTypeOID) {
				return room
			}
			return 0
		})
	}
	return text.String()
}

// appendLines spreads a row over as many lines as its tallest value has.
func appendLines(lines [][]string, row [][]byte) [][]string {
	first := len(lines)
	for i, value := range row {
		n := first
		for part := range strings.SplitSeq(string(value), "\n") {
			if n == len(lines) {
				lines = append(lines, make([]string, len(row)))
			}
			lines[n][i] = strings.Map(printable, part)
			n++
		}
	}
	return lines
}

// printable keeps stored text from steering the terminal.
func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r) && unicode.IsControl(r):
		return ' '
	case unicode.IsControl(r):
		return unicode.ReplacementChar
	}
	return r
}

func displayWidth(text string) int {
	columns := 0
	for _, r := range text {
		if r < unicode.MaxASCII {
			columns++
			continue
		}
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		case !unicode.In(r, unicode.Mn, unicode.Cf):
			columns++
		}
	}
	return columns
}

func isNumber(oid uint32) bool {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID, pgtype.OIDOID:
		return true
	}
	return false
}
