// Package testenv holds what the real parts that tarn is tested against have in common: child processes, loopback
// ports, and downloads kept between runs. The parts are in its subpackages, so a test links only those it starts.
//
// Each part has Start, which returns an error, and New, which ties the part to one test.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// ErrMissing marks an error whose cause is a program that is not installed.
var ErrMissing = errors.New("not installed")

// Require ends the test if err is not nil. A missing program skips the test, except with CI=true, where it fails it.
func Require(t testing.TB, err error) {
	t.Helper()
	switch {
	case err == nil:
	case errors.Is(err, ErrMissing) && os.Getenv("CI") != "true":
		t.Skip(err)
	default:
		t.Fatal(err)
	}
}

// Program finds a program on PATH, or returns an [ErrMissing].
func Program(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is %w", name, ErrMissing)
	}
	return path, nil
}

// Service is a running server, whether a process or a container.
type Service interface {
	// Stop ends the server and waits until it is gone. It may be called more than once.
	Stop()
	// Exited reports whether the server has ended.
	Exited() bool
	// Log returns the last lines that the server printed.
	Log() string
}

// Long reports whether TESTENV_LONG asks for the tests, and the sizes, that are too slow for CI.
func Long() bool { return os.Getenv("TESTENV_LONG") != "" }
