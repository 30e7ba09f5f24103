package tarn

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tarndb/tarn/testenv"
)

// Binary returns the path of the tarn program: TESTENV_TARN if it is set, and otherwise a build of this checkout,
// brought up to date once per process.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TESTENV_TARN"); path != "" {
		return filepath.Abs(path)
	}
	goMod, err := testenv.Output(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(goMod))
	dir, err := testenv.WithCacheDir("tarn", root, func(dir string) error {
		build := exec.Command("go", "build", "-o", filepath.Join(dir, "tarn"), ".")
		build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
		_, err := testenv.Output(build)
		return err
	})
	return filepath.Join(dir, "tarn"), err
})
