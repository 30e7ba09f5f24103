package sqltest

import (
	"testing"

	"github.com/tarndb/tarn/testenv/embedded"
)

func TestTarnGivesTheRecordedAnswers(t *testing.T) {
	for _, path := range scripts(t) {
		t.Run(scriptName(path), func(t *testing.T) {
			compare(t, path, run(t, embedded.Connect(t).PgConn(), path))
		})
	}
}
