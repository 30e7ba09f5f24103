package script

import (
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
		lines = append(lines, rowLines(row)...)
	}
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], displayWidth(cell))
		}
	}

	var text strings.Builder
	writeLine := func(cells []string, indent func(column, room int) int) {
		for i, cell := range cells {
			room := widths[i] - displayWidth(cell)
			left := indent(i, room)
			cells[i] = strings.Repeat(" ", left+1) + cell + strings.Repeat(" ", room-left+1)
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, "|"), " ") + "\n")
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

// rowLines spreads a row over as many lines as its tallest value has.
func rowLines(row [][]byte) [][]string {
	var lines [][]string
	for i, value := range row {
		for n, part := range strings.Split(string(value), "\n") {
			if n == len(lines) {
				lines = append(lines, make([]string, len(row)))
			}
			lines[n][i] = strings.Map(printable, part)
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
