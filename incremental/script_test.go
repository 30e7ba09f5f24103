package incremental_test

import (
	"strings"
	"testing"
	"time"
)

// The files that TestScripts reads hold cases, with a blank line between them. A case has a name, and then a line for
// each step:
//
//	statements               must succeed
//	statements => result     must give those rows, sorted, or that SQLSTATE
//	statements ~> result     must soon do so
//	statements ?> text       must give rows that hold the text
//	restart                  restarts the daemon
//	settle                   leaves time for a refresh that must not happen
func TestScripts(t *testing.T) {
	for _, file := range []string{"lifecycle.txt", "layers.txt", "partitions.txt", "faults.txt", "observing.txt", "bitmaps.txt", "storage.txt"} {
		for text := range strings.SplitSeq(readTestdata(t, file), "\n\n") {
			lines := strings.Split(text, "\n")
			t.Run(lines[0], func(t *testing.T) {
				t.Parallel()
				db := open(t)
				for _, line := range lines[1:] {
					db.step(t, line)
				}
			})
		}
	}
}

func (db *database) step(t *testing.T, line string) {
	t.Helper()
	if sql, want, ok := strings.Cut(line, " =>"); ok {
		db.expect(t, sql, strings.TrimSpace(want))
	} else if sql, want, ok := strings.Cut(line, " ~>"); ok {
		db.await(t, sql, strings.TrimSpace(want))
	} else if sql, want, ok := strings.Cut(line, " ?> "); ok {
		if got := db.run(t, sql); !strings.Contains(got, want) {
			t.Fatalf("%s\n got %s\nwhich lacks %s", sql, got, want)
		}
	} else if line == "restart" {
		db.restart(t)
	} else if line == "settle" {
		time.Sleep(300 * time.Millisecond)
	} else {
		db.run(t, line)
	}
}
