package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/term"
)

const (
	historyFile  = ".tarn_history"
	historyLines = 1000
)

// lineEditor reads a terminal's lines, with editing and history. The terminal is raw only while a line is typed, so
// Ctrl-C still cancels a running statement.
type lineEditor struct {
	*term.Terminal
	descriptor int
	// line is what is left of the last line.
	line []byte
}

func newLineEditor(input *os.File, output io.Writer) *lineEditor {
	e := &lineEditor{descriptor: int(input.Fd())}
	e.Terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{clearingKeys{input}, output}, "")
	if home, err := os.UserHomeDir(); err == nil {
		e.History = loadHistory(filepath.Join(home, historyFile))
	}
	return e
}

func (e *lineEditor) prompt(unfinished bool) {
	if unfinished {
		e.SetPrompt("tarn-> ")
	} else {
		e.SetPrompt("tarn=> ")
	}
}

func (e *lineEditor) Read(p []byte) (int, error) {
	if len(e.line) == 0 {
		cooked, err := term.MakeRaw(e.descriptor)
		if err != nil {
			return 0, err
		}
		if width, height, err := term.GetSize(e.descriptor); err == nil && width > 0 {
			_ = e.SetSize(width, height) // a failure to write shows in ReadLine
		}
		line, err := e.ReadLine()
		if err = errors.Join(err, term.Restore(e.descriptor, cooked)); errors.Is(err, io.EOF) {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
		e.line = []byte(line + "\n")
	}
	n := copy(p, e.line)
	e.line = e.line[n:]
	return n, nil
}

// clearingKeys makes Ctrl-C clear the line, as Ctrl-U does, where it would end the input.
type clearingKeys struct{ io.Reader }

func (k clearingKeys) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte{3}, []byte{21}))
	return n, err
}

// history is the lines typed, oldest first, and the file that keeps them. Without that file they last for the session.
type history struct {
	path  string
	lines []string
	// private says that a statement that may hold a credential has not yet ended.
	private bool
}

var mayHoldCredential = regexp.MustCompile(`(?i)\b(password|external\s+database|access_key_id|secret_access_key|session_token|token|credential)\b`)

func loadHistory(path string) *history {
	saved, _ := os.ReadFile(path)
	lines := strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' })
	return &history{path: path, lines: lines[max(0, len(lines)-historyLines):]}
}

func (h *history) Add(line string) {
	private := h.private || mayHoldCredential.MatchString(line)
	h.private = private && !strings.HasSuffix(strings.TrimSpace(line), ";")
	if private || strings.TrimSpace(line) == "" || h.Len() > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines[max(0, len(h.lines)-historyLines+1):], line)
	_ = os.WriteFile(h.path, []byte(strings.Join(h.lines, "\n")+"\n"), 0o600)
}

func (h *history) Len() int { return len(h.lines) }

func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }
