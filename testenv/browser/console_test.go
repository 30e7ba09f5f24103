//go:build integration

package browser

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/embedded"
)

const console = "../../daemon/console"

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	testenv.Require(t, err)
	return content
}

// node runs a script with the console's packages.
func node(t *testing.T, arguments ...string) {
	t.Helper()
	modules, err := testenv.NodeModules(t.Context(), string(read(t, console+"/web/package.json")))
	testenv.Require(t, err)
	cmd := exec.CommandContext(t.Context(), "node", arguments...)
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	_, err = testenv.Output(cmd)
	testenv.Require(t, err)
}

func TestTheBundleIsBuiltFromItsSource(t *testing.T) {
	built := t.TempDir()
	node(t, console+"/web/build.cjs", built)
	files, err := os.ReadDir(built)
	testenv.Require(t, err)
	committed, err := os.ReadDir(console + "/static")
	if err != nil || len(files) != len(committed) {
		t.Errorf("the build makes %v, but static holds %v (%v)", files, committed, err)
	}
	for _, file := range files {
		if !bytes.Equal(read(t, filepath.Join(built, file.Name())), read(t, filepath.Join(console, "static", file.Name()))) {
			t.Errorf("%s is out of date: run npm install && npm run build in daemon/console/web", file.Name())
		}
	}
}

func TestTheConsoleInChromium(t *testing.T) {
	chromium, err := testenv.Program("chromium")
	testenv.Require(t, err)
	s, lake := embedded.New(t), t.TempDir()
	testenv.Require(t, os.MkdirAll(lake+"/s/t", 0o700))
	testenv.Require(t, os.WriteFile(lake+"/s/t/0.parquet", read(t, "../../internal/lake/parquet/testdata/snappy.parquet"), 0o600))
	s.Produce(t, "shop.orders", `{"id":1,"city":"Oslo"}`, `{"id":2,"city":"Oslo"}`, `{"id":"three"}`)
	conn := s.Connect(t)
	for sql := range strings.Lines(strings.ReplaceAll(string(read(t, "testdata/schema.sql")), "$LAKE", lake)) {
		_, err := conn.Exec(t.Context(), sql)
		testenv.Require(t, err)
	}
	node(t, "testdata/console.cjs", chromium, s.ConsoleURL(), s.Password())
}
