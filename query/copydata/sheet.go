package copydata

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// A sheet is CSV as a spreadsheet or a person saves it: with any of the usual delimiters, perhaps a title above its header,
// and empty rows.

const (
	// sampleRows is how many rows that are not empty settle the layout.
	sampleRows = 64
	delimiters = ",;\t|"
)

// errOrdinary says that data is CSV just as its options describe it, so that PostgreSQL's verdict on it stands.
var errOrdinary = errors.New("the data is ordinary CSV")

var (
	// separatorLine is how Excel is told the delimiter.
	separatorLine = regexp.MustCompile(`^sep=(.)\r?\n`)
	valueLike     = regexp.MustCompile(`^[-+]?\d[\d.,/: -]*$`)
)

// layout is how a sheet is written, if its delimiter is the one of format.
type layout struct {
	format Format
	// header is nil if there is none.
	header []string
	// start and lines count the bytes and lines before the data, and titles the rows above the header.
	start, lines, titles int
	width                int
	// matches counts the columns that the header names, and regular the sampled rows that are as wide as it.
	matches, regular int
}

// sampleRow is a row that is not empty, less any empty fields at its end.
type sampleRow struct {
	fields        []string
	width, filled int
	end, line     int
}

func sample(format *Format, text []byte) (rows []sampleRow) {
	c := &chunk{Format: format}
	for rest := text; len(rest) > 0 && len(rows) < sampleRows; {
		var line []byte
		if line, rest = c.cutLine(rest, false); c.splitLine(line, false) != nil {
			break
		}
		row := sampleRow{width: len(c.fields), end: len(text) - len(rest), line: int(c.line)}
		used := 0
		for i, field := range c.fields {
			if row.fields = append(row.fields, string(field)); len(bytes.TrimSpace(field)) > 0 {
				row.filled, used = row.filled+1, i+1
			}
		}
		if row.fields = row.fields[:used]; used > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// newLayout finds the header: the row that names the columns, or else, if there must be one, the first that is as wide as
// most rows and holds no number.
func newLayout(format Format, text []byte) *layout {
	rows, l := sample(&format, text), &layout{format: format}
	counts, at := map[int]int{}, -1
	for _, row := range rows {
		if counts[len(row.fields)]++; counts[len(row.fields)] >= counts[l.width] {
			l.width = len(row.fields)
		}
	}
	for i, row := range rows {
		matches := 0
		for _, name := range format.names {
			if findField(row.fields, name) >= 0 {
				matches++
			}
		}
		isTitle := func(above sampleRow) bool { return above.filled < row.filled }
		if matches > l.matches && !format.noHeader && (2*matches > row.filled || format.header) && all(rows[:i], isTitle) {
			l.matches, at = matches, i
		}
	}
	if at < 0 && format.header {
		at = slices.IndexFunc(rows, func(row sampleRow) bool { return len(row.fields) >= l.width && 2*row.filled >= l.width })
		if at >= 0 && slices.ContainsFunc(rows[at].fields, valueLike.MatchString) && (at > 0 || all(rows[at].fields, valueLike.MatchString)) {
			at = -1
		}
	}
	if at >= 0 {
		l.header, l.start, l.lines, l.titles, l.width = rows[at].fields, rows[at].end, rows[at].line, at, len(rows[at].fields)
	} else if len(format.names) > 0 {
		l.width = len(format.names)
	}
	for _, row := range rows[max(at, 0):] {
		if len(row.fields) <= l.width && l.width <= row.width && (at >= 0 || !format.header) {
			l.regular++
		}
	}
	return l
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !test(item) })
}

// findLayout tries each delimiter that the options leave open.
func (f *rowFile) findLayout(format Format) (*layout, error) {
	text, err := io.ReadAll(io.LimitReader(f.text(), chunkSize))
	if err != nil {
		return nil, err
	}
	candidates, skipped := delimiters, 0
	if found := separatorLine.FindSubmatch(text); found != nil {
		candidates, skipped = string(found[1][:1]), len(found[0])
	}
	if format.hasDelimiter {
		candidates = string(format.delimiter)
	}
	text = text[skipped:]
	(&splitter{Format: &format, ended: true}).chooseNewline(text)
	var layouts []*layout
	for _, format.delimiter = range []byte(candidates) {
		layouts = append(layouts, newLayout(format, text))
	}
	// A delimiter that splits nothing makes every row regular.
	rank := func(a, b *layout) int {
		return cmp.Or(b.matches-a.matches, min(b.width*min(b.regular, 1), 2)-min(a.width*min(a.regular, 1), 2), b.regular-a.regular)
	}
	slices.SortStableFunc(layouts, rank)
	best := layouts[0]
	if len(layouts) > 1 && rank(best, layouts[1]) == 0 && best.width > 1 && best.regular > 0 {
		return nil, badFormat("the delimiter could be %q or %q", best.format.delimiter, layouts[1].format.delimiter).
			WithHint("Say which, with COPY's option DELIMITER or with --delimiter.")
	}
	best.start, best.lines = best.start+skipped, best.lines+min(skipped, 1)
	return best, nil
}

