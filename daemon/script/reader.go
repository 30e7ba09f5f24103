// Package script cuts SQL text into statements as psql does, without parsing it, and runs them.
package script

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
)

// Reader reads statements. It takes a line at a time, so it serves a terminal as well as a file.
type Reader struct {
	// Prompt, if not nil, is called before each line is read, and told whether a statement is unfinished.
	Prompt func(unfinished bool)

	input *bufio.Reader
	rest  string // what is left of the present line
	line  int
	data  *copyData
}

// NewReader returns a reader of the statements in input.
func NewReader(input io.Reader) *Reader { return &Reader{input: bufio.NewReader(input)} }

// Next returns the next statement, or io.EOF. The last one needs no semicolon. A line that starts with a
// backslash, outside a statement, is returned as one.
func (r *Reader) Next() (Statement, error) {
	if r.data != nil {
		if _, err := io.Copy(io.Discard, r.data); err != nil {
			return Statement{}, err
		}
		r.data = nil
	}
	var s splitter
	start := 0
	for !s.ended {
		if r.rest == "" {
			var err error
			if r.rest, err = r.readLine(s.started() || s.comments > 0); errors.Is(err, io.EOF) && (s.started() || s.comments > 0) {
				return r.statement(s.unended(), start), nil
			} else if err != nil {
				return Statement{}, err
			}
		}
		if !s.started() {
			start = r.line
		}
		r.rest = s.take(r.rest)
	}
	return r.statement(s.text.String(), start), nil
}

func (r *Reader) statement(text string, line int) Statement {
	statement := Statement{Text: strings.TrimSpace(text), Line: line}
	if copiesIn.MatchString(statement.Text) {
		r.data = &copyData{reader: r}
		statement.Data = r.data
	}
	return statement
}

func (r *Reader) readLine(unfinished bool) (string, error) {
	if r.Prompt != nil {
		r.Prompt(unfinished)
	}
	line, err := r.input.ReadString('\n')
	if r.line++; r.line == 1 {
		line = strings.TrimPrefix(line, "\uFEFF")
	}
	if line != "" {
		err = nil
	}
	return line, err
}

// copyData is the lines that follow COPY ... FROM STDIN, up to one that holds only \. or to the end.
type copyData struct {
	reader *Reader
	rest   string
	ended  bool
}

func (d *copyData) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) && !d.ended {
		if d.rest == "" {
			d.rest, err = d.reader.readLine(true)
			d.ended = err != nil || strings.TrimRight(d.rest, "\r\n") == `\.`
			continue
		}
		copied := copy(buffer[n:], d.rest)
		n, d.rest = n+copied, d.rest[copied:]
	}
	if d.ended && err == nil {
		err = io.EOF
	}
	return n, err
}

// splitter finds the end of one statement: a semicolon outside quotes, comments and parentheses.
// Comments and space before the statement are dropped.
type splitter struct {
	text     strings.Builder
	closer   string // what ends the quoted text that is open, if any is
	escapes  bool   // a backslash in that text hides the next byte
	comments int
	parens   int
	ended    bool
}

var (
	dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)
	word        = regexp.MustCompile(`^[\pL_][\pL\d_$]*`)
)

func (s *splitter) started() bool { return s.text.Len() > 0 }

// unended returns the text at the end of the input. A comment left open stays so, for the server to refuse.
func (s *splitter) unended() string {
	if !s.started() {
		return "/*"
	}
	return s.text.String()
}

// take consumes a line up to the end of the statement, and returns the rest.
func (s *splitter) take(line string) string {
	for line != "" && !s.ended {
		n, blank := s.token(line)
		if !s.ended && (s.started() || !blank) {
			s.text.WriteString(line[:n])
		}
		line = line[n:]
	}
	return line
}

// token returns the length of the next token, and whether it is space or comment.
func (s *splitter) token(line string) (n int, blank bool) {
	switch {
	case s.closer != "":
		return s.quoted(line), false
	case strings.HasPrefix(line, "/*"):
		s.comments++
		return 2, true
	case s.comments > 0 && strings.HasPrefix(line, "*/"):
		s.comments--
		return 2, true
	case s.comments > 0 || line[0] <= ' ':
		return 1, true
	case strings.HasPrefix(line, "--"):
		return len(line), true
	case strings.HasPrefix(line, "E'") || strings.HasPrefix(line, "e'"):
		s.closer, s.escapes = "'", true
		return 2, false
	}
	switch line[0] {
	case '\\':
		if !s.started() {
			s.text.WriteString(line)
			s.ended = true
			return len(line), false
		}
	case '\'', '"':
		s.closer, s.escapes = line[:1], false
	case '$':
		s.closer, s.escapes = dollarQuote.FindString(line), false
		return max(len(s.closer), 1), false
	case '(':
		s.parens++
	case ')':
		s.parens = max(s.parens-1, 0)
	case ';':
		s.ended = s.parens == 0 && s.started()
		return 1, true
	}
	return max(len(word.FindString(line)), 1), false
}

func (s *splitter) quoted(line string) int {
	switch {
	case s.escapes && (line[0] == '\\' || strings.HasPrefix(line, "''")):
		return min(2, len(line))
	case strings.HasPrefix(line, s.closer):
		n := len(s.closer)
		s.closer = ""
		return n
	}
	return 1
}
