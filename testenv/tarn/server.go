// Package tarn builds the real tarn program and runs it as a child process that can be killed and started again.
package tarn

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/seaweed"
)

// The login of every server that this package starts.
const (
	User     = "tarn"
	Database = "tarn"
	Password = "testenv-password"
)

// Server is a `tarn serve` with a data directory and ports that it keeps across restarts.
// The embedded process is the latest one; its Kill is a crash and its Stop a clean shutdown.
type Server struct {
	*testenv.Process
	Port, HTTPPort testenv.Port
	dir            string
}

// New starts a server that lasts as long as the test. If the test fails, it shows the server's log.
func New(t testing.TB, flags ...string) *Server {
	t.Helper()
	server, err := Start(t.Context(), flags...)
	testenv.Require(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("tarn's log ends:\n%s", server.Log())
		}
		server.Close()
	})
	return server
}

// Start starts a server on a new data directory, with further flags such as --brokers, and waits until it is ready.
func Start(ctx context.Context, flags ...string) (s *Server, err error) {
	s = &Server{}
	if s.Port, err = testenv.FreePort(); err != nil {
		return nil, err
	}
	if s.HTTPPort, err = testenv.FreePort(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "testenv-tarn-"); err != nil {
		return nil, err
	}
	if err := s.Restart(ctx, flags...); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Restart kills the server if it still runs, starts it on the same data with the given flags, and waits until it is ready.
func (s *Server) Restart(ctx context.Context, flags ...string) error {
	if err := s.Relaunch(flags...); err != nil {
		return err
	}
	return testenv.Await(ctx, "tarn", s.Process, s.ready)
}

// Relaunch is Restart without the wait.
func (s *Server) Relaunch(flags ...string) error {
	path, err := Binary()
	if err != nil {
		return err
	}
	if s.Process != nil {
		s.Kill()
	}
	args := []string{"serve", "--data-dir", s.DataDir(), "--listen", s.Port.Address(), "--http", s.HTTPPort.Address()}
	cmd := exec.Command(path, append(args, flags...)...)
	cmd.Dir, cmd.Env = s.dir, environ()
	process, err := testenv.StartProcess(cmd, filepath.Join(s.dir, "log"), syscall.SIGTERM)
	if err == nil {
		s.Process = process
	}
	return err
}

// environ has the secrets that no flag can give: the password, and those of a shared location in a test's S3 server.
func environ() []string {
	return append(testenv.EnvironWithout("TARN_"), "TARN_PASSWORD="+Password, "TARN_SHARED_KEY=the key of every test's programs",
		"TARN_SHARED_ACCESS_KEY_ID="+seaweed.AccessKey, "TARN_SHARED_SECRET_ACCESS_KEY="+seaweed.SecretKey)
}

func (s *Server) ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.HTTPPort.Address()+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}

// DataDir returns the server's data directory.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

// URL returns the server's connection string, password included.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", User, Password, s.Port.Address(), Database)
}

// Connect opens a connection that is closed when the test ends.
func (s *Server) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL())
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Close kills the server and removes its data.
func (s *Server) Close() {
	if s.Process != nil {
		s.Kill()
	}
	_ = os.RemoveAll(s.dir)
}
