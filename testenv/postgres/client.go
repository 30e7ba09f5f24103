package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tarndb/tarn/testenv"
)

// version is the major version of PostgreSQL whose behaviour tarn follows.
const version = "17"

// Program returns the path of one of PostgreSQL 17's programs, such as psql or pgbench. They are looked for in
// TESTENV_POSTGRES_BIN if it is set, and otherwise on PATH and where Debian puts them.
func Program(name string) (string, error) {
	dir, err := binDir()
	if err != nil {
		return "", err
	}
	return testenv.Program(filepath.Join(dir, name))
}

var binDir = sync.OnceValues(func() (string, error) {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/lib/postgresql/"+version+"/bin")
	if dir := os.Getenv("TESTENV_POSTGRES_BIN"); dir != "" {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		psql, err := filepath.EvalSymlinks(filepath.Join(dir, "psql"))
		if err != nil {
			continue
		}
		if banner, err := exec.Command(psql, "--version").Output(); err == nil && strings.Contains(string(banner), ") "+version+".") {
			return filepath.Dir(psql), nil
		}
	}
	return "", fmt.Errorf("PostgreSQL %s is %w: put its programs on PATH, or set TESTENV_POSTGRES_BIN", version, testenv.ErrMissing)
})

// Command returns a command that runs one of PostgreSQL's programs, free of the user's PG* settings.
// If the program is missing, running the command returns that error.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := Program(name)
	cmd := exec.CommandContext(ctx, path, args...)
	if err != nil {
		cmd.Path, cmd.Err = name, err
	}
	cmd.Env = append(testenv.EnvironWithout("PG"), "PGCLIENTENCODING=UTF8", "LC_ALL=C")
	return cmd
}

// Psql runs a script through psql against the server at url, which may be tarn, and stops at the first error.
// It returns the rows as lines of fields between bars, with NULL spelt out.
func Psql(ctx context.Context, url, script string) (string, error) {
	cmd := Command(ctx, "psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--pset=null=NULL",
		"--set=ON_ERROR_STOP=1", "--set=VERBOSITY=verbose", "--dbname", url)
	cmd.Stdin = strings.NewReader(script)
	return testenv.Output(cmd)
}
