// Package postgres starts PostgreSQL 17 as tarn's oracle and as a source of changes, and runs its client programs.
// The server compares text bytewise, keeps time in UTC, allows logical decoding, and trusts every loopback client.
package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/container"
)

// User is the superuser's name, and that of the database that a new server has.
const User = "postgres"

// Server is a running PostgreSQL.
type Server struct {
	Port    testenv.Port
	service testenv.Service
	dir     string
	// programs and seed are the arguments of StartFrom.
	programs, seed string
}

// New starts a server that lasts as long as the test and does not sync its writes.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	server, err := Start(t.Context(), append([]string{"fsync=off"}, settings...)...)
	testenv.Require(t, err)
	t.Cleanup(server.Close)
	return server
}

// Start starts a server. Each setting is name=value.
func Start(ctx context.Context, settings ...string) (*Server, error) {
	return StartFrom(ctx, "", "", settings...)
}

// StartFrom is Start with the programs in a folder, unless that is empty, and on a copy of a data directory that Keep
// made, unless that is empty.
func StartFrom(ctx context.Context, programs, seed string, settings ...string) (*Server, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	var args []string
	for _, setting := range append([]string{
		"listen_addresses=" + testenv.Host, "port=" + port.String(), "unix_socket_directories=",
		"timezone=UTC", "wal_level=logical", "max_replication_slots=32", "max_wal_senders=32",
	}, settings...) {
		args = append(args, "-c", setting)
	}
	s := &Server{Port: port, programs: programs, seed: seed}
	if err = s.launch(ctx, args); err == nil {
		err = testenv.Await(ctx, "PostgreSQL", s.service, func(ctx context.Context) error { return s.Exec(ctx, User, "") })
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) launch(ctx context.Context, args []string) error {
	contained, err := container.Wanted()
	if err != nil {
		return err
	}
	if !contained || s.programs != "" {
		return s.launchProcess(ctx, args)
	}
	s.service, err = container.Start(ctx, container.Spec{
		Image: "postgres:" + version,
		// The image sets itself up over its default Unix socket.
		Command: append(args, "-c", "unix_socket_directories=/var/run/postgresql"),
		Env: map[string]string{
			"POSTGRES_HOST_AUTH_METHOD": "trust", "POSTGRES_INITDB_ARGS": "--locale=C --encoding=UTF8", "PGPORT": s.Port.String(),
		},
	})
	return err
}

func (s *Server) launchProcess(ctx context.Context, args []string) (err error) {
	if s.dir, err = os.MkdirTemp("", "testenv-postgres-"); err != nil {
		return err
	}
	owner, err := handToOrdinaryUser(s.dir)
	if err != nil {
		return err
	}
	data := filepath.Join(s.dir, "data")
	command := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := Command(ctx, name, args...)
		if s.programs != "" {
			cmd.Path, cmd.Err = filepath.Join(s.programs, name), nil
			cmd.Args[0] = cmd.Path
		}
		cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	fill := command(ctx, "initdb", "--pgdata", data, "--username", User, "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync")
	if s.seed != "" {
		fill = exec.CommandContext(ctx, "cp", "-Rp", s.seed, data)
	}
	if _, err := testenv.Output(fill); err != nil {
		return err
	}
	cmd := command(context.WithoutCancel(ctx), "postgres", append([]string{"-D", data}, args...)...)
	// SIGQUIT skips the last checkpoint, which data about to be removed does not need.
	process, err := testenv.StartProcess(cmd, filepath.Join(s.dir, "log"), syscall.SIGQUIT)
	if err == nil {
		s.service = process
	}
	return err
}

// handToOrdinaryUser returns whom the server runs as: nil for the current user, or, since PostgreSQL refuses root,
// the user nobody, who is given dir.
func handToOrdinaryUser(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // Ids are decimal numbers on every Unix.
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

// URL returns the connection string of one database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", User, s.Port.Address(), database)
}

// Exec runs statements in one database, on a connection of their own.
func (s *Server) Exec(ctx context.Context, database, statements string) error {
	conn, err := pgconn.Connect(ctx, s.URL(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statements).Close()
}

// Keep stops a server that StartFrom started from a folder of programs, and copies its data directory to a new one.
// The caller first runs CHECKPOINT, or else the next start replays the log.
func (s *Server) Keep(seed string) error {
	s.service.Stop()
	_, err := testenv.Output(exec.Command("cp", "-Rp", filepath.Join(s.dir, "data"), seed))
	return err
}

// HasLibrary returns testenv.ErrMissing unless the library of an extension is installed.
func (s *Server) HasLibrary(ctx context.Context, name string) error {
	if err := s.Exec(ctx, User, "LOAD '"+name+"'"); err != nil {
		return fmt.Errorf("%w: PostgreSQL's extension %s: %w", testenv.ErrMissing, name, err)
	}
	return nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	if s.service != nil {
		s.service.Stop()
	}
	_ = os.RemoveAll(s.dir)
}
