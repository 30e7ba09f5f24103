// Package mariadb starts MariaDB as a source of changes. The server logs whole rows, keeps time in UTC, and lets root in from
// loopback with no password. It runs as a local process, from the programs on PATH.
package mariadb

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
)

// Server is a running MariaDB.
type Server struct{ Port testenv.Port }

// New starts a server that lasts as long as the test.
func New(t testing.TB) *Server {
	t.Helper()
	program, err := testenv.Program("mariadbd")
	testenv.Require(t, err)
	port, err := testenv.FreePort()
	testenv.Require(t, err)
	owner, err := user.Current()
	testenv.Require(t, err)
	dir := t.TempDir()
	settings := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--user=" + owner.Username, "--innodb-log-file-size=8M"}
	_, err = testenv.Output(exec.CommandContext(t.Context(), "mariadb-install-db",
		append(settings, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...))
	testenv.Require(t, err)

	cmd := exec.Command(program, append(settings, "--bind-address="+testenv.Host, "--port="+port.String(), "--socket=socket",
		"--log-bin=changes", "--binlog-format=ROW", "--server-id=1", "--default-time-zone=+00:00", "--character-set-server=utf8mb4")...)
	process, err := testenv.StartProcess(cmd, filepath.Join(dir, "log"), os.Kill)
	testenv.Require(t, err)
	t.Cleanup(process.Stop)
	s := &Server{port}
	testenv.Require(t, testenv.Await(t.Context(), "MariaDB", process, func(ctx context.Context) error {
		_, err := s.Run(ctx, "SELECT 1")
		return err
	}))
	return s
}

// Run runs statements, and returns their rows with tabs between the values.
func (s *Server) Run(ctx context.Context, statements string) (string, error) {
	cmd := exec.CommandContext(ctx, "mariadb", "--no-defaults", "--protocol=tcp", "--host="+testenv.Host, "--port="+s.Port.String(),
		"--user=root", "--default-character-set=utf8mb4", "--batch", "--raw", "--skip-column-names")
	cmd.Stdin = strings.NewReader(statements)
	return testenv.Output(cmd)
}