// read gives visit the rows of a sheet as text. Place names the line of one.
func (l *layout) read(ctx context.Context, f *rowFile, r *Reader, visit func(*column.Batch) error) error {
	format := l.format
	format.header, format.dropsEmpty, format.isSheet, format.skipBad = false, true, true, false
	if l.header != nil {
		format.names, format.forceNull, format.forceNotNull = l.header, make([]bool, l.width), make([]bool, l.width)
		for i, name := range l.format.names {
			if field := findField(l.header, name); field >= 0 {
				format.forceNull[field], format.forceNotNull[field] = l.format.forceNull[i], l.format.forceNotNull[i]
			}
		}
	}
	input := f.text()
	if _, err := io.CopyN(io.Discard, input, int64(l.start)); err != nil {
		return err
	}
	texts := &Reader{Format: &format, Table: r.Table, Types: slices.Repeat([]types.Type{types.Text.Type()}, l.width), lines: int64(l.lines)}
	r.place = texts.Where
	defer func() { r.place = nil }()
	err := texts.Read(ctx, input, visit)
	if sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) {
		return sqlerr.From(err).WithHint("Save the file as UTF-8.")
	}
	return err
}

func (l *layout) tell(f *rowFile) {
	if l.titles > 0 {
		f.note("line %d is the header, and the lines above it are passed over", l.lines)
	}
}

// loadSheet returns errOrdinary if it finds nothing in the data that the options do not say.
func (r *Reader) loadSheet(ctx context.Context, f *rowFile, emit Rows) error {
	l, err := f.findLayout(*r.Format)
	if err != nil {
		return err
	}
	sources, absent := make([]int, len(r.Types)), []bool(nil)
	for i := range sources {
		sources[i] = i
	}
	inOrder := slices.Clone(sources)
	if l.header != nil && (l.matches > 0 || l.width != len(r.Types)) {
		if sources, absent, err = r.bindFields(f, l.header); err != nil {
			// A header that names some columns otherwise leaves them in their order, as it does in PostgreSQL.
			if l.width != len(r.Types) || !all(inOrder, func(i int) bool { at := findField(l.header, r.Format.names[i]); return at < 0 || at == i }) {
				return err
			}
			sources, absent = inOrder, nil
		}
	}
	spellings := newSpellings(l)
	for i, field := range sources {
		if field >= 0 {
			spellings.expect(field, r.Format.names[i], r.Types[i])
		}
	}
	start := make([]byte, 2)
	_, _ = f.ReadAt(start, 0) // A shorter file has no mark.
	ordinary := !r.Format.lenient && l.format.delimiter == r.Format.delimiter && l.titles == 0 && (l.header != nil) == r.Format.header &&
		l.lines <= 1 && slices.Equal(sources, inOrder) && l.width == len(r.Types) && start[0] < 0xfe
	if err := l.read(ctx, f, r, spellings.observe); err != nil && ordinary {
		return errOrdinary
	} else if err != nil {
		return err
	} else if err := spellings.settle(f); err != nil {
		return err
	} else if ordinary && !spellings.rewrite() {
		return errOrdinary
	}
	l.tell(f)
	rows := column.NewBatch(r.Types)
	return l.read(ctx, f, r, func(texts *column.Batch) error {
		rows.Reset()
		for i, field := range sources {
			for row, dst := 0, rows.Columns[i]; row < texts.Rows; row++ {
				if field < 0 || texts.Columns[field].IsNull(row) {
					dst.AppendNull()
				} else if text := spellings.respell(field, view(texts.Columns[field].Bytes(row))); isVacant(text, dst.Type) {
					dst.AppendNull()
				} else if err := codec.ParseTextAt(dst, text, r.Zone, r.Now); err != nil {
					return r.inValue(err, row, i)
				}
			}
		}
		rows.Rows = texts.Rows
		return emit(rows, absent)
	})
}

// isVacant reports whether a field is empty in a column that has no empty value, as when a sheet quotes every field.
func isVacant(text string, t types.Type) bool {
	return strings.TrimSpace(text) == "" && (t.IsArray || t.Kind.Info().Category != 'S' && t.Kind != types.Bytea)
}
