// Package transcript plays scripts of statements and protocol messages against a server, and compares what it
// answers with the answers in the script. The same script runs against PostgreSQL, which supplies them.
//
// A line is a simple query, unless it is empty, a comment (#), an answer (indented), or one of these:
//
//	COPY ... <<< "data"                    a query followed by COPY data, as a Go string
//	2: ...                                 any line, sent on a second connection
//	> Query "text"
//	> Parse "name" "text" oid...
//	> Bind "portal" "name" value... / format...    a value is null, "text" or x"hex"
//	> Describe S "name"                    P for a portal; Close is alike
//	> Execute "portal" limit
//	> CopyData "data", > CopyDone, > CopyFail "why"
//	> Flush n                              waits for n messages
//	> Sync                                 waits for the server to be ready
//	> Wait                                 does so without sending anything
//
// An error or a notice is shown by its SQLSTATE and place, since the words are each server's own.
package transcript

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const indent = "    "

var record = flag.Bool("record", false, "write PostgreSQL's answers into the scripts")

// Check plays each script that matches a pattern, against the server whose URL start returns.
func Check(t *testing.T, pattern string, start func(*testing.T) string) {
	each(t, pattern, start, false)
}

// CheckOracle is Check for PostgreSQL. With the flag -record it writes the answers into the scripts instead.
func CheckOracle(t *testing.T, pattern string, start func(*testing.T) string) {
	each(t, pattern, start, *record)
}

func each(t *testing.T, pattern string, start func(*testing.T) string, recording bool) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts match %s: %v", pattern, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			script, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			played := play(t, start(t), string(script), !recording)
			if recording {
				if err := os.WriteFile(path, []byte(played), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// play returns the script with the server's answers, and if checking, fails the test where they differ.
func play(t *testing.T, url, script string, checking bool) string {
	var played strings.Builder
	clients := map[bool]*client{}
	lines := strings.Split(strings.TrimSuffix(script, "\n"), "\n")
	for i := 0; i < len(lines); {
		line, number := lines[i], i+1
		var want, got []string
		for i++; i < len(lines) && strings.HasPrefix(lines[i], indent); i++ {
			want = append(want, lines[i][len(indent):])
		}
		if line != "" && line[0] != '#' {
			request, second := strings.CutPrefix(line, "2: ")
			if clients[second] == nil {
				clients[second] = connect(t, url)
			}
			got = clients[second].request(request)
		}
		if checking && !cmp.Equal(want, got) {
			t.Errorf("line %d: %s\nwant %q\ngot  %q\n%s", number, line, want, got, clients[strings.HasPrefix(line, "2: ")].lastError)
		}
		played.WriteString(strings.Join(append([]string{line}, got...), "\n"+indent) + "\n")
	}
	return played.String()
}
