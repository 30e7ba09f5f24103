package daemon_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/daemon/script"
	"github.com/tarndb/tarn/testenv/embedded"
)

var sqlBlock = regexp.MustCompile("(?ms)^ *```sql\n(.*?)^ *```")

// TestSQLInTheManualRuns runs the sql blocks of each page, in order, on a daemon of its own. A temporary folder
// stands in for /srv.
func TestSQLInTheManualRuns(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	front, _ := filepath.Glob("../*.md")
	ran := 0
	for _, page := range append(front, pages...) {
		text, err := os.ReadFile(page)
		must(t, err)
		blocks := sqlBlock.FindAllSubmatchIndex(text, -1)
		if ran += len(blocks); len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			folder := t.TempDir()
			conn := embedded.Connect(t).PgConn()
			for _, block := range blocks {
				statements := script.NewReader(strings.NewReader(strings.ReplaceAll(string(text[block[2]:block[3]]), "'/srv/", "'"+folder+"/")))
				for statement, err := statements.Next(); err == nil; statement, err = statements.Next() {
					if _, err := statement.Run(t.Context(), conn, io.Discard); err != nil {
						t.Fatalf("%s:%d: %s", page, strings.Count(string(text[:block[2]]), "\n")+statement.Line, script.Describe(err))
					}
				}
			}
		})
	}
	if ran == 0 {
		t.Error("no page has a sql block")
	}
}
